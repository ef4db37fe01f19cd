//! One goal's state machine: how far the goal has come, and whether anybody still wants it.

use std::time::Duration;

use super::retry::Retry;
use super::{Answer, Command, End, Fate, GoalId, News, Progress, Report, Request, Route};
use crate::base::Time;

/// How long a reply gets before it is asked for again, once it is known to be due.
const SHORT_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_CANCEL_PAUSE: Duration = Duration::from_secs(8);
/// A result request stays open at the server until the goal ends, so repeats are kept rare.
const FIRST_RESULT_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_RESULT_PAUSE: Duration = Duration::from_secs(64);
/// Servers answer a moment before or after they update their books. A denial that they know a
/// goal, or a refusal to cancel it, is believed only if it still stands after this long.
const SETTLING: Duration = Duration::from_millis(100);
/// How often a goal that was never seen to run is cancelled on suspicion.
const BLIND_CANCELS: u32 = 8;

/// What a goal's transitions need, and where their effects go.
pub(super) struct Outbox {
    pub now: Time,
    pub halt_timeout: Duration,
    pub commands: Vec<Command>,
    pub reports: Vec<Report>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// Waiting for its resource or its server.
    Queued {
        deadline: Time,
    },
    /// Sent, with no sign yet of whether it runs.
    Sent {
        deadline: Time,
    },
    Live,
    /// The status says that it ended, but its node still waits for the result.
    Over {
        end: End,
        deadline: Time,
    },
    /// Finished with. Unless its end is `certain`, a later sign of life brings it back.
    Closed {
        certain: bool,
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

#[derive(Clone, Debug)]
pub(super) struct Cancellation {
    why: String,
    /// New goals on the resource wait until then.
    hold_until: Time,
    /// When to report that the end is overdue, unless that has been done.
    report_at: Option<Time>,
    /// Absent once the server has agreed to cancel.
    retry: Option<Retry>,
    refused: bool,
    /// Its server is away. Its times start afresh when the server is back.
    dormant: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Goal {
    pub id: GoalId,
    pub route: Route,
    pub stage: Stage,
    pub interest: Interest,
    server_timeout: Duration,
    result: Retry,
    /// When the server first denied knowing the goal.
    denied_at: Option<Time>,
    /// Whether the server's last status had it.
    listed: bool,
    was_replaced: bool,
    has_fate: bool,
}

impl Goal {
    pub fn new(id: GoalId, route: Route, server_timeout: Duration, now: Time) -> Self {
        Self {
            id,
            route,
            stage: Stage::Queued { deadline: now + server_timeout },
            interest: Interest::Wanted,
            server_timeout,
            result: Retry::new(now, FIRST_RESULT_PAUSE, LONGEST_RESULT_PAUSE),
            denied_at: None,
            listed: false,
            was_replaced: false,
            has_fate: false,
        }
    }

    /// A goal of ours that may be running although no node knows of it.
    pub fn stray(id: GoalId, route: Route, why: &str, ready: bool, outbox: &mut Outbox) -> Self {
        let mut goal =
            Self { stage: Stage::Live, ..Self::new(id, route, Duration::ZERO, outbox.now) };
        goal.release(why, outbox);
        if let (Interest::Unwanted(cancellation), false) = (&mut goal.interest, ready) {
            cancellation.dormant = true;
            cancellation.report_at = None;
        }
        goal
    }

    pub fn replace_with(&mut self, by: GoalId, outbox: &mut Outbox) {
        if matches!(self.interest, Interest::Wanted) {
            self.interest = Interest::Replaced { by, until: None };
            self.was_replaced = true;
            if let Stage::Over { end, .. } = self.stage {
                self.conclude(end, outbox);
            }
        }
    }

    /// Nobody wants the goal any more. Saying so twice changes nothing.
    pub fn release(&mut self, why: &str, outbox: &mut Outbox) {
        if self.is_unwanted() {
            return;
        }
        let hold_until = outbox.now + outbox.halt_timeout;
        // A cancel that overtakes its goal finds nothing, so it waits for a sign of life.
        let (first_cancel, report_at) = match self.stage {
            Stage::Sent { deadline } => (hold_until, hold_until.max(deadline)),
            _ => (outbox.now, hold_until),
        };
        self.interest = Interest::Unwanted(Cancellation {
            why: why.to_owned(),
            hold_until,
            report_at: Some(report_at),
            retry: Some(Retry::new(first_cancel, SHORT_PAUSE, LONGEST_CANCEL_PAUSE)),
            refused: false,
            dormant: false,
        });
        match self.stage {
            Stage::Queued { .. } => self.close(Fate::NotSent, why.to_owned(), outbox),
            Stage::Over { end, .. } => self.conclude(end, outbox),
            _ => {}
        }
    }

    /// An unwanted goal that counted as sent never left.
    pub fn withdraw(&mut self, outbox: &mut Outbox) {
        if let Interest::Unwanted(cancellation) = &self.interest {
            self.close(Fate::NotSent, cancellation.why.clone(), outbox);
        }
    }

    pub fn hear(&mut self, answer: Answer, outbox: &mut Outbox) {
        let now = outbox.now;
        match (answer, self.stage) {
            (_, Stage::Queued { .. } | Stage::Closed { .. }) => {}
            (Answer::Accepted, _) => self.is_alive(outbox),
            (Answer::Rejected, Stage::Sent { .. }) => {
                let reason = "the server rejected the goal";
                self.tell_node(Err(reason.into()), outbox);
                self.close(Fate::Rejected, reason.into(), outbox);
            }
            (Answer::Result(end), _) => self.conclude(end, outbox),
            (Answer::NoSuchGoal, Stage::Over { end, .. }) => self.conclude(end, outbox),
            (Answer::NoSuchGoal, Stage::Live) => match *self.denied_at.get_or_insert(now) {
                first if now < first + SETTLING => self.result.hurry(first + SETTLING, SHORT_PAUSE),
                _ => self.forgotten_by_server(outbox),
            },
            (Answer::CancelAccepted, _) => self.is_cancelling(outbox),
            (Answer::CancelRefused, _) => {
                self.is_alive(outbox);
                if let Interest::Unwanted(cancellation) = &mut self.interest {
                    cancellation.refused = true;
                    cancellation.report_at =
                        cancellation.report_at.map(|at| at.min(now + SETTLING));
                }
            }
            (Answer::NotCancellable, _) => self.result.hurry(now + SETTLING, SHORT_PAUSE),
            (Answer::Rejected | Answer::NoSuchGoal, _) => {}
        }
    }

    /// Takes in what the server's status says of this goal, if anything.
    pub fn see(&mut self, progress: Option<Progress>, outbox: &mut Outbox) {
        let was_listed = std::mem::replace(&mut self.listed, progress.is_some());
        match (progress, self.stage) {
            (_, Stage::Queued { .. } | Stage::Over { .. } | Stage::Closed { .. }) => {}
            (None, _) if was_listed => self.doubt(outbox.now),
            (None, _) => {}
            (Some(Progress::Active), _) => self.is_alive(outbox),
            (Some(Progress::Cancelling), _) => self.is_cancelling(outbox),
            (Some(Progress::Ended(end)), _) if matches!(self.interest, Interest::Wanted) => {
                self.is_alive(outbox);
                self.stage = Stage::Over { end, deadline: outbox.now + self.server_timeout };
                self.result.hurry(outbox.now + SHORT_PAUSE, SHORT_PAUSE);
            }
            (Some(Progress::Ended(end)), _) => self.conclude(end, outbox),
        }
    }

    /// Asks for the result again, which a restarted server answers with "no such goal".
    pub fn doubt(&mut self, now: Time) {
        self.result.hurry(now, SHORT_PAUSE);
    }

    /// The server left the graph. If it was only cut off, the goal still runs, so it is kept.
    pub fn server_left(&mut self, outbox: &mut Outbox) {
        let reason = "the server died or became unreachable";
        match self.stage {
            Stage::Queued { .. } | Stage::Closed { .. } => return,
            Stage::Over { end, .. } => return self.conclude(end, outbox),
            Stage::Sent { .. } | Stage::Live if self.is_unwanted() => self.report_overdue(outbox),
            Stage::Sent { .. } | Stage::Live => {
                self.give_up(reason, outbox);
                self.report_fate(Fate::Lost, reason.into(), outbox);
            }
        }
        if let Interest::Unwanted(cancellation) = &mut self.interest {
            cancellation.hold_until = outbox.now;
            cancellation.report_at = None;
            cancellation.dormant = true;
        }
    }

    pub fn server_is_back(&mut self, outbox: &mut Outbox) {
        if let Interest::Unwanted(cancellation @ Cancellation { dormant: true, .. }) =
            &mut self.interest
        {
            cancellation.dormant = false;
            cancellation.retry = Some(Retry::new(outbox.now, SHORT_PAUSE, LONGEST_CANCEL_PAUSE));
            if self.stage == Stage::Live {
                cancellation.hold_until = outbox.now + outbox.halt_timeout;
                cancellation.report_at = Some(cancellation.hold_until);
            }
        }
        if self.result.attempts > 0 {
            self.doubt(outbox.now);
        }
    }

    /// Acts on deadlines and retries. Requests are sent only to a server that is `ready`.
    pub fn advance(&mut self, ready: bool, outbox: &mut Outbox) {
        let (now, limit) = (outbox.now, self.server_timeout.as_secs_f64());
        match self.stage {
            Stage::Sent { deadline } if now >= deadline && !self.is_unwanted() => {
                self.give_up(
                    &format!("the server did not answer within the `server_timeout` of {limit} s"),
                    outbox,
                );
            }
            Stage::Over { end, deadline } if now >= deadline => self.conclude(end, outbox),
            _ => {}
        }
        if let Interest::Unwanted(cancellation) = &mut self.interest {
            let retry = cancellation.retry.as_mut().filter(|_| ready);
            let attempts = retry.and_then(|retry| retry.fire(now).then_some(retry.attempts));
            if cancellation.report_at.is_some_and(|at| now >= at) {
                self.report_overdue(outbox);
            }
            match (attempts, self.stage) {
                (None, _) | (_, Stage::Closed { .. }) => {}
                (Some(BLIND_CANCELS..), Stage::Sent { .. }) if self.has_fate => {
                    self.stage = Stage::Closed { certain: false };
                }
                _ => self.send(Request::Cancel, outbox),
            }
        }
        if ready && self.awaits_result() && self.result.fire(now) {
            self.send(Request::Result, outbox);
        }
    }

    /// Sends a queued goal unless it is `held` for a handover. The server's time to answer
    /// starts then, so that no wait before it can make a sound server look silent.
    pub fn depart(&mut self, ready: bool, held: bool, outbox: &mut Outbox) {
        let Stage::Queued { deadline } = self.stage else { return };
        let fresh = outbox.now + self.server_timeout;
        if ready && held {
            self.stage = Stage::Queued { deadline: fresh };
        } else if ready {
            self.stage = Stage::Sent { deadline: fresh };
            self.send(Request::Goal, outbox);
            self.report(News::Sent, outbox);
        } else if outbox.now >= deadline {
            let limit = self.server_timeout.as_secs_f64();
            self.give_up(
                &format!("the server was not found within the `server_timeout` of {limit} s"),
                outbox,
            );
        }
    }

    /// The process is about to end: a last cancel goes out, even for a goal never seen to run.
    pub fn abandon(&mut self, ready: bool, outbox: &mut Outbox) {
        if ready && matches!(self.interest, Interest::Unwanted(Cancellation { retry: Some(_), .. }))
        {
            self.send(Request::Cancel, outbox);
        }
        self.report_overdue(outbox);
    }

    /// When [`Self::advance`] or [`Self::depart`] next has something to do, holds apart.
    pub fn next_deadline(&self, ready: bool) -> Option<Time> {
        let stage = match self.stage {
            Stage::Queued { deadline } if !ready => Some(deadline),
            Stage::Sent { deadline } if !self.is_unwanted() => Some(deadline),
            Stage::Over { deadline, .. } => Some(deadline),
            _ => None,
        };
        let (report, cancel) = match &self.interest {
            Interest::Wanted => (None, None),
            Interest::Replaced { until, .. } => (*until, None),
            Interest::Unwanted(it) => (it.report_at, it.retry.filter(|_| ready).map(|it| it.due)),
        };
        let result = (ready && self.awaits_result()).then_some(self.result.due);
        [stage, report, cancel, result].into_iter().flatten().min()
    }

    /// Until when new goals on this goal's resource must wait for it.
    pub fn holds_until(&self) -> Option<Time> {
        match &self.interest {
            Interest::Unwanted(cancellation) if !self.is_closed() => Some(cancellation.hold_until),
            _ => None,
        }
    }

    /// Whether its end is overdue or its server is away, so that nothing waits for it.
    pub fn is_written_off(&self) -> bool {
        matches!(self.interest, Interest::Unwanted(Cancellation { report_at: None, .. }))
    }

    pub fn is_unwanted(&self) -> bool {
        matches!(self.interest, Interest::Unwanted(_))
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.stage, Stage::Closed { .. })
    }

    fn awaits_result(&self) -> bool {
        matches!(self.stage, Stage::Live | Stage::Over { .. })
    }

    fn is_alive(&mut self, outbox: &mut Outbox) {
        self.denied_at = None;
        if !matches!(self.stage, Stage::Sent { .. }) {
            return;
        }
        self.stage = Stage::Live;
        self.report(News::Accepted, outbox);
        if let Interest::Unwanted(cancellation) = &mut self.interest {
            cancellation.retry = Some(Retry::new(outbox.now, SHORT_PAUSE, LONGEST_CANCEL_PAUSE));
            cancellation.report_at = Some(outbox.now + outbox.halt_timeout);
        }
    }

    fn is_cancelling(&mut self, outbox: &mut Outbox) {
        self.is_alive(outbox);
        if let Interest::Unwanted(cancellation) = &mut self.interest {
            cancellation.retry = None;
            cancellation.refused = false;
        }
    }

    fn conclude(&mut self, end: End, outbox: &mut Outbox) {
        let unwanted = match &self.interest {
            Interest::Unwanted(cancellation) => Some(&cancellation.why),
            _ => None,
        };
        let (fate, reason) = match (end, unwanted) {
            (End::Cancelled, Some(why)) => (Fate::Cancelled, why.clone()),
            (End::Cancelled | End::Aborted, _) if self.was_replaced => {
                (Fate::Replaced, "a newer goal took its place".into())
            }
            (End::Succeeded, Some(why)) => {
                (Fate::FinishedBeforeCancel, format!("{why}; it succeeded"))
            }
            (End::Aborted, Some(why)) => (Fate::FinishedBeforeCancel, format!("{why}; it aborted")),
            (End::Succeeded, None) => (Fate::Succeeded, String::new()),
            (End::Aborted, None) => (Fate::Aborted, "the server aborted the goal".into()),
            (End::Cancelled, None) => (Fate::Cancelled, "someone else cancelled the goal".into()),
        };
        self.tell_node(if end == End::Succeeded { Ok(()) } else { Err(reason.clone()) }, outbox);
        self.close(fate, reason, outbox);
    }

    fn forgotten_by_server(&mut self, outbox: &mut Outbox) {
        let reason = "the server no longer knows the goal: it died and was restarted";
        self.tell_node(Err(reason.into()), outbox);
        // A second server of the same name could be the one that denies it.
        self.send(Request::Cancel, outbox);
        if !self.has_fate {
            self.report_fate(Fate::Lost, reason.into(), outbox);
        }
        self.stage = Stage::Closed { certain: false };
    }

    /// Fails the node, and cancels the goal in case it runs.
    pub fn give_up(&mut self, reason: &str, outbox: &mut Outbox) {
        self.tell_node(Err(reason.to_owned()), outbox);
        self.release(reason, outbox);
    }

    fn report_overdue(&mut self, outbox: &mut Outbox) {
        let Interest::Unwanted(cancellation) = &mut self.interest else { return };
        if cancellation.report_at.take().is_none() || matches!(self.stage, Stage::Closed { .. }) {
            return;
        }
        let (fate, what) = match (self.stage, cancellation.refused, cancellation.retry) {
            (_, true, _) => (Fate::CancelRefused, "the server refused to cancel it"),
            (Stage::Sent { .. }, ..) => (Fate::Unconfirmed, "the server never answered the goal"),
            (.., Some(_)) => (Fate::Unconfirmed, "the server has not confirmed the cancel"),
            (.., None) => (Fate::Unconfirmed, "the server is still cancelling it"),
        };
        let reason = format!("{}; {what}", cancellation.why);
        self.report_fate(fate, reason, outbox);
    }

    fn tell_node(&self, outcome: Result<(), String>, outbox: &mut Outbox) {
        if matches!(self.interest, Interest::Wanted) {
            self.report(News::Outcome(outcome), outbox);
        }
    }

    fn close(&mut self, fate: Fate, reason: String, outbox: &mut Outbox) {
        self.report_fate(fate, reason, outbox);
        self.stage = Stage::Closed { certain: true };
    }

    fn report_fate(&mut self, fate: Fate, reason: String, outbox: &mut Outbox) {
        self.has_fate = true;
        self.report(News::Ended(fate, reason), outbox);
    }

    fn report(&self, news: News, outbox: &mut Outbox) {
        outbox.reports.push(Report { goal: self.id, route: self.route, news });
    }

    fn send(&self, request: Request, outbox: &mut Outbox) {
        outbox.commands.push(Command { request, goal: self.id, server: self.route.server });
    }
}
