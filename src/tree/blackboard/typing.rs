//! BehaviorTree.CPP's rule that an entry keeps its type, as scripts and built-in nodes obey it.

use std::fmt;

use super::convert::{parse_float_prefix, parse_int_prefix};
use super::{Blackboard, Slot};
use crate::base::{Peek, Time, Value};
use crate::tree::{Direction, NodeError};

/// A type that a built-in port or an initial value declares for an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryType {
    Bool,
    Int,
    Float,
    Text,
    Status,
}

impl EntryType {
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(_) => Some(Self::Bool),
            Value::Int(_) | Value::UInt(_) => Some(Self::Int),
            Value::Float(_) => Some(Self::Float),
            Value::Text(_) => Some(Self::Text),
            _ => None,
        }
    }

    /// Reads `text` as this type. A number is read from the start of the text.
    pub fn parse(self, text: &str) -> Option<Value> {
        match self {
            Self::Bool => Value::parse_truth(text).map(Value::Bool),
            Self::Int => parse_int_prefix(text).map(Value::Int),
            Self::Float => parse_float_prefix(text).map(Value::Float),
            Self::Text | Self::Status => Some(text.into()),
        }
    }

    /// `value` as this type, if nothing is lost. Text is parsed.
    #[inline]
    pub fn convert(self, value: &Value) -> Option<Value> {
        const WHOLE: std::ops::Range<f64> = i64::MIN as f64..i64::MAX as f64;
        match (self, value) {
            (Self::Text | Self::Status, Value::Text(_))
            | (Self::Int, Value::Int(_) | Value::UInt(_)) => Some(value.clone()),
            (_, Value::Text(text)) => self.parse(text),
            (Self::Text | Self::Status, _) => None,
            (Self::Float, _) => value.as_f64().map(Value::Float),
            (Self::Int, _) => (value.as_f64())
                .filter(|number| number.fract() == 0.0 && WHOLE.contains(number))
                .map(|number| Value::Int(number as i64)),
            (Self::Bool, _) => (value.as_f64())
                .filter(|&number| number == 0.0 || number == 1.0)
                .map(|number| Value::Bool(number == 1.0)),
        }
    }

    /// Whether a port of this type can be bound to an entry that was declared as `entry`.
    fn accepts(self, direction: Direction, entry: Self) -> bool {
        let converts = self == Self::Text || (self, entry) == (Self::Float, Self::Int);
        self == entry || entry == Self::Text || (converts && direction == Direction::Input)
    }
}

/// The word for a truth, where it replaces such a word, as a subtree's literal is.
#[cold]
fn as_word(held: &Value, truth: &Value) -> Option<Value> {
    held.as_str().filter(|word| word.trim().len() > 1).and_then(Value::parse_truth)?;
    Some(EntryType::Bool.convert(truth)?.to_string().into())
}

impl fmt::Display for EntryType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "true or false",
            Self::Int => "a whole number",
            Self::Float => "a real number",
            Self::Text => "text",
            Self::Status => "SUCCESS, FAILURE, RUNNING or SKIPPED",
        })
    }
}

impl Blackboard {
    /// Creates the entry for a port of type `port`. The error is the entry's other type.
    pub(crate) fn declare(
        &mut self,
        slot: Slot,
        port: Option<(EntryType, Direction)>,
    ) -> Result<(), EntryType> {
        let entry = self.entry_mut(slot);
        if !entry.exists {
            (entry.exists, entry.declared) = (true, port.map(|(kind, _)| kind));
        }
        match (port, entry.declared) {
            (Some((kind, direction)), Some(declared)) if !kind.accepts(direction, declared) => {
                Err(declared)
            }
            _ => Ok(()),
        }
    }

    /// A value of the kind that a port has declared for the entry, if that is a number or a truth.
    pub(crate) fn declared_sample(&self, slot: Slot) -> Option<Value> {
        match self.entry(slot).declared? {
            EntryType::Bool => Some(Value::Bool(false)),
            EntryType::Int | EntryType::Float => Some(Value::Int(0)),
            EntryType::Text | EntryType::Status => None,
        }
    }

    /// Gives an entry its first value. Anything but text declares its type.
    pub(crate) fn initialize(&mut self, slot: Slot, value: Value) {
        self.entry_mut(slot).declared =
            EntryType::of(&value).filter(|kind| *kind != EntryType::Text);
        if value.is_empty() {
            self.entry_mut(slot).exists = true;
        } else {
            self.set(slot, value, Time::ZERO);
        }
    }

    /// Stores the result of a script, converted to the type that the entry has.
    pub(crate) fn assign(&mut self, slot: Slot, value: Value, now: Time) -> Result<(), NodeError> {
        self.admit(&value)?;
        let entry = self.entry(slot);
        let held = EntryType::of(&entry.value);
        let converted = match (&value, entry.declared, held) {
            (Value::Text(_), _, Some(EntryType::Text)) => Some(value.clone()),
            (Value::Text(text), Some(declared), _) => declared.parse(text),
            (Value::Text(text), None, Some(_)) => Peek::Text(text).coerce().map(Value::Float),
            (_, _, Some(held)) => held.convert(&value).or_else(|| as_word(&entry.value, &value)),
            (_, _, None) => Some(value.clone()),
        };
        let converted = converted.ok_or_else(|| self.misfit(slot, &value))?;
        let entry = self.entry_mut(slot);
        (entry.value, entry.exists) = (converted, true);
        entry.touch(now);
        Ok(())
    }

    /// Stores what `SetBlackboard` was given: a literal, or a copy of the entry `source`.
    pub(crate) fn copy(
        &mut self,
        slot: Slot,
        value: Value,
        source: Option<Slot>,
        now: Time,
    ) -> Result<(), NodeError> {
        let from = source.map_or(EntryType::of(&value), |source| self.entry(source).declared);
        let entry = self.entry_mut(slot);
        if !entry.exists {
            entry.declared = from;
        }
        let converted = match (&value, entry.declared, EntryType::of(&entry.value)) {
            (Value::Text(_), Some(declared), _) => declared.convert(&value),
            // A script stores `true` as a number.
            (Value::Text(_), None, Some(kind)) => {
                let truth = || value.as_str().and_then(Value::parse_truth).map(Value::Bool);
                kind.convert(&value).or_else(|| kind.convert(&truth()?))
            }
            (Value::Message(_), ..) if value.unknown().is_some() => Some(value.clone()),
            (_, Some(declared), _) if from.is_some_and(|from| from != declared) => None,
            // A `Switch` declares text, but reads numbers too.
            (_, Some(EntryType::Text), None | Some(EntryType::Int | EntryType::Float))
                if from.is_none() && value.as_f64().is_some() =>
            {
                Some(value.clone())
            }
            (_, Some(declared), _) if source.is_some() && from.is_none() => {
                declared.convert(&value)
            }
            _ => Some(value.clone()),
        };
        let converted = converted.ok_or_else(|| self.misfit(slot, &value))?;
        self.set(slot, converted, now);
        Ok(())
    }

    fn misfit(&self, slot: Slot, value: &Value) -> NodeError {
        let entry = self.entry(slot);
        let kind = entry.declared.or(EntryType::of(&entry.value)).unwrap_or(EntryType::Text);
        let (key, value) = (&entry.key, value.summary());
        NodeError::new(format_args!("`{key}` holds {kind}, and cannot be set to {value}"))
    }
}
