//! Served goals in scenarios and in `bt check`.

use crate::support::{Folder, Output, ROOT, document};

const NODES: &str = "
topics: {stop: {type: a/Flag}}
conditions: {IsEmergency: {when: stop.data}}
actions: {Go: {server: go, type: a/Go, ports: {to: null}, goal: {to: '{to}'}}}
serve:
  job:
    type: a/Job
    goal: {stops: stops}
    accept_if: len(goal.stops) > 0
    feedback: {at: '{i}'}
    result: {why: '{reason()}'}
    on_new_goal: queue";
const WORK: &str = r#"<Serve action="job">
    <ForEach in="{stops}" value="{to}" index="{i}"><Go to="{to}"/></ForEach></Serve>"#;

fn simulate(scenario: &str) -> Output {
    let files = [("t.xml", &*document(WORK)), ("n.yaml", NODES), ("s.yaml", scenario)];
    Folder::with(&files).bt("simulate t.xml --nodes n.yaml --scenario s.yaml")
}

#[test]
fn a_scenario_sends_cancels_and_follows_goals() {
    let output = simulate(
        "
leaves: {Go: [{after: 1, status: SUCCESS}, {after: 1, status: FAILURE}, RUNNING]}
servers: {go: {cancel_after: 0.5}}
steps:
  - goals: {job: [{stops: [a, b]}, {stops: []}, {stops: [c]}]}
    expect: {served: {job: [executing, {status: rejected, reason: accept_if}, accepted]}}
  - {within: 1.1, expect: {served: {job: {feedback: {at: 1}}}, sent: {Go: [{to: a}, {to: b}]}}}
  - {within: 1.1, expect: {served: {job: {status: aborted, reason: Go failed}}}}
  - expect: {sent: {Go: [{to: c}]}}
  - {cancel: job, expect: {served: {job: canceling}}}
  - {within: 0.5, expect: {served: {job: {status: cancelled, result: {why: a client canceled the goal}}}}}",
    );
    let trace = output.clean().stdout;
    assert!(trace.contains(r#"job: goal 1 executing {"stops":["a","b"]}"#), "{trace}");
    assert!(trace.contains("6 expectations met"), "{trace}");
}

#[test]
fn a_difference_or_a_mistake_is_named() {
    let goal = "goals: {job: {stops: [a]}}";
    for (step, part) in [
        (
            &*format!("{goal}, expect: {{served: {{job: succeeded}}}}"),
            "`job` is executing, not succeeded",
        ),
        (
            &format!("{goal}, expect: {{served: {{job: {{feedback: {{at: 2}}}}}}}}"),
            "`at` = 0, not 2",
        ),
        (&format!("{goal}, expect: {{served: {{job: {{result: {{}}}}}}}}"), "has no result"),
        ("expect: {served: {job: aborted}}", "`job` has had no goal"),
        ("expect: {served: {job: abortet}}", "did you mean `aborted`?"),
        ("goals: {jobs: {}}", "did you mean `job`?"),
        ("cancel: work", "the tree does not serve `work`"),
    ] {
        simulate(&format!("steps: [{{{step}}}]")).refused(&[part]);
    }
}

#[test]
fn a_goal_whose_tree_is_persisted_goes_on_after_a_crash() {
    let steps = r#"<Sequence><Go to="{to}"/><Go to="home"/></Sequence>"#;
    let kept = document(&format!(r#"<Resumable persist="true">{steps}</Resumable>"#));
    let entry = "serve: {run: {type: a/Run, tree: goal.name, goal: {to: to}, on_new_goal: queue}}";
    let meets = |ending: &str| {
        let scenario = format!(
            "
tree_dirs: [trees]
nodes: [n.yaml, run.yaml]
leaves: {{Go: {{after: 1, status: SUCCESS}}}}
steps:
  - goals: {{run: [{{name: Kept, to: a}}, {{name: Plain, to: b}}, {{name: Kept, to: c}}]}}
  - {{within: 1.2, expect: {{sent: {{Go: [{{to: a}}, {{to: home}}]}}}}}}{ending}"
        );
        let folder = Folder::with(&[
            ("n.yaml", NODES),
            ("run.yaml", entry),
            ("trees/kept.xml", &kept.replace("Main", "Kept")),
            ("trees/plain.xml", &document(steps).replace("Main", "Plain")),
            ("s.yaml", &scenario),
        ]);
        folder.bt("simulate --scenario s.yaml").clean();
    };
    let rest = "
  - within: 6
    expect:
      served: {run: [succeeded, succeeded, succeeded]}
      sent: {Go: [{to: home}, {to: b}, {to: home}, {to: c}, {to: home}]}";
    meets(&format!("\n  - crash: true{rest}"));
    meets(&format!(
        "
  - call: pause
  - crash: true
  - {{advance: 1, crash: true}}
  - {{advance: 1, expect: {{status: PAUSED, sent: {{Go: []}}}}}}
  - call: resume{rest}"
    ));
    // The tree that keeps no place is not begun again, and the goal behind it starts afresh.
    meets(
        "
  - {within: 1.2, expect: {sent: {Go: [{to: b}]}}}
  - {advance: 0.1, crash: true}
  - within: 3
    expect:
      served: {run: [succeeded, {status: aborted, reason: no place}, succeeded]}
      sent: {Go: [{to: c}, {to: home}]}",
    );
}

#[test]
fn goals_name_their_trees_in_a_test_with_coverage() {
    let tree = |id, body| document(body).replace("Main", id);
    let scenario = "
tree_dirs: [trees]
nodes: [n.yaml, run.yaml]
publish: {stop: {data: false}}
steps:
  - expect: {status: IDLE}
  - {goals: {run: {name: Far}}, expect: {sent: {Go: {to: far}}}}
  - {goals: {run: {name: Lost}}, expect: {served: {run: {status: aborted, reason: no tree `Lost`}}}}
  - {goals: {run: {name: Near}}, within: 0.1, expect: {sent: {Go: {to: near}}}}
  - {goals: {run: {name: Bad}}, within: 0.1, expect: {served: {run: {reason: '`y` has no value'}}}}
  - {call: reload, goals: {run: {name: Near}}, within: 0.1, expect: {running: Go}}";
    let folder = Folder::with(&[
        ("n.yaml", NODES),
        ("run.yaml", "{blackboard: {y: null}, serve: {run: {type: a/Run, tree: goal.name}}}"),
        (
            "trees/far.xml",
            &tree("Far", r#"<Sequence><AlwaysSuccess/><AlwaysSuccess/><Go to="far"/></Sequence>"#),
        ),
        (
            "trees/near.xml",
            &tree(
                "Near",
                r#"<Fallback><Inverter><Inverter><IsEmergency/></Inverter></Inverter><Go to="near"/></Fallback>"#,
            ),
        ),
        ("trees/bad.xml", &tree("Bad", r#"<Script code="x := y + 1"/>"#)),
        ("a.scenario.yaml", scenario),
    ]);
    let report = folder.bt("test --coverage").clean().stdout;
    assert!(
        report.contains("6 expectations met")
            && report.contains("IsEmergency never answered SUCCESS"),
        "{report}"
    );
}

#[test]
fn check_finds_the_mistakes_of_an_entry_and_of_its_node() {
    let entry = |more: &str| format!("serve: {{job: {{type: a/Job, {more}}}}}");
    let serve = r#"<Serve action="job"><AlwaysSuccess/></Serve>"#;
    for (manifest, body, part) in [
        (entry(""), &*serve.replace("job", "jop"), "did you mean `job`?"),
        (entry(""), &format!("<Sequence>{serve}{serve}</Sequence>"), "another `Serve` has `job`"),
        (entry("on_new_goal: wait"), serve, "one of replace, update, queue, reject"),
        (entry("feedback: {at: '{nowhere}'}"), serve, "unknown key `nowhere`"),
        (entry("allow: trees"), serve, "`allow` is of no use without `tree`"),
        (entry("tree: Main"), serve, "runs a tree of its own"),
        (entry("tree: Mian"), "<AlwaysSuccess/>", "did you mean `Main`?"),
        (entry("goal_from: {order: {}}"), serve, "`order` is not the key of a topic"),
        (entry("goal: {low: .}") + "\nconstants: {low: 1}", serve, "a goal cannot write `low`"),
    ] {
        let folder = Folder::with(&[("t.xml", &document(body)), ("n.yaml", &manifest)]);
        folder.bt("check t.xml --nodes n.yaml").refused(&[part]);
    }
    Folder::with(&[]).bt(&format!("check --nodes {ROOT}/config/execute_tree.yaml")).clean();
}

#[test]
#[cfg(feature = "ros")]
fn with_ros_fields_are_checked_against_the_type() {
    let manifest = "serve: {job: {type: test_msgs/action/Fibonacci, goal: {n: ordr},
        accept_if: goal.oder > 0, result: {sequense: []}}}";
    let tree = document(r#"<Serve action="job"><AlwaysSuccess/></Serve>"#);
    let folder = Folder::with(&[("t.xml", &tree), ("n.yaml", manifest)]);
    Output::of(
        crate::support::command_with_ros(folder.path(""))
            .args(["check", "t.xml", "--nodes", "n.yaml"]),
    )
    .refused(&["`ordr`", "`oder`", "`sequense`"]);
}
