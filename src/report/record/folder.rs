//! Where records are: a folder for each node, in it one for each run, and in that the files.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{FileHeader, RecordError, RecordReader, RecordSettings};
use crate::base::package;
use crate::report::date;

/// From `$ROS_HOME`: two folders, then the domain, the node, the run and the file.
const MAX_DEPTH: usize = 6;

pub(crate) fn default_folder() -> PathBuf {
    package::ros_home().join("bt_executor/records")
}

/// The folder under `root` for the processes of one domain and one fully qualified name.
#[cfg(feature = "ros")]
pub(crate) fn node_folder(root: &Path, domain: usize, name: &str) -> PathBuf {
    // No ROS name has a dot, so no two names give one folder.
    root.join(format!("domain_{domain}")).join(name.trim_start_matches('/').replace('/', "."))
}

/// The number that the name of a run's folder or of a file begins with.
fn serial(path: &Path) -> Option<u64> {
    path.file_stem()?.to_str()?.split('_').next()?.parse().ok()
}

/// Runs are numbered, since a robot that starts without the time gives them any date.
pub(super) fn for_new_run(settings: &RecordSettings, date: i64) -> PathBuf {
    let entries = settings.folder.read_dir().into_iter().flatten().flatten();
    let last = entries.filter_map(|entry| serial(&entry.path())).max().unwrap_or(0);
    let number = last.saturating_add(1);
    settings.folder.join(format!("{number:06}_{}_{:.8}", date::for_name(date), settings.run))
}

fn mcap_files(folder: &Path, depth: usize) -> impl Iterator<Item = walkdir::DirEntry> {
    let entries = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten();
    entries
        .filter(|entry| entry.path().extension() == Some("mcap".as_ref()) && entry.path().is_file())
}

/// Whether a process is writing the file.
fn is_open(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Deletes the oldest files until `own` can have `wanted` bytes, and gives how many it can have.
pub(super) fn make_room(settings: &RecordSettings, own: &Path, wanted: u64) -> u64 {
    let mut files = Vec::new();
    for entry in mcap_files(&settings.folder, 2).filter(|entry| entry.depth() == 2) {
        let path = entry.path();
        if let Some(age) = path.parent().and_then(serial).zip(serial(path)).filter(|_| path != own)
        {
            files.push((age, entry.metadata().map_or(0, |data| data.len()), entry.into_path()));
        }
    }
    files.sort();
    let mut taken: u64 = files.iter().map(|(_, size, _)| size).sum();
    for (_, size, path) in files {
        if taken + wanted > settings.max_bytes && !is_open(&path) && fs::remove_file(&path).is_ok()
        {
            taken -= size;
            // A folder goes with its last file.
            drop(path.parent().filter(|folder| own.parent() != Some(folder)).map(fs::remove_dir));
        }
    }
    // Another process of this name may be writing too, so this looks again before long.
    settings.max_bytes.saturating_sub(taken).min(wanted)
}

/// The files that one process has written, oldest first. There is at least one.
#[derive(Clone)]
pub(crate) struct RecordedRun {
    pub files: Vec<(PathBuf, FileHeader)>,
}

impl RecordedRun {
    /// The runs in a file, or in a folder at any of its levels. The newest comes last.
    pub fn all_in(path: &Path) -> Result<Vec<Self>, RecordError> {
        let paths = match fs::metadata(path).map_err(|why| RecordError::File(why.into()))?.is_dir()
        {
            true => mcap_files(path, MAX_DEPTH).map(walkdir::DirEntry::into_path).collect(),
            false => vec![path.to_owned()],
        };
        let mut runs = BTreeMap::<String, Vec<_>>::new();
        let mut fault = RecordError::None;
        for path in paths {
            match RecordReader::header_of(&path) {
                Ok(header) => runs.entry(header.run.clone()).or_default().push((path, header)),
                Err(why) => fault = why,
            }
        }
        let mut runs: Vec<_> = runs.into_values().map(|files| Self { files }).collect();
        for run in &mut runs {
            run.files.sort_by_key(|(_, header)| header.before.steps);
            run.files.dedup_by_key(|(_, header)| header.before.steps);
        }
        runs.sort_by_key(|run| run.first().date);
        if runs.is_empty() { Err(fault) } else { Ok(runs) }
    }

    pub fn first(&self) -> &FileHeader {
        &self.files[0].1
    }

    /// The folder of the run, or its file if there is one only.
    pub fn path(&self) -> &Path {
        let (first, _) = &self.files[0];
        first.parent().filter(|_| self.files.len() > 1).unwrap_or(first)
    }

    /// Whether its process is still running.
    pub fn is_live(&self) -> bool {
        self.files.last().is_some_and(|(path, _)| is_open(path))
    }
}
