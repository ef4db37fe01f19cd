//! The shipped Nav2 manifest and mission, where `nav2_msgs` is not installed.

use crate::support::{Folder, Output, ROOT, command, document};

#[test]
fn the_patrol_meets_its_scenario() {
    let line = "simulate trees/patrol.xml --scenario trees/patrol.scenario.yaml \
                --nodes config/nav2.yaml --nodes config/patrol.yaml";
    let output = Output::of(command(ROOT).args(line.split_whitespace())).clean();
    assert!(output.stdout.contains("9 expectations met"), "{}", output.stdout);
}

fn simulate(body: &str, scenario: &str) -> Vec<serde_json::Value> {
    let nodes = include_str!("../../config/nav2.yaml");
    let files = [("t.xml", &*document(body)), ("n.yaml", nodes), ("s.yaml", scenario)];
    Folder::with(&files).bt("simulate t.xml --nodes n.yaml --scenario s.yaml --json").records()
}

#[test]
fn a_recovery_helps_with_exactly_nav2s_error_codes() {
    for (part, expected) in [
        ("Controller", &[100, 104, 105, 106][..]),
        ("Planner", &[200, 207, 208, 300, 307, 308]),
        ("Smoother", &[500, 502, 503, 504]),
    ] {
        // The first tick has no code at all.
        let steps: String = (0..800).map(|it| format!(", {{blackboard: {{c: {it}}}}}")).collect();
        let body = format!(r#"<WouldA{part}RecoveryHelp error_code="{{c}}"/>"#);
        let records = simulate(&body, &format!("steps: [{{}}{steps}]"));
        let helped = records.iter().zip(-1..).filter(|(it, _)| it["status"] != "FAILURE");
        assert_eq!(helped.map(|(_, code)| code).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn an_error_code_lasts_as_long_as_its_run() {
    let body = r#"
        <Sequence>
          <Inverter><WouldAControllerRecoveryHelp error_code="{follow_path_error_code}"/></Inverter>
          <ForceSuccess><FollowPath path="" error_code_id="{follow_path_error_code}"/></ForceSuccess>
          <Wait/>
        </Sequence>"#;
    let scenario = "
        ticks: 6
        halt_before: [6]
        watch: [follow_path_error_code]
        leaves:
          FollowPath: [{status: FAILURE, outputs: {error_code_id: 105}}, RUNNING,
                       {status: FAILURE, outputs: {error_code_id: 106}}, RUNNING]
          Wait: [RUNNING, RUNNING, SUCCESS, RUNNING]";
    let records = simulate(body, scenario);
    let codes: Vec<_> =
        records.iter().map(|it| &it["blackboard"]["follow_path_error_code"]).collect();
    assert_eq!(codes, [105, 105, 105, 0, 106, 0]);
}

#[test]
fn a_selector_without_a_message_or_a_default_fails() {
    let scenario = "{watch: [p], steps: [{}, {publish: {planner_selector: {data: Grid}}}]}";
    let records = simulate(r#"<PlannerSelector selected_planner="{p}"/>"#, scenario);
    assert_eq!(records[0]["status"], "FAILURE");
    assert_eq!(records[1]["blackboard"]["p"], "Grid");
}
