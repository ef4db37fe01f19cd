//! Files that are cut or damaged, disks that refuse, and Rust nodes.

use std::fs;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use walkdir::WalkDir;

use super::robot::{LADDER, NODES, TestRobot};
use crate::offline::replay::{Moment, Timeline};
use crate::report::record::RecordedRun;
use crate::tree::{Condition, Context, NodeError, NodeModel, Registry};

#[test]
fn a_file_that_is_cut_or_damaged_anywhere_gives_what_is_whole_or_an_error() {
    let (timeline, _folder) = TestRobot::low_battery().finish();
    let path = timeline.run.files[0].0.clone();
    let whole = fs::read(&path).unwrap();
    let ticks = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        let run = RecordedRun::all_in(&path).ok()?.remove(0);
        let outcome = Timeline::new(run, Registry::new()).replay(&mut drop).ok()?;
        assert!(outcome.difference.is_none());
        Some(outcome.ticks)
    };
    let mut counts: Vec<_> = (0..whole.len()).step_by(29).map(|end| ticks(&whole[..end])).collect();
    assert!(counts.is_sorted());
    counts.dedup();
    assert_eq!(counts, [None, Some(0), Some(71), Some(141), Some(200)]);
    for position in (0..whole.len()).step_by(17) {
        let mut damaged = whole.clone();
        damaged[position] ^= 0x55;
        assert!(ticks(&damaged) <= Some(200));
    }
}

#[test]
fn the_oldest_files_go_first() {
    let mut robot = TestRobot::with_limit(30_000);
    robot.load(NODES, LADDER);
    robot.pass(400.0);
    let (timeline, folder) = robot.finish();
    let files =
        WalkDir::new(folder.path()).into_iter().flatten().filter(|entry| entry.path().is_file());
    let total: u64 = files.map(|file| file.metadata().unwrap().len()).sum();
    assert!((15_000..=30_000).contains(&total), "{total}");
    let outcome = timeline.replay(&mut drop).unwrap();
    assert!(outcome.notes.is_empty() && timeline.run.first().before.ticks > 0);
    assert_eq!(timeline.run.first().before.ticks + outcome.ticks, 40_000);
    assert!(timeline.why(Moment::END, 5).sections.iter().any(|(name, _)| *name == "Goals"));
}

#[test]
fn a_disk_that_refuses_leaves_a_warning_and_a_marked_gap() {
    let mut robot = TestRobot::new();
    let obstacle = robot.folder.path().join("records");
    fs::write(&obstacle, "").unwrap();
    robot.load(NODES, LADDER);
    let deadline = Instant::now() + Duration::from_secs(30);
    let pass_until = |robot: &mut TestRobot, has_warning: bool| {
        while robot.watched.recorder.as_ref().unwrap().warning(robot.now.wall).is_some()
            != has_warning
        {
            assert!(Instant::now() < deadline);
            robot.pass(0.7);
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    pass_until(&mut robot, true);
    fs::remove_file(&obstacle).unwrap();
    pass_until(&mut robot, false);
    let (timeline, _folder) = robot.finish();
    assert!(
        timeline.marks().next().unwrap().text.starts_with("The record has a gap: cannot write in")
    );
    assert!(timeline.replay(&mut drop).unwrap().difference.is_none());
}

/// Answers by how often any node of its type has been asked.
struct Moody;

impl Condition for Moody {
    fn check(&mut self, _: &Context) -> Result<bool, NodeError> {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        Ok(CALLS.fetch_add(1, Relaxed) < 5)
    }
}

#[test]
fn a_rust_node_that_cannot_be_replayed_is_named() {
    let mut robot = TestRobot::new();
    robot.registry.register_condition(NodeModel::new("Moody"), |_| Ok(Moody));
    robot.load(NODES, "<ReactiveSequence><Moody/><Drive/></ReactiveSequence>");
    robot.pass(0.1);
    let (mut timeline, _folder) = robot.finish();
    let difference = timeline.replay(&mut drop).unwrap().difference.unwrap();
    assert_eq!(
        (difference.tick, &*difference.recorded[0]),
        (1, "Drive sends a goal to /drive: {}")
    );
    assert!(difference.why[0].contains("`Moody`"));

    timeline.registry = Registry::new();
    assert!(
        timeline.replay(&mut drop).err().unwrap().to_string().contains("the Rust node `Moody`")
    );
    let account = timeline.why(Moment::END, 20);
    assert!(account.story.iter().any(|(_, text, _)| text.starts_with("Cancels the goal of Drive")));
}
