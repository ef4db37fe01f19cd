//! Conditions that will not notice what they are there for.

use super::facts::{Analysis, first_guard, is_reactive, through_calls};
use super::{Subject, warn};
use crate::base::Diagnostic;
use crate::tree::{NodeInfo, NodeKind, Outline};

fn leading_guards<'t>(node: NodeInfo<'t>) -> impl Iterator<Item = NodeInfo<'t>> {
    node.children().take_while(|child| child.is_guard())
}

fn ancestors<'t>(node: NodeInfo<'t>, outline: &'t Outline) -> impl Iterator<Item = NodeInfo<'t>> {
    let parent = |node: &NodeInfo| node.parent().map(|id| outline.node(id));
    std::iter::successors(parent(&node), parent)
}

/// A branch of a reactive node that itself resumes at its running action, past its guard.
pub(super) fn checked_once(node: NodeInfo, analysis: &Analysis) -> Option<Diagnostic> {
    let id = node
        .built_in()
        .filter(|id| matches!(*id, "Sequence" | "Fallback") && !node.rechecks_guards())?;
    let parent = ancestors(node, analysis.outline).find(|it| it.kind() != NodeKind::SubTree)?;
    let help = match (id, parent.built_in()?) {
        ("Sequence", "ReactiveFallback") if node.parent() == Some(parent.id()) => {
            "use `ReactiveSequence`, or write <root recheck_guards=\"true\">"
        }
        ("Sequence", "ReactiveFallback") => "use `ReactiveSequence`",
        ("Fallback", "ReactiveSequence") => {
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
    let mut branches = node.children().filter(|_| node.built_in() == Some("Fallback"));
    let first = through_calls(branches.next()?);
    let guard = leading_guards(first).next()?.uninverted();
    let is_top = || ancestors(node, subject.outline).all(|above| above.kind() != NodeKind::Control);
    let is_meant_to_react = match first.built_in()? {
        "ReactiveSequence" => is_top(),
        "Sequence" => subject.topics(guard.id()).next().is_some() && is_top(),
        _ => false,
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
    let guard = first_guard(node.children().next().filter(|_| is_reactive(node))?)?;
    let condition = guard.uninverted();
    let is_alarm = node.built_in() == Some("ReactiveFallback") || condition.id() != guard.id();
    let topic =
        subject.topics(condition.id()).map(|slot| subject.blackboard.key(slot)).find(|key| {
            subject.options.topics.iter().any(|topic| topic.key == *key && !topic.has_max_age)
        })?;
    let is_prepared = subject.mentions.prepared.binary_search(&condition.id()).is_ok();
    if !is_alarm || is_prepared || ancestors(node, subject.outline).any(is_reactive) {
        return None;
    }
    let name = condition.name();
    let message =
        format!("`{name}` has the first priority, but would not notice if `{topic}` fell silent");
    warn(condition, message, "give the topic a `max_age`, and the condition a `no_data` answer")
}
