use std::fs;
use std::path::Path;

use super::file::{JobFile, JobFileError};
use crate::run::JobState;

fn sample() -> JobState {
    let key = r#"{"value": [1, 0.1, "é"], "queue_of": null, "heard": [7]}"#;
    serde_json::from_str(&format!(
        r#"{{"hold": "paused", "keys": {{"n": {key}}}, "places": {{}}}}"#
    ))
    .unwrap()
}

fn saved_in(folder: &Path) -> Vec<u8> {
    JobFile::new(folder.into()).write(&sample()).unwrap();
    fs::read(folder.join("jobs.json")).unwrap()
}

#[test]
fn a_file_that_is_cut_or_changed_anywhere_is_set_aside_or_reads_the_same() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("robot");
    let whole = saved_in(&folder);
    assert_eq!(JobFile::new(folder.clone()).read().unwrap(), sample());
    for position in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[position] ^= 1;
        for damaged in [&whole[..position], &flipped] {
            fs::write(folder.join("jobs.json"), damaged).unwrap();
            let read = JobFile::new(folder.clone()).read();
            assert!(matches!(read, Err(JobFileError::Refused { .. })), "{position}: {read:?}");
            assert_eq!(fs::read(folder.join("jobs.refused")).unwrap(), damaged);
        }
    }
}

#[test]
fn the_state_of_another_node_or_version_is_refused_by_name() {
    let root = tempfile::tempdir().unwrap();
    let text = String::from_utf8(saved_in(&root.path().join("other"))).unwrap();
    let folder = root.path().join("robot");
    fs::create_dir(&folder).unwrap();
    let newer = text.replace(r#""version":1"#, r#""version":2"#);
    for (text, expected) in [(text, r#"the node "other""#), (newer, "format version 2")] {
        fs::write(folder.join("jobs.json"), text).unwrap();
        let why = JobFile::new(folder.clone()).read().unwrap_err().to_string();
        assert!(why.contains(expected), "{why}");
    }
}

#[test]
fn one_process_at_a_time_has_the_state() {
    let root = tempfile::tempdir().unwrap();
    let mut first = JobFile::new(root.path().into());
    first.read().unwrap();
    let mut second = JobFile::new(root.path().into());
    assert!(matches!(second.read(), Err(JobFileError::InUse(_))));
    drop(first);
    assert_eq!(second.read().unwrap(), JobState::default());
}

#[test]
fn a_failed_write_holds_the_steps_only_where_an_older_state_would_be_resumed() {
    let root = tempfile::tempdir().unwrap();
    let draft = root.path().join("jobs.tmp");
    let mut file = JobFile::new(root.path().into());
    fs::create_dir(&draft).unwrap();
    assert!(matches!(file.write(&sample()), Err(JobFileError::NeverWritten { .. })));
    fs::remove_dir(&draft).unwrap();
    file.write(&sample()).unwrap();
    fs::create_dir(&draft).unwrap();
    assert!(matches!(file.write(&sample()), Err(JobFileError::OutOfDate { .. })));
}
