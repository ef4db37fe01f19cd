//! A goal's end: what its node is told, and what its fate is.

use super::cancellation::CancelReply;
use super::{Goal, GoalStage};
use crate::goals::outbox::Outbox;
use crate::goals::{End, Fate, News, RequestFailure};

impl Goal {
    /// Ends the goal as its server says.
    pub(super) fn conclude(&mut self, end: End, outbox: &mut Outbox) {
        let is_cancelling =
            self.cancellation().is_some_and(|open| open.reply == CancelReply::Agreed);
        let outcome = match end {
            End::Succeeded => Ok(()),
            End::Aborted if is_cancelling => Err(RequestFailure::Cancelled),
            End::Aborted => Err(RequestFailure::Aborted),
            End::Cancelled => Err(RequestFailure::Cancelled),
        };
        let why_unwanted = self.cancellation().map(|cancellation| &cancellation.why);
        let (fate, reason) = match (end, why_unwanted) {
            (End::Cancelled, Some(why)) => (Fate::Cancelled, why.clone()),
            (End::Cancelled | End::Aborted, _) if self.was_replaced => {
                (Fate::Replaced, "a newer goal took its place".into())
            }
            (End::Succeeded, Some(why)) => {
                (Fate::FinishedBeforeCancel, format!("{why}; it succeeded"))
            }
            (End::Aborted, Some(why)) => (Fate::FinishedBeforeCancel, format!("{why}; it aborted")),
            (End::Succeeded, None) => (Fate::Succeeded, String::new()),
            (End::Aborted, None) => (Fate::Aborted, RequestFailure::Aborted.to_string()),
            (End::Cancelled, None) => (Fate::Cancelled, RequestFailure::Cancelled.to_string()),
        };
        self.tell_node(outcome, outbox);
        self.report_fate(fate, reason, outbox);
        self.stage = GoalStage::Closed { ran: true };
    }

    /// Ends a goal of whose end nothing more will be heard. A fate that it has already is
    /// corrected only by the news that it never ran.
    pub(super) fn close(&mut self, fate: Fate, reason: String, outbox: &mut Outbox) {
        if !self.has_fate || matches!(fate, Fate::Rejected | Fate::NotSent) {
            self.report_fate(fate, reason, outbox);
        }
        self.stage = GoalStage::Closed { ran: false };
    }

    /// Reports, once, that an unwanted goal is not known to have ended.
    pub(super) fn report_overdue(&mut self, outbox: &mut Outbox) {
        let Some(cancellation) = self.cancellation().filter(|open| open.report_at.is_some()) else {
            return;
        };
        let is_refused = cancellation.reply == CancelReply::Refused;
        let fate = if is_refused { Fate::CancelRefused } else { Fate::Unconfirmed };
        let obstacle = match self.stage {
            GoalStage::Sent { .. } => "the server never answered the goal",
            _ => cancellation.obstacle(),
        };
        self.report_fate(fate, format!("{}; {obstacle}", cancellation.why), outbox);
        if let Some(cancellation) = self.cancellation_mut() {
            cancellation.report_at = None;
        }
    }

    pub(super) fn tell_node(&self, outcome: Result<(), RequestFailure>, outbox: &mut Outbox) {
        if (self.is_wanted() || self.is_followed) && !self.is_closed() {
            self.report(News::Outcome(outcome), outbox);
        }
    }

    pub(super) fn report_fate(&mut self, fate: Fate, reason: String, outbox: &mut Outbox) {
        self.has_fate = true;
        self.report(News::Ended(fate, reason), outbox);
    }
}
