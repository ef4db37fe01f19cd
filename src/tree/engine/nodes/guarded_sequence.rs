//! A `Sequence` under `recheck_guards`.
//!
//! Its leading conditions are checked on every tick. After them it resumes at its running child.

use super::prelude::*;

struct GuardedSequence {
    guards: usize,
    /// The child after the guards to resume at.
    position: Cell<usize>,
    /// Whether any child before `position` has succeeded.
    has_worked: Cell<bool>,
    /// Whether any guard has held in this tick.
    has_held: Cell<bool>,
}

/// A sequence whose first `guards` children are conditions.
pub(crate) fn guarded_sequence(guards: usize) -> Kind {
    Kind::other(GuardedSequence {
        guards,
        position: Cell::new(guards),
        has_worked: Cell::new(false),
        has_held: Cell::new(false),
    })
}

impl GuardedSequence {
    fn finish(&self, at: NodeRef, status: Status, cx: &mut Context) -> Outcome {
        self.reset(at, Reset::Halted, cx);
        Ok(Next::Answer(status))
    }
}

impl Behavior for GuardedSequence {
    #[inline(always)]
    fn enter(&self, _: NodeRef, _: &mut Context) -> Outcome {
        self.has_held.set(false);
        Ok(Next::Tick(0))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        let succeeded = match reply.status {
            Status::Running => return Ok(Next::Answer(Status::Running)),
            Status::Failure => return self.finish(at, Status::Failure, cx),
            status => status == Status::Success,
        };
        let mut next = reply.index + 1;
        if reply.index < self.guards {
            at.child(reply.index).reset(cx);
            self.has_held.set(self.has_held.get() || succeeded);
            if next == self.guards {
                next = self.position.get();
            }
        } else {
            self.has_worked.set(self.has_worked.get() || succeeded);
            self.position.set(next);
        }
        if next < at.child_count() {
            return Ok(Next::Tick(next));
        }
        let any_succeeded = self.has_held.get() || self.has_worked.get();
        self.finish(at, if any_succeeded { Status::Success } else { Status::Skipped }, cx)
    }

    fn reset(&self, at: NodeRef, _: Reset, cx: &mut Context) {
        self.position.set(self.guards);
        self.has_worked.set(false);
        at.reset_children(cx);
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        visitor.cell_as(&self.position, |visitor, next| visitor.index(next, at.child_count() + 1));
        visitor.cell(&self.has_worked);
        visitor.scratch(&self.has_held);
    }
}
