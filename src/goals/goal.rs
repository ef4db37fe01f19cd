//! One goal's state machine: how far the goal has come, and whether anybody still wants it.
//!
//! This file has what its node does to it. [`hearing`] has what its server says, and [`sending`]
//! what the passing of time brings.

mod cancellation;
mod ending;
mod hearing;
mod result;
mod sending;
mod silence;
mod state;

use std::time::Duration;

use cancellation::Cancellation;
use result::ResultRequest;
pub(super) use silence::RACE;
use silence::Silence;

use super::outbox::Outbox;
use super::server::{Server, ServerPresence};
use super::{End, Fate, GoalId, GoalReport, News, Order, RequestFailure, Route};
use crate::base::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum GoalStage {
    /// Waiting for its resource or its server.
    Queued {
        deadline: Time,
    },
    /// Sent, with no sign yet of whether it runs.
    Sent {
        deadline: Time,
    },
    Live,
    /// The status says that it ended. The server may work on until it gives the result.
    Over {
        end: End,
        deadline: Time,
    },
    /// Finished with. It `ran` if its server says how it ended.
    Closed {
        ran: bool,
    },
}

#[derive(Clone, Debug)]
pub(super) enum Interest {
    Wanted,
    /// The server should drop it for the goal `by`, which it has `until` then to do.
    Replaced {
        by: GoalId,
        until: Option<Time>,
    },
    Unwanted(Cancellation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum GoalOrigin {
    ThisTree,
    EarlierTree,
    /// Inherited, or found running. It is settled by cancels and the status alone, whose types
    /// are the same for every action.
    Stray,
}

#[derive(Clone, Debug)]
pub(super) struct Goal {
    pub id: GoalId,
    pub route: Route,
    pub stage: GoalStage,
    pub interest: Interest,
    pub origin: GoalOrigin,
    /// It may not leave yet.
    pub is_held: bool,
    /// Its node is told the outcome even though it has let go of the goal.
    pub is_followed: bool,
    server_timeout: Duration,
    resend_if_silent: Option<Duration>,
    result: ResultRequest,
    silence: Silence,
    /// When the server first denied knowing the goal.
    denied_at: Option<Time>,
    /// Whether the server's last status had it.
    is_listed: bool,
    was_replaced: bool,
    has_fate: bool,
}

impl Goal {
    pub fn new(id: GoalId, order: Order, now: Time) -> Self {
        Self {
            id,
            route: order.route,
            stage: GoalStage::Queued { deadline: now + order.server_timeout },
            interest: Interest::Wanted,
            origin: GoalOrigin::ThisTree,
            is_held: false,
            is_followed: false,
            server_timeout: order.server_timeout,
            resend_if_silent: order.resend_if_silent,
            result: ResultRequest::new(now),
            silence: Silence::Harmless,
            denied_at: None,
            is_listed: false,
            was_replaced: false,
            has_fate: false,
        }
    }

    /// A goal of ours that may be running although no node knows of it.
    pub fn stray(id: GoalId, route: Route, why: &str, server: &Server, outbox: &Outbox) -> Self {
        let mut cancellation = Cancellation::new(why, outbox);
        if server.presence == ServerPresence::Away {
            cancellation.report_at = None;
        }
        Self {
            stage: GoalStage::Live,
            interest: Interest::Unwanted(cancellation),
            origin: GoalOrigin::Stray,
            ..Self::new(id, Order::new(route, Duration::ZERO), outbox.now)
        }
    }

    pub fn replace_with(&mut self, by: GoalId) {
        if self.is_wanted() {
            self.interest = Interest::Replaced { by, until: None };
            self.was_replaced = true;
        }
    }

    /// Nobody wants the goal any more. Saying so twice changes nothing.
    pub fn release(&mut self, why: &str, outbox: &mut Outbox) {
        if self.is_unwanted() || self.is_closed() {
            return;
        }
        let mut cancellation = Cancellation::new(why, outbox);
        match &mut self.stage {
            GoalStage::Queued { .. } => self.close(Fate::NotSent, why.to_owned(), outbox),
            GoalStage::Sent { deadline } => cancellation.await_sign_of_life(*deadline),
            GoalStage::Over { deadline, .. } => *deadline = cancellation.hold_until.min(*deadline),
            GoalStage::Live | GoalStage::Closed { .. } => {}
        }
        self.interest = Interest::Unwanted(cancellation);
    }

    /// Fails the node, and cancels the goal in case it runs.
    pub fn give_up(&mut self, failure: RequestFailure, outbox: &mut Outbox) {
        let why = failure.to_string();
        self.tell_node(Err(failure), outbox);
        self.release(&why, outbox);
    }

    /// An unwanted goal that counted as sent never left.
    pub fn withdraw(&mut self, outbox: &mut Outbox) {
        if let Some(cancellation) = self.cancellation() {
            self.close(Fate::NotSent, cancellation.why.clone(), outbox);
        }
    }

    /// Until when new goals on this goal's resource must wait for it.
    pub fn holds_until(&self) -> Option<Time> {
        self.cancellation().map(|cancellation| cancellation.hold_until)
    }

    /// Whether its end is overdue or its server is away, so that nothing waits for it.
    pub fn is_written_off(&self) -> bool {
        self.cancellation().is_some_and(|cancellation| cancellation.report_at.is_none())
    }

    /// Whether it has left, and is not known to have ended.
    pub fn may_run(&self) -> bool {
        matches!(self.stage, GoalStage::Sent { .. } | GoalStage::Live | GoalStage::Over { .. })
    }

    pub fn is_wanted(&self) -> bool {
        matches!(self.interest, Interest::Wanted)
    }

    pub fn is_unwanted(&self) -> bool {
        matches!(self.interest, Interest::Unwanted(_))
    }

    pub fn is_queued(&self) -> bool {
        matches!(self.stage, GoalStage::Queued { .. })
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.stage, GoalStage::Closed { .. })
    }

    fn cancellation(&self) -> Option<&Cancellation> {
        match &self.interest {
            Interest::Unwanted(cancellation) if !self.is_closed() => Some(cancellation),
            _ => None,
        }
    }

    fn cancellation_mut(&mut self) -> Option<&mut Cancellation> {
        match &mut self.interest {
            Interest::Unwanted(cancellation) => Some(cancellation),
            _ => None,
        }
    }

    fn report(&self, news: News, outbox: &mut Outbox) {
        outbox.reports.push(GoalReport { goal: self.id, route: self.route.clone(), news });
    }
}
