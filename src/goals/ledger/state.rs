//! The list of the ledger's state.

use super::Ledger;
use crate::base::{State, StateVisitor};
use crate::goals::goal::Goal;
use crate::goals::outbox::Outbox;
use crate::goals::server::Server;
use crate::goals::state::visit_map;
use crate::goals::{Command, GoalReport};

impl State for Ledger {
    /// Times that are listed after this count from the ledger's, which is the wall time.
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { prefix, dead_prefixes, issued, servers, routes, goals, outbox } = self;
        let Outbox { now, halt_timeout, gap, commands, reports, record_changes } = outbox;
        visitor.unhashed(|visitor| {
            visitor.field(&mut now.0);
            visitor.field(prefix);
            visitor.field(dead_prefixes);
            visitor.field(issued);
        });
        visitor.set_now(*now);
        visitor.field(halt_timeout);
        visitor.field(gap);
        visitor.field(routes);
        visitor.list(goals, Goal::blank, StateVisitor::field);
        visit_map(visitor, servers, Server::blank);
        visitor.list(commands, Command::blank, StateVisitor::field);
        visitor.list(reports, GoalReport::blank, StateVisitor::field);
        if visitor.is_restoring() {
            *record_changes += 1;
        }
    }
}
