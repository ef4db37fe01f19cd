//! The statuses of one tree instance, as the monitor's thread knows them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::queue::Transition;
use super::structure::Structure;
use super::switch::Tick;
use super::wire::BranchSwitch;
use crate::base::printable::clipped;
use crate::tree::NodeState;

/// Explanations quote values, which may be long texts.
const MAX_DETAIL_COLUMNS: usize = 400;

pub(super) struct RunStatuses {
    pub structure: Arc<Structure>,
    pub statuses: Vec<NodeState>,
    pub explanations: BTreeMap<usize, String>,
    ends: Vec<usize>,
    running: BTreeSet<usize>,
    /// The leaves that the last switch left active. One stays while only its ancestors run, so
    /// that a loop around an action is no switch.
    announced: Vec<usize>,
}

impl RunStatuses {
    pub(super) fn new(structure: Structure) -> Self {
        Self {
            statuses: vec![NodeState::Idle; structure.nodes.len()],
            explanations: BTreeMap::new(),
            ends: structure.ends(),
            running: BTreeSet::new(),
            announced: Vec::new(),
            structure: Arc::new(structure),
        }
    }

    /// Whether `node` is `ancestor` or lies below it.
    pub(super) fn contains(&self, ancestor: usize, node: usize) -> bool {
        (ancestor..self.ends[ancestor]).contains(&node)
    }

    /// The running leaves or, if there are none, the nodes that wait, such as a `Delay`.
    pub(super) fn active(&self) -> Vec<usize> {
        let is_leaf = |&node: &usize| self.ends[node] == node + 1;
        let leaves: Vec<_> = self.running.iter().copied().filter(is_leaf).collect();
        if leaves.is_empty() { self.lowest(&self.running) } else { leaves }
    }

    /// Replaces all statuses, when it is not known how they came about.
    pub(super) fn overwrite(&mut self, statuses: Vec<NodeState>) {
        self.running = (0..statuses.len()).filter(|&n| statuses[n] == NodeState::Running).collect();
        self.statuses = statuses;
        self.explanations.clear();
        self.announced = self.lowest(&self.running);
    }

    /// Applies the changes of one tick or halt, and gives the switch of branch that they make.
    pub(super) fn apply(&mut self, transitions: &[Transition]) -> Option<BranchSwitch> {
        let mut halts = BTreeSet::new();
        for Transition { node, to, detail, .. } in transitions {
            self.statuses[*node] = *to;
            match detail {
                Some(text) => self.explanations.insert(*node, clipped(text, MAX_DETAIL_COLUMNS)),
                None => self.explanations.remove(node),
            };
            match to {
                NodeState::Running => self.running.insert(*node),
                _ => self.running.remove(node),
            };
            if *to == NodeState::Halted {
                halts.insert(*node);
            }
        }
        let halted = self.lowest(&halts);
        let before = std::mem::take(&mut self.announced);
        let mut announced = Vec::new();
        let mut started = Vec::new();
        for leaf in self.lowest(&self.running) {
            let kept = self.below(leaf, &before).iter().filter(|node| !halts.contains(node));
            let count = announced.len();
            announced.extend(kept);
            if announced.len() == count {
                announced.push(leaf);
                // A node that has only halted something below it has not started.
                if self.below(leaf, &halted).iter().all(|&node| node == leaf) {
                    started.push(leaf);
                }
            }
        }
        let has_succeeded = |&node: &usize| {
            transitions.iter().any(|c| c.node == node && c.from == NodeState::Success)
        };
        let is_rerun = !before.is_empty() && halted.is_empty() && started.iter().all(has_succeeded);
        let left: Vec<_> =
            before.into_iter().filter(|node| announced.binary_search(node).is_err()).collect();
        self.announced = announced;
        // The halt of a whole tree is a change of state, which has its own event and reason.
        let is_switch = !(halts.contains(&0) || halted.is_empty() && started.is_empty());
        let switch = is_switch.then(|| {
            Tick { run: self, transitions, halts: &halts, halted, left, started }.switch()
        });
        // Periodic work beside the rest, such as replanning, displaces nothing and has no cause.
        switch.filter(|switch| !(is_rerun && switch.from.is_none() && switch.causes.is_empty()))
    }

    /// Those of `nodes` that have no other of them below.
    fn lowest(&self, nodes: &BTreeSet<usize>) -> Vec<usize> {
        let is_lowest = |&node: &usize| nodes.range(node + 1..self.ends[node]).next().is_none();
        nodes.iter().copied().filter(is_lowest).collect()
    }

    /// Those of the sorted `nodes` that `ancestor` contains.
    pub(super) fn below<'a>(&self, ancestor: usize, nodes: &'a [usize]) -> &'a [usize] {
        let bound = |id| nodes.partition_point(|&node| node < id);
        &nodes[bound(ancestor)..bound(self.ends[ancestor])]
    }
}
