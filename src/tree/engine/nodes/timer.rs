//! A stopwatch on tree time, for the nodes that wait.

use std::time::Duration;

use super::prelude::*;
use crate::base::Time;

#[derive(Default)]
pub(super) struct Timer {
    start: Cell<Time>,
    length: Cell<Duration>,
}

impl Timer {
    pub fn start(&self, length: Duration, cx: &Context) {
        self.start.set(cx.now);
        self.length.set(length);
    }

    pub fn length(&self) -> Duration {
        self.length.get()
    }

    pub fn deadline(&self, cx: &Context) -> Time {
        // A clock that jumps back, as when a simulation restarts, restarts the wait.
        self.start.set(self.start.get().min(cx.now));
        self.start.get() + self.length.get()
    }

    /// Whether the time is up. If not, a tick is requested for when it is.
    pub fn has_expired(&self, cx: &Context) -> bool {
        let deadline = self.deadline(cx);
        if cx.now < deadline {
            cx.wake_at(deadline);
        }
        cx.now >= deadline
    }

    /// A timer that is not `in_use` is started afresh before it is next read.
    pub fn state(&self, in_use: bool, visitor: &mut StateVisitor) {
        visitor.hashed_if(in_use, |visitor| {
            visitor.cell(&self.length);
            visitor.cell_as(&self.start, |visitor, start| visitor.since(start, self.length()));
        });
    }
}
