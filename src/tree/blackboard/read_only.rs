//! Entries that no node may write, and those that the tree keeps for its scripts.

use std::mem;

use super::{Blackboard, Slot};
use crate::base::{Peek, Value};

/// Why a root entry cannot be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReadOnly {
    /// Every subtree sees it.
    Constant,
    Parameter,
    Frame,
}

/// Something tried to write an entry that is read-only.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{key}` is {}, and cannot be written", match .kind {
    ReadOnly::Constant => "a constant",
    ReadOnly::Parameter => "a parameter",
    ReadOnly::Frame => "a frame of TF",
})]
pub(crate) struct ReadOnlyError {
    key: String,
    kind: ReadOnly,
}

impl ReadOnlyError {
    pub fn fix(&self) -> &'static str {
        match self.kind {
            ReadOnly::Constant => "use another key, or move this one to `blackboard`",
            ReadOnly::Parameter => "copy it to another key, or change it with `ros2 param set`",
            ReadOnly::Frame => "copy it to another key",
        }
    }
}

impl Blackboard {
    pub(crate) fn mark_read_only(&mut self, slot: Slot, kind: ReadOnly) {
        self.read_only.insert(slot, kind);
        if kind == ReadOnly::Constant {
            self.constants.insert(self.key(slot).into(), slot);
        }
    }

    pub(crate) fn check_writable(&self, slot: Slot) -> Result<(), ReadOnlyError> {
        match self.read_only.get(&self.locate(slot)) {
            Some(&kind) => Err(ReadOnlyError { key: self.key(slot).to_owned(), kind }),
            None => Ok(()),
        }
    }

    /// Whether the entry is a constant or a parameter.
    pub(crate) fn is_fixed(&self, slot: Slot) -> bool {
        matches!(self.read_only.get(&slot), Some(ReadOnly::Constant | ReadOnly::Parameter))
    }

    pub(crate) fn has_constants(&self) -> bool {
        !self.constants.is_empty()
    }

    pub(crate) fn constant_names(&self) -> impl Iterator<Item = &str> {
        self.constants.keys().map(|name| &**name)
    }

    /// The value of the constant `name`.
    pub(crate) fn constant(&self, name: &str) -> Option<&Value> {
        self.constants.get(name.trim()).map(|slot| self.value(*slot))
    }

    /// `operand`, or the constant that it names.
    pub(crate) fn or_constant<'v>(&'v self, operand: Peek<'v>) -> Peek<'v> {
        let Peek::Text(name) = operand else { return operand };
        self.constant(name).map_or(operand, Value::shallow)
    }

    /// Replaces the value of a hidden entry, which stays out of every listing.
    pub(crate) fn set_hidden(&mut self, slot: Slot, value: Value) -> Value {
        mem::replace(&mut self.entry_mut(slot).value, value)
    }
}
