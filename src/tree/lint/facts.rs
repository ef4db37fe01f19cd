//! What each node can answer, worked out from the leaves up.

use super::Subject;
use crate::tree::engine::PRECONDITIONS;
use crate::tree::{NodeId, NodeInfo, NodeKind, Outline, Status};

/// A set of final answers.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Answers {
    success: bool,
    failure: bool,
    skipped: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// Every answer that the node might give.
    pub possible: Answers,
    /// The answers that it might give without running a long action.
    pub quick: Answers,
    /// The first node at or below it that is known to take long.
    pub long: Option<NodeId>,
    /// The same, or else an action that is defined elsewhere.
    pub maybe_long: Option<NodeId>,
}

pub(super) struct Analysis<'t> {
    pub outline: &'t Outline,
    facts: Vec<Facts>,
}

impl Answers {
    const NONE: Self = Self { success: false, failure: false, skipped: false };
    const FINISHED: Self = Self { success: true, failure: true, skipped: false };
    const ANY: Self = Self { skipped: true, ..Self::FINISHED };

    pub fn has(self, status: Status) -> bool {
        match status {
            Status::Success => self.success,
            Status::Failure => self.failure,
            Status::Skipped => self.skipped,
            Status::Running => false,
        }
    }

    /// Whether a parent that goes on after `proceed` can get past the node.
    pub fn lets_pass(self, proceed: Status) -> bool {
        self.has(proceed) || self.skipped
    }

    fn with(self, status: Status, condition: bool) -> Self {
        Self {
            success: self.success || (condition && status == Status::Success),
            failure: self.failure || (condition && status == Status::Failure),
            skipped: self.skipped || (condition && status == Status::Skipped),
        }
    }

    fn map(self, on_success: Status, on_failure: Status, on_skipped: Status) -> Self {
        (Self::NONE.with(on_success, self.success))
            .with(on_failure, self.failure)
            .with(on_skipped, self.skipped)
    }
}

/// The answer after which a sequence or a fallback goes on to its next child.
pub(super) fn proceeds_on(node: NodeInfo) -> Option<Status> {
    match node.built_in()? {
        "Sequence" | "ReactiveSequence" | "AsyncSequence" | "SequenceWithMemory" => {
            Some(Status::Success)
        }
        "Fallback" | "ReactiveFallback" | "AsyncFallback" | "FallbackWithMemory" => {
            Some(Status::Failure)
        }
        _ => None,
    }
}

pub(super) fn is_reactive(node: NodeInfo) -> bool {
    matches!(node.built_in(), Some("ReactiveSequence" | "ReactiveFallback"))
}

/// The top node of the tree that `node` calls, or else `node`.
pub(super) fn through_calls(mut node: NodeInfo) -> NodeInfo {
    while let (NodeKind::SubTree, Some(top)) = (node.kind(), node.children().next()) {
        node = top;
    }
    node
}

/// The condition that a branch is, or starts with.
pub(super) fn first_guard(branch: NodeInfo) -> Option<NodeInfo> {
    let branch = through_calls(branch);
    match branch.built_in() {
        Some("Sequence" | "ReactiveSequence") => branch.children().next(),
        _ => Some(branch),
    }
    .filter(|first| first.is_guard())
}

impl<'t> Analysis<'t> {
    pub fn of(subject: &Subject<'t>) -> Self {
        let outline = subject.outline;
        let mut analysis = Self { outline, facts: vec![Facts::default(); outline.nodes().len()] };
        for node in outline.nodes().rev() {
            analysis.facts[node.id().index()] = analysis.work_out(node, subject);
        }
        analysis
    }

    pub fn facts(&self, node: NodeInfo) -> Facts {
        self.facts[node.id().index()]
    }

    pub fn name(&self, node: NodeId) -> &'t str {
        self.outline.node(node).name()
    }

    fn work_out(&self, node: NodeInfo, subject: &Subject) -> Facts {
        let below = node.children().map(|child| self.facts(child));
        let is_long = node.model().is_some_and(|model| model.long_running);
        let is_foreign_leaf =
            node.is_unknown() && matches!(node.kind(), NodeKind::Action | NodeKind::SubTree);
        let own = |applies: bool| applies.then_some(node.id());
        let mut facts = Facts {
            possible: answers(node, subject, below.clone().map(|facts| facts.possible)),
            quick: if is_long {
                Answers::NONE
            } else {
                answers(node, subject, below.clone().map(|it| it.quick))
            },
            long: own(is_long).or_else(|| below.clone().find_map(|facts| facts.long)),
            maybe_long: own(is_long || is_foreign_leaf)
                .or_else(|| below.clone().find_map(|it| it.maybe_long)),
        };
        for attribute in node.element().attributes() {
            if let Some((_, _, status)) = PRECONDITIONS.iter().find(|it| it.0 == attribute.name()) {
                facts.possible = facts.possible.with(*status, true);
                facts.quick = facts.quick.with(*status, true);
            }
        }
        facts
    }
}

/// What a node can answer, given what its children can. In doubt it can answer anything.
fn answers(
    node: NodeInfo,
    subject: &Subject,
    mut children: impl Iterator<Item = Answers>,
) -> Answers {
    use Status::{Failure, Running, Skipped, Success};
    if let Some(proceed) = proceeds_on(node) {
        let stop = if proceed == Success { Failure } else { Success };
        let (mut answers, mut all_can_skip) = (Answers::NONE, true);
        for child in children {
            answers = answers.with(stop, child.has(stop));
            all_can_skip &= child.skipped;
            if !child.lets_pass(proceed) {
                return answers;
            }
        }
        return answers.with(proceed, true).with(Skipped, all_can_skip);
    }
    let Some(child) = children.next() else {
        return match node.built_in() {
            Some("AlwaysSuccess" | "Sleep") => Answers::NONE.with(Success, true),
            Some("Script") if subject.topics(node.id()).next().is_none() => {
                Answers::NONE.with(Success, true)
            }
            Some("AlwaysFailure") => Answers::NONE.with(Failure, true),
            _ => Answers::FINISHED,
        };
    };
    let is_endless = |port| node.element().word(port) == Some("-1");
    match node.built_in() {
        Some("Inverter") => child.map(Failure, Success, Skipped),
        Some("ForceSuccess") => child.map(Success, Success, Skipped),
        Some("ForceFailure") => child.map(Failure, Failure, Skipped),
        Some("KeepRunningUntilFailure") => child.map(Running, Failure, Running),
        Some("Repeat") if is_endless("num_cycles") => child.map(Running, Failure, Skipped),
        Some("RetryUntilSuccessful") if is_endless("num_attempts") => {
            child.map(Success, Running, Skipped)
        }
        Some("Repeat" | "RetryUntilSuccessful" | "Delay") if child == Answers::NONE => child,
        Some("Timeout") if child == Answers::NONE => child,
        _ if node.kind() == NodeKind::SubTree => child,
        _ => Answers::ANY,
    }
}
