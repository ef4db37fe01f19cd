//! Nav2's `RoundRobin`: a fallback that starts after the child that it last finished with.
//!
//! It fails once every child has failed or been skipped in a row. Without `wrap_around` it also
//! fails once its last child has finished, whatever that answers.

use super::prelude::*;

struct RoundRobin {
    wraps: Setting<bool>,
    /// Outlasts a SUCCESS, so that each recovery tries something new.
    position: Cell<usize>,
    failures: Cell<usize>,
    skips: Cell<usize>,
}

pub(super) fn register(registry: &mut Registry) {
    let model =
        NodeModel::new("RoundRobin").describe("Gives each child a turn until one succeeds").port(
            Port::input("wrap_around").default(true).describe("Whether the first follows the last"),
        );
    registry.built_in(NodeKind::Control, model, |node| {
        node.flow.rule = FlowRule::FirstChild;
        Kind::other(RoundRobin {
            wraps: Setting::new(node, "wrap_around"),
            position: Cell::new(0),
            failures: Cell::new(0),
            skips: Cell::new(0),
        })
    });
}

impl Behavior for RoundRobin {
    #[inline(always)]
    fn enter(&self, _: NodeRef, _: &mut Context) -> Outcome {
        self.skips.set(0);
        Ok(Next::Tick(self.position.get()))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        if reply.status == Status::Running {
            return Ok(Next::Answer(Status::Running));
        }
        self.position.set((reply.index + 1) % at.child_count());
        let is_over = self.position.get() == 0 && !self.wraps.get(cx)?;
        if reply.status == Status::Success && !is_over {
            self.failures.set(0);
            return at.finish(Status::Success, cx);
        }
        at.child(reply.index).reset(cx);
        let count = if reply.status == Status::Skipped { &self.skips } else { &self.failures };
        count.set(count.get() + 1);
        if self.failures.get() + self.skips.get() < at.child_count() && !is_over {
            return Ok(Next::Tick(self.position.get()));
        }
        self.reset(at, Reset::Halted, cx);
        if reply.status == Status::Success {
            at.blame(cx);
        }
        let all_skipped = self.skips.get() == at.child_count();
        Ok(Next::Answer(if all_skipped { Status::Skipped } else { Status::Failure }))
    }

    fn reset(&self, at: NodeRef, why: Reset, cx: &mut Context) {
        if why != Reset::Skipped {
            self.position.set(0);
            self.failures.set(0);
        }
        at.reset_children(cx);
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        at.child_index(&self.position, visitor);
        visitor.cell(&self.failures);
    }
}
