//! The literals that a call gives its subtree.
//!
//! One that spells a number is that number to scripts, as in BehaviorTree.CPP 4.10. To a message
//! it is the text that was written, until the entry gets another value.

use super::{Blackboard, Input, NodeError, Slot, infer};
use crate::base::Value;

impl Blackboard {
    /// Gives an entry of a subtree its first value.
    pub(crate) fn initialize_literal(&mut self, slot: Slot, text: &str) {
        match infer(text) {
            number @ (Value::Int(_) | Value::UInt(_) | Value::Float(_)) => {
                self.initialize(slot, number);
                self.spellings.insert(slot, text.into());
            }
            _ => self.initialize(slot, text.into()),
        }
    }

    /// The text of the literal that gave the entry the number which it holds.
    pub(crate) fn spelling(&self, slot: Slot) -> Option<&Value> {
        let entry = &self.entries[slot.index()];
        self.spellings.get(&slot).filter(|_| entry.writes == 1 && !entry.value.is_empty())
    }
}

impl Input {
    /// As [`Self::get`], but a literal of a subtree's call is text too.
    pub(crate) fn get_as_written(&self, blackboard: &Blackboard) -> Result<Value, NodeError> {
        let spelling = match self {
            Self::Key(key) if key.path.is_empty() => blackboard.spelling(key.slot),
            _ => None,
        };
        spelling.cloned().map_or_else(|| self.get(blackboard), Ok)
    }
}
