//! An action that is used as a question, and so must not keep a reactive parent waiting.
//!
//! It is RUNNING until its first answer. For as long as every tick then reaches it, it gives its
//! latest answer, and asks again in the background. A tick that passes it by makes it forget.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::node::{Behavior, Kind, Next, NodeRef, Outcome, Reset};
use super::{Action, Context, Status};
use crate::base::{StateVisitor, Time};

pub(super) fn polled(action: impl Action + 'static, period: Duration) -> Kind {
    Kind::other(PolledNode {
        action: RefCell::new(action),
        period,
        is_asking: Cell::new(false),
        answer: Cell::new(None),
        last_tick: Cell::new(0),
    })
}

struct PolledNode<T> {
    action: RefCell<T>,
    /// From an answer to the next question.
    period: Duration,
    is_asking: Cell<bool>,
    /// Whether the latest answer was SUCCESS, and when it came.
    answer: Cell<Option<(bool, Time)>>,
    last_tick: Cell<u64>,
}

impl<T: Action> PolledNode<T> {
    fn forget(&self, cx: &mut Context) {
        self.answer.set(None);
        if self.is_asking.take() {
            self.action.borrow_mut().on_halted(cx);
        }
    }
}

impl<T: Action> Behavior for PolledNode<T> {
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        cx.node = at.node.id;
        let tick = cx.traces.ticks;
        if self.last_tick.replace(tick) + 1 != tick && !at.is_running() {
            self.forget(cx);
        }
        let due = self.answer.get().map_or(cx.now, |(_, time)| time + self.period);
        let was_asking = self.is_asking.take();
        if was_asking || cx.now >= due {
            let mut action = self.action.borrow_mut();
            match if was_asking { action.on_running(cx)? } else { action.on_start(cx)? } {
                Status::Running => self.is_asking.set(true),
                Status::Success => {
                    cx.traces.clear_reason(at.node.id);
                    self.answer.set(Some((true, cx.now)));
                }
                Status::Failure | Status::Skipped => self.answer.set(Some((false, cx.now))),
            }
        } else {
            cx.wake_at(due);
        }
        Ok(Next::Answer(self.answer.get().map_or(Status::Running, |(holds, _)| holds.into())))
    }

    fn reset(&self, at: NodeRef, _: Reset, cx: &mut Context) {
        cx.node = at.node.id;
        self.forget(cx);
    }

    fn state(&self, _: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        // A question that was halted is simply asked again.
        if visitor.is_place() {
            return;
        }
        visitor.cell(&self.is_asking);
        visitor.cell_as(&self.answer, |visitor, answer| {
            visitor.option(answer, Default::default, |visitor, (holds, time)| {
                visitor.field(holds);
                visitor.since(time, self.period);
            });
        });
        visitor.cell_as(&self.last_tick, |visitor, tick| visitor.seen(tick, cx.traces.ticks));
        self.action.borrow_mut().state(cx, visitor);
    }
}
