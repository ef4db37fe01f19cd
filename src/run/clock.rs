//! The three times of a run, and how they follow from a steady clock and `/clock`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::Time;

/// A longer step of `/clock` is a change of its source, and no passing of time.
const LONGEST_STEP: Duration = Duration::from_secs(24 * 3600);
/// For this long after a jump back, the clock that was left may speak again.
const RIVALRY: Duration = Duration::from_secs(2);
/// How long an erratic clock keeps its warning up.
const WARNING_TIME: Duration = Duration::from_secs(10);

/// One moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Now {
    /// For all that concerns other processes, which live on whether or not a simulation pauses.
    pub wall: Time,
    /// For the tree. It passes as ROS time does, but never goes back.
    pub tree: Time,
    /// For stamps, in nanoseconds. A simulation has none before its first `/clock`.
    pub ros: Option<i64>,
}

pub(crate) enum Clock {
    Real,
    Simulated(SimulatedTime),
}

#[derive(Default)]
pub(crate) struct SimulatedTime {
    latest: Option<i64>,
    passed: Time,
    /// The value that the last jump back left, and the wall time of that jump.
    left: Option<(i64, Time)>,
    erratic_at: Option<Time>,
}

impl Clock {
    pub fn new(use_sim_time: bool) -> Self {
        if use_sim_time { Self::Simulated(SimulatedTime::default()) } else { Self::Real }
    }

    /// The moment at which the steady clock says `wall`, and the system's clock `system`.
    pub fn at(&self, wall: Time, system: i64) -> Now {
        match self {
            Self::Real => Now { wall, tree: wall, ros: Some(system) },
            Self::Simulated(time) => Now { wall, tree: time.passed, ros: time.latest },
        }
    }

    /// Takes a message of `/clock`. Neither the first one nor a jump is a passing of time.
    ///
    /// Two publishers make the clock jump back and forth: 5, 900, 6, 901. A return to the later
    /// one counts from where that was left, so 901 is a step of 1.
    pub fn set(&mut self, ros: i64, wall: Time) {
        let Self::Simulated(time) = self else { return };
        let Some(before) = time.latest.replace(ros) else { return };
        let left = time.left.filter(|(_, at)| wall < *at + RIVALRY).map(|(left, _)| left);
        if ros < before {
            time.left = Some((before, wall));
            if left.is_some() {
                time.erratic_at = Some(wall);
            }
            return;
        }
        let from = left.filter(|left| (before..=ros).contains(left)).unwrap_or(before);
        match Time(ros).since(Time(from)) {
            step if step <= LONGEST_STEP => time.passed += step,
            _ => time.erratic_at = Some(wall),
        }
    }

    /// Whether `/clock` has lately jumped as one publisher would not make it.
    pub fn is_erratic(&self, wall: Time) -> bool {
        let Self::Simulated(time) = self else { return false };
        time.erratic_at.is_some_and(|at| wall < at + WARNING_TIME)
    }

    pub fn is_real(&self) -> bool {
        matches!(self, Self::Real)
    }

    /// The wall time at which the tree's `time` will have come, unless that is up to `/clock`.
    pub fn wall_time_of(&self, time: Time, now: Now) -> Option<Time> {
        let left = time.0.saturating_sub(now.tree.0).max(0);
        (left == 0 || self.is_real()).then(|| Time(now.wall.0.saturating_add(left)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simulated_time_passes_only_forwards() {
        let mut clock = Clock::new(true);
        assert_eq!(clock.at(Time::ZERO, 7).ros, None);
        for (ros, tree) in [(1000, 0), (1005, 5), (1005, 5), (20, 5), (23, 8)] {
            clock.set(ros, Time::ZERO);
            let now = clock.at(Time::ZERO, 7);
            assert_eq!((now.ros, now.tree), (Some(ros), Time(tree)));
        }
        assert!(!clock.is_erratic(Time::ZERO));
        let now = clock.at(Time(100), 7);
        assert_eq!(clock.wall_time_of(Time(8), now), Some(now.wall));
        assert_eq!(clock.wall_time_of(Time(9), now), None);
    }

    #[test]
    fn a_second_clock_neither_races_nor_stops_the_time() {
        let step = Duration::from_millis(10);
        let bag = Time::from_secs(1.7e9).since(Time::ZERO);
        let mut clock = Clock::new(true);
        let mut wall = Time::ZERO;
        for round in 0..300 {
            wall += step;
            clock.set(wall.0, wall);
            if (100..150).contains(&round) {
                clock.set((wall + bag).0, wall);
            }
        }
        let passed = clock.at(wall, 0).tree.secs_since(Time::ZERO);
        assert!((2.9..=3.0).contains(&passed), "{passed}");
        assert!(clock.is_erratic(wall));
        assert!(!clock.is_erratic(wall + WARNING_TIME));
    }
}
