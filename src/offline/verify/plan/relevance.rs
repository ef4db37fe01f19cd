//! Tells from the files what a search can leave out, because it makes no difference.

use rustc_hash::FxHashSet;

use super::{NodeNotes, Plan};
use crate::manifest::Manifest;
use crate::run::Program;
use crate::tree::engine::key_in;
use crate::tree::{NodeId, NodeInfo, NodeKind, Slot, Tree};

/// The built-in nodes that answer at once and keep nothing, if the same goes for their children.
const INSTANT: [&str; 11] = [
    "AlwaysFailure",
    "AlwaysSuccess",
    "Fallback",
    "ForceFailure",
    "ForceSuccess",
    "Inverter",
    "ReactiveFallback",
    "ReactiveSequence",
    "Script",
    "ScriptCondition",
    "Sequence",
];

/// Whether an entry holds the node's script, so that no load can tell what that reads.
fn has_late_script(node: NodeInfo) -> bool {
    let is_script = |(port, text)| matches!(port, "code" | "if") && key_in(text, port).is_some();
    node.built_in().is_some() && node.attributes().any(is_script)
}

/// Whether the node may read an entry that it does not name, or make another node do so.
pub(super) fn hides_reads(node: NodeInfo) -> bool {
    has_late_script(node) || node.built_in() == Some("UnsetBlackboard")
}

/// All nodes but those below an instant one, which leaves them idle.
pub(super) fn keeping_nodes(tree: &Tree, manifest: &Manifest, notes: &[NodeNotes]) -> Vec<NodeId> {
    let mut is_instant = vec![true; tree.nodes().len()];
    for note in notes.iter().filter(|note| note.observes) {
        is_instant[note.id.index()] = false;
    }
    for node in tree.nodes().rev() {
        let is_of_kind = match node.built_in() {
            Some(id) => INSTANT.contains(&id),
            None => node.kind() == NodeKind::Condition && manifest.is_condition(node.type_id()),
        };
        let may_skip = node.attributes().any(|(port, _)| matches!(port, "_skipIf" | "_while"));
        is_instant[node.id().index()] &= is_of_kind && !may_skip && !has_late_script(node);
        if let Some(parent) = node.parent() {
            is_instant[parent.index()] &= is_instant[node.id().index()];
        }
    }
    let keeps = |node: &NodeInfo| node.parent().is_none_or(|parent| !is_instant[parent.index()]);
    tree.nodes().filter(keeps).map(NodeInfo::id).collect()
}

impl Plan {
    /// A server gives no feedback to a node whose outputs nothing reads.
    pub(super) fn ignore_unread_feedback(&mut self, program: &Program, notes: &[NodeNotes]) {
        let tree = &program.tree;
        let others = notes.iter().filter(|note| self.request(note.id.index()).is_none());
        let named: FxHashSet<_> = others.flat_map(|note| &note.named).collect();
        let is_read = |slot: &Slot| {
            tree.reads(*slot) || program.wiring.rules.read(*slot) || named.contains(slot)
        };
        for note in notes {
            let has_reader = note.named.iter().any(|slot| tree.writes(*slot) && is_read(slot));
            if let Some(request) = &mut self.nodes[note.id.index()].request {
                request.habits.reads_feedback &= has_reader || request.habits.minds_acceptance;
            }
        }
    }
}
