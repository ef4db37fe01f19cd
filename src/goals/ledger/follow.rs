//! What the ledger does for a node that keeps its place: it holds a goal back until its start is
//! on record, and tells how a goal ended that was cancelled or inherited.

use super::Ledger;
use super::inheritance::LEFT_BEHIND;
use crate::goals::goal::{Goal, GoalOrigin};
use crate::goals::{GoalId, Progress, Route};

impl Ledger {
    /// A goal that is held does not leave.
    pub fn set_held(&mut self, id: GoalId, is_held: bool) {
        if let Some(goal) = self.goals.iter_mut().find(|goal| goal.id == id) {
            goal.is_held = is_held;
        }
    }

    /// Has the goal's outcome reported, even once it is unwanted.
    pub fn follow(&mut self, id: GoalId) {
        if let Some(goal) = self.goals.iter_mut().find(|goal| goal.id == id) {
            goal.is_followed = true;
        }
    }

    /// Follows a goal of an earlier tree or process. It is cancelled if it runs, and its server is
    /// asked for its result.
    pub fn recall(&mut self, id: GoalId, route: Route) {
        self.sweep();
        if self.goals.iter().all(|goal| goal.id != id) {
            let Some(server) = self.servers.get(&route.server) else { return };
            self.goals.push(Goal::stray(id, route, LEFT_BEHIND, server, &self.outbox));
            self.outbox.record_changes += 1;
        }
        if let Some(goal) = self.goals.iter_mut().find(|goal| goal.id == id) {
            goal.origin = GoalOrigin::EarlierTree;
            goal.is_followed = true;
        }
    }

    /// The route of a goal that is yet to leave, or may be running.
    pub fn route_of(&self, id: GoalId) -> Option<&Route> {
        let goal = self.goals.iter().find(|goal| goal.id == id && !goal.is_closed());
        goal.map(|goal| &goal.route)
    }

    /// Whether the goal's server is there, and says that it works on and is not cancelling it.
    pub fn is_seen_active(&self, id: GoalId) -> bool {
        let server = self.route_of(id).and_then(|route| self.servers.get(&route.server));
        server.is_some_and(|server| server.is_ready && server.listings.has(id, Progress::Active))
    }
}
