//! Notices a server that gets goals much faster than a robot could act on them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

/// So many goals within this time are a storm. Replanning at 5 Hz is none.
const STORM_GOALS: usize = 24;
const STORM_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Storms(IndexMap<String, RecentGoals>);

#[derive(Default)]
struct RecentGoals {
    sent_at: VecDeque<Instant>,
    /// The name of the node that sent the last one.
    node: String,
    /// When the storm was last seen to rage.
    raged_at: Option<Instant>,
}

impl RecentGoals {
    fn is_storm(&self, now: Instant) -> bool {
        self.raged_at.is_some_and(|at| now < at + STORM_TIME)
    }
}

impl Storms {
    /// Counts a goal that `node` has sent, and tells whether a storm begins with it.
    pub fn note(&mut self, server: &str, node: &str, now: Instant) -> bool {
        self.0.retain(|_, goals| goals.sent_at.back().is_some_and(|at| now < *at + STORM_TIME));
        let goals = self.0.entry(server.to_owned()).or_default();
        let was_storm = goals.is_storm(now);
        goals.sent_at.push_back(now);
        let oldest = (goals.sent_at.len() >= STORM_GOALS).then(|| goals.sent_at.pop_front());
        if oldest.flatten().is_some_and(|oldest| now < oldest + STORM_TIME) {
            goals.raged_at = Some(now);
        }
        if !was_storm {
            node.clone_into(&mut goals.node);
        }
        goals.is_storm(now) && !was_storm
    }

    pub fn warnings(&self, now: Instant) -> impl Iterator<Item = String> {
        let rate = STORM_GOALS as u64 / STORM_TIME.as_secs();
        self.0.iter().filter(move |(_, goals)| goals.is_storm(now)).map(move |(server, goals)| {
            let node = &goals.node;
            format!(
                "a storm of goals on {server}: {node} starts again {rate} times a second or more"
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lasting_high_rate_on_one_server_is_a_storm_and_it_begins_once() {
        let start = Instant::now();
        let mut storms = Storms::default();
        let mut begun = 0;
        for step in 0..140 {
            let now = start + Duration::from_millis(70) * step;
            begun += u32::from(storms.note("/drive", "Drive", now));
            if step % 3 == 0 {
                assert!(!storms.note("/plan", "Plan", now));
            }
        }
        assert_eq!(begun, 1);
        let warnings: Vec<_> = storms.warnings(start + Duration::from_secs(10)).collect();
        assert!(matches!(&warnings[..], [only] if only.contains("/drive: Drive")), "{warnings:?}");
        assert_eq!(storms.warnings(start + Duration::from_secs(13)).count(), 0);
    }
}
