//! The right behaviour where BehaviorTree.CPP 4.10.0 has a defect.

use crate::support::{ticks, ticks_of_file};

#[test]
fn a_halt_runs_on_halted_of_running_nodes_only_and_innermost_first() {
    let body = r#"
        <Sequence _onHalted="log += 'S'">
          <AlwaysSuccess _onHalted="log += 'done'"/>
          <A _onHalted="log += 'A'"/>
          <AlwaysSuccess _onHalted="log += 'idle'"/>
        </Sequence>"#;
    let scenario = "
        {ticks: 3, halt_before: [1, 3], blackboard: {log: ''}, watch: log, leaves: {A: RUNNING}}";
    let expected = [
        r#"RUNNING A:start:RUNNING log="""#,
        r#"RUNNING A:running:RUNNING log="""#,
        r#"RUNNING A:halt A:start:RUNNING log="AS""#,
    ];
    assert_eq!(ticks(body, scenario), expected);
}

#[test]
fn a_precondition_is_tested_again_after_a_halt() {
    let scenario = "
        blackboard: {go: true}
        leaves: {A: RUNNING}
        halt_before: 3
        steps: [{tick: 2, blackboard: {go: false}}, {}]";
    assert_eq!(
        ticks(r#"<Precondition if="go"><A/></Precondition>"#, scenario),
        ["RUNNING A:start:RUNNING", "RUNNING A:running:RUNNING", "FAILURE A:halt"]
    );
}

#[test]
fn a_limit_that_drops_halts_the_running_child() {
    let scenario =
        "{blackboard: {n: 3}, leaves: {A: RUNNING}, steps: {tick: 2, blackboard: {n: 0}}}";
    for (body, end) in [
        (r#"<Repeat num_cycles="{n}"><A/></Repeat>"#, "SUCCESS A:halt"),
        (
            r#"<RetryUntilSuccessful num_attempts="{n}"><A/></RetryUntilSuccessful>"#,
            "FAILURE A:halt",
        ),
    ] {
        assert_eq!(ticks(body, scenario), ["RUNNING A:start:RUNNING", end]);
    }
}

#[test]
fn a_branching_node_starts_its_condition_afresh() {
    let body = "<KeepRunningUntilFailure><Inverter><IfThenElse><C/><A/></IfThenElse></Inverter>\
                </KeepRunningUntilFailure>";
    assert_eq!(
        ticks(body, "{ticks: 2, leaves: {C: [FAILURE, SUCCESS], A: RUNNING}}"),
        ["RUNNING C:start:FAILURE", "RUNNING C:start:SUCCESS A:start:RUNNING"]
    );
    let scenario = "{ticks: 2, leaves: {C: [SUCCESS, FAILURE], A: RUNNING, B: RUNNING}}";
    assert_eq!(
        ticks("<WhileDoElse><C/><A/><B/></WhileDoElse>", scenario),
        [
            "RUNNING C:start:SUCCESS A:start:RUNNING",
            "RUNNING C:start:FAILURE A:halt B:start:RUNNING"
        ]
    );
}

#[test]
fn a_skipped_condition_skips_a_branching_node() {
    for id in ["IfThenElse", "WhileDoElse"] {
        let body = format!(r#"<{id}><AlwaysSuccess _skipIf="true"/><A/><A/></{id}>"#);
        assert_eq!(ticks(&body, "leaves: {A: RUNNING}"), ["SKIPPED"]);
    }
}

#[test]
fn a_condition_that_takes_time_is_asked_again_while_its_branch_runs_on() {
    let scenario = "{ticks: 4, leaves: {C: [SUCCESS, RUNNING, SUCCESS, FAILURE], A: RUNNING}}";
    let expected = [
        "RUNNING C:start:SUCCESS A:start:RUNNING",
        "RUNNING C:start:RUNNING",
        "RUNNING C:running:SUCCESS A:running:RUNNING",
        "FAILURE C:start:FAILURE A:halt",
    ];
    assert_eq!(ticks("<WhileDoElse><C/><A/></WhileDoElse>", scenario), expected);
}

#[test]
fn a_node_that_passed_up_skipped_is_not_running() {
    // If it were, it would be halted, and its `_failureIf` would go untested.
    let body = r#"
        <Inverter _failureIf="stop" _onHalted="halts += 1"><AlwaysSuccess _skipIf="true"/></Inverter>"#;
    let scenario = "
        blackboard: {stop: false, halts: 0}
        watch: halts
        halt_before: 3
        steps: [{tick: 2, blackboard: {stop: true}}, {}]";
    assert_eq!(ticks(body, scenario), ["SKIPPED halts=0", "FAILURE halts=0", "FAILURE halts=0"]);
}

#[test]
fn set_blackboard_writes_an_entry_that_a_script_created() {
    let body = r#"
        <Sequence>
          <Script code="n := 1; text := 'a'; flag := true"/>
          <SetBlackboard output_key="n" value="7"/>
          <SetBlackboard output_key="text" value="b"/>
          <SetBlackboard output_key="flag" value="false"/>
        </Sequence>"#;
    assert_eq!(ticks(body, "watch: [n, text, flag]"), [r#"SUCCESS n=7 text="b" flag=0.0"#]);
}

#[test]
fn an_alias_creates_a_missing_root_entry() {
    let tree = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><SubTree ID="Middle"/></BehaviorTree>
        <BehaviorTree ID="Middle"><SubTree ID="Inner" out="{@k}"/></BehaviorTree>
        <BehaviorTree ID="Inner"><Script code="out := 5"/></BehaviorTree>
    </root>"#;
    assert_eq!(ticks_of_file(tree, "watch: k"), ["SUCCESS k=5"]);
}

#[test]
fn the_explicit_form_loads_under_a_reactive_sequence() {
    let body = r#"<ReactiveSequence><Condition ID="C"/><Action ID="A"/></ReactiveSequence>"#;
    let scenario = "leaves: {C: SUCCESS, A: SUCCESS}";
    assert_eq!(ticks(body, scenario), ["SUCCESS C:tick:SUCCESS A:start:SUCCESS"]);
}
