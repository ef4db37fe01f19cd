//! `rules`, as a load checks them and a simulation judges them.

use crate::support::{Folder, Output, document};

pub const MANIFEST: &str = "
blackboard: {i: 0}
topics:
  button: {type: a/msg/Button, max_age: 1.0}
  battery: {type: a/msg/Battery}
conditions:
  IsEmergency: {when: button.data, no_data: success}
  IsLow: {ports: {below: 0.2}, when: battery.charge < below}
  NeedsCharge: {when: battery.charge < 0.2, until: battery.charge > 0.9}
actions:
  Drive: {server: drive, type: a/action/Work, resource: wheels}
  Dock: {server: dock, type: a/action/Work, resource: wheels}
  Brake: {server: brake, type: a/action/Work}
";

const CARELESS: &str = "<Sequence><Inverter><IsEmergency/></Inverter><Drive/></Sequence>";
const CAREFUL: &str = "<ReactiveFallback>
    <ReactiveSequence><IsEmergency/><Brake/></ReactiveSequence> <Drive/>
  </ReactiveFallback>";
const PRESS_AT_TICK_3: &str = "
topics: {button: {data: false}}
ticks: 8
steps: [{tick: 3, topics: {button: {data: true}}}]
";

/// A folder with the tree `t.xml`, and the manifest `m.yaml` that has these rules.
pub fn project(body: &str, rules: &str) -> Folder {
    let manifest = format!("{MANIFEST}rules: {{{rules}}}");
    Folder::with(&[("t.xml", &document(body)), ("m.yaml", &manifest)])
}

fn simulate(body: &str, rules: &str, scenario: &str) -> Output {
    let folder = project(body, rules);
    folder.write("s.yaml", scenario);
    folder.bt("simulate t.xml --nodes m.yaml --scenario s.yaml --json")
}

#[test]
fn a_condition_counts_whether_or_not_the_tick_reaches_it_or_the_tree_has_it() {
    let rule = "stops: {never: IsEmergency && running(Drive)}";
    for body in [CARELESS, "<Drive/>"] {
        simulate(body, rule, PRESS_AT_TICK_3).refused(&["tick 3: the rule `stops` is broken"]);
    }
    simulate(CAREFUL, rule, PRESS_AT_TICK_3).clean();
}

#[test]
fn a_scripted_condition_counts_as_it_is_scripted() {
    let scenario =
        "{leaves: {IsEmergency: FAILURE}, steps: {tick: 4, leaves: {IsEmergency: SUCCESS}}}";
    simulate(CARELESS, "stops: {never: IsEmergency && running(Drive)}", scenario)
        .refused(&["tick 4: the rule `stops`"]);
}

#[test]
fn a_latch_that_only_a_rule_has_keeps_its_memory() {
    let scenario = "steps:
      - {topics: {battery: {charge: 0.1}}}
      - {topics: {battery: {charge: 0.5}}}
      - {topics: {battery: {charge: 0.95}}}";
    simulate("<Dock/>", "low: {always: NeedsCharge}", scenario)
        .refused(&["tick 3: the rule `low`"]);
}

#[test]
fn a_goal_is_live_until_its_server_has_ended_it() {
    let rule = "ends: {whenever: IsEmergency, then: '!live(Drive)', within: 0.015}";
    simulate(CAREFUL, rule, PRESS_AT_TICK_3).clean();
    let slow = format!("{PRESS_AT_TICK_3}servers: {{drive: {{cancel_after: 0.03}}}}");
    simulate(CAREFUL, rule, &slow).refused(&["tick 5: the rule `ends`"]);
}

#[test]
fn a_wait_is_broken_by_the_first_tick_after_its_time() {
    let rule = |within| {
        format!("brakes: {{whenever: IsEmergency, then: running(Brake), within: {within}}}")
    };
    simulate(CARELESS, &rule(0.02), PRESS_AT_TICK_3).refused(&["tick 6:", "within 0.02 s"]);
    simulate(CARELESS, &rule(0.05), PRESS_AT_TICK_3).clean();
    simulate(CAREFUL, &rule(0.0), PRESS_AT_TICK_3).clean();
}

#[test]
fn an_answer_holds_in_its_own_tick_and_assume_excuses_a_breach() {
    let scenario = "{ticks: 5, leaves: {Drive: [RUNNING, RUNNING, FAILURE, RUNNING]}}";
    simulate("<Drive/>", "works: {never: failed(Drive)}", scenario).refused(&["tick 3:"]);
    simulate("<Drive/>", "works: {never: succeeded(Drive)}", scenario).clean();
    simulate("<Drive/>", "works: {never: failed(Drive), assume: i > 0}", scenario).clean();
}

#[test]
fn a_rule_changes_nothing_in_the_tree() {
    let manifest = "topics: {door: {type: a/msg/Door, required: true}}
rules: {shut: {never: door.is_open && succeeded(Drive)}}";
    let folder = project(CAREFUL, "");
    folder.write("s.yaml", PRESS_AT_TICK_3);
    folder.write("r.yaml", manifest);
    let line = "simulate t.xml --nodes m.yaml --scenario s.yaml --json --sent";
    assert_eq!(folder.bt(&format!("{line} --nodes r.yaml")).clean().stdout, folder.bt(line).stdout);
}

#[test]
fn a_breach_fails_bt_test() {
    let folder = project(CARELESS, "stops: {never: IsEmergency && running(Drive)}");
    folder.write("press.scenario.yaml", format!("tree: t.xml\nnodes: m.yaml{PRESS_AT_TICK_3}"));
    folder.bt("test").refused(&["the rule `stops` is broken"]);
}

#[test]
fn mistakes_in_rules_are_found_at_load() {
    for (rule, message) in [
        ("{never: running(Drve)}", "did you mean `Drive`"),
        ("{never: IsEmergncy}", "did you mean `IsEmergency`"),
        ("{never: Drive}", "write `running(Drive)`"),
        ("{never: live(Sequence)}", "is no action"),
        ("{never: i >}", "expected"),
        ("{never: i := 1}", "assign"),
        ("{whenever: IsLow}", "`then` is missing"),
        ("{never: IsLow, within: 1}", "only `whenever` takes `within`"),
        ("{never: IsLow, always: IsLow}", "a rule asks for one thing"),
        ("{whenever: IsLow, then: IsLow, within: -1}", "seconds"),
        ("{nevr: IsLow}", "did you mean `never`"),
    ] {
        project(CARELESS, &format!("r: {rule}"))
            .bt("check t.xml --nodes m.yaml")
            .refused(&[message]);
    }
    let in_tree = r#"<ScriptCondition code="live(Drive)"/>"#;
    project(in_tree, "").bt("check t.xml --nodes m.yaml").refused(&["only a rule can use `live`"]);
}
