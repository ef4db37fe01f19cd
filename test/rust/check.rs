//! `bt check` and `bt model`.

use serde_json::json;

use crate::support::{Folder, document};

const MISTAKES: &str = r#"<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <Sequense>
      <Sleep name="é" msek="10"/>
      <Script code="a := 1 &lt; * 2"/>
      <SubTree ID="Othr"/>
    </Sequense>
  </BehaviorTree>
  <BehaviorTree ID="Other"><Inverter/></BehaviorTree>
</root>"#;

#[test]
fn all_errors_come_in_one_run_with_their_lines_and_fixes() {
    let output = Folder::with(&[("t.xml", MISTAKES)]).bt("check t.xml gone.xml").refused(&[
        "error: unknown node `Sequense`\n --> t.xml:3:6\n  |\n3 |     <Sequense>\n  |      ^^^^^^^^\n",
        "did you mean `Sequence`?",
        "t.xml:4:23",
        "did you mean `msec`?",
        "expected a value here\n --> t.xml:5:33",
        "did you mean `Other`?",
        "`Inverter` takes one child, but has 0",
        "cannot read gone.xml: no such file",
    ]);
    assert_eq!(output.stdout, "Checked 2 files: 6 errors\n");
}

#[test]
fn json_gives_each_finding_its_range() {
    let output = Folder::with(&[("t.xml", MISTAKES)]).bt("check t.xml --json").refused(&[]);
    let report = &output.records()[0];
    assert_eq!((&report["version"], &report["types_checked"]), (&json!(1), &json!(false)));
    let expected = json!({
        "severity": "error", "message": "`Sleep` has no port `msek`", "help": "did you mean `msec`?",
        "file": "t.xml", "line": 4, "column": 23, "end_line": 4, "end_column": 27,
    });
    assert_eq!(report["diagnostics"][1], expected);
}

#[test]
fn warnings_fail_only_when_they_are_denied() {
    let folder = Folder::with(&[("t.xml", &document("<Sleep msec='{pause}'/>"))]);
    let output = folder.bt("check t.xml t.xml");
    assert_eq!((output.code, &*output.stdout), (Some(0), "Checked 2 files: 1 warning\n"));
    folder.bt("check t.xml --deny-warnings").refused(&["error: `pause` is read"]);
    assert_eq!(folder.bt("check").code, Some(2));
}

#[test]
fn a_manifest_that_cannot_be_read_is_one_error_and_not_one_for_each_node() {
    let folder = Folder::with(&[
        ("t.xml", &document("<Sequence><Go/><IsFar/><Sleep msec='{pause}'/></Sequence>")),
        ("sound.yaml", "conditions: {IsFar: {when: distance > 1}}"),
        ("cut.yaml", "actions: {Go: ["),
        ("later.yaml", "version: 2"),
        ("list.yaml", "- actions"),
        ("misspelt.yaml", "action: {Go: {server: go, type: a/action/Go}}"),
    ]);
    for manifest in ["cut.yaml", "later.yaml", "list.yaml", "misspelt.yaml", "gone.yaml"] {
        for command in ["check", "simulate", "show"] {
            let line = format!("{command} t.xml --nodes {manifest} --nodes sound.yaml");
            let report = folder.bt(&line).refused(&[manifest]).stderr;
            assert!(
                report.matches("error:").count() == 1 && !report.contains("warning:"),
                "{report}"
            );
        }
    }
}

#[test]
fn without_ros_it_says_that_types_went_unchecked() {
    let nodes = "actions: {Go: {server: go, type: nowhere/action/Go}}";
    let folder = Folder::with(&[("t.xml", &document("<Go/>")), ("n.yaml", nodes)]);
    let output = folder.bt("check t.xml --nodes n.yaml").clean();
    assert!(output.stdout.starts_with("note: interface types and their fields were not checked"));
}

#[cfg(feature = "ros")]
#[test]
fn with_ros_it_checks_types_and_fields() {
    let nodes = "
        topics: {battery: {type: sensor_msgs/msg/BatteryState}}
        services: {Set: {server: set, type: std_srvs/srv/SetBol}}";
    let tree = document("<Set _skipIf='battery.percentag > 1'/>");
    let folder = Folder::with(&[("t.xml", &tree), ("n.yaml", nodes)]);
    let mut bt = crate::support::command_with_ros(folder.path(""));
    bt.args(["check", "t.xml", "--nodes", "n.yaml"]);
    let fixes = ["did you mean `percentage`?", "did you mean `std_srvs/srv/SetBool`?"];
    assert!(!crate::support::Output::of(&mut bt).refused(&fixes).stdout.contains("note"));
}

#[test]
fn mistakes_that_would_wait_for_a_tick_are_found_at_load() {
    let leaf = "<AlwaysSuccess/>";
    let yielding = format!("<AsyncSequence>{leaf}{leaf}</AsyncSequence>");
    for (body, expected) in [
        (format!("<Repeat>{leaf}</Repeat>"), "`Repeat` needs the port `num_cycles`"),
        (format!("<Timeout msec='-5'>{leaf}</Timeout>"), "`msec` cannot be \"-5\""),
        (format!("<RateController hz='-1'>{leaf}</RateController>"), "a rate of 0 or more"),
        (format!("<RecoveryNode>{leaf}</RecoveryNode>"), "takes 2 children, but has 1"),
        (format!("<Parallel success_count='2'>{leaf}</Parallel>"), "the number of children is 1"),
        (format!("<LoopInt queue='1' value='v'>{leaf}</LoopInt>"), "write `value=\"{v}\"`"),
        (
            format!(
                "<LoopInt queue='1' value='{{v}}'><LoopDouble queue='1' value='{{v}}'>{leaf}</LoopDouble></LoopInt>"
            ),
            "`value` needs a real number, but `v` holds a whole number",
        ),
        (format!("<ReactiveSequence>{yielding}{yielding}</ReactiveSequence>"), "keep halting"),
        ("<ScriptCondition code='a and b'/>".into(), "write `&&`, `||` or `!`"),
    ] {
        Folder::with(&[("t.xml", &document(&body))]).bt("check t.xml").refused(&[expected]);
    }
}

#[test]
fn the_model_lists_the_nodes_that_groot2_lacks_and_loads_again() {
    let nodes = r#"
        conditions: {IsLow: {description: 'a < b & "c"', ports: {level: 0.2}, when: level < 1}}
        actions: {Go: {server: go, type: a/action/Go, ports: {to: null}, result: {code: code}}}"#;
    let folder = Folder::with(&[("n.yaml", nodes)]);
    let model = folder.bt("model --nodes n.yaml").clean().stdout;
    let expected = r#"
    <Condition ID="IsLow">
      <input_port name="level" default="0.2"/>
      <MetadataFields>
        <Metadata description="a &lt; b &amp; &quot;c&quot;"/>
      </MetadataFields>
    </Condition>
    <Action ID="Go">
      <input_port name="to"/>
      <output_port name="code"/>
    </Action>
"#;
    assert!(model.contains(expected), "{model}");
    assert!(model.contains(r#"<Control ID="RecoveryNode">"#) && !model.contains(r#""Sequence""#));

    let tree = document("<IsLow/>").replace("</root>", "<include path='model.xml'/></root>");
    folder.write("model.xml", model);
    folder.write("t.xml", tree);
    assert_eq!(folder.bt("show t.xml").clean().stdout, "Main\n○ IsLow\n");

    folder.write("n.yaml", "action: {}");
    assert_eq!(folder.bt("model --nodes n.yaml").refused(&["did you mean `actions`?"]).stdout, "");
}

#[test]
fn no_part_of_a_report_can_steer_the_terminal() {
    const STEERING: &str = "\u{1b}[2J\u{9b}\u{7}\u{202e}";
    let name = format!("t{STEERING}.xml");
    let body = format!("<LoopInt queue='1' value='{STEERING}'><A{STEERING}/></LoopInt>");
    let long_line = document(&body) + &" ".repeat(3000);
    for tree in [document(&body), long_line] {
        let output = Folder::with(&[(&name, &tree)]).bt(&format!("check {name} gone{name}"));
        let report = output.refused(&["t�[2J���.xml", "write `value=\"{�[2J���}\"`"]).stderr;
        assert!(!report.contains(['\u{1b}', '\u{9b}', '\u{7}', '\u{202e}']), "{report:?}");
    }
}

#[test]
fn the_model_has_no_character_that_xml_forbids() {
    let nodes = r#"conditions: {"A\uFFFF": {description: "\uFFFE\e\0\nb", ports: {p: "\uFFFF"}, when: true}}"#;
    let model = Folder::with(&[("n.yaml", nodes)]).bt("model --nodes n.yaml").clean().stdout;
    for attribute in [r#"ID="A�""#, r#"description="���&#10;b""#, r#"default="�""#] {
        assert!(model.contains(attribute), "{model}");
    }
}
