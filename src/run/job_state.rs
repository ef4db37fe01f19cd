//! All that outlives a tree and a process. It is saved whole, so each save is one atomic step.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::value::Exact;
use crate::goals::GoalId;
use crate::goals::requests::StepRecord;
use crate::goals::served::GoalTree;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct JobState {
    pub hold: Option<Hold>,
    pub keys: BTreeMap<String, SavedKey>,
    /// By the name of their persisted `Resumable`.
    pub places: BTreeMap<String, SavedPlace>,
    /// By action: the goals whose work is persisted, oldest first.
    #[serde(default)]
    pub served: BTreeMap<String, Vec<SavedGoal>>,
}

/// A client's goal that has not ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedGoal {
    pub id: GoalId,
    pub stamp: i64,
    pub type_name: String,
    pub message: Exact,
    /// The root keys that it gives values.
    pub keys: Vec<(String, Exact)>,
    /// The tree that it runs, unless a `Serve` works for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<GoalTree>,
    pub has_client: bool,
    pub has_begun: bool,
}

/// An operator's word that the tree is not to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Hold {
    Halted,
    Paused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedKey {
    pub value: Exact,
    /// The type of the messages, if the key is a queue.
    pub queue_of: Option<String>,
    /// When the last messages of a latched queue were sent, since their publisher repeats them.
    pub heard: BTreeSet<i64>,
}

/// Nodes are given by their distance from the persisted `Resumable`, depth first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedPlace {
    pub fingerprint: u32,
    /// Its own place, and those of the `Resumable` nodes below it.
    pub places: Vec<(usize, Exact)>,
    /// The entries that are written below it.
    pub keys: Vec<(String, Exact)>,
    pub steps: Vec<(usize, StepRecord)>,
}

/// Nests a state as JSON text, since only a format with field names can read it back.
pub(super) mod as_json {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use super::JobState;

    pub fn serialize<S: Serializer>(state: &JobState, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(state).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<JobState, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
