//! What a replay needs of the monitor's worker, which it calls with no thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Worker;
use crate::report::queue::{At, Gauges};
use crate::report::structure::Structure;
use crate::report::{Picture, Sink};
use crate::tree::Outline;

impl Worker {
    pub(in crate::report) fn for_replay(sink: Box<dyn Sink>, gauges: Arc<Gauges>) -> Self {
        let mut worker = Self::new(sink, gauges);
        worker.events.is_replay = true;
        worker
    }

    /// In replays, one tree is always the same instance, from whichever keyframe they begin.
    pub(super) fn describe(&self, outline: &Outline) -> Structure {
        let mut structure = Structure::of(outline);
        if self.events.is_replay {
            structure.instance = structure.shape();
        }
        structure
    }

    /// The time by which findings come and go. A replay has its own, or any run would be a storm.
    pub(super) fn instant_of(&self, at: At) -> Instant {
        match self.events.is_replay {
            true => self.origin + Duration::from_nanos(at.now.max(0).unsigned_abs()),
            false => Instant::now(),
        }
    }

    pub(in crate::report) fn structure(&self) -> &Arc<Structure> {
        &self.run.structure
    }

    pub(in crate::report) fn picture(&mut self) -> Picture {
        self.values.collect();
        self.at = self.present();
        Picture {
            structure: Arc::clone(&self.run.structure),
            snapshot: self.snapshot(false),
            blackboard: self.values.summary.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::goals::Prefix;
    use crate::report::queue::Report;
    use crate::run::{GoalNews, GoalPhase};

    fn problems_after_goals(nanoseconds_apart: i64) -> Vec<String> {
        let no_sinks: Vec<Box<dyn Sink>> = Vec::new();
        let mut worker = Worker::for_replay(Box::new(no_sinks), Arc::default());
        for count in 0..30_i64 {
            let news = GoalNews {
                id: Prefix::default().goal(count.unsigned_abs()),
                node: None,
                server: "/drive".into(),
                resource: "".into(),
                phase: GoalPhase::Sent,
            };
            worker.take(Report::Goal(At { tick: 0, now: count * nanoseconds_apart }, news));
        }
        worker.picture().snapshot.problems
    }

    #[test]
    fn a_replay_judges_a_storm_by_its_own_time() {
        assert!(problems_after_goals(1_000_000_000).is_empty());
        assert!(problems_after_goals(10_000_000)[0].contains("storm"));
    }
}
