//! Everything that a runner asks of its driver.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Breach, JobState, KeyOutcome, Program};
use crate::base::Value;
use crate::goals::requests::Outgoing;
use crate::goals::served::{GoalTree, ServedNotice};
use crate::goals::{Fate, GoalId, PeerId};
use crate::tree::{LogLevel, LogLine, NodeId, Status, TickError};

/// Something to send, to report or to schedule. Effects come in the order in which they arose.
pub(crate) enum Effect {
    Send(Outgoing),
    /// A tick would do good. The driver's schedule decides when it comes.
    WantsTick(TickWish),
    /// The root's answer to a tick.
    Ticked(Result<Status, Box<TickError>>),
    /// Nodes may have changed their status, which the tree can tell.
    Observe,
    /// The state of the run, and why. It may be the same as before.
    State(RunState, String),
    Goal(GoalNews),
    /// Saves this in place of all that came before, and answers with [`Saved`](super::RunInput::Saved).
    Save(u64, Arc<JobState>),
    /// What a `Log` node has said, or the runner says of a node.
    Log(LogLine),
    Breach(Breach),
    /// The feedback of a goal that a node still waits for.
    Feedback(GoalId, Value),
    /// What the clients or the watchers of a served action are to be told.
    Served(ServedNotice),
    /// Loads this tree, and answers with [`TreePrepared`](super::RunInput::TreePrepared).
    PrepareTree(GoalTree),
    /// A tree that is no longer kept, to be freed as a [`Self::Discard`] is.
    DropTree(#[allow(dead_code)] Box<Program>),
    /// A tree has taken the place of this one, whose halt is yet to be observed. There is none at
    /// first, or if the runner keeps it.
    Loaded(Option<Box<Program>>),
    /// What became of each entry of a [`SetKeys`](super::RunInput::SetKeys).
    KeysSet(Vec<KeyOutcome>),
    /// A message that is no longer needed. A large one is slow to free, so the driver chooses when.
    Discard(#[allow(dead_code, reason = "it is only dropped")] Value),
    /// The last cancels have been sent, and the runner takes no more input.
    Exit {
        success: bool,
    },
}

impl Effect {
    pub(super) fn remark(node: NodeId, level: LogLevel, text: String) -> Self {
        Self::Log(LogLine { node, level, text })
    }
}

/// Why a tick is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TickWish {
    /// A run has begun.
    First,
    /// A topic that the tree reads has a new message.
    Message(PeerId),
    /// A goal or call has ended, or a key was set.
    Event,
}

/// What the executor is doing with its tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RunState {
    #[default]
    Idle,
    Running,
    Succeeded,
    Failed,
    Halted,
    Paused,
    Error,
}

/// A step in the life of a goal.
#[derive(Clone, Debug)]
pub(crate) struct GoalNews {
    pub id: GoalId,
    /// Absent for a goal that an earlier process left behind.
    pub node: Option<usize>,
    pub server: Arc<str>,
    pub resource: Arc<str>,
    pub phase: GoalPhase,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum GoalPhase {
    Sent,
    Accepted,
    Ended { fate: Fate, reason: String },
}
