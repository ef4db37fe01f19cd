//! The cases of `test/conformance`, through `bt simulate --json`.

use std::fs;

use serde_json::Value as Json;

use crate::support::{Folder, ROOT};

/// Runs the cases of a file, and gives how many were refused at load instead of at a tick.
fn run_cases(file: &str, count: usize) -> usize {
    let text = fs::read_to_string(format!("{ROOT}/test/conformance/{file}")).unwrap();
    assert_eq!(text.lines().count(), count);
    let (folder, mut wrong, mut refused_early) = (Folder::with(&[]), Vec::new(), 0);
    for case in text.lines().map(|line| serde_json::from_str::<Json>(line).unwrap()) {
        folder.write("tree.xml", case["xml"].as_str().unwrap());
        folder.write("scenario.json", case["scenario"].to_string());
        let output = folder.bt("simulate tree.xml --scenario scenario.json --json");
        let was_refused = output.code == Some(1) && output.stdout.is_empty();
        let passes = match case["expect"].as_array() {
            None => was_refused,
            Some(records) => {
                let fails = records.last().unwrap()["status"] == "ERROR";
                refused_early += usize::from(was_refused);
                (fails && was_refused)
                    || (output.records() == *records && output.code == Some(fails.into()))
            }
        };
        if !passes {
            wrong.push(format!("{case}\n{}{}", output.stdout, output.stderr));
        }
    }
    assert!(wrong.is_empty(), "{} cases differ:\n\n{}", wrong.len(), wrong.join("\n"));
    refused_early
}

#[test]
fn the_reactive_specification_holds() {
    assert_eq!(run_cases("reactive_spec.jsonl", 15), 0);
}

#[test]
fn trees_behave_as_in_behaviortree_cpp() {
    // These have a wrong number of children, a count above it, or no count at all.
    assert_eq!(run_cases("cases.jsonl", 600), 6);
}

#[test]
fn version_3_trees_behave_as_in_behaviortree_cpp_3_8() {
    assert_eq!(run_cases("version_3.jsonl", 200), 0);
}
