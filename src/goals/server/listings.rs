//! Which of our goals the status topic lists as running.

use std::collections::BTreeMap;

use crate::goals::{GoalId, Progress};

/// Nothing says which publishers have died, so the one that has been quiet longest makes way.
const MAX_PUBLISHERS: usize = 8;

/// The last word of each publisher. Two servers can share a name, and one's end of a goal says
/// nothing of the other's.
#[derive(Clone, Debug, Default)]
pub(in crate::goals) struct Listings {
    pub(super) by_publisher: Vec<(u64, BTreeMap<GoalId, Progress>)>,
}

impl Listings {
    pub fn replace(&mut self, publisher: u64, running: BTreeMap<GoalId, Progress>) {
        self.by_publisher.retain(|(other, _)| *other != publisher);
        if running.is_empty() {
            return;
        }
        if self.by_publisher.len() == MAX_PUBLISHERS {
            self.by_publisher.remove(0);
        }
        self.by_publisher.push((publisher, running));
    }

    pub fn ids(&self) -> impl Iterator<Item = GoalId> {
        self.by_publisher.iter().flat_map(|(_, running)| running.keys().copied())
    }

    /// What each publisher that lists `goal` lists besides.
    pub fn besides(&self, goal: GoalId) -> Vec<(u64, Vec<(GoalId, Progress)>)> {
        let listing = self.by_publisher.iter().filter(|(_, running)| running.contains_key(&goal));
        let others = listing.map(|(publisher, running)| {
            let others = running.iter().filter(|(id, _)| **id != goal);
            (*publisher, others.map(|(id, progress)| (*id, *progress)).collect())
        });
        others.collect()
    }

    /// Whether any publisher says this of the goal.
    pub fn has(&self, goal: GoalId, progress: Progress) -> bool {
        self.by_publisher.iter().any(|(_, running)| running.get(&goal) == Some(&progress))
    }
}
