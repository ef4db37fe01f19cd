//! Keys that will not hold what their readers need.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Subject;
use crate::base::diagnostic::MAX_CANDIDATES;
use crate::base::{Diagnostic, Value};
use crate::tree::Slot;
use crate::tree::blackboard::ScopeId;

/// Fields that the first value of an entry lacks, where it never gets another.
pub(super) fn missing_fields(subject: &Subject) -> impl Iterator<Item = Diagnostic> {
    let mentions = subject.mentions;
    let standing = mentions.unless_written.iter();
    let standing =
        standing.filter(|(slot, _)| !mentions.any_origin(*slot, |usage| usage.may_change()));
    standing.map(|(_, warning)| warning.clone())
}

/// Fields that the messages in an entry lack, where all its writers give it one type.
pub(super) fn fields_outside_types(subject: &Subject) -> impl Iterator<Item = Diagnostic> {
    let mentions = subject.mentions;
    let mut writers = FxHashMap::<Slot, usize>::default();
    for (_, slot) in mentions.writes.iter().filter(|(_, slot)| mentions.types.contains_key(slot)) {
        *writers.entry(*slot).or_default() += 1;
    }
    let has_one_type = move |slot: &Slot| {
        let has_first_value = subject.blackboard.owner(*slot) == ScopeId::ROOT
            && !subject.blackboard.value(*slot).is_empty();
        !has_first_value && writers.get(slot) == mentions.types.get(slot).map(|of| &of.writers)
    };
    let standing = mentions.unless_retyped.iter().filter(move |(slot, _)| has_one_type(slot));
    standing.map(|(_, warning)| warning.clone())
}

/// Whether `SetBlackboard` writes a number to the entry, which then is text.
fn holds_digits(slot: Slot, subject: &Subject) -> bool {
    let stays_text = matches!(subject.blackboard.value(slot), Value::Empty | Value::Text(_))
        && subject.blackboard.declared_sample(slot).is_none();
    let usage = subject.mentions.keys.get(slot.index());
    stays_text && usage.is_some_and(|usage| usage.gets_digits && !usage.is_created)
}

/// Such numbers in arithmetic, unless the output of another node may have replaced them.
pub(super) fn arithmetic_on_digits(subject: &Subject) -> impl Iterator<Item = Diagnostic> {
    let writes = subject.mentions.writes.iter();
    let by_outputs = writes.filter(|(node, _)| subject.outline.node(*node).built_in().is_none());
    let by_outputs: FxHashSet<_> = by_outputs.map(|(_, slot)| *slot).collect();
    let uses = subject.mentions.in_arithmetic.iter();
    let uses = uses.filter(move |(slot, _)| !by_outputs.contains(slot));
    uses.filter(|(slot, _)| holds_digits(**slot, subject)).map(|(slot, span)| {
        let key = subject.blackboard.key(*slot);
        let message =
            format!("`SetBlackboard` writes `{key}` as text, on which arithmetic is an error");
        let help = format!("write numbers with a script, as in <Script code=\"{key} := 9\"/>");
        Diagnostic::warning(message).at(span).with_help(help)
    })
}

/// Two such numbers that a script orders or adds.
pub(super) fn digits_as_text(subject: &Subject) -> impl Iterator<Item = Diagnostic> {
    let is_text = move |slot: &Slot| holds_digits(*slot, subject);
    let pairs = subject.mentions.operands.iter();
    pairs.filter(move |(slots, _)| slots.iter().all(is_text)).map(|(slots, span)| {
        let [left, right] = slots.map(|slot| subject.blackboard.key(slot));
        let message = format!(
            "`SetBlackboard` writes `{left}` and `{right}` as text, where 9 is above 10 and 1 + 2 is 12"
        );
        let help = format!("write numbers with a script, as in <Script code=\"{left} := 9\"/>");
        Diagnostic::warning(message).at(span).with_help(help)
    })
}

/// Keys that are read, but that nothing writes.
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
    let key = blackboard.key(slot);
    let scope = blackboard.owner(slot);
    let is_written = |slot: &Slot| {
        subject
            .mentions
            .keys
            .get(slot.index())
            .is_some_and(|usage| usage.is_written || usage.is_given)
    };
    if scope != ScopeId::ROOT && blackboard.root_slot(key).as_ref().is_some_and(is_written) {
        let help =
            format!("a subtree has its own keys: use `@{key}`, or pass {key}=\"{{=}}\" to it");
        return warning.with_help(help);
    }
    let help = match scope {
        _ if subject.mentions.keys[slot.index()].is_bare => {
            "in a version 3 file a <SubTree> takes a word for a key; if it is meant as text, add \
             BTCPP_format=\"4\" to <root>"
        }
        ScopeId::ROOT => "create it with `:=` or an output port, or in a manifest's `blackboard`",
        _ => "create it with `:=` or an output port, or pass it in the subtree's call",
    };
    let neighbours =
        blackboard.slots().take(MAX_CANDIDATES).filter(|other| blackboard.owner(*other) == scope);
    let names = neighbours.filter(is_written).map(|other| blackboard.key(other));
    warning.with_help(help).suggest(key, names)
}
