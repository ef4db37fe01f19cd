//! `bt simulate` and its scenarios.

use crate::support::{Folder, Output, document, simulate, ticks};

const NODES: &str = "
topics: {battery: {topic: battery_state, type: sensor_msgs/msg/BatteryState, max_age: 2.0}}
conditions: {IsLow: {when: battery.percentage < 0.2, no_data: success}}
actions:
  Go: {server: go, type: a/action/Go, ports: {to: null}, result: {code: error_code}}";
const LADDER: &str = "
<ReactiveFallback>
  <ReactiveSequence><IsLow/><Go name='Dock' to='dock'/></ReactiveSequence>
  <Go name='Patrol' to='hall' code='{code}'/>
</ReactiveFallback>";

fn ladder(scenario: &str, arguments: &str) -> Output {
    let files = [("t.xml", &*document(LADDER)), ("n.yaml", NODES), ("s.yaml", scenario)];
    Folder::with(&files).bt(&format!("simulate t.xml --nodes n.yaml --scenario s.yaml {arguments}"))
}

#[test]
fn the_trace_tells_what_changed_and_why() {
    let scenario = "
        period: 0.5
        watch: code
        topics: {battery: {percentage: 0.5}}
        steps:
          - {tick: 10, topics: {battery_state: {percentage: 0.1}}, expect: {running: Dock}}
          - topics: {battery: {percentage: 0.9}}
            leaves: {Patrol: [RUNNING, {status: FAILURE, outputs: {code: 7}}]}
          - expect: {status: FAILURE, running: [], blackboard: {code: 7}}";
    let expected = " tick      time  tree     changes
    1    0.00 s  RUNNING  IsLow FAILURE (battery.percentage = 0.5, not < 0.2)
                          Patrol RUNNING (to = hall)
   10    4.50 s  RUNNING  IsLow SUCCESS (battery.percentage = 0.1 < 0.2)
                          Dock RUNNING (to = dock)
                          Patrol HALTED
   11    5.00 s  RUNNING  IsLow FAILURE (battery.percentage = 0.9, not < 0.2)
                          Dock HALTED
                          Patrol RUNNING (to = hall)
   12    5.50 s  FAILURE  Patrol FAILURE
                          code = 7

FAILURE after 12 ticks (Patrol failed); 2 expectations met
";
    assert_eq!(ladder(scenario, "").clean().stdout, expected);
}

#[test]
fn a_message_goes_stale_once_it_stops_coming() {
    for (start, stop) in [("publish", ""), ("topics", "topics: {battery: null},")] {
        let scenario = format!(
            "period: 1\n{start}: {{battery: {{percentage: 0.5}}}}\nsteps:
             - {{tick: 2, {stop} advance: 1, expect: {{running: Patrol}}}}
             - {{expect: {{running: Dock}}}}"
        );
        let trace = ladder(&scenario, "").clean().stdout;
        assert!(trace.contains("IsLow SUCCESS (no data: battery is stale, 3.00 s old)"), "{trace}");
    }
}

#[test]
fn a_mismatch_ends_the_run_at_the_first_tick_that_differs() {
    let scenario = "
        topics: {battery: {percentage: 0.5}}
        steps:
          - {tick: 2, expect: {status: RUNNING}}
          - {tick: 4, expect: {status: SUCCESS, running: Dock, events: [], blackboard: {code: 1}}}
          - {tick: 9, expect: {status: FAILURE}}";
    for arguments in ["", "--quiet", "--json"] {
        let output = ladder(scenario, arguments).refused(&[
            "tick 4 differs: the status is RUNNING, not SUCCESS\n --> s.yaml:5:40",
            "the running leaves are [Patrol], not [Dock]",
            "the events are [Go:running:RUNNING], not []",
            "`code` is null, not 1",
        ]);
        assert!(!output.stderr.contains("tick 9"));
    }
}

#[test]
fn mistakes_in_a_scenario_are_reported_before_the_run() {
    for (scenario, expected) in [
        ("# nothing yet", "the scenario is empty"),
        ("tick: 3", "did you mean `ticks`?"),
        ("version: 2", "this version is not known"),
        ("period: -1", "expected seconds"),
        ("topics: {batery: {percentage: 1}}", "did you mean `battery`?"),
        ("topics: {battery: 0.5}", "give the message's fields"),
        ("leaves: {Go: DONE}", "expected SUCCESS, FAILURE, RUNNING or SKIPPED"),
        ("leaves: {IsLow: RUNNING}", "the condition `IsLow` cannot be RUNNING"),
        ("leaves: {Sequence: SUCCESS}", "`Sequence` is not an action or a condition"),
        ("leaves: {Go: {status: SUCCESS, outputs: {cod: 1}}}", "did you mean `code`?"),
        ("steps: [{tick: 3}, {tick: 2}]", "the step before this one is at tick 3"),
        ("{ticks: 2, steps: {tick: 3}}", "the run ends before its last step"),
    ] {
        assert_eq!(ladder(scenario, "").refused(&[expected]).stdout, "");
    }
    assert!(ladder("leaves: {Patrl: SUCCESS}", "").stderr.contains("did you mean `Patrol`?"));
}

#[test]
fn an_error_in_a_tick_fails_the_run_unless_it_is_expected() {
    let tree = document("<Script code='n = n / 2'/>");
    simulate(&tree, "blackboard: {n: 3}", "").refused(&["cannot be set to 1.5", "t.xml:1"]);
    simulate(&tree, "{blackboard: {n: 3}, steps: {expect: {status: ERROR}}}", "").clean();
}

#[test]
fn a_run_lasts_as_long_as_it_is_told_or_until_the_tree_ends() {
    let sleep = "<Sleep msec='30'/>";
    assert_eq!(ticks(sleep, "{}"), ["RUNNING", "RUNNING", "RUNNING", "SUCCESS"]);
    assert_eq!(ticks(sleep, "steps: {tick: 2, advance: 60}"), ["RUNNING", "SUCCESS"]);
    assert_eq!(ticks("<Sleep msec='99999'/>", "{}").len(), 1000);
    let quiet = simulate(&document(sleep), "ticks: 4", "--ticks 5 --quiet");
    assert_eq!(quiet.clean().stdout, "RUNNING\n");
}

#[test]
fn ticks_without_a_step_go_as_those_with_one_that_changes_nothing() {
    let nodes = "
        actions: {Go: {server: go, type: a/Go, server_timeout: 0.75}, Slow: {server: slow, type: a/Go, timeout: 1.25}}
        services: {Ask: {server: ask, type: a/Ask}}
        publishers: {Say: {topic: words, type: a/Flag}}";
    let wait = "<Sleep msec='650'/>";
    let bodies = [
        format!("<Sequence>{wait}<Say/>{wait}<Ask/>{wait}<Log message='late'/>{wait}</Sequence>"),
        format!("<Sequence>{wait}<Go/>{wait}<Slow/></Sequence>"),
        format!("<Fallback><Timeout msec='450'><Go/></Timeout>{wait}</Fallback>"),
        "<ReactiveFallback><Flicker/><Resumable><Go/></Resumable></ReactiveFallback>".into(),
        format!("<Sequence>{wait}<Script code='n := 0; n := 1 / n'/></Sequence>"),
    ];
    let flicker = [["FAILURE"; 5], ["RUNNING"; 5], ["FAILURE"; 5]].concat().join(", ");
    let leaves = format!(
        "{{Go: [{{after: 1.55, status: SUCCESS}}], Ask: [{{after: 0.45, status: SUCCESS}}], \
         Slow: [RUNNING], Flicker: [{flicker}]}}"
    );
    let worlds = ["", "halt_before: [12, 30]", "servers: {go: {present: false}}"];
    let worlds = worlds.into_iter().chain(["servers: {go: {cancel_after: 1.35}}"]);
    let steps = format!("steps: [{}]", ["{blackboard: {unread: 1}}"; 45].join(", "));
    for world in worlds {
        for body in bodies.iter().filter(|body| body.contains("<Go/>") || !world.contains("go")) {
            let scenario = format!("period: 0.1\nticks: 45\nleaves: {leaves}\n{world}\n");
            let folder = Folder::with(&[
                ("t.xml", &document(body)),
                ("nodes.yaml", nodes),
                ("calm.yaml", &scenario),
                ("busy.yaml", &(scenario.clone() + &steps)),
            ]);
            let [calm, busy] = ["calm", "busy"].map(|name| {
                let line = "simulate t.xml --nodes nodes.yaml --json --sent --scenario";
                folder.bt(&format!("{line} {name}.yaml"))
            });
            assert!(calm.stdout.lines().count() > 7, "{}", calm.stderr);
            assert_eq!(calm.stdout, busy.stdout, "{world} {body}");
        }
    }
}

#[test]
fn a_quiet_run_ends_as_one_that_is_shown_tick_by_tick() {
    let count = "<Script code='n += 1; at := now()'/>";
    let waits = [
        "<Sleep msec='950'/>",
        "<Sleep msec='1000000'/>",
        "<Sequence><Sleep msec='300'/><Log message='{n}'/><Sleep msec='300'/></Sequence>",
        "<Sequence><Sleep msec='300'/><Script code='n := n / (n - n)'/></Sequence>",
        "<Timeout msec='450'><Sleep msec='900'/></Timeout>",
    ];
    for wait in waits {
        let tree = document(&format!("<ReactiveSequence>{count}{wait}</ReactiveSequence>"));
        let scenario = "{period: 0.1, blackboard: {n: 0}, watch: [n, at]}";
        let folder = Folder::with(&[("t.xml", &tree), ("s.yaml", scenario)]);
        for ticks in ["", "--ticks 1", "--ticks 2", "--ticks 4", "--ticks 25"] {
            let line = format!("simulate t.xml --scenario s.yaml --json {ticks}");
            let shown = folder.bt(&line);
            let quiet = folder.bt(&format!("{line} --quiet"));
            assert!(shown.stdout.starts_with("{\"tick\":1,"), "{}", shown.stderr);
            assert_eq!(quiet.stdout.lines().last(), shown.stdout.lines().last(), "{wait} {ticks}");
            assert_eq!((quiet.code, quiet.stderr), (shown.code, shown.stderr));
        }
    }
}
