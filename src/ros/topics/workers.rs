//! The threads on which messages are taken and their callbacks run.

use std::sync::Arc;

use rclrs::{Node, Worker};

use crate::ros::node::driver::Handle;
use crate::ros::threads::ThreadGuard;

/// For each message, a worker looks at all of its subscriptions. So a busy topic costs less, and
/// delays an emergency less, the fewer topics share its worker.
const TOPICS_PER_WORKER: usize = 4;
const MAX_TOPIC_WORKERS: usize = 16;

pub(crate) struct Workers {
    pub goals: Worker<()>,
    /// Images and clouds take a while to deserialise, and an emergency must not wait for that.
    bulky_topics: Worker<()>,
    topics: Vec<Worker<()>>,
    topics_placed: usize,
    node: Node,
    executor: Handle,
}

impl Workers {
    pub fn new(node: &Node, executor: &Handle) -> Self {
        Self {
            goals: ThreadGuard::new("goals", executor).over_worker(node),
            bulky_topics: ThreadGuard::new("large topics", executor).over_worker(node),
            topics: Vec::new(),
            topics_placed: 0,
            node: Arc::clone(node),
            executor: executor.clone(),
        }
    }

    /// The worker for one more topic.
    pub fn for_topic(&mut self, is_bulky: bool) -> Worker<()> {
        if is_bulky {
            return Arc::clone(&self.bulky_topics);
        }
        let index = self.topics_placed / TOPICS_PER_WORKER % MAX_TOPIC_WORKERS;
        self.topics_placed += 1;
        if index == self.topics.len() {
            self.topics.push(ThreadGuard::new("topics", &self.executor).over_worker(&self.node));
        }
        Arc::clone(&self.topics[index])
    }
}
