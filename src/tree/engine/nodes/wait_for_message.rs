//! `WaitForMessage`, which is RUNNING until a message comes that is newer than its own start.

use super::prelude::*;
use crate::base::Time;
use crate::tree::engine::key_in;
use crate::tree::{Blackboard, Slot};

struct WaitForMessage {
    topic: Slot,
    /// The entry's count of writes at the start.
    seen: Cell<u64>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("WaitForMessage")
        .describe("Waits for a message that is newer than its own start")
        .port(Port::input("topic").describe("A key of a manifest's topics or frames"))
        .long_running();
    registry.built_in(NodeKind::Action, model, |node| {
        let text = node.port_text("topic").unwrap_or_default().trim();
        let key = key_in(text, "topic").unwrap_or(text);
        if key.is_empty() || key.starts_with(['/', '~']) {
            let help = "declare the topic under a manifest's `topics`, and write `{its_key}` here";
            node.refuse("topic", format!("`{key:.60}` is not the key of a topic"), help);
        }
        let topic = node.split_key("topic", key).slot;
        node.note_part_read(topic, None, |node| node.port_span("topic"));
        Kind::other(WaitForMessage { topic, seen: Cell::new(0) })
    });
}

impl Behavior for WaitForMessage {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let writes = cx.blackboard.writes(self.topic);
        if at.is_fresh() {
            self.seen.set(writes);
        }
        let has_come = writes != self.seen.get() && !cx.blackboard.value(self.topic).is_empty();
        Ok(Next::Answer(if has_come { Status::Success } else { Status::Running }))
    }

    fn explain(&self, blackboard: &Blackboard, _: Time) -> Option<String> {
        let is_waiting = blackboard.writes(self.topic) == self.seen.get();
        is_waiting.then(|| format!("no new message on `{}`", blackboard.key(self.topic)))
    }

    fn state(&self, at: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        let writes = cx.blackboard.writes(self.topic);
        if visitor.is_place() && visitor.is_restoring() {
            self.seen.set(writes);
        }
        visitor.hashed_if(!at.is_fresh(), |visitor| {
            visitor.cell_as(&self.seen, |visitor, seen| visitor.seen(seen, writes));
        });
    }
}
