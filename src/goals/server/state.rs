//! The list of what the ledger knows of a server.

use std::sync::Arc;

use super::suspects::{Ground, Suspect};
use super::window::{Window, WindowSeat};
use super::{InheritanceCheck, Server, ServerPresence};
use crate::base::{State, StateVisitor, Time};
use crate::goals::goal::RACE;
use crate::goals::retry::Retry;
use crate::goals::state::visit_map;
use crate::goals::{GoalId, Progress, ServerId};

impl Server {
    /// One to restore into.
    pub fn blank() -> Self {
        Self::new(ServerId::default(), Arc::default())
    }
}

impl State for Server {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self {
            id,
            name,
            type_name,
            is_ready,
            presence,
            has_status,
            listings,
            suspects,
            check,
            followed_until,
            has_dropped_goals,
            last_end,
            is_quiet,
            warn_until,
            goals,
            cancels,
            results,
        } = self;
        visitor.unhashed(|visitor| {
            visitor.field(id);
            visitor.field(name);
            visitor.field(type_name);
            visitor.field(&mut warn_until.0);
        });
        visitor.field(is_ready);
        visitor.variant(
            presence,
            [ServerPresence::Away, ServerPresence::Heard, ServerPresence::Found],
        );
        visitor.field(has_status);
        visitor.list(&mut listings.by_publisher, Default::default, |visitor, listing| {
            let (publisher, running) = listing;
            visitor.field(publisher);
            visit_map(visitor, running, || Progress::Active);
        });
        let blank =
            || Suspect { retry: Retry::cancel(Time::ZERO), denials_left: 0, ground: Ground::Guess };
        visit_map(visitor, suspects, blank);
        visitor.field(check);
        visitor.deadline(followed_until);
        visitor.field(has_dropped_goals);
        visitor.option(last_end, Time::default, |visitor, end| visitor.since(end, RACE));
        visitor.field(is_quiet);
        visitor.field(goals);
        visitor.field(cancels);
        visitor.field(results);
    }
}

impl State for Suspect {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { retry, denials_left, ground } = self;
        visitor.field(retry);
        visitor.field(denials_left);
        visitor.variant(ground, [Ground::Guess, Ground::Reply, Ground::Listing]);
    }
}

impl State for InheritanceCheck {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { resources, expects_status, hold_until, guesses_until, wait_until } = self;
        visitor.field(resources);
        visitor.field(expects_status);
        visitor.deadline(hold_until);
        visitor.deadline(guesses_until);
        visitor.deadline(wait_until);
    }
}

impl State for Window {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let blank = || WindowSeat { goal: GoalId::default(), until: Time::ZERO, is_urgent: false };
        visitor.list(&mut self.places, blank, |visitor, WindowSeat { goal, until, is_urgent }| {
            visitor.field(goal);
            visitor.deadline(until);
            visitor.field(is_urgent);
        });
    }
}
