//! Nav2's `PersistentSequence`: a sequence whose place is a blackboard entry, and outlasts a halt.
//!
//! Its SUCCESS and its FAILURE set the entry to 0.

use super::prelude::*;
use crate::tree::Slot;

const PORT: &str = "current_child_idx";

struct PersistentSequence {
    place: Setting<i32>,
    entry: Option<Slot>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("PersistentSequence")
        .describe("A sequence that keeps its place on the blackboard")
        .port(Port::input(PORT).describe("The key of the place, which a script first sets to 0"));
    registry.built_in(NodeKind::Control, model, |node| {
        Kind::other(PersistentSequence {
            place: Setting::new(node, PORT),
            entry: node.output(PORT),
        })
    });
}

impl PersistentSequence {
    fn set_place(&self, place: usize, cx: &mut Context) {
        if let Some(entry) = self.entry {
            cx.set(entry, place as u64);
        }
    }
}

impl Behavior for PersistentSequence {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let place = usize::try_from(self.place.get(cx)?)
            .map_err(|_| NodeError::new(format_args!("`{PORT}` is negative")))?;
        // Another node may have moved the place away from a running child.
        for index in (0..at.child_count()).filter(|index| *index != place) {
            at.child(index).reset(cx);
        }
        if place < at.child_count() {
            return Ok(Next::Tick(place));
        }
        self.set_place(0, cx);
        Ok(Next::Answer(Status::Success))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        let next = reply.index + 1;
        let status = match reply.status {
            Status::Running => return Ok(Next::Answer(Status::Running)),
            Status::Failure => Status::Failure,
            _ if next == at.child_count() => Status::Success,
            _ => {
                self.set_place(next, cx);
                return Ok(Next::Tick(next));
            }
        };
        self.set_place(0, cx);
        at.finish(status, cx)
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
