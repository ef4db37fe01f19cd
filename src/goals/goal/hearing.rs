//! What a goal makes of its server's replies, status, and comings and goings.

use std::time::Duration;

use super::cancellation::CancelReply;
use super::result::ResultPrompt;
use super::silence::Silence;
use super::{Goal, GoalOrigin, GoalStage};
use crate::base::Time;
use crate::goals::outbox::Outbox;
use crate::goals::retry::{Retry, SETTLING, SHORT_PAUSE};
use crate::goals::server::Server;
use crate::goals::{Answer, End, Fate, News, Progress, RequestFailure};

/// How long a result may follow the status, or `server_timeout` if that is longer. An rclpy
/// server publishes the end at once, but gives the result only when its callback returns.
const RESULT_PATIENCE: Duration = Duration::from_secs(10);

impl Goal {
    pub fn hear(&mut self, answer: Answer, server: &mut Server, outbox: &mut Outbox) {
        match (answer, self.stage) {
            (_, GoalStage::Queued { .. } | GoalStage::Closed { .. }) => {}
            (Answer::Result(end), _) => {
                server.is_quiet |= end == End::Succeeded && self.silence == Silence::Reported;
                self.conclude(end, outbox);
            }
            (Answer::NoSuchGoal, GoalStage::Over { end, .. }) => self.conclude(end, outbox),
            (_, GoalStage::Over { .. }) => {}
            (Answer::Accepted, _) => self.note_life(server, outbox),
            (Answer::Feedback, _) => {
                self.silence = Silence::Harmless;
                self.note_life(server, outbox);
            }
            (Answer::Rejected, GoalStage::Sent { .. }) => {
                self.tell_node(Err(RequestFailure::Rejected), outbox);
                self.close(Fate::Rejected, RequestFailure::Rejected.to_string(), outbox);
            }
            (Answer::Rejected, _) => {}
            (Answer::NoSuchGoal, _) => self.note_denial(server, outbox),
            (Answer::CancelAccepted, _) => self.note_cancelling(server, outbox),
            (Answer::CancelRefused, _) => self.note_refusal(server, outbox),
            (Answer::NotCancellable, _) => self.note_too_late(server, outbox),
        }
    }

    /// Takes in what the server's status says of this goal, if anything.
    pub fn see(&mut self, progress: Option<Progress>, server: &mut Server, outbox: &mut Outbox) {
        let was_listed = std::mem::replace(&mut self.is_listed, progress.is_some());
        match (progress, self.stage) {
            (_, GoalStage::Queued { .. } | GoalStage::Over { .. } | GoalStage::Closed { .. }) => {}
            (None, _) if was_listed => self.suspect_restart(outbox.now),
            (None, _) => {}
            (Some(Progress::Active), _) => self.note_life(server, outbox),
            (Some(Progress::Cancelling), _) => self.note_cancelling(server, outbox),
            (Some(Progress::Ended(end)), _) if self.origin == GoalOrigin::Stray => {
                self.conclude(end, outbox);
            }
            (Some(Progress::Ended(end)), _) => self.await_result(end, server, outbox),
        }
    }

    /// Asks about the goal again, which a restarted server answers with "no such goal".
    pub fn suspect_restart(&mut self, now: Time) {
        self.ask_again(ResultPrompt::Restart, now);
    }

    /// Requests may have been lost while the server was not ready.
    pub fn note_server_ready(&mut self, now: Time) {
        self.ask_again(ResultPrompt::Doubt, now);
    }

    /// A goal that waited for something else has the whole `server_timeout` to find its server.
    pub fn note_server_not_ready(&mut self, now: Time) {
        if let GoalStage::Queued { deadline } = &mut self.stage {
            *deadline = now + self.server_timeout;
        }
    }

    /// The server left the graph. If it was only cut off, the goal still runs, so it is kept.
    pub fn note_server_gone(&mut self, outbox: &mut Outbox) {
        match self.stage {
            GoalStage::Queued { .. } | GoalStage::Closed { .. } => return,
            GoalStage::Over { end, .. } => return self.conclude(end, outbox),
            GoalStage::Sent { .. } | GoalStage::Live if self.is_unwanted() => {
                self.report_overdue(outbox)
            }
            GoalStage::Sent { .. } | GoalStage::Live => {
                self.give_up(RequestFailure::ServerGone, outbox);
                self.report_fate(Fate::Lost, RequestFailure::ServerGone.to_string(), outbox);
            }
        }
        if let Some(cancellation) = self.cancellation_mut() {
            cancellation.hold_until = outbox.now;
            cancellation.report_at = None;
        }
    }

    /// The server was away, so the goal's time to end starts afresh.
    pub fn note_server_back(&mut self, outbox: &Outbox) {
        self.suspect_restart(outbox.now);
        let is_live = self.stage == GoalStage::Live;
        if let Some(cancellation) = self.cancellation_mut() {
            cancellation.start_afresh(outbox.now);
            if is_live {
                cancellation.hold_until = outbox.now + outbox.halt_timeout;
                cancellation.report_at = Some(cancellation.hold_until);
            }
        }
    }

    fn ask_again(&mut self, cause: ResultPrompt, now: Time) {
        if self.result.is_repeat() {
            self.result.repeat(cause, now);
        }
        if self.stage == GoalStage::Live
            && let Some(cancellation) = self.cancellation_mut()
        {
            cancellation.start_afresh(now);
        }
    }

    fn note_life(&mut self, server: &mut Server, outbox: &mut Outbox) {
        self.denied_at = None;
        if !matches!(self.stage, GoalStage::Sent { .. }) {
            return;
        }
        self.stage = GoalStage::Live;
        server.goals.leave(self.id);
        self.report(News::Accepted, outbox);
        if matches!(self.silence, Silence::Watched { .. }) {
            self.watch_silence(outbox.now);
        }
        if let Some(cancellation) = self.cancellation_mut() {
            cancellation.retry = Retry::cancel(outbox.now);
            cancellation.report_at = Some(outbox.now + outbox.halt_timeout);
        }
    }

    fn note_cancelling(&mut self, server: &mut Server, outbox: &mut Outbox) {
        server.cancels.leave(self.id);
        self.note_cancel_reply(CancelReply::Agreed, server, outbox);
    }

    fn note_refusal(&mut self, server: &mut Server, outbox: &mut Outbox) {
        self.note_cancel_reply(CancelReply::Refused, server, outbox);
        if let Some(cancellation) = self.cancellation_mut() {
            cancellation.report_at = cancellation.report_at.map(|at| at.min(outbox.now + SETTLING));
        }
    }

    fn note_too_late(&mut self, server: &mut Server, outbox: &mut Outbox) {
        let since = match self.cancellation().map(|cancellation| cancellation.reply) {
            Some(CancelReply::TooLate(since)) => since,
            _ => outbox.now,
        };
        self.note_cancel_reply(CancelReply::TooLate(since), server, outbox);
        if !self.is_listed {
            self.result.repeat(ResultPrompt::Doubt, outbox.now + SETTLING);
        }
    }

    fn note_cancel_reply(&mut self, reply: CancelReply, server: &mut Server, outbox: &mut Outbox) {
        self.note_life(server, outbox);
        if let Some(cancellation) = self.cancellation_mut() {
            cancellation.reply = reply;
            // The cancel that this answers was sent before the schedule began.
            if cancellation.retry.attempts == 0 {
                cancellation.retry.note_attempt(outbox.now);
            }
        }
    }

    /// A goal that is still to be accepted is denied too, so only a live one can be lost.
    fn note_denial(&mut self, server: &mut Server, outbox: &mut Outbox) {
        let believed_at = *self.denied_at.get_or_insert(outbox.now) + SETTLING;
        if self.stage != GoalStage::Live {
            return;
        }
        if outbox.now < believed_at {
            self.result.repeat(ResultPrompt::Restart, believed_at);
            if let Some(cancellation) = self.cancellation_mut() {
                cancellation.retry.hurry(believed_at);
                cancellation.reply = CancelReply::Awaited;
            }
            return;
        }
        // A second server of the same name could be the one that denies it.
        server.suspect(self.id, outbox.now);
        self.tell_node(Err(RequestFailure::ServerRestarted), outbox);
        let reason = match self.cancellation().filter(|_| self.origin == GoalOrigin::Stray) {
            Some(cancellation) => format!("{}; the server no longer knows it", cancellation.why),
            None => RequestFailure::ServerRestarted.to_string(),
        };
        self.close(Fate::Lost, reason, outbox);
    }

    fn await_result(&mut self, end: End, server: &mut Server, outbox: &mut Outbox) {
        self.note_life(server, outbox);
        let overdue_at = outbox.now + self.server_timeout.max(RESULT_PATIENCE);
        // A node that keeps its place needs the result, however late the goal has ended.
        let needed_until = self.holds_until().filter(|_| !self.is_followed);
        let deadline = needed_until.map_or(overdue_at, |until| until.min(overdue_at));
        self.stage = GoalStage::Over { end, deadline };
        self.result.repeat(ResultPrompt::Ended, outbox.now + SHORT_PAUSE);
    }
}
