//! Conditions that will not notice what they are there for.

use super::facts::{Analysis, ancestors, first_guard, reactive_proceeds_on, through_calls};
use super::{Subject, warn};
use crate::base::Diagnostic;
use crate::tree::engine::{FlowRule, Start};
use crate::tree::{NodeInfo, NodeKind, Status};

fn leading_guards<'t>(node: NodeInfo<'t>) -> impl Iterator<Item = NodeInfo<'t>> {
    node.children().take_while(|child| child.is_guard())
}

/// The answer after which a plain `Sequence` or `Fallback` goes on.
fn plainly_proceeds_on(node: NodeInfo) -> Option<Status> {
    match node.flow().rule {
        FlowRule::InOrder { proceed, start: Start::Running, yields: false } => Some(proceed),
        _ => None,
    }
}

/// A branch of a reactive node that itself resumes at its running action, past its guard.
pub(super) fn checked_once(node: NodeInfo, analysis: &Analysis) -> Option<Diagnostic> {
    let proceed = plainly_proceeds_on(node).filter(|_| !node.rechecks_guards())?;
    let parent =
        ancestors(node, analysis.outline).find(|above| above.kind() != NodeKind::SubTree)?;
    let help = match (proceed, reactive_proceeds_on(parent)?) {
        (Status::Success, Status::Failure) if node.parent() == Some(parent.id()) => {
            "use `ReactiveSequence`, or write <root recheck_guards=\"true\">"
        }
        (Status::Success, Status::Failure) => "use `ReactiveSequence`",
        (Status::Failure, Status::Success) => {
            "use `ReactiveFallback`, or `FallbackWithMemory` if the action is meant to finish"
        }
        _ => return None,
    };
    let guard = leading_guards(node).next()?.uninverted().name();
    let action = analysis.name(analysis.facts(node).maybe_long?);
    warn(
        node,
        format!("the guard `{guard}` is checked only once, and not while `{action}` runs"),
        help,
    )
}

/// A priority ladder under a plain `Fallback`, which never looks back at a higher branch.
pub(super) fn ladder_without_reaction(
    node: NodeInfo,
    analysis: &Analysis,
    subject: &Subject,
) -> Option<Diagnostic> {
    let mut branches =
        node.children().filter(|_| plainly_proceeds_on(node) == Some(Status::Failure));
    let first = through_calls(branches.next()?);
    let guard = leading_guards(first).next()?.uninverted();
    let is_top = || ancestors(node, subject.outline).all(|above| above.kind() != NodeKind::Control);
    let is_meant_to_react = if reactive_proceeds_on(first) == Some(Status::Success) {
        is_top()
    } else {
        let reads_a_topic = subject.topics(guard.id()).next().is_some();
        plainly_proceeds_on(first) == Some(Status::Success) && reads_a_topic && is_top()
    };
    let action = branches.find_map(|branch| analysis.facts(branch).maybe_long);
    let (guard, action) = (guard.name(), analysis.name(action.filter(|_| is_meant_to_react)?));
    let help = "use `ReactiveFallback`, or `FallbackWithMemory` if the action is meant to finish";
    warn(
        node,
        format!("the guard `{guard}` is checked only once, and not while `{action}` runs"),
        help,
    )
}

/// A condition of the highest priority that stays false when its topic falls silent.
pub(super) fn unseen_emergency(node: NodeInfo, subject: &Subject) -> Option<Diagnostic> {
    let proceed = reactive_proceeds_on(node)?;
    let guard = first_guard(node.children().next()?)?;
    let condition = guard.uninverted();
    let is_alarm = proceed == Status::Failure || condition.id() != guard.id();
    let is_prepared = subject.mentions.prepared.binary_search(&condition.id()).is_ok();
    let is_reactive = |above| reactive_proceeds_on(above).is_some();
    if !is_alarm || is_prepared || ancestors(node, subject.outline).any(is_reactive) {
        return None;
    }
    let mut topics = subject.topics(condition.id()).map(|slot| subject.blackboard.key(slot));
    let topic = topics.find(|key| subject.ageless_topics.contains(key))?;
    let name = condition.name();
    let message =
        format!("`{name}` has the first priority, but would not notice if `{topic}` fell silent");
    warn(condition, message, "give the topic a `max_age`, and the condition a `no_data` answer")
}
