//! The node's three times, read together.

use std::time::{Duration, Instant, SystemTime};

use crate::base::Time;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Now {
    /// For all that concerns other processes, which live on whether or not a simulation pauses.
    pub wall: Instant,
    /// For the tree. It passes as ROS time does, but never goes back.
    pub tree: Time,
    /// For stamps, in nanoseconds.
    pub ros: i64,
}

pub(crate) enum Clock {
    Real { origin: Instant },
    Simulated { latest: Option<i64>, passed: Time },
}

impl Clock {
    pub fn new(use_sim_time: bool) -> Self {
        match use_sim_time {
            true => Self::Simulated { latest: None, passed: Time::ZERO },
            false => Self::Real { origin: Instant::now() },
        }
    }

    pub fn now(&self) -> Now {
        let wall = Instant::now();
        match *self {
            Self::Real { origin } => {
                let ros = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
                Now { wall, tree: Time::ZERO + (wall - origin), ros }
            }
            Self::Simulated { latest, passed } => {
                Now { wall, tree: passed, ros: latest.unwrap_or(0) }
            }
        }
    }

    /// Takes a message of `/clock`. Neither the first one nor a jump back is a passing of time.
    pub fn set(&mut self, ros: i64) {
        if let Self::Simulated { latest, passed } = self {
            let step = latest.replace(ros).map_or(0, |before| ros.saturating_sub(before));
            *passed = Time(passed.0.saturating_add(step.max(0)));
        }
    }

    pub fn has_started(&self) -> bool {
        !matches!(self, Self::Simulated { latest: None, .. })
    }

    pub fn is_real(&self) -> bool {
        matches!(self, Self::Real { .. })
    }

    /// When `time` will have come, unless only a message of `/clock` can bring it.
    pub fn instant_of(&self, time: Time, now: Now) -> Option<Instant> {
        let left = time.0.saturating_sub(now.tree.0).max(0) as u64;
        (left == 0 || self.is_real()).then(|| now.wall + Duration::from_nanos(left))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simulated_time_passes_only_forwards() {
        let mut clock = Clock::new(true);
        assert!(!clock.has_started());
        for (ros, tree) in [(1000, 0), (1005, 5), (1005, 5), (20, 5), (23, 8)] {
            clock.set(ros);
            assert_eq!((clock.now().ros, clock.now().tree), (ros, Time(tree)));
        }
        let now = clock.now();
        assert_eq!(clock.instant_of(Time(8), now), Some(now.wall));
        assert_eq!(clock.instant_of(Time(9), now), None);
    }
}
