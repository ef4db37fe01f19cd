//! `ReactiveSequence` and `ReactiveFallback`, which start from the first child on every tick.
//!
//! The child that decides is ticked first. A later one that was running is halted after it.

use super::prelude::*;
use crate::tree::NodeState;

pub(crate) struct Reactive {
    /// The answer that leads to the next child.
    proceed: Status,
    all_skipped: Cell<bool>,
    /// The only child that can be running from an earlier tick.
    latest: Cell<u32>,
}

pub(super) fn register(registry: &mut Registry) {
    for (id, proceed) in
        [("ReactiveSequence", Status::Success), ("ReactiveFallback", Status::Failure)]
    {
        registry.built_in(NodeKind::Control, NodeModel::new(id), move |node| {
            node.flow.rule = FlowRule::InOrder { proceed, start: Start::Reactive, yields: false };
            refuse_second_async_sequence(node);
            Kind::Reactive(Reactive { proceed, all_skipped: Cell::new(true), latest: Cell::new(0) })
        });
    }
}

/// BehaviorTree.CPP refuses this too.
fn refuse_second_async_sequence(node: &mut NodeBuilder) {
    if node.type_id() == "ReactiveSequence"
        && let Some(second) = node.element.children_tagged("AsyncSequence").nth(1)
    {
        let error = second.error("an earlier `AsyncSequence` would keep halting this one");
        node.report(error.with_help("use `Sequence` for the earlier one, or for their parent"));
    }
}

impl InOrder for Reactive {
    #[inline(always)]
    fn answer(
        &self,
        at: NodeRef,
        child: NodeRef,
        reply: Reply,
        cx: &mut Context,
    ) -> Option<Status> {
        if reply.status == Status::Running {
            if self.latest.get() != reply.index as u32 {
                at.child(self.latest.replace(reply.index as u32) as usize).reset(cx);
            }
            return Some(Status::Running);
        }
        if reply.status == self.proceed {
            child.release();
            self.all_skipped.set(false);
        } else {
            child.reset(cx);
            if reply.status != Status::Skipped {
                at.child(self.latest.get() as usize).reset(cx);
                return Some(reply.status);
            }
            self.all_skipped.set(self.all_skipped.get() || reply.index == 0);
        }
        if !child.is_last_child() {
            return None;
        }
        Some(if self.all_skipped.get() { Status::Skipped } else { self.proceed })
    }

    fn state(&self, at: NodeRef, visitor: &mut StateVisitor) {
        let is_busy = at.child(self.latest.get() as usize).state() != NodeState::Idle;
        visitor.hashed_if(is_busy, |visitor| at.child_index(&self.latest, visitor));
        // The first child's answer sets it afresh.
        if visitor.child_under_way().is_some_and(|child| child > 0) {
            visitor.cell(&self.all_skipped);
        }
    }
}
