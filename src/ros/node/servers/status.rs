//! An action's status topic, whose messages wait for the replies that must come before them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rclrs::{IntoPrimitiveOptions, Node, Publisher, RclrsError};

use super::protocol;
use crate::goals::served::ListedGoal;
use crate::manifest::Qos;
use crate::ros::messages::GoalStatusArray;
use crate::ros::topics::profile;

/// Each list says everything, so in a flood the oldest can go.
const MAX_HELD_BACK: usize = 16;

pub(super) struct StatusPublisher {
    publisher: Publisher<GoalStatusArray>,
    backlog: Mutex<StatusBacklog>,
    all_sent: Condvar,
}

#[derive(Default)]
struct StatusBacklog {
    /// How many replies have been given, and how many of them have left. They leave in order.
    given: u64,
    sent: u64,
    /// Each with the number of replies that come before it.
    lists: VecDeque<(u64, Vec<ListedGoal>)>,
}

/// Holds back later lists until it is dropped.
pub(super) struct ReplyInFlight(Arc<StatusPublisher>);

impl StatusPublisher {
    pub fn new(node: &Node, topic: &str) -> Result<Self, RclrsError> {
        let publisher = node.create_publisher(topic.qos(profile(Qos::LATCHED)))?;
        Ok(Self { publisher, backlog: Mutex::default(), all_sent: Condvar::new() })
    }

    pub fn hold(self: &Arc<Self>) -> ReplyInFlight {
        self.backlog.lock().given += 1;
        ReplyInFlight(Arc::clone(self))
    }

    pub fn publish(&self, goals: Vec<ListedGoal>) {
        let mut backlog = self.backlog.lock();
        if backlog.lists.len() >= MAX_HELD_BACK {
            backlog.lists.pop_front();
        }
        let after = backlog.given;
        backlog.lists.push_back((after, goals));
        self.publish_due(&mut backlog);
    }

    pub fn wait_for_replies(&self, limit: Duration) {
        let mut backlog = self.backlog.lock();
        self.all_sent.wait_while_for(&mut backlog, |backlog| backlog.sent < backlog.given, limit);
    }

    fn publish_due(&self, backlog: &mut StatusBacklog) {
        let sent = backlog.sent;
        while let Some((_, goals)) = backlog.lists.pop_front_if(|(after, _)| *after <= sent) {
            if let Err(why) = self.publisher.publish(protocol::write_status(&goals)) {
                tracing::warn!("A message on {} was not sent: {why}", self.publisher.topic_name());
            }
        }
    }
}

impl Drop for ReplyInFlight {
    fn drop(&mut self) {
        let mut backlog = self.0.backlog.lock();
        backlog.sent += 1;
        self.0.publish_due(&mut backlog);
        self.0.all_sent.notify_all();
    }
}
