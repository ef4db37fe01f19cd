//! What a process writes down, so that the next can cancel what it leaves behind.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{GoalId, Prefix};

/// Limits on what is handed on while a server stays away. The newest come first, and are kept.
const MAX_PREFIXES: usize = 256;
const MAX_UPCOMING: usize = 128;

/// A route, in names that mean the same to the next process.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// Every goal whose id starts with one of these is to be cancelled.
    pub prefixes: Vec<Prefix>,
    /// Where such goals may be.
    pub routes: Vec<Address>,
    /// The goals that were live a moment ago.
    pub goals: BTreeMap<GoalId, Address>,
    /// The goals that may have left since.
    #[serde(default)]
    pub upcoming: Vec<GoalId>,
    /// The servers that may run a goal which `goals` does not list, even after a clean exit.
    #[serde(default)]
    pub unchecked: BTreeSet<Arc<str>>,
    /// The servers that have published a status, and so will have one for the next process.
    #[serde(default)]
    pub with_status: BTreeSet<Arc<str>>,
}

impl Record {
    /// The record of a process that has sent nothing.
    pub fn new(prefix: Prefix) -> Self {
        Self { prefixes: vec![prefix], upcoming: prefix.ahead(0, 0).collect(), ..Self::default() }
    }

    /// Adds what an earlier process left. None of its servers has been checked.
    pub fn inherit(&mut self, earlier: Self) {
        let routes = earlier.routes.into_iter().chain(earlier.goals.values().cloned());
        let routes: Vec<_> = routes.collect();
        self.unchecked.extend(routes.iter().map(|route| Arc::clone(&route.server)));
        self.add_routes(routes);
        extend_unique(&mut self.prefixes, earlier.prefixes);
        self.prefixes.truncate(MAX_PREFIXES);
        self.add_upcoming(earlier.upcoming);
        self.goals.extend(earlier.goals);
        self.with_status.extend(earlier.with_status);
    }

    pub fn add_routes(&mut self, routes: impl IntoIterator<Item = Address>) {
        extend_unique(&mut self.routes, routes);
    }

    pub fn add_upcoming(&mut self, ids: impl IntoIterator<Item = GoalId>) {
        extend_unique(&mut self.upcoming, ids);
        self.upcoming.truncate(MAX_UPCOMING);
    }

    /// Drops what only a process that goes on sending needs.
    pub fn close(&mut self, own: Prefix) {
        self.routes.retain(|route| self.unchecked.contains(&route.server));
        self.add_routes(self.goals.values().cloned().collect::<Vec<_>>());
        self.upcoming.retain(|id| id.prefix() != own);
    }

    /// Whether a clean exit leaves nothing for the next process to do.
    pub fn is_settled(&self) -> bool {
        self.goals.is_empty() && self.unchecked.is_empty()
    }
}

fn extend_unique<T: Eq + Hash>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    let unique: IndexSet<T> = list.drain(..).chain(items).collect();
    list.extend(unique);
}
