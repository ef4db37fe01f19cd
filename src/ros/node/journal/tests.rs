//! What one process finds of another's record.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::Journal;
use crate::goals::*;

/// A record as version 1 writes it. Later releases must still read it.
const VERSION_1: &str = r#"{
  "version": 1,
  "prefixes": ["00112233445566778899"],
  "routes": [{"server": "/drive", "type": "robot/action/Drive", "resource": "base"}],
  "goals": {
    "00112233445566778899000000000007":
      {"server": "/drive", "type": "robot/action/Drive", "resource": "base"}
  },
  "upcoming": ["00112233445566778899000000000008"],
  "inherited": {}
}"#;

fn drive() -> Address {
    Address {
        server: "/drive".into(),
        type_name: "robot/action/Drive".into(),
        resource: "base".into(),
    }
}

fn dead() -> Prefix {
    "00112233445566778899".to_owned().try_into().unwrap()
}

/// Opens a journal beside a dead process's record with this text.
fn open_beside(folder: &Path, text: &str) -> (Journal, Record) {
    fs::write(folder.join(format!("{}.json", dead())), text).unwrap();
    Journal::open(folder.to_owned(), Prefix::random())
}

fn files(folder: &Path) -> usize {
    folder.read_dir().unwrap().count()
}

#[test]
fn a_dead_process_leaves_its_goals_to_the_next_which_records_them_as_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let (journal, found) = open_beside(folder.path(), VERSION_1);
    assert_eq!((&found.prefixes, &found.routes), (&vec![dead()], &vec![drive()]));
    assert_eq!(found.goals, BTreeMap::from([(dead().goal(7), drive())]));
    assert_eq!(found.upcoming, [dead().goal(8)]);
    journal.close();
    let paths = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let texts: String = paths.map(|path| fs::read_to_string(path).unwrap()).collect();
    assert_eq!(files(folder.path()), 2);
    assert!(texts.contains(&dead().goal(7).to_string()));
}

#[test]
fn a_live_process_keeps_its_goals_and_a_clean_exit_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let prefix = Prefix::random();
    let (first, _) = Journal::open(folder.path().to_owned(), prefix);
    first.set_goals(BTreeMap::from([(prefix.goal(1), drive())]), Vec::new());
    first.add_routes([drive()]);
    let (second, found) = Journal::open(folder.path().to_owned(), Prefix::random());
    assert_eq!(found, Record::default());
    first.set_goals(BTreeMap::new(), Vec::new());
    first.close();
    second.close();
    assert_eq!(files(folder.path()), 0);
}

#[test]
fn a_torn_record_still_gives_its_prefix() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(open_beside(folder.path(), &VERSION_1[..90]).1.prefixes, [dead()]);
}

#[test]
fn a_record_of_a_later_version_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (journal, found) = open_beside(folder.path(), r#"{"version": 2}"#);
    journal.close();
    assert_eq!(found, Record::default());
    assert!(folder.path().join(format!("{}.json", dead())).exists());
}

#[test]
fn a_goal_inherited_long_ago_is_not_handed_on() {
    let folder = tempfile::tempdir().unwrap();
    let old = VERSION_1.replace("{}", &format!(r#"{{"{}": 1000}}"#, dead().goal(7)));
    assert_eq!(open_beside(folder.path(), &old).1.goals, BTreeMap::new());
}

#[test]
fn an_unwritable_folder_is_a_warning() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (journal, _) = Journal::open(file.path().join("state"), Prefix::random());
    journal.add_routes([drive()]);
    assert!(journal.warning().unwrap().starts_with("cannot write to state_dir"));
}
