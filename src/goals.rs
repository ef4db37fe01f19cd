//! The life of action goals, apart from any node, tree or middleware.
//!
//! The [`Ledger`] is a pure state machine: what servers say goes in as [`Event`]s, and what to
//! send them comes out as [`Command`]s. A [`Record`] carries its goals over a crash.

mod failure;
mod goal;
mod id;
mod ledger;
mod outbox;
mod record;
pub(crate) mod requests;
mod retry;
pub(crate) mod served;
mod server;
mod state;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use failure::RequestFailure;
pub(crate) use id::{GoalId, Prefix};
pub(crate) use ledger::{Ledger, USUAL_GAP};
pub(crate) use record::{Address, Record};

/// An action server. The driver gives each name a number, and never uses a number twice.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct ServerId(pub usize);

/// A topic, service or publisher, numbered like a [`ServerId`].
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Default, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct PeerId(pub usize);

/// Where a goal goes, and what it commands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    pub server: ServerId,
    /// What only one goal at a time should command. [`RESOURCE_SEPARATOR`] parts several.
    pub resource: Arc<str>,
}

pub(crate) const RESOURCE_SEPARATOR: &str = ", ";

impl Route {
    /// Whether it commands any of `resources`.
    pub fn shares(&self, resources: &str) -> bool {
        let is_own = |name| self.resource.split(RESOURCE_SEPARATOR).any(|own| own == name);
        *self.resource == *resources || resources.split(RESOURCE_SEPARATOR).any(is_own)
    }
}

/// A node's wish for a goal.
#[derive(Clone, Debug)]
pub(crate) struct Order {
    pub route: Route,
    /// How long finding the server and getting its answer may take.
    pub server_timeout: Duration,
    /// A running goal that the server will drop for this one, and that is not to be cancelled.
    pub replaces: Option<GoalId>,
    /// After how long a silence the node would send the goal again. See [`News::Silent`].
    pub resend_if_silent: Option<Duration>,
}

impl Order {
    pub fn new(route: Route, server_timeout: Duration) -> Self {
        Self { route, server_timeout, replaces: None, resend_if_silent: None }
    }
}

/// How a server says that a goal ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum End {
    Succeeded,
    Cancelled,
    Aborted,
}

/// What a server says of a goal that it knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Progress {
    Active,
    Cancelling,
    Ended(End),
}

/// A reply about one goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Answer {
    Accepted,
    Feedback,
    Rejected,
    Result(End),
    /// The server does not know the goal whose result or cancel it was asked for.
    NoSuchGoal,
    CancelAccepted,
    CancelRefused,
    /// The goal cannot be cancelled: it has ended, or is being cancelled already.
    NotCancellable,
}

/// News of a server.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Event<'a> {
    /// New goals can be sent to it. Nothing else waits for that.
    Ready,
    /// Requests may not reach it for now.
    NotReady,
    /// It has left the graph.
    Gone,
    /// Its endpoints changed, so it may be a new process.
    Changed,
    Answer(GoalId, Answer),
    /// Its status topic, which lists the goals of all its clients. Two servers of one name are
    /// told apart by `publisher`.
    #[serde(skip)] // It is no input as it stands, and has to be the last for a binary format.
    Status {
        publisher: u64,
        listed: &'a [(GoalId, Progress)],
    },
}

/// A request to send to a goal's server. They come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Request {
    Cancel,
    Goal,
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Command {
    pub request: Request,
    pub goal: GoalId,
    pub server: ServerId,
}

/// What became of a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fate {
    Succeeded,
    Aborted,
    Rejected,
    Cancelled,
    FinishedBeforeCancel,
    /// It is still being cancelled, so another fate may follow.
    CancelRefused,
    /// It is still being cancelled, so another fate may follow.
    Unconfirmed,
    NotSent,
    Replaced,
    /// Its server died or restarted. If the server was only cut off, another fate may follow.
    Lost,
}

impl Fate {
    pub const ALL: [Self; 10] = [
        Self::Succeeded,
        Self::Aborted,
        Self::Rejected,
        Self::Cancelled,
        Self::FinishedBeforeCancel,
        Self::CancelRefused,
        Self::Unconfirmed,
        Self::NotSent,
        Self::Replaced,
        Self::Lost,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Aborted => "aborted",
            Self::Rejected => "rejected",
            Self::Cancelled => "cancelled",
            Self::FinishedBeforeCancel => "finished_before_cancel",
            Self::CancelRefused => "cancel_refused",
            Self::Unconfirmed => "unconfirmed",
            Self::NotSent => "not_sent",
            Self::Replaced => "replaced",
            Self::Lost => "lost",
        }
    }
}

/// A step in a goal's life.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum News {
    Sent,
    Accepted,
    /// It was accepted right after another's end, and has sent no feedback for this long, so it
    /// may never have started. If it `is_resent`, its node is to replace it with a copy.
    Silent {
        after: Duration,
        is_resent: bool,
    },
    /// For the node that still wants the goal, once: success, or the reason for failure.
    Outcome(Result<(), RequestFailure>),
    /// For whoever watches, with a reason.
    Ended(Fate, String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GoalReport {
    pub goal: GoalId,
    pub route: Route,
    pub news: News,
}
