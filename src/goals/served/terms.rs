//! The words in which served goals are spoken of.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::MAX_WAITING;
use crate::base::Value;
use crate::goals::GoalId;

/// What a goal does to the one that is running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum NewGoalPolicy {
    #[default]
    Replace,
    Update,
    Queue,
    Reject,
}

/// An action that is served.
#[derive(Clone, Debug, Default)]
pub(crate) struct Offer {
    /// Its name, before remapping.
    pub action: Arc<str>,
    pub policy: NewGoalPolicy,
    /// Whether each goal runs a tree of its own, and so excludes the goals of all other actions.
    pub runs_trees: bool,
    /// Whether a goal that has a [`Conflict`] is accepted and aborted.
    pub is_exclusive: bool,
    /// How long a result is kept after its goal's end.
    pub result_timeout: Duration,
}

/// The tree that a goal is to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct GoalTree {
    /// The action, whose entry says where trees may be.
    pub action: Arc<str>,
    /// An ID or a file.
    pub name: Arc<str>,
    /// Whether the manifest names it, and not only a client.
    pub is_trusted: bool,
}

/// What a goal asks for.
#[derive(Clone, Debug, Default)]
pub(crate) struct ServedJob {
    pub id: GoalId,
    /// The ROS time of its acceptance, in nanoseconds.
    pub stamp: i64,
    pub message: Value,
    /// The values of its entry's root keys.
    pub keys: Vec<Value>,
    pub tree: Option<GoalTree>,
    /// Whether a client has sent it, and may ask for its result.
    pub has_client: bool,
}

/// Why a goal is not accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Rejection {
    #[error("a goal has had this id before")]
    RepeatedId,
    #[error("a goal is running, and `on_new_goal` is `reject`")]
    Busy,
    #[error("{MAX_WAITING} goals are waiting")]
    Full,
    #[error("a goal of `{0}` is running")]
    Excluded(Arc<str>),
    #[error("the tree does not serve this action")]
    NotServed,
    #[error("the tree is halted")]
    Halted,
    #[error("the node is not active")]
    Inactive,
    #[error("the tree has stopped with an error")]
    Broken,
    #[error("the node is shutting down")]
    Closing,
    /// With the expression, and the values that it read.
    #[error("`accept_if` does not hold: {0}")]
    Unacceptable(String),
}

/// Why a goal of an exclusive action has to leave an older one alone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Conflict {
    #[error("a goal of `{0}` is running; cancel it first")]
    OtherAction(Arc<str>),
    #[error("a goal with another tree is running; cancel it first")]
    OtherTree,
}

/// Why a goal has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Success,
    Failure,
    Skipped,
    Error,
    Canceled,
    Replaced,
    /// By a halt, a swap or a shutdown.
    Interrupted,
    /// Its tree is unknown, forbidden or faulty.
    NoTree,
    /// Its keys could not be worked out.
    BadGoal,
    /// It has a [`Conflict`].
    Refused,
}

impl Ending {
    pub const ALL: [Self; 10] = [
        Self::Success,
        Self::Failure,
        Self::Skipped,
        Self::Error,
        Self::Canceled,
        Self::Replaced,
        Self::Interrupted,
        Self::NoTree,
        Self::BadGoal,
        Self::Refused,
    ];

    /// As a result's template sees it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Skipped => "skipped",
            Self::Error => "error",
            Self::Canceled => "canceled",
            Self::Replaced => "replaced",
            Self::Interrupted => "interrupted",
            Self::NoTree => "no_tree",
            Self::BadGoal => "bad_goal",
            Self::Refused => "refused",
        }
    }

    pub fn status(self) -> GoalStatus {
        match self {
            Self::Success => GoalStatus::Succeeded,
            Self::Canceled => GoalStatus::Canceled,
            _ => GoalStatus::Aborted,
        }
    }
}

/// The numbers are those of `action_msgs/msg/GoalStatus`, where a rejected goal is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum GoalStatus {
    #[default]
    Rejected = 0,
    Accepted = 1,
    Executing = 2,
    Canceling = 3,
    Succeeded = 4,
    Canceled = 5,
    Aborted = 6,
}

impl GoalStatus {
    pub const ALL: [Self; 7] = [
        Self::Rejected,
        Self::Accepted,
        Self::Executing,
        Self::Canceling,
        Self::Succeeded,
        Self::Canceled,
        Self::Aborted,
    ];

    pub fn is_live(self) -> bool {
        matches!(self, Self::Accepted | Self::Executing | Self::Canceling)
    }
}

impl std::fmt::Display for GoalStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A client's request. The driver gives each a number, and gets one reply to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct RequestNumber(pub u64);

/// The numbers are those of `action_msgs/srv/CancelGoal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CancelCode {
    Done = 0,
    UnknownGoal = 2,
    /// It has ended, or is being canceled already.
    Terminated = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ListedGoal {
    pub id: GoalId,
    pub stamp: i64,
    pub status: GoalStatus,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ClientReply {
    Accepted {
        stamp: i64,
    },
    Rejected,
    Cancel(CancelCode, Vec<ListedGoal>),
    Result(GoalStatus, Value),
    /// The goal whose result was asked for was never accepted, or has expired.
    UnknownGoal,
}

/// A step in the life of a served goal, for whoever watches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ServedNews {
    pub id: GoalId,
    pub action: Arc<str>,
    pub status: GoalStatus,
    pub reason: String,
    pub goal: Value,
    /// Empty until the goal has ended.
    pub result: Value,
}

/// Something that clients or watchers are to be told.
#[derive(Clone, Debug)]
pub(crate) enum ServedNotice {
    Reply(RequestNumber, ClientReply),
    /// The status list of an action, in the order of acceptance. It is never empty.
    Status(Arc<str>, Vec<ListedGoal>),
    Feedback(Arc<str>, GoalId, Value),
    News(ServedNews),
}
