//! `Script`, which runs its code and succeeds, and `ScriptCondition`, which answers as its code does.

use super::Constant;
use super::prelude::*;
use crate::base::{Diagnostic, Time};
use crate::tree::Blackboard;
use crate::tree::engine::port::Code;

struct ScriptAction(Code);
struct ScriptCondition(Code);

pub(super) fn register(registry: &mut Registry) {
    let model = |id| NodeModel::new(id).port(Port::input("code"));
    registry.built_in(NodeKind::Action, model("Script"), |node| {
        node.flow.rule = FlowRule::Always(Status::Success);
        // Groot2 saves a script that is not filled in yet like this, and such a file runs.
        if node.port_text("code") == Some("") {
            node.report(Diagnostic::warning("`code` is empty").with_help("write a script"));
            return Kind::Constant(Constant(Status::Success));
        }
        Kind::other(ScriptAction(Code::new(node, "code")))
    });
    registry.built_in(NodeKind::Condition, model("ScriptCondition"), |node| {
        Kind::other(ScriptCondition(Code::new(node, "code")))
    });
}

impl Behavior for ScriptAction {
    #[inline(always)]
    fn enter(&self, _: NodeRef, cx: &mut Context) -> Outcome {
        self.0.run(cx).map(|()| Next::Answer(Status::Success))
    }

    fn state(&self, _: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        self.0.state(visitor);
    }
}

impl Behavior for ScriptCondition {
    #[inline(always)]
    fn enter(&self, _: NodeRef, cx: &mut Context) -> Outcome {
        self.0.test(cx).map(|holds| Next::Answer(holds.into()))
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        self.0.explain(blackboard, now)
    }

    fn state(&self, _: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        self.0.state(visitor);
    }
}
