//! Probes, through which a tree's owner follows single nodes. Only those nodes pay for it.

use std::sync::Arc;

use super::node::{Behavior, Kind, Next, NodeRef, Outcome, Reply, Reset};
use super::{Context, NodeBuilder, NodeId, Status};
use crate::base::unknown::oracle;
use crate::base::{StateVisitor, Time};
use crate::tree::{Blackboard, NodeError, Slot};

/// Follows the nodes that it chooses. Their answers are kept for
/// [`Tree::answers`](super::Tree::answers).
pub(crate) trait Probe: Send + Sync {
    /// Whether to follow this node, which has been built and has named the entries `slots`.
    fn attach(&self, node: &mut NodeBuilder, slots: &[Slot]) -> bool;

    /// Called before the node is. An error becomes the node's.
    fn before(&self, _call: &mut ProbedCall) -> Result<(), NodeError> {
        Ok(())
    }
}

/// A call of a node that is about to be made.
pub(crate) struct ProbedCall<'a, 't> {
    pub(super) at: NodeRef<'a>,
    pub cx: &'a mut Context<'t>,
    /// Whether it begins the node's tick, and neither follows a child's answer nor is a reset.
    pub is_entry: bool,
}

impl ProbedCall<'_, '_> {
    pub fn blackboard_mut(&mut self) -> &mut Blackboard {
        self.cx.blackboard
    }

    /// As [`Tree::answers`](super::Tree::answers), so far.
    pub fn answers(&self) -> &[(NodeId, Status)] {
        &self.cx.traces.answers
    }

    /// Whether no error is on its way, of which no state tells.
    pub fn is_untroubled(&self) -> bool {
        self.cx.traces.error.is_none() && self.cx.traces.to_catch.is_empty()
    }
}

struct Probed {
    inner: Kind,
    probes: Vec<Arc<dyn Probe>>,
}

/// Wraps `inner` if a probe wants to follow it.
pub(crate) fn with_probes(inner: Kind, node: &mut NodeBuilder) -> Kind {
    let options = node.assembly.options;
    if options.probes.is_empty() {
        return inner;
    }
    let slots = node.assembly.blackboard.take_resolved();
    let probes = options.probes.iter().filter(|probe| probe.attach(node, &slots));
    let probes: Vec<_> = probes.cloned().collect();
    if probes.is_empty() { inner } else { Kind::other(Probed { inner, probes }) }
}

impl Probed {
    fn before(&self, is_entry: bool, at: NodeRef, cx: &mut Context) -> Result<(), NodeError> {
        cx.node = at.node.id;
        let mut call = ProbedCall { at, cx, is_entry };
        self.probes.iter().try_for_each(|probe| probe.before(&mut call))
    }

    fn note(outcome: Outcome, at: NodeRef, cx: &mut Context) -> Outcome {
        match &outcome {
            Ok(Next::Answer(status)) => cx.traces.answers.push((at.node.id, *status)),
            // The walk turns this error into a failure.
            Err(error) if error.is_no_data() => {
                cx.traces.answers.push((at.node.id, Status::Failure));
            }
            _ => {}
        }
        outcome
    }
}

impl Behavior for Probed {
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        self.before(true, at, cx)?;
        Self::note(self.inner.behavior().enter(at, cx), at, cx)
    }

    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        self.before(false, at, cx)?;
        Self::note(self.inner.behavior().resume(at, reply, cx), at, cx)
    }

    fn reset(&self, at: NodeRef, why: Reset, cx: &mut Context) {
        if let Err(error) = self.before(false, at, cx) {
            cx.traces.report(at.node.id, error);
        }
        self.inner.behavior().reset(at, why, cx);
    }

    fn observe(&self, cx: &Context) -> Result<(), NodeError> {
        self.inner.behavior().observe(cx)
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        // In a search, to look at the values would be to choose them.
        if oracle::is_open() { None } else { self.inner.behavior().explain(blackboard, now) }
    }

    fn state(&self, at: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        self.inner.behavior().state(at, cx, visitor);
    }
}
