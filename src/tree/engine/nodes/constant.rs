//! `AlwaysSuccess` and `AlwaysFailure`, and the stand-in for a node that cannot run.

use super::prelude::*;

pub(crate) struct Constant(pub Status);

pub(super) fn register(registry: &mut Registry) {
    for (id, status) in [("AlwaysSuccess", Status::Success), ("AlwaysFailure", Status::Failure)] {
        let factory = move |node: &mut NodeBuilder| {
            node.flow.rule = FlowRule::Always(status);
            Kind::Constant(Constant(status))
        };
        registry.built_in(NodeKind::Action, NodeModel::new(id), factory);
    }
}

impl Behavior for Constant {
    #[inline(always)]
    fn enter(&self, _: NodeRef, _: &mut Context) -> Outcome {
        Ok(Next::Answer(self.0))
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}

struct Placeholder;

/// What stands for a node that is defined elsewhere, in a tree that is only checked or drawn.
pub(crate) fn placeholder() -> Kind {
    Kind::other(Placeholder)
}

impl Behavior for Placeholder {
    #[inline(always)]
    fn enter(&self, _: NodeRef, _: &mut Context) -> Outcome {
        Err(NodeError::new("this node is not defined"))
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
