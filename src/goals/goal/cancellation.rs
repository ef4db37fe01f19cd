//! How far the cancelling of an unwanted goal has come.

use crate::base::Time;
use crate::goals::outbox::Outbox;
use crate::goals::retry::Retry;

/// The server's last word on the cancel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CancelReply {
    Awaited,
    Refused,
    Agreed,
    /// The goal had ended or was being cancelled already, as was first said then.
    TooLate(Time),
}

#[derive(Clone, Debug)]
pub(in crate::goals) struct Cancellation {
    pub(super) why: String,
    /// New goals on the resource wait until then.
    pub(super) hold_until: Time,
    /// When to report that the end is overdue, unless that has been done.
    pub(super) report_at: Option<Time>,
    pub(super) retry: Retry,
    pub(super) reply: CancelReply,
}

impl Cancellation {
    pub(super) fn new(why: &str, outbox: &Outbox) -> Self {
        let hold_until = outbox.now + outbox.halt_timeout;
        Self {
            why: why.to_owned(),
            hold_until,
            report_at: Some(hold_until),
            retry: Retry::cancel(outbox.now),
            reply: CancelReply::Awaited,
        }
    }

    /// A cancel that overtakes its goal finds nothing, so the first one waits.
    pub(super) fn await_sign_of_life(&mut self, answer_due: Time) {
        self.retry = Retry::cancel(self.hold_until);
        self.report_at = Some(self.hold_until.max(answer_due));
    }

    /// Cancels again at once, whatever the server has said.
    pub(super) fn start_afresh(&mut self, now: Time) {
        self.retry = Retry::cancel(now);
        if self.reply != CancelReply::Refused {
            self.reply = CancelReply::Awaited;
        }
    }

    /// What keeps a running goal from its end.
    pub(super) fn obstacle(&self) -> &'static str {
        match self.reply {
            CancelReply::Awaited => "the server has not confirmed the cancel",
            CancelReply::Refused => "the server refused to cancel it",
            CancelReply::Agreed | CancelReply::TooLate(_) => "the server is still cancelling it",
        }
    }
}
