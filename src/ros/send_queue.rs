//! A thread for the work whose cost grows with a message's size, which a tick must not wait for.

use std::io;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use futures::channel::oneshot;

/// Past this backlog the tree is sending faster than the middleware can.
const MAX_BACKLOG: usize = 1024;

pub(super) const OVERLOADED: &str = "too many large messages are waiting to be sent";

pub(super) struct SendQueue {
    jobs: SyncSender<Box<dyn FnOnce() + Send>>,
    thread: JoinHandle<()>,
}

impl SendQueue {
    pub fn start() -> io::Result<Self> {
        let (jobs, queue) = mpsc::sync_channel::<Box<dyn FnOnce() + Send>>(MAX_BACKLOG);
        let work = move || queue.into_iter().for_each(|job| job());
        Ok(Self { jobs, thread: thread::Builder::new().name("courier".into()).spawn(work)? })
    }

    /// Runs `job` after all earlier ones. If there are too many, the receiver is cancelled.
    pub fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (done, result) = oneshot::channel();
        drop(self.jobs.try_send(Box::new(move || drop(done.send(job())))));
        result
    }

    /// Waits for the remaining jobs.
    pub fn finish(self) {
        drop(self.jobs);
        drop(self.thread.join());
    }
}
