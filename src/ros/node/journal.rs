//! The record on disk from which the next process cancels what this one leaves behind.
//!
//! Each process has two files, named after its [`Prefix`], in the folder of its node and domain.
//! It holds a lock on `PREFIX.lock` while it lives, so a record whose lock can be taken is that
//! of a dead process. `PREFIX.json` is replaced whole, by a thread of its own.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::goals::{Address, GoalId, Prefix, Record};

const VERSION: u64 = 1;
const MAX_RECORD_BYTES: u64 = 1 << 20;
/// How many dead processes' prefixes are handed on.
const MAX_PREFIXES: usize = 16;
/// A goal whose server never comes back is handed on for this long after it was first inherited.
const INHERITANCE: Duration = Duration::from_secs(24 * 3600);
/// Changes within this time share one write, which also keeps it out of a preemption's way.
const BATCH: Duration = Duration::from_millis(10);
/// The longest that anybody waits for the disk.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Shared {
    record: Record,
    /// Those who wait for the record to be safely on disk.
    waiting: Vec<SyncSender<()>>,
    closing: bool,
    warning: Option<String>,
}

/// This process's record. Only `open`, `add_routes` and `close` wait for the disk.
#[derive(Clone)]
pub(crate) struct Journal {
    shared: Arc<Mutex<Shared>>,
    changed: SyncSender<()>,
}

impl Journal {
    /// Starts a record in `folder`, and returns with it what dead processes left there.
    pub fn open(folder: PathBuf, prefix: Prefix) -> (Self, Record) {
        let (prefixes, upcoming) = (vec![prefix], prefix.ahead(0).collect());
        let record = Record { version: VERSION, prefixes, upcoming, ..Record::default() };
        let shared = Arc::new(Mutex::new(Shared { record, ..Shared::default() }));
        let (changed, changes) = mpsc::sync_channel(1);
        let (found, inheritance) = mpsc::sync_channel(1);
        let mut writer = Writer { folder, prefix, shared: Arc::clone(&shared), lock: None };
        thread::spawn(move || {
            let (inherited, dead) = writer.inherit();
            // If nobody took the inheritance in time, it stays for the next process.
            if found.send(inherited).is_ok() && writer.write(!dead.is_empty()) {
                dead.iter().for_each(|(record, _lock)| remove(record));
            }
            drop(dead);
            while changes.recv().is_ok() {
                thread::sleep(BATCH);
                // Dropping these wakes those who wait.
                let waiting = std::mem::take(&mut writer.shared.lock().waiting);
                writer.write(!waiting.is_empty());
            }
        });
        let journal = Self { shared, changed };
        let inherited = inheritance.recv_timeout(PATIENCE).unwrap_or_else(|_| {
            tracing::warn!("state_dir does not answer: goals of earlier processes are unknown");
            Record::default()
        });
        (journal, inherited)
    }

    /// Adds routes, and waits until they and the prefix are on disk: goals may then use them.
    pub fn add_routes(&self, routes: impl IntoIterator<Item = Address>) {
        let mut shared = self.shared.lock();
        let known = shared.record.routes.len();
        extend_unique(&mut shared.record.routes, routes);
        let is_new = shared.record.routes.len() > known;
        drop(shared);
        if is_new {
            self.sync();
        }
    }

    /// Sets the live goals and those that would leave next, which are written a moment later.
    pub fn set_goals(&self, goals: BTreeMap<GoalId, Address>, upcoming: Vec<GoalId>) {
        let record = &mut self.shared.lock().record;
        if record.goals != goals || record.upcoming != upcoming {
            record.inherited.retain(|id, _| goals.contains_key(id));
            (record.goals, record.upcoming) = (goals, upcoming);
            self.changed.try_send(()).ok();
        }
    }

    /// Why the record cannot be kept, if it cannot.
    pub fn warning(&self) -> Option<String> {
        self.shared.lock().warning.clone()
    }

    /// Removes the record if no goal is live, and else leaves it complete for the next process.
    pub fn close(&self) {
        self.shared.lock().closing = true;
        self.sync();
    }

    fn sync(&self) {
        let (written, wait) = mpsc::sync_channel(1);
        self.shared.lock().waiting.push(written);
        self.changed.try_send(()).ok();
        if wait.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            tracing::warn!("state_dir is slow: going on before the goal record is written");
        }
    }
}

struct Writer {
    folder: PathBuf,
    prefix: Prefix,
    shared: Arc<Mutex<Shared>>,
    lock: Option<File>,
}

impl Writer {
    /// Merges the records of dead processes, into ours too. Returns them with their locks held.
    fn inherit(&self) -> (Record, Vec<(PathBuf, File)>) {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let (mut all, mut dead) = (Record::default(), Vec::new());
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            let name = entry.file_name().to_string_lossy().into_owned();
            let prefix = name.strip_suffix(".json").map(|digits| digits.to_owned().try_into());
            let (Some(Ok(prefix)), true) = (prefix, path.is_file()) else { continue };
            let Ok(held) = take_lock(&path) else { continue };
            let record = match read(&path) {
                Ok(Some(record)) => record,
                Ok(None) => {
                    tracing::warn!("{} is from a newer release, and is left alone", path.display());
                    continue;
                }
                Err(why) => {
                    tracing::warn!("the goal record {} is damaged: {why}", path.display());
                    Record::default()
                }
            };
            extend_unique(&mut all.prefixes, [prefix].into_iter().chain(record.prefixes));
            extend_unique(&mut all.routes, record.routes);
            all.upcoming.extend(record.upcoming.into_iter().filter(|id| id.prefix() == prefix));
            for (id, address) in record.goals {
                let since = record.inherited.get(&id).copied().unwrap_or(now);
                if now.saturating_sub(since) < INHERITANCE.as_secs() {
                    all.goals.insert(id, address);
                    all.inherited.insert(id, since);
                }
            }
            dead.push((path, held));
        }
        let ours = &mut self.shared.lock().record;
        ours.prefixes.extend(all.prefixes.iter().take(MAX_PREFIXES));
        extend_unique(&mut ours.routes, all.routes.iter().cloned());
        ours.goals.extend(all.goals.clone());
        ours.inherited.clone_from(&all.inherited);
        (all, dead)
    }

    /// Brings the disk up to date, and returns whether that worked.
    /// Only a `durable` write is sure to survive a power cut.
    fn write(&mut self, durable: bool) -> bool {
        let shared = self.shared.lock();
        let (record, closing) = (shared.record.clone(), shared.closing);
        drop(shared);
        let path = self.folder.join(format!("{}.json", self.prefix));
        let written = if closing && record.goals.is_empty() {
            remove(&path);
            Ok(())
        } else {
            self.replace(&path, &record, durable)
        };
        let warning = written.err().map(|why| {
            let folder = self.folder.display();
            format!("cannot write to state_dir {folder}: {why}; a crash would leave goals running")
        });
        let previous = std::mem::replace(&mut self.shared.lock().warning, warning.clone());
        if let (Some(warning), None) = (&warning, previous) {
            tracing::warn!("{warning}");
        }
        warning.is_none()
    }

    fn replace(&mut self, path: &Path, record: &Record, durable: bool) -> io::Result<()> {
        if self.lock.is_none() || !path.with_extension("lock").exists() {
            fs::create_dir_all(&self.folder)?;
            self.lock = Some(take_lock(path)?);
        }
        let draft = path.with_extension("tmp");
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec_pretty(record)?)?;
        if durable {
            file.sync_data()?;
        }
        fs::rename(draft, path)
    }
}

fn take_lock(record: &Path) -> io::Result<File> {
    let file = File::options().create(true).append(true).open(record.with_extension("lock"))?;
    file.try_lock()?;
    Ok(file)
}

/// Reads a record, unless it has a later version.
fn read(path: &Path) -> io::Result<Option<Record>> {
    let file = BufReader::new(File::open(path)?.take(MAX_RECORD_BYTES));
    let json: serde_json::Value = serde_json::from_reader(file)?;
    if json["version"].as_u64().is_some_and(|version| version > VERSION) {
        return Ok(None);
    }
    Ok(Some(serde_json::from_value(json)?))
}

fn remove(record: &Path) {
    for extension in ["json", "tmp", "lock"] {
        fs::remove_file(record.with_extension(extension)).ok();
    }
}

fn extend_unique<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
