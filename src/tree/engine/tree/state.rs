//! The state of a whole tree: its blackboard, its nodes, and what its ticks have left behind.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Tree;
use crate::base::{State, StateVisitor, Time};
use crate::tree::engine::cause::Trail;
use crate::tree::engine::context::Traces;
use crate::tree::engine::node::NodeRef;
use crate::tree::engine::probe::ProbedCall;
use crate::tree::{Context, NodeId, NodeState};

/// The goals that nodes have sent are not a part of it, as they belong to the host.
impl State for Tree {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.constant(self.fingerprint());
        visitor.unhashed(|visitor| visitor.deadline(&mut self.now));
        visitor.field(&mut self.blackboard);
        self.traces.state(self.nodes.len(), visitor);
        for node in &self.nodes {
            visitor.cell(&node.state);
            visitor.unhashed(|visitor| {
                visitor.cell(&node.shown);
                visitor.cell(&node.decider);
            });
        }
        if visitor.is_restoring() {
            self.traces.trail = Trail::default();
        }
        // What the root shows tells whether the next tick begins a run.
        visitor.field(&mut (self.nodes[0].shown.get() == NodeState::Running));

        let mut no_host = ();
        let cx = Context::new(&mut self.blackboard, &mut self.traces, &mut no_host, self.now, 0);
        for node in &self.nodes {
            node.kind.behavior().state(NodeRef { node, nodes: &self.nodes }, &cx, visitor);
        }
    }
}

/// All of the tree that the rest of the tick depends on. It can only be hashed.
impl State for ProbedCall<'_, '_> {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let NodeRef { node, nodes } = self.at;
        visitor.field(&mut node.id.index());
        visitor.field(&mut self.cx.retries_left);
        visitor.field(self.cx.blackboard);
        self.cx.traces.places.state(nodes.len(), visitor);
        for node in nodes {
            visitor.cell(&node.state);
            node.kind.behavior().state(NodeRef { node, nodes }, self.cx, visitor);
        }
        let mut child = node;
        while let Some(node) = nodes.get(child.parent as usize) {
            visitor.under_way(child.index as usize, |visitor| {
                node.kind.behavior().state(NodeRef { node, nodes }, self.cx, visitor);
            });
            child = node;
        }
    }
}

impl Tree {
    /// What a search needs of the state: that of the nodes `listed`, since all others are idle
    /// between ticks and keep nothing, and none of what only explains.
    pub(crate) fn search_state(&mut self, listed: &[NodeId], visitor: &mut StateVisitor) {
        visitor.field(&mut self.blackboard);
        self.traces.places.state(self.nodes.len(), visitor);
        visitor.unhashed(|visitor| visitor.field(&mut self.traces.ticks));
        let root = &self.nodes[0].shown;
        let mut has_run = root.get() == NodeState::Running;
        visitor.field(&mut has_run);
        if visitor.is_restoring() {
            root.set(if has_run { NodeState::Running } else { NodeState::Idle });
            self.traces.items_begun = (0, 0);
        }
        let mut no_host = ();
        let cx = Context::new(&mut self.blackboard, &mut self.traces, &mut no_host, self.now, 0);
        let stored = |id: &NodeId| &self.nodes[self.outline.position(*id)];
        for node in listed.iter().map(stored) {
            visitor.cell(&node.state);
        }
        for node in listed.iter().map(stored) {
            visitor.set_owner(Some(node.id.0));
            node.kind.behavior().state(NodeRef { node, nodes: &self.nodes }, &cx, visitor);
        }
        visitor.set_owner(None);
    }

    pub(super) fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| {
            self.nodes().fold(0, |earlier, node| {
                let attributes: Vec<_> = node.attributes().collect();
                FxBuildHasher.hash_one((earlier, node.depth(), node.type_id(), attributes))
            })
        })
    }
}

impl Traces {
    fn state(&mut self, node_count: usize, visitor: &mut StateVisitor) {
        let node = |visitor: &mut StateVisitor, id: &mut NodeId| {
            let mut index = id.index();
            visitor.index(&mut index, node_count);
            *id = NodeId(index as u32);
        };
        self.places.state(node_count, visitor);
        visitor.cell_as(&self.wake_up, |visitor, wake_up| {
            visitor.option(wake_up, Time::default, StateVisitor::deadline);
        });
        visitor.unhashed(|visitor| {
            visitor.field(&mut self.ticks);
            visitor.option(&mut self.last_failure, || NodeId::ROOT, node);
            let mut reasons: Vec<_> = self.reasons.drain().collect();
            reasons.retain(|(_, reason)| !reason.is_empty());
            reasons.sort_unstable();
            let blank = || (NodeId::ROOT, String::new());
            visitor.list(&mut reasons, blank, |visitor, (id, reason)| {
                node(visitor, id);
                visitor.field(reason);
            });
            self.reasons.extend(reasons);
        });
        if visitor.is_restoring() {
            self.changes.clear();
            self.readings.clear();
        }
    }
}
