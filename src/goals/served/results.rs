//! The results of one action's goals, which are kept for clients that ask late.

use std::collections::VecDeque;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::ListedGoal;
use crate::base::{Time, Value};
use crate::goals::GoalId;

pub(super) const MAX_KEPT: usize = 10_000;
/// How many of them the status lists. That is more than can end at once.
pub(super) const MAX_LISTED: usize = 128;
/// How long a client gets to ask for a result before its server goes away.
const TIME_TO_ASK: Duration = Duration::from_millis(300);

#[derive(Clone, Debug, Default)]
pub(super) struct KeptResults {
    /// In the order in which they ended.
    pub goals: VecDeque<EndedGoal>,
    pub ids: FxHashSet<GoalId>,
}

#[derive(Clone, Debug)]
pub(super) struct EndedGoal {
    pub listed: ListedGoal,
    /// Its place in the order of acceptance.
    pub number: u64,
    pub result: Value,
    pub ended_at: Time,
    pub expires_at: Time,
    /// Whether a client has yet to ask for the result.
    pub is_awaited: bool,
}

impl KeptResults {
    pub fn has(&self, id: GoalId) -> bool {
        self.ids.contains(&id)
    }

    pub fn find(&mut self, id: GoalId) -> Option<&mut EndedGoal> {
        self.ids.get(&id)?;
        self.goals.iter_mut().rfind(|goal| goal.listed.id == id)
    }

    pub fn keep(&mut self, goal: EndedGoal) {
        if self.goals.len() >= MAX_KEPT {
            self.drop_oldest();
        }
        self.ids.insert(goal.listed.id);
        self.goals.push_back(goal);
    }

    /// Forgets the results whose time is up, and tells whether any is left.
    pub fn expire(&mut self, now: Time) -> bool {
        while self.goals.front().is_some_and(|goal| goal.expires_at <= now) {
            self.drop_oldest();
        }
        !self.goals.is_empty()
    }

    pub fn listed(&self) -> impl Iterator<Item = &EndedGoal> {
        self.goals.iter().skip(self.goals.len().saturating_sub(MAX_LISTED))
    }

    /// Until when a client may be just about to ask.
    pub fn awaited_until(&self, now: Time) -> Option<Time> {
        let mut recent =
            self.goals.iter().rev().take_while(|goal| now < goal.ended_at + TIME_TO_ASK);
        recent.find(|goal| goal.is_awaited).map(|goal| goal.ended_at + TIME_TO_ASK)
    }

    fn drop_oldest(&mut self) {
        if let Some(oldest) = self.goals.pop_front() {
            self.ids.remove(&oldest.listed.id);
        }
    }
}
