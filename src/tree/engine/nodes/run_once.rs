//! `RunOnce`, which lets its child finish once. Then it is SKIPPED, or repeats the result.

use super::prelude::*;

struct RunOnce {
    then_skip: Setting<bool>,
    /// Outlasts a halt.
    result: Cell<Option<Status>>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("RunOnce").port(Port::input("then_skip").default(true));
    registry.built_in(NodeKind::Decorator, model, |node| {
        Kind::other(RunOnce { then_skip: Setting::new(node, "then_skip"), result: Cell::new(None) })
    });
}

impl Behavior for RunOnce {
    #[inline(always)]
    fn enter(&self, _: NodeRef, cx: &mut Context) -> Outcome {
        Ok(match self.result.get() {
            None => Next::Tick(0),
            Some(_) if self.then_skip.get(cx).unwrap_or(true) => Next::Answer(Status::Skipped),
            Some(result) => Next::Answer(result),
        })
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        self.result.set(Some(reply.status).filter(|status| status.is_finished()));
        at.pass_up(reply.status, cx)
    }

    fn state(&self, _: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        visitor.cell_as(&self.result, |visitor, result| {
            visitor.option(result, || Status::Success, StateVisitor::field);
        });
    }
}
