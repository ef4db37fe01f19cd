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

/// What a node does in a tick. Any child that it does not tick is halted.
pub(crate) enum Choice {
    Answer(Status),
    Child(usize),
}

/// A node that ticks one child at most.
pub(crate) trait Stepwise: Send {
    fn enter(&self, visit: Visit, cx: &mut Context) -> Result<Choice, NodeError>;

    /// The child has succeeded or failed. Gives the node's answer.
    fn finish(&self, status: Status, cx: &mut Context) -> Result<Status, NodeError>;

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
        let status = match self.0.enter(visit, cx)? {
            Choice::Answer(status) => status,
            Choice::Child(chosen) => {
                for other in (0..at.child_count()).filter(|other| *other != chosen) {
                    at.child(other).reset(cx);
                }
                return Ok(Next::Tick(chosen));
            }
        };
        if status == Status::Failure {
            at.blame(cx);
        }
        at.finish(status, cx)
    }

    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        cx.node = at.node.id;
        if !reply.status.is_finished() {
            return Ok(Next::Answer(reply.status));
        }
        let status = self.0.finish(reply.status, cx)?;
        at.finish(status, cx)
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        self.0.explain(blackboard, now)
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
