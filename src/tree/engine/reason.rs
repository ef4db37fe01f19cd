//! `reason()`: the text of a failure, worked out just before a node that asks for it is called.

use std::cell::{Cell, RefCell};
use std::fmt::Write;

use super::node::{Behavior, Kind, NodeRef, Outcome, Reply, Reset};
use super::{Context, NodeBuilder, NodeId, Status};
use crate::base::{StateVisitor, Time, Value};
use crate::tree::{Blackboard, NodeError, NodeKind, Slot};

/// Writes the entry of `reason()` for one node.
pub(super) struct ReasonWriter {
    slot: Slot,
    /// A condition is asked on every tick, and keeps the text for as long as the same node fails.
    keeps_text: bool,
    cause: Cell<Option<NodeId>>,
    text: RefCell<String>,
    /// The same as a value, which is made again only when the text changes.
    shared: RefCell<Value>,
}

impl ReasonWriter {
    pub fn of(node: &NodeBuilder) -> Option<Self> {
        Some(Self {
            slot: node.reason_entry()?,
            keeps_text: node.kind() == NodeKind::Condition,
            cause: Cell::new(None),
            text: RefCell::default(),
            shared: RefCell::default(),
        })
    }

    pub fn write(&self, cause: Option<NodeId>, at: NodeRef, cx: &mut Context) {
        let (Some(id), Some(outline)) = (cause, &cx.traces.outline) else { return };
        let name = outline.node(id).name();
        let given = cx.traces.reasons.get(&id).filter(|reason| !reason.is_empty());
        let is_same = self.cause.replace(cause) == cause;
        let mut text = self.text.borrow_mut();
        if given.is_some() || !(is_same && self.keeps_text) {
            text.clear();
            // A node that reads the reason would quote its own, ever longer.
            cx.blackboard.set_hidden(self.slot, Value::Empty);
            let behavior = at.nodes[outline.position(id)].kind.behavior();
            _ = match behavior.explain(cx.blackboard, cx.now).as_ref().or(given) {
                Some(why) => write!(text, "{name}: {why}"),
                None => write!(text, "{name} failed"),
            };
        }
        let mut shared = self.shared.borrow_mut();
        if shared.as_str() != Some(&text) {
            *shared = text.as_str().into();
        }
        cx.blackboard.set_hidden(self.slot, shared.clone());
    }
}

struct ReadsReason {
    inner: Kind,
    writer: ReasonWriter,
}

/// Wraps a node whose scripts use `reason()`.
pub(crate) fn with_reason(inner: Kind, node: &NodeBuilder) -> Kind {
    match ReasonWriter::of(node) {
        Some(writer) => Kind::other(ReadsReason { inner, writer }),
        None => inner,
    }
}

impl ReadsReason {
    fn write_at_hand(&self, at: NodeRef, cx: &mut Context) {
        self.writer.write(at.failure_at_hand().or(cx.traces.last_failure), at, cx);
    }
}

impl Behavior for ReadsReason {
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        self.write_at_hand(at, cx);
        self.inner.behavior().enter(at, cx)
    }

    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        if reply.status == Status::Failure {
            self.writer.write(Some(at.child(reply.index).cause().node.id), at, cx);
        } else {
            self.write_at_hand(at, cx);
        }
        self.inner.behavior().resume(at, reply, cx)
    }

    fn reset(&self, at: NodeRef, why: Reset, cx: &mut Context) {
        self.write_at_hand(at, cx);
        self.inner.behavior().reset(at, why, cx);
    }

    fn observe(&self, cx: &Context) -> Result<(), NodeError> {
        self.inner.behavior().observe(cx)
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        self.inner.behavior().explain(blackboard, now)
    }

    fn state(&self, at: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        if visitor.is_restoring() {
            self.writer.cause.set(None);
        }
        self.inner.behavior().state(at, cx, visitor);
    }
}
