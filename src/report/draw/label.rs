//! How every drawing captions a node.

use crate::report::structure::NodeView;
use crate::tree::NodeKind;

/// A sign for what the node does, after the usual notation where there is one.
pub(crate) fn glyph(node: &NodeView) -> &'static str {
    match node.kind {
        NodeKind::Control if node.type_id.contains("Sequence") => "→",
        NodeKind::Control if node.type_id.contains("Fallback") => "?",
        NodeKind::Control if node.type_id.contains("Parallel") => "⇉",
        NodeKind::Control => "≡",
        NodeKind::Decorator => "◇",
        NodeKind::Condition => "○",
        NodeKind::Action => "□",
        NodeKind::SubTree => "▣",
    }
}

/// What follows the name: the type, unless the name says it already, and the ports.
pub(crate) fn detail(node: &NodeView) -> String {
    let kind = (node.kind == NodeKind::SubTree).then(|| "SubTree".to_owned());
    let type_id = node.is_named().then(|| node.type_id.clone());
    let ports = node.ports.iter().map(|port| {
        let text = port.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let quote = if text.is_empty() || text.contains(' ') { "\"" } else { "" };
        format!("{}={quote}{text}{quote}", port.name)
    });
    kind.into_iter().chain(type_id).chain(ports).collect::<Vec<_>>().join(" ")
}
