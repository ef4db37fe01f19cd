//! Cancels goals on behalf of a node that has not sent them.

use super::{EndpointId, Requests, Target, Ticket};

impl Requests {
    /// Ends the runs whose goals are for the server of `endpoint`.
    pub fn cancel_all_on(&mut self, endpoint: EndpointId) {
        let Some(Target::Action(route)) = self.connection(endpoint).map(|to| &to.target) else {
            return;
        };
        let goals = self.ledger.goals_for(route.server).map(Ticket::Goal);
        let runs: Vec<_> = goals.filter(|ticket| self.is_pending(*ticket)).collect();
        self.has_outcome |= !runs.is_empty();
        for ticket in runs {
            self.end(ticket, "another node cancelled it");
        }
    }
}
