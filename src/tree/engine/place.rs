//! Places: how far a part of the tree had come when it was halted.
//!
//! A place is the nodes' own list of state, with times counted from the halt. The halt itself is
//! an ordinary one, so nothing below knows that it may go on. Conditions follow the world and are
//! no part of a place, and an action that was running is started again.

use std::collections::BTreeMap;
use std::ops::Range;

use super::node::{Node, NodeRef};
use super::{Context, NodeId, NodeState, Outline};
use crate::base::{StateError, StateVisitor, Value};
use crate::tree::Slot;

/// The places of one tree.
#[derive(Default)]
pub(crate) struct Places {
    /// Those of the `Resumable` nodes that were halted.
    pub(super) kept: BTreeMap<NodeId, Value>,
    /// That of the whole tree, while it is paused.
    pub(super) paused: Option<Value>,
    /// Those from which served goals start, by their top nodes.
    pub(super) fresh: BTreeMap<NodeId, Value>,
    /// Whether the halt that is under way keeps the place.
    pub(super) is_keeping: bool,
    /// The branches that have last taken over from a later one, where the tree persists a place.
    pub(super) preemptors: Option<Range<usize>>,
    /// The `Resumable` nodes with `persist`, in order.
    pub(super) persisted: Vec<NodeId>,
    /// The entries that each node may write, in order. It is empty without a `Resumable`.
    pub(super) writes: Vec<(NodeId, Slot)>,
}

impl Places {
    pub(super) fn state(&mut self, node_count: usize, visitor: &mut StateVisitor) {
        let mut kept: Vec<_> = std::mem::take(&mut self.kept).into_iter().collect();
        let blank = || (NodeId::ROOT, Value::Empty);
        visitor.list(&mut kept, blank, |visitor, (id, place)| {
            let mut index = id.index();
            visitor.index(&mut index, node_count);
            *id = NodeId(index as u32);
            visitor.field(place);
        });
        self.kept.extend(kept);
        visitor.field(&mut self.paused);
    }

    /// The entries that these nodes may write.
    pub(super) fn written_by(&self, nodes: Range<usize>) -> impl Iterator<Item = Slot> {
        let first = self.writes.partition_point(|(id, _)| id.index() < nodes.start);
        let writes = self.writes[first..].iter().take_while(move |(id, _)| id.index() < nodes.end);
        writes.map(|(_, slot)| *slot)
    }
}

impl Outline {
    /// The numbers of the nodes below `id`.
    pub(super) fn below(&self, id: NodeId) -> Range<usize> {
        id.index() + 1..self.records[id.index()].end as usize
    }

    pub(crate) fn with_all_below(&self, id: NodeId) -> Range<usize> {
        id.index()..self.below(id).end
    }
}

/// Nodes that follow each other, depth first.
pub(super) struct Stretch<'t> {
    nodes: Vec<NodeRef<'t>>,
}

impl<'t> Stretch<'t> {
    pub fn new(nodes: &'t [Node], ids: Range<usize>, outline: &Outline) -> Self {
        let at = |id| NodeRef { node: &nodes[outline.position(NodeId(id as u32))], nodes };
        Self { nodes: ids.map(at).collect() }
    }

    pub fn below(at: NodeRef<'t>, cx: &Context) -> Self {
        match &cx.traces.outline {
            Some(outline) => Self::new(at.nodes, outline.below(at.node.id), outline),
            None => Self { nodes: Vec::new() },
        }
    }

    pub fn place(&self, cx: &Context) -> Value {
        StateVisitor::save_place(cx.now, |visitor| self.visit(cx, visitor))
    }

    /// Goes back to a place of these very nodes, none of which may be running.
    pub fn resume(&self, place: &Value, cx: &mut Context) {
        // A place from elsewhere has been checked on its way in.
        drop(self.restore(place, cx));
        for at in self.nodes.iter().filter(|at| at.is_running()) {
            at.node.show(NodeState::Running, cx);
            cx.traces.places.kept.remove(&at.node.id);
        }
    }

    /// Whether these nodes could go back to `place`. They are left as they are.
    pub fn check(&self, place: &Value, cx: &Context) -> Result<(), StateError> {
        let present = self.place(cx);
        let outcome = self.restore(place, cx);
        self.restore(&present, cx).and(outcome)
    }

    fn restore(&self, place: &Value, cx: &Context) -> Result<(), StateError> {
        StateVisitor::restore_place(place, cx.now, |visitor| self.visit(cx, visitor))
    }

    fn visit(&self, cx: &Context, visitor: &mut StateVisitor) {
        for at in &self.nodes {
            visitor.cell(&at.node.state);
        }
        for at in &self.nodes {
            at.node.kind.behavior().state(*at, cx, visitor);
        }
    }
}

impl Context<'_> {
    /// Whether the node is being halted in a way that it may later go on from.
    pub(crate) fn keeps_place(&self) -> bool {
        self.traces.places.is_keeping
    }

    /// Runs a halt whose place has been kept.
    pub(super) fn keeping_place(&mut self, halt: impl FnOnce(&mut Self)) {
        let before = std::mem::replace(&mut self.traces.places.is_keeping, true);
        halt(self);
        self.traces.places.is_keeping = before;
    }

    /// Makes every `Resumable` below `id` start afresh.
    pub(super) fn forget_places_below(&mut self, id: NodeId) {
        let Some(outline) = &self.traces.outline else { return };
        let below = outline.below(id);
        self.traces.places.kept.retain(|id, _| !below.contains(&id.index()));
    }

    /// Notes that a running node is halted, in case a branch of higher priority has taken over.
    #[inline]
    pub(super) fn note_halt(&mut self, id: NodeId) {
        if !self.traces.places.persisted.is_empty()
            && let Some(outline) = &self.traces.outline
            && let Some(parent) = outline.node(id).parent()
            && outline.node(parent).built_in().is_some_and(|id| id.starts_with("Reactive"))
        {
            self.traces.places.preemptors = Some(parent.index()..id.index());
        }
    }
}
