//! A goal's way from its arrival to its place among the others.

use std::sync::Arc;

use super::{
    Conflict, Ending, GoalTree, MAX_WAITING, NewGoalPolicy, Offer, Rejection, ServedGoal,
    ServedGoals, ServedJob, ServedStage,
};
use crate::base::Time;
use crate::goals::GoalId;

impl ServedGoals {
    /// Whether the goals that are here leave room for this one.
    pub fn admit(&self, offer: &Offer, id: GoalId) -> Result<(), Rejection> {
        if self.knows(&offer.action, id) {
            return Err(Rejection::RepeatedId);
        }
        let mut waiting = 0;
        for goal in self.live.iter().filter(|goal| goal.is_open()) {
            if goal.offer.action != offer.action {
                if (goal.offer.runs_trees || offer.runs_trees) && !offer.is_exclusive {
                    return Err(Rejection::Excluded(Arc::clone(&goal.offer.action)));
                }
            } else if offer.policy == NewGoalPolicy::Reject {
                return Err(Rejection::Busy);
            } else if !goal.is_current() {
                waiting += 1;
            }
        }
        if waiting < MAX_WAITING { Ok(()) } else { Err(Rejection::Full) }
    }

    /// Takes on a goal that has been [admitted](Self::admit). It disturbs no other goal until it is
    /// [ready](Self::make_ready).
    pub fn accept(&mut self, offer: &Offer, job: ServedJob) {
        self.accepted += 1;
        let offer = offer.clone();
        let number = self.accepted;
        self.live.push(ServedGoal {
            job,
            offer,
            number,
            stage: ServedStage::Loading,
            ..Default::default()
        });
    }

    /// Gives an accepted goal what has been worked out for it.
    pub fn revise(&mut self, job: ServedJob) {
        if let Some(goal) = self.find(job.id) {
            goal.job = job;
            goal.stage = ServedStage::Loading;
        }
    }

    /// Why an accepted goal may not run, if its action is exclusive.
    pub fn conflict(&self, id: GoalId) -> Option<Conflict> {
        let index = self.live.iter().position(|goal| goal.job.id == id)?;
        let new = Some(&self.live[index]).filter(|new| new.offer.is_exclusive)?;
        self.live[..index].iter().filter(|old| old.is_open()).find_map(|old| {
            if old.offer.action != new.offer.action {
                return Some(Conflict::OtherAction(Arc::clone(&old.offer.action)));
            }
            let (running, wanted) = old.job.tree.as_ref().zip(new.job.tree.as_ref())?;
            (old.is_current() && running != wanted).then_some(Conflict::OtherTree)
        })
    }

    /// Has an accepted goal wait for the data that its keys need.
    pub fn await_data(&mut self, id: GoalId, deadline: Time) {
        if let Some(goal) = self.find(id) {
            goal.stage = ServedStage::Lacking(deadline);
        }
    }

    /// The goals that wait for data, each with its action and its deadline.
    pub fn lacking(&self) -> impl Iterator<Item = (&Arc<str>, &ServedJob, Time)> {
        self.live.iter().filter_map(|goal| match goal.stage {
            ServedStage::Lacking(deadline) => Some((&goal.offer.action, &goal.job, deadline)),
            _ => None,
        })
    }

    /// The accepted goal has all that it needs to run, so its action's policy applies.
    pub fn make_ready(&mut self, id: GoalId) {
        let is_it =
            |goal: &ServedGoal| goal.job.id == id && matches!(goal.stage, ServedStage::Loading);
        let Some(index) = self.live.iter().position(is_it) else { return };
        let (older, [new, ..]) = self.live.split_at_mut(index) else { return };
        new.stage = ServedStage::Waiting;
        if !matches!(new.offer.policy, NewGoalPolicy::Replace | NewGoalPolicy::Update) {
            return;
        }
        for old in older.iter_mut().filter(|old| old.offer.action == new.offer.action) {
            let is_same_work = new.offer.policy == NewGoalPolicy::Update
                && old.is_current()
                && old.job.tree == new.job.tree;
            if is_same_work && old.has_begun {
                new.stage = ServedStage::Current;
                new.has_begun = true;
                new.has_taken_over = true;
                new.caused = std::mem::take(&mut old.caused);
            }
            old.stop(Ending::Replaced, "a new goal has taken its place");
        }
    }

    /// The goals that wait for `tree` to be loaded, oldest first.
    pub fn loading(&self, tree: &GoalTree) -> Vec<GoalId> {
        let waits = |goal: &&ServedGoal| {
            matches!(goal.stage, ServedStage::Loading) && goal.job.tree.as_ref() == Some(tree)
        };
        self.live.iter().filter(waits).map(|goal| goal.job.id).collect()
    }
}
