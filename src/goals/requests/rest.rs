//! Knows when there is nothing to send and no deadline has come, so that a tick need not look.

use std::ops::{Deref, DerefMut};

use super::{Requests, Ticket};
use crate::base::Time;
use crate::goals::Ledger;

const AWAKE: Time = Time(i64::MIN);
const FOR_EVER: Time = Time(i64::MAX);

/// The ledger, whose rest ends whenever it is borrowed to be changed.
pub(crate) struct RestingLedger {
    ledger: Ledger,
    /// Whether anything may have changed since the last flush.
    is_stirred: bool,
    rests_until: Time,
}

impl RestingLedger {
    pub(super) fn new(ledger: Ledger) -> Self {
        Self { ledger, is_stirred: true, rests_until: AWAKE }
    }

    /// The passing of time is no change.
    #[inline]
    pub(super) fn set_time(&mut self, now: Time) {
        self.ledger.set_time(now);
    }

    /// Ends the rest. It is also due for work that the ledger knows nothing of.
    #[inline]
    pub(super) fn stir(&mut self) {
        self.is_stirred = true;
        self.rests_until = AWAKE;
    }

    pub fn is_stirred(&self) -> bool {
        self.is_stirred
    }
}

impl Deref for RestingLedger {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.ledger
    }
}

impl DerefMut for RestingLedger {
    fn deref_mut(&mut self) -> &mut Ledger {
        self.stir();
        &mut self.ledger
    }
}

impl Requests {
    /// Whether a flush would find nothing to send, to report or to forget.
    #[inline]
    pub fn is_at_rest(&self) -> bool {
        let is_at_rest = self.now < self.ledger.rests_until;
        debug_assert!(!is_at_rest || self.end_of_rest() == self.ledger.rests_until);
        is_at_rest
    }

    /// All that was due has been sent and reported. Only a flush that follows no change begins a
    /// rest, since a busy ledger would work out its end in vain.
    pub fn note_flush(&mut self, follows_a_change: bool) {
        self.ledger.is_stirred = false;
        self.ledger.rests_until = if follows_a_change { AWAKE } else { self.end_of_rest() };
    }

    /// When [`Requests::advance`] must next be called, if nothing happens before.
    #[inline]
    pub fn next_deadline(&self) -> Option<Time> {
        if self.is_at_rest() {
            return Some(self.ledger.rests_until).filter(|end| *end != FOR_EVER);
        }
        self.find_deadline()
    }

    fn find_deadline(&self) -> Option<Time> {
        let calls = self.calls.iter().filter(|call| !self.gate.holds(Ticket::Call(call.number)));
        let calls = calls.map(|call| call.deadline);
        calls.chain(self.ledger.next_deadline()).chain(self.patience_ends()).min()
    }

    fn end_of_rest(&self) -> Time {
        // A call leaves once its service is there, and of that only the runner hears.
        let is_busy = !self.calls.is_empty()
            || !self.published.is_empty()
            || self.has_outcome
            || !self.ledger.only_waits();
        if is_busy { AWAKE } else { self.find_deadline().unwrap_or(FOR_EVER) }
    }
}
