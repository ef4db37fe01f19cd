//! Nodes that keep all their state on the blackboard, and need to know whether they start afresh.

use super::node::{Behavior, Kind, Next, NodeRef, Outcome, Reply};
use super::{Context, Status};
use crate::base::{StateVisitor, Time};
use crate::tree::{Blackboard, NodeError};

/// How a tick finds a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visit {
    /// It has never been ticked, or has been reset since.
    Fresh,
    Again,
    ChildRuns,
}

/// A leaf, or a node with one child.
pub(crate) trait Stepwise: Send {
    /// Gives `None` to tick the child. With an answer, a running child is halted instead.
    fn enter(&self, visit: Visit, cx: &mut Context) -> Result<Option<Status>, NodeError>;

    /// The child has succeeded or failed, and so does the node.
    fn finish(&self, status: Status, cx: &mut Context) -> Result<(), NodeError>;

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String>;
}

pub(super) fn stepwise(node: impl Stepwise + 'static) -> Kind {
    Kind::other(StepwiseNode(node))
}

struct StepwiseNode<T>(T);

impl<T: Stepwise> Behavior for StepwiseNode<T> {
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        cx.node = at.node.id;
        cx.traces.clear_reason(at.node.id);
        let visit = match at.child_count() {
            _ if at.is_fresh() => Visit::Fresh,
            1.. if at.child(0).is_running() => Visit::ChildRuns,
            _ => Visit::Again,
        };
        let Some(status) = self.0.enter(visit, cx)? else { return Ok(Next::Tick(0)) };
        if status == Status::Failure {
            at.blame(cx);
        }
        at.finish(status, cx)
    }

    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        cx.node = at.node.id;
        if reply.status.is_finished() {
            self.0.finish(reply.status, cx)?;
        }
        at.pass_up(reply.status, cx)
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        self.0.explain(blackboard, now)
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
