//! What users have from the first release. `test/released` holds its files, which never change.

mod api;

use std::fs;

use serde_json::Value as Json;

use crate::support::{Output, ROOT, command};

fn bt(line: &str) -> Output {
    Output::of(command(format!("{ROOT}/test/released")).args(line.split_whitespace()))
}

/// Whether `now` has all that `then` had. New fields may come.
fn keeps(now: &Json, then: &Json) -> bool {
    match then {
        Json::Object(fields) => fields.iter().all(|(name, then)| keeps(&now[name], then)),
        _ => now == then,
    }
}

#[test]
fn its_trees_and_manifests_load_and_its_scenario_gives_the_same_records() {
    for tree in ["primary_backup", "priority_ladder", "recovery"] {
        bt(&format!("check {tree}.xml --nodes robot.yaml")).clean();
    }
    let files = "patrol.xml --nodes nav2.yaml --nodes patrol.yaml --scenario patrol.scenario.yaml";
    let output = bt(&format!("simulate {files} --json"));
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    let then = fs::read_to_string(format!("{ROOT}/test/released/patrol.jsonl")).unwrap();
    assert_eq!(output.records().len(), then.lines().count());
    for (now, then) in output.records().iter().zip(then.lines()) {
        assert!(keeps(now, &serde_json::from_str(then).unwrap()), "{now}\n{then}");
    }
}
