//! Records whose content is changed under checksums that fit, so that our own parsers get it.

use std::borrow::Cow;
use std::fs::{self, File};
use std::path::Path;
use std::sync::LazyLock;

use mcap::read::LinearReader;
use mcap::records::Record;
use mcap::{MessageStream, WriteOptions};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use tempfile::TempDir;

use super::robot::{LADDER, NODES, TestRobot};
use crate::base::Diagnostics;
use crate::goals::End;
use crate::offline::replay::{Moment, Timeline, btlog};
use crate::report::record::RecordedRun;
use crate::run::RunInput;
use crate::tree::Registry;

/// A file that begins in the middle of a run, with a live goal.
static SAMPLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut robot = TestRobot::new();
    robot.load(NODES, LADDER);
    robot.publish("battery", json!({"level": 0.8, "cells": [1, "two"]}));
    robot.pass(0.02);
    robot.record_afresh(1 << 20);
    robot.publish("battery", json!({"level": 0.15}));
    robot.pass(0.02);
    robot.end_last_goal(End::Aborted);
    robot.apply(RunInput::SetKeys(vec![("bay".into(), 4.into())]));
    robot.pass(0.02);
    robot.apply(RunInput::Pause);
    let (timeline, _folder) = robot.finish();
    fs::read(&timeline.run.files.last().unwrap().0).unwrap()
});

/// Each change is the number of a message, a place in it and the new byte.
fn write_changed(changes: &[(usize, Index, u8)], path: &Path) {
    let options = WriteOptions::new().compression(None);
    let mut writer = options.create(File::create(path).unwrap()).unwrap();
    for record in LinearReader::new(&SAMPLE).unwrap() {
        if let Record::Metadata(metadata) = record.unwrap() {
            writer.write_metadata(&metadata).unwrap();
        }
    }
    for (number, message) in MessageStream::new(&SAMPLE).unwrap().enumerate() {
        let mut message = message.unwrap();
        let mut data = message.data.to_vec();
        for (_, place, byte) in changes.iter().filter(|(changed, ..)| *changed == number) {
            *place.get_mut(&mut data) = *byte;
        }
        message.data = Cow::Owned(data);
        writer.write(&message).unwrap();
    }
    writer.finish().unwrap();
}

fn changed(changes: &[(usize, Index, u8)], folder: &TempDir) -> Timeline {
    let path = folder.path().join("1.mcap");
    write_changed(changes, &path);
    Timeline::new(RecordedRun::all_in(&path).unwrap().remove(0), Registry::new())
}

#[test]
fn the_sample_replays_when_it_is_written_anew() {
    let folder = TempDir::new().unwrap();
    let outcome = changed(&[], &folder).replay(&mut drop).unwrap();
    assert_eq!((outcome.ticks, outcome.difference.is_none()), (4, true));
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_change_gives_a_replay_or_an_error(
        changes in vec((0..2_usize, any::<Index>(), prop_oneof![0..16_u8, any::<u8>()]), 1..3),
    ) {
        let folder = TempDir::new().unwrap();
        let timeline = changed(&changes, &folder);
        let replay = timeline.replay(&mut drop);
        let account = timeline.why(Moment::END, 5);
        drop(btlog(&timeline, Moment::START, Moment::END, &mut Diagnostics::default()));
        prop_assert!(replay.is_ok() || !account.story.is_empty());
    }
}
