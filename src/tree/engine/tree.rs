//! A loaded tree.

mod likeness;
mod places;
mod serving;
mod state;

use std::any::Any;
use std::sync::{Arc, OnceLock};
use std::{fmt, vec};

pub(crate) use self::places::PersistedPart;
use super::context::Traces;
use super::node::{Node, NodeRef, Reset};
use super::{
    Change, Chores, Context, LogLine, NodeId, NodeInfo, NodeState, Outline, Status, TickError, walk,
};
use crate::base::value::FieldSet;
use crate::base::{Diagnostic, Span, Time};
use crate::tree::{Blackboard, Slot};

/// How many changes a node may leave undrained, on average, before all are dropped.
const CHANGES_PER_NODE: usize = 64;

type Upkeep = dyn Fn(&mut Tree, Time) + Send + Sync;

/// A behavior tree with its blackboard, ready to be ticked.
pub struct Tree {
    nodes: Vec<Node>,
    chores: Option<Box<Chores>>,
    /// What a runner would do before each tick, for a tree that has none.
    pub(crate) upkeep: Option<Arc<Upkeep>>,
    outline: Arc<Outline>,
    blackboard: Blackboard,
    /// What the nodes do with each slot.
    uses: Vec<Access>,
    transform_call: Option<Span>,
    traces: Traces,
    now: Time,
    /// A hash of the nodes as they are written, which tells whose a saved state is.
    fingerprint: OnceLock<u64>,
}

pub(crate) struct Access {
    pub is_read: bool,
    /// What is read of it, if that is known to be less than all.
    pub parts: Option<Box<FieldSet>>,
    pub is_written: bool,
}

impl Tree {
    pub(crate) fn new(
        mut nodes: Vec<Node>,
        chores: Option<Box<Chores>>,
        outline: Outline,
        mut blackboard: Blackboard,
        uses: Vec<Access>,
        transform_call: Option<Span>,
    ) -> Self {
        Node::prepare(&mut nodes);
        for info in outline.nodes() {
            nodes[outline.position(info.id())].classify(info);
        }
        blackboard.end_load();
        let outline = Arc::new(outline);
        let traces = Traces { outline: Some(Arc::clone(&outline)), ..Traces::default() };
        Self {
            nodes,
            chores,
            upkeep: None,
            outline,
            blackboard,
            uses,
            transform_call,
            traces,
            now: Time::ZERO,
            fingerprint: OnceLock::new(),
        }
    }

    /// Ticks the root once, at the time `now`. Nodes reach `host` through [`Context::host`].
    ///
    /// After a success or a failure, the next tick starts the tree again.
    pub fn tick(&mut self, now: Time, host: &mut dyn Any) -> Result<Status, TickError> {
        if let Some(upkeep) = self.upkeep.clone() {
            upkeep(self, now);
        }
        let status = self.tick_bare(now, host);
        self.take_error().map_or(Ok(status), Err)
    }

    /// The same for a runner, which has done the upkeep, and [takes](Self::take_error) the error.
    #[inline(always)]
    pub(crate) fn tick_bare(&mut self, now: Time, host: &mut dyn Any) -> Status {
        self.traces.ticks += 1;
        self.traces.trail.begin_tick();
        if self.traces.changes.len() > CHANGES_PER_NODE * self.nodes.len() {
            self.traces.changes.clear();
        }
        self.in_context(now, host, |root, chores, cx| {
            match chores {
                Some(chores) => Self::walk_with(chores, root.nodes, cx),
                None => Self::walk(root, cx),
            }
            .unwrap_or(Status::Failure)
        })
    }

    #[inline(always)]
    fn walk(root: NodeRef, cx: &mut Context) -> Option<Status> {
        let status = walk::tick(root.nodes, 0, cx)?;
        if status.is_finished() {
            root.reset(cx);
        }
        Some(status)
    }

    #[inline(never)]
    fn walk_with(chores: &Chores, nodes: &[Node], cx: &mut Context) -> Option<Status> {
        chores.note_facts(nodes, cx);
        chores.observe(nodes, cx);
        let root = NodeRef { node: &nodes[0], nodes };
        if cx.traces.error.is_none() { Self::walk(root, cx) } else { None }
    }

    /// Makes `now()` give the time `ros` at the tree's time `now`. Without this they are the same.
    pub fn set_ros_time(&mut self, now: Time, ros: Time) {
        if let Some(chores) = &mut self.chores {
            chores.clock_offset = ros.0.saturating_sub(now.0);
        }
    }

    /// Halts whatever is running, and ends the run: the next tick begins a new one.
    ///
    /// An error, as in an `_onHalted` script, does not keep the other nodes from being halted.
    pub fn halt(&mut self, now: Time, host: &mut dyn Any) -> Result<(), TickError> {
        self.with_context(now, host, |root, chores, cx| {
            if let Some(chores) = chores {
                chores.note_facts(root.nodes, cx);
            }
            root.reset(cx);
            cx.traces.places.paused = None;
            for node in root.nodes {
                node.kind.behavior().reset(NodeRef { node, ..root }, Reset::EndOfRun, cx);
            }
            cx.traces.wake_up.set(None);
        })
    }

    fn with_context(
        &mut self,
        now: Time,
        host: &mut dyn Any,
        work: impl FnOnce(NodeRef, Option<&Chores>, &mut Context),
    ) -> Result<(), TickError> {
        self.in_context(now, host, work);
        self.take_error().map_or(Ok(()), Err)
    }

    #[inline(always)]
    fn in_context<T>(
        &mut self,
        now: Time,
        host: &mut dyn Any,
        work: impl FnOnce(NodeRef, Option<&Chores>, &mut Context) -> T,
    ) -> T {
        self.now = now;
        self.traces.wake_up.set(None);
        let mut cx =
            Context::new(&mut self.blackboard, &mut self.traces, host, now, self.nodes.len());
        let root = NodeRef { node: &self.nodes[0], nodes: &self.nodes };
        work(root, self.chores.as_deref(), &mut cx)
    }

    #[inline(always)]
    pub(crate) fn has_error(&self) -> bool {
        self.traces.error.is_some()
    }

    /// What has stopped the last tick.
    #[inline]
    pub(crate) fn take_error(&mut self) -> Option<TickError> {
        let (node, error) = self.traces.error.take()?;
        let info = self.outline.node(node);
        let diagnostic = Diagnostic::error(format!("{}: {error}", info.name())).at(&info.span());
        Some(TickError { node, diagnostic })
    }

    /// When a node wants the next tick. A time that has already come means at once.
    pub fn wake_up(&self) -> Option<Time> {
        self.traces.wake_up.get()
    }

    /// How many ticks there have been.
    pub fn ticks(&self) -> u64 {
        self.traces.ticks
    }

    /// The entries of the tree and its subtrees.
    pub fn blackboard(&self) -> &Blackboard {
        &self.blackboard
    }

    /// The entries, to be written between ticks.
    pub fn blackboard_mut(&mut self) -> &mut Blackboard {
        &mut self.blackboard
    }

    /// Whether any node reads the entry.
    pub(crate) fn reads(&self, slot: Slot) -> bool {
        self.uses.get(slot.index()).is_some_and(|access| access.is_read)
    }

    /// The parts of the entry that nodes may read.
    pub(crate) fn parts_read(&self, slot: Slot) -> FieldSet {
        let parts = self.uses.get(slot.index()).and_then(|access| access.parts.as_deref());
        parts.cloned().unwrap_or(FieldSet::WHOLE)
    }

    /// Whether any node may write the entry.
    pub(crate) fn writes(&self, slot: Slot) -> bool {
        self.uses.get(slot.index()).is_some_and(|access| access.is_written)
    }

    /// Where a script first calls `transform`.
    pub(crate) fn transform_call(&self) -> Option<&Span> {
        self.transform_call.as_ref()
    }

    /// The structure, which never changes and can be shared with other threads.
    pub(crate) fn outline(&self) -> &Arc<Outline> {
        &self.outline
    }

    /// The ID of the main tree.
    pub fn id(&self) -> &str {
        self.outline.id()
    }

    /// Every node, depth first.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeInfo<'_>> + ExactSizeIterator {
        self.outline.nodes()
    }

    /// One node.
    pub fn node(&self, id: NodeId) -> NodeInfo<'_> {
        self.outline.node(id)
    }

    /// What the node last did.
    pub fn state(&self, id: NodeId) -> NodeState {
        self.stored(id).shown.get()
    }

    /// Whether the node is running, as the last tick or halt has left it.
    pub(crate) fn runs(&self, id: NodeId) -> bool {
        self.stored(id).state.get() == NodeState::Running
    }

    /// The answers of the nodes that a [probe](super::Probe) follows, since they were cleared.
    pub(crate) fn answers(&self) -> &[(NodeId, Status)] {
        &self.traces.answers
    }

    pub(crate) fn clear_answers(&mut self) {
        self.traces.answers.clear();
    }

    /// The running nodes that have no running child, depth first.
    pub fn running_leaves(&self) -> impl Iterator<Item = NodeId> {
        let is_running = |node: &NodeInfo| self.runs(node.id());
        let mut pending = Vec::from_iter(Some(self.node(NodeId::ROOT)).filter(is_running));
        std::iter::from_fn(move || {
            loop {
                let node = pending.pop()?;
                let siblings = pending.len();
                pending.extend(node.children().filter(is_running));
                if pending.len() == siblings {
                    return Some(node.id());
                }
                pending[siblings..].reverse();
            }
        })
    }

    /// Whether [`Self::drain_changes`] has anything to give.
    #[inline]
    pub(crate) fn has_changes(&self) -> bool {
        !self.traces.changes.is_empty()
    }

    /// What [`Self::drain_changes`] would give.
    #[inline]
    pub(crate) fn changes(&self) -> &[Change] {
        &self.traces.changes
    }

    /// Takes the changes since the last call, in their order. Call it after every tick or never.
    pub fn drain_changes(&mut self) -> vec::Drain<'_, Change> {
        self.traces.changes.drain(..)
    }

    /// Takes what `Log` nodes have said since the last call, up to 1000 lines.
    pub fn drain_log(&mut self) -> vec::Drain<'_, LogLine> {
        self.traces.log.drain(..)
    }

    pub(crate) fn has_log(&self) -> bool {
        !self.traces.log.is_empty()
    }

    /// Takes what conditions read as they changed their answers, and keeps up to `next` more.
    pub(crate) fn take_readings(&mut self, next: usize) -> Vec<(Change, String)> {
        self.traces.readings_left = next;
        std::mem::take(&mut self.traces.readings)
    }

    /// Why the node last answered as it did: the values that a condition reads, or a reason.
    pub fn explain(&self, id: NodeId) -> Option<String> {
        let reason = || self.traces.reasons.get(&id).filter(|text| !text.is_empty()).cloned();
        self.stored(id).kind.behavior().explain(&self.blackboard, self.now).or_else(reason)
    }

    /// The node where the tree's failure began, or else the one that it is recovering from, or
    /// else the latest.
    pub(crate) fn last_failure(&self) -> Option<NodeId> {
        let at = |id| NodeRef { node: self.stored(id), nodes: &self.nodes };
        if at(NodeId::ROOT).has_failed() {
            return Some(at(NodeId::ROOT).cause().node.id);
        }
        let at_hand = self.running_leaves().find_map(|leaf| at(leaf).failure_at_hand());
        at_hand.or(self.traces.last_failure)
    }

    /// Whether the last two ticks have left every status, and the cause of any failure, alike.
    #[inline(always)]
    pub(crate) fn answers_as_before(&self) -> bool {
        self.traces.trail.repeats()
    }

    /// Names the node whose failure began the latest trouble, and explains it if it can.
    pub fn failure_reason(&self) -> Option<String> {
        let id = self.last_failure()?;
        let name = self.node(id).name();
        Some(self.explain(id).map_or(format!("{name} failed"), |why| format!("{name}: {why}")))
    }

    fn stored(&self, id: NodeId) -> &Node {
        &self.nodes[self.outline.position(id)]
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Tree").field("id", &self.id()).finish_non_exhaustive()
    }
}
