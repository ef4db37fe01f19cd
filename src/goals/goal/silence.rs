//! Notices a goal that was accepted, but never started.
//!
//! Nav2's `SimpleActionServer` parks a goal that arrives while the thread of the last one is
//! ending. The goal is listed as executing, and stays parked until the next goal comes. The gap
//! after a goal's end makes that rare, and this watch catches the rest.

use std::time::Duration;

use super::{Goal, GoalStage};
use crate::base::Time;
use crate::goals::News;
use crate::goals::outbox::Outbox;
use crate::goals::server::Server;

/// A goal that leaves within this time of another's end may have been parked.
pub(in crate::goals) const RACE: Duration = Duration::from_millis(500);
/// When such a goal is reported, unless its action says when to send it again.
const USUAL_LIMIT: Duration = Duration::from_secs(5);
/// How long the warning stays up after the goal was sent again.
const WARNING: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Silence {
    Harmless,
    /// It has just left. News of an end that it raced with may come until then.
    Fresh {
        until: Time,
    },
    /// It is reported if it has sent no feedback by then.
    Watched {
        deadline: Time,
    },
    Reported,
}

impl Goal {
    /// Whether it was reported as silent, and its node still waits.
    pub fn is_silent(&self) -> bool {
        self.silence == Silence::Reported && self.stage == GoalStage::Live && self.is_wanted()
    }

    /// Another goal has ended on the same server.
    pub fn note_end_nearby(&mut self, now: Time) {
        if matches!(self.silence, Silence::Fresh { until } if now < until) {
            self.watch_silence(now);
        }
    }

    /// Without a gap the servers are models, which have no race.
    pub(super) fn start_silence(&mut self, server: &Server, outbox: &Outbox) {
        let can_resend = self.resend_if_silent.is_some();
        if outbox.gap.is_zero() || (server.is_quiet && !can_resend) {
            return;
        }
        if server.last_end.is_some_and(|end| outbox.now < end + RACE) {
            self.watch_silence(outbox.now);
        } else if can_resend {
            self.silence = Silence::Fresh { until: outbox.now + RACE };
        }
    }

    pub(super) fn watch_silence(&mut self, now: Time) {
        self.silence = Silence::Watched { deadline: now + self.silence_limit() };
    }

    pub(super) fn silence_deadline(&self) -> Option<Time> {
        match (self.silence, self.stage) {
            (Silence::Watched { deadline }, GoalStage::Live) if self.is_wanted() => Some(deadline),
            _ => None,
        }
    }

    pub(super) fn report_silence(&mut self, server: &mut Server, outbox: &mut Outbox) {
        self.silence = Silence::Reported;
        let is_resent = self.resend_if_silent.is_some();
        if is_resent {
            server.warn_until = outbox.now + WARNING;
        }
        self.report(News::Silent { after: self.silence_limit(), is_resent }, outbox);
    }

    fn silence_limit(&self) -> Duration {
        self.resend_if_silent.unwrap_or(USUAL_LIMIT)
    }
}
