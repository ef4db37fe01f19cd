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
const MAX_TOPIC_WORKERS: usize = 16;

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
    pub goals: Worker<()>,
    /// Images and clouds take a while to deserialise, and an emergency must not wait for that.
    pub large_topics: Worker<()>,
    topics: Vec<Worker<()>>,
    topics_placed: usize,
    transforms: Option<Worker<()>>,
    node: Node,
    driver: DriverHandle,
}

impl Workers {
    pub fn new(node: &Node, driver: &DriverHandle) -> Self {
        Self {
            goals: ThreadGuard::new("goals", driver).over_worker(node),
            large_topics: ThreadGuard::new("large topics", driver).over_worker(node),
            topics: Vec::new(),
            topics_placed: 0,
            transforms: None,
            node: Arc::clone(node),
            driver: driver.clone(),
        }
    }

    pub fn for_transforms(&mut self) -> Worker<()> {
        let start = || ThreadGuard::new("TF", &self.driver).over_worker(&self.node);
        Arc::clone(self.transforms.get_or_insert_with(start))
    }

    /// The worker for one more topic of small messages.
    pub fn for_topic(&mut self) -> Worker<()> {
        let index = self.topics_placed / TOPICS_PER_WORKER % MAX_TOPIC_WORKERS;
        self.topics_placed += 1;
        if index == self.topics.len() {
            self.topics.push(ThreadGuard::new("topics", &self.driver).over_worker(&self.node));
        }
        Arc::clone(&self.topics[index])
    }
}
