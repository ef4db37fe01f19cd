//! `Serve`, which ticks its child for a client's goal, and fails while it has none.
//!
//! It answers SUCCESS when the child does. The child's FAILURE, a skip and an error below it are
//! FAILURE. A halt leaves the goal executing. All that it knows is its [`GoalSource`]'s to keep.

use super::catch_error::{describe_error, tick_child};
use super::prelude::*;
use crate::base::Diagnostic;
use crate::tree::NodeId;

/// The goals of one action, as `Serve` sees them.
pub(crate) trait GoalSource: Send {
    /// Whether it is a goal's turn, and if so whether that goal is new.
    fn turn(&self, cx: &mut Context) -> Option<GoalTurn>;

    /// Gives the child of a new goal what it needs.
    fn begin(&self, cx: &mut Context);

    /// Calls `tick`, which gives the goal's end if it has come. Tells whether the work is to
    /// start afresh instead.
    fn serve(
        &self,
        cx: &mut Context,
        tick: &mut dyn FnMut(&mut Context) -> Option<WorkEnd>,
    ) -> bool;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GoalTurn {
    New,
    Begun,
}

/// How the nodes that work for a goal have ended, with the reason.
pub(crate) enum WorkEnd {
    Success,
    Failure(String),
    Skipped,
    Error(String),
}

/// What a manifest with served actions adds to a load.
pub(crate) trait ServeHooks: Send + Sync {
    /// The goals for this `Serve` node. Without them, errors have been reported.
    fn bind_node(&self, node: &mut NodeBuilder, action: &str) -> Option<Box<dyn GoalSource>>;

    /// Binds the actions whose goals run a whole tree.
    fn bind_root(&self, root: &mut NodeBuilder);
}

struct Serve(Box<dyn GoalSource>);

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("Serve")
        .describe("Ticks its child for a client's goal, and fails while it has none")
        .port(Port::input("action").describe("An entry of a manifest's `serve`"));
    registry.built_in(NodeKind::Decorator, model, |node| {
        node.flow.rule = FlowRule::gate(Some(Status::Failure));
        let action = node.port_text("action").unwrap_or_default().trim();
        let options = node.assembly.options;
        let source = match &options.serve {
            Some(hooks) => hooks.bind_node(node, action),
            None if options.allow_unknown => None,
            None => {
                let error = Diagnostic::error(format!("no manifest serves `{action:.60}`"))
                    .with_help("declare it under a manifest's `serve`");
                node.report(error.at(&node.port_span("action")));
                None
            }
        };
        source.map_or_else(super::placeholder, |source| Kind::other(Serve(source)))
    });
}

/// Names the node where the failure of `at` began, and explains it if it can.
fn describe_failure(at: NodeRef, cx: &Context) -> String {
    let cause = at.cause().node;
    let name = |id: NodeId| cx.traces.outline.as_ref().map_or("", |all| all.node(id).name());
    let given = || cx.traces.reasons.get(&cause.id).filter(|text| !text.is_empty()).cloned();
    match cause.kind.behavior().explain(cx.blackboard, cx.now).or_else(given) {
        Some(why) => format!("{}: {why}", name(cause.id)),
        None => format!("{} failed", name(cause.id)),
    }
}

impl Behavior for Serve {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let Some(turn) = self.0.turn(cx) else {
            // A pause has brought back the work for a goal that has ended meanwhile.
            if at.child(0).is_running() {
                at.child(0).start_afresh(cx);
            }
            cx.traces.set_reason(at.node.id, "no goal");
            return at.finish(Status::Failure, cx);
        };
        cx.traces.clear_reason(at.node.id);
        let mut answer = Status::Failure;
        let begins_again = self.0.serve(cx, &mut |cx| {
            // A halt earlier in this tick may have met an error, which is not this goal's.
            let earlier = cx.traces.error.take();
            if turn == GoalTurn::New {
                at.child(0).start_afresh(cx);
                self.0.begin(cx);
            }
            let status = tick_child(at, cx);
            let failure =
                (status == Some(Status::Failure)).then(|| describe_failure(at.child(0), cx));
            if status != Some(Status::Running) || cx.traces.error.is_some() {
                at.reset_children(cx);
            }
            let end = match (std::mem::replace(&mut cx.traces.error, earlier), failure, status) {
                (Some((culprit, error)), ..) => WorkEnd::Error(describe_error(culprit, &error, cx)),
                (None, Some(why), _) => WorkEnd::Failure(why),
                (None, None, Some(Status::Running)) => {
                    answer = Status::Running;
                    return None;
                }
                (None, None, Some(Status::Success)) => {
                    answer = Status::Success;
                    WorkEnd::Success
                }
                (None, None, _) => WorkEnd::Skipped,
            };
            cx.forget_places_below(at.node.id);
            if let WorkEnd::Failure(why) | WorkEnd::Error(why) = &end {
                cx.traces.set_reason(at.node.id, why);
            }
            Some(end)
        });
        if begins_again { at.yield_now(cx) } else { Ok(Next::Answer(answer)) }
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
