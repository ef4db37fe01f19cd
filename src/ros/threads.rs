//! Shuts the node down when it loses a thread that it cannot do without.
//!
//! rclrs ends a worker's thread at its first error, and tells nobody while other workers run.
//! The tree would drive on, deaf to its emergencies.

use std::cell::Cell;

use rclrs::{Node, Worker};

use super::node::driver::Handle;

/// Belongs to a thread, and acts when it is dropped, unless the executor has finished by then.
pub(super) struct ThreadGuard {
    job: &'static str,
    executor: Handle,
}

impl ThreadGuard {
    pub fn new(job: &'static str, executor: &Handle) -> Self {
        Self { job, executor: executor.clone() }
    }

    /// Makes a worker whose thread is watched.
    pub fn over_worker(self, node: &Node) -> Worker<()> {
        thread_local!(static KEPT: Cell<Option<ThreadGuard>> = const { Cell::new(None) });
        let worker = node.create_worker(());
        drop(worker.run(move |()| KEPT.set(Some(self))));
        worker
    }
}

impl Drop for ThreadGuard {
    fn drop(&mut self) {
        let reason = format!("the thread for {} has ended", self.job);
        self.executor.update(|executor| executor.fail(&reason));
    }
}
