//! What a goal sends, and what its deadlines bring.
//!
//! Each thing has one function that says when it is due, which both acting and waking ask.

use std::time::Duration;

use super::cancellation::CancelReply;
use super::{Goal, GoalOrigin, GoalStage, Interest};
use crate::base::Time;
use crate::goals::outbox::Outbox;
use crate::goals::retry::MOST_ATTEMPTS;
use crate::goals::server::{STATUS_GRACE, Server};
use crate::goals::{Fate, News, Progress, Request, RequestFailure};

/// A request for a result may never be answered, so its place is freed after this long.
const RESULT_TAKEN: Duration = Duration::from_millis(50);

impl Goal {
    /// Acts on deadlines and retries. Nothing here waits for the server to be ready.
    pub fn advance(&mut self, server: &mut Server, outbox: &mut Outbox) {
        let now = outbox.now;
        let is_due = |deadline: Option<Time>| deadline.is_some_and(|deadline| deadline <= now);
        if is_due(self.stage_deadline(server)) {
            self.run_out(outbox);
        }
        if is_due(self.cancellation().and_then(|cancellation| cancellation.report_at)) {
            self.report_overdue(outbox);
        }
        if is_due(self.silence_deadline()) {
            self.report_silence(server, outbox);
        }
        if is_due(self.cancel_due(server)) {
            self.cancel(server, outbox);
        }
        if is_due(self.result_due(server)) {
            if self.result.is_repeat() {
                server.results.enter(self.id, now + RESULT_TAKEN, false);
            }
            self.result.note_attempt(now);
            server.send(Request::Result, self.id, outbox);
        }
    }

    /// When [`Self::advance`] next has something to do.
    pub fn next_deadline(&self, server: &Server) -> Option<Time> {
        let interest = match &self.interest {
            Interest::Wanted => self.silence_deadline(),
            Interest::Replaced { until, .. } => *until,
            Interest::Unwanted(cancellation) => cancellation.report_at,
        };
        let requests = [self.cancel_due(server), self.result_due(server)];
        requests.into_iter().chain([self.stage_deadline(server), interest]).flatten().min()
    }

    /// Sends a queued goal. The server's time to answer starts now, so that no wait before it can
    /// make a sound server look silent.
    pub fn depart(&mut self, server: &mut Server, outbox: &mut Outbox) {
        let deadline = outbox.now + self.server_timeout;
        self.stage = GoalStage::Sent { deadline };
        self.start_silence(server, outbox);
        server.goals.enter(self.id, deadline, false);
        server.send(Request::Goal, self.id, outbox);
        self.report(News::Sent, outbox);
    }

    /// The process is about to end: a last cancel goes out, even for a goal never seen to run.
    pub fn abandon(&mut self, server: &Server, outbox: &mut Outbox) {
        if let GoalStage::Over { end, .. } = self.stage {
            return self.conclude(end, outbox);
        }
        if self.needs_cancel(server) {
            server.send(Request::Cancel, self.id, outbox);
        }
        self.report_overdue(outbox);
    }

    fn stage_deadline(&self, server: &Server) -> Option<Time> {
        match self.stage {
            GoalStage::Queued { deadline } if !server.is_ready => Some(deadline),
            GoalStage::Sent { deadline } if !self.is_unwanted() => Some(deadline),
            GoalStage::Live if self.origin == GoalOrigin::Stray => self.status_overdue_at(server),
            GoalStage::Over { deadline, .. } => Some(deadline),
            _ => None,
        }
    }

    fn run_out(&mut self, outbox: &mut Outbox) {
        let limit = self.server_timeout;
        match (self.stage, self.cancellation()) {
            (GoalStage::Queued { .. }, _) => self.give_up(RequestFailure::NotFound(limit), outbox),
            (GoalStage::Sent { .. }, _) => self.give_up(RequestFailure::NoAnswer(limit), outbox),
            (GoalStage::Over { end, .. }, _) => self.conclude(end, outbox),
            (GoalStage::Live, Some(cancellation)) => {
                let why = &cancellation.why;
                let reason = format!("{why}; it is past cancelling, but no status shows its end");
                self.close(Fate::Unconfirmed, reason, outbox);
            }
            (GoalStage::Live | GoalStage::Closed { .. }, _) => {}
        }
    }

    /// A stray that is past cancelling has ended or is stopping, and only the status can say
    /// which. This is when to stop waiting for a status that is absent or contradicts that.
    fn status_overdue_at(&self, server: &Server) -> Option<Time> {
        let cancellation = self.cancellation()?;
        let CancelReply::TooLate(since) = cancellation.reply else { return None };
        if server.listings.has(self.id, Progress::Cancelling) {
            None
        } else if server.has_status {
            Some(since + STATUS_GRACE)
        } else {
            Some(cancellation.hold_until.max(since + STATUS_GRACE))
        }
    }

    fn needs_cancel(&self, server: &Server) -> bool {
        let Some(cancellation) = self.cancellation() else { return false };
        match (self.stage, cancellation.reply) {
            (GoalStage::Over { .. }, _) => false,
            (_, CancelReply::Awaited | CancelReply::Refused) => true,
            // With neither a result nor a status to come, only another reply can settle it.
            (_, CancelReply::Agreed) if self.origin == GoalOrigin::Stray && !self.is_listed => true,
            // It may have been a second server of the same name that replied.
            _ => server.listings.has(self.id, Progress::Active),
        }
    }

    fn cancel_due(&self, server: &Server) -> Option<Time> {
        let retry = &self.cancellation().filter(|_| self.needs_cancel(server))?.retry;
        server.cancel_due(retry, retry.attempts == 0)
    }

    /// A goal that was never seen to run is let go once its server has denied it many times over.
    /// The status still brings it back.
    fn cancel(&mut self, server: &mut Server, outbox: &mut Outbox) {
        let is_unknown = matches!(self.stage, GoalStage::Sent { .. }) && self.denied_at.is_some();
        let Interest::Unwanted(cancellation) = &mut self.interest else { return };
        let attempts = cancellation.retry.attempts;
        if is_unknown && self.has_fate && attempts >= MOST_ATTEMPTS {
            self.stage = GoalStage::Closed { ran: false };
            return;
        }
        cancellation.retry.note_attempt(outbox.now);
        server.send_cancel(self.id, attempts == 0, outbox);
    }

    /// While the status does not list the goal, nothing else would tell of a lost result.
    fn result_due(&self, server: &Server) -> Option<Time> {
        let is_accepted = matches!(self.stage, GoalStage::Live | GoalStage::Over { .. });
        let has_cause = self.result.owed > 0 || !self.is_listed;
        if !is_accepted || !has_cause || self.origin == GoalOrigin::Stray {
            return None;
        }
        let due = server.request_due(&self.result.retry)?;
        // First requests follow the acceptances, which the window of goals has paced already.
        Some(if self.result.is_repeat() { server.results.room_at(due, false) } else { due })
    }
}
