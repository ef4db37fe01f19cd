//! The names of each subtree instance, and how they lead to its parent's entries.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Blackboard, Entry, Slot};
use crate::base::{Time, Value};

/// The root tree or one instance of a subtree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScopeId(pub(super) u32);

impl ScopeId {
    pub const ROOT: Self = Self(0);
}

#[derive(Debug, Default)]
pub(super) struct Scope {
    path: String,
    /// The scope's own entries, and its aliases of other scopes' entries.
    names: FxHashMap<Arc<str>, Slot>,
    /// Where all other names lead, with `_autoremap`.
    inherits: Option<ScopeId>,
    /// Whether the names that start with `_` lead there too, as in version 3.
    inherits_private: bool,
}

impl Scope {
    /// The scope where `name` leads if it is none of this one's.
    fn parent_for(&self, name: &str) -> Option<ScopeId> {
        self.inherits.filter(|_| self.inherits_private || !name.starts_with('_'))
    }
}

impl Blackboard {
    pub(crate) fn add_scope(
        &mut self,
        path: String,
        inherits: Option<ScopeId>,
        inherits_private: bool,
    ) -> ScopeId {
        self.scopes.push(Scope { path, names: FxHashMap::default(), inherits, inherits_private });
        ScopeId(self.scopes.len() as u32 - 1)
    }

    pub(crate) fn scope_path(&self, scope: ScopeId) -> &str {
        &self.scopes[scope.0 as usize].path
    }

    /// The scope that the entry belongs to.
    pub(crate) fn owner(&self, slot: Slot) -> ScopeId {
        self.entries[slot.index()].scope
    }

    /// Makes `name` in `scope` stand for an entry of another scope.
    pub(crate) fn alias(&mut self, scope: ScopeId, name: &str, slot: Slot) {
        self.scopes[scope.0 as usize].names.insert(name.into(), slot);
    }

    /// Reserves a slot of the scope's own, which hides whatever else `name` would mean.
    pub(crate) fn add_local(&mut self, scope: ScopeId, name: &str) -> Slot {
        let slot = self.add_unnamed(scope, name);
        let key = Arc::clone(&self.entries[slot.index()].key);
        self.scopes[scope.0 as usize].names.insert(key, slot);
        slot
    }

    /// Reserves a slot that no name leads to. Messages call it `label`.
    pub(crate) fn add_unnamed(&mut self, scope: ScopeId, label: &str) -> Slot {
        let slot = Slot(self.entries.len() as u32);
        let key = Arc::<str>::from(label);
        self.entries.push(Entry {
            value: Value::Empty,
            writes: 0,
            stamp: Time::ZERO,
            declared: None,
            exists: false,
            is_topic: false,
            forward: None,
            scope,
            key,
        });
        slot
    }

    /// Forgets all entries but the first `count`.
    pub(super) fn truncate(&mut self, count: usize) {
        for entry in self.entries.drain(count..) {
            self.scopes[entry.scope.0 as usize].names.remove(&entry.key);
        }
    }

    /// The slot that `name` means in `scope`, if it has been mentioned.
    pub(crate) fn find(&self, scope: ScopeId, name: &str) -> Option<Slot> {
        self.search(scope, name).ok()
    }

    /// The slot that `name` means in `scope`, which is reserved if need be.
    pub(crate) fn resolve(&mut self, scope: ScopeId, name: &str) -> Slot {
        let found = self.search(scope, name);
        let slot = found.unwrap_or_else(|(owner, name)| self.add_local(owner, name));
        if let Some(resolved) = &mut self.resolved {
            resolved.push(slot);
        }
        slot
    }

    /// The slots that have been resolved since the last call, during a load.
    pub(crate) fn take_resolved(&mut self) -> Vec<Slot> {
        self.resolved.replace(Vec::new()).unwrap_or_default()
    }

    /// Finds the slot, or else the scope and name under which it would be made.
    fn search<'n>(&self, scope: ScopeId, name: &'n str) -> Result<Slot, (ScopeId, &'n str)> {
        let (mut id, name) = match name.strip_prefix('@') {
            Some(name) => (ScopeId::ROOT, name),
            None => (scope, name),
        };
        loop {
            let scope = &self.scopes[id.0 as usize];
            if let Some(slot) = scope.names.get(name) {
                return Ok(*slot);
            }
            match scope.parent_for(name) {
                Some(parent) => id = parent,
                None => return self.constants.get(name).copied().ok_or((id, name)),
            }
        }
    }

    /// Removes the entry `name` if it is the scope's own. No alias is followed.
    pub(crate) fn unset(&mut self, scope: ScopeId, name: &str) {
        let own = &self.scopes[scope.0 as usize];
        let Some(&slot) = own.names.get(name).filter(|slot| self.owner(**slot) == scope) else {
            return;
        };
        if self.read_only.contains_key(&slot) {
            return;
        }
        let parent = own.parent_for(name);
        let forward = parent.map(|parent| self.resolve(parent, name));
        let entry = &mut self.entries[slot.index()];
        entry.value = Value::Empty;
        entry.declared = None;
        entry.exists = entry.is_topic;
        entry.forward = forward;
    }
}
