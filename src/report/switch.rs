//! Tells from one tick's changes which branch took over from which, and why.
//!
//! ```text
//! 0 ReactiveFallback
//! 1   ReactiveSequence "alarm"   FAILURE -> RUNNING
//! 2     IsEmergency              FAILURE -> SUCCESS
//! 3     Brake                    IDLE    -> RUNNING
//! 4   Patrol                     RUNNING -> HALTED
//! ```
//!
//! 1. The leaves: 4 was halted, and 3 has started.
//! 2. The fork: the nearest node above 4 with a started leaf below it is the pivot, 0. Its
//!    children that lead to the two leaves are the branches, from 4 to 1.
//! 3. The causes are the new answers below the pivot that can decide something: here that of 2.
//! 4. It is a preemption, because the node that halted 4 chooses by priority. Under a `Parallel`
//!    or a `Timeout`, 4 would only have been halted.
//!
//! That reads "alarm (Brake) preempts Patrol, because IsEmergency: button.data = true".

use std::collections::BTreeSet;
use std::ops::Range;

use super::queue::Transition;
use super::statuses::RunStatuses;
use super::structure::NodeView;
use super::wire::{BranchSwitch, Named, SwitchCause};
use crate::tree::{NodeKind, NodeState};

const MAX_CAUSES: usize = 6;
/// How many leaves a summary names, and how many an event lists.
const MAX_NAMED: usize = 3;
const MAX_LISTED: usize = 64;
/// The largest tree whose switches carry every node's status.
const MAX_PICTURED_NODES: usize = 2000;

/// A tick that has halted or started something. The lists are sorted.
pub(super) struct Tick<'a> {
    /// As it is after the tick.
    pub run: &'a RunStatuses,
    pub transitions: &'a [Transition],
    /// Every node that was halted, and the lowest of them.
    pub halts: &'a BTreeSet<usize>,
    pub halted: Vec<usize>,
    /// The leaves that were active before, and are no longer.
    pub left: Vec<usize>,
    pub started: Vec<usize>,
}

/// The two branches of a switch, and the node that chose between them.
struct Fork {
    pivot: usize,
    from: Option<usize>,
    to: Option<usize>,
}

impl Tick<'_> {
    pub(super) fn switch(&self) -> BranchSwitch {
        let preempted = self.halted.iter().any(|&leaf| self.has_lost_priority(leaf));
        let fork = self.fork(preempted);
        let causes = self.causes(&fork);
        let named = |node: usize| Named { node, name: self.node(node).name.clone() };
        let listed = |nodes: &[usize]| nodes.iter().copied().take(MAX_LISTED).map(named).collect();
        let is_pictured = self.run.statuses.len() <= MAX_PICTURED_NODES;
        BranchSwitch {
            preempted,
            summary: self.summary(&fork, preempted),
            reason: causes.iter().map(|cause| self.phrase(cause)).collect::<Vec<_>>().join("; "),
            from: fork.from.map(named),
            to: fork.to.map(named),
            halted: listed(&self.halted),
            started: listed(&self.started),
            causes,
            statuses: self.run.statuses.iter().take_while(|_| is_pictured).map(letter).collect(),
        }
    }

    fn node(&self, id: usize) -> &NodeView {
        &self.run.structure.nodes[id]
    }

    /// Whether `leaf` was halted for a check that is made in every tick, and not because the work
    /// around it came to an end.
    fn has_lost_priority(&self, leaf: usize) -> bool {
        let lineage = self.run.structure.lineage(leaf);
        let highest = lineage.take_while(|node| self.halts.contains(node)).last().unwrap_or(leaf);
        // Only its own `_while` skips a node that it has halted.
        if self.run.statuses[highest] == NodeState::Skipped {
            return true;
        }
        // A plain `Sequence` halts a child only under `recheck_guards`.
        let choosers = ["Reactive", "Sequence", "WhileDoElse", "Switch", "BlackboardCheck"];
        self.node(highest).parent.is_some_and(|parent| {
            choosers.iter().any(|start| self.node(parent).type_id.starts_with(start))
        })
    }

    fn fork(&self, preempted: bool) -> Fork {
        let old = self.halted.first().or(self.left.first()).copied();
        let Some(old) =
            old.filter(|&old| self.run.below(old, &self.started).iter().all(|&n| n == old))
        else {
            let to = self.started.first().map(|&leaf| self.branch(0, leaf));
            return Fork { pivot: 0, from: None, to };
        };
        let ancestors = || self.run.structure.lineage(old).skip(1);
        let started = ancestors().find_map(|pivot| {
            let new = *self.run.below(pivot, &self.started).first()?;
            Some((pivot, Some(self.branch(pivot, new))))
        });
        let (pivot, to) = started.unwrap_or_else(|| {
            // Nothing runs in its place. A sibling may have won by succeeding at once.
            let is_halted = |&node: &usize| self.run.statuses[node] == NodeState::Halted;
            let pivot = ancestors().find(|node| !is_halted(node)).unwrap_or(0);
            let has_won = |change: &&Transition| {
                change.to == NodeState::Success
                    && self.node(change.node).parent == Some(pivot)
                    && !self.run.contains(change.node, old)
            };
            let winner = self.transitions.iter().rfind(has_won).map(|change| change.node);
            (pivot, winner.filter(|_| preempted && self.run.statuses[pivot] == NodeState::Success))
        });
        Fork { pivot, from: Some(self.branch(pivot, old)), to }
    }

    /// The child of `pivot` that leads to `node`.
    fn branch(&self, pivot: usize, node: usize) -> usize {
        self.run.structure.lineage(node).take_while(|&id| id != pivot).last().unwrap_or(node)
    }

    /// The new answers that can have decided the switch, in the order in which they were given.
    fn causes(&self, fork: &Fork) -> Vec<SwitchCause> {
        let is_telling = |change: &&Transition| match (self.node(change.node).kind, change.to) {
            (_, NodeState::Idle) => false,
            // A `Serve` is its own guard: it fails until it has a goal.
            (_, NodeState::Running) => {
                change.from == NodeState::Failure && self.node(change.node).type_id == "Serve"
            }
            (NodeKind::Condition, _) | (NodeKind::Action, NodeState::Failure) => true,
            (_, NodeState::Success) => {
                change.from == NodeState::Running && self.left.contains(&change.node)
            }
            _ => change.detail.is_some(),
        };
        let near =
            || self.transitions.iter().filter(|change| self.run.contains(fork.pivot, change.node));
        // A first answer is no change of mind. It counts only where it let the new branch in.
        let guards = fork.to.map(|branch| self.guards(branch)).unwrap_or_default();
        let has_changed = |change: &Transition| change.from != NodeState::Idle;
        let is_let_in = near()
            .filter(is_telling)
            .any(|change| has_changed(change) && guards.contains(&change.node));
        let is_news = |change: &&Transition| {
            has_changed(change) || (!is_let_in && guards.contains(&change.node))
        };
        let mut causes: Vec<_> = near().filter(is_telling).filter(is_news).collect();
        if causes.is_empty() && fork.from.is_some() {
            causes = near().filter(is_telling).collect();
        }
        if causes.is_empty() && fork.from.is_some() {
            let has_ended =
                |to| matches!(to, NodeState::Success | NodeState::Failure | NodeState::Skipped);
            causes.extend(near().find(|change| has_ended(change.to)));
        }
        let cause = |change: &&Transition| SwitchCause {
            node: change.node,
            name: self.node(change.node).name.clone(),
            status: change.to,
            detail: self.run.explanations.get(&change.node).cloned().unwrap_or_default(),
        };
        causes.dedup_by_key(|change| change.node);
        causes[causes.len().saturating_sub(MAX_CAUSES)..].iter().map(cause).collect()
    }

    /// The nodes of `branch` up to the first action that did not fail.
    fn guards(&self, branch: usize) -> Range<usize> {
        let goes_on = |&id: &usize| {
            self.run.contains(branch, id)
                && (self.node(id).kind != NodeKind::Action
                    || self.run.statuses[id] == NodeState::Failure)
        };
        branch..branch + (branch..).take_while(goes_on).count()
    }

    fn phrase(&self, SwitchCause { node, name, status, detail }: &SwitchCause) -> String {
        let verb = match status {
            NodeState::Running => return format!("{name} has got a goal"),
            NodeState::Success => "succeeded",
            NodeState::Failure => "failed",
            NodeState::Skipped => "was skipped",
            _ => "was halted",
        };
        match self.node(*node).kind {
            _ if detail.is_empty() => format!("{name} {verb}"),
            NodeKind::Condition if *status == NodeState::Failure => {
                format!("{name} is false: {detail}")
            }
            NodeKind::Condition => format!("{name}: {detail}"),
            _ => format!("{name} {verb}: {detail}"),
        }
    }

    fn summary(&self, fork: &Fork, preempted: bool) -> String {
        let mut finished = self.left.clone();
        finished.retain(|leaf| !self.halts.contains(leaf));
        let has_finished = |branch| !self.run.below(branch, &finished).is_empty();
        let moves_on = self.halted.is_empty()
            || (!preempted && fork.to.is_some() && fork.from.is_some_and(has_finished));
        let old_leaves = if moves_on { &finished } else { &self.halted };
        let old = fork.from.map(|branch| self.label(branch, old_leaves));
        let new = fork.to.map(|branch| self.label(branch, &self.started));
        match (old, new) {
            (Some(old), Some(new)) if moves_on => format!("{new} starts after {old}"),
            (Some(old), Some(new)) if preempted && fork.to < fork.from => {
                format!("{new} preempts {old}")
            }
            (Some(old), Some(new)) if fork.to == fork.from && old == new => {
                format!("{old} is halted and starts again")
            }
            (Some(old), Some(new)) => format!("{new} takes over from {old}"),
            (Some(old), None) => format!("{old} is halted"),
            (None, new) => format!("{} starts", new.unwrap_or_default()),
        }
    }

    /// Those of `leaves` that are in `branch`, after the nearest name that the file gives to it.
    fn label(&self, branch: usize, leaves: &[usize]) -> String {
        let leaves = self.run.below(branch, leaves);
        let Some(&first) = leaves.first() else { return self.node(branch).name.clone() };
        let mut names: Vec<_> =
            leaves.iter().take(MAX_NAMED).map(|&n| &*self.node(n).name).collect();
        if leaves.len() > MAX_NAMED {
            names.push("…");
        }
        let above = self.run.structure.lineage(first).skip(1).take_while(|&id| id >= branch);
        let title =
            above.map(|id| self.node(id)).filter(|n| n.is_named() || n.kind == NodeKind::SubTree);
        match title.last() {
            Some(title) => format!("{} ({})", title.name, names.join(", ")),
            None => names.join(", "),
        }
    }
}

fn letter(status: &NodeState) -> char {
    match status {
        NodeState::Idle => '.',
        NodeState::Running => 'R',
        NodeState::Success => 'S',
        NodeState::Failure => 'F',
        NodeState::Skipped => 'K',
        NodeState::Halted => 'H',
    }
}
