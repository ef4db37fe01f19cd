//! Nav2's `PipelineSequence`, which keeps ticking the earlier children while a later one runs.
//!
//! A child that succeeds is not reset. Any FAILURE, or the last child's SUCCESS, ends them all.

use super::prelude::*;

#[derive(Default)]
struct PipelineSequence {
    /// The last child that has been reached. Only it, or a later one, stops a tick by RUNNING.
    furthest: Cell<usize>,
    skips: Cell<usize>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("PipelineSequence")
        .describe("Ticks the earlier children again while a later one runs");
    registry.built_in(NodeKind::Control, model, |node| {
        node.flow.rule =
            FlowRule::InOrder { proceed: Status::Success, start: Start::Remembered, yields: false };
        Kind::other(PipelineSequence::default())
    });
}

impl Behavior for PipelineSequence {
    #[inline(always)]
    fn enter(&self, _: NodeRef, _: &mut Context) -> Outcome {
        self.skips.set(0);
        Ok(Next::Tick(0))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        self.skips.set(self.skips.get() + usize::from(reply.status == Status::Skipped));
        let status = match reply.status {
            Status::Running if reply.index >= self.furthest.get() => {
                self.furthest.set(reply.index);
                return Ok(Next::Answer(Status::Running));
            }
            Status::Failure => Status::Failure,
            _ if reply.index + 1 < at.child_count() => return Ok(Next::Tick(reply.index + 1)),
            _ if self.skips.get() == at.child_count() => Status::Skipped,
            _ => Status::Success,
        };
        self.furthest.set(0);
        at.finish(status, cx)
    }

    fn reset(&self, at: NodeRef, _: Reset, cx: &mut Context) {
        self.furthest.set(0);
        at.reset_children(cx);
    }

    fn state(&self, _: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        visitor.cell(&self.furthest);
    }
}
