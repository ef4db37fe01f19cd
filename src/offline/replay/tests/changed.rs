//! Replays with changed files.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::robot::{LADDER, NODES, TestRobot, camera, document};
use crate::goals::End;
use crate::offline::replay::{ChangedFiles, RehearsalOptions, ReplayOutcome, Timeline};
use crate::tree::LoadOptions;

fn replay((timeline, folder): &(Timeline, TempDir), nodes: &str, body: &str) -> ReplayOutcome {
    let [tree, manifest] = ["new.xml", "new.yaml"].map(|name| folder.path().join(name));
    fs::write(&tree, document(body)).unwrap();
    fs::write(&manifest, nodes).unwrap();
    let files = ChangedFiles {
        tree: Some(tree),
        manifests: vec![manifest],
        options: LoadOptions::default(),
        installed: None,
    };
    timeline.replay_changed(&files, &RehearsalOptions::default(), &mut drop).unwrap()
}

#[test]
fn files_that_act_the_same_make_no_difference() {
    let record = TestRobot::low_battery().finish();
    let outcome = replay(&record, NODES, &format!("<Sequence><AlwaysSuccess/>{LADDER}</Sequence>"));
    assert!(outcome.difference.is_none() && outcome.lacks.is_empty());
    assert_eq!((outcome.ticks, outcome.goals_sent), (200, 2));
}

#[test]
fn a_changed_default_shows_at_its_tick_with_the_values() {
    let outcome = replay(&TestRobot::low_battery().finish(), &NODES.replace("0.2", "0.1"), LADDER);
    let difference = outcome.difference.unwrap();
    assert_eq!(difference.tick, 101);
    assert_eq!(difference.recorded[0], "Cancels the goal of Drive on /drive");
    assert!(difference.replayed.is_empty());
    let why = difference.why.join("\n");
    assert!(
        why.contains("changed: IsLow FAILURE: battery.level = 0.15, not < (low = 0.1)"),
        "{why}"
    );
    assert_eq!(outcome.goals_sent, 1);
}

#[test]
fn model_servers_go_on_as_the_real_ones_did() {
    let mut robot = TestRobot::new();
    robot.load(NODES, "<Sequence><Drive/><Dock/></Sequence>");
    for (seconds, end) in [(1.0, End::Succeeded), (0.5, End::Aborted)] {
        robot.pass(seconds);
        robot.end_last_goal(end);
    }
    robot.pass(2.0);
    let body =
        "<Sequence><Drive/><Fallback><Dock bay='4'/><Drive name='Retreat'/></Fallback></Sequence>";
    let outcome = replay(&robot.finish(), NODES, body);
    assert_eq!(
        outcome.difference.unwrap().replayed,
        ["Dock sends a goal to /dock: {\"bay\":\"4\"}"]
    );
    let second_of = |start: &str| {
        let line = outcome.sequel.iter().find(|line| line.text.starts_with(start)).unwrap();
        ((line.date - outcome.span.0) as f64 / 1e8).round() / 10.0
    };
    assert_eq!(second_of("The goal of Dock on /dock has ended: aborted"), 1.5);
    assert_eq!(second_of("The tree has succeeded"), 2.5);
}

#[test]
fn a_goal_that_a_model_has_ended_is_not_cancelled_again() {
    let mut robot = TestRobot::new();
    robot.load(NODES, LADDER);
    robot.pass(0.1);
    robot.list_last_goal();
    robot.pass(2.0);
    let outcome = replay(&robot.finish(), NODES, "<Timeout msec='500'><Drive/></Timeout>");
    assert_eq!(outcome.difference.unwrap().replayed[0], "Cancels the goal of Drive on /drive");
    assert!(outcome.sequel.iter().all(|line| !line.text.starts_with("Cancels")));
}

#[test]
fn what_the_record_lacks_is_named() {
    let mut robot = TestRobot::new();
    let nodes = "topics: {camera: {type: a/Image}, bumper: {type: a/Flag}}";
    robot.load(nodes, "<Sleep msec='9000' _while='camera.number > 0'/>");
    robot.apply_message("camera", camera(1));
    robot.pass(0.1);
    let body = "<Fallback><ScriptCondition code=\"camera.name == 'rear' || bumper.data\"/><Sleep msec='9000'/></Fallback>";
    assert_eq!(
        replay(&robot.finish(), nodes, body).lacks,
        ["`camera.name` of /camera", "the topic /bumper"]
    );
}

#[test]
fn a_record_that_begins_in_the_middle_is_taken_up_by_a_tree_of_the_same_shape() {
    let mut robot = TestRobot::with_limit(20_000);
    robot.load(NODES, LADDER);
    for round in 0..200 {
        robot.publish("battery", json!({"level": 0.5 + f64::from(round) / 1e3}));
        robot.pass(0.7);
    }
    robot.publish("battery", json!({"level": 0.15}));
    robot.pass(0.1);
    let record = robot.finish();
    assert!(record.0.run.first().before.ticks > 0);
    let difference =
        replay(&record, NODES, &LADDER.replace("<Dock/>", "<Dock bay='4'/>")).difference.unwrap();
    assert_eq!(difference.tick, 14_001);
    let difference = replay(&record, NODES, "<Drive/>").difference.unwrap();
    assert!(difference.why[0].contains("starts afresh"));
}
