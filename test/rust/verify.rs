//! `bt verify`, on small trees whose verdicts are known.

use serde_json::Value as Json;

use crate::rules::project;
use crate::support::{Folder, document};

const CARELESS: &str = "<Sequence>
  <Inverter><IsEmergency/></Inverter>
  <Drive/>
</Sequence>";
const LADDER: &str = "<ReactiveFallback>
  <ReactiveSequence><IsEmergency/><KeepRunningUntilFailure><ForceSuccess><Brake/></ForceSuccess></KeepRunningUntilFailure></ReactiveSequence>
  <ReactiveSequence><NeedsCharge/><ForceSuccess><Dock/></ForceSuccess></ReactiveSequence>
  <Drive/>
</ReactiveFallback>";

/// What `bt verify` reports. Each counterexample is put to `bt simulate`, which has to name it.
#[track_caller]
pub fn report(folder: &Folder, files: &str) -> Json {
    let output = folder.bt(&format!("verify {files} --json --out out"));
    let report = output.records().pop().unwrap_or_else(|| panic!("{}", output.stderr));
    let (rules, findings) = (list(&report["rules"]), list(&report["findings"]));
    for rule in rules.iter().filter(|rule| rule["verdict"] == "broken") {
        let line = format!("simulate --quiet --scenario {}", text(&rule["scenario"]));
        folder.bt(&line).refused(&[&format!("the rule `{}` is broken", text(&rule["name"]))]);
    }
    for error in findings.iter().filter(|finding| finding["kind"] == "error") {
        let line = format!("simulate --quiet --scenario {}", text(&error["scenario"]));
        folder.bt(&line).refused(&[text(&error["message"])]);
    }
    let is_clean = rules.iter().all(|rule| rule["verdict"] == "proved")
        && findings.iter().all(|finding| finding["kind"] != "error" && finding["kind"] != "storm");
    assert_eq!(output.code, Some(i32::from(!is_clean)), "{report:#}");
    report
}

pub fn list(json: &Json) -> &[Json] {
    json.as_array().unwrap()
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

/// The verdict on a rule, with `?` after an alarm that may be false.
pub fn verdict(rule: &Json) -> String {
    format!("{}{}", text(&rule["verdict"]), if rule["may_be_false"] == true { "?" } else { "" })
}

fn report_on(body: &str, rules: &str) -> Json {
    report(&project(body, rules), "t.xml --nodes m.yaml")
}

/// `more` is a second manifest.
#[track_caller]
fn assert_verdicts(body: &str, more: &str, expected: &[(&str, &str)]) {
    let rules = expected.iter().enumerate().map(|(at, (rule, _))| format!("r{at}: {{{rule}}}"));
    let folder = project(body, &rules.collect::<Vec<_>>().join(", "));
    folder.write("more.yaml", format!("version: 1\n{more}"));
    let report = report(&folder, "t.xml --nodes m.yaml --nodes more.yaml");
    assert_eq!(list(&report["rules"]).len(), expected.len());
    for (rule, (written, expected)) in list(&report["rules"]).iter().zip(expected) {
        assert_eq!(verdict(rule), *expected, "{written}: {rule:#}");
    }
}

#[test]
fn a_counterexample_is_shortest_and_tells_what_to_change() {
    let folder = project(CARELESS, "stops: {never: IsEmergency && running(Drive)}");
    let report = report(&folder, "t.xml --nodes m.yaml");
    let rule = &report["rules"][0];
    assert_eq!((&report["version"], &rule["line"]), (&1.into(), &1.into()));
    assert!(text(&rule["help"]).contains("`Sequence` does not look at IsEmergency again"));
    let story = [
        "tick 1, 0 s: button is {data: false}; Drive runs",
        "tick 2, 0.01 s: button is {data: true}; Drive still runs",
    ];
    assert_eq!(list(&rule["story"]), story);
}

#[test]
fn priorities_latches_and_resources() {
    let cases = [
        ("never: IsEmergency && (running(Drive) || running(Dock))", "proved"),
        ("never: IsLow && running(Drive)", "proved"),
        ("never: battery.charge * 100 < 15 && running(Drive)", "proved"),
        ("never: battery.charge <= 0.2 && running(Drive)", "broken"),
        ("never: battery.charge > 0.5 && running(Dock)", "broken"),
        ("never: battery.charge > 0.9 && running(Dock)", "proved"),
        ("never: live(Drive) && live(Dock)", "proved"),
        ("never: live(Drive) && live(Brake)", "broken"),
        ("never: IsEmergency && live(Drive)", "broken"),
        ("whenever: IsEmergency, then: '!live(Drive)'", "proved"),
        ("whenever: IsEmergency, then: running(Brake), within: 0.02", "proved"),
        ("whenever: NeedsCharge, then: running(Dock)", "broken"),
        ("whenever: NeedsCharge, then: running(Dock), assume: '!IsEmergency'", "proved"),
        ("whenever: NeedsCharge, then: succeeded(Dock), assume: '!IsEmergency'", "broken"),
    ];
    assert_verdicts(LADDER, "", &cases);
}

#[test]
fn timers_and_debounce_count_to_the_tick() {
    let body = r#"<Sequence><Timeout msec="500"><Drive/></Timeout><Sleep msec="200"/></Sequence>"#;
    let cases = [
        ("whenever: running(Drive), then: 'false', within: 0.52", "proved"),
        ("whenever: running(Drive), then: 'false', within: 0.49", "broken"),
        ("whenever: succeeded(Drive), then: succeeded(Sleep), within: 0.22", "proved"),
        ("whenever: succeeded(Drive), then: succeeded(Sleep), within: 0.19", "broken"),
    ];
    assert_verdicts(body, "", &cases);

    let body = "<ReactiveSequence><Inverter><IsHeld/></Inverter><Drive/></ReactiveSequence>";
    let cases = [
        ("never: button.data && running(Drive)", "broken"),
        ("whenever: button.data, then: '!running(Drive)', within: 0.32", "proved"),
        ("whenever: button.data, then: '!running(Drive)', within: 0.25", "broken"),
    ];
    assert_verdicts(body, "conditions: {IsHeld: {when: button.data, debounce: 0.3}}", &cases);
}

#[test]
fn scripts_results_and_subtrees() {
    let tree = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
      <BehaviorTree ID="Main"><Sequence>
        <Weigh kilos="{load}"/>
        <SubTree ID="Carry" load="{load}" trips="{i}"/>
      </Sequence></BehaviorTree>
      <BehaviorTree ID="Carry"><Switch2 variable="{trips}" case_1="3" case_2="-1">
        <Script code="trips = 0"/>
        <Brake/>
        <Drive _skipIf="load > 20" _onSuccess="trips += 1"/>
      </Switch2></BehaviorTree></root>"#;
    let rules = "a: {always: i <= 3}, b: {always: i < 3}, c: {never: running(Brake)},
        d: {never: running(Drive) && load > 25}, e: {never: running(Drive) && load > 19}";
    let folder = project("", rules);
    folder.write("t.xml", tree);
    folder
        .write("w.yaml", "services: {Weigh: {server: w, type: a/srv/W, response: {kilos: kilos}}}");
    let report = report(&folder, "t.xml --nodes m.yaml --nodes w.yaml");
    let verdicts: Vec<_> = list(&report["rules"]).iter().map(verdict).collect();
    assert_eq!(verdicts, ["proved", "broken", "proved", "proved", "broken"], "{report:#}");
}

#[test]
fn served_goals_and_kept_places() {
    let body = r#"<ReactiveFallback>
      <IsEmergency/>
      <Serve action="job"><Resumable><ForEach in="{stops}" index="{i}">
        <Drive/>
      </ForEach></Resumable></Serve>
    </ReactiveFallback>"#;
    let cases = [
        ("never: running(Drive) && i >= len(stops)", "proved"),
        ("always: i < 2", "broken"),
        ("never: live(Drive) && !running(Drive)", "broken"),
    ];
    assert_verdicts(body, "serve: {job: {type: a/action/Job, goal: {stops: stops}}}", &cases);
}

#[test]
fn a_goal_may_succeed_in_spite_of_its_cancel() {
    let body = r#"<ReactiveFallback>
      <IsEmergency _post="i = running(Resumable) ? 1 : 0"/> <Resumable><Drive/></Resumable>
    </ReactiveFallback>"#;
    assert_verdicts(body, "", &[("never: succeeded(Drive) && i == 0", "broken")]);
}

#[test]
fn queues() {
    let body = r#"<Sequence>
      <Pop from="{orders}" value="{order}"/> <Drive _skipIf="order.size > 3"/>
    </Sequence>"#;
    let cases = [
        ("never: running(Drive) && order.size > 3", "proved"),
        ("never: running(Drive) && order.size == 2", "broken"),
    ];
    assert_verdicts(body, "topics: {orders: {type: a/msg/Order, queue: 10}}", &cases);
}

#[test]
fn a_goal_that_was_accepted_long_before_its_turn_is_not_ruled_out() {
    let body = r#"<Serve action="job"><Sequence>
      <Brake _skipIf="i == 0"/> <Drive _post="i = 1"/>
    </Sequence></Serve>"#;
    let more = "serve: {job: {type: a/action/Job, accept_if: i == 0, on_new_goal: queue}}";
    assert_verdicts(body, more, &[("never: running(Brake)", "bounded")]);
}

#[test]
fn an_alarm_without_real_values_says_that_it_may_be_false() {
    let more = "conditions: {IsOdd: {when: sin(battery.charge) > 2}}";
    let body = "<Sequence><IsOdd/><Drive/></Sequence>";
    assert_verdicts(body, more, &[("never: running(Drive)", "broken?")]);
    let more = "conditions: {IsOdd: {when: 'hypot(battery.x, battery.y) > 2'}}";
    assert_verdicts(body, more, &[("never: running(Drive)", "broken")]);
}

#[test]
fn an_endless_count_is_bounded_unless_nothing_asks_about_it() {
    let body = r#"<Drive _onSuccess="i += 1"/>"#;
    assert_verdicts(body, "", &[("never: running(Drive) && succeeded(Drive)", "proved")]);
    let folder = project(body, "r: {always: i >= 0}");
    for (limit, remark) in
        [("--time-limit 0.3", "time limit"), ("--memory-limit 1", "memory limit")]
    {
        let rule = &report(&folder, &format!("t.xml --nodes m.yaml {limit}"))["rules"][0];
        assert!(verdict(rule) == "bounded" && text(&rule["remark"]).contains(remark), "{rule}");
    }
}

#[test]
fn a_value_from_outside_that_is_needed_exactly_rules_a_proof_out() {
    let body = r#"<Repeat num_cycles="{battery.cells}"><Drive/></Repeat>"#;
    assert_verdicts(body, "", &[("never: running(Brake)", "bounded")]);
}

#[test]
fn without_rules_it_finds_errors_idle_nodes_and_storms() {
    let findings = |body: &str| {
        let report = report_on(body, "");
        let line =
            |finding: &Json| format!("{}: {}", text(&finding["kind"]), text(&finding["message"]));
        list(&report["findings"]).iter().map(line).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(findings(LADDER), "");
    let unset = r#"<Sequence>
      <Fallback><Drive _onSuccess="speed := 1"/><Dock/></Fallback> <Script code="i = speed"/>
    </Sequence>"#;
    assert!(findings(unset).starts_with("error: Script:"), "{}", findings(unset));
    let idle = r#"<Sequence><IsLow below="0.1"/><Fallback><IsLow/><Dock/></Fallback></Sequence>"#;
    assert_eq!(findings(idle), "never_runs: `Dock` can never run");
    for storm in [
        "<ReactiveSequence><Dock/><Drive/></ReactiveSequence>",
        r#"<ReactiveFallback><ScriptCondition code="running(Drive)"/><Drive/></ReactiveFallback>"#,
    ] {
        assert!(findings(storm).contains("storm: a storm of goals"), "{}", findings(storm));
    }
}

#[test]
fn the_rules_that_a_ladder_implies_can_be_pasted() {
    let proposed = report_on(LADDER, "")["proposed"].clone();
    let proposed: Vec<_> = list(&proposed).iter().map(text).collect();
    let report = report_on(LADDER, &proposed.join(", "));
    let names: Vec<_> = list(&report["rules"]).iter().map(|rule| text(&rule["name"])).collect();
    assert_eq!(names, ["is_emergency_comes_first", "needs_charge_comes_first"]);
    assert!(list(&report["rules"]).iter().all(|rule| verdict(rule) == "proved"), "{report:#}");
}

#[test]
fn a_checklist_is_not_searched_case_by_case() {
    let items = || 0..40;
    let check = |item| format!(r#"<Fallback><C{item}/><AlwaysSuccess name="B{item}"/></Fallback>"#);
    let body = format!("<Sequence>{}</Sequence>", items().map(check).collect::<String>());
    let entries = |entry: fn(usize) -> String| items().map(entry).collect::<Vec<_>>().join(", ");
    let manifest = format!(
        "topics: {{{}}}\nconditions: {{{}}}\nrules:
          backed: {{never: failed(C7) && !succeeded(B7)}}
          last: {{never: succeeded(B39) && succeeded(B2) && C20}}",
        entries(|item| format!("t{item}: {{type: a/msg/B}}")),
        entries(|item| format!("C{item}: {{when: t{item}.data}}")),
    );
    let folder = Folder::with(&[("t.xml", &document(&body)), ("m.yaml", &manifest)]);
    let report = report(&folder, "t.xml --nodes m.yaml");
    assert_eq!(
        list(&report["rules"]).iter().map(verdict).collect::<Vec<_>>(),
        ["proved", "broken"]
    );
}

#[test]
fn the_report_is_the_same_on_any_number_of_threads() {
    let folder = project(
        LADDER,
        "a: {never: live(Dock) && live(Brake)}, b: {never: live(Dock) && live(Drive)}",
    );
    let [one, three] =
        [1, 3].map(|count| report(&folder, &format!("t.xml --nodes m.yaml --threads {count}")));
    assert_eq!(one, three);
}
