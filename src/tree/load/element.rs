//! Checks one element against its node type, and builds its node.

use super::lookup::{Lookup, Meaning};
use crate::base::Diagnostic;
use crate::base::diagnostic::MAX_CANDIDATES;
use crate::tree::engine::{HOOK_ATTRIBUTES, Kind, Registration, placeholder};
use crate::tree::{NodeBuilder, NodeKind};

/// Checks what does not depend on the node's ports. Tells whether it may have conditions.
pub(super) fn check_form(node: &mut NodeBuilder, meaning: Meaning) -> bool {
    let element = node.element;
    let tag = element.tag();
    match (element.explicit_kind(), element.word("ID")) {
        (Some(_), None) => node.report(element.error(format!("<{tag}> needs an `ID`"))),
        (None, Some(_)) if !matches!(meaning, Meaning::Unknown) && !element.is_version_3() => {
            node.report(
                element
                    .error(format!("<{tag}> takes no `ID`"))
                    .with_help("to label it, use `name`"),
            );
        }
        _ => {}
    }
    match node.kind {
        NodeKind::Control => node.expect_children(1..=usize::MAX, "the nodes that it controls"),
        NodeKind::Decorator => node.expect_children(1..=1, "one node, which may be a <Sequence>"),
        _ => node.expect_children(0..=0, "a closing `/>`, and put the others beside it"),
    }
    let mut has_underscores = false;
    let known = || HOOK_ATTRIBUTES.into_iter().chain(["_autoremap"]);
    for attribute in element.attributes().filter(|attribute| attribute.name().starts_with('_')) {
        has_underscores = true;
        let name = attribute.name();
        let is_old_name = element.is_version_3() && name.starts_with("__");
        if !is_old_name && known().all(|known| known != name) {
            let warning =
                Diagnostic::warning(format!("`{name}` is ignored")).suggest(name, known());
            if warning.has_suggestion() {
                node.report(warning.at(&attribute.name_span()));
            }
        }
    }
    has_underscores
}

/// Builds a node of a registered type.
pub(super) fn registered(
    node: &mut NodeBuilder,
    registration: &Registration,
    lookup: Lookup,
) -> Kind {
    if registration.is_open {
        bind_undeclared(node, lookup);
    } else if !check_ports(node, registration) {
        return placeholder();
    }
    (registration.factory)(node).unwrap_or_else(|errors| {
        if !errors.has_errors() && !node.assembly.diagnostics.has_errors() {
            node.report(Diagnostic::error(format!("`{}` cannot be built", node.type_id())));
        }
        for error in errors {
            node.report(error);
        }
        placeholder()
    })
}

/// Tells whether the node has all that its factory counts on.
fn check_ports(node: &mut NodeBuilder, registration: &Registration) -> bool {
    let element = node.element;
    let id = element.type_id();
    let model = &registration.model;
    let names = model.ports.iter().map(|port| port.name.as_str());
    let mut suggested = Vec::new();
    for attribute in element.attributes().filter(|attribute| attribute.is_port()) {
        let name = attribute.name();
        if model.find_port(element.port_name(name)).is_none() {
            let listing: Vec<_> = names.clone().map(|name| format!("`{name}`")).collect();
            let help = if listing.is_empty() {
                "it has no ports".to_owned()
            } else {
                format!("its ports are {}", listing.join(", "))
            };
            let error = Diagnostic::error(format!("`{id}` has no port `{name}`")).with_help(help);
            node.report(error.suggest(name, names.clone()).at(&attribute.name_span()));
            suggested.extend(crate::base::diagnostic::near_match(name, names.clone()));
        }
    }
    let mut is_complete = node.kind != NodeKind::Control || element.child_count() > 0;
    for port in model.ports.iter().filter(|port| port.required) {
        if node.attribute(&port.name).is_none() {
            is_complete = false;
            if !suggested.contains(&port.name.as_str()) {
                let error = Diagnostic::error(format!("`{id}` needs the port `{}`", port.name));
                node.report(error.with_help(format!("add {}=\"…\"", port.name)));
            }
        }
    }
    if !is_complete {
        node.bind_loosely(|_| None);
    }
    is_complete
}

/// Refuses a node whose type or tree is not defined, unless that is allowed.
pub(super) fn unknown(node: &mut NodeBuilder, lookup: Lookup) -> Kind {
    let element = node.element;
    let id = node.type_id();
    let mut models = lookup.registry.models().take(MAX_CANDIDATES);
    let is_anonymous = element.explicit_kind().is_some() && element.word("ID").is_none();
    if !node.assembly.options.allow_unknown && !is_anonymous {
        node.report(lookup.unknown(element, node.assembly.options));
    } else if let Some(near) =
        models.find(|model| model.id != id && model.id.eq_ignore_ascii_case(id))
    {
        let warning = Diagnostic::warning(format!("`{id}` is taken to be defined elsewhere"));
        node.report(warning.with_help(format!("did you mean `{}`?", near.id)));
    }
    bind_undeclared(node, lookup);
    placeholder()
}

/// Binds the keys of a node that only `<TreeNodesModel>` may know the ports of.
fn bind_undeclared(node: &mut NodeBuilder, lookup: Lookup) {
    let id = node.type_id();
    node.bind_loosely(|port| {
        lookup
            .declared_ports(id)
            .find_map(|(name, direction, _)| (name == port).then_some(direction))
    });
}
