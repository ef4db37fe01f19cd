//! Which nodes a set of runs has reached, and which answers they gave.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::base::Span;
use crate::base::interface::Sort;
use crate::manifest::Manifest;
use crate::tree::{Change, NodeInfo, NodeKind, NodeState, Tree};

/// A node counts once for where it is written, however many trees and calls share it.
#[derive(Default)]
pub(crate) struct Coverage {
    /// By file and offset.
    places: BTreeMap<(PathBuf, usize), usize>,
    nodes: Vec<CoveredNode>,
    /// For each node of the present tree, its place in `nodes`.
    present: Vec<usize>,
}

pub(crate) struct CoveredNode {
    pub name: String,
    pub span: Span,
    pub is_reached: bool,
    /// How many answers it can give, and which it has not.
    pub answers: usize,
    pub missing: Vec<NodeState>,
}

impl Coverage {
    /// Makes `tree` the one whose changes follow.
    pub fn begin(&mut self, tree: &Tree, manifest: &Manifest) {
        let mut files = FxHashMap::default();
        self.present.clear();
        for node in tree.nodes() {
            let span = node.span();
            let name = span.source().name();
            let file = files
                .entry(name.to_owned())
                .or_insert_with(|| std::fs::canonicalize(name).unwrap_or(name.into()));
            let place =
                self.places.entry((file.clone(), span.bytes().start)).or_insert_with(|| {
                    let missing = possible_answers(node, manifest);
                    let name = node.name().to_owned();
                    self.nodes.push(CoveredNode {
                        name,
                        span,
                        is_reached: false,
                        answers: missing.len(),
                        missing,
                    });
                    self.nodes.len() - 1
                });
            self.present.push(*place);
        }
    }

    pub fn note(&mut self, changes: &[Change]) {
        for change in changes {
            let node = &mut self.nodes[self.present[change.node.index()]];
            node.is_reached = true;
            node.missing.retain(|answer| *answer != change.to);
        }
    }

    /// In the order of their files and lines.
    pub fn nodes(&self) -> impl Iterator<Item = &CoveredNode> {
        self.places.values().map(|place| &self.nodes[*place])
    }
}

/// The answers that depend on the world: those of conditions, and of actions that can fail.
fn possible_answers(node: NodeInfo, manifest: &Manifest) -> Vec<NodeState> {
    let is_publisher = manifest.remote_sort(node.type_id()) == Some(Sort::Message);
    let can_go_either_way = match node.kind() {
        NodeKind::Condition => true,
        NodeKind::Action => node.built_in().is_none() && !is_publisher,
        _ => false,
    };
    if can_go_either_way { vec![NodeState::Success, NodeState::Failure] } else { Vec::new() }
}
