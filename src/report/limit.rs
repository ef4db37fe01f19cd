//! A bound on how often something may happen.

use std::time::Instant;

/// A token bucket, which saves up for a burst of two seconds.
pub(super) struct RateLimit {
    per_second: f64,
    tokens: f64,
    filled: Instant,
}

const BURST_SECONDS: f64 = 2.0;

impl RateLimit {
    pub(super) fn per_second(per_second: f64) -> Self {
        Self { per_second, tokens: per_second * BURST_SECONDS, filled: Instant::now() }
    }

    /// Whether something of that cost may happen now. A large cost is paid off afterwards.
    pub(super) fn admits(&mut self, cost: usize, now: Instant) -> bool {
        let earned = now.duration_since(self.filled).as_secs_f64() * self.per_second;
        self.tokens = (self.tokens + earned).min(self.per_second * BURST_SECONDS);
        self.filled = now;
        let is_admitted = self.tokens >= 1.0;
        if is_admitted {
            self.tokens -= cost as f64;
        }
        is_admitted
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_burst_is_followed_by_the_steady_rate() {
        let mut limit = RateLimit::per_second(10.0);
        let start = Instant::now();
        let mut admitted = |now| (0..100).filter(|_| limit.admits(1, now)).count();
        assert_eq!(admitted(start), 20);
        assert_eq!(admitted(start + Duration::from_secs(1)), 10);
        assert_eq!(admitted(start + Duration::from_secs(100)), 20);
    }
}
