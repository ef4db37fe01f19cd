//! Samples of the blackboard: taken on the tick thread, summarised on the monitor's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::queue::At;
use super::structure::Structure;
use super::wire;
use crate::base::Value;
use crate::goals::GoalId;
use crate::tree::{Blackboard, NodeKind, Slot};

/// How many entries are published. It bounds the tick thread's work for a sample too.
const MAX_ENTRIES: usize = 2000;

/// The values that have changed since the monitor's thread last collected them.
#[derive(Clone, Default)]
pub(super) struct SharedSample(Arc<Mutex<BlackboardSample>>);

#[derive(Default)]
struct BlackboardSample {
    at: At,
    /// How many samples have been taken.
    round: u64,
    entries: IndexMap<Slot, SampledEntry, FxBuildHasher>,
    truncated: bool,
    feedback: Vec<(GoalId, Value)>,
}

struct SampledEntry {
    /// The path of its subtree, and its key.
    name: Arc<(String, String)>,
    /// The last round in which it existed.
    round: u64,
    /// The write count and whether it is empty: a stale topic is cleared without a write.
    version: Option<(u64, bool)>,
    changed: Option<Value>,
}

impl SampledEntry {
    /// What has become of the entry, unless it is as it was. One that is gone has no value.
    fn take_news(&mut self, round: u64) -> Option<Option<Value>> {
        let changed = self.changed.take();
        if self.round == round { changed.map(Some) } else { self.version.take().map(|_| None) }
    }
}

impl SharedSample {
    /// Notes the changed values without copying their content, and allocates only for a new key.
    /// Gives up, with false, while the other thread collects.
    pub(super) fn take_from(
        &self,
        at: At,
        blackboard: &Blackboard,
        feedback: &[(GoalId, Value)],
    ) -> bool {
        let Ok(mut sample) = self.0.try_lock() else { return false };
        sample.round += 1;
        let round = sample.round;
        let mut entries = blackboard.entries();
        for entry in entries.by_ref().take(MAX_ENTRIES) {
            let known = sample.entries.entry(entry.slot).or_insert_with(|| {
                let name = Arc::new((entry.scope.to_owned(), entry.key.to_owned()));
                SampledEntry { name, round, version: None, changed: None }
            });
            known.round = round;
            let version = Some((entry.writes, entry.value.is_empty()));
            if known.version != version {
                known.version = version;
                known.changed = Some(entry.value.clone());
            }
        }
        sample.truncated = entries.next().is_some();
        sample.at = at;
        feedback.clone_into(&mut sample.feedback);
        true
    }
}

/// The published form of one tree instance's blackboard.
pub(super) struct Values {
    sample: SharedSample,
    /// The id of each `SubTree` node by its path, which names its blackboard.
    scopes: HashMap<String, usize>,
    pub summary: wire::BlackboardView,
}

impl Values {
    pub(super) fn new(structure: &Structure, sample: SharedSample) -> Self {
        let calls = structure.nodes.iter().filter(|node| node.kind == NodeKind::SubTree);
        let scopes = calls.map(|node| (node.path.clone(), node.id)).collect();
        let summary =
            wire::BlackboardView { instance: structure.instance.clone(), ..Default::default() };
        Self { sample, scopes, summary }
    }

    /// Brings the summary up to the latest sample, and tells whether it reads differently now.
    pub(super) fn collect(&mut self) -> bool {
        let Ok(mut sample) = self.sample.0.lock() else { return false };
        let round = sample.round;
        let changed: Vec<_> = (sample.entries.values_mut())
            .filter_map(|entry| Some((entry.take_news(round)?, Arc::clone(&entry.name))))
            .collect();
        let at = sample.at;
        let truncated = sample.truncated;
        let feedback = sample.feedback.clone();
        drop(sample);

        let summary = &mut self.summary;
        let feedback = feedback.iter().map(|(id, value)| (id.to_string(), value.summary()));
        let feedback = feedback.collect();
        let mut differs = summary.feedback != feedback;
        for (value, name) in changed {
            let (scope, key) = &*name;
            let entries = match self.scopes.get(scope) {
                Some(&call) => summary.subtrees.entry(call).or_default(),
                None => &mut summary.values,
            };
            let json = value.map(|value| value.summary());
            differs |= entries.get(key) != json.as_ref();
            match json {
                Some(json) => entries.insert(key.clone(), json),
                None => entries.shift_remove(key),
            };
        }
        summary.stamp = at.stamp();
        summary.tick = at.tick;
        summary.feedback = feedback;
        summary.truncated = truncated;
        differs
    }
}
