//! Notices when ticks can change nothing, so that the timer's thread need not wake for each.
//!
//! No tick is left out. Those of a lull are run late and together, each with its own time, before
//! anything else happens. So counts, rules and the record are as if each had been punctual.

use std::time::Duration;

use super::{Effect, Runner};
use crate::base::{Glance, Time};

/// After so many ticks without news, and at each doubling, the state is compared across a tick.
const FIRST_GLANCE: u64 = 16;
/// How long the ticks that are owed may take, since an emergency has to wait for them.
const LONGEST_ARREARS: Duration = Duration::from_micros(200);

#[derive(Default)]
pub(crate) struct Lull {
    evidence: LullEvidence,
    /// How many ticks are known to fit into [`LONGEST_ARREARS`].
    affordable: u32,
}

/// All that has been seen since the last news.
#[derive(Default)]
struct LullEvidence {
    ticks: u64,
    glance: Option<Glance>,
    /// When a tick left the state as it was.
    began: Option<Time>,
    ends: Option<Time>,
}

impl Lull {
    /// Takes note of an input that `runner` has had.
    pub fn note(&mut self, is_news: bool, effects: &[Effect], runner: &mut Runner) {
        let seen = &mut self.evidence;
        let now = runner.now().tree;
        let is_idle = |effect: &Effect| matches!(effect, Effect::Ticked(Ok(_)) | Effect::Observe);
        if is_news || !effects.iter().all(is_idle) || seen.ends.is_some_and(|end| now >= end) {
            *seen = LullEvidence::default();
            if effects.iter().any(|effect| matches!(effect, Effect::Loaded(_))) {
                self.affordable = 0;
            }
        } else if seen.began.is_none() && matches!(effects, [Effect::Ticked(_), ..]) {
            seen.ticks += 1;
            if let Some(before) = seen.glance.take() {
                if runner.glance() == Some(before) {
                    seen.began = Some(now);
                    seen.ends = runner.wake_up();
                }
            } else if seen.ticks >= FIRST_GLANCE && seen.ticks.is_power_of_two() {
                seen.glance = runner.glance();
            }
        }
    }

    /// The tree time at which the present lull began.
    pub fn began(&self) -> Option<Time> {
        self.evidence.began
    }

    /// How many of the timer's ticks may be owed.
    pub fn slack(&self) -> u32 {
        self.began().map_or(0, |_| self.affordable.max(1))
    }

    /// Learns from the time that `count` owed ticks have taken.
    pub fn note_arrears(&mut self, count: u32, took: Duration) {
        self.affordable = match took <= LONGEST_ARREARS {
            true => self.affordable.max(count.saturating_mul(2)),
            false => count / 2,
        };
    }
}
