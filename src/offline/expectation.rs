//! What a step of a scenario expects.

mod sent;
mod served;

pub(super) use self::sent::SentLog;
use self::served::ServedExpectation;
use super::Simulation;
use super::scenario::{each, entries};
use super::simulation::TreeStatus;
use crate::base::yaml::{YamlEntry, YamlNode};
use crate::base::{Diagnostic, Diagnostics, Peek, Span, Value};
use crate::tree::Status;

/// How far apart two numbers may be, as for `==` in a script.
const TOLERANCE: f64 = f32::EPSILON as f64;

const KEYS: &[&str] =
    &["status", "running", "events", "blackboard", "sent", "served", "reason", "log"];

pub(super) struct Expectation {
    status: Option<(Span, TreeStatus)>,
    running: Option<(Span, Vec<String>)>,
    events: Option<(Span, Vec<String>)>,
    blackboard: Vec<YamlEntry>,
    pub sent: Vec<YamlEntry>,
    pub served: Vec<ServedExpectation>,
    /// A part of the reason.
    reason: Option<(Span, String)>,
    /// A part of a line of this tick.
    log: Option<(Span, String)>,
}

/// One way in which a run is not as expected.
pub(super) struct Difference {
    pub span: Span,
    pub text: String,
}

impl Expectation {
    pub fn read(node: &YamlNode, found: &mut Diagnostics) -> Self {
        let fields = node.fields(KEYS, found);
        let [running, events] = ["running", "events"].map(|key| {
            let texts = each(fields, key, found, |node, _| node.text().map(str::to_owned));
            Some((fields.get(key)?.span.clone(), texts))
        });
        let served = entries(fields, "served", found);
        Self {
            served: served.iter().map(|entry| ServedExpectation::read(entry, found)).collect(),
            status: fields.read("status", found, |node| Ok((node.span.clone(), status(node)?))),
            running,
            events,
            blackboard: entries(fields, "blackboard", found),
            sent: entries(fields, "sent", found),
            log: fields.read("log", found, |node| Ok((node.span.clone(), node.text()?.to_owned()))),
            reason: fields
                .read("reason", found, |node| Ok((node.span.clone(), node.text()?.to_owned()))),
        }
    }

    pub fn is_of_error(&self) -> bool {
        matches!(self.status, Some((_, TreeStatus::Error)))
    }

    pub fn differences(&self, run: &Simulation) -> Vec<Difference> {
        let mut differences = Vec::new();
        let mut differs =
            |span: &Span, text| differences.push(Difference { span: span.clone(), text });
        if let Some((span, status)) = &self.status
            && *status != run.status()
        {
            let why = run.reason().filter(|_| run.status() == TreeStatus::Idle);
            let why = why.map(|reason| format!(" ({reason})")).unwrap_or_default();
            differs(span, format!("the status is {}{why}, not {status}", run.status()));
        }
        let mut compare = |expected: &Option<(Span, Vec<String>)>, what, found: Vec<String>| {
            if let Some((span, expected)) = expected
                && *expected != found
            {
                differs(
                    span,
                    format!("{what} [{}], not [{}]", found.join(", "), expected.join(", ")),
                );
            }
        };
        compare(&self.running, "the running leaves are", run.running().map(Into::into).collect());
        compare(&self.events, "the events are", run.events());
        for YamlEntry { key, value: node, .. } in &self.blackboard {
            let found = run.read(key);
            let expected = node.to_value();
            if !agrees(&found, &expected) && !is_written_as(&found, node) {
                differs(
                    &node.span,
                    format!("`{key}` is {}, not {}", found.summary(), expected.summary()),
                );
            }
        }
        if let Some((span, part)) = &self.reason {
            let reason = run.reason().unwrap_or_default();
            if !reason.contains(part) {
                differs(span, format!("the reason is \"{reason}\", without \"{part}\""));
            }
        }
        if let Some((span, part)) = &self.log
            && !run.log.iter().any(|line| line.text.contains(part))
        {
            let lines: Vec<_> = run.log.iter().map(|line| &line.text).collect();
            differs(span, format!("the log has {lines:?}, without \"{part}\""));
        }
        differences.extend(self.sent.iter().filter_map(|entry| run.sent().difference(entry)));
        let served = self.served.iter();
        differences
            .extend(served.filter_map(|served| served.difference(&run.clients, run.manifest())));
        differences
    }
}

fn status(node: &YamlNode) -> Result<TreeStatus, Diagnostic> {
    match node.text()?.trim().to_uppercase().as_str() {
        "ERROR" => Ok(TreeStatus::Error),
        "IDLE" => Ok(TreeStatus::Idle),
        "PAUSED" => Ok(TreeStatus::Paused),
        word => (Status::parse(word).map(TreeStatus::Answered)).ok_or_else(|| {
            node.expected("SUCCESS, FAILURE, RUNNING, SKIPPED, ERROR, IDLE or PAUSED")
        }),
    }
}

/// Whether `found` is the text of a scalar that YAML takes for a number, such as `089` or `1e3`.
fn is_written_as(found: &Value, expected: &YamlNode) -> bool {
    found.as_str().is_some_and(|found| expected.text().is_ok_and(|expected| found == expected))
}

/// Equality that does not mind the type of a number, as scripts turn them all into real ones.
fn agrees(found: &Value, expected: &Value) -> bool {
    match (found.shallow(), expected.shallow()) {
        _ if found == expected => true,
        (Peek::List { len }, Peek::List { len: expected_len }) => {
            len == expected_len
                && found
                    .items()
                    .zip(expected.items())
                    .all(|(found, expected)| agrees(&found, &expected))
        }
        (Peek::Record, Peek::Record) => {
            let found = found.fields();
            let expected = expected.fields();
            let is_found = |(name, expected): &_| {
                found.iter().any(|(other, found)| other == name && agrees(found, expected))
            };
            found.len() == expected.len() && expected.iter().all(is_found)
        }
        (found, expected) => (found.as_f64().zip(expected.as_f64()))
            .is_some_and(|(found, expected)| (found - expected).abs() <= TOLERANCE),
    }
}
