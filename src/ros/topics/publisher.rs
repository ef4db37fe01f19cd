//! The publisher behind a manifest's publisher nodes.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rclrs::Node;

use super::{HANDSHAKE, MATCHING, discovered_at, profile};
use crate::base::{Time, Value};
use crate::manifest::{Endpoint, Qos};
use crate::ros::error::RosError;
use crate::ros::raw::{MessageSupport, Publisher, is_large};
use crate::ros::send_queue::SendQueue;
use crate::run::Presence;

pub(crate) struct TopicPublisher {
    /// After expansion and remapping.
    name: Arc<str>,
    publisher: Publisher,
    depth: usize,
    backlog: Mutex<PublisherBacklog>,
}

#[derive(Default)]
struct PublisherBacklog {
    /// Each has a job in the send queue.
    waiting: VecDeque<Value>,
    is_sending: bool,
    failure: Option<RosError>,
}

impl TopicPublisher {
    pub fn new(node: &Node, name: &Arc<str>, endpoint: &Endpoint) -> Result<Self, RosError> {
        let support = MessageSupport::load(&endpoint.type_name, "")?;
        let qos = endpoint.qos.unwrap_or(Qos::RELIABLE);
        Ok(Self {
            name: Arc::clone(name),
            publisher: Publisher::new(node, &endpoint.name, support, profile(qos))?,
            depth: qos.depth as usize,
            backlog: Mutex::default(),
        })
    }

    /// Sends a small message at once. A large one, and any after it, waits its turn in `queue`,
    /// where the oldest makes way when as many wait as the QoS keeps.
    pub(in crate::ros) fn publish(self: &Arc<Self>, message: Value, queue: &SendQueue) {
        let mut backlog = self.backlog.lock();
        let sent = if backlog.waiting.is_empty() && !backlog.is_sending && !is_large(&message) {
            self.publisher.publish(&message)
        } else if backlog.waiting.len() >= self.depth {
            backlog.waiting.pop_front();
            backlog.waiting.push_back(message);
            Err(RosError::Overloaded)
        } else {
            let publisher = Arc::clone(self);
            queue.push(move || publisher.send_next()).map(|()| backlog.waiting.push_back(message))
        };
        if let Err(why) = sent {
            backlog.failure = Some(why);
        }
    }

    fn send_next(&self) {
        let mut backlog = self.backlog.lock();
        let Some(message) = backlog.waiting.pop_front() else { return };
        backlog.is_sending = true;
        drop(backlog);
        let sent = self.publisher.publish(&message);
        let mut backlog = self.backlog.lock();
        backlog.is_sending = false;
        if let Err(why) = sent {
            backlog.failure = Some(why);
        }
    }

    /// The last failure since the last call.
    pub fn take_failure(&self) -> Option<String> {
        let why = self.backlog.lock().failure.take()?;
        Some(format!("a message on {} was not sent: {why}", self.name))
    }
}

/// Follows whether a publisher's messages would arrive.
pub(crate) struct PublisherWatch {
    pub publisher: Arc<TopicPublisher>,
    made_at: Time,
    /// The subscriptions that the graph shows, and those that are matched.
    shown: GrowingCount,
    matched: GrowingCount,
    is_heard: bool,
}

#[derive(Default)]
struct GrowingCount {
    count: usize,
    grew_at: Time,
}

impl GrowingCount {
    fn update(&mut self, count: usize, now: Time) {
        if count > self.count {
            self.grew_at = now;
        }
        self.count = count;
    }
}

impl PublisherWatch {
    pub fn new(publisher: Arc<TopicPublisher>, now: Time) -> Self {
        Self {
            publisher,
            made_at: now,
            shown: GrowingCount::default(),
            matched: GrowingCount::default(),
            is_heard: false,
        }
    }

    pub fn examine(&mut self, node: &Node, now: Time) -> Presence {
        let shown = node.count_subscriptions(&self.publisher.name).unwrap_or(self.shown.count);
        self.shown.update(shown, now);
        self.matched.update(self.publisher.publisher.subscribers(), now);
        // The subscriber's side of a match may be completed a moment after ours.
        let matched_at = self.matched.grew_at + MATCHING;
        self.is_heard = self.matched.count > 0 && (self.is_heard || now >= matched_at);
        let early_until = match self.matched.count {
            matched if matched < shown => matched_at.max(self.shown.grew_at + HANDSHAKE),
            0 => discovered_at(self.made_at),
            _ => matched_at,
        };
        Presence { is_there: self.is_heard, early_until, mismatch: None }
    }
}
