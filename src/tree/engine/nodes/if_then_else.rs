//! `IfThenElse`, whose first child chooses once between the second and the third.
//!
//! Without a third child, a condition that fails is the node's FAILURE. A skipped one skips it.

use super::prelude::*;

struct IfThenElse;

pub(super) fn register(registry: &mut Registry) {
    registry.built_in(NodeKind::Control, NodeModel::new("IfThenElse"), |node| {
        node.flow.rule = FlowRule::Branches;
        node.expect_children(
            2..=3,
            "a condition, a branch for SUCCESS, and perhaps one for FAILURE",
        );
        Kind::other(IfThenElse)
    });
}

impl Behavior for IfThenElse {
    #[inline(always)]
    fn enter(&self, at: NodeRef, _: &mut Context) -> Outcome {
        let running = (1..at.child_count()).find(|index| at.child(*index).is_running());
        Ok(Next::Tick(running.unwrap_or(0)))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        match (reply.index, reply.status) {
            (_, Status::Running) => Ok(Next::Answer(Status::Running)),
            (0, Status::Success) => Ok(Next::Tick(1)),
            (0, Status::Failure) if at.child_count() == 3 => Ok(Next::Tick(2)),
            (_, status) => at.finish(status, cx),
        }
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
