//! The traits for nodes of one's own, and how the engine drives them.

mod tidy;

use std::cell::{Cell, RefCell};
use std::time::Duration;

pub(super) use self::tidy::TidyAction;
use super::node::{Behavior, Kind, Next, NodeRef, Outcome, Reply, Reset};
use super::polled::polled;
use super::{Context, NodeState, Status};
use crate::base::{StateVisitor, Time};
use crate::tree::{Blackboard, NodeError};

/// A leaf that answers a question. It can neither write nor answer RUNNING.
pub trait Condition: Send {
    /// Whether the condition holds.
    fn check(&mut self, cx: &Context) -> Result<bool, NodeError>;

    /// Called at the start of every tick, whether or not the tick reaches the node, if its
    /// factory called [`observe_every_tick`](super::NodeBuilder::observe_every_tick).
    fn observe(&mut self, _cx: &Context) -> Result<(), NodeError> {
        Ok(())
    }

    /// Says why the last answer was what it was. Only monitors ask, and only on a change.
    fn explain(&self, _blackboard: &Blackboard, _now: Time) -> Option<String> {
        None
    }

    /// Lists the fields that change, so that a tree with this node can be saved, restored and
    /// hashed. A node that has none implements this with an empty body.
    fn state(&mut self, _cx: &Context, visitor: &mut StateVisitor) {
        visitor.opaque::<Self>();
    }
}

/// A leaf that does something, perhaps over many ticks. No method may block.
///
/// An action that answered RUNNING either finishes or is halted, exactly once.
pub trait Action: Send {
    /// Starts the work.
    fn on_start(&mut self, cx: &mut Context) -> Result<Status, NodeError>;

    /// Looks after work that was still running at the last tick.
    fn on_running(&mut self, cx: &mut Context) -> Result<Status, NodeError>;

    /// Stops work that is still running.
    fn on_halted(&mut self, cx: &mut Context);

    /// Takes up work that was halted by a pause, or below a `Resumable`, perhaps in an earlier
    /// process. By default it starts again.
    fn on_resumed(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        self.on_start(cx)
    }

    /// As [`Condition::state`].
    fn state(&mut self, _cx: &Context, visitor: &mut StateVisitor) {
        visitor.opaque::<Self>();
    }
}

/// A node that decides whether its one child is ticked, and what the child's answer means.
pub trait Decorator: Send {
    /// Gives `None` to tick the child. With an answer, a running child is halted instead.
    fn before_child(&mut self, _cx: &mut Context) -> Result<Option<Status>, NodeError> {
        Ok(None)
    }

    /// Turns the child's answer into the node's. Anything but RUNNING halts a running child.
    fn after_child(&mut self, _cx: &mut Context, child: Status) -> Result<Status, NodeError> {
        Ok(child)
    }

    /// Called when the node is halted while it runs, after its child has been.
    fn on_halted(&mut self, _cx: &mut Context) {}

    /// As [`Condition::state`].
    fn state(&mut self, _cx: &Context, visitor: &mut StateVisitor) {
        visitor.opaque::<Self>();
    }
}

pub(super) fn condition(condition: impl Condition + 'static) -> Kind {
    Kind::other(ConditionNode(RefCell::new(condition)))
}

pub(super) fn action(
    action: impl Action + 'static,
    keeps_result: bool,
    poll: Option<Duration>,
) -> Kind {
    if let Some(period) = poll {
        return polled(action, period);
    }
    Kind::other(ActionNode {
        action: RefCell::new(action),
        keeps_result,
        is_resumed: Cell::new(false),
    })
}

pub(super) fn decorator(decorator: impl Decorator + 'static) -> Kind {
    Kind::other(DecoratorNode(RefCell::new(decorator)))
}

struct ConditionNode<T>(RefCell<T>);

impl<T: Condition> Behavior for ConditionNode<T> {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        cx.node = at.node.id;
        Ok(Next::Answer(self.0.borrow_mut().check(cx)?.into()))
    }

    fn observe(&self, cx: &Context) -> Result<(), NodeError> {
        self.0.borrow_mut().observe(cx)
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        self.0.borrow().explain(blackboard, now)
    }

    fn state(&self, _: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        if !visitor.is_place() {
            self.0.borrow_mut().state(cx, visitor);
        }
    }
}

struct ActionNode<T> {
    action: RefCell<T>,
    /// Whether it repeats its result, and does not start again, until its parent resets it.
    keeps_result: bool,
    /// It has been halted, and counts as running only because its place has been restored.
    is_resumed: Cell<bool>,
}

impl<T: Action> ActionNode<T> {
    #[cold]
    fn take_up(&self, at: NodeRef, cx: &mut Context) -> Result<Status, NodeError> {
        // After an error it has not started, and so is not to be halted.
        let status = self.action.borrow_mut().on_resumed(cx).inspect_err(|_| at.release());
        self.is_resumed.set(false);
        status
    }
}

impl<T: Action> Behavior for ActionNode<T> {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        cx.node = at.node.id;
        Ok(Next::Answer(match at.state() {
            NodeState::Running if self.is_resumed.get() => self.take_up(at, cx)?,
            NodeState::Running => self.action.borrow_mut().on_running(cx)?,
            NodeState::Success if self.keeps_result => Status::Success,
            _ => {
                cx.traces.clear_reason(at.node.id);
                self.action.borrow_mut().on_start(cx)?
            }
        }))
    }

    fn reset(&self, at: NodeRef, why: Reset, cx: &mut Context) {
        if why == Reset::Halted && !self.is_resumed.take() {
            cx.node = at.node.id;
            self.action.borrow_mut().on_halted(cx);
        }
    }

    fn state(&self, at: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        if !visitor.is_place() {
            visitor.cell(&self.is_resumed);
            self.action.borrow_mut().state(cx, visitor);
        } else if visitor.is_restoring() {
            self.is_resumed.set(at.is_running());
        }
    }
}

struct DecoratorNode<T>(RefCell<T>);

impl<T: Decorator> Behavior for DecoratorNode<T> {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        cx.node = at.node.id;
        let answer = self.0.borrow_mut().before_child(cx)?;
        answer.map_or(Ok(Next::Tick(0)), |status| at.finish(status, cx))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        cx.node = at.node.id;
        match (reply.status, self.0.borrow_mut().after_child(cx, reply.status)?) {
            (Status::Running, Status::Running) => Ok(Next::Answer(Status::Running)),
            (child, status) => {
                if status == Status::Failure && child != Status::Failure {
                    at.blame(cx);
                }
                at.finish(status, cx)
            }
        }
    }

    fn reset(&self, at: NodeRef, why: Reset, cx: &mut Context) {
        at.reset_children(cx);
        if why == Reset::Halted {
            cx.node = at.node.id;
            self.0.borrow_mut().on_halted(cx);
        }
    }

    fn state(&self, _: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        self.0.borrow_mut().state(cx, visitor);
    }
}
