//! What one process finds of another's record.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::Journal;
use crate::goals::*;

/// What the first release left when it was killed, having itself inherited a goal.
const FIRST_RELEASE: &str = include_str!("first_release.json");

fn left() -> Record {
    serde_json::from_str(FIRST_RELEASE).unwrap()
}

fn path_of(folder: &Path, prefix: Prefix) -> PathBuf {
    folder.join(format!("{prefix}.json"))
}

/// Opens a journal beside a dead process's record with this text.
fn open_beside(folder: &Path, text: &str) -> (Journal, Record) {
    fs::write(path_of(folder, left().prefixes[0]), text).unwrap();
    open(folder)
}

fn open(folder: &Path) -> (Journal, Record) {
    Journal::open(folder.to_owned(), Prefix::random())
}

/// The fixture without its dates, which are more than a day old.
fn undated() -> serde_json::Value {
    let mut json: serde_json::Value = serde_json::from_str(FIRST_RELEASE).unwrap();
    json["inherited"] = serde_json::json!({});
    json
}

fn files(folder: &Path) -> usize {
    folder.read_dir().unwrap().count()
}

fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// What the next process finds once the last one has let go of its lock.
fn inheritance(folder: &Path) -> (Journal, Record) {
    let is_locked = |entry: fs::DirEntry| fs::File::open(entry.path()).unwrap().try_lock().is_err();
    wait_until("the locks", || !folder.read_dir().unwrap().flatten().any(is_locked));
    open(folder)
}

#[test]
fn a_record_of_the_first_release_opens_whole_and_is_handed_on_until_it_is_settled() {
    let folder = tempfile::tempdir().unwrap();
    let (journal, found) = open_beside(folder.path(), &undated().to_string());
    assert_eq!(Record { unchecked: [].into(), ..found.clone() }, left());
    assert_eq!(found.prefixes.len(), 2);
    assert_eq!(found.goals.len(), 2);
    journal.close();

    let (journal, again) = inheritance(folder.path());
    assert_eq!(again.prefixes[1..], found.prefixes);
    assert_eq!(Record { prefixes: found.prefixes.clone(), ..again }, found);
    journal.set(Record::default());
    journal.close();
    wait_until("the record to go", || files(folder.path()) == 0);
}

#[test]
fn a_live_process_keeps_its_goals_and_a_clean_exit_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (first, _) = open(folder.path());
    first.set(left());
    first.add_routes(left().routes);
    let (second, found) = open(folder.path());
    assert_eq!(found, Record::default());
    first.set(Record::default());
    first.close();
    second.close();
    wait_until("the records to go", || files(folder.path()) == 0);
}

#[test]
fn a_deleted_record_is_written_again_with_only_the_last_trees_routes() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("state");
    let prefix = Prefix::random();
    let (journal, _) = Journal::open(folder.clone(), prefix);
    journal.add_routes([Address::sample("/old", "base")]);
    journal.add_routes([Address::sample("/new", "base")]);
    fs::remove_dir_all(&folder).unwrap();
    wait_until("the record", || path_of(&folder, prefix).exists());
    let text = fs::read_to_string(path_of(&folder, prefix)).unwrap();
    assert!(text.contains("/new") && !text.contains("/old"), "{text}");
    assert_eq!(open(&folder).1, Record::default(), "it is locked again");
}

#[test]
fn a_hanging_disk_holds_up_neither_a_change_nor_the_exit() {
    let folder = tempfile::tempdir().unwrap();
    let prefix = Prefix::random();
    let draft = path_of(folder.path(), prefix).with_extension("tmp");
    assert!(Command::new("mkfifo").arg(draft).status().unwrap().success());
    let (journal, _) = Journal::open(folder.path().to_owned(), prefix);
    journal.set(left());
    journal.close();
    wait_until("the warning", || journal.warning().is_some());
    assert!(journal.warning().unwrap().starts_with("state_dir does not answer"));
}

#[test]
fn a_torn_record_still_gives_its_prefix() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(open_beside(folder.path(), &FIRST_RELEASE[..90]).1.prefixes, left().prefixes[..1]);
}

#[test]
fn a_record_of_a_later_version_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (journal, found) = open_beside(folder.path(), r#"{"version": 2}"#);
    journal.close();
    assert_eq!(found, Record::default());
    assert!(path_of(folder.path(), left().prefixes[0]).exists());
}

#[test]
fn what_was_inherited_long_ago_is_not_handed_on() {
    let folder = tempfile::tempdir().unwrap();
    let mut json = undated();
    for (id, address) in left().goals {
        json["inherited"][id.to_string()] = 1000.into();
        json["unchecked_since"][&*address.server] = 1000.into();
    }
    let (_, found) = open_beside(folder.path(), &json.to_string());
    assert_eq!(found.goals, BTreeMap::new());
    assert!(found.is_settled());
}

#[test]
fn an_unwritable_folder_is_a_warning() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (journal, _) = open(&file.path().join("state"));
    journal.add_routes(left().routes);
    assert!(journal.warning().unwrap().starts_with("cannot write to state_dir"));
}
