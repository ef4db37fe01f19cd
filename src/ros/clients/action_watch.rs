//! Follows whether an action's server is there.

use std::sync::Arc;
use std::time::Duration;

use rclrs::Node;

use super::ActionClient;
use crate::base::Time;
use crate::goals::{Event, Request};

/// A server that answers and exits may leave the graph before its answer has been taken.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub(crate) struct ActionWatch {
    pub client: Arc<ActionClient>,
    is_ready: bool,
    /// One for each server of this name, dead ones included until their lease ends.
    status_publishers: usize,
    sighting: Sighting,
}

#[derive(Clone, Copy)]
enum Sighting {
    Absent,
    Present,
    Leaving(Time),
}

impl ActionWatch {
    pub fn new(client: Arc<ActionClient>) -> Self {
        Self { client, is_ready: false, status_publishers: 0, sighting: Sighting::Absent }
    }

    /// What the graph says that it did not say at the last call. Each question searches the whole
    /// graph, so a server that is ready is not asked for while that `is_settled`.
    pub fn examine(&mut self, node: &Node, now: Time, is_settled: bool) -> Vec<Event<'static>> {
        let mut events = Vec::new();
        let is_known = is_settled && self.is_complete();
        let mut is_ready = true;
        for request in [Request::Goal, Request::Cancel, Request::Result] {
            if let Some(client) = self.client.client_for(request) {
                client.renew_if_clogged(node);
                is_ready &= is_known || client.is_ready();
            }
        }
        if is_known {
            return events;
        }
        if self.is_ready != is_ready {
            self.is_ready = is_ready;
            events.push(if is_ready { Event::Ready } else { Event::NotReady });
        }
        let before = self.status_publishers;
        self.status_publishers =
            node.count_publishers(&self.client.status_topic()).unwrap_or(before);
        if before != self.status_publishers && before > 0 {
            events.push(Event::Changed);
        }
        self.sighting = match self.sighting {
            _ if is_ready || self.status_publishers > 0 => Sighting::Present,
            Sighting::Present => Sighting::Leaving(now),
            Sighting::Leaving(since) if now >= since + LAST_WORDS => {
                events.push(Event::Gone);
                Sighting::Absent
            }
            unchanged => unchanged,
        };
        events
    }

    /// Whether the server has been found with all its parts.
    pub fn is_complete(&self) -> bool {
        self.is_ready && self.status_publishers > 0
    }

    /// What is wrong if several servers have this name: each of them runs every goal.
    pub fn warning(&self) -> Option<String> {
        let (count, name) = (self.status_publishers, &self.client.name);
        (count > 1)
            .then(|| format!("{count} servers have the name {name}, unless one has just died"))
    }
}
