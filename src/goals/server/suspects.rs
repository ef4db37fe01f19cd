//! Ids of ours that are not on the books, but may be running.
//!
//! A status that lists an ended goal as active is usually just late, and a dead process's next
//! ids were usually never used. So a suspect is cancelled, but delays no goal and gets no fate,
//! until the reply to a cancel shows that it runs.

use super::{Server, ServerPresence};
use crate::base::Time;
use crate::goals::outbox::Outbox;
use crate::goals::retry::{Retry, SETTLING};
use crate::goals::{GoalId, Progress, Request};

/// A second server of the same name may be the one that denies a listed goal.
const DENIALS_OF_A_LISTED_GOAL: u8 = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Suspect {
    pub retry: Retry,
    /// How many more replies must say that there is nothing to cancel.
    pub denials_left: u8,
    pub ground: Ground,
}

/// Why an id is a suspect, from the weakest reason to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ground {
    /// A dead process would have used it next.
    Guess,
    /// A reply or feedback has spoken of it.
    Reply,
    /// A status lists it as active.
    Listing,
}

impl Suspect {
    pub fn is_guess(&self) -> bool {
        self.ground == Ground::Guess
    }
}

impl Server {
    /// Cancels an id that a dead process may have used.
    pub fn guess(&mut self, id: GoalId, now: Time) {
        self.add_suspect(id, Ground::Guess, now);
    }

    /// Cancels a goal that a reply or feedback has spoken of, from `due` on.
    pub fn suspect(&mut self, id: GoalId, due: Time) {
        self.add_suspect(id, Ground::Reply, due);
    }

    /// Cancels a goal that the status lists as active, unless a later status withdraws that.
    pub fn suspect_listed(&mut self, id: GoalId, now: Time) {
        self.add_suspect(id, Ground::Listing, now + SETTLING);
    }

    /// Once a suspect has been denied, each new sign earns it one more cancel, at longer pauses.
    fn add_suspect(&mut self, id: GoalId, ground: Ground, due: Time) {
        let denials_left = if ground == Ground::Listing { DENIALS_OF_A_LISTED_GOAL } else { 1 };
        let new = Suspect { retry: Retry::cancel(due), denials_left, ground };
        let suspect = self.suspects.entry(id).or_insert(new);
        if ground > suspect.ground {
            *suspect = Suspect { retry: suspect.retry, ..new };
        }
        suspect.denials_left = suspect.denials_left.max(1);
    }

    /// How many cancels the id has had as a suspect, if it is one.
    pub fn cancels_of_suspect(&self, id: GoalId) -> Option<u8> {
        self.suspects.get(&id).map(|suspect| suspect.retry.attempts)
    }

    pub fn clear_suspect(&mut self, id: GoalId) {
        self.suspects.remove(&id);
    }

    /// Notes that the server had nothing to cancel.
    pub fn deny_suspect(&mut self, id: GoalId) {
        if let Some(suspect) = self.suspects.get_mut(&id) {
            suspect.denials_left = suspect.denials_left.saturating_sub(1);
        }
        self.drop_denied_suspects();
    }

    /// A denied suspect stays while it is listed, so that its pauses go on growing.
    pub(super) fn drop_denied_suspects(&mut self) {
        let listings = &self.listings;
        self.suspects
            .retain(|id, suspect| suspect.denials_left > 0 || listings.has(*id, Progress::Active));
    }

    /// The suspects that are still being cancelled.
    pub fn open_suspects(&self) -> impl Iterator<Item = GoalId> {
        self.suspects.iter().filter(|(_, suspect)| suspect.denials_left > 0).map(|(id, _)| *id)
    }

    pub fn guesses(&self) -> impl Iterator<Item = GoalId> {
        self.suspects.iter().filter(|(_, suspect)| suspect.is_guess()).map(|(id, _)| *id)
    }

    /// Whether the exit should wait for the reply to a suspect's cancel.
    pub fn awaits_a_denial(&self) -> bool {
        let is_awaited = |suspect: &Suspect| {
            let is_fresh = suspect.retry.attempts <= DENIALS_OF_A_LISTED_GOAL;
            is_fresh && suspect.denials_left > 0 && !suspect.is_guess()
        };
        self.presence != ServerPresence::Away && self.suspects.values().any(is_awaited)
    }

    /// The process is about to end, so those that have had no cancel get theirs now.
    pub fn abandon_suspects(&self, outbox: &mut Outbox) {
        for (id, _) in self.suspects.iter().filter(|(_, suspect)| suspect.retry.attempts == 0) {
            self.send(Request::Cancel, *id, outbox);
        }
    }

    pub(super) fn suspect_due(&self, suspect: &Suspect) -> Option<Time> {
        self.cancel_due(&suspect.retry, false).filter(|_| suspect.denials_left > 0)
    }

    pub(super) fn cancel_suspects(&mut self, outbox: &mut Outbox) {
        if self.suspects.is_empty() {
            return;
        }
        let mut suspects = std::mem::take(&mut self.suspects);
        for (id, suspect) in &mut suspects {
            if self.suspect_due(suspect).is_some_and(|due| due <= outbox.now) {
                suspect.retry.note_attempt(outbox.now);
                self.send_cancel(*id, false, outbox);
            }
        }
        self.suspects = suspects;
    }
}
