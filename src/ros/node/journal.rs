//! Keeps the record on disk from which the next process cancels what this one leaves behind.
//!
//! One thread does all that touches the disk, and everybody else waits for it only so long.

mod files;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

pub(super) use self::files::create_folder;
use self::files::{JournalWriteError, RecordFolder};
use crate::goals::{Address, Ledger, Prefix, Record};

/// Changes within this time share one write, which also keeps it out of a preemption's way.
const BATCH: Duration = Duration::from_millis(10);
/// How often a record that is missing, or could not be written, is written again.
const REPAIR: Duration = Duration::from_secs(1);
/// The longest that a start or a load waits for the disk.
const LOAD_PATIENCE: Duration = Duration::from_secs(2);
/// The longest that the exit waits. The record before the last is safe too: it only names more.
const EXIT_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
struct SharedJournal {
    contents: Mutex<JournalContents>,
    /// Notified when there is something to write, and when it has been written.
    changed: Condvar,
    /// The ledger's count of changes when its record was last taken.
    followed: AtomicU64,
}

#[derive(Default)]
struct JournalContents {
    record: Record,
    /// Those of the tree that was loaded last, which the ledger learns only at the swap.
    loaded_routes: Vec<Address>,
    is_closing: bool,
    /// Counts the changes, and how many of them the writer has dealt with.
    changes: u64,
    written: u64,
    /// Since when the writer has been waiting for the disk.
    busy_since: Option<Instant>,
    failure: Option<Arc<JournalWriteError>>,
}

/// This process's record. Only `open`, `add_routes` and `close` wait for the disk.
#[derive(Clone)]
pub(crate) struct Journal(Arc<SharedJournal>);

impl Journal {
    /// Starts a record in `folder`, and returns with it what dead processes left there.
    pub fn open(folder: PathBuf, prefix: Prefix) -> (Self, Record) {
        let contents = JournalContents {
            record: Record::new(prefix),
            changes: 1,
            ..JournalContents::default()
        };
        let journal =
            Self(Arc::new(SharedJournal { contents: contents.into(), ..SharedJournal::default() }));
        let (found, inheritance) = mpsc::sync_channel(0);
        let writer = journal.clone();
        thread::spawn(move || {
            let mut folder = RecordFolder::new(folder, prefix);
            let inherited = folder.read_dead();
            // The lock keeps the ledger's first record from being mixed with this one.
            let mut contents = writer.0.contents.lock();
            if found.send(inherited.clone()).is_ok() {
                contents.record.inherit(inherited);
            } else {
                folder.leave_dead_alone();
            }
            drop(contents);
            writer.keep_writing(folder, prefix);
        });
        let inherited = inheritance.recv_timeout(LOAD_PATIENCE).unwrap_or_else(|_| {
            tracing::warn!("state_dir does not answer: goals of earlier processes are unknown");
            Record::default()
        });
        (journal, inherited)
    }

    /// Waits until a new tree's routes and the prefix are on disk: goals may then use them.
    pub fn add_routes(&self, routes: impl IntoIterator<Item = Address>) {
        let routes = routes.into_iter().collect();
        let mut contents = self.0.contents.lock();
        if contents.loaded_routes != routes {
            contents.loaded_routes = routes;
            drop(contents);
            self.write_within(LOAD_PATIENCE);
        }
    }

    /// Takes the ledger's record if it has changed. It is written a moment later.
    ///
    /// The ledger must have been given the inheritance, whose own files go after the first write.
    pub fn follow(&self, ledger: &Ledger) {
        let changes = ledger.record_changes();
        if self.0.followed.swap(changes, Ordering::Relaxed) != changes {
            self.set(ledger.record());
        }
    }

    fn set(&self, record: Record) {
        let mut contents = self.0.contents.lock();
        if contents.record != record {
            contents.record = record;
            contents.changes += 1;
            self.0.changed.notify_all();
        }
    }

    /// Why the record cannot be kept, if it cannot.
    pub fn warning(&self) -> Option<String> {
        let contents = self.0.contents.lock();
        if contents.busy_since.is_some_and(|since| since.elapsed() > LOAD_PATIENCE) {
            return Some("state_dir does not answer; a crash would leave goals running".into());
        }
        contents.failure.as_ref().map(ToString::to_string)
    }

    /// Removes the record if all is settled, and else leaves the rest to the next process.
    pub fn close(&self) {
        self.0.contents.lock().is_closing = true;
        self.write_within(EXIT_PATIENCE);
    }

    /// A disk that has been hanging for that long already is not waited for at all.
    fn write_within(&self, patience: Duration) {
        let mut contents = self.0.contents.lock();
        contents.changes += 1;
        let change = contents.changes;
        self.0.changed.notify_all();
        let deadline = contents.busy_since.unwrap_or_else(Instant::now) + patience;
        self.0.changed.wait_while_until(&mut contents, |now| now.written < change, deadline);
        let is_written = contents.written >= change;
        drop(contents);
        if !is_written {
            tracing::warn!("state_dir is slow: going on before the goal record is written");
        }
    }

    /// Runs until the journal is closed, or nobody else has it.
    fn keep_writing(&self, mut folder: RecordFolder, prefix: Prefix) {
        while Arc::strong_count(&self.0) > 1 {
            let mut contents = self.0.contents.lock();
            self.0.changed.wait_while_for(&mut contents, |now| now.written == now.changes, REPAIR);
            let has_changed = contents.written != contents.changes;
            drop(contents);
            if has_changed {
                thread::sleep(BATCH);
            }

            let mut contents = self.0.contents.lock();
            let change = contents.changes;
            let is_closing = contents.is_closing;
            let mut record = contents.record.clone();
            record.add_routes(contents.loaded_routes.iter().cloned());
            contents.busy_since = Some(Instant::now());
            drop(contents);

            if is_closing {
                record.close(prefix);
            }
            let failure = if is_closing && record.is_settled() {
                folder.remove();
                None
            } else {
                folder.write(record, is_closing).err()
            };
            self.note_written(change, failure.map(Arc::new));
            if is_closing {
                return;
            }
        }
    }

    fn note_written(&self, change: u64, failure: Option<Arc<JournalWriteError>>) {
        let was_sound = self.0.contents.lock().failure.is_none();
        if let Some(failure) = failure.as_ref().filter(|_| was_sound) {
            tracing::warn!("{failure}");
        }
        let mut contents = self.0.contents.lock();
        contents.failure = failure;
        contents.written = change;
        contents.busy_since = None;
        self.0.changed.notify_all();
    }
}
