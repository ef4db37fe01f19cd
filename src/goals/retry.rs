//! When to repeat a request whose reply may have been lost.

use std::time::Duration;

use crate::base::Time;

/// A schedule whose pauses double, up to a limit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Retry {
    pub due: Time,
    pub attempts: u32,
    pause: Duration,
    longest_pause: Duration,
}

impl Retry {
    pub fn new(due: Time, pause: Duration, longest_pause: Duration) -> Self {
        Self { due, attempts: 0, pause, longest_pause }
    }

    /// Whether to send the request now. If so, the next attempt is scheduled.
    pub fn fire(&mut self, now: Time) -> bool {
        let is_due = now >= self.due;
        if is_due {
            self.due = now + self.pause;
            self.pause = (self.pause * 2).min(self.longest_pause);
            self.attempts = self.attempts.saturating_add(1);
        }
        is_due
    }

    /// Tries again by `due` at the latest, and then after `pause`.
    pub fn hurry(&mut self, due: Time, pause: Duration) {
        self.due = self.due.min(due);
        self.pause = pause;
    }
}
