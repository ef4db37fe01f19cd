//! Nav2's `RecoveryNode`, which runs its second child after each FAILURE of the first, and retries.
//!
//! It fails when the recovery fails, or when the work fails after `number_of_retries` recoveries.

use super::prelude::*;

const WORK: usize = 0;
const RECOVERY: usize = 1;

struct Recovery {
    number_of_retries: Setting<i32>,
    retries: Cell<i32>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("RecoveryNode")
        .describe("Runs the second child when the first fails, and then tries again")
        .port(Port::input("number_of_retries").default(1).describe("How often to recover"));
    registry.built_in(NodeKind::Control, model, |node| {
        node.flow.rule = FlowRule::FirstChild;
        node.expect_children(2..=2, "the work, then its recovery");
        let number_of_retries = Setting::new(node, "number_of_retries");
        Kind::other(Recovery { number_of_retries, retries: Cell::new(0) })
    });
}

impl Behavior for Recovery {
    #[inline(always)]
    fn enter(&self, at: NodeRef, _: &mut Context) -> Outcome {
        Ok(Next::Tick(if at.child(RECOVERY).is_running() { RECOVERY } else { WORK }))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        match (reply.index, reply.status) {
            (_, Status::Running) => Ok(Next::Answer(Status::Running)),
            (WORK, Status::Failure) if self.retries.get() < self.number_of_retries.get(cx)? => {
                at.reset_children(cx);
                Ok(Next::Tick(RECOVERY))
            }
            (RECOVERY, Status::Success) => {
                at.reset_children(cx);
                self.retries.set(self.retries.get() + 1);
                // Trees ask for a billion retries to mean for ever. That must not hold up a tick.
                let Some(left) = cx.retries_left.checked_sub(1) else { return at.yield_now(cx) };
                cx.retries_left = left;
                Ok(Next::Tick(WORK))
            }
            (RECOVERY, Status::Skipped) => at.finish(Status::Failure, cx),
            (_, status) => {
                self.retries.set(0);
                at.finish(status, cx)
            }
        }
    }

    fn reset(&self, at: NodeRef, _: Reset, cx: &mut Context) {
        self.retries.set(0);
        at.reset_children(cx);
    }

    fn state(&self, _: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        visitor.cell(&self.retries);
    }
}
