//! Puts the messages of topics with a `queue` at the end of their keys' lists.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Effect, Now, Program};
use crate::base::{State, StateVisitor, Time, Value};
use crate::goals::PeerId;
use crate::manifest::{MAX_QUEUE, TopicQueue};
use crate::tree::{Blackboard, LogLevel, NodeId};

/// Of how many messages of a latched queue the time of sending is kept.
const REMEMBERED_MESSAGES: usize = 256;
/// How long a dropped message keeps its warning up.
const WARNING_TIME: Duration = Duration::from_secs(60);

/// A message for a queue.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct QueuedMessage {
    pub message: Value,
    /// By its publisher's clock, in nanoseconds.
    pub sent_at: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Queues {
    /// The messages that wait for a tree which reads their topic.
    backlogs: FxHashMap<PeerId, Vec<QueuedMessage>>,
    /// By key. A latched publisher hands its old messages to every new subscription.
    pub(super) heard: BTreeMap<String, BTreeSet<i64>>,
    /// By key: what was sent before this time had been heard before the present tree came.
    heard_until: BTreeMap<String, i64>,
    /// By key: how many messages were dropped, and the wall time of the last.
    dropped: BTreeMap<String, (u64, Time)>,
}

impl State for Queues {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { backlogs, heard, heard_until, dropped } = self;
        visitor.entries(backlogs, |visitor, (peer, backlog)| {
            visitor.field(&mut peer.0);
            visitor.list(backlog, QueuedMessage::default, |visitor, queued| {
                visitor.field(&mut queued.message);
                visitor.field(&mut queued.sent_at);
            });
        });
        visitor.as_json(heard);
        visitor.as_json(heard_until);
        visitor.as_json(dropped);
    }
}

impl Queues {
    /// Gives the message to the queues of `peer`, and tells whether one of them `restarts`.
    pub(super) fn push(
        &mut self,
        peer: PeerId,
        queued: QueuedMessage,
        program: Option<&mut Program>,
        now: Now,
        effects: &mut Vec<Effect>,
    ) -> bool {
        let mut is_read = false;
        let mut restarts = false;
        if let Some((blackboard, queues)) = program.map(Program::queues_mut) {
            for (queue, _) in queues.filter(|(_, other)| other.id() == peer) {
                is_read = true;
                let is_added = self.append(queue, [&queued], blackboard, now, effects);
                restarts |= is_added && queue.restarts;
            }
        }
        if !is_read {
            let backlog = self.backlogs.entry(peer).or_default();
            if backlog.len() < MAX_QUEUE {
                backlog.push(queued);
            } else {
                effects.push(warning("A message is dropped: no tree reads its full queue".into()));
            }
        }
        restarts
    }

    /// Takes back the messages that an outgoing tree has not popped, and does not persist.
    pub(super) fn take_back(&mut self, program: &mut Program) {
        let queues = program.queues();
        let passing = queues.filter(|(queue, _)| !program.wiring.jobs.persists(queue.slot));
        for (queue, peer) in passing {
            let waiting = program.tree.blackboard().value(queue.slot).items();
            let waiting = waiting.map(|message| QueuedMessage { message, sent_at: None });
            self.backlogs.insert(peer.id(), waiting.collect());
        }
        let (blackboard, queues) = program.queues_mut();
        for (queue, _) in queues {
            blackboard.set(queue.slot, Vec::new().into(), Time::ZERO);
        }
    }

    /// Gives an incoming tree the messages that have waited for it.
    pub(super) fn hand_over(&mut self, program: &mut Program, now: Now, effects: &mut Vec<Effect>) {
        let full = self.heard.iter().filter(|(_, heard)| heard.len() >= REMEMBERED_MESSAGES);
        self.heard_until =
            full.filter_map(|(key, heard)| Some((key.clone(), *heard.first()?))).collect();
        let mut backlogs = std::mem::take(&mut self.backlogs);
        let (blackboard, queues) = program.queues_mut();
        for (queue, peer) in queues {
            self.append(
                queue,
                backlogs.get(&peer.id()).into_iter().flatten(),
                blackboard,
                now,
                effects,
            );
        }
        for (_, peer) in program.queues() {
            backlogs.remove(&peer.id());
        }
        self.backlogs = backlogs;
    }

    pub(super) fn forget(&mut self, peer: PeerId, effects: &mut Vec<Effect>) {
        if let Some(count @ 1..) = self.backlogs.remove(&peer).map(|backlog| backlog.len()) {
            effects.push(warning(format!(
                "No tree reads their queue, so {count} messages are dropped"
            )));
        }
    }

    pub(super) fn clear_backlogs(&mut self) {
        self.backlogs.clear();
    }

    /// How many messages the queue has dropped, and whether one has been lately.
    pub fn dropped(&self, key: &str, wall: Time) -> (u64, bool) {
        self.dropped.get(key).map_or((0, false), |(count, at)| (*count, wall < *at + WARNING_TIME))
    }

    /// Tells whether the queue has grown.
    fn append<'m>(
        &mut self,
        queue: &TopicQueue,
        messages: impl IntoIterator<Item = &'m QueuedMessage>,
        blackboard: &mut Blackboard,
        now: Now,
        effects: &mut Vec<Effect>,
    ) -> bool {
        let mut items: Vec<_> = blackboard.value(queue.slot).items().collect();
        let before = items.len();
        for QueuedMessage { message, sent_at } in messages {
            if !self.note_heard(queue, *sent_at) {
                continue;
            }
            if items.len() < queue.capacity {
                items.push(message.clone());
                continue;
            }
            let (count, at) = self.dropped.entry(queue.key.clone()).or_default();
            *count += 1;
            *at = now.wall;
            effects.push(warning(format!(
                "The queue `{}` is full with {} messages, so the newest is dropped: {}",
                queue.key,
                items.len(),
                message.summary()
            )));
        }
        let has_grown = items.len() > before;
        if has_grown {
            blackboard.set(queue.slot, items.into(), now.tree);
        }
        has_grown
    }

    /// Notes a message, unless a latched publisher has handed it over before.
    fn note_heard(&mut self, queue: &TopicQueue, sent_at: Option<i64>) -> bool {
        let is_latched = queue.endpoint.qos.is_some_and(|qos| qos.latched);
        let Some(sent_at) = sent_at.filter(|_| is_latched) else { return true };
        if self.heard_until.get(&queue.key).is_some_and(|until| sent_at < *until) {
            return false;
        }
        let heard = self.heard.entry(queue.key.clone()).or_default();
        let is_new = heard.insert(sent_at);
        if heard.len() > REMEMBERED_MESSAGES {
            heard.pop_first();
        }
        is_new
    }
}

fn warning(message: String) -> Effect {
    Effect::remark(NodeId::ROOT, LogLevel::Warn, message)
}
