//! The values that nodes share. Names are resolved to slots when a tree loads.

mod budget;
mod convert;
mod error;
mod input;
mod literals;
mod read_only;
mod renewal;
mod scope;
mod scratch;
mod state;
mod typing;

use std::mem;
use std::ops::Range;
use std::time::Duration;

pub(crate) use convert::infer;
pub use error::NodeError;
pub use input::{Input, Key};
pub(crate) use read_only::{ReadOnly, ReadOnlyError};
use rustc_hash::FxHashMap;
use scope::Scope;
pub(crate) use scope::ScopeId;
pub(crate) use typing::EntryType;

use crate::base::{Time, Value};

/// The place of one entry of a [`Blackboard`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(u32);

impl Slot {
    /// For a script that is only parsed, and never run.
    pub(crate) const NONE: Self = Self(u32::MAX);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The entries of a tree and of all its subtrees.
#[derive(Debug)]
pub struct Blackboard {
    entries: Vec<Entry>,
    scopes: Vec<Scope>,
    /// How much scripts have made since the entries were last measured.
    bytes_since_count: usize,
    /// How the numbers that calls give their subtrees are written.
    spellings: FxHashMap<Slot, Value>,
    read_only: FxHashMap<Slot, ReadOnly>,
    /// The root entries that every subtree sees.
    constants: FxHashMap<Box<str>, Slot>,
    /// How many entries the load has made. Ticks and callers may add more.
    loaded: usize,
    /// The entries as a goal is to find them, in a tree that runs for goals.
    fresh: Vec<renewal::FreshEntry>,
    /// Whether anything may read the time, or how old an entry is.
    pub(crate) clock_is_read: bool,
    /// The entries that only lend values to the scripts of the tree's owner.
    scratch: Range<usize>,
    /// The entries that have been named lately, while a load keeps track of that.
    resolved: Option<Vec<Slot>>,
}

#[derive(Debug)]
struct Entry {
    value: Value,
    writes: u64,
    stamp: Time,
    /// The type that a port or an initial value declared.
    declared: Option<EntryType>,
    /// Mentioning a name reserves a slot, but only some uses create the entry.
    exists: bool,
    is_topic: bool,
    /// The parent's entry that shows through, once this one of a subtree has been unset.
    forward: Option<Slot>,
    scope: ScopeId,
    key: std::sync::Arc<str>,
}

/// One entry, as [`Blackboard::entries`] lists it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EntryView<'b> {
    /// The path of the subtree that owns the entry. The root's is empty.
    pub scope: &'b str,
    /// The name of the entry.
    pub key: &'b str,
    /// Where it is.
    pub slot: Slot,
    /// What it holds.
    pub value: &'b Value,
    /// How often it has been written.
    pub writes: u64,
}

impl Blackboard {
    pub(crate) fn new() -> Self {
        Self {
            entries: Vec::new(),
            scopes: vec![Scope::default()],
            read_only: FxHashMap::default(),
            constants: FxHashMap::default(),
            spellings: FxHashMap::default(),
            bytes_since_count: 0,
            loaded: 0,
            fresh: Vec::new(),
            clock_is_read: false,
            scratch: 0..0,
            resolved: None,
        }
    }

    /// The slot of a root key, unless nothing has mentioned it.
    pub fn root_slot(&self, key: &str) -> Option<Slot> {
        self.find(ScopeId::ROOT, key)
    }

    /// The slot of a root key, which is made if need be.
    pub fn ensure_root_slot(&mut self, key: &str) -> Slot {
        self.resolve(ScopeId::ROOT, key)
    }

    /// What the entry holds, which is [`Value::Empty`] until it is written.
    #[inline]
    pub fn value(&self, slot: Slot) -> &Value {
        &self.entry(slot).value
    }

    /// How often the entry has been written.
    pub fn writes(&self, slot: Slot) -> u64 {
        self.entry(slot).writes
    }

    /// When the entry was last written.
    pub fn stamp(&self, slot: Slot) -> Option<Time> {
        let entry = self.entry(slot);
        (entry.writes > 0).then_some(entry.stamp)
    }

    /// Replaces the value, whatever its type, and returns the old one.
    ///
    /// A whole number that replaces a declared real one is stored as a real number.
    pub fn set(&mut self, slot: Slot, value: Value, now: Time) -> Value {
        let entry = self.entry_mut(slot);
        let value = match value {
            Value::Int(whole) if entry.declared == Some(EntryType::Float) => {
                Value::Float(whole as f64)
            }
            value => value,
        };
        entry.exists = true;
        entry.touch(now);
        mem::replace(&mut entry.value, value)
    }

    /// Takes the value away but keeps the time of its writing, as for a topic that went stale.
    pub(crate) fn clear(&mut self, slot: Slot) -> Value {
        mem::take(&mut self.entry_mut(slot).value)
    }

    /// Takes a value away that is older than `max_age`, or else gives the first moment at which it
    /// will be.
    #[inline]
    pub(crate) fn expire(&mut self, slot: Slot, max_age: Duration, now: Time) -> Option<Time> {
        let stamp = self.stamp(slot).filter(|_| !self.value(slot).is_empty())?;
        let stale_at = stamp + max_age + Duration::from_nanos(1);
        if now < stale_at {
            return Some(stale_at);
        }
        self.clear(slot);
        None
    }

    /// Every entry that exists, in the order of first mention.
    pub(crate) fn entries(&self) -> impl Iterator<Item = EntryView<'_>> {
        let existing =
            self.entries.iter().zip(0..).filter(|(entry, _)| entry.exists && !entry.is_hidden());
        existing.map(|(entry, index)| EntryView {
            scope: self.scope_path(entry.scope),
            key: &entry.key,
            slot: Slot(index),
            value: &entry.value,
            writes: entry.writes,
        })
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.entries.len() as u32).map(Slot)
    }

    /// The value of an entry that must have one.
    #[inline]
    pub(crate) fn read(&self, slot: Slot) -> Result<&Value, NodeError> {
        let entry = self.entry(slot);
        match &entry.value {
            Value::Empty if entry.is_topic => Err(NodeError::no_data(slot)),
            Value::Empty => Err(NodeError::new(format_args!("`{}` has no value", entry.key))),
            value => Ok(value),
        }
    }

    /// The value in the slot itself, which is empty where the slot forwards to another.
    #[inline]
    pub(crate) fn direct(&self, slot: Slot) -> &Value {
        &self.entries[slot.index()].value
    }

    /// Stores `number` if the entry holds a number of a type that fits it exactly.
    #[inline]
    pub(crate) fn overwrite_number(&mut self, slot: Slot, number: f64, now: Time) -> bool {
        let entry = &mut self.entries[slot.index()];
        match &mut entry.value {
            Value::Float(held) => *held = number,
            Value::Int(held) if f64::from(number as i32) == number => {
                *held = (number as i32).into()
            }
            _ => return false,
        }
        entry.touch(now);
        true
    }

    pub(crate) fn key(&self, slot: Slot) -> &str {
        &self.entries[slot.index()].key
    }

    pub(crate) fn exists(&self, slot: Slot) -> bool {
        self.entry(slot).exists
    }

    pub(crate) fn is_topic(&self, slot: Slot) -> bool {
        self.entry(slot).is_topic
    }

    pub(crate) fn mark_topic(&mut self, slot: Slot) {
        let entry = self.entry_mut(slot);
        entry.exists = true;
        entry.is_topic = true;
    }

    #[inline]
    fn locate(&self, mut slot: Slot) -> Slot {
        while let Some(next) = self.entries[slot.index()].forward {
            slot = next;
        }
        slot
    }

    #[inline]
    fn entry(&self, slot: Slot) -> &Entry {
        &self.entries[self.locate(slot).index()]
    }

    fn entry_mut(&mut self, slot: Slot) -> &mut Entry {
        let slot = self.locate(slot);
        &mut self.entries[slot.index()]
    }
}

impl Entry {
    /// Whether it only serves a function, as `transform()` does, or a port that has a default.
    fn is_hidden(&self) -> bool {
        self.key.ends_with("()") || self.key.starts_with("default(")
    }

    #[inline]
    fn touch(&mut self, now: Time) {
        self.writes += 1;
        self.stamp = now;
    }
}
