//! What a load learns about the use of each entry.

use rustc_hash::FxHashMap;

use super::NodeId;
use super::builder::WrittenType;
use crate::base::value::FieldSet;
use crate::base::{Diagnostic, Span, Step};
use crate::tree::Slot;

/// Which nodes use which entries, for warnings and for knowing which topics matter.
#[derive(Default)]
pub(crate) struct Mentions {
    /// By slot.
    pub keys: Vec<KeyUse>,
    /// What is read of the entries of which only parts are. Their `is_read` is for the whole.
    pub parts: FxHashMap<Slot, FieldSet>,
    /// Whether a script is compiled during a tick, and so may read anything.
    pub has_late_script: bool,
    pub topic_reads: Vec<(NodeId, Slot)>,
    /// Each entry that a node may write, in the order of the nodes.
    pub writes: Vec<(NodeId, Slot)>,
    /// The `Resumable` nodes, and whether each persists.
    pub resumables: Vec<(NodeId, bool)>,
    /// The conditions that say what to do without data.
    pub prepared: Vec<NodeId>,
    /// For each entry of a subtree that is a copy of a part of another entry, that other entry.
    pub copies: FxHashMap<Slot, Slot>,
    /// The entries whose first value has been used for good, and where.
    pub fixed: FxHashMap<Slot, Span>,
    /// Warnings about first values, which stand unless the tree writes others.
    pub unless_written: Vec<(Slot, Diagnostic)>,
    /// The pairs of entries that a script orders or adds, and where it first does.
    pub operands: FxHashMap<[Slot; 2], Span>,
    /// The entries that a script computes with, and where it first does.
    pub in_arithmetic: FxHashMap<Slot, Span>,
    /// The entries that get parts of messages.
    pub types: FxHashMap<Slot, WrittenType>,
    /// Warnings about their fields, which stand unless they get values of other types too.
    pub unless_retyped: Vec<(Slot, Diagnostic)>,
}

#[derive(Clone, Default)]
pub(crate) struct KeyUse {
    pub is_read: bool,
    /// Whether a node may write it, if only through a port that is not known.
    pub is_written: bool,
    /// Whether a node is known to write it.
    pub is_changed: bool,
    /// Whether it gets a value from outside the tree, or from the call of its subtree.
    pub is_given: bool,
    /// Whether a script creates it with `:=`.
    pub is_created: bool,
    /// Whether `SetBlackboard` writes text to it that spells a number.
    pub gets_digits: bool,
    /// Whether a subtree call names it without braces, as only version 3 can.
    pub is_bare: bool,
    /// The first read that needs a value.
    pub needed_at: Option<Span>,
    /// The first `=`, which writes the entry only if something else creates it.
    pub assigned_at: Option<Span>,
}

impl Mentions {
    pub fn of(&mut self, slot: Slot) -> &mut KeyUse {
        if self.keys.len() <= slot.index() {
            self.keys.resize(slot.index() + 1, KeyUse::default());
        }
        &mut self.keys[slot.index()]
    }

    /// Notes that a node reads the part of an entry that `path` leads to. With `None`, it only
    /// looks whether or when the entry was written.
    pub fn note_part(&mut self, slot: Slot, path: Option<&[Step]>) {
        if path == Some(&[]) {
            return self.of(slot).is_read = true;
        }
        self.of(slot);
        let parts = self.parts.entry(slot).or_default();
        if let Some(path) = path {
            parts.add(path);
        }
    }

    /// What is read of each entry that is not read whole.
    pub fn take_parts(&mut self) -> FxHashMap<Slot, FieldSet> {
        let mut parts = std::mem::take(&mut self.parts);
        for (slot, fields) in &mut parts {
            if std::mem::replace(&mut self.keys[slot.index()].is_read, true) || self.has_late_script
            {
                fields.add(&[]);
            }
        }
        parts
    }

    pub fn note_write(&mut self, node: NodeId, slot: Slot) {
        self.note_change(node, slot);
        self.of(slot).is_written = true;
    }

    /// As [`Self::note_write`], for a node that needs the entry to have a value already.
    pub fn note_change(&mut self, node: NodeId, slot: Slot) {
        self.writes.push((node, slot));
        self.of(slot).is_changed = true;
    }

    /// `slot`, the entry that it is copied from, and so on.
    pub fn origins(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        std::iter::successors(Some(slot), |slot| self.copies.get(slot).copied())
    }

    /// Whether `holds` for the use of any of the [`Self::origins`] of `slot`.
    pub fn any_origin(&self, slot: Slot, holds: impl Fn(&KeyUse) -> bool) -> bool {
        self.origins(slot).filter_map(|origin| self.keys.get(origin.index())).any(holds)
    }
}

impl KeyUse {
    pub fn may_change(&self) -> bool {
        self.is_written || self.is_changed
    }
}
