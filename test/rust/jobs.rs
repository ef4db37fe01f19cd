//! Queues, pauses and crashes in scenarios, and what `bt check` says of them.

use crate::support::{Folder, Output, document};

const NODES: &str = "
blackboard: {picks: 0}
persist: [orders, picks]
topics:
  orders: {topic: fleet/orders, type: robot/msg/Job, queue: 2}
  latest: {type: robot/msg/Job}
actions:
  Drive: {server: drive, type: robot/action/Go, ports: {to: null}, goal: {to: '{to}'}}
  Pick: {server: pick, type: robot/action/Go, result: {code: code}, on_halt: {code: -1}, once: true}";
const JOB: &str = "<Resumable persist='true'><Sequence><Pop from='{orders}' value='{job}'/>
    <Drive to='{job.to}'/><Pick code='{code}' _onSuccess='picks += 1'/></Sequence></Resumable>";
/// The first of two jobs, half a second into its pick.
const PICKING: &str = "
leaves: {Drive: {after: 1.0, status: SUCCESS}, Pick: {after: 1.0, result: {code: 7}}}
steps:
  - publish: {orders: [{to: a}, {to: b}]}
  - {within: 1.1, expect: {running: Pick, sent: {Drive: [{to: a}], Pick: [{}]}}}
  - advance: 0.5
";

fn run(nodes: &str, body: &str, command: &str, scenario: &str) -> Output {
    let files = [("t.xml", &*document(body)), ("n.yaml", nodes), ("s.yaml", scenario)];
    Folder::with(&files).bt(&format!("{command} t.xml --nodes n.yaml"))
}

#[track_caller]
fn meets(scenario: &str) {
    let output = run(NODES, JOB, "simulate --scenario s.yaml", scenario).clean();
    assert!(output.stdout.contains(" met\n"), "{}", output.stdout);
}

#[test]
fn the_interrupted_step_alone_is_sent_again() {
    for interruption in [
        "{call: pause, expect: {status: PAUSED, blackboard: {code: -1}}}\n  - call: resume",
        "{call: halt, expect: {status: IDLE}}\n  - call: start",
        "call: reload",
        "crash: true",
        "call: pause\n  - {crash: true, expect: {status: PAUSED}}\n  - call: resume",
    ] {
        meets(&format!(
            "{PICKING}  - {interruption}
  - {{within: 2.0, expect: {{blackboard: {{picks: 1}}, sent: {{Drive: [], Pick: [{{}}]}}}}}}
  - {{within: 3.0, expect: {{blackboard: {{picks: 2}}, sent: {{Drive: [{{to: b}}]}}}}}}"
        ));
    }
}

#[test]
fn a_goal_that_succeeds_in_spite_of_its_cancel_is_not_sent_again() {
    for interruption in [
        "call: pause\n  - {advance: 5.0, call: resume, expect: {blackboard: {picks: 1}}}",
        "call: pause\n  - call: resume",
        "crash: true",
    ] {
        meets(&format!(
            "servers: {{pick: {{cancellable: false}}}}{PICKING}  - {interruption}
  - {{within: 1.0, expect: {{blackboard: {{picks: 1, code: 7}}, sent: {{Pick: []}}}}}}"
        ));
    }
}

#[test]
fn once_fails_where_the_server_has_forgotten_the_goal() {
    meets(&format!(
        "servers: {{pick: {{cancellable: false}}}}{PICKING}  - {{servers: {{pick: {{present: false}}}}, crash: true}}
  - servers: {{pick: {{present: true}}}}
  - {{within: 6.0, expect: {{status: FAILURE, reason: nobody can tell, sent: {{Pick: []}}}}}}"
    ));
}

#[test]
fn a_full_queue_says_so_and_a_reset_empties_it() {
    meets(
        "autostart: false
steps:
  - publish: {/fleet/orders: [{to: a}, {to: b}, {to: c}]}
    expect: {log: 'the newest is dropped', blackboard: {orders: [{to: a}, {to: b}]}}
  - {call: reset, expect: {blackboard: {orders: []}}}",
    );
}

#[test]
fn an_answer_without_a_result_is_no_halt() {
    meets(
        "{publish: {orders: {to: a}}, leaves: {Drive: SUCCESS, Pick: SUCCESS},
        steps: [{expect: {status: SUCCESS, blackboard: {code: null}}}]}",
    );
}

#[test]
fn mistakes_are_found_at_load() {
    let with = |old, new| NODES.replace(old, new);
    for (nodes, body, expected) in [
        (NODES.into(), "<Pop from='{latest}' value='{job}'/>", "give the topic `queue: 100`"),
        (NODES.into(), "<Pop from='orders' value='{job}'/>", "write `from=\"{orders}\"`"),
        (NODES.into(), "<Resumable persist='{picks}'><Drive to='a'/></Resumable>", "is fixed"),
        (with("queue: 2", "queue: 0"), JOB, "a length from 1 to 10000"),
        (with("queue: 2", "queue: 2, max_age: 1.0"), JOB, "a queue cannot have `max_age`"),
        (with("[orders, picks]", "[latest]"), JOB, "cannot be persisted"),
        (with("[orders, picks]", "[order]"), JOB, "did you mean `orders`?"),
        (with("{code: -1}", "{cod: -1}"), JOB, "did you mean `code`?"),
        (with("once: true", "resource: [arm, '']"), JOB, "expected a name"),
        (
            NODES.into(),
            "<Sequence><Pop from='{orders}' value='{job}'/>
            <Resumable><Drive to='{job.to}'/></Resumable></Sequence>",
            "move the `Pop` into the `Resumable`",
        ),
    ] {
        run(&nodes, body, "check --deny-warnings", "").refused(&[expected]);
    }
}
