//! `Switch2` to `Switch6`, which tick the child of the first case that equals `variable`.
//!
//! With no match or no value it is the last child. The old branch is halted before the new is ticked.

use super::prelude::*;
use crate::base::unknown::Unknown;
use crate::base::{Diagnostic, Map, Peek, Value};
use crate::tree::blackboard::EntryType;
use crate::tree::{Blackboard, Input};

const CASES: [&str; 6] = ["case_1", "case_2", "case_3", "case_4", "case_5", "case_6"];

/// With `NAMED`, text may stand for a constant.
struct Switch<const NAMED: bool> {
    variable: Input,
    cases: Vec<Input>,
    /// Whether two texts match that spell one number. In version 3 they do not.
    reads_numbers: bool,
    /// The constants beside `variable`, if it is a field of a message.
    constants: Map,
}

pub(super) fn register(registry: &mut Registry) {
    for count in 2..=CASES.len() {
        let ports = ["variable"].iter().chain(&CASES[..count]);
        let model = ports.fold(NodeModel::new(format!("Switch{count}")), |model, port| {
            model.port(Port::input(*port).optional())
        });
        registry.built_in(NodeKind::Control, model, move |node| {
            node.flow.rule = FlowRule::Chooses { otherwise: None };
            node.expect_children(count + 1..=count + 1, "one for each case, then the default");
            let mut input = |port| node.typed_input(port, Some(EntryType::Text));
            let variable = input("variable");
            let cases: Vec<_> = CASES[..count].iter().map(|port| input(port)).collect();
            let constants = match &variable {
                Input::Key(key) => node.constants_beside(key.slot, &key.path),
                _ => Map::new(),
            };
            let reads_numbers = !node.element.is_version_3();
            if constants.is_empty() && !node.assembly.blackboard.has_constants() {
                return Kind::other(Switch::<false> { variable, cases, reads_numbers, constants });
            }
            warn_of_stray_cases(node, &cases, &constants);
            Kind::other(Switch::<true> { variable, cases, reads_numbers, constants })
        });
    }
}

/// Among cases that name numbers, a word that names none is taken for a misspelling.
fn warn_of_stray_cases(node: &mut NodeBuilder, cases: &[Input], beside: &Map) {
    let blackboard = &node.assembly.blackboard;
    let named = |word: &str| beside.get(word).or(blackboard.constant(word));
    let words = CASES.iter().zip(cases).filter_map(|(port, case)| match case {
        Input::Literal(Value::Text(word)) if word.starts_with(char::is_alphabetic) => {
            Some((port, word.trim()))
        }
        _ => None,
    });
    if !words.clone().any(|(_, word)| named(word).is_some_and(|value| value.as_f64().is_some())) {
        return;
    }
    let warn = |(port, word): (&&str, &str)| {
        let names = beside.keys().map(String::as_str).chain(blackboard.constant_names());
        Diagnostic::warning(format!("`{word:.60}` is no constant, so no number matches this case"))
            .with_help("add it to a manifest's `constants`")
            .suggest(word, names)
            .at(&node.port_span(port))
    };
    let warnings: Vec<_> = words.filter(|(_, word)| named(word).is_none()).map(warn).collect();
    node.assembly.diagnostics.extend(warnings);
}

/// Compares as text, then as numbers.
fn is_match(left: Peek, right: Peek, reads_numbers: bool) -> bool {
    let number = |side: Peek| match side {
        Peek::Text(text) => text.trim().parse().ok(),
        // The reference compares what it prints, which has six decimals.
        Peek::Float(number) => Some((number * 1e6).round() / 1e6),
        other => other.as_f64(),
    };
    match (left, right) {
        (Peek::Text(left), Peek::Text(right)) if left == right || !reads_numbers => left == right,
        (Peek::Bool(truth), Peek::Text(text)) => Value::parse_truth(text) == Some(truth),
        _ => (number(left).zip(number(right)))
            .is_some_and(|(left, right)| (left - right).abs() <= f32::EPSILON.into()),
    }
}

impl<const NAMED: bool> Switch<NAMED> {
    /// A value that matches the same case as an unknown of a search turns out to.
    #[cold]
    fn like(&self, variable: &Unknown, blackboard: &Blackboard) -> Value {
        let cases = self.cases.iter().filter_map(|case| case.peek(blackboard)?.to_scalar());
        variable.like_one_of(cases.map(|case| {
            let name = case.as_str().unwrap_or_default().trim();
            let named = self
                .constants
                .get(name)
                .or(blackboard.constant(name))
                .filter(|_| !variable.is_text());
            named.cloned().unwrap_or(case)
        }))
    }

    fn is_named_match(&self, variable: Peek, case: Peek, blackboard: &Blackboard) -> bool {
        let case = match blackboard.or_constant(case) {
            Peek::Text(name) => {
                self.constants.get(name.trim()).map_or(Peek::Text(name), Value::shallow)
            }
            value => value,
        };
        is_match(blackboard.or_constant(variable), case, true)
    }
}

impl<const NAMED: bool> Behavior for Switch<NAMED> {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let unknown = self.variable.unknown(cx.blackboard);
        let like = unknown.map(|unknown| self.like(&unknown, cx.blackboard));
        let variable = like
            .as_ref()
            .map_or_else(|| self.variable.peek(cx.blackboard), |like| Some(like.shallow()));
        let found = variable.and_then(|variable| {
            let mut cases = self.cases.iter().map(|case| case.peek(cx.blackboard));
            cases.position(|case| {
                case.is_some_and(|case| {
                    is_match(variable, case, self.reads_numbers)
                        || (NAMED && self.is_named_match(variable, case, cx.blackboard))
                })
            })
        });
        let chosen = found.unwrap_or(self.cases.len());
        for other in (0..at.child_count()).filter(|index| *index != chosen) {
            if at.child(other).is_running() {
                at.child(other).reset(cx);
            }
        }
        Ok(Next::Tick(chosen))
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
