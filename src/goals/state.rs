//! The state of the small things that the ledger and the requests are made of.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{
    Command, End, Fate, GoalId, GoalReport, News, Prefix, Progress, Request, RequestFailure, Route,
    ServerId,
};
use crate::base::{State, StateVisitor};

/// Lists a map in the order of its keys. `blank` makes a value to restore into.
pub(super) fn visit_map<K: State + Ord + Default, V: State>(
    visitor: &mut StateVisitor,
    map: &mut BTreeMap<K, V>,
    blank: impl Fn() -> V,
) {
    let mut entries: Vec<_> = std::mem::take(map).into_iter().collect();
    visitor.list(
        &mut entries,
        || (K::default(), blank()),
        |visitor, (key, value)| {
            visitor.field(key);
            visitor.field(value);
        },
    );
    map.extend(entries);
}

/// Whether a run succeeded counts, and why it did not is only saved.
pub(super) fn visit_outcome(visitor: &mut StateVisitor, outcome: &mut Result<(), RequestFailure>) {
    visitor.variant(outcome, [Ok(()), Err(RequestFailure::Aborted)]);
    if let Err(failure) = outcome {
        // A search has to tell them apart, as a node may try again after some.
        if visitor.is_search() {
            visitor.field(failure);
        }
        visitor.unhashed(|visitor| visitor.field(failure));
    }
}

impl State for Prefix {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let mut first = self.goal(0);
        visitor.field(&mut first);
        *self = first.prefix();
    }
}

impl State for ServerId {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.field(&mut self.0);
    }
}

impl State for Route {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.field(&mut self.server);
        visitor.field(&mut self.resource);
    }
}

impl State for End {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.variant(self, [Self::Succeeded, Self::Cancelled, Self::Aborted]);
    }
}

impl State for Progress {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.variant(self, [Self::Active, Self::Cancelling, Self::Ended(End::Succeeded)]);
        if let Self::Ended(end) = self {
            visitor.field(end);
        }
    }
}

impl State for RequestFailure {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let blanks = [
            Self::NotFound(Duration::ZERO),
            Self::NoAnswer(Duration::ZERO),
            Self::Rejected,
            Self::Aborted,
            Self::Cancelled,
            Self::ServerGone,
            Self::ServerRestarted,
            Self::Unsendable(String::new()),
            Self::NoResponse(String::new()),
            Self::Stopped,
            Self::Untold,
        ];
        visitor.variant(self, blanks);
        match self {
            Self::NotFound(limit) | Self::NoAnswer(limit) => visitor.field(limit),
            Self::Unsendable(why) | Self::NoResponse(why) => visitor.field(why),
            _ => {}
        }
    }
}

impl Command {
    pub(super) fn blank() -> Self {
        Self { request: Request::Cancel, goal: GoalId::default(), server: ServerId::default() }
    }
}

impl State for Command {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.variant(&mut self.request, [Request::Cancel, Request::Goal, Request::Result]);
        visitor.field(&mut self.goal);
        visitor.field(&mut self.server);
    }
}

impl GoalReport {
    pub(super) fn blank() -> Self {
        Self { goal: GoalId::default(), route: Route::default(), news: News::Sent }
    }
}

impl State for GoalReport {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.field(&mut self.goal);
        visitor.field(&mut self.route);
        let blanks = [
            News::Sent,
            News::Accepted,
            News::Silent { after: Duration::ZERO, is_resent: false },
            News::Outcome(Ok(())),
            News::Ended(Fate::Lost, String::new()),
        ];
        visitor.variant(&mut self.news, blanks);
        match &mut self.news {
            News::Sent | News::Accepted => {}
            News::Silent { after, is_resent } => {
                visitor.field(after);
                visitor.field(is_resent);
            }
            News::Outcome(outcome) => visit_outcome(visitor, outcome),
            News::Ended(fate, reason) => {
                visitor.variant(fate, Fate::ALL);
                visitor.unhashed(|visitor| visitor.field(reason));
            }
        }
    }
}
