//! A thread for sending large messages, which a tick must not wait for.

use std::io;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use super::error::RosError;

/// Past this backlog the tree is sending faster than the middleware can.
const MAX_BACKLOG: usize = 8192;

type SendJob = Box<dyn FnOnce() + Send>;

pub(super) struct SendQueue {
    jobs: SyncSender<SendJob>,
    thread: JoinHandle<()>,
}

impl SendQueue {
    pub fn start(name: &str) -> io::Result<Self> {
        let (jobs, queue) = mpsc::sync_channel::<SendJob>(MAX_BACKLOG);
        let work = move || {
            for job in queue {
                job();
            }
        };
        Ok(Self { jobs, thread: thread::Builder::new().name(name.into()).spawn(work)? })
    }

    /// Runs `job` after all earlier ones.
    pub fn push(&self, job: impl FnOnce() + Send + 'static) -> Result<(), RosError> {
        self.jobs.try_send(Box::new(job)).map_err(|_| RosError::Overloaded)
    }

    /// Waits for the remaining jobs.
    pub fn finish(self) {
        drop(self.jobs);
        drop(self.thread.join());
    }
}
