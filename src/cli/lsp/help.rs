//! What the editor is told about the node at the cursor.

use serde_json::{Value as Json, json};

use super::cursor::{TagAtCursor, TagPart};
use super::project::{Vocabulary, absolute};
use super::protocol::{range, uri};
use crate::tree::{Direction, NodeKind, NodeModel, Port};

/// The protocol's numbers for kinds of completion.
const VARIABLE: u8 = 6;
const CLASS: u8 = 7;
const PROPERTY: u8 = 10;

pub(super) fn complete(cursor: &TagAtCursor, known: &Vocabulary) -> Option<Json> {
    let node = |model: &NodeModel| json!({"label": model.id, "kind": CLASS, "detail": model.kind.as_str(), "documentation": model.description});
    let items: Vec<_> = match cursor.part {
        TagPart::Name => {
            let subtree = json!({"label": "SubTree", "kind": CLASS});
            known.registry.models().map(node).chain([subtree]).collect()
        }
        TagPart::Value { attribute: "ID", .. } => {
            let kind = NodeKind::from_tag(cursor.tag)?;
            known.registry.models().filter(|model| model.kind == kind).map(node).collect()
        }
        TagPart::Value { typed, .. } if typed.rfind('{') > typed.rfind('}') => {
            let topics = known.options.topics.iter().map(|topic| &topic.key);
            let keys = known.options.blackboard.keys().chain(topics);
            keys.map(|key| json!({"label": key, "kind": VARIABLE})).collect()
        }
        TagPart::Value { .. } => return None,
        TagPart::Attributes => {
            let is_free =
                |port: &&Port| cursor.attributes.iter().all(|(name, _)| *name != port.name);
            let item = |port: &Port| json!({"label": port.name, "kind": PROPERTY, "detail": summary(port), "documentation": port.description});
            model(cursor, known)?.ports.iter().filter(is_free).map(item).collect()
        }
    };
    Some(items.into())
}

/// Where a manifest defines the node.
pub(super) fn define(cursor: &TagAtCursor, known: &Vocabulary) -> Option<Json> {
    let span = known.manifest.definition(cursor.type_id())?;
    Some(json!({"uri": uri(&absolute(span.source().path()?)), "range": range(span)}))
}

pub(super) fn describe(cursor: &TagAtCursor, known: &Vocabulary) -> Option<Json> {
    let model = model(cursor, known)?;
    let mut lines = vec![format!("{} ({}) {}", model.id, model.kind.as_str(), model.description)];
    for port in &model.ports {
        lines.push(format!("  {} ({}) {}", port.name, summary(port), port.description));
    }
    let lines: Vec<_> = lines.iter().map(|line| line.trim_end()).collect();
    Some(json!({"contents": {"kind": "plaintext", "value": lines.join("\n")}}))
}

fn model<'k>(cursor: &TagAtCursor, known: &'k Vocabulary) -> Option<&'k NodeModel> {
    known.registry.models().find(|model| model.id == cursor.type_id())
}

fn summary(port: &Port) -> String {
    match (&port.default, port.required) {
        (Some(default), _) => format!("default: {}", default.summary()),
        (None, true) => "required".into(),
        (None, false) if port.direction == Direction::Output => "output".into(),
        (None, false) => "optional".into(),
    }
}
