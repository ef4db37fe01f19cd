//! Lets a subscription's messages gather in the middleware, so that one wake-up takes several.

use std::thread;
use std::time::{Duration, Instant};

/// rclrs does not tell when a queue is empty, so after a pause it is drained for this part of one.
const DRAINING_SHARE: u32 = 8;
/// It is also drained for as long as messages follow each other this closely.
const BACKLOG_GAP: Duration = Duration::from_millis(1);

pub(super) struct Batching {
    pause: Duration,
    drains_until: Instant,
}

impl Batching {
    /// With a `pause` of zero, nothing waits.
    pub fn new(pause: Duration) -> Self {
        Self { pause, drains_until: Instant::now() }
    }

    /// Sleeps if the message at hand is the first of a batch.
    pub fn let_gather(&mut self) {
        if self.pause.is_zero() {
            return;
        }
        let now = Instant::now();
        self.drains_until = if now > self.drains_until {
            thread::sleep(self.pause);
            Instant::now() + self.pause / DRAINING_SHARE
        } else {
            self.drains_until.max(now + BACKLOG_GAP)
        };
    }
}
