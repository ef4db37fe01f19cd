//! Keys that are read, but that nothing writes.

use super::Subject;
use crate::base::Diagnostic;
use crate::base::diagnostic::MAX_CANDIDATES;
use crate::tree::Slot;
use crate::tree::blackboard::ScopeId;

pub(super) fn unwritten(subject: &Subject) -> impl Iterator<Item = Diagnostic> {
    subject.blackboard.slots().zip(&subject.mentions.keys).filter_map(|(slot, usage)| {
        let key = subject.blackboard.key(slot);
        let (message, span) = match (&usage.assigned_at, &usage.needed_at) {
            _ if usage.is_written || usage.is_given => return None,
            (Some(_), _) if subject.blackboard.exists(slot) => return None,
            (Some(span), _) => (format!("`{key}` is assigned, but nothing creates it"), span),
            (None, span) => (format!("`{key}` is read, but nothing writes it"), span.as_ref()?),
        };
        Some(with_fix(Diagnostic::warning(message).at(span), slot, subject))
    })
}

fn with_fix(warning: Diagnostic, slot: Slot, subject: &Subject) -> Diagnostic {
    let blackboard = subject.blackboard;
    let (key, scope) = (blackboard.key(slot), blackboard.owner(slot));
    let is_written = |slot: &Slot| {
        subject.mentions.keys.get(slot.index()).is_some_and(|it| it.is_written || it.is_given)
    };
    if scope != ScopeId::ROOT && blackboard.root_slot(key).as_ref().is_some_and(is_written) {
        let help =
            format!("a subtree has its own keys: use `@{key}`, or pass {key}=\"{{=}}\" to it");
        return warning.with_help(help);
    }
    let help = match scope {
        ScopeId::ROOT => "create it with `:=` or an output port, or in a manifest's `blackboard`",
        _ => "create it with `:=` or an output port, or pass it in the subtree's call",
    };
    let neighbours =
        blackboard.slots().take(MAX_CANDIDATES).filter(|it| blackboard.owner(*it) == scope);
    warning.with_help(help).suggest(key, neighbours.filter(is_written).map(|it| blackboard.key(it)))
}
