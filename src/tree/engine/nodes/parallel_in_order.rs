//! The `Parallel` of version 3, which counts its children's results from the left on every tick.
//!
//! A child that finished in an earlier tick counts only when its turn comes, so the running
//! children before it are still ticked.

use super::parallel::{AnswerCounts, has_finished, threshold};
use super::prelude::*;
use crate::tree::NodeState;

struct ParallelInOrder {
    success_count: Setting<i32>,
    failure_count: Setting<i32>,
    /// The counts as they were read for this tick.
    limits: Cell<AnswerCounts>,
    /// The results that this tick has passed.
    tally: Cell<AnswerCounts>,
}

pub(super) fn parallel_in_order(success_count: Setting<i32>, failure_count: Setting<i32>) -> Kind {
    Kind::other(ParallelInOrder {
        success_count,
        failure_count,
        limits: Cell::default(),
        tally: Cell::default(),
    })
}

impl ParallelInOrder {
    /// Counts a child's answer, and gives the node's own if that decides it.
    fn count(&self, status: Status, children: usize) -> Option<Status> {
        AnswerCounts::count(&self.tally, status);
        let (tally, limits) = (self.tally.get(), self.limits.get());
        let decides = match status {
            Status::Success => tally.successes == limits.successes,
            Status::Failure => {
                tally.failures == limits.failures || tally.failures + limits.successes > children
            }
            Status::Running | Status::Skipped => false,
        };
        decides.then_some(status)
    }

    fn proceed(&self, at: NodeRef, from: usize, cx: &mut Context) -> Outcome {
        for index in from..at.child_count() {
            let child = at.child(index);
            if !has_finished(child) {
                return Ok(Next::Tick(index));
            }
            let status = Status::from(child.state() == NodeState::Success);
            if let Some(answer) = self.count(status, at.child_count()) {
                return at.finish(answer, cx);
            }
        }
        Ok(Next::Answer(Status::Running))
    }
}

impl Behavior for ParallelInOrder {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let children = at.child_count();
        self.limits.set(AnswerCounts {
            successes: threshold("success_threshold", self.success_count.get(cx)?, children)?,
            failures: threshold("failure_threshold", self.failure_count.get(cx)?, children)?,
            skips: 0,
        });
        self.tally.take();
        self.proceed(at, 0, cx)
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        match self.count(reply.status, at.child_count()) {
            Some(answer) => at.finish(answer, cx),
            None => self.proceed(at, reply.index + 1, cx),
        }
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
