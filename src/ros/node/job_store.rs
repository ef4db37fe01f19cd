//! Saves the runner's [`JobState`], on a thread that does all that touches the disk.
//!
//! Nothing is read or made until a tree needs it. Only that tree's first load waits for the disk,
//! and the exit for a moment.

mod file;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::channel::oneshot;
use parking_lot::{Condvar, Mutex};

use self::file::{JobFile, JobFileError};
use crate::run::JobState;

/// How often a state that could not be read or written is tried again.
const RETRY: Duration = Duration::from_millis(250);
/// After this long, a wait for the disk is worth a warning.
const PATIENCE: Duration = Duration::from_secs(2);
/// The longest that the exit waits, or the response to a halt.
const MOMENT: Duration = Duration::from_millis(500);
/// How long a state that was set aside keeps its warning up.
const WARNING_TIME: Duration = Duration::from_secs(60);

#[derive(Default)]
struct SharedJobStore {
    contents: Mutex<JobStoreContents>,
    /// Notified when there is something to write, and when it has been written.
    changed: Condvar,
}

#[derive(Default)]
struct JobStoreContents {
    is_open: bool,
    /// The latest save, until it is on disk.
    unsaved: Option<(u64, Arc<JobState>)>,
    busy_since: Option<Instant>,
    failure: Option<String>,
    refusal: Option<(Instant, String)>,
}

#[derive(Clone)]
pub(crate) struct JobStore {
    folder: PathBuf,
    shared: Arc<SharedJobStore>,
}

impl JobStore {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, shared: Arc::default() }
    }

    /// Whether a state has ever been saved here.
    pub fn exists(&self) -> bool {
        JobFile::new(self.folder.clone()).exists()
    }

    /// Waits for the state that the last process left. Later calls give `None` at once.
    ///
    /// `on_saved` is told the number of each save that a step need no longer wait for.
    pub fn open(&self, on_saved: impl Fn(u64) + Send + 'static) -> Option<JobState> {
        if std::mem::replace(&mut self.shared.contents.lock().is_open, true) {
            return None;
        }
        let (found, inheritance) = mpsc::channel();
        let store = self.clone();
        thread::spawn(move || {
            let mut file = JobFile::new(store.folder.clone());
            drop(found.send(store.read(&mut file)));
            store.keep_writing(file, on_saved);
        });
        inheritance.recv().ok()
    }

    /// Has `state` written, in place of any that still waits.
    pub fn save(&self, number: u64, state: Arc<JobState>) {
        self.shared.contents.lock().unsaved = Some((number, state));
        self.shared.changed.notify_all();
    }

    /// What is wrong with the disk or the state, if anything.
    pub fn warning(&self) -> Option<String> {
        let contents = self.shared.contents.lock();
        if contents.busy_since.is_some_and(|since| since.elapsed() > PATIENCE) {
            return Some("state_dir does not answer; persisted steps wait for it".into());
        }
        let refusal = contents.refusal.as_ref().filter(|(at, _)| at.elapsed() < WARNING_TIME);
        contents.failure.clone().or(refusal.map(|(_, why)| why.clone()))
    }

    /// Gives `response` once the latest save is on disk, or has had its moment.
    pub fn once_saved<T>(&self, response: T) -> impl Future<Output = T> + use<T> {
        let (done, is_done) = oneshot::channel::<()>();
        if self.shared.contents.lock().unsaved.is_some() {
            let store = self.clone();
            // Without a thread, the response only comes sooner.
            drop(thread::Builder::new().spawn(move || {
                store.wait_saved();
                drop(done);
            }));
        }
        is_done.map(|_| response)
    }

    pub fn close(&self) {
        if !self.wait_saved() {
            tracing::warn!("The last state of the jobs is not saved");
        }
    }

    /// Gives the latest save a moment, unless the disk is known to fail or hang.
    fn wait_saved(&self) -> bool {
        let mut contents = self.shared.contents.lock();
        let deadline = contents.busy_since.unwrap_or_else(Instant::now) + MOMENT;
        let is_writing =
            |now: &mut JobStoreContents| now.unsaved.is_some() && now.failure.is_none();
        self.shared.changed.wait_while_until(&mut contents, is_writing, deadline);
        contents.unsaved.is_none()
    }

    /// Waits for as long as another process has the state, or it cannot be read.
    fn read(&self, file: &mut JobFile) -> JobState {
        loop {
            match self.on_disk(|| file.read()) {
                Ok(state) => {
                    self.note_failure(None);
                    return state;
                }
                Err(why @ JobFileError::Refused { .. }) => {
                    self.note_failure(None);
                    tracing::warn!("{why}");
                    self.shared.contents.lock().refusal = Some((Instant::now(), why.to_string()));
                    return JobState::default();
                }
                Err(why) => self.note_failure(Some(why)),
            }
            thread::sleep(RETRY);
        }
    }

    /// Runs until nobody else has the store.
    fn keep_writing(&self, mut file: JobFile, on_saved: impl Fn(u64)) {
        while Arc::strong_count(&self.shared) > 1 {
            let mut contents = self.shared.contents.lock();
            self.shared.changed.wait_while_for(&mut contents, |now| now.unsaved.is_none(), RETRY);
            let Some((number, state)) = contents.unsaved.clone() else { continue };
            drop(contents);

            let failure = self.on_disk(|| file.write(&state)).err();
            let is_written = failure.is_none();
            let may_go_on = matches!(failure, None | Some(JobFileError::NeverWritten { .. }));
            self.note_failure(failure);
            if may_go_on {
                on_saved(number);
            }
            let mut contents = self.shared.contents.lock();
            let is_latest =
                |now: &mut JobStoreContents| matches!(now.unsaved, Some((own, _)) if own == number);
            if is_written && is_latest(&mut contents) {
                contents.unsaved = None;
            }
            self.shared.changed.notify_all();
            self.shared.changed.wait_while_for(&mut contents, is_latest, RETRY);
        }
    }

    fn on_disk<T>(&self, work: impl FnOnce() -> T) -> T {
        self.shared.contents.lock().busy_since = Some(Instant::now());
        let result = work();
        self.shared.contents.lock().busy_since = None;
        result
    }

    fn note_failure(&self, failure: Option<JobFileError>) {
        let failure = failure.map(|why| why.to_string());
        let before = std::mem::replace(&mut self.shared.contents.lock().failure, failure.clone());
        if let Some(why) = failure.filter(|_| before.is_none()) {
            tracing::warn!("{why}");
        }
    }
}
