//! Entries that no name leads to, and that are written before each use. They are no part of a state.

use super::{Blackboard, ScopeId, Slot};

impl Blackboard {
    pub(crate) fn add_scratch(&mut self, count: usize) {
        self.scratch = self.entries.len()..self.entries.len() + count;
        for _ in 0..count {
            self.add_unnamed(ScopeId::ROOT, "a rule's value");
        }
    }

    pub(crate) fn scratch_slot(&self, number: usize) -> Slot {
        Slot((self.scratch.start + number) as u32)
    }

    pub(crate) fn scratch_number(&self, slot: Slot) -> Option<usize> {
        self.scratch.contains(&slot.index()).then(|| slot.index() - self.scratch.start)
    }
}
