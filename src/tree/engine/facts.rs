//! What a tick does besides the walk: it lets conditions observe, and keeps the hidden entries of
//! `now()` and `running()`. Most trees need none of it.

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::computed::ComputedPort;
use super::node::Node;
use super::{Context, NodeId, NodeInfo, NodeState, Outline};
use crate::base::{Diagnostic, Span};
use crate::tree::script::Fact;
use crate::tree::{Blackboard, Slot};

/// What the scripts of a tree have asked for, while it loads.
#[derive(Default)]
pub(crate) struct FactUses {
    /// The entry of each `running(Name)`, and where it is first written.
    pub(super) running: IndexMap<String, (Slot, Span)>,
    /// Those of the node that is being built. A script is not `Sync`, and the builder has to be.
    pub(super) computed_ports: Mutex<Vec<ComputedPort>>,
    pub transform_call: Option<Span>,
    pub(super) last_reason_reader: Option<(NodeId, Slot)>,
}

impl FactUses {
    /// An error for each `running(Name)` that names no node, and nothing that `is_defined`.
    pub fn unknown_names(
        &self,
        outline: &Outline,
        is_defined: impl Fn(&str) -> bool,
    ) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for ((name, (_, span)), nodes) in self.running.iter().zip(self.nodes_by_name(outline)) {
            if nodes.is_empty() && !is_defined(name) {
                let error = Diagnostic::error(format!("no node is called `{name}`")).at(span);
                let error = error.with_help("`running` takes the `name` or the ID of a node");
                errors.push(error.suggest(name, outline.nodes().map(NodeInfo::name)));
            }
        }
        errors
    }

    /// The positions of the nodes that each name of `running` stands for.
    fn nodes_by_name(&self, outline: &Outline) -> Vec<Vec<usize>> {
        let mut positions = vec![Vec::new(); self.running.len()];
        if !positions.is_empty() {
            for node in outline.nodes() {
                let names = [node.name(), node.type_id()];
                for index in names.iter().filter_map(|name| self.running.get_index_of(*name)) {
                    positions[index].push(outline.position(node.id()));
                }
            }
        }
        positions
    }
}

pub(crate) struct Chores {
    /// The positions of the conditions that look at the world on every tick, each with the
    /// `CatchError` or `Serve` above it.
    observers: Vec<(usize, Option<NodeId>)>,
    clock: Option<Slot>,
    /// How far ROS time is ahead of the tree's, in nanoseconds.
    pub(super) clock_offset: i64,
    running: Vec<(Slot, Vec<usize>)>,
}

impl Chores {
    pub fn of(
        observers: &[NodeId],
        uses: &FactUses,
        outline: &Outline,
        blackboard: &Blackboard,
    ) -> Option<Box<Self>> {
        let catcher = |id: NodeId| {
            let mut above = std::iter::successors(Some(id), |id| outline.node(*id).parent());
            above.find(|id| matches!(outline.node(*id).built_in(), Some("CatchError" | "Serve")))
        };
        let slots = uses.running.values().map(|(slot, _)| *slot);
        let chores = Self {
            observers: observers.iter().map(|id| (outline.position(*id), catcher(*id))).collect(),
            clock: blackboard.root_slot(&Fact::Now.to_string()),
            clock_offset: 0,
            running: slots.zip(uses.nodes_by_name(outline)).collect(),
        };
        let is_idle =
            chores.observers.is_empty() && chores.clock.is_none() && chores.running.is_empty();
        (!is_idle).then(|| Box::new(chores))
    }

    /// They stay as they are until the next tick, so that an answer can be explained after its own.
    #[inline]
    pub(super) fn note_facts(&self, nodes: &[Node], cx: &mut Context) {
        for (slot, positions) in &self.running {
            let runs = |position: &usize| nodes[*position].state.get() == NodeState::Running;
            cx.blackboard.set_hidden(*slot, positions.iter().any(runs).into());
        }
        if let Some(slot) = self.clock {
            let seconds = cx.now.0.saturating_add(self.clock_offset) as f64 / 1e9;
            cx.blackboard.set_hidden(slot, seconds.into());
        }
    }

    #[inline]
    pub(super) fn observe(&self, nodes: &[Node], cx: &mut Context) {
        cx.traces.to_catch.clear();
        for (position, catcher) in &self.observers {
            let node = &nodes[*position];
            cx.node = node.id;
            match (node.kind.behavior().observe(cx), catcher) {
                (Ok(()), _) => {}
                (Err(error), _) if error.is_no_data() => {}
                (Err(error), Some(catcher)) => cx.traces.to_catch.push((*catcher, node.id, error)),
                (Err(error), None) => cx.traces.report(node.id, error),
            }
        }
    }
}
