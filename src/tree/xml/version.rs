//! Which version of BehaviorTree.CPP a file is written for.

use super::{Attribute, Document, Element};

/// The attributes that any node can have, and only in version 4.
const NEW_ATTRIBUTES: [&str; 9] = [
    "_autoremap",
    "_failureIf",
    "_successIf",
    "_skipIf",
    "_while",
    "_onSuccess",
    "_onFailure",
    "_onHalted",
    "_post",
];

/// Version 4 only warns of a file without `BTCPP_format`, so people leave it out. Such a file is of
/// version 3, unless it uses something that came with 4 and nothing that went with 3.
pub(super) fn is_version_3(document: &Document) -> bool {
    if let Some(format) = document.root().word("BTCPP_format") {
        return format.starts_with('3');
    }
    let trees = || document.root().children_tagged("BehaviorTree");
    let nodes = || trees().flat_map(Element::descendants);
    !nodes().any(needs_version_4) || nodes().any(needs_version_3)
}

fn needs_version_4(node: Element) -> bool {
    let is_new = |attribute: Attribute| {
        NEW_ATTRIBUTES.contains(&attribute.name())
            || attribute.value() == "{=}"
            || attribute.value().starts_with("{@")
    };
    // A project of version 3 may have a node of its own under a plain name such as `Script`.
    let ports: &[&str] = match node.type_id() {
        "SequenceWithMemory" | "AsyncSequence" | "AsyncFallback" | "ParallelAll" => return true,
        "Parallel" => &["success_count", "failure_count"],
        "Script" | "ScriptCondition" => &["code"],
        "Precondition" => &["if"],
        "RunOnce" => &["then_skip"],
        "LoopInt" | "LoopBool" | "LoopDouble" | "LoopString" => &["queue"],
        _ => &[],
    };
    node.attributes().any(|attribute| is_new(attribute) || ports.contains(&attribute.name()))
}

fn needs_version_3(node: Element) -> bool {
    let has = |name| node.attribute(name).is_some();
    match node.type_id() {
        "SequenceStar" | "SubTreePlus" | "RetryUntilSuccesful" => true,
        "Parallel" => ["threshold", "success_threshold", "failure_threshold"].into_iter().any(has),
        id => id.starts_with("BlackboardCheck") || has("__shared_blackboard") || has("__autoremap"),
    }
}
