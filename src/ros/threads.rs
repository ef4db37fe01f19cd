//! The threads on which messages are taken, and the guard that notices when one is lost.
//!
//! rclrs ends a worker's thread at its first error, and tells nobody while other workers run.
//! The tree would drive on, deaf to its emergencies.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use rclrs::{Node, RclrsError, Timer, Worker};

use super::node::DriverHandle;
use crate::run::RunInput;

/// For each message, a worker looks at all of its subscriptions. So a busy topic costs less, and
/// delays an emergency less, the fewer topics share its worker.
pub(super) const TOPICS_PER_WORKER: usize = 4;
const MAX_WORKERS: usize = 16;

/// Belongs to a thread, and shuts the node down when it is dropped, unless that has ended by then.
pub(super) struct ThreadGuard {
    job: &'static str,
    driver: DriverHandle,
}

impl ThreadGuard {
    pub fn new(job: &'static str, driver: &DriverHandle) -> Self {
        Self { job, driver: driver.clone() }
    }

    /// Makes a worker whose thread is watched.
    pub fn over_worker(self, node: &Node) -> Worker<()> {
        let worker = node.create_worker(());
        drop(worker.run(move |()| self.stay()));
        worker
    }

    /// Watches the node's own thread, which takes all replies and requests, and runs its timers.
    pub fn over_node(self, node: &Node) -> Result<Timer, RclrsError> {
        node.create_timer_oneshot(Duration::from_millis(1), move |timer: &Timer| {
            self.stay();
            // A one-shot timer of rclrs would go on waking its thread in every period.
            timer.cancel().ok();
        })
    }

    /// Stays with the calling thread until that ends.
    fn stay(self) {
        thread_local!(static KEPT: Cell<Option<ThreadGuard>> = const { Cell::new(None) });
        KEPT.set(Some(self));
    }
}

impl Drop for ThreadGuard {
    fn drop(&mut self) {
        self.driver.apply(RunInput::Fail(format!("the thread for {} has ended", self.job)));
    }
}

pub(super) struct Workers {
    /// For the status and the feedback of actions.
    pub goals: WorkerPool,
    /// For topics of small messages.
    pub topics: WorkerPool,
    /// Images and clouds take a while to deserialise, and an emergency must not wait for that.
    pub large_topics: WorkerPool,
    pub transforms: WorkerPool,
    /// For topics whose messages gather while their thread sleeps.
    pub batches: WorkerPool,
}

/// The workers of one job, which are started as they are needed.
pub(super) struct WorkerPool {
    job: &'static str,
    /// How many users share a worker, until there are `most` workers.
    sharing: usize,
    most: usize,
    users: usize,
    workers: Vec<Worker<()>>,
    node: Node,
    driver: DriverHandle,
}

impl Workers {
    pub fn new(node: &Node, driver: &DriverHandle) -> Self {
        let pool = |job, sharing, most| WorkerPool {
            job,
            sharing,
            most,
            users: 0,
            workers: Vec::new(),
            node: Arc::clone(node),
            driver: driver.clone(),
        };
        Self {
            goals: pool("goals", 1, MAX_WORKERS),
            topics: pool("topics", TOPICS_PER_WORKER, MAX_WORKERS),
            large_topics: pool("large topics", 1, 1),
            transforms: pool("TF", 1, 1),
            batches: pool("batches", 1, MAX_WORKERS),
        }
    }
}

impl WorkerPool {
    /// The worker for one more user.
    pub fn assign(&mut self) -> Worker<()> {
        let index = self.users / self.sharing % self.most;
        self.users += 1;
        if index == self.workers.len() {
            self.workers.push(ThreadGuard::new(self.job, &self.driver).over_worker(&self.node));
        }
        Arc::clone(&self.workers[index])
    }
}
