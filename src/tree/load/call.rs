//! The blackboard of a subtree instance, as the attributes of its call set it up.

use super::lookup::Lookup;
use crate::base::{Diagnostic, Value};
use crate::tree::blackboard::{ScopeId, infer};
use crate::tree::engine::{Kind, key_in, subtree};
use crate::tree::{Key, NodeBuilder, Slot};

/// Makes the scope that the called tree runs in, and the node that calls it.
pub(super) fn bind(node: &mut NodeBuilder, lookup: Lookup) -> (Kind, ScopeId) {
    let element = node.element;
    if element.is_version_3() && flag(node, "__shared_blackboard") {
        return (subtree(Vec::new()), node.scope);
    }
    let inherits = shares_all_keys(node);
    let blackboard = &mut node.assembly.blackboard;
    let outer = blackboard.scope_path(node.scope);
    let separator = if outer.is_empty() { "" } else { "/" };
    let path = format!("{outer}{separator}{}::{}", element.instance_name(), node.id.index());
    let scope = blackboard.add_scope(path, inherits.then_some(node.scope));

    let mut parts = Vec::new();
    for attribute in element.attributes().filter(|it| it.is_port() && it.is_given()) {
        parts.extend(bind_port(node, scope, attribute.name(), attribute.value()));
    }
    if !inherits && !element.is_version_3() {
        for (port, _, model) in lookup.declared_ports(element.type_id()) {
            match model.attribute("default").map(|it| it.value()).filter(|it| !it.is_empty()) {
                _ if element.attribute(port).is_some() => {}
                Some(default) => parts.extend(bind_port(node, scope, port, default)),
                None => node.report(
                    Diagnostic::error(format!("`{}` needs the port `{port}`", element.type_id()))
                        .with_help("give it here, or give it a default in <TreeNodesModel>"),
                ),
            }
        }
    }
    (subtree(parts), scope)
}

/// Whether the called tree sees all of the caller's keys.
pub(super) fn shares_all_keys(node: &mut NodeBuilder) -> bool {
    let old_names = ["__autoremap", "__shared_blackboard"];
    flag(node, "_autoremap")
        || (node.element.is_version_3() && old_names.iter().any(|it| flag(node, it)))
}

fn flag(node: &mut NodeBuilder, name: &str) -> bool {
    let Some(attribute) = node.attribute(name) else { return false };
    Value::parse_truth(attribute.value()).unwrap_or_else(|| {
        let error = Diagnostic::error(format!("`{name}` must be `true` or `false`"));
        node.report(error.at(&attribute.value_span()));
        false
    })
}

/// Gives the part and its local entry, if the port is bound to a part of an entry.
fn bind_port(
    node: &mut NodeBuilder,
    scope: ScopeId,
    port: &str,
    text: &str,
) -> Option<(Key, Slot)> {
    // In version 3 a plain <SubTree> takes the names of keys without braces.
    let takes_bare_keys = node.element.is_version_3() && node.element.tag() != "SubTreePlus";
    let bare_key = Some(text.trim()).filter(|text| takes_bare_keys && is_key_name(text));
    let Some(name) = key_in(text, port).or(bare_key) else {
        let value = match infer(text) {
            number @ (Value::Int(_) | Value::UInt(_) | Value::Float(_)) => number,
            _ => text.into(),
        };
        let local = node.assembly.blackboard.add_local(scope, port);
        node.initialize(local, value);
        return None;
    };
    let key = node.split_key(port, name);
    if key.path.is_empty() {
        node.assembly.blackboard.alias(scope, port, key.slot);
        return None;
    }
    node.note_read(key.slot, |node| node.port_span(port));
    let local = node.assembly.blackboard.add_local(scope, port);
    node.initialize(local, Value::Empty);
    if node.assembly.blackboard.is_topic(key.slot) {
        node.assembly.blackboard.mark_topic(local);
    }
    Some((key, local))
}

fn is_key_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(|letter| letter.is_alphanumeric() || "_-./".contains(letter))
        && Value::parse_truth(text).is_none()
}
