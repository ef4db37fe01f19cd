//! The built-in nodes that come from Nav2.

use crate::support::ticks;

const PIPELINE: &str = "<PipelineSequence><Plan/><Follow/></PipelineSequence>";
const RECOVERY: &str = r#"<RecoveryNode number_of_retries="2"><Work/><Fix/></RecoveryNode>"#;
const ROUND_ROBIN: &str = "<RoundRobin><A/><B/><C/></RoundRobin>";

#[test]
fn a_pipeline_goes_past_an_earlier_child_that_runs_again() {
    let body = "<PipelineSequence><Inverter><Plan/></Inverter><Follow/></PipelineSequence>";
    let scenario =
        "leaves: {Plan: [RUNNING, FAILURE, RUNNING], Follow: [RUNNING, RUNNING, SUCCESS]}";
    let expected = [
        "RUNNING Plan:start:RUNNING",
        "RUNNING Plan:running:FAILURE Follow:start:RUNNING",
        "RUNNING Plan:start:RUNNING Follow:running:RUNNING",
        "SUCCESS Plan:running:RUNNING Follow:running:SUCCESS Plan:halt",
    ];
    assert_eq!(ticks(body, scenario), expected);
}

#[test]
fn a_pipeline_does_not_restart_a_finished_action_until_it_is_halted() {
    let scenario =
        "{ticks: 3, halt_before: 3, leaves: {Plan: [SUCCESS, RUNNING], Follow: RUNNING}}";
    let expected = [
        "RUNNING Plan:start:SUCCESS Follow:start:RUNNING",
        "RUNNING Follow:running:RUNNING",
        "RUNNING Follow:halt Plan:start:RUNNING",
    ];
    assert_eq!(ticks(PIPELINE, scenario), expected);
}

#[test]
fn a_failure_of_any_child_ends_a_pipeline() {
    let body = PIPELINE.replace("<Plan/>", r#"<Condition ID="Plan"/>"#);
    let ticks = ticks(&body, "leaves: {Plan: [SUCCESS, FAILURE], Follow: RUNNING}");
    assert_eq!(ticks[1..], ["FAILURE Plan:tick:FAILURE Follow:halt"]);
}

#[test]
fn the_work_gets_one_attempt_more_than_the_recovery_in_each_run() {
    let (work, fix) = ("Work:start:FAILURE", "Fix:start:SUCCESS");
    let run = format!("FAILURE {work} {fix} {work} {fix} {work}");
    assert_eq!(ticks(RECOVERY, "{ticks: 2, leaves: {Work: FAILURE, Fix: SUCCESS}}"), [&*run; 2]);
}

#[test]
fn the_work_waits_for_its_recovery_and_ends_if_that_fails() {
    let scenario = "leaves: {Work: [FAILURE, SUCCESS], Fix: [RUNNING, RUNNING, SUCCESS]}";
    let expected = [
        "RUNNING Work:start:FAILURE Fix:start:RUNNING",
        "RUNNING Fix:running:RUNNING",
        "SUCCESS Fix:running:SUCCESS Work:start:SUCCESS",
    ];
    assert_eq!(ticks(RECOVERY, scenario), expected);
    assert_eq!(
        ticks(RECOVERY, "leaves: {Work: FAILURE, Fix: FAILURE}"),
        ["FAILURE Work:start:FAILURE Fix:start:FAILURE"]
    );
}

#[test]
fn a_round_robin_goes_on_after_its_last_success_until_it_is_halted() {
    let scenario = "
        {ticks: 5, halt_before: 5, leaves: {A: SUCCESS, B: [FAILURE, RUNNING], C: SUCCESS}}";
    let expected = [
        "SUCCESS A:start:SUCCESS",
        "SUCCESS B:start:FAILURE C:start:SUCCESS",
        "SUCCESS A:start:SUCCESS",
        "RUNNING B:start:RUNNING",
        "SUCCESS B:halt A:start:SUCCESS",
    ];
    assert_eq!(ticks(ROUND_ROBIN, scenario), expected);
}

#[test]
fn a_round_robin_fails_when_all_have_failed_in_a_row() {
    let scenario = "{ticks: 3, leaves: {A: [SUCCESS, FAILURE, RUNNING], B: FAILURE, C: FAILURE}}";
    assert_eq!(
        ticks(ROUND_ROBIN, scenario)[1..],
        ["FAILURE B:start:FAILURE C:start:FAILURE A:start:FAILURE", "RUNNING A:start:RUNNING"]
    );
}

#[test]
fn skipped_children_skip_their_parent() {
    let skipped = r#"<AlwaysSuccess _skipIf="true"/>"#;
    for id in ["PipelineSequence", "RecoveryNode", "RoundRobin"] {
        assert_eq!(ticks(&format!("<{id}>{skipped}{skipped}</{id}>"), "{}"), ["SKIPPED"]);
    }
}

#[test]
fn a_rate_runs_from_the_end_of_one_success_to_the_next_start() {
    let body = PIPELINE.replace("<Plan/>", r#"<RateController hz="1"><Plan/></RateController>"#);
    let scenario = "{ticks: 12, period: 0.25, leaves: {Plan: [RUNNING, SUCCESS], Follow: RUNNING}}";
    let ticks = ticks(&body, scenario).into_iter().zip(1..);
    let starts = ticks.filter(|(tick, _)| tick.contains("Plan:start")).map(|(_, number)| number);
    assert_eq!(starts.collect::<Vec<_>>(), [1, 6, 10]);
}

#[test]
fn only_a_goal_that_changes_during_a_recovery_interrupts_it() {
    let body =
        "<Sequence><Drive/><ReactiveFallback><GoalUpdated/><Spin/></ReactiveFallback></Sequence>";
    let scenario = "
        blackboard: {goal: {x: 1}}
        leaves: {Drive: [SUCCESS, RUNNING, SUCCESS], Spin: RUNNING}
        steps:
          - {tick: 2, blackboard: {goal: {x: 1}}}
          - {tick: 3, blackboard: {goal: {x: 2}}}
          - {tick: 4, blackboard: {goal: {x: 3}}}
          - {tick: 5}";
    let expected = [
        "RUNNING Drive:start:SUCCESS Spin:start:RUNNING",
        "RUNNING Spin:running:RUNNING",
        "SUCCESS Spin:halt",
        "RUNNING Drive:start:RUNNING",
        "RUNNING Drive:running:SUCCESS Spin:start:RUNNING",
    ];
    assert_eq!(ticks(body, scenario), expected);
}
