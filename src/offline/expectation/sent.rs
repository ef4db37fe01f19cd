//! `expect.sent`: the goals, requests and messages that leaves have sent.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Difference, agrees, is_written_as};
use crate::base::interface::{Part, Sort, Type};
use crate::base::yaml::{Content, YamlEntry, YamlNode};
use crate::base::{Diagnostic, Diagnostics, Peek, Step, Value};
use crate::manifest::Manifest;
use crate::offline::scenario::{Scenario, one_or_more};
use crate::offline::servers::{Delivery, DeliveryKind};
use crate::tree::Tree;

/// For each ID or name that a scenario asks about, what it has sent since a step last did.
#[derive(Default)]
pub(crate) struct SentLog(IndexMap<Arc<str>, SentMessages>);

struct SentMessages {
    of: Option<Type>,
    messages: Vec<Value>,
}

impl SentLog {
    /// Refuses leaves that send nothing and, where types are known, fields that do not exist.
    pub(in crate::offline) fn new(
        scenario: &Scenario,
        manifest: &Manifest,
        trees: &[&Tree],
        found: &mut Diagnostics,
    ) -> Self {
        let nodes = || trees.iter().flat_map(|tree| tree.nodes());
        let senders = || nodes().filter(|node| manifest.remote_sort(node.type_id()).is_some());
        let mut log = Self::default();
        for entry in scenario.expectations().flat_map(|expectation| &expectation.sent) {
            let name = &*entry.key;
            let mut ids: Vec<_> = senders()
                .filter(|node| node.name() == name || node.type_id() == name)
                .map(|node| node.type_id())
                .collect();
            ids.dedup();
            let of = match ids[..] {
                [] => {
                    let error = Diagnostic::error(format!("no leaf of the tree sends as `{name}`"))
                        .with_help(
                            "use the ID or `name` of a manifest's action, service or publisher",
                        )
                        .suggest(name, senders().flat_map(|node| [node.type_id(), node.name()]));
                    found.push(error.at(&entry.key_span));
                    continue;
                }
                [id] => sent_type(manifest, id),
                _ => None,
            };
            for message in one_or_more(&entry.value) {
                for field in found.keep(message.entries()).unwrap_or_default() {
                    found.keep(check_field(field, of.as_ref()));
                }
            }
            log.0.insert(entry.key.clone(), SentMessages { of, messages: Vec::new() });
        }
        log
    }

    pub(in crate::offline) fn note(&mut self, delivery: &Delivery, tree: &Tree) {
        let node = tree.node(delivery.node);
        for (name, sender) in &mut self.0 {
            if delivery.kind != DeliveryKind::Cancel
                && [node.name(), node.type_id()].contains(&&**name)
            {
                let whole = sender.of.as_ref().map(|of| of.complete(&delivery.message));
                sender.messages.push(whole.unwrap_or_else(|| delivery.message.clone()));
            }
        }
    }

    /// Begins afresh for the leaves that a step has asked about.
    pub fn settle(&mut self, asked: &[YamlEntry]) {
        for entry in asked {
            if let Some(sender) = self.0.get_mut(&entry.key) {
                sender.messages.clear();
            }
        }
    }

    /// A map has to match one of the messages. A list has to match all, in order.
    pub(in crate::offline) fn difference(&self, entry: &YamlEntry) -> Option<Difference> {
        let SentMessages { of, messages } = self.0.get(&entry.key)?;
        let name = &entry.key;
        let whole = |text| Some(Difference { span: entry.value.span.clone(), text });
        let mismatch = |message: &Value, expected: &YamlNode| {
            let Difference { span, text } = mismatch(message, expected, of.as_ref(), "")?;
            Some(Difference { span, text: format!("`{name}` has sent {text}") })
        };
        if let Ok(expected) = entry.value.items() {
            if messages.len() != expected.len() {
                let sent = Value::from(messages.clone()).summary();
                return whole(format!(
                    "`{name}` has sent {}, not {}: {sent}",
                    messages.len(),
                    expected.len()
                ));
            }
            return messages
                .iter()
                .zip(expected)
                .find_map(|(message, expected)| mismatch(message, expected));
        }
        let Some(latest) = messages.last() else {
            return whole(format!("`{name}` has sent nothing"));
        };
        let any_matches = messages.iter().any(|message| mismatch(message, &entry.value).is_none());
        mismatch(latest, &entry.value).filter(|_| !any_matches)
    }
}

fn sent_type(manifest: &Manifest, id: &str) -> Option<Type> {
    let part = match manifest.remote_sort(id)? {
        Sort::Action => Part::Goal,
        Sort::Service => Part::Request,
        Sort::Message => Part::Whole,
    };
    manifest.remote_type(id, part)
}

fn path(field: &YamlEntry) -> Result<Vec<Step>, Diagnostic> {
    let error =
        || Diagnostic::error("this is not a field such as `pose.position.x`").at(&field.key_span);
    Step::parse_path(&field.key).ok_or_else(error)
}

pub(super) fn check_field(field: &YamlEntry, of: Option<&Type>) -> Result<(), Diagnostic> {
    let path = path(field)?;
    let of = of.map(|of| of.at(&path)).transpose().map_err(|why| why.at(&field.key_span))?;
    let inner = field.value.entries().unwrap_or_default();
    inner.iter().try_for_each(|field| check_field(field, of))
}

/// The first part of `expected` that `found` does not have. Fields that it leaves out do not count.
pub(super) fn mismatch(
    found: &Value,
    expected: &YamlNode,
    of: Option<&Type>,
    name: &str,
) -> Option<Difference> {
    let part = |path: &[Step], expected: &YamlNode, of: Option<&Type>| {
        let name = path.iter().fold(name.to_owned(), |name, step| format!("{name}{step}"));
        mismatch(
            &found.get(path).unwrap_or_default(),
            expected,
            of.and_then(|of| of.at(path).ok()),
            &name,
        )
    };
    match &expected.content {
        Content::Map(fields) => {
            return fields.iter().find_map(|field| {
                let path = path(field).ok()?;
                let is_named = constant(of, &path, &field.value)
                    .is_some_and(|constant| found.get(&path).is_ok_and(|found| found == constant));
                part(&path, &field.value, of).filter(|_| !is_named)
            });
        }
        Content::List(items) if found.shallow() == (Peek::List { len: items.len() }) => {
            return items
                .iter()
                .zip(0..)
                .find_map(|(item, index)| part(&[Step::Index(index)], item, of));
        }
        _ => {}
    }
    let written = expected.to_value();
    let fitted = of.and_then(|of| of.fit(&written, 0).ok().map(|fitted| of.complete(&fitted)));
    // Without types, the text of a port stays text.
    let parsed = found
        .as_str()
        .filter(|_| of.is_none())
        .and_then(|text| Value::parse_number(text).or(Value::parse_truth(text).map(Value::Bool)));
    let matches = agrees(found, &written)
        || is_written_as(found, expected)
        || fitted.is_some_and(|fitted| agrees(found, &fitted))
        || parsed.is_some_and(|parsed| agrees(&parsed, &written));
    let name = name.trim_start_matches('.');
    let text = format!("`{name}` = {}, not {}", found.summary(), written.summary());
    (!matches).then(|| Difference { span: expected.span.clone(), text })
}

/// The constant that `expected` names, beside the field at `path`.
fn constant(of: Option<&Type>, path: &[Step], expected: &YamlNode) -> Option<Value> {
    of?.constants_beside(path).get(expected.text().ok()?.trim()).cloned()
}
