//! How nodes are stored, and the protocol between a node and the walk over the tree.
//!
//! A node never calls its children. It tells the walk which child to tick and is resumed with the
//! answer. That needs no stack, and a deep tree does not overrun the processor's return predictor.

use std::cell::Cell;

use super::cause::{Blames, Weight};
use super::nodes::{Constant, Reactive, Remap, Sequence};
use super::walk::{Packed, Turn};
use super::{Change, Context, NodeId, NodeState, Status};
use crate::base::{StateVisitor, Time};
use crate::tree::{Blackboard, NodeError};

/// One node in a tree's flat list, where the children of a node lie side by side.
#[repr(align(64))] // One cache line, and found with one shift.
pub(crate) struct Node {
    pub kind: Kind,
    pub id: NodeId,
    /// The parent's position in the list. The root's is past the end.
    pub parent: u32,
    /// The position of the highest node that only [`InOrder`] parents lead up to. While this
    /// node keeps running, so do they all, and they have nothing to do but pass that on.
    pub(super) summit: u32,
    /// Where a tick that enters it is next to look: at its first child or, past those that always
    /// begin with their own first child, further down.
    pub(super) landing: u32,
    /// Its place among its parent's children.
    pub(super) index: u32,
    pub(super) is_last_child: bool,
    /// Whether its kind is one of the [`InOrder`] ones that are stored in line.
    pub(super) is_in_order: bool,
    pub first_child: u32,
    pub child_count: u32,
    /// The last answer, until the parent resets the node.
    pub(super) state: Cell<NodeState>,
    /// The last answer or halt. A reset leaves it alone, so a steady tree shows no changes.
    pub(super) shown: Cell<NodeState>,
    /// The index of the child that last answered a node that is not stored in line.
    pub(super) decider: Cell<u32>,
    pub(super) blames: Blames,
    pub(super) weight: Weight,
}

const _: () = assert!(size_of::<Node>() == 64);

/// What a node wants next.
#[derive(Clone, Copy)]
pub(crate) enum Next {
    /// To have the child of this index ticked.
    Tick(usize),
    Answer(Status),
}

pub(crate) type Outcome = Result<Next, NodeError>;

/// A child's answer.
#[derive(Clone, Copy)]
pub(crate) struct Reply {
    pub index: usize,
    pub status: Status,
    /// Whether the child had been running before this tick.
    pub was_running: bool,
}

/// Why a node is told to let go of what it holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reset {
    /// It is running, and must stop.
    Halted,
    /// It answered SKIPPED, perhaps in the middle of its work, and its parent has moved on.
    Skipped,
    /// The whole tree has been halted. Every node hears this, running or not.
    EndOfRun,
}

/// What a kind of node does.
///
/// Its `enter` and `resume` are marked to be inlined into the methods that the walk calls, which
/// keeps their arguments and outcomes in registers.
pub(crate) trait Behavior: Send {
    /// Begins the node's tick.
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome;

    /// [`Self::enter`] as the walk calls it. No node overrides this.
    fn begin(&self, node: &Node, nodes: &[Node], cx: &mut Context) -> Turn {
        let at = NodeRef { node, nodes };
        Turn::after(self.enter(at, cx), at, cx)
    }

    /// Goes on after a child has answered. By default the answer is passed up.
    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        at.pass_up(reply.status, cx)
    }

    /// [`Self::resume`] as the walk calls it. No node overrides this.
    fn go_on(&self, node: &Node, nodes: &[Node], reply: Packed, cx: &mut Context) -> Turn {
        let at = NodeRef { node, nodes };
        let reply = Reply::from(reply);
        node.decider.set(reply.index as u32);
        let turn = Turn::after(self.resume(at, reply, cx), at, cx);
        if let Turn::Up(Status::Failure) = turn {
            cx.traces.trail.note(u64::from(node.first_child) + reply.index as u64);
        }
        turn
    }

    /// Stops the node's work and resets its children.
    fn reset(&self, at: NodeRef, _why: Reset, cx: &mut Context) {
        at.reset_children(cx);
    }

    /// Looks at the world at the start of a tick, if the node has asked to.
    fn observe(&self, _cx: &Context) -> Result<(), NodeError> {
        Ok(())
    }

    /// Says why the node answers as it does.
    fn explain(&self, _blackboard: &Blackboard, _now: Time) -> Option<String> {
        None
    }

    /// Lists all that the node keeps from one tick to the next. No tick calls this.
    fn state(&self, at: NodeRef, cx: &Context, visitor: &mut StateVisitor);
}

/// The simpler behavior of a node that ticks its children in their order, and meets no errors.
///
/// It answers RUNNING when a child does.
pub(crate) trait InOrder: Send {
    /// The index of the child that a tick begins with.
    #[inline(always)]
    fn first(&self) -> usize {
        0
    }

    /// The node's answer after that of `child`, or `None` to tick the next child.
    fn answer(&self, at: NodeRef, child: NodeRef, reply: Reply, cx: &mut Context)
    -> Option<Status>;

    /// Forgets what a halt should clear.
    fn forget(&self) {}

    /// As [`Behavior::state`].
    fn state(&self, at: NodeRef, visitor: &mut StateVisitor);
}

impl<T: InOrder> Behavior for T {
    fn enter(&self, _: NodeRef, _: &mut Context) -> Outcome {
        Ok(Next::Tick(self.first()))
    }

    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        let answer = self.answer(at, at.child(reply.index), reply, cx);
        Ok(answer.map_or(Next::Tick(reply.index + 1), Next::Answer))
    }

    fn reset(&self, at: NodeRef, _: Reset, cx: &mut Context) {
        self.forget();
        at.reset_children(cx);
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        InOrder::state(self, at, visitor);
    }
}

/// The commonest behaviors are stored in line, so that the walk needs no call to reach them.
#[repr(u8)]
pub(crate) enum Kind {
    Sequence(Sequence),
    Reactive(Reactive),
    Remap(Remap),
    Constant(Constant),
    Other(Box<dyn Behavior>),
}

impl Kind {
    pub fn other(behavior: impl Behavior + 'static) -> Self {
        Self::Other(Box::new(behavior))
    }

    pub(super) fn behavior(&self) -> &dyn Behavior {
        match self {
            Self::Sequence(sequence) => sequence,
            Self::Reactive(reactive) => reactive,
            Self::Remap(remap) => remap,
            Self::Constant(constant) => constant,
            Self::Other(other) => &**other,
        }
    }
}

impl Node {
    /// A place holder for a child of the node at `parent`.
    pub fn vacant(parent: u32) -> Self {
        Self {
            kind: Kind::Constant(Constant(Status::Failure)),
            id: NodeId::ROOT,
            parent,
            summit: 0,
            landing: 0,
            index: 0,
            is_last_child: true,
            is_in_order: false,
            first_child: 0,
            child_count: 0,
            state: Cell::new(NodeState::Idle),
            shown: Cell::new(NodeState::Idle),
            decider: Cell::new(0),
            blames: Blames::Decider,
            weight: Weight::Check,
        }
    }

    /// Fills in the fields that only the walk uses. In the list, a parent comes before its children.
    pub(super) fn prepare(nodes: &mut [Self]) {
        for position in 0..nodes.len() {
            let parent = nodes.get(nodes[position].parent as usize);
            let summit = parent.filter(|parent| parent.is_in_order).map(|parent| parent.summit);
            let (first, count) =
                parent.map_or((0, 1), |parent| (parent.first_child, parent.child_count));
            let node = &mut nodes[position];
            node.summit = summit.unwrap_or(position as u32);
            node.index = position as u32 - first;
            node.is_last_child = node.index + 1 == count;
            node.is_in_order = !matches!(node.kind, Kind::Constant(_) | Kind::Other(_));
        }
        for position in (0..nodes.len()).rev() {
            let first = nodes[position].first_child;
            let child = nodes.get(first as usize);
            let passed =
                child.filter(|child| matches!(child.kind, Kind::Reactive(_) | Kind::Remap(_)));
            nodes[position].landing = passed.map_or(first, |child| child.landing);
        }
    }

    #[inline(always)]
    pub(super) fn settle(&self, status: Status, cx: &mut Context) {
        let state = NodeState::from(status);
        self.state.set(state);
        if self.shown.get() != state {
            self.show(state, cx);
        }
    }

    #[cold]
    pub(super) fn show(&self, to: NodeState, cx: &mut Context) {
        let from = self.shown.replace(to);
        if from == to {
            return;
        }
        let change = Change { node: self.id, from, to };
        cx.traces.changes.push(change);
        cx.traces.trail.note_change(cx.traces.ticks);
        // A later node of this tick may overwrite what this one has read.
        if cx.traces.readings_left > 0
            && self.child_count == 0
            && matches!(to, NodeState::Success | NodeState::Failure)
            && let Some(text) = self.kind.behavior().explain(cx.blackboard, cx.now)
        {
            cx.traces.readings.push((change, text));
            cx.traces.readings_left -= 1;
        }
    }
}

/// A node within its tree.
#[derive(Clone, Copy)]
pub(crate) struct NodeRef<'t> {
    pub(super) node: &'t Node,
    pub(super) nodes: &'t [Node],
}

impl<'t> NodeRef<'t> {
    #[inline(always)]
    pub(super) fn child_count(self) -> usize {
        self.node.child_count as usize
    }

    #[inline(always)]
    pub(super) fn child(self, index: usize) -> Self {
        Self { node: &self.nodes[self.node.first_child as usize + index], ..self }
    }

    #[inline(always)]
    pub(super) fn is_last_child(self) -> bool {
        self.node.is_last_child
    }

    pub(super) fn state(self) -> NodeState {
        self.node.state.get()
    }

    pub(super) fn is_running(self) -> bool {
        self.state() == NodeState::Running
    }

    /// Whether the node is neither running nor holding a result that its parent has left it.
    pub(super) fn is_fresh(self) -> bool {
        matches!(self.state(), NodeState::Idle | NodeState::Skipped)
    }

    /// Makes the node idle, and halts it first if it is running.
    #[inline(always)]
    pub(super) fn reset(self, cx: &mut Context) {
        if matches!(self.state(), NodeState::Running | NodeState::Skipped) {
            interrupt(self.node, self.nodes, cx);
        }
        self.release();
    }

    /// Resets a node that is known to have succeeded or failed.
    #[inline(always)]
    pub(super) fn release(self) {
        self.node.state.set(NodeState::Idle);
    }

    #[inline(always)]
    pub(super) fn reset_children(self, cx: &mut Context) {
        for node in &self.nodes[self.node.first_child as usize..][..self.child_count()] {
            Self { node, ..self }.reset(cx);
        }
    }

    /// Resets the children and answers.
    #[inline(always)]
    pub(super) fn finish(self, status: Status, cx: &mut Context) -> Outcome {
        self.reset_children(cx);
        Ok(Next::Answer(status))
    }

    /// Answers as a child did, and resets the children if that is the end.
    #[inline(always)]
    pub(super) fn pass_up(self, status: Status, cx: &mut Context) -> Outcome {
        if status.is_finished() { self.finish(status, cx) } else { Ok(Next::Answer(status)) }
    }

    /// Answers RUNNING and asks for the next tick at once.
    pub(super) fn yield_now(self, cx: &Context) -> Outcome {
        cx.wake_at(cx.now);
        Ok(Next::Answer(Status::Running))
    }

    /// Names this node as the latest to fail of its own accord.
    #[inline(always)]
    pub(super) fn blame(self, cx: &mut Context) {
        cx.traces.last_failure = Some(self.node.id);
    }

    /// Lists a field that holds the index of one of this node's children.
    pub(super) fn child_index<T>(self, cell: &Cell<T>, visitor: &mut StateVisitor)
    where
        T: Copy + TryFrom<usize> + TryInto<usize>,
    {
        let mut index = cell.get().try_into().unwrap_or_default();
        visitor.index(&mut index, self.child_count());
        cell.set(index.try_into().unwrap_or(cell.get()));
    }
}

#[cold]
fn interrupt(node: &Node, nodes: &[Node], cx: &mut Context) {
    let at = NodeRef { node, nodes };
    if at.is_running() {
        cx.note_halt(node.id);
        node.kind.behavior().reset(at, Reset::Halted, cx);
        node.show(NodeState::Halted, cx);
    } else {
        node.kind.behavior().reset(at, Reset::Skipped, cx);
    }
}
