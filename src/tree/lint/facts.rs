//! What each node can answer, worked out from the leaves up by the rules that the nodes declare.

use super::Subject;
use crate::tree::engine::{FlowRule, PRECONDITIONS, Start};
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
    /// The answers that it might give in the tick that starts it.
    pub quick: Answers,
    /// The first node at or below it that takes more than a tick, as a service does.
    pub slow: Option<NodeId>,
    /// The first that is known to take long.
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

    fn or(self, other: Self) -> Self {
        let answers = self.with(Status::Success, other.success);
        answers.with(Status::Failure, other.failure).with(Status::Skipped, other.skipped)
    }

    /// The same answers, except that `status` leads to RUNNING.
    fn without(self, status: Status) -> Self {
        let kept = |answer| if answer == status { Status::Running } else { answer };
        self.map(kept(Status::Success), kept(Status::Failure), Status::Skipped)
    }

    fn map(self, on_success: Status, on_failure: Status, on_skipped: Status) -> Self {
        (Self::NONE.with(on_success, self.success))
            .with(on_failure, self.failure)
            .with(on_skipped, self.skipped)
    }
}

/// The answer after which a sequence or a fallback goes on to its next child.
pub(super) fn proceeds_on(node: NodeInfo) -> Option<Status> {
    match node.flow().rule {
        FlowRule::InOrder { proceed, .. } => Some(proceed),
        _ => None,
    }
}

/// The same, for one that starts from its first child on every tick.
pub(super) fn reactive_proceeds_on(node: NodeInfo) -> Option<Status> {
    match node.flow().rule {
        FlowRule::InOrder { proceed, start: Start::Reactive, .. } => Some(proceed),
        _ => None,
    }
}

/// `node`'s parent, and so on up to the root.
pub(super) fn ancestors<'t>(
    node: NodeInfo<'t>,
    outline: &'t Outline,
) -> impl Iterator<Item = NodeInfo<'t>> {
    let parent = |node: &NodeInfo| node.parent().map(|id| outline.node(id));
    std::iter::successors(parent(&node), parent)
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
    let is_sequence = proceeds_on(branch) == Some(Status::Success);
    let first = if is_sequence { branch.children().next()? } else { branch };
    first.is_guard().then_some(first)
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
        let flow = node.flow();
        let below = node.children().map(|child| self.facts(child));
        let mut possible =
            answers(flow.rule, When::Ever, below.clone().map(|child| child.possible));
        let mut quick = Answers::NONE;
        if !flow.waits {
            quick = answers(flow.rule, When::AtOnce, below.clone().map(|child| child.quick));
        }
        // A node fails when a topic that it reads has no data.
        possible = possible.with(Status::Failure, subject.topics(node.id()).next().is_some());
        for attribute in node.element().attributes() {
            for (name, _, status) in PRECONDITIONS {
                possible = possible.with(status, attribute.name() == name);
                quick = quick.with(status, attribute.name() == name);
            }
        }
        let is_long = flow.waits && node.model().is_some_and(|model| model.long_running);
        let is_foreign_leaf =
            node.is_unknown() && matches!(node.kind(), NodeKind::Action | NodeKind::SubTree);
        let first = |is_own: bool, of_child: fn(Facts) -> Option<NodeId>| {
            is_own.then_some(node.id()).or_else(|| below.clone().find_map(of_child))
        };
        Facts {
            possible,
            quick,
            slow: first(flow.waits, |child| child.slow),
            long: first(is_long, |child| child.long),
            maybe_long: first(is_long || is_foreign_leaf, |child| child.maybe_long),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum When {
    Ever,
    /// In the tick that starts the node.
    AtOnce,
}

/// What a node can answer, given what its children can. In doubt it can answer anything.
fn answers(
    rule: FlowRule,
    when: When,
    mut children: impl Iterator<Item = Answers> + Clone,
) -> Answers {
    let Some(first) = children.clone().next() else {
        return match rule {
            FlowRule::Always(status) => Answers::NONE.with(status, true),
            _ => Answers::FINISHED,
        };
    };
    match rule {
        FlowRule::InOrder { proceed, yields, .. } => {
            in_order(proceed, yields && when == When::AtOnce, children)
        }
        FlowRule::Remaps { on_success, on_failure, on_skipped } => {
            first.map(on_success, on_failure, on_skipped)
        }
        FlowRule::Repeats { again_on, rounds, yields } => match rounds {
            Some(-1) => first.without(again_on),
            Some(2..) if yields && when == When::AtOnce => first.without(again_on),
            Some(1..) => first,
            None if first == Answers::NONE => first,
            _ => first.with(again_on, true),
        },
        FlowRule::Branches => {
            let then = children.nth(1).unwrap_or(Answers::ANY);
            let otherwise = children.next().unwrap_or(Answers::NONE.with(Status::Failure, true));
            let after = |is_taken, branch| if is_taken { branch } else { Answers::NONE };
            let answers = after(first.success, then).or(after(first.failure, otherwise));
            answers.with(Status::Skipped, first.skipped)
        }
        FlowRule::Chooses { otherwise } => {
            let own = otherwise.map_or(Answers::NONE, |status| Answers::NONE.with(status, true));
            children.fold(own, Answers::or)
        }
        FlowRule::FirstChild if when == When::AtOnce => first,
        FlowRule::Together { successes } if when == When::AtOnce => Answers {
            success: children.clone().filter(|child| child.lets_pass(Status::Success)).count()
                >= successes,
            failure: children.clone().any(|child| child.failure),
            skipped: children.all(|child| child.skipped),
        },
        FlowRule::FirstChild
        | FlowRule::Together { .. }
        | FlowRule::Always(_)
        | FlowRule::Unknown => Answers::ANY,
    }
}

/// The answers of a sequence or a fallback. One that `yields` gets past no child but the last.
fn in_order(proceed: Status, yields: bool, children: impl Iterator<Item = Answers>) -> Answers {
    let stop = if proceed == Status::Success { Status::Failure } else { Status::Success };
    let mut answers = Answers::NONE;
    let mut all_can_skip = true;
    let mut children = children.peekable();
    while let Some(child) = children.next() {
        answers = answers.with(stop, child.has(stop));
        all_can_skip &= child.skipped;
        let is_held_up = yields && !child.skipped && children.peek().is_some();
        if is_held_up || !child.lets_pass(proceed) {
            return answers;
        }
    }
    answers.with(proceed, true).with(Status::Skipped, all_can_skip)
}
