//! The decorators that only give their child's answer another meaning.

use super::prelude::*;

pub(crate) struct Remap {
    on_success: Status,
    on_failure: Status,
    on_skipped: Status,
}

impl Remap {
    pub const UNCHANGED: Self = Self::new(Status::Success, Status::Failure, Status::Skipped);

    const fn new(on_success: Status, on_failure: Status, on_skipped: Status) -> Self {
        Self { on_success, on_failure, on_skipped }
    }
}

pub(super) fn register(registry: &mut Registry) {
    use Status::{Failure, Running, Skipped, Success};
    for (id, on_success, on_failure, on_skipped) in [
        ("Inverter", Failure, Success, Skipped),
        ("ForceSuccess", Success, Success, Skipped),
        ("ForceFailure", Failure, Failure, Skipped),
        ("KeepRunningUntilFailure", Running, Failure, Running),
    ] {
        registry.built_in(NodeKind::Decorator, NodeModel::new(id), move |node| {
            node.flow.rule = FlowRule::Remaps { on_success, on_failure, on_skipped };
            Kind::Remap(Remap::new(on_success, on_failure, on_skipped))
        });
    }
}

impl InOrder for Remap {
    #[inline(always)]
    fn answer(
        &self,
        at: NodeRef,
        child: NodeRef,
        reply: Reply,
        cx: &mut Context,
    ) -> Option<Status> {
        if reply.status == Status::Running {
            return Some(Status::Running);
        }
        if reply.status == Status::Skipped {
            return Some(self.on_skipped);
        }
        child.release();
        if reply.status == Status::Failure {
            return Some(self.on_failure);
        }
        if self.on_success == Status::Failure {
            at.blame(cx);
        }
        Some(self.on_success)
    }

    fn state(&self, _: NodeRef, _: &mut StateVisitor) {}
}
