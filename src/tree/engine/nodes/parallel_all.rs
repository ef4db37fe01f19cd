//! `ParallelAll`, which waits for every child and fails if `max_failures` or more have failed.

use super::parallel::{AnswerCounts, count_port, has_finished, threshold};
use super::prelude::*;

struct ParallelAll {
    max_failures: Setting<i32>,
    /// The port as it was read for this tick.
    limit: Cell<usize>,
    tally: Cell<AnswerCounts>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("ParallelAll").port(Port::input("max_failures").default(1));
    registry.built_in(NodeKind::Control, model, |node| {
        node.flow.rule = FlowRule::Together { successes: node.element.child_count() };
        let max_failures = count_port(node, "max_failures");
        Kind::other(ParallelAll { max_failures, limit: Cell::new(0), tally: Cell::default() })
    });
}

impl ParallelAll {
    fn proceed(&self, at: NodeRef, from: usize, cx: &mut Context) -> Outcome {
        let children = at.child_count();
        if let Some(next) = (from..children).find(|index| !has_finished(at.child(*index))) {
            return Ok(Next::Tick(next));
        }
        let AnswerCounts { successes, failures, skips } = self.tally.get();
        if skips == children {
            return Ok(Next::Answer(Status::Skipped));
        }
        if successes + failures + skips < children {
            return Ok(Next::Answer(Status::Running));
        }
        self.tally.take();
        at.finish((failures < self.limit.get()).into(), cx)
    }
}

impl Behavior for ParallelAll {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        self.limit.set(threshold("max_failures", self.max_failures.get(cx)?, at.child_count())?);
        self.tally.set(AnswerCounts { skips: 0, ..self.tally.get() });
        self.proceed(at, 0, cx)
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        AnswerCounts::count(&self.tally, reply.status);
        self.proceed(at, reply.index + 1, cx)
    }

    fn reset(&self, at: NodeRef, _: Reset, cx: &mut Context) {
        self.tally.take();
        at.reset_children(cx);
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        AnswerCounts::state(&self.tally, at.child_count(), visitor);
    }
}
