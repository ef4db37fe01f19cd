//! The files of the goal records of one node name and domain.
//!
//! Each process has two, named after its [`Prefix`]. It holds a lock on `PREFIX.lock` while it
//! lives, so a record whose lock can be taken is that of a dead process. `PREFIX.json` is replaced
//! whole.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::goals::{GoalId, Prefix, Record};

const VERSION: u64 = 1;
const MAX_RECORD_BYTES: u64 = 16 << 20;
/// What waits for a server that never comes back is handed on for this long.
const INHERITANCE: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, thiserror::Error)]
#[error("cannot write to state_dir {}: {cause}; a crash would leave goals running", folder.display())]
pub(super) struct JournalWriteError {
    folder: PathBuf,
    cause: io::Error,
}

#[derive(Debug, thiserror::Error)]
enum ReadError {
    #[error("is from a newer release, and is left alone")]
    Newer,
    #[error("cannot be read: {0}; its goals may still run")]
    Unreadable(#[from] io::Error),
    #[error("is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

/// The content of `PREFIX.json`.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct RecordFile {
    version: u64,
    #[serde(flatten)]
    record: Record,
    #[serde(flatten)]
    dates: Dates,
}

/// When goals and unchecked servers were first inherited, in seconds since 1970.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Dates {
    inherited: BTreeMap<GoalId, u64>,
    #[serde(default)]
    unchecked_since: BTreeMap<Arc<str>, u64>,
}

struct DeadRecord {
    path: PathBuf,
    /// Keeps a second process from inheriting the same goals.
    _lock: Option<File>,
}

pub(super) struct RecordFolder {
    folder: PathBuf,
    path: PathBuf,
    lock: Option<File>,
    dates: Dates,
    /// They go once this process's record has taken their place.
    dead: Vec<DeadRecord>,
    on_disk: Option<RecordFile>,
}

impl RecordFolder {
    pub fn new(folder: PathBuf, prefix: Prefix) -> Self {
        let path = folder.join(format!("{prefix}.json"));
        Self { folder, path, lock: None, dates: Dates::default(), dead: Vec::new(), on_disk: None }
    }

    /// Merges the records of dead processes. It needs no right to write.
    pub fn read_dead(&mut self) -> Record {
        let mut all = Record::default();
        for (path, prefix) in self.list() {
            match self.read_if_dead(&path, prefix) {
                Ok(Some(file)) => all.inherit(self.dates.keep_recent(file)),
                Ok(None) => {}
                Err(why) => tracing::warn!("the goal record {} {why}", path.display()),
            }
        }
        all
    }

    /// Nobody took the inheritance in time, so it stays for the next process.
    pub fn leave_dead_alone(&mut self) {
        self.dead.clear();
    }

    /// Brings the disk up to date, also if the files have been deleted.
    ///
    /// A change of goals alone is not synced unless it `is_last`: the prefixes and routes suffice
    /// to find them after a power cut.
    pub fn write(&mut self, record: Record, is_last: bool) -> Result<(), JournalWriteError> {
        self.dates.inherited.retain(|id, _| record.goals.contains_key(id));
        self.dates.unchecked_since.retain(|server, _| record.unchecked.contains(server));
        let file = RecordFile { version: VERSION, record, dates: self.dates.clone() };
        let is_intact = self.path.exists() && self.path.with_extension("lock").exists();
        let before = self.on_disk.take().filter(|_| is_intact);
        if is_last || before.as_ref() != Some(&file) {
            let is_minor = before.is_some_and(|before| {
                before.record.routes == file.record.routes
                    && before.record.prefixes == file.record.prefixes
            });
            self.replace(&file, is_last || !is_minor)
                .map_err(|cause| JournalWriteError { folder: self.folder.clone(), cause })?;
        }
        self.on_disk = Some(file);
        self.remove_dead();
        Ok(())
    }

    /// All is settled, the inheritance included.
    pub fn remove(&mut self) {
        self.remove_dead();
        remove_files(&self.path);
    }

    fn list(&self) -> Vec<(PathBuf, Prefix)> {
        let entries = self.folder.read_dir().inspect_err(|why| {
            if !matches!(why.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
                let folder = self.folder.display();
                tracing::warn!("cannot read state_dir {folder}: {why}; old goals may still run");
            }
        });
        let records = entries.into_iter().flatten().flatten().filter_map(|entry| {
            let digits = entry.file_name().to_str()?.strip_suffix(".json")?.to_owned();
            Some((entry.path(), Prefix::try_from(digits).ok()?))
        });
        records.filter(|(path, _)| path.is_file()).collect()
    }

    fn read_if_dead(
        &mut self,
        path: &Path,
        prefix: Prefix,
    ) -> Result<Option<RecordFile>, ReadError> {
        // A lock can be taken on a file that is open only for reading.
        let lock = match File::open(path.with_extension("lock")) {
            Err(why) if why.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        match lock.as_ref().map(File::try_lock) {
            Some(Err(TryLockError::WouldBlock)) => return Ok(None),
            Some(Err(TryLockError::Error(why))) => return Err(why.into()),
            Some(Ok(())) | None => {}
        }
        let mut file = match read(path) {
            Err(why @ ReadError::Damaged(_)) => {
                tracing::warn!("the goal record {} {why}", path.display());
                RecordFile::default()
            }
            read => read?,
        };
        file.record.prefixes.insert(0, prefix);
        self.dead.push(DeadRecord { path: path.to_owned(), _lock: lock });
        Ok(Some(file))
    }

    fn replace(&mut self, content: &RecordFile, is_durable: bool) -> io::Result<()> {
        let lock_path = self.path.with_extension("lock");
        if self.lock.is_none() || !lock_path.exists() {
            create_folder(&self.folder)?;
            let lock = File::options().create(true).append(true).open(lock_path)?;
            lock.try_lock()?;
            self.lock = Some(lock);
        }
        let draft = self.path.with_extension("tmp");
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec_pretty(content)?)?;
        if is_durable {
            file.sync_data()?;
        }
        fs::rename(draft, &self.path)?;
        if is_durable {
            File::open(&self.folder)?.sync_all()?;
        }
        Ok(())
    }

    fn remove_dead(&mut self) {
        for dead in self.dead.drain(..) {
            remove_files(&dead.path);
        }
    }
}

impl Dates {
    /// Dates what a dead process left, and drops what has been handed on for too long.
    fn keep_recent(&mut self, file: RecordFile) -> Record {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let is_recent = |since: u64| now.saturating_sub(since) < INHERITANCE.as_secs();
        let RecordFile { mut record, dates, .. } = file;
        record.goals.retain(|id, _| {
            let since = dates.inherited.get(id).copied().unwrap_or(now);
            self.inherited.insert(*id, since);
            is_recent(since)
        });
        record.routes.retain(|route| {
            let since = dates.unchecked_since.get(&route.server).copied().unwrap_or(now);
            let latest = self.unchecked_since.entry(Arc::clone(&route.server)).or_default();
            *latest = since.max(*latest);
            is_recent(since)
        });
        record
    }
}

fn read(path: &Path) -> Result<RecordFile, ReadError> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_RECORD_BYTES).read_to_end(&mut bytes)?;
    let json: serde_json::Value = serde_json::from_slice(&bytes)?;
    if json["version"].as_u64().is_some_and(|version| version > VERSION) {
        return Err(ReadError::Newer);
    }
    Ok(serde_json::from_value(json)?)
}

/// Makes the folder and its parents so that they outlast a power cut.
pub(in crate::ros::node) fn create_folder(folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|ancestor| !ancestor.exists());
    let parents: Vec<_> = missing.filter_map(Path::parent).collect();
    fs::create_dir_all(folder)?;
    // A parent that may not be read cannot be synced, which is no reason to keep no record.
    for parent in parents.into_iter().flat_map(File::open) {
        parent.sync_all()?;
    }
    Ok(())
}

fn remove_files(record: &Path) {
    for extension in ["json", "tmp", "lock"] {
        fs::remove_file(record.with_extension(extension)).ok();
    }
}
