//! What the ledger knows of one action server, apart from the goals on its books.

mod check;
mod listings;
mod state;
mod suspects;
mod window;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) use check::{InheritanceCheck, STATUS_GRACE};
use listings::Listings;
use suspects::Suspect;
#[cfg(test)]
pub(super) use window::WINDOW;
use window::Window;

use super::outbox::Outbox;
use super::retry::{MOST_ATTEMPTS, Retry, SHORT_PAUSE};
use super::{Answer, Command, GoalId, Progress, Request, ServerId};
use crate::base::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum ServerPresence {
    /// Not yet found, or gone.
    Away,
    /// It has spoken, but has not been ready since it was away.
    Heard,
    Found,
}

#[derive(Clone, Debug)]
pub(super) struct Server {
    pub id: ServerId,
    pub name: Arc<str>,
    /// As the latest route to it says.
    pub type_name: Arc<str>,
    /// Whether it can be sent new goals. Other requests are sent regardless.
    pub is_ready: bool,
    pub presence: ServerPresence,
    pub has_status: bool,
    pub listings: Listings,
    suspects: BTreeMap<GoalId, Suspect>,
    pub check: Option<InheritanceCheck>,
    /// A dead process's last goal may be accepted late, so its server is followed until then.
    pub followed_until: Time,
    /// A goal was dropped for the limit, and only the next status can tell if it runs.
    pub has_dropped_goals: bool,
    /// When a goal that it ran last ended.
    pub last_end: Option<Time>,
    /// A goal that was reported as silent succeeded, so its silence is no news.
    pub is_quiet: bool,
    /// A silent goal was sent again, which is worth a warning until then.
    pub warn_until: Time,
    pub goals: Window,
    pub cancels: Window,
    pub results: Window,
}

impl Server {
    pub fn new(id: ServerId, name: Arc<str>) -> Self {
        Self {
            id,
            name,
            type_name: Arc::default(),
            is_ready: false,
            presence: ServerPresence::Away,
            has_status: false,
            listings: Listings::default(),
            suspects: BTreeMap::new(),
            check: None,
            followed_until: Time::ZERO,
            has_dropped_goals: false,
            last_end: None,
            is_quiet: false,
            warn_until: Time::ZERO,
            goals: Window::default(),
            cancels: Window::default(),
            results: Window::default(),
        }
    }

    /// Requests that were sent before now may have reached nobody.
    pub fn start_afresh(&mut self, now: Time) {
        self.cancels = Window::default();
        self.results = Window::default();
        for suspect in self.suspects.values_mut() {
            suspect.retry = Retry::cancel(now);
        }
    }

    pub fn note_gone(&mut self) {
        self.is_ready = false;
        self.presence = ServerPresence::Away;
        self.has_status = false;
        self.listings = Listings::default();
        self.goals = Window::default();
        self.drop_denied_suspects();
    }

    /// Takes in which of our goals a publisher lists as running.
    ///
    /// A guess that it does not list stands: the middleware hands out a stalled server's last
    /// status, while a dead process's last goal still waits for that server to take it.
    pub fn note_status(
        &mut self,
        publisher: u64,
        running: BTreeMap<GoalId, Progress>,
        listed: &[(GoalId, Progress)],
    ) {
        self.listings.replace(publisher, running);
        self.has_status = true;
        self.has_dropped_goals = false;
        self.suspects.retain(|id, suspect| {
            let is_listed = listed.iter().rev().any(|(other, _)| other == id);
            !is_listed || (!suspect.is_guess() && self.listings.has(*id, Progress::Active))
        });
        self.drop_denied_suspects();
        if self.guesses().next().is_none() {
            self.check = None;
        }
    }

    /// The ids that a status or a reply has spoken of, and that may still run.
    pub fn known_ids(&self) -> Vec<GoalId> {
        let suspects = self.suspects.iter().filter(|(_, suspect)| !suspect.is_guess());
        suspects.map(|(id, _)| *id).chain(self.listings.ids()).collect()
    }

    /// Frees the place of the request that this answers.
    pub fn note_answer(&mut self, goal: GoalId, answer: Answer) {
        match answer {
            Answer::Accepted | Answer::Rejected | Answer::Feedback => self.goals.leave(goal),
            Answer::Result(_) => self.results.leave(goal),
            Answer::CancelAccepted
            | Answer::CancelRefused
            | Answer::NotCancellable
            | Answer::NoSuchGoal => self.cancels.leave(goal),
        }
    }

    /// Whether a request still has its place, which it gives up with no deadline.
    pub fn has_open_requests(&self) -> bool {
        [&self.goals, &self.cancels, &self.results].iter().any(|window| !window.places.is_empty())
    }

    /// Frees the places of requests that went unanswered.
    pub fn expire_requests(&mut self, now: Time) {
        self.goals.expire(now);
        self.cancels.expire(now);
        self.results.expire(now);
    }

    /// Cancels suspects, and ends a check that has found nothing.
    pub fn advance(&mut self, outbox: &mut Outbox) {
        if let Some(check) = &self.check {
            if self.has_status && outbox.now >= check.guesses_until {
                self.suspects.retain(|_, suspect| !suspect.is_guess());
            }
            let is_over = self.has_status || (self.is_ready && outbox.now >= check.wait_until);
            if is_over && self.guesses().next().is_none() {
                self.check = None;
                outbox.record_changes += 1;
            }
        }
        self.cancel_suspects(outbox);
    }

    pub fn next_deadline(&self, now: Time) -> Option<Time> {
        let check = self.check.iter().flat_map(|check| [check.wait_until, check.guesses_until]);
        let check = check.filter(|&until| until > now);
        self.suspects.values().filter_map(|suspect| self.suspect_due(suspect)).chain(check).min()
    }

    /// When a request on this schedule is next due. The repeats to a server that stays away
    /// come to an end, since each costs memory until it is answered. They resume when it is back.
    pub fn request_due(&self, retry: &Retry) -> Option<Time> {
        let is_futile = self.presence == ServerPresence::Away && retry.attempts >= MOST_ATTEMPTS;
        (!is_futile).then_some(retry.due)
    }

    /// When a cancel on this schedule is next due and has room.
    pub fn cancel_due(&self, retry: &Retry, is_urgent: bool) -> Option<Time> {
        self.request_due(retry).map(|due| self.cancels.room_at(due, is_urgent))
    }

    pub fn send_cancel(&mut self, goal: GoalId, is_urgent: bool, outbox: &mut Outbox) {
        self.cancels.enter(goal, outbox.now + SHORT_PAUSE, is_urgent);
        self.send(Request::Cancel, goal, outbox);
    }

    pub fn send(&self, request: Request, goal: GoalId, outbox: &mut Outbox) {
        outbox.commands.push(Command { request, goal, server: self.id });
    }

    /// Whether the exit should wait for news of goals that are not on the books.
    pub fn is_awaited(&self, now: Time) -> bool {
        self.check.as_ref().is_some_and(|check| now < check.wait_until) || self.awaits_a_denial()
    }

    /// Whether a goal that is not on the books may be running here.
    pub fn is_in_doubt(&self) -> bool {
        self.check.is_some() || self.has_dropped_goals || self.open_suspects().next().is_some()
    }

    #[cfg(test)]
    pub fn remembered(&self) -> usize {
        let windows = [&self.goals, &self.cancels, &self.results];
        let places: usize = windows.iter().map(|window| window.places.len()).sum();
        self.suspects.len() + self.listings.ids().count() + places
    }
}
