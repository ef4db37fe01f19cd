//! `CatchError`, which answers as its child does. An error below it halts the child, and is FAILURE.

use super::prelude::*;
use crate::tree::engine::walk;
use crate::tree::{NodeId, Slot};

struct CatchError {
    message: Option<Slot>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("CatchError")
        .describe("Turns an error below it into FAILURE")
        .port(Port::output("message").describe("The text of the error"));
    registry.built_in(NodeKind::Decorator, model, |node| {
        node.flow.rule = FlowRule::FirstChild;
        Kind::other(CatchError { message: node.output("message") })
    });
}

/// Ticks the only child in a walk of its own, since an error ends the walk that meets it.
pub(super) fn tick_child(at: NodeRef, cx: &mut Context) -> Option<Status> {
    let observed = cx.traces.to_catch.iter().find(|(catcher, ..)| *catcher == at.node.id);
    if let Some((_, node, error)) = observed.cloned() {
        cx.traces.report(node, error);
        return None;
    }
    let outer = cx.traces.catcher.replace(at.node.id);
    let answer = walk::tick(at.nodes, at.node.first_child as usize, cx);
    cx.traces.catcher = outer;
    answer
}

pub(super) fn describe_error(culprit: NodeId, error: &NodeError, cx: &Context) -> String {
    let name = cx.traces.outline.as_ref().map_or("", |outline| outline.node(culprit).name());
    format!("{name}: {error}")
}

impl Behavior for CatchError {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        cx.traces.clear_reason(at.node.id);
        // A halt earlier in this tick may have met an error, which is not this node's to catch.
        let earlier = cx.traces.error.take();
        let answer = tick_child(at, cx).unwrap_or(Status::Failure);
        if answer.is_finished() || cx.traces.error.is_some() {
            at.reset_children(cx);
        }
        let Some((culprit, error)) = std::mem::replace(&mut cx.traces.error, earlier) else {
            return Ok(Next::Answer(answer));
        };
        // The work has failed, and going on with it would meet the same error.
        cx.forget_places_below(at.node.id);
        let text = describe_error(culprit, &error, cx);
        cx.traces.set_reason(at.node.id, &text);
        if let Some(slot) = self.message {
            cx.set(slot, text);
        }
        Ok(Next::Answer(Status::Failure))
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
