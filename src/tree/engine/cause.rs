//! Finds the failure that began the trouble, from what the nodes last answered.
//!
//! ```xml
//! <ReactiveFallback>
//!   <ReactiveSequence> <IsEmergency/> <Brake/> </ReactiveSequence>
//!   <RecoveryNode> <Drive/> <Sequence> <WouldWaitingHelp/> <Wait/> </Sequence> </RecoveryNode>
//! </ReactiveFallback>
//! ```
//!
//! When this tree fails, three leaves have: `Drive`, then `WouldWaitingHelp`, and `IsEmergency` in
//! every tick. The fallback has two failed alternatives, and prefers the one that comes from work
//! to the one that comes from a check. The `RecoveryNode` names its first failed child: `Drive`.
//!
//! Ticks only note which child decided. The search runs when somebody asks.

use super::node::{Node, NodeRef};
use super::{Context, NodeId, NodeInfo, NodeState};
use crate::tree::NodeKind;

/// The [`Node::decider`] of a node that failed without asking a child.
pub(super) const ITSELF: u32 = u32::MAX;

/// Which child a node's failure comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blames {
    /// The one that answered last.
    Decider,
    /// The first that failed. Whatever ran after it was a recovery, or ran beside it.
    FirstFailed,
    /// All have failed: the first whose work did, or else the last whose check did.
    Alternatives,
    /// As `Alternatives`, but checks fail in every tick while all is well.
    Priorities,
}

/// How much it says that a failure began at a node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    /// `AlwaysFailure`, which passes on the failure before it.
    Formality,
    Check,
    Work,
}

/// A hash of all that a tick does to the cause: its changes of status, and the children that decide
/// failures. It spares a tree that fails alike in every tick the search.
pub(super) struct Trail {
    present: u64,
    last: u64,
}

impl Default for Trail {
    fn default() -> Self {
        Self { present: u64::MAX, last: 0 }
    }
}

impl Trail {
    #[inline(always)]
    pub fn begin_tick(&mut self) {
        self.last = std::mem::take(&mut self.present);
    }

    #[inline(always)]
    pub fn note(&mut self, event: u64) {
        self.present = (self.present ^ event).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(23);
    }

    /// Makes this tick unlike any other.
    pub fn note_change(&mut self, tick: u64) {
        self.note(!tick);
    }

    #[inline(always)]
    pub fn repeats(&self) -> bool {
        self.present == self.last
    }
}

impl Node {
    #[cold]
    pub(super) fn blame_itself(&self, cx: &mut Context) {
        self.decider.set(ITSELF);
        cx.traces.trail.note_change(cx.traces.ticks);
    }

    pub(super) fn classify(&mut self, info: NodeInfo) {
        self.blames = match info.built_in() {
            Some("ReactiveFallback") => Blames::Priorities,
            Some("Fallback" | "FallbackWithMemory" | "AsyncFallback" | "RoundRobin") => {
                Blames::Alternatives
            }
            Some("RecoveryNode" | "TryCatch" | "Parallel" | "ParallelAll") => Blames::FirstFailed,
            Some(id) if id.contains("Sequence") => Blames::FirstFailed,
            _ => Blames::Decider,
        };
        self.weight = match (info.built_in(), info.kind()) {
            (Some("AlwaysFailure"), _) => Weight::Formality,
            (Some("Timeout"), _) | (None, NodeKind::Action) => Weight::Work,
            _ => Weight::Check,
        };
    }
}

impl NodeRef<'_> {
    /// Where the failure of this node began.
    pub(super) fn cause(mut self) -> Self {
        loop {
            let decider = self.node.decider.get() as usize;
            let child = match self.node.blames {
                _ if decider >= self.child_count() => None,
                Blames::Decider => Some(self.child(decider)).filter(|child| child.has_failed()),
                Blames::FirstFailed => self.failed_children(self.child_count()).next(),
                Blames::Alternatives | Blames::Priorities => {
                    return self.weightiest(self.child_count()).unwrap_or(self);
                }
            };
            match child {
                Some(child) => self = child,
                None => return self,
            }
        }
    }

    /// The failure that this node runs after, as a recovery does.
    ///
    /// Failed work that an ancestor makes up for comes first, and then whatever failed nearest.
    pub(super) fn failure_at_hand(mut self) -> Option<NodeId> {
        let mut nearest = None;
        while let Some((parent, index)) = self.parent() {
            self = parent;
            if parent.node.blames == Blames::Decider {
                continue;
            }
            match parent.weightiest(index) {
                Some(cause) if cause.is_work() => return Some(cause.node.id),
                Some(_) if parent.node.blames == Blames::Priorities => {}
                Some(cause) => nearest = nearest.or(Some(cause)),
                None => nearest = nearest.or_else(|| parent.excused(index)),
            }
        }
        nearest.map(|cause| cause.node.id)
    }

    /// The cause that says most, among the failures of the first `count` children.
    fn weightiest(self, count: usize) -> Option<Self> {
        let mut best: Option<Self> = None;
        for cause in self.failed_children(count).map(Self::cause) {
            if cause.is_work() {
                return Some(cause);
            }
            if best.is_none_or(|best| cause.node.weight >= best.node.weight) {
                best = Some(cause);
            }
        }
        best
    }

    /// The last failed work that a decorator has hidden, among the first `count` children.
    fn excused(self, count: usize) -> Option<Self> {
        let only_child = |node: &Self| (node.child_count() == 1).then(|| node.child(0));
        (0..count).rev().find_map(|index| {
            let mut chain = std::iter::successors(Some(self.child(index)), only_child);
            Some(chain.find(|node| node.has_failed())?.cause()).filter(|cause| cause.is_work())
        })
    }

    fn failed_children(self, count: usize) -> impl Iterator<Item = Self> {
        (0..count).map(move |index| self.child(index)).filter(|child| child.has_failed())
    }

    /// The node above, and which of its children this is.
    fn parent(self) -> Option<(Self, usize)> {
        let parent = Self { node: self.nodes.get(self.node.parent as usize)?, ..self };
        Some((parent, self.node.index as usize))
    }

    pub(super) fn has_failed(self) -> bool {
        self.node.shown.get() == NodeState::Failure
    }

    fn is_work(self) -> bool {
        self.node.weight == Weight::Work
    }
}
