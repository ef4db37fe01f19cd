//! The JSON of `~/snapshot`, `~/blackboard` and `~/events`. docs/topics.md describes each field.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

pub(crate) use crate::goals::served::GoalStatus;
pub(crate) use crate::run::RunState;
use crate::tree::LogLevel;
use crate::tree::NodeState;

/// Raised when a field changes its meaning or goes. Adding fields and kinds does not raise it.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    body: &'a T,
}

/// Why a message of a monitor topic cannot be read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DecodeError {
    #[error("it has format version {0}, and this `bt` reads version {VERSION}")]
    Version(u32),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

/// The text of a message: `body` with the format's version.
pub(crate) fn encode(body: &impl Serialize) -> String {
    // These types hold nothing that JSON cannot.
    serde_json::to_string(&Versioned { version: VERSION, body }).unwrap_or_default()
}

pub(crate) fn decode<T: DeserializeOwned>(text: &str) -> Result<T, DecodeError> {
    #[derive(Deserialize)]
    struct Head {
        version: u32,
    }
    match serde_json::from_str::<Head>(text)?.version {
        VERSION => Ok(serde_json::from_str(text)?),
        other => Err(DecodeError::Version(other)),
    }
}

/// Everything about a run but its values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub instance: String,
    /// The last event that this includes.
    pub seq: u64,
    pub stamp: f64,
    pub tick: u64,
    pub state: RunState,
    pub reason: String,
    /// True in the last snapshot of a process.
    pub closed: bool,
    pub statuses: Vec<NodeState>,
    pub active: Vec<usize>,
    /// Why a node gave the answer that it shows, as of the tick in which it first gave it.
    pub explanations: BTreeMap<usize, String>,
    /// In the state `error`, the node at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<usize>,
    pub goals: Vec<GoalView>,
    #[serde(default)]
    pub served: Vec<ServedGoalView>,
    pub inputs: Vec<InputView>,
    pub problems: Vec<String>,
    pub dropped: u64,
    pub history: Vec<EventView>,
}

/// A topic that the tree reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct InputView {
    pub key: String,
    pub topic: String,
    pub state: InputState,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<QueueFill>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct QueueFill {
    pub waiting: usize,
    pub capacity: usize,
    pub dropped: u64,
}

impl fmt::Display for QueueFill {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} queued", self.waiting, self.capacity)?;
        if self.dropped > 0 { write!(f, ", {} dropped", self.dropped) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InputState {
    Ok,
    NoData,
    Stale,
    QosMismatch,
}

/// The summarised values of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct BlackboardView {
    pub instance: String,
    pub stamp: f64,
    pub tick: u64,
    /// The root's entries.
    pub values: Map<String, Json>,
    /// The own entries of each subtree that has some, by the id of its `SubTree` node.
    pub subtrees: BTreeMap<usize, Map<String, Json>>,
    /// The latest feedback of live goals, by goal id.
    pub feedback: BTreeMap<String, Json>,
    /// Whether entries are left out because there are too many.
    pub truncated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EventView {
    pub seq: u64,
    pub stamp: f64,
    pub instance: String,
    pub tick: u64,
    #[serde(flatten)]
    pub what: EventKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum EventKind {
    Tree {
        tree: String,
        nodes: usize,
    },
    State {
        state: RunState,
        reason: String,
    },
    Change {
        changes: Vec<ChangeView>,
    },
    Switch(BranchSwitch),
    Goal(GoalView),
    Served(ServedGoalView),
    Log {
        node: usize,
        name: String,
        level: LogLevel,
        message: String,
    },
    Dropped {
        count: u64,
        total: u64,
    },
    Shutdown,
    /// A kind that a later executor has added.
    #[serde(other)]
    Unknown,
}

impl EventKind {
    pub(crate) fn is_preemption(&self) -> bool {
        matches!(self, Self::Switch(switch) if switch.preempted)
    }

    /// Whether snapshots keep events of this kind, for those who join late.
    pub(crate) fn is_history(&self) -> bool {
        match self {
            Self::Log { level, .. } => !matches!(level, LogLevel::Debug | LogLevel::Info),
            Self::Served(goal) => {
                !matches!(goal.status, GoalStatus::Accepted | GoalStatus::Canceling)
            }
            _ => matches!(self, Self::Tree { .. } | Self::State { .. } | Self::Switch(_)),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ChangeView {
    pub node: usize,
    pub name: String,
    pub from: NodeState,
    pub to: NodeState,
}

/// A change of the active branch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BranchSwitch {
    /// Whether a branch was halted because it lost its priority.
    pub preempted: bool,
    pub summary: String,
    pub reason: String,
    pub from: Option<Named>,
    pub to: Option<Named>,
    pub halted: Vec<Named>,
    pub started: Vec<Named>,
    pub causes: Vec<SwitchCause>,
    /// A letter for each node's status after the tick. Empty for a very large tree.
    pub statuses: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Named {
    pub node: usize,
    pub name: String,
}

/// A node whose new answer led to a switch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SwitchCause {
    pub node: usize,
    pub name: String,
    pub status: NodeState,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct GoalView {
    pub phase: Phase,
    /// Absent for a goal that an earlier process left behind.
    pub node: Option<usize>,
    pub name: String,
    pub goal_id: String,
    pub server: String,
    pub resource: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fate: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Sent,
    Accepted,
    /// Only in snapshots: the node is halted, and its goal has not ended yet.
    Cancelling,
    Ended,
}

/// A goal that a client has sent to a served action.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ServedGoalView {
    pub goal_id: String,
    pub action: String,
    pub status: GoalStatus,
    pub reason: String,
    pub goal: Json,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
}

/// Shows an enum by the word that its JSON has.
macro_rules! display_as_json {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_json!(RunState, Phase);

impl fmt::Display for InputView {
    /// The state in words, without the key.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.state {
            InputState::Ok => "ok",
            InputState::NoData => "no data",
            InputState::Stale => "stale",
            InputState::QosMismatch => "QoS mismatch",
        })?;
        write_tail(f, ": ", &self.detail)
    }
}

/// The line that logs and viewers show.
impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tree { tree, nodes: 1 } => write!(f, "Loaded tree {tree} (1 node)"),
            Self::Tree { tree, nodes } => write!(f, "Loaded tree {tree} ({nodes} nodes)"),
            Self::State { state, reason } => {
                match state {
                    RunState::Idle | RunState::Running | RunState::Paused => {
                        write!(f, "Tree is {state}")?
                    }
                    RunState::Error => write!(f, "Tree stopped with an error")?,
                    _ => write!(f, "Tree {state}")?,
                }
                write_tail(f, ": ", reason)
            }
            Self::Change { changes } => write!(f, "{} nodes changed", changes.len()),
            Self::Switch(switch) => {
                f.write_str(&switch.summary)?;
                write_tail(f, ", because ", &switch.reason)
            }
            Self::Goal(goal) => {
                write!(f, "Goal {}", short_id(&goal.goal_id))?;
                write_tail(f, " of ", &goal.name)?;
                write!(f, " on {} ", goal.server)?;
                match &goal.fate {
                    Some(fate) => write!(f, "ended: {}", fate.replace('_', " "))?,
                    None => write!(f, "{}", goal.phase)?,
                }
                match goal.reason.as_deref() {
                    None | Some("") => Ok(()),
                    Some(reason) => write!(f, " ({reason})"),
                }
            }
            Self::Served(goal) => {
                write!(
                    f,
                    "Served goal {} of {} {}",
                    short_id(&goal.goal_id),
                    goal.action,
                    goal.status
                )?;
                if goal.status == GoalStatus::Executing {
                    write!(f, ": {}", goal.goal)?;
                }
                write_tail(f, ": ", &goal.reason)
            }
            Self::Log { message, .. } => f.write_str(message),
            Self::Dropped { count, .. } => write!(f, "{count} events were dropped"),
            Self::Shutdown => f.write_str("Executor shut down"),
            Self::Unknown => f.write_str("An event of an unknown kind"),
        }
    }
}

/// The ids of one process differ only at their end.
pub(crate) fn short_id(id: &str) -> String {
    match (id.get(..4), id.get(28..)) {
        (Some(start), Some(end)) => format!("{start}…{end}"),
        _ => id.to_owned(),
    }
}

fn write_tail(f: &mut fmt::Formatter, separator: &str, tail: &str) -> fmt::Result {
    if tail.is_empty() { Ok(()) } else { write!(f, "{separator}{tail}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_version_is_refused_by_name() {
        let error = decode::<Snapshot>(r#"{"version": 2, "statuses": 7}"#).unwrap_err();
        assert_eq!(error.to_string(), "it has format version 2, and this `bt` reads version 1");
    }

    #[test]
    fn added_kinds_and_fields_are_tolerated() {
        let text = r#"{"version":1,"seq":4,"stamp":1.5,"instance":"a","tick":2,"kind":"x","y":0}"#;
        assert!(matches!(decode::<EventView>(text).unwrap().what, EventKind::Unknown));
    }

    #[test]
    fn a_snapshot_survives_the_round_trip() {
        let snapshot = Snapshot { explanations: [(3, "why".into())].into(), ..Snapshot::default() };
        let text = encode(&snapshot);
        assert!(text.starts_with(r#"{"version":1,"#));
        assert_eq!(decode::<Snapshot>(&text).unwrap().explanations[&3], "why");
    }
}
