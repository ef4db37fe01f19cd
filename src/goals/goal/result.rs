//! When to ask for a goal's result.
//!
//! A request stays open at the server until the goal ends, and then every copy is answered at
//! once, which can push another client's reply out of its queue. So it is repeated only with cause.

use std::time::Duration;

use crate::base::Time;
use crate::goals::retry::{Retry, SHORT_PAUSE};

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(64);

/// A reason to ask again.
#[derive(Clone, Copy, Debug)]
pub(super) enum ResultPrompt {
    /// The status says that the goal has ended.
    Ended,
    /// The server may be a new process, which the first requests may not reach.
    Restart,
    /// One more reply would settle the matter.
    Doubt,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ResultRequest {
    pub retry: Retry,
    /// How many more requests there is cause for.
    pub owed: u8,
}

impl ResultRequest {
    pub fn new(now: Time) -> Self {
        Self { retry: Retry::new(now, FIRST_PAUSE, LONGEST_PAUSE), owed: 1 }
    }

    pub fn is_repeat(&self) -> bool {
        self.retry.attempts > 0
    }

    pub fn note_attempt(&mut self, now: Time) {
        self.retry.note_attempt(now);
        self.owed = self.owed.saturating_sub(1);
    }

    /// Asks again by `due`, and a few more times if no result comes.
    pub fn repeat(&mut self, cause: ResultPrompt, due: Time) {
        let (times, pause) = match cause {
            ResultPrompt::Ended => (3, Duration::from_secs(1)),
            ResultPrompt::Restart => (5, SHORT_PAUSE),
            ResultPrompt::Doubt => (1, SHORT_PAUSE),
        };
        self.retry.due = if self.owed > 0 { self.retry.due.min(due) } else { due };
        self.retry.pause = pause;
        self.owed = self.owed.max(times);
    }
}
