//! Nav2's `NonblockingSequence`, which ticks every child on every tick.
//!
//! The first FAILURE fails it. It succeeds in a tick in which no child is RUNNING.

use super::prelude::*;

#[derive(Default)]
struct NonblockingSequence {
    /// Within one tick.
    has_running_child: Cell<bool>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("NonblockingSequence")
        .describe("Ticks every child on every tick, until all succeed or one fails");
    registry.built_in(NodeKind::Control, model, |node| {
        node.flow.rule = FlowRule::FirstChild;
        Kind::other(NonblockingSequence::default())
    });
}

impl Behavior for NonblockingSequence {
    #[inline(always)]
    fn enter(&self, _: NodeRef, _: &mut Context) -> Outcome {
        self.has_running_child.set(false);
        Ok(Next::Tick(0))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        match reply.status {
            Status::Failure => return at.finish(Status::Failure, cx),
            Status::Running => self.has_running_child.set(true),
            Status::Success | Status::Skipped => {}
        }
        if reply.index + 1 < at.child_count() {
            return Ok(Next::Tick(reply.index + 1));
        }
        at.pass_up(if self.has_running_child.get() { Status::Running } else { Status::Success }, cx)
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
