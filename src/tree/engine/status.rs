//! What nodes answer, and what is shown of them.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use super::NodeId;
use crate::base::{State, StateVisitor};

/// A node's answer to a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// It needs more ticks.
    Running,
    /// It was passed over.
    Skipped,
    /// It did its job.
    Success,
    /// It could not do its job.
    Failure,
}

/// What a node last did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum NodeState {
    /// It answered [`Status::Running`].
    Running,
    /// It answered [`Status::Skipped`].
    Skipped,
    /// It answered [`Status::Success`].
    Success,
    /// It answered [`Status::Failure`].
    Failure,
    /// Nothing yet.
    Idle,
    /// It was stopped while it ran.
    Halted,
}

/// A node did something else than the time before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    /// The node.
    pub node: NodeId,
    /// What it did before.
    pub from: NodeState,
    /// What it did now.
    pub to: NodeState,
}

impl Status {
    pub(crate) const ALL: [Self; 4] = [Self::Success, Self::Failure, Self::Running, Self::Skipped];

    /// Whether this is success or failure.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Success | Self::Failure)
    }

    /// The name in capitals, as files spell it.
    pub fn as_str(self) -> &'static str {
        NodeState::from(self).as_str()
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.as_str() == text.trim())
    }
}

impl NodeState {
    /// The name in capitals.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "RUNNING",
            Self::Success => "SUCCESS",
            Self::Failure => "FAILURE",
            Self::Skipped => "SKIPPED",
            Self::Idle => "IDLE",
            Self::Halted => "HALTED",
        }
    }
}

impl State for Status {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.variant(self, Self::ALL);
    }
}

impl State for NodeState {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        use NodeState::{Failure, Halted, Idle, Running, Skipped, Success};
        visitor.variant(self, [Idle, Running, Success, Failure, Skipped, Halted]);
    }
}

impl From<bool> for Status {
    fn from(holds: bool) -> Self {
        if holds { Self::Success } else { Self::Failure }
    }
}

impl From<Status> for NodeState {
    #[inline(always)]
    fn from(status: Status) -> Self {
        match status {
            Status::Running => Self::Running,
            Status::Success => Self::Success,
            Status::Failure => Self::Failure,
            Status::Skipped => Self::Skipped,
        }
    }
}

macro_rules! print_as_str {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    )*};
}

print_as_str!(Status, NodeState, crate::tree::NodeKind);
