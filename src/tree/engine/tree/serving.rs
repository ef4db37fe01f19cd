//! What the owner of a tree does for served goals between two ticks.

use std::any::Any;

use super::Tree;
use crate::base::Time;
use crate::tree::engine::node::NodeRef;
use crate::tree::engine::place::Stretch;
use crate::tree::{Context, NodeId, NodeState, TickError};

impl Tree {
    /// Lets `work` read and write the blackboard as a node would.
    pub(crate) fn between_ticks<T>(
        &mut self,
        now: Time,
        host: &mut dyn Any,
        work: impl FnOnce(&mut Context) -> T,
    ) -> T {
        let mut cx = Context::new(&mut self.blackboard, &mut self.traces, host, now, 0);
        if let Some(chores) = &self.chores {
            chores.note_facts(&self.nodes, &mut cx);
        }
        work(&mut cx)
    }

    /// Notes how a node and all below it are before their first tick.
    pub(crate) fn remember_fresh(&mut self, top: NodeId) {
        let nodes = Stretch::new(&self.nodes, self.outline.with_all_below(top), &self.outline);
        let mut no_host = ();
        let cx = Context::new(&mut self.blackboard, &mut self.traces, &mut no_host, self.now, 0);
        let place = nodes.place(&cx);
        self.traces.places.fresh.insert(top, place);
    }

    /// Halts a node, and makes it and all below it as they were [at first](Self::remember_fresh).
    /// Its parent is not told.
    pub(crate) fn start_afresh(
        &mut self,
        top: NodeId,
        now: Time,
        host: &mut dyn Any,
    ) -> Result<(), TickError> {
        let position = self.outline.position(top);
        let wake_up = self.wake_up();
        let outcome = self.with_context(now, host, |root, chores, cx| {
            if let Some(chores) = chores {
                chores.note_facts(root.nodes, cx);
            }
            NodeRef { node: &root.nodes[position], ..root }.start_afresh(cx);
        });
        self.traces.wake_up.set(wake_up);
        outcome
    }

    /// Shows every node of a halted tree as idle, which is how monitors know a tree that is new.
    pub(crate) fn forget_answers(&mut self) {
        for node in &self.nodes {
            node.shown.set(NodeState::Idle);
        }
        self.traces.changes.clear();
        self.traces.last_failure = None;
    }
}

impl NodeRef<'_> {
    /// As [`Tree::start_afresh`].
    pub(in crate::tree::engine) fn start_afresh(self, cx: &mut Context) {
        let top = self.node.id;
        self.reset(cx);
        cx.traces.places.kept.remove(&top);
        cx.forget_places_below(top);
        if let (Some(place), Some(outline)) = (cx.traces.places.fresh.get(&top), &cx.traces.outline)
        {
            let place = place.clone();
            Stretch::new(self.nodes, outline.with_all_below(top), outline).resume(&place, cx);
        }
    }
}
