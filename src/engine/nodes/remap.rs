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
        registry.built_in(NodeKind::Decorator, NodeModel::new(id), move |_| {
            Kind::Remap(Remap::new(on_success, on_failure, on_skipped))
        });
    }
}

impl Behavior for Remap {
    #[inline(always)]
    fn enter(&self, _: Place, _: &mut Context) -> Outcome {
        Ok(Step::Tick(0))
    }

    #[inline(always)]
    fn resume(&self, at: Place, reply: Reply, cx: &mut Context) -> Outcome {
        if reply.status == Status::Running {
            return Ok(Step::Answer(Status::Running));
        }
        if reply.status == Status::Skipped {
            return Ok(Step::Answer(self.on_skipped));
        }
        at.child(0).reset(cx);
        if reply.status == Status::Failure {
            return Ok(Step::Answer(self.on_failure));
        }
        if self.on_success == Status::Failure {
            at.blame(cx);
        }
        Ok(Step::Answer(self.on_success))
    }
}
