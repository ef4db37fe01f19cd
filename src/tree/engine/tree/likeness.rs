//! Lets a tree go on from the saved state of another that differs only in its values.

use super::Tree;
use crate::base::{SavedState, Value};
use crate::tree::Slot;

impl Tree {
    /// Makes a `state` that was saved from a run of `other` fit this tree, if both have the same
    /// nodes and keys. Gives the entries that they begin differently, with the other's value first.
    pub(crate) fn pass_for(
        &self,
        other: &Self,
        state: &mut SavedState,
    ) -> Option<Vec<(Slot, Value, Value)>> {
        let [ours, theirs] = [self, other].map(|tree| {
            let nodes: Vec<_> = tree.nodes().map(|node| (node.depth(), node.type_id())).collect();
            let keys: Vec<_> =
                tree.blackboard.slots().map(|slot| tree.blackboard.key(slot)).collect();
            (nodes, keys)
        });
        if ours != theirs {
            return None;
        }
        state.replace(&other.fingerprint().into(), &self.fingerprint().into());
        let values = |slot| {
            (slot, other.blackboard.value(slot).clone(), self.blackboard.value(slot).clone())
        };
        Some(self.blackboard.slots().map(values).filter(|(_, old, new)| old != new).collect())
    }
}
