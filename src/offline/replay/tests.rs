//! Records that a test drives, and what replays make of them.

mod changed;
mod faults;
mod mutations;
mod robot;

use serde_json::json;

use self::robot::{LADDER, NODES, TestRobot, camera};
use super::{Incident, Moment, RehearsalOptions, btlog};
use crate::base::{Diagnostics, Source};
use crate::offline::Scenario;
use crate::report::record::RecordedRun;
use crate::run::RunInput;
use crate::tree::NodeState;

#[test]
fn a_replay_does_the_same_from_the_start_and_from_each_file() {
    let mut robot = TestRobot::with_limit(40_000);
    robot.load(NODES, LADDER);
    for round in 0..60 {
        robot.publish("battery", json!({"level": 0.1 + f64::from(round % 2)}));
        robot.pass(1.0);
    }
    let (timeline, _folder) = robot.finish();
    assert!(timeline.run.files.len() > 2);
    let outcome = timeline.replay(&mut drop).unwrap();
    assert!(outcome.difference.is_none() && outcome.notes.is_empty());
    assert_eq!(outcome.ticks + timeline.run.first().before.ticks, 6000);
    for threads in [1, 2, 3, 50] {
        let parts = timeline.check(threads, &mut drop).unwrap();
        assert!(parts.difference.is_none() && parts.notes.is_empty());
        assert_eq!((parts.ticks, parts.goals_sent), (outcome.ticks, outcome.goals_sent));
        assert_eq!(parts.span, outcome.span);
    }
    for file in &timeline.run.files {
        let mut alone = super::Timeline::new(timeline.run.clone(), timeline.registry.clone());
        alone.run.files = vec![file.clone()];
        assert!(alone.replay(&mut drop).unwrap().difference.is_none());
    }
}

#[test]
fn any_tick_is_shown_as_it_was() {
    let (timeline, _folder) = TestRobot::low_battery().finish();
    let still = |tick| timeline.still(Moment::Tick(tick)).unwrap();
    let [before, after] = [still(100), still(101)].map(|still| still.picture);
    assert_eq!(before.snapshot.statuses[4], NodeState::Running);
    assert_eq!(after.snapshot.statuses[4], NodeState::Halted);
    assert_eq!(before.blackboard.values["battery"], json!({"level": 0.8}));
    assert_eq!(after.blackboard.values["battery"], json!({"level": 0.15}));
    assert_eq!(before.snapshot.goals[0].name, "Drive");
    assert_eq!(before.structure.instance, after.structure.instance);
    assert_eq!(timeline.still(Moment::Date(still(150).date)).unwrap().tick, 150);
    assert!(timeline.marks().any(|mark| (mark.tick, &*mark.kind) == (101, "cancel")));
}

#[test]
fn why_tells_the_branch_the_cause_and_the_goal() {
    let mut robot = TestRobot::low_battery();
    robot.apply(RunInput::Parameters(vec![("low".into(), 0.25.into())]));
    robot.pass(0.5);
    let (timeline, _folder) = robot.finish();
    let account = timeline.why(Moment::END, 12);
    let section =
        |name| account.sections.iter().find(|(other, _)| *other == name).unwrap().1.join("\n");
    assert_eq!(section("Branch"), "charge > Dock (tree.xml:2)");
    assert!(
        section("Because")
            .starts_with("charge (Dock) preempts Drive, because IsLow: battery.level = 0.15")
    );
    assert!(section("Goals").starts_with("Dock on /dock: {\"bay\":3} (sent "));
    assert!(section("Changed").starts_with("The parameter low is set: 0.25 (it was 0.2)"));
    assert!(section("Record").contains("no shutdown"));
}

#[test]
fn of_a_message_only_what_is_read_is_kept() {
    let size = |when: &str| {
        let mut robot = TestRobot::new();
        let nodes = format!(
            "topics: {{camera: {{type: a/Image}}}}\nconditions: {{Sees: {{when: '{when}'}}}}"
        );
        robot.load(&nodes, "<KeepRunningUntilFailure><ForceSuccess><Sees/></ForceSuccess></KeepRunningUntilFailure>");
        for frame in 0..30 {
            robot.apply_message("camera", camera(frame));
            robot.pass(0.02);
        }
        let (timeline, _folder) = robot.finish();
        assert!(timeline.replay(&mut drop).unwrap().difference.is_none(), "{when}");
        let still = timeline.still(Moment::END).unwrap();
        (
            timeline.run.files[0].0.metadata().unwrap().len(),
            still.picture.blackboard.values["camera"].clone(),
        )
    };
    let (bytes, kept) = size("camera.number % 2 == 0");
    assert_eq!(kept, json!({"number": 29}));
    assert!(bytes < 4000, "{bytes}");
    assert!(size("len(camera.data) > 0 && camera.data[777] > 100").0 < 4000);
}

#[test]
fn a_list_that_is_too_long_to_keep_is_named_if_that_makes_a_difference() {
    let mut robot = TestRobot::new();
    let nodes = "topics: {camera: {type: a/Image}}";
    robot.load(nodes, "<ScriptCondition code='max(camera.data) > 0'/>");
    robot.apply_message("camera", camera(1));
    robot.pass(0.1);
    let difference = robot.finish().0.replay(&mut drop).unwrap().difference.unwrap();
    assert!(difference.why[0].starts_with("`camera` has a list of over 16384 items"));
}

#[test]
fn laps_make_a_longer_record_that_replays() {
    let (mut timeline, folder) = TestRobot::low_battery().finish();
    let laps = folder.path().join("laps");
    let options = RehearsalOptions { goal_time: None, record_in: Some(laps.clone()) };
    timeline.repeat(3, &options).unwrap();
    timeline.run = RecordedRun::all_in(&laps).unwrap().remove(0);
    let outcome = timeline.replay(&mut drop).unwrap();
    assert_eq!((outcome.ticks, outcome.goals_sent, outcome.difference.is_none()), (600, 6, true));
}

#[test]
fn a_reload_that_reads_more_finds_the_last_message_whole() {
    let mut robot = TestRobot::new();
    let nodes = "topics: {camera: {type: a/Image}}";
    robot.load(nodes, "<ScriptCondition code='camera.number > 0'/>");
    robot.apply_message("camera", camera(1));
    robot.pass(0.1);
    robot.load(nodes, "<Log message='{camera.name}'/>");
    robot.pass(0.1);
    let (timeline, _folder) = robot.finish();
    let mut story = Vec::new();
    assert!(timeline.replay(&mut |line| story.push(line.text)).unwrap().difference.is_none());
    assert!(story.contains(&"[info] front".to_owned()), "{story:?}");
}

#[test]
fn a_steady_tick_allocates_nothing() {
    let mut robot = TestRobot::low_battery();
    robot.pass(0.1);
    // It stays within one batch, whose memory has grown to hold as much.
    robot.pass(0.35);
    let measured = allocation_counter::measure(|| robot.pass(0.05));
    assert_eq!(measured.count_total, 0);
}

#[test]
fn an_incident_becomes_a_scenario_with_copies_of_its_files() {
    let (timeline, folder) = TestRobot::low_battery().finish();
    let file = folder.path().join("low.scenario.yaml");
    let text =
        Incident::attempts(Moment::START, Moment::END)[0].scenario(&timeline, &file).unwrap();
    assert!(text.contains("  - tick: 101\n    publish: {battery: {level: 0.15}}\n"), "{text}");
    assert!(text.contains("expect: {running: [Dock], sent: {Dock: {bay: 3}}}"), "{text}");
    assert!(text.contains("tree: \"low_files/tree.xml\""), "{text}");
    assert_eq!(Source::read(folder.path().join("low_files/nodes.yaml")).unwrap().text(), NODES);
    let mut found = Diagnostics::default();
    Scenario::read(&Source::from_text("scenario", text).unwrap(), &mut found);
    assert!(found.is_empty(), "{found}");
}

#[test]
fn a_btlog_has_the_tree_and_nine_bytes_for_each_change() {
    let (timeline, _folder) = TestRobot::low_battery().finish();
    let log = btlog(&timeline, Moment::START, Moment::END, &mut Diagnostics::default()).unwrap();
    let (length, rest) =
        log.strip_prefix(b"BTCPP4-FileLogger2\x01").unwrap().split_first_chunk().unwrap();
    let (xml, rest) = rest.split_at(u32::from_le_bytes(*length) as usize);
    assert!(String::from_utf8_lossy(xml).contains("<Drive name=\"Drive\" _uid=\"5\""));
    let (changes, rest) = rest[8..].as_chunks::<9>();
    let of_drive: Vec<_> = changes.iter().filter(|change| change[6] == 5).collect();
    let micros =
        |change: &[u8; 9]| u32::from_le_bytes([change[0], change[1], change[2], change[3]]);
    assert_eq!((of_drive[0][8], of_drive[1][8], rest.len()), (1, 0, 0));
    assert_eq!(micros(of_drive[1]) - micros(of_drive[0]), 1_000_000);
}
