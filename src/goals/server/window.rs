//! Keeps a burst of requests within what a server can queue.

use crate::base::Time;
use crate::goals::GoalId;

/// A server queues ten requests of each kind by default, and drops the oldest for an eleventh.
pub(in crate::goals) const WINDOW: usize = 8;

/// The requests of one kind that a server may not yet have taken from its queue.
#[derive(Clone, Debug, Default)]
pub(in crate::goals) struct Window {
    pub(super) places: Vec<WindowSeat>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct WindowSeat {
    pub goal: GoalId,
    /// Without a reply by then, the request counts as lost.
    pub until: Time,
    pub is_urgent: bool,
}

impl Window {
    /// When a request that is `due` can leave, unless a reply makes room before.
    ///
    /// An urgent request waits only for urgent ones. It may push a repeat out of the queue.
    pub fn room_at(&self, due: Time, is_urgent: bool) -> Time {
        let ahead = || self.places.iter().filter(|place| place.is_urgent || !is_urgent);
        if ahead().count() < WINDOW {
            return due;
        }
        ahead().map(|place| place.until).min().map_or(due, |free| free.max(due))
    }

    pub fn enter(&mut self, goal: GoalId, until: Time, is_urgent: bool) {
        self.leave(goal);
        self.places.push(WindowSeat { goal, until, is_urgent });
    }

    pub fn leave(&mut self, goal: GoalId) {
        self.places.retain(|place| place.goal != goal);
    }

    pub fn expire(&mut self, now: Time) {
        self.places.retain(|place| now < place.until);
    }
}
