//! What a step of a scenario expects of its tick.

use super::scenario::{each, entries};
use super::{ERROR, Simulation};
use crate::base::yaml::{Entry, Node};
use crate::base::{Diagnostic, Diagnostics, Peek, Span, Value};
use crate::tree::Status;

/// How far apart two numbers may be, as for `==` in a script.
const TOLERANCE: f64 = f32::EPSILON as f64;

pub(super) struct Expectation {
    status: Option<(Span, String)>,
    running: Option<(Span, Vec<String>)>,
    events: Option<(Span, Vec<String>)>,
    blackboard: Vec<Entry>,
}

impl Expectation {
    pub fn read(node: &Node, found: &mut Diagnostics) -> Self {
        let fields = node.fields(&["status", "running", "events", "blackboard"], found);
        let status = fields.read("status", found, |node| match node.text()?.to_uppercase() {
            text if text == ERROR || Status::parse(&text).is_some() => {
                Ok((node.span.clone(), text))
            }
            _ => Err(node.expected("SUCCESS, FAILURE, RUNNING, SKIPPED or ERROR")),
        });
        let [running, events] = ["running", "events"].map(|key| {
            let texts = each(fields, key, found, |node, _| node.text().map(str::to_owned));
            Some((fields.get(key)?.span.clone(), texts))
        });
        Self { status, running, events, blackboard: entries(fields, "blackboard", found) }
    }

    pub fn is_of_error(&self) -> bool {
        self.status.as_ref().is_some_and(|(_, status)| status == ERROR)
    }

    /// An error for each way in which the last tick of `run` is not as expected.
    pub fn differences(&self, run: &Simulation) -> Vec<Diagnostic> {
        let differs = |span: &Span, what: &str, found: String, expected: String| {
            let message = format!("tick {} differs: {what} {found}, not {expected}", run.ticks);
            Diagnostic::error(message).at(span)
        };
        let mut errors = Vec::new();
        if let Some((span, status)) = self.status.as_ref().filter(|it| it.1 != run.status()) {
            errors.push(differs(span, "the status is", run.status().into(), status.clone()));
        }
        let mut compare = |expected: &Option<(Span, Vec<String>)>, what, found: Vec<String>| {
            if let Some((span, expected)) = expected.as_ref().filter(|it| it.1 != found) {
                let list = |items: &[String]| format!("[{}]", items.join(", "));
                errors.push(differs(span, what, list(&found), list(expected)));
            }
        };
        compare(&self.running, "the running leaves are", run.running().map(Into::into).collect());
        compare(&self.events, "the events are", run.events().collect());
        for Entry { key, value: node, .. } in &self.blackboard {
            let (found, expected) = (run.read(key), node.to_value());
            if !agrees(&found, &expected) {
                let [found, expected] = [found, expected].map(|it| it.summary().to_string());
                errors.push(differs(&node.span, &format!("`{key}` is"), found, expected));
            }
        }
        errors
    }
}

/// Equality that does not mind the type of a number, as scripts turn them all into real ones.
fn agrees(found: &Value, expected: &Value) -> bool {
    match (found.shallow(), expected.shallow()) {
        _ if found == expected => true,
        (Peek::List { len }, Peek::List { len: expected_len }) => {
            len == expected_len && found.items().zip(expected.items()).all(|(a, b)| agrees(&a, &b))
        }
        (Peek::Record, Peek::Record) => {
            let (found, expected) = (found.fields(), expected.fields());
            let is_found = |(name, b): &_| found.iter().any(|(it, a)| it == name && agrees(a, b));
            found.len() == expected.len() && expected.iter().all(is_found)
        }
        (a, b) => a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= TOLERANCE),
    }
}
