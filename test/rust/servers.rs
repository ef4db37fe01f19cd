//! `bt simulate` runs the manifest for real, against model servers.

use serde_json::json;

use crate::support::{Folder, Output, document};

const NODES: &str = "
blackboard: {dock: {x: 1.0, y: 2.0}}
topics:
  stop: {topic: stop, type: std_msgs/msg/Bool}
  order: {topic: order, type: std_msgs/msg/Int32, required: true, restarts: true}
conditions: {IsStopped: {when: stop.data}}
actions:
  Drive:
    server: drive
    type: robot/action/Drive
    ports: {to: null, limit: 60}
    goal: {x: '{to.x}', y: '{to.y}'}
    feedback: {left: left}
    result: {code: code}
    success_if: result.code == 0
    timeout: '{limit}'
    resource: wheels
  Follow: {server: follow, type: robot/action/Drive, ports: {to: null}, goal: {x: '{to}'}, resend: true}
  Spin: {server: spin, type: robot/action/Spin, resource: wheels, feedback_timeout: 1.0}
  Brake: {server: brake, type: robot/action/Brake}
services:
  Ask: {server: ask, type: robot/srv/Ask, response: {answer: text}, success_if: response.ok}
publishers:
  Say: {topic: say, type: std_msgs/msg/String, ports: {text: null}, message: {data: '{text}'}}";
const DRIVE: &str = "<Drive to='{dock}' left='{left}' code='{code}'/>";

fn run_with(nodes: &str, body: &str, scenario: &str, arguments: &str) -> Output {
    let files = [("t.xml", &*document(body)), ("n.yaml", nodes), ("s.yaml", scenario)];
    Folder::with(&files).bt(&format!("simulate t.xml --nodes n.yaml --scenario s.yaml {arguments}"))
}

#[track_caller]
fn meets(body: &str, scenario: &str) {
    let output = run_with(NODES, body, scenario, "").clean();
    assert!(output.stdout.contains(" met\n"), "{}", output.stdout);
}

#[test]
fn a_scenario_catches_each_fault_in_a_mission() {
    let mission =
        format!("<Sequence>{DRIVE}<Ask answer='{{text}}'/><Say text='{{text}}'/></Sequence>");
    let scenario = "
        leaves:
          Drive: {after: 2.0, result: {code: 0}}
          Ask: {after: 0.1, result: {ok: true, text: home}}
        steps:
          - expect: {sent: {Drive: {x: 1.0, y: 2.0}}}
          - {within: 3.0, expect: {status: SUCCESS, sent: {Say: [{data: home}]}}}";
    meets(&mission, scenario);
    for (right, wrong, complaint) in [
        (
            "x: '{to.x}', y: '{to.y}'",
            "x: '{to.y}', y: '{to.x}'",
            "`Drive` has sent `x` = 2.0, not 1.0",
        ),
        ("result.code == 0", "result.code != 0", "not SUCCESS"),
        ("response.ok", "'!response.ok'", "`Say` has sent 0, not 1"),
        ("limit: 60", "limit: 0.001", "not SUCCESS"),
        ("{answer: text}", "{answer: ok}", "`Say` has sent `data` = true, not \"home\""),
        ("{answer: text}", "{answer: txt}", "`text` has no value"),
        ("robot/srv/Ask,", "robot/srv/Ask, server_timeout: 0.05,", "not SUCCESS"),
    ] {
        assert!(NODES.contains(right));
        run_with(&NODES.replace(right, wrong), &mission, scenario, "").refused(&[complaint]);
    }
}

#[test]
fn a_timeout_and_an_answer_between_two_ticks_keep_their_order() {
    for (after, expected) in [(0.9, "SUCCESS"), (1.1, "FAILURE, reason: '`timeout` of 1 s'")] {
        let scenario = format!(
            "{{period: 10, leaves: {{Drive: {{after: {after}, status: SUCCESS}}}},
               steps: [{{}}, {{expect: {{status: {expected}}}}}]}}"
        );
        meets("<Drive to='{dock}' limit='1'/>", &scenario);
    }
}

#[test]
fn feedback_reaches_the_ports_and_keeps_a_goal_alive() {
    meets(
        DRIVE,
        "period: 0.5
leaves: {Drive: [{after: 1, feedback: {left: 5}}, {after: 1, feedback: {left: 2}}, {after: 1, result: {code: 0}}]}
steps:
  - {tick: 3, expect: {blackboard: {left: 5}}}
  - {tick: 5, expect: {blackboard: {left: 2}}}
  - {tick: 7, expect: {status: SUCCESS, blackboard: {code: 0}}}",
    );
    meets(
        "<Spin/>",
        "period: 0.1
leaves: {Spin: {after: 0.5, feedback: {}}}
steps:
  - {tick: 50, expect: {status: RUNNING, sent: {Spin: [{}]}}}
  - {leaves: {Spin: RUNNING}, within: 1.1, expect: {status: FAILURE, reason: feedback_timeout}}",
    );
}

#[test]
fn a_goal_waits_for_its_resource_and_no_other() {
    let ladder = |first| {
        format!(
            "<ReactiveFallback><ReactiveSequence><IsStopped/>{first}</ReactiveSequence>{DRIVE}</ReactiveFallback>"
        )
    };
    let sent_at = |first, settings: &str| {
        let scenario = format!(
            "{{period: 0.25, ticks: 9, {settings} servers: {{drive: {{cancel_after: 1.0}}}},
            steps: {{tick: 2, topics: {{stop: {{data: true}}}}}}}}"
        );
        let records = run_with(NODES, &ladder(first), &scenario, "--json --sent").records();
        assert_eq!(
            records[1]["sent"][0],
            json!({"kind": "cancel", "name": "Drive", "to": "/drive"})
        );
        let is_goal = |sent: &serde_json::Value| sent["kind"] == "goal";
        2 + records[1..]
            .iter()
            .position(|record| record["sent"].as_array().unwrap().iter().any(is_goal))
            .unwrap()
    };
    assert_eq!(sent_at("<Brake/>", ""), 2);
    assert_eq!(sent_at("<Spin/>", ""), 6);
    assert_eq!(sent_at("<Spin/>", "halt_timeout: 0.5,"), 4);
}

#[test]
fn a_changed_input_sends_the_goal_again() {
    meets(
        "<Follow to='{x}'/>",
        "blackboard: {x: 1}
steps:
  - {tick: 3, blackboard: {x: 2}}
  - {tick: 6, expect: {status: RUNNING, sent: {Follow: [{x: 1}, {x: 2}]}}}
  - {leaves: {Follow: SUCCESS}, expect: {status: SUCCESS, sent: {Follow: null}}}",
    );
}

#[test]
fn a_server_can_reject_be_absent_or_die() {
    meets(
        "<Brake/>",
        "{leaves: {Brake: REJECTED}, steps: {expect: {status: FAILURE, reason: rejected}}}",
    );
    for (leaf, server) in [("<Brake/>", "brake"), ("<Ask/>", "ask")] {
        meets(
            leaf,
            &format!(
                "servers: {{{server}: {{present: false}}}}
steps:
  - {{tick: 490, expect: {{status: RUNNING}}}}
  - {{within: 0.2, expect: {{status: FAILURE, reason: not found}}}}"
            ),
        );
    }
    meets(
        "<Brake/>",
        "steps: [{}, {servers: {brake: {present: false}}, expect: {status: FAILURE, reason: died}}]",
    );
}

#[test]
fn the_runner_waits_stops_and_restarts_as_the_node_does() {
    meets(
        "<Follow to='{order.data}'/>",
        "on_finish: stop
steps:
  - {tick: 5, expect: {status: IDLE, reason: waiting for /order, sent: {Follow: []}}}
  - {publish: {order: {data: 1}}, expect: {status: RUNNING}}
  - {leaves: {Follow: [SUCCESS, RUNNING]}, expect: {status: SUCCESS}}
  - {tick: 20, expect: {status: SUCCESS, sent: {Follow: [{x: 1}]}}}
  - {publish: {order: {data: 2}}, expect: {status: RUNNING, sent: {Follow: [{x: 2}]}}}
  - {call: halt, expect: {status: IDLE, events: ['Follow:halt']}}
  - {publish: {order: {data: 3}}, expect: {status: IDLE}}
  - {call: start, expect: {sent: {Follow: [{x: 3}]}}}",
    );
    meets(
        "<Brake/>",
        "{autostart: false, steps: [{expect: {status: IDLE}}, {call: start, expect: {running: Brake}}]}",
    );
}

#[test]
fn a_bare_status_is_the_answer_within_its_tick() {
    // `Say` needs what `Ask` would have answered, and `Spin` the resource of a goal just halted.
    let body = format!(
        "<Sequence>{DRIVE}<Ask answer='{{text}}'/><Say text='{{text}}'/>
           <Fallback><Timeout msec='5'><Drive name='Slow' to='{{dock}}'/></Timeout><Spin/></Fallback>
         </Sequence>"
    );
    meets(
        &body,
        "leaves: {Drive: SUCCESS, Slow: RUNNING, Spin: SUCCESS}
steps:
  - expect: {running: Slow, blackboard: {code: null}, sent: {Ask: [{}]}}
  - expect: {status: SUCCESS, events: ['Drive:halt', 'Spin:start:SUCCESS'], sent: {Spin: [{}]}}",
    );
}

#[test]
fn nodes_with_children_can_be_defined_elsewhere() {
    meets(
        "<Either><Gate speed='2'><Spin/></Gate><Brake/></Either>",
        "leaves: {Either: {like: ReactiveFallback}, Gate: [CHILD, CHILD, FAILURE]}
steps:
  - {tick: 2, expect: {running: Spin}}
  - expect: {running: Brake, events: ['Gate:running:FAILURE', 'Spin:halt', 'Brake:start:RUNNING']}",
    );
}

#[test]
fn mistakes_about_servers_are_reported() {
    let body = "<Both><Brake/><Ask/><Say text='a'/><IsStopped/></Both>";
    for (scenario, expected) in [
        ("leaves: {Both: CHILD}", "`{like: Sequence}`"),
        ("leaves: {Both: {like: Sequense}}", "did you mean `Sequence`?"),
        ("leaves: {Both: {like: Sleep}}", "a built-in control node or decorator"),
        ("leaves: {Both: SUCCESS, Ask: REJECTED}", "is no action"),
        ("leaves: {Both: SUCCESS, Say: {result: {}}}", "gets no `result`"),
        ("leaves: {Both: SUCCESS, IsStopped: {result: {}}}", "has no server"),
        (
            "leaves: {Both: SUCCESS, Brake: {status: RUNNING, result: {}}}",
            "only SUCCESS and FAILURE",
        ),
        ("{leaves: {Both: SUCCESS}, servers: {brak: {present: false}}}", "did you mean `/brake`?"),
        ("{leaves: {Both: SUCCESS}, steps: {expect: {sent: {Brak: {}}}}}", "did you mean `Brake`?"),
        ("steps: {within: 1}", "nothing to wait for"),
        ("{period: 0, steps: {within: 1, expect: {}}}", "no time passes"),
        ("on_finish: again", "`stop`, `repeat` or `exit`"),
        ("{period: 1, tick_rate: 1}", "says the same"),
    ] {
        assert_eq!(run_with(NODES, body, scenario, "").refused(&[expected]).stdout, "");
    }
}

#[test]
fn a_wait_that_runs_out_fails_the_run() {
    let wait = "{within: 0.05, expect: {status: SUCCESS}}";
    let refused = |scenario: String, expected| {
        run_with(NODES, "<Sleep msec='40'/>", &scenario, "").refused(&[expected])
    };
    refused(format!("steps: {}", wait.replace("0.05", "0.03")), "tick 4 differs, after 0.03 s");
    refused(format!("{{ticks: 2, steps: {wait}}}"), "tick 2 differs");
    refused(format!("steps: [{wait}, {{tick: 3}}]"), "has lasted until tick 5");
    refused(format!("{{ticks: 5, steps: [{wait}, {{}}]}}"), "has lasted until tick 5");
}
