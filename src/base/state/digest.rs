//! The bytes that a state is hashed by, and what a search learns as they are written.

use std::cell::Cell;
use std::time::Duration;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{State, StateError, StateVisitor, VisitPurpose};
use crate::base::unknown::{Origin, Unknown};
use crate::base::{Peek, Time, Value};

/// A timer that is longer never ends.
const LONGEST_TIMER: Duration = Duration::from_secs(1_000_000_000);

#[derive(Default)]
pub(crate) struct Digest {
    pub(super) bytes: Vec<u8>,
    ids: Vec<u128>,
    /// Those of the unknowns, in the order of their appearance.
    pub origins: Vec<Origin>,
    /// The timers that have yet to end. Only a search is told of them.
    pub timers: Vec<TimerSighting>,
    pub(super) purpose: Purpose,
    /// The name of the next timer, while the state of a node is listed.
    pub(super) next_timer: Option<TimerId>,
    /// For a [`Glance`], the lists, maps and messages, whose content is then left out.
    wholes: Option<Vec<Value>>,
}

/// A state, in a form that is quick to take whatever the size of its values. Equal glances mean
/// that the state has stayed as it was, with every deadline at the same time.
pub(crate) struct Glance {
    bytes: Vec<u8>,
    /// Holding them keeps them from being changed in place.
    wholes: Vec<Value>,
}

impl Glance {
    pub fn at(subject: &mut impl State) -> Result<Self, StateError> {
        let mut digest = Digest { wholes: Some(Vec::new()), ..Digest::default() };
        digest.take_in(subject, Time::ZERO, Purpose::Hash)?;
        Ok(Self { bytes: digest.bytes, wholes: digest.wholes.unwrap_or_default() })
    }
}

impl PartialEq for Glance {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
            && self.wholes.iter().zip(&other.wholes).all(|(a, b)| a.is_same(b))
    }
}

#[derive(Clone, Default, PartialEq)]
pub(crate) enum Purpose {
    #[default]
    Hash,
    /// For a search, in which time stands still. A timer counts only by whether it has ended.
    /// Those named here are made to end, and the others to have begun just before now.
    BetweenTicks(Vec<TimerId>),
    /// For the same search, but nothing is changed, and unknowns keep their names.
    WithinTick,
    /// The same for a node that is ticking its child of this index. All of that node counts.
    UnderWay(usize),
}

/// A timer, by the number of its node and its place among that node's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TimerId(pub u32, pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TimerSighting {
    pub id: TimerId,
    pub length: Duration,
    /// Whether it has begun in the last tick.
    pub is_new: bool,
}

impl Digest {
    /// Forgets the last state, and takes in that of `subject`.
    pub fn take_in(
        &mut self,
        subject: &mut impl State,
        now: Time,
        purpose: Purpose,
    ) -> Result<(), StateError> {
        self.bytes.clear();
        self.ids.clear();
        self.origins.clear();
        self.timers.clear();
        self.purpose = purpose;
        StateVisitor::run(VisitPurpose::Hash { digest: self, now }, subject)
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn fingerprint(&self) -> u128 {
        xxh3_128(&self.bytes)
    }

    #[inline(always)]
    pub fn word(&mut self, word: u64) {
        match u8::try_from(word) {
            Ok(small @ 0..200) => self.bytes.push(small),
            _ => self.tagged(200, word),
        }
    }

    fn tagged(&mut self, tag: u8, word: u64) {
        self.bytes.push(tag);
        self.bytes.extend_from_slice(&word.to_le_bytes());
    }

    pub(super) fn id(&mut self, id: u128) {
        let number = number_in(&mut self.ids, id);
        self.word(number as u64);
    }

    /// By content, so that a message is like a map of the same fields.
    #[inline(always)]
    pub(super) fn value(&mut self, value: &Value) {
        match value {
            Value::Int(number) => self.word(number.cast_unsigned()),
            Value::Bool(truth) => self.bytes.push(201 + u8::from(*truth)),
            _ => self.other_value(value),
        }
    }

    fn other_value(&mut self, value: &Value) {
        if let Some(unknown) = value.unknown() {
            return self.unknown(unknown);
        }
        if let Some(wholes) = &mut self.wholes
            && matches!(value, Value::List(_) | Value::Map(_) | Value::Message(_))
        {
            wholes.push(value.clone());
            return self.bytes.push(210);
        }
        match value.shallow() {
            Peek::Empty => self.bytes.push(203),
            Peek::Bool(truth) => self.value(&truth.into()),
            Peek::Int(number) => self.value(&number.into()),
            Peek::UInt(number) => self.tagged(204, number),
            Peek::Float(number) => self.tagged(205, number.to_bits()),
            Peek::Text(text) => self.text(text),
            Peek::List { len } => {
                self.tagged(207, len as u64);
                for item in value.items() {
                    self.value(&item);
                }
            }
            Peek::Record => {
                let fields = value.fields();
                self.tagged(208, fields.len() as u64);
                for (name, field) in fields {
                    self.text(name);
                    self.value(&field);
                }
            }
        }
    }

    fn text(&mut self, text: &str) {
        self.tagged(206, text.len() as u64);
        self.bytes.extend_from_slice(text.as_bytes());
    }

    fn unknown(&mut self, unknown: &Unknown) {
        self.tagged(209, unknown.shape());
        if let Some(origin) = unknown.origin() {
            let number = number_in(&mut self.origins, origin);
            let is_renamed = matches!(self.purpose, Purpose::BetweenTicks(_));
            self.word(if is_renamed { number as u64 } else { origin.serial.into() });
        }
        match &unknown.below {
            Some(length) => self.unknown(length),
            None => self.bytes.push(203),
        }
    }

    /// Takes in a timer that began at `start`, in a search.
    pub(super) fn timer(&mut self, start: &mut Time, length: Duration, now: Time) {
        let id = self.next_timer;
        self.next_timer = id.map(|TimerId(node, place)| TimerId(node, place + 1));
        let mut has_ended = *start + length <= now && length < LONGEST_TIMER;
        let is_new = *start >= now;
        match (&self.purpose, id) {
            (Purpose::BetweenTicks(ending), Some(id)) => {
                has_ended |= ending.contains(&id);
                *start = now - if has_ended { length } else { Duration::from_nanos(1) };
                if !has_ended && length < LONGEST_TIMER {
                    self.timers.push(TimerSighting { id, length, is_new });
                }
            }
            (Purpose::BetweenTicks(_), None) => {}
            _ => self.word(is_new.into()),
        }
        self.word(has_ended.into());
    }
}

fn number_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl Value {
    /// A hash of the content.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut digest = Digest::default();
        digest.value(self);
        xxh3_64(&digest.bytes)
    }
}

impl StateVisitor<'_> {
    /// Says whose timers follow: those of the node with this number, or none of the tree's.
    #[inline]
    pub(crate) fn set_owner(&mut self, node: Option<u32>) {
        if let VisitPurpose::Hash { digest, .. } = &mut self.job {
            digest.next_timer = node.map(|node| TimerId(node, 0));
        }
    }

    /// Whether a search is hashing the state.
    #[inline]
    pub(crate) fn is_search(&self) -> bool {
        matches!(&self.job, VisitPurpose::Hash { digest, .. } if !matches!(digest.purpose, Purpose::Hash))
    }

    /// Whether the node that is listed is in the middle of a tick, so that its scratch counts.
    #[inline]
    pub(crate) fn is_under_way(&self) -> bool {
        matches!(&self.job, VisitPurpose::Hash { digest, .. } if matches!(digest.purpose, Purpose::UnderWay(_)))
    }

    /// The index of the child that is being ticked, if the node that is listed is above one.
    pub(crate) fn child_under_way(&self) -> Option<usize> {
        match &self.job {
            VisitPurpose::Hash {
                digest: Digest { purpose: Purpose::UnderWay(child), .. }, ..
            } => Some(*child),
            _ => None,
        }
    }

    /// A field that is set as its node's tick begins, and so counts only in the middle of one.
    pub(crate) fn scratch<T: State + Copy>(&mut self, cell: &Cell<T>) {
        if self.is_under_way() {
            self.cell(cell);
        }
    }

    /// Has `visit` list a node that is in the middle of ticking its child of this index.
    pub(crate) fn under_way(&mut self, child: usize, visit: impl FnOnce(&mut Self)) {
        let VisitPurpose::Hash { digest, .. } = &mut self.job else { return };
        let before = std::mem::replace(&mut digest.purpose, Purpose::UnderWay(child));
        visit(self);
        if let VisitPurpose::Hash { digest, .. } = &mut self.job {
            digest.purpose = before;
        }
    }
}
