//! The state of the entries, of which ticks can add more.

use std::sync::Arc;

use super::{Blackboard, Entry, EntryType, ScopeId, Slot};
use crate::base::{State, StateVisitor};

impl Blackboard {
    /// Notes which entries every instance of this tree has.
    pub(crate) fn end_load(&mut self) {
        self.loaded = self.entries.len();
        self.resolved = None;
    }

    /// The names of the entries that were added after the load.
    fn added_names(&mut self, visitor: &mut StateVisitor) {
        let added = self.entries[self.loaded..].iter();
        let mut names: Vec<_> =
            added.map(|entry| (entry.scope.0 as usize, Arc::clone(&entry.key))).collect();
        visitor.list(&mut names, Default::default, |visitor, (scope, key)| {
            visitor.index(scope, self.scopes.len());
            visitor.field(key);
        });
        if visitor.is_restoring() {
            self.truncate(self.loaded);
            for (scope, key) in names {
                self.add_local(ScopeId(scope as u32), &key);
            }
        }
    }
}

/// A topic's `max_age` is not known here, so its owner lists when a message will be stale.
impl State for Blackboard {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.constant(self.loaded as u64);
        self.added_names(visitor);
        if self.clock_is_read {
            visitor.time_of_day();
        }
        let count = self.entries.len();
        let (before, rest) = self.entries.split_at_mut(self.scratch.start);
        for entry in before.iter_mut().chain(&mut rest[self.scratch.len()..]) {
            entry.state(count, self.clock_is_read, visitor);
        }
    }
}

impl Entry {
    fn state(&mut self, slots: usize, clock_is_read: bool, visitor: &mut StateVisitor) {
        visitor.field(&mut self.value);
        visitor.field(&mut self.exists);
        // Each node that watches for writes lists whether it has seen the last.
        visitor.capped(&mut self.writes, u64::from(clock_is_read));
        visitor.hashed_if(clock_is_read, |visitor| visitor.field(&mut self.stamp.0));
        let types =
            [EntryType::Bool, EntryType::Int, EntryType::Float, EntryType::Text, EntryType::Status];
        visitor.option(
            &mut self.declared,
            || EntryType::Text,
            |visitor, declared| {
                visitor.variant(declared, types);
            },
        );
        visitor.option(
            &mut self.forward,
            || Slot(0),
            |visitor, slot| {
                let mut index = slot.index();
                visitor.index(&mut index, slots);
                *slot = Slot(index as u32);
            },
        );
    }
}
