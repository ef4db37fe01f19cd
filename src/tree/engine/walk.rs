//! The loop that carries a tick down to the leaves and the answers back up.
//!
//! It is written for the optimiser: only plain numbers live in the loop, and whatever can give an
//! error is behind a call. Check changes with `scripts/bench engine`.

use super::cause::ITSELF;
use super::node::{InOrder, Kind, Next, Node, NodeRef, Outcome, Reply};
use super::{Context, NodeState, Status};
use crate::tree::NodeError;

/// An [`Outcome`] whose error has been dealt with, and which fits in a register.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    /// To the child at this position.
    Down(u32),
    Up(Status),
    /// An error has gone to the traces.
    Stop,
}

/// A [`Reply`] that fits in a register.
#[derive(Clone, Copy)]
pub(crate) struct Packed(u32, Status, bool);

impl From<Reply> for Packed {
    #[inline(always)]
    fn from(reply: Reply) -> Self {
        Self(reply.index as u32, reply.status, reply.was_running)
    }
}

impl From<Packed> for Reply {
    #[inline(always)]
    fn from(Packed(index, status, was_running): Packed) -> Self {
        Self { index: index as usize, status, was_running }
    }
}

/// Ticks the node at `top`, which is the root or the child of a [`Kind::Other`].
///
/// On an error, which goes to the traces, there is no answer.
pub(super) fn tick(nodes: &[Node], top: usize, cx: &mut Context) -> Option<Status> {
    let mut position = top;
    'down: loop {
        let mut node = &nodes[position];
        let mut status = loop {
            // One `match` would become a jump table, which a deep tree can mispredict at each level.
            position = if node.is_in_order {
                match &node.kind {
                    Kind::Sequence(sequence) => node.first_child as usize + sequence.first(),
                    _ => node.landing as usize,
                }
            } else if let Kind::Other(other) = &node.kind {
                match other.begin(node, nodes, cx) {
                    Turn::Up(status) => break status,
                    Turn::Down(child) => child as usize,
                    Turn::Stop => return None,
                }
            } else {
                let Kind::Constant(constant) = &node.kind else { return None };
                break constant.0;
            };
            node = &nodes[position];
        };
        if status == Status::Failure {
            if node.decider.get() != ITSELF {
                node.blame_itself(cx);
            }
            NodeRef { node, nodes }.blame(cx);
        }
        loop {
            let was_running = node.state.get() == NodeState::Running;
            if status == Status::Running && was_running {
                position = node.summit as usize;
                node = &nodes[position];
            }
            let child = NodeRef { node, nodes };
            node.settle(status, cx);
            let Some(parent) = nodes.get(node.parent as usize) else { return Some(status) };
            let at = NodeRef { node: parent, nodes };
            let reply = Reply { index: node.index as usize, status, was_running };
            let answer = match &parent.kind {
                Kind::Sequence(sequence) => sequence.answer(at, child, reply, cx),
                Kind::Reactive(reactive) => reactive.answer(at, child, reply, cx),
                Kind::Remap(remap) => remap.answer(at, child, reply, cx),
                _ if position == top => return Some(status),
                Kind::Other(other) => match other.go_on(parent, nodes, reply.into(), cx) {
                    Turn::Up(status) => Some(status),
                    Turn::Down(child) => {
                        position = child as usize;
                        continue 'down;
                    }
                    Turn::Stop => return None,
                },
                Kind::Constant(_) => return None,
            };
            let Some(answer) = answer else {
                position += 1;
                continue 'down;
            };
            position = node.parent as usize;
            node = parent;
            status = answer;
        }
    }
}

impl Turn {
    #[inline(always)]
    pub(super) fn after(outcome: Outcome, at: NodeRef, cx: &mut Context) -> Self {
        match outcome {
            Ok(Next::Tick(index)) => Self::Down(at.node.first_child + index as u32),
            Ok(Next::Answer(status)) => Self::Up(status),
            Err(error) => recover(at.node, at.nodes, error, cx),
        }
    }
}

/// Turns a silent topic into the node's failure, and gives up on any other error.
#[cold]
fn recover(node: &Node, nodes: &[Node], error: NodeError, cx: &mut Context) -> Turn {
    let at = NodeRef { node, nodes };
    if node.child_count > 0 {
        node.state.set(NodeState::Running);
    }
    if error.is_no_data() {
        at.reset(cx);
        at.blame(cx);
        match error.silent_topic().map(|topic| cx.blackboard.key(topic)) {
            Some(key) => cx.traces.set_reason(node.id, format_args!("`{key}` has no data")),
            None => cx.traces.set_reason(node.id, &error),
        }
        return Turn::Up(Status::Failure);
    }
    cx.traces.report(node.id, error);
    // Children may have started in this tick. The halt that follows must find its way to them.
    let parent = |node: &Node| nodes.get(node.parent as usize);
    let ancestors = std::iter::successors(parent(node), |node| parent(node));
    for ancestor in ancestors.take_while(|ancestor| Some(ancestor.id) != cx.traces.catcher) {
        ancestor.state.set(NodeState::Running);
    }
    Turn::Stop
}
