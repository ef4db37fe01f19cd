//! `bt test`.

use std::fs;

use crate::support::{Folder, Output, ROOT, command};

const TREE: &str = "<root BTCPP_format='4'><BehaviorTree ID='Main'>
<Fallback>
  <Condition ID='IsOpen'/>
  <Open name='Push &amp; pull'/>
  <Sleep msec='5'/>
</Fallback>
</BehaviorTree></root>";

fn project() -> Folder {
    let scenario = |tree, is_open| {
        format!(
            "{{tree: {tree}, nodes: [{tree}.yaml], leaves: {{IsOpen: {is_open}, Open: SUCCESS}},
                  steps: {{expect: {{status: SUCCESS}}}}}}"
        )
    };
    Folder::with(&[
        ("door.xml", TREE),
        ("door.xml.yaml", "actions: {Open: {server: open, type: a/action/Open}}"),
        ("open.scenario.yaml", &scenario("door.xml", "SUCCESS")),
        ("more/shut.scenario.yaml", &scenario("../door.xml", "FAILURE")),
        (".hidden/old.scenario.yaml", "not a scenario"),
    ])
}

#[test]
fn coverage_adds_up_over_all_scenarios() {
    let expected = "\
ok     more/shut.scenario.yaml: SUCCESS after 1 tick; 1 expectation met
ok     open.scenario.yaml: SUCCESS after 1 tick; 1 expectation met

Coverage: 3 of 4 nodes, 3 of 4 answers
  more/../door.xml:4: Push & pull never answered FAILURE
  more/../door.xml:5: Sleep was never reached

Ran 2 scenarios: 2 passed, 0 failed
";
    assert_eq!(project().bt("test . open.scenario.yaml --coverage").clean().stdout, expected);
}

#[test]
fn one_bad_scenario_fails_the_whole_and_stops_no_other() {
    let folder = project();
    folder.write("a<.scenario.yaml", "{tree: door.xml, leaves: {IsOpen: SUCCESS, Open: SUCCESS}, steps: {expect: {running: '<&>'}}}");
    folder.write("b.scenario.yaml", "steps: {}");
    let output = folder.bt("test --junit out.xml").refused(&["not [<&>]", "names no tree"]);
    assert!(output.stdout.ends_with("Ran 4 scenarios: 2 passed, 2 failed\n"), "{}", output.stdout);

    let junit = fs::read_to_string(folder.path("out.xml")).unwrap();
    for part in [
        r#"<testsuite name="bt test" tests="4" failures="1" errors="1""#,
        r#"name="a&lt;.scenario.yaml""#,
        r#"<failure message="tick 1 differs: the running leaves are [], not [&lt;&amp;&gt;]">"#,
        r#"<error message="the scenario names no tree">"#,
    ] {
        assert!(junit.contains(part), "{junit}");
    }
}

#[test]
fn a_path_without_scenarios_does_not_pass() {
    let folder = project();
    folder.write("empty/notes.yaml", "");
    folder.bt("test empty").refused(&["there is no scenario in empty"]);
    folder.bt("test missing").refused(&["cannot read missing"]);
}

#[test]
fn a_scenario_that_names_its_tree_can_be_simulated_alone() {
    assert_eq!(
        project().bt("simulate --scenario more/shut.scenario.yaml --quiet").clean().stdout,
        "SUCCESS\n"
    );
}

#[test]
fn the_shipped_scenarios_pass() {
    let output = Output::of(command(ROOT).args(["test", "trees"])).clean();
    assert!(output.stdout.ends_with("Ran 4 scenarios: 4 passed, 0 failed\n"), "{}", output.stdout);
}
