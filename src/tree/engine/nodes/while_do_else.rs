//! `WhileDoElse`, whose first child chooses on every tick between the second and the third.
//!
//! The old branch is halted before the new one is ticked. While the condition is RUNNING, the
//! branch is neither ticked nor halted.

use super::prelude::*;

struct WhileDoElse;

pub(super) fn register(registry: &mut Registry) {
    registry.built_in(NodeKind::Control, NodeModel::new("WhileDoElse"), |node| {
        node.flow.rule = FlowRule::Branches;
        node.expect_children(
            2..=3,
            "a condition, a branch for SUCCESS, and perhaps one for FAILURE",
        );
        Kind::other(WhileDoElse)
    });
}

impl Behavior for WhileDoElse {
    #[inline(always)]
    fn enter(&self, _: NodeRef, _: &mut Context) -> Outcome {
        Ok(Next::Tick(0))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        let chosen = match (reply.index, reply.status) {
            (0, Status::Success) => 1,
            (0, Status::Failure) if at.child_count() == 3 => 2,
            (_, Status::Running) => return Ok(Next::Answer(Status::Running)),
            (_, status) => return at.finish(status, cx),
        };
        for other in (0..at.child_count()).filter(|index| *index != chosen) {
            at.child(other).reset(cx);
        }
        Ok(Next::Tick(chosen))
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
