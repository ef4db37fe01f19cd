//! When a new goal may leave, and what becomes of the one that it replaces.

use super::Ledger;
use crate::base::Time;
use crate::goals::goal::{Goal, GoalOrigin, GoalStage, Interest};
use crate::goals::{Route, ServerId};

impl Ledger {
    /// Sends the goals whose time has come, oldest first.
    pub(super) fn send_queued_goals(&mut self) {
        for index in 0..self.goals.len() {
            let is_due = self.departure(&self.goals[index]).is_some_and(|at| at <= self.outbox.now);
            let goal = &mut self.goals[index];
            if is_due && let Some(server) = self.servers.get_mut(&goal.route.server) {
                goal.depart(server, &mut self.outbox);
                self.outbox.record_changes += 1;
            }
        }
    }

    /// Whether a goal is wanted, and has yet to leave.
    pub fn has_queued_goals(&self) -> bool {
        self.goals.iter().any(Goal::is_queued)
    }

    /// When a queued goal can leave, unless news lets it go sooner. Its server has to be ready.
    pub(super) fn departure(&self, goal: &Goal) -> Option<Time> {
        if !goal.is_queued() || goal.is_held {
            return None;
        }
        let server = self.servers.get(&goal.route.server).filter(|server| server.is_ready)?;
        let rested_at = server.last_end.map(|end| end + self.outbox.gap);
        let free_at = self.holds(&goal.route).chain(rested_at).fold(self.outbox.now, Time::max);
        Some(server.goals.room_at(free_at, false))
    }

    /// Until when each thing that may still command the route's resource holds it.
    fn holds(&self, route: &Route) -> impl Iterator<Item = Time> {
        let goals = self.goals.iter().filter_map(move |goal| {
            let until = goal.holds_until()?;
            let holds_its_server = goal.origin != GoalOrigin::ThisTree;
            let is_in_the_way = route.shares(&goal.route.resource)
                || (holds_its_server && self.commands(goal.route.server, route));
            is_in_the_way.then_some(until)
        });
        let checks = self.servers.values().filter_map(move |server| {
            let check = server.check.as_ref()?;
            let is_in_the_way = check.resources.iter().any(|other| route.shares(other))
                || self.commands(server.id, route);
            let is_guessing = server.guesses().next().is_some();
            is_in_the_way.then_some(if is_guessing {
                check.guesses_until
            } else {
                check.hold_until
            })
        });
        goals.chain(checks)
    }

    /// Whether the present tree says that `server` may command what `route` does.
    ///
    /// An earlier tree may have had other names. If it drove `base` through `/drive`, and this
    /// one gives `/drive` and `/dock` the resource `wheels`, both wait for its goal.
    fn commands(&self, server: ServerId, route: &Route) -> bool {
        let is_shared = |other: &Route| other.server == server && route.shares(&other.resource);
        server == route.server || self.routes.iter().any(is_shared)
    }

    /// Whether the goal was replaced by one that is no longer of use.
    pub(super) fn has_lost_successor(&self, goal: &Goal) -> bool {
        matches!(goal.interest, Interest::Replaced { by, .. } if !self.wants(by))
    }

    /// Cancels a replaced goal once its successor is over, or has run beside it for too long.
    pub(super) fn follow_successor(&mut self, index: usize) {
        let Interest::Replaced { by, .. } = self.goals[index].interest else { return };
        let is_lost = self.has_lost_successor(&self.goals[index]);
        let is_accepted =
            |goal: &Goal| matches!(goal.stage, GoalStage::Live | GoalStage::Over { .. });
        let has_taken_over = self.goals.iter().any(|goal| goal.id == by && is_accepted(goal));
        let goal = &mut self.goals[index];
        let outbox = &mut self.outbox;
        if is_lost {
            goal.release("the goal that replaced it is over", outbox);
        } else if has_taken_over && let Interest::Replaced { until, .. } = &mut goal.interest {
            let until = *until.get_or_insert(outbox.now + outbox.halt_timeout);
            if outbox.now >= until {
                goal.release("it kept running beside the goal that replaced it", outbox);
            }
        }
    }
}
