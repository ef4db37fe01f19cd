//! What a process writes down, so that the next can cancel what it leaves behind.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{GoalId, Prefix};

/// A route, in names that mean the same to the next process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Address {
    pub server: Arc<str>,
    #[serde(rename = "type")]
    pub type_name: Arc<str>,
    pub resource: Arc<str>,
}

#[cfg(test)]
impl Address {
    pub fn sample(server: &str, resource: &str) -> Self {
        Self { server: server.into(), type_name: "a/action/Go".into(), resource: resource.into() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub version: u64,
    /// Every goal whose id starts with one of these is to be cancelled.
    pub prefixes: Vec<Prefix>,
    /// Where such goals may be.
    pub routes: Vec<Address>,
    /// The goals that were live a moment ago.
    pub goals: BTreeMap<GoalId, Address>,
    /// The goals that may have left since.
    #[serde(default)]
    pub upcoming: Vec<GoalId>,
    /// When each goal of an earlier process was first inherited, in seconds since 1970.
    pub inherited: BTreeMap<GoalId, u64>,
}
