//! Jobs that an interruption would lose.

use super::facts::ancestors;
use super::{Subject, warn};
use crate::base::Diagnostic;
use crate::tree::NodeInfo;

/// A `Pop` ahead of a `Resumable`: after a halt it takes the next job, and the old place goes on.
pub(super) fn pop_before_a_place(node: NodeInfo, subject: &Subject) -> Option<Diagnostic> {
    let resumables = &subject.mentions.resumables;
    let persists = |node: NodeInfo| {
        let found = resumables.binary_search_by_key(&node.id(), |(id, _)| *id).ok();
        found.map(|index| resumables[index].1)
    };
    if resumables.is_empty() || !node.built_in()?.contains("Sequence") {
        return None;
    }
    let mut children = node.children();
    let pop = children.find(|child| child.built_in() == Some("Pop"))?;
    let needs_disk = children.find_map(persists)?;
    let mut keepers = ancestors(node, subject.outline).filter_map(persists);
    if keepers.any(|on_disk| on_disk || !needs_disk) {
        return None;
    }
    let message = "after an interruption this takes the next job, while the `Resumable` behind it \
                   goes on at the place of the last";
    warn(pop, message.into(), "move the `Pop` into the `Resumable`")
}
