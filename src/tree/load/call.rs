//! The blackboard of a subtree instance, as the attributes of its call set it up.

use super::lookup::Lookup;
use crate::base::{Diagnostic, Time, Value};
use crate::tree::blackboard::{ScopeId, infer};
use crate::tree::engine::{FlowRule, GOAL_TREE, Kind, key_in, subtree};
use crate::tree::xml::Attribute;
use crate::tree::{Key, NodeBuilder, Slot};

/// Makes the scope that the called tree runs in, and the node that calls it.
pub(super) fn bind(node: &mut NodeBuilder, lookup: Lookup) -> (Kind, ScopeId) {
    let element = node.element;
    node.flow.rule = FlowRule::AS_CHILD;
    let is_goal_tree = lookup.library.wrapper.is_some() && element.type_id() == GOAL_TREE;
    if is_goal_tree || (element.is_version_3() && flag(node, "__shared_blackboard")) {
        return (subtree(Vec::new()), node.scope);
    }
    let inherits = shares_all_keys(node);
    let blackboard = &mut node.assembly.blackboard;
    let outer = blackboard.scope_path(node.scope);
    let separator = if outer.is_empty() { "" } else { "/" };
    let path = format!("{outer}{separator}{}::{}", element.instance_name(), node.id.index());
    let scope = blackboard.add_scope(path, inherits.then_some(node.scope), element.is_version_3());

    let mut parts = Vec::new();
    let mut has_its_default = Vec::new();
    if !element.is_version_3() {
        for (port, _, model) in lookup.declared_ports(element.type_id()) {
            let default = model.attribute("default").map(Attribute::value);
            let given = element.attribute(port).map(Attribute::value);
            match (given, default.filter(|text| !text.is_empty())) {
                (None, _) if inherits => {}
                (None, Some(default)) => parts.extend(bind_port(node, scope, port, default)),
                (None, None) => node.report(
                    Diagnostic::error(format!("`{}` needs the port `{port}`", element.type_id()))
                        .with_help("give it here, or give it a default in <TreeNodesModel>"),
                ),
                // Groot2 saves a port that is not set as empty, which no number or truth can be.
                (Some(""), Some(default)) if infer(default).as_str().is_none() => {
                    has_its_default.push(port);
                    parts.extend(bind_port(node, scope, port, default));
                }
                (Some(_), _) => {}
            }
        }
    }
    for port in element.attributes().filter(|port| port.is_port() && port.is_given()) {
        if !has_its_default.contains(&port.name()) {
            parts.extend(bind_port(node, scope, port.name(), port.value()));
        }
    }
    (subtree(parts), scope)
}

/// Whether the called tree sees all of the caller's keys.
pub(super) fn shares_all_keys(node: &mut NodeBuilder) -> bool {
    let old_names = ["__autoremap", "__shared_blackboard"];
    flag(node, "_autoremap")
        || (node.element.is_version_3() && old_names.iter().any(|name| flag(node, name)))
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
    let Some(name) = key_in(text, port).filter(|_| text != "=").or(bare_key) else {
        let local = add_local(node, scope, port);
        if node.element.is_version_3() {
            node.assembly.blackboard.initialize(local, text.into());
        } else {
            node.assembly.blackboard.initialize_literal(local, text);
        }
        return None;
    };
    let key = node.split_key(port, name);
    node.assembly.mentions.of(key.slot).is_bare |= bare_key.is_some();
    if key.path.is_empty() {
        node.assembly.blackboard.alias(scope, port, key.slot);
        return None;
    }
    node.note_part_read(key.slot, Some(&key.path), |node| node.port_span(port));
    let local = add_local(node, scope, port);
    node.assembly.mentions.copies.insert(local, key.slot);
    node.assembly.mentions.writes.push((node.id, local));
    node.note_type(Some(local), node.message_part(key.slot, &key.path));
    let blackboard = &mut node.assembly.blackboard;
    blackboard.initialize(local, Value::Empty);
    if blackboard.is_topic(key.slot) {
        blackboard.mark_topic(local);
    } else if let Ok(part) = blackboard.value(key.slot).get(&key.path) {
        // The nodes of the subtree may need it while they are built.
        blackboard.set(local, part, Time::ZERO);
    }
    Some((key, local))
}

fn add_local(node: &mut NodeBuilder, scope: ScopeId, port: &str) -> Slot {
    let local = node.assembly.blackboard.add_local(scope, port);
    node.assembly.mentions.of(local).is_given = true;
    local
}

fn is_key_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(|letter| letter.is_alphanumeric() || "_-./".contains(letter))
        && Value::parse_truth(text).is_none()
}
