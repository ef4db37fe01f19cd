//! When to repeat a request whose reply may have been lost.

use std::time::Duration;

use crate::base::{State, StateVisitor, Time};

/// How long a reply gets before it is asked for again, once it is known to be due.
pub(super) const SHORT_PAUSE: Duration = Duration::from_millis(250);
/// Servers answer a moment before or after they update their books. A denial, a refusal, or a
/// status that contradicts a reply is believed only if it still stands after this long.
pub(super) const SETTLING: Duration = Duration::from_millis(100);
const LONGEST_CANCEL_PAUSE: Duration = Duration::from_secs(8);
/// No rule tells more attempts apart.
pub(super) const MOST_ATTEMPTS: u8 = 8;

/// A schedule whose pauses double, up to a limit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Retry {
    pub due: Time,
    /// Counted up to [`MOST_ATTEMPTS`].
    pub attempts: u8,
    pub pause: Duration,
    longest_pause: Duration,
}

impl Retry {
    pub fn new(due: Time, pause: Duration, longest_pause: Duration) -> Self {
        Self { due, attempts: 0, pause, longest_pause }
    }

    /// The schedule of a cancel.
    pub fn cancel(due: Time) -> Self {
        Self::new(due, SHORT_PAUSE, LONGEST_CANCEL_PAUSE)
    }

    /// Notes an attempt, and schedules the next.
    pub fn note_attempt(&mut self, now: Time) {
        self.due = now + self.pause;
        self.pause = (self.pause * 2).min(self.longest_pause);
        self.attempts = (self.attempts + 1).min(MOST_ATTEMPTS);
    }

    /// Tries again by `due` at the latest.
    pub fn hurry(&mut self, due: Time) {
        self.due = self.due.min(due);
    }
}

impl State for Retry {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { due, attempts, pause, longest_pause } = self;
        visitor.deadline(due);
        visitor.field(attempts);
        visitor.field(pause);
        visitor.field(longest_pause);
    }
}
