//! The list of a goal's state.

use std::time::Duration;

use super::cancellation::{CancelReply, Cancellation};
use super::silence::Silence;
use super::{Goal, GoalOrigin, GoalStage, Interest};
use crate::base::{State, StateVisitor, Time};
use crate::goals::retry::{Retry, SETTLING};
use crate::goals::server::STATUS_GRACE;
use crate::goals::{End, GoalId, Order, Route};

impl Goal {
    /// One to restore into.
    pub fn blank() -> Self {
        Self::new(GoalId::default(), Order::new(Route::default(), Duration::ZERO), Time::ZERO)
    }
}

impl State for Goal {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self {
            id,
            route,
            stage,
            interest,
            origin,
            is_held,
            is_followed,
            server_timeout,
            resend_if_silent,
            result,
            silence,
            denied_at,
            is_listed,
            was_replaced,
            has_fate,
        } = self;
        visitor.field(id);
        visitor.field(route);
        visitor.field(stage);
        visitor.field(interest);
        visitor.variant(origin, [GoalOrigin::ThisTree, GoalOrigin::EarlierTree, GoalOrigin::Stray]);
        visitor.field(is_held);
        visitor.field(is_followed);
        visitor.field(server_timeout);
        visitor.field(resend_if_silent);
        visitor.field(&mut result.retry);
        visitor.field(&mut result.owed);
        visitor.field(silence);
        visitor.option(denied_at, Time::default, |visitor, at| visitor.since(at, SETTLING));
        visitor.field(is_listed);
        visitor.field(was_replaced);
        visitor.field(has_fate);
    }
}

impl State for GoalStage {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let deadline = Time::ZERO;
        let blanks = [
            Self::Queued { deadline },
            Self::Sent { deadline },
            Self::Live,
            Self::Over { end: End::Succeeded, deadline },
            Self::Closed { ran: false },
        ];
        visitor.variant(self, blanks);
        match self {
            Self::Queued { deadline } | Self::Sent { deadline } => visitor.deadline(deadline),
            Self::Live => {}
            Self::Over { end, deadline } => {
                visitor.field(end);
                visitor.deadline(deadline);
            }
            Self::Closed { ran } => visitor.field(ran),
        }
    }
}

impl State for Interest {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let replaced = Self::Replaced { by: GoalId::default(), until: None };
        let unwanted = Self::Unwanted(Cancellation {
            why: String::new(),
            hold_until: Time::ZERO,
            report_at: None,
            retry: Retry::cancel(Time::ZERO),
            reply: CancelReply::Awaited,
        });
        visitor.variant(self, [Self::Wanted, replaced, unwanted]);
        match self {
            Self::Wanted => {}
            Self::Replaced { by, until } => {
                visitor.field(by);
                visitor.option(until, Time::default, StateVisitor::deadline);
            }
            Self::Unwanted(Cancellation { why, hold_until, report_at, retry, reply }) => {
                visitor.unhashed(|visitor| visitor.field(why));
                visitor.deadline(hold_until);
                visitor.option(report_at, Time::default, StateVisitor::deadline);
                visitor.field(retry);
                visitor.field(reply);
            }
        }
    }
}

impl State for CancelReply {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let too_late = Self::TooLate(Time::ZERO);
        visitor.variant(self, [Self::Awaited, Self::Refused, Self::Agreed, too_late]);
        if let Self::TooLate(since) = self {
            visitor.since(since, STATUS_GRACE);
        }
    }
}

impl State for Silence {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let fresh = Self::Fresh { until: Time::ZERO };
        let watched = Self::Watched { deadline: Time::ZERO };
        visitor.variant(self, [Self::Harmless, fresh, watched, Self::Reported]);
        if let Self::Fresh { until: time } | Self::Watched { deadline: time } = self {
            visitor.deadline(time);
        }
    }
}
