//! What an input port is bound to.

use std::fmt::Write;

use super::{Blackboard, Slot};
use crate::base::unknown::{Unknown, oracle};
use crate::base::{PathError, Peek, Step, Value};
use crate::tree::NodeError;

/// Where an input port gets its value.
#[derive(Clone, Debug)]
pub enum Input {
    /// The tree leaves the port out, and it has no default.
    Absent,
    /// The text that the tree gives.
    Literal(Value),
    /// The port's default.
    Default(Value),
    /// A blackboard entry, written `{key}` or `{key.field[0]}`.
    Key(Key),
}

/// A blackboard entry, or a part of one.
#[derive(Clone, Debug)]
pub struct Key {
    /// The entry.
    pub slot: Slot,
    /// The way to the part. It is empty for the whole entry.
    pub path: Box<[Step]>,
}

impl From<Slot> for Input {
    fn from(slot: Slot) -> Self {
        Self::Key(Key { slot, path: Box::default() })
    }
}

impl Key {
    /// The present value, if that is an unknown of a search.
    #[inline]
    pub(crate) fn unknown(&self, blackboard: &Blackboard) -> Option<Unknown> {
        if !oracle::is_open() {
            return None;
        }
        blackboard.value(self.slot).get(&self.path).ok()?.unknown().cloned()
    }
}

impl Input {
    /// The present value. It is an error if there is none.
    pub fn get(&self, blackboard: &Blackboard) -> Result<Value, NodeError> {
        match self {
            Self::Absent => Err(NodeError::new("a port has no value")),
            Self::Literal(value) | Self::Default(value) => Ok(value.clone()),
            Self::Key(Key { slot, path }) => (blackboard.read(*slot)?.get(path))
                .map_err(|error| blackboard.path_error(*slot, path, &error)),
        }
    }

    /// The present value, if that is an unknown of a search.
    #[inline]
    pub(crate) fn unknown(&self, blackboard: &Blackboard) -> Option<Unknown> {
        if let Self::Key(key) = self { key.unknown(blackboard) } else { None }
    }

    pub(crate) fn has_value(&self, blackboard: &Blackboard) -> bool {
        self.unknown(blackboard).is_some() || self.peek(blackboard).is_some()
    }

    /// Looks at the present value, if there is one, without allocating.
    pub(crate) fn peek<'a>(&'a self, blackboard: &'a Blackboard) -> Option<Peek<'a>> {
        let peek = match self {
            Self::Absent => return None,
            Self::Literal(value) | Self::Default(value) => value.shallow(),
            Self::Key(Key { slot, path }) => blackboard.value(*slot).peek(path).ok()?,
        };
        (peek != Peek::Empty).then_some(peek)
    }
}

impl Blackboard {
    pub(crate) fn path_error(&self, slot: Slot, path: &[Step], error: &PathError) -> NodeError {
        let mut name = self.key(slot).to_owned();
        path.iter().for_each(|step| _ = write!(name, "{step}"));
        NodeError::new(format_args!("cannot read `{name}`: {error}"))
    }
}
