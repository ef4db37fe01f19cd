//! Nav2's `RoundRobin`: a fallback that starts after the child that it last finished with.
//!
//! It fails once every child has failed or been skipped in a row.

use super::prelude::*;

#[derive(Default)]
struct RoundRobin {
    /// Outlasts a SUCCESS, so that each recovery tries something new.
    position: Cell<usize>,
    failures: Cell<usize>,
    skips: Cell<usize>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("RoundRobin").describe("Gives each child a turn until one succeeds");
    registry.built_in(NodeKind::Control, model, |node| {
        node.flow.rule = Rule::FirstChild;
        Kind::other(RoundRobin::default())
    });
}

impl Behavior for RoundRobin {
    fn enter(&self, _: NodeRef, _: &mut Context) -> Outcome {
        self.skips.set(0);
        Ok(Next::Tick(self.position.get()))
    }

    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        if reply.status == Status::Running {
            return Ok(Next::Answer(Status::Running));
        }
        self.position.set((reply.index + 1) % at.child_count());
        if reply.status == Status::Success {
            self.failures.set(0);
            return at.finish(Status::Success, cx);
        }
        at.child(reply.index).reset(cx);
        let count = if reply.status == Status::Failure { &self.failures } else { &self.skips };
        count.set(count.get() + 1);
        if self.failures.get() + self.skips.get() < at.child_count() {
            return Ok(Next::Tick(self.position.get()));
        }
        self.reset(at, Reset::Halted, cx);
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
