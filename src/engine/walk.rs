//! The loop that carries a tick down to the leaves and the answers back up.

use super::node::{Behavior, Kind, Node, Outcome, Place, Reply, Step};
use super::{Context, NodeError, NodeState, Status};

/// Ticks the node at `top`. On an error, which goes to the journal, there is no answer.
pub(super) fn tick(nodes: &[Node], top: usize, cx: &mut Context) -> Option<Status> {
    let mut position = top;
    let mut at = Place { node: &nodes[position], nodes };
    loop {
        let mut status = match enter(at, cx) {
            Ok(Step::Tick(index)) => {
                position = at.node.first_child as usize + index;
                at.node = &nodes[position];
                continue;
            }
            Ok(Step::Answer(status)) => status,
            Err(error) => recover(at.node, nodes, error, cx)?,
        };
        if status == Status::Failure {
            at.blame(cx);
        }
        loop {
            let was_running = at.is_running();
            at.node.settle(status, cx);
            if position == top {
                return Some(status);
            }
            let child = position;
            position = at.node.parent as usize;
            at.node = &nodes[position];
            let reply = Reply { index: child - at.node.first_child as usize, status, was_running };
            status = match resume(at, reply, cx) {
                Ok(Step::Tick(index)) => {
                    position = at.node.first_child as usize + index;
                    at.node = &nodes[position];
                    break;
                }
                Ok(Step::Answer(status)) => status,
                Err(error) => recover(at.node, nodes, error, cx)?,
            };
        }
    }
}

#[inline(always)]
fn enter(at: Place, cx: &mut Context) -> Outcome {
    match &at.node.kind {
        Kind::Sequence(it) => it.enter(at, cx),
        Kind::Reactive(it) => it.enter(at, cx),
        Kind::Remap(it) => it.enter(at, cx),
        Kind::Constant(it) => it.enter(at, cx),
        Kind::Script(it) => it.enter(at, cx),
        Kind::ScriptCondition(it) => it.enter(at, cx),
        Kind::Other(it) => it.enter(Place { ..at }, cx),
    }
}

#[inline(always)]
fn resume(at: Place, reply: Reply, cx: &mut Context) -> Outcome {
    match &at.node.kind {
        Kind::Sequence(it) => it.resume(at, reply, cx),
        Kind::Reactive(it) => it.resume(at, reply, cx),
        Kind::Remap(it) => it.resume(at, reply, cx),
        other => other.behavior().resume(Place { ..at }, reply, cx),
    }
}

/// Turns a silent topic into the node's failure, and gives up on any other error.
#[cold]
fn recover(node: &Node, nodes: &[Node], error: NodeError, cx: &mut Context) -> Option<Status> {
    let at = Place { node, nodes };
    if node.child_count > 0 {
        node.state.set(NodeState::Running);
    }
    if let Some(topic) = error.silent_topic() {
        at.reset(cx);
        at.blame(cx);
        let key = cx.blackboard.key(topic);
        cx.journal.set_reason(node.id, format_args!("`{key}` has no data"));
        return Some(Status::Failure);
    }
    cx.journal.report(node.id, error);
    // Children may have started in this tick. The halt that follows must find its way to them.
    let parent = |node: &Node| nodes.get(node.parent as usize);
    for ancestor in std::iter::successors(parent(node), |node| parent(node)) {
        ancestor.state.set(NodeState::Running);
    }
    None
}
