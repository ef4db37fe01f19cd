//! A blackboard that is as new for each goal, without being built again.

use super::{Blackboard, EntryType, Slot};
use crate::base::{Time, Value};

/// An entry as the load has left it.
#[derive(Clone, Debug, Default)]
pub(super) struct FreshEntry {
    value: Value,
    declared: Option<EntryType>,
    exists: bool,
}

impl Blackboard {
    /// Notes the entries as they are, for [`Self::renew`].
    pub(crate) fn remember_fresh(&mut self) {
        let fresh = self.entries.iter().map(|entry| FreshEntry {
            value: entry.value.clone(),
            declared: entry.declared,
            exists: entry.exists,
        });
        self.fresh = fresh.collect();
    }

    /// Makes the entries as they were at first, except those that follow the world or `last`.
    pub(crate) fn renew(&mut self, now: Time, lasts: impl Fn(Slot) -> bool) {
        for slot in self.slots() {
            let entry = &mut self.entries[slot.index()];
            if entry.is_topic
                || entry.is_hidden()
                || self.read_only.contains_key(&slot)
                || lasts(slot)
            {
                continue;
            }
            let fresh = self.fresh.get(slot.index()).cloned().unwrap_or_default();
            if entry.writes > 0 {
                entry.touch(now);
            }
            entry.value = fresh.value;
            entry.declared = fresh.declared;
            entry.exists = fresh.exists;
            entry.forward = None;
        }
    }
}
