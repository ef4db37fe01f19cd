//! What a tree's owner can do with its places: pause it, clear them, and carry them to another tree.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;

use super::Tree;
use crate::base::{StateError, Time, Value};
use crate::tree::engine::place::Stretch;
use crate::tree::engine::{Mentions, TickError};
use crate::tree::{Context, NodeId, NodeState, Slot};

/// A `Resumable` with `persist`, and no other such node above it.
#[derive(Debug)]
pub(crate) struct PersistedPart {
    /// What it is known by in any version of the tree, such as `Mission/Resumable`.
    pub name: String,
    /// The numbers of the node itself and of all below it.
    pub nodes: Range<usize>,
    /// Equal where the nodes below are written alike.
    pub fingerprint: u32,
    /// The entries that the nodes below may write.
    pub keys: Vec<Slot>,
}

/// The places within a [`PersistedPart`], each with the distance of its node from the top.
pub(crate) type PartPlaces = Vec<(usize, Value)>;

impl Tree {
    pub(crate) fn with_resumables(mut self, mentions: &Mentions) -> Self {
        if !mentions.resumables.is_empty() {
            let persisted = mentions.resumables.iter().filter(|(_, persists)| *persists);
            self.traces.places.persisted = persisted.map(|(id, _)| *id).collect();
            self.traces.places.writes.clone_from(&mentions.writes);
        }
        self
    }

    /// Halts whatever is running, and keeps the place of the whole tree for [`Self::resume`].
    pub(crate) fn pause(&mut self, now: Time, host: &mut dyn Any) -> Result<(), TickError> {
        let outline = Arc::clone(&self.outline);
        self.with_context(now, host, |root, chores, cx| {
            if cx.traces.places.paused.is_none() {
                let all = Stretch::new(root.nodes, 0..root.nodes.len(), &outline);
                cx.traces.places.paused = Some(all.place(cx));
            }
            if let Some(chores) = chores {
                chores.note_facts(root.nodes, cx);
            }
            cx.keeping_place(|cx| root.reset(cx));
            cx.traces.wake_up.set(None);
        })
    }

    /// Has the next tick go on from the pause, if there has been one.
    pub(crate) fn resume(&mut self, now: Time) {
        let Some(place) = self.traces.places.paused.take() else { return };
        let all = Stretch::new(&self.nodes, 0..self.nodes.len(), &self.outline);
        let mut no_host = ();
        let mut cx = Context::new(&mut self.blackboard, &mut self.traces, &mut no_host, now, 0);
        all.resume(&place, &mut cx);
    }

    /// Makes all that is not running start afresh.
    pub(crate) fn forget_places(&mut self) {
        self.traces.places.kept.clear();
        self.traces.places.paused = None;
    }

    /// Whether the entry may be written below a `Resumable` that waits to go on.
    pub(crate) fn belongs_to_a_place(&self, slot: Slot) -> bool {
        let places = &self.traces.places;
        let writes_it =
            |id: &NodeId| places.written_by(self.outline.below(*id)).any(|of| of == slot);
        places.kept.keys().any(writes_it)
    }

    /// The numbers of the nodes that have taken over from a lower branch, since the last call.
    pub(crate) fn take_preemptors(&mut self) -> Option<Range<usize>> {
        self.traces.places.preemptors.take()
    }

    pub(crate) fn persisted_parts(&self) -> Vec<PersistedPart> {
        let mut parts: Vec<PersistedPart> = Vec::new();
        let mut names = IndexSet::new();
        for &id in &self.traces.places.persisted {
            if parts.last().is_some_and(|outer| outer.nodes.contains(&id.index())) {
                continue;
            }
            let mut name = format!("{}/{}", self.id(), self.node(id).name());
            if !names.insert(name.clone()) {
                name = format!("{name}#{}", parts.len() + 1);
            }
            let below = self.outline.below(id);
            let keys: IndexSet<_> = self.traces.places.written_by(below.clone()).collect();
            parts.push(PersistedPart {
                name,
                nodes: id.index()..below.end,
                fingerprint: self.fingerprint_below(id),
                keys: keys.into_iter().collect(),
            });
        }
        parts
    }

    /// Neither names, the order of attributes nor the layout of the file count.
    fn fingerprint_below(&self, top: NodeId) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        for node in self.outline.below(top).map(|index| self.node(NodeId(index as u32))) {
            let mut attributes: Vec<_> = node.attributes().collect();
            attributes.sort_unstable();
            let depth = node.depth() - self.node(top).depth();
            hasher.update(format!("\n{depth} {}", node.type_id()).as_bytes());
            for (name, value) in attributes {
                hasher.update(format!("\0{name}={value}").as_bytes());
            }
        }
        hasher.finalize()
    }

    pub(crate) fn is_running(&self, part: &PersistedPart) -> bool {
        self.stored(NodeId(part.nodes.start as u32)).state.get() == NodeState::Running
    }

    /// Whether the part waits to go on.
    pub(crate) fn has_place(&self, part: &PersistedPart) -> bool {
        self.traces.places.kept.contains_key(&NodeId(part.nodes.start as u32))
    }

    /// The places that the part would keep if it were halted now.
    pub(crate) fn places_of(&mut self, part: &PersistedPart, now: Time) -> PartPlaces {
        let top = NodeId(part.nodes.start as u32);
        let kept = self.traces.places.kept.range(top..NodeId(part.nodes.end as u32));
        let mut places: PartPlaces =
            kept.map(|(id, place)| (id.index() - top.index(), place.clone())).collect();
        if self.is_running(part) {
            let below = Stretch::new(&self.nodes, self.outline.below(top), &self.outline);
            let mut no_host = ();
            let cx = Context::new(&mut self.blackboard, &mut self.traces, &mut no_host, now, 0);
            places.insert(0, (0, below.place(&cx)));
        }
        places
    }

    /// Has a part that is not running go on from `places`, unless one of them does not fit.
    pub(crate) fn adopt_places(
        &mut self,
        part: &PersistedPart,
        places: &PartPlaces,
    ) -> Result<(), StateError> {
        let mut no_host = ();
        let cx = Context::new(&mut self.blackboard, &mut self.traces, &mut no_host, self.now, 0);
        let mut adopted = Vec::new();
        for (distance, place) in places {
            let index = part.nodes.clone().nth(*distance).ok_or(StateError::Foreign)?;
            let id = NodeId(index as u32);
            Stretch::new(&self.nodes, self.outline.below(id), &self.outline).check(place, &cx)?;
            adopted.push((id, place.clone()));
        }
        self.traces.places.kept.extend(adopted);
        Ok(())
    }
}
