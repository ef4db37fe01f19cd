//! `Precondition`, which starts its child only if `if` holds, and otherwise answers `else`.

use super::prelude::*;
use crate::base::Time;
use crate::tree::Blackboard;
use crate::tree::engine::port::Code;

struct Precondition {
    test: Code,
    otherwise: Setting<Status>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("Precondition")
        .port(Port::input("if"))
        .port(Port::input("else").default("FAILURE"));
    registry.built_in(NodeKind::Decorator, model, |node| {
        let test = Code::new(node, "if");
        let otherwise = Setting::new(node, "else");
        node.flow.rule = FlowRule::gate(otherwise.fixed());
        Kind::other(Precondition { test, otherwise })
    });
}

impl Behavior for Precondition {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let otherwise = self.otherwise.get(cx)?;
        let holds = at.child(0).is_running()
            || match self.test.test(cx) {
                Err(error) if error.is_no_data() => false,
                result => result?,
            };
        Ok(if holds { Next::Tick(0) } else { Next::Answer(otherwise) })
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        self.test.explain(blackboard, now)
    }

    fn state(&self, _: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        self.test.state(visitor);
    }
}
