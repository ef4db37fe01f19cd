//! One list of a thing's state, which serves to save, restore and hash it.
//!
//! A list names each field that outlives a call, in the same order every time. It also says what
//! a field means, because the hash is to be equal for states that act alike: a deadline counts by
//! the time that is left, an id by where else it occurs, and a reason not at all.

mod digest;
mod fields;
mod place;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::hash::Hasher;
use std::time::Duration;
use std::{mem, slice};

pub(crate) use digest::{Digest, Glance, Purpose, TimerId, TimerSighting};
use serde::{Deserialize, Serialize};

use super::time::Time;
use super::value::Value;

/// Something that can list its state.
pub trait State {
    /// Hands each field that changes to `visitor`, which may read or overwrite it.
    fn visit(&mut self, visitor: &mut StateVisitor);

    /// A copy of the state. It shares large values, and does not copy them.
    fn save_state(&mut self) -> Result<SavedState, StateError> {
        let mut fields = Vec::new();
        StateVisitor::run(VisitPurpose::Save(&mut fields), self)?;
        Ok(SavedState(fields))
    }

    /// Goes back to a state that this, or another built from the same files, has had.
    fn restore_state(&mut self, saved: &SavedState) -> Result<(), StateError> {
        StateVisitor::run(VisitPurpose::Restore(saved.0.iter()), self)
    }

    /// Feeds `hasher` all that can make a difference from the time `now` on.
    fn hash_state(&mut self, now: Time, hasher: &mut dyn Hasher) -> Result<(), StateError> {
        let mut digest = Digest::default();
        StateVisitor::run(VisitPurpose::Hash { digest: &mut digest, now }, self)?;
        hasher.write(&digest.bytes);
        Ok(())
    }
}

/// The fields of a [`State`], in the order of its list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedState(Vec<Value>);

impl SavedState {
    /// Its memory, without that of the values which it shares.
    pub(crate) fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<Value>()
    }

    /// Puts `new` in each field that holds the very value `old`.
    pub(crate) fn replace(&mut self, old: &Value, new: &Value) {
        for field in self.0.iter_mut().filter(|field| field.is_same(old)) {
            field.clone_from(new);
        }
    }
}

/// Why a state cannot be saved, restored or hashed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StateError {
    /// A node of the Rust type with this name has no `state` method.
    #[error("`{0}` does not list its state")]
    Opaque(&'static str),
    /// The state was saved from something else.
    #[error("the saved state belongs to something else")]
    Foreign,
}

/// Saves, restores or hashes the fields that it is shown.
pub struct StateVisitor<'v> {
    job: VisitPurpose<'v>,
    /// The time from which others count, if only a place is kept: see [`Self::save_place`].
    place_at: Option<Time>,
    /// After the first error, no field is touched.
    error: Option<StateError>,
}

enum VisitPurpose<'v> {
    Save(&'v mut Vec<Value>),
    Restore(slice::Iter<'v, Value>),
    Hash { digest: &'v mut Digest, now: Time },
}

impl<'v> StateVisitor<'v> {
    fn run(job: VisitPurpose<'v>, subject: &mut (impl State + ?Sized)) -> Result<(), StateError> {
        Self { job, place_at: None, error: None }.finish(|visitor| subject.visit(visitor))
    }

    fn finish(self, visit: impl FnOnce(&mut Self)) -> Result<(), StateError> {
        let mut visitor = self;
        visit(&mut visitor);
        if matches!(&visitor.job, VisitPurpose::Restore(rest) if rest.len() > 0) {
            visitor.refuse();
        }
        visitor.error.map_or(Ok(()), Err)
    }

    /// A field whose every value counts.
    pub fn field(&mut self, field: &mut impl State) {
        field.visit(self);
    }

    /// As [`Self::field`], for one in a cell.
    pub fn cell<T: State + Copy>(&mut self, cell: &Cell<T>) {
        self.cell_as(cell, Self::field);
    }

    /// A field in a cell, which `visit` lists.
    pub fn cell_as<T: Copy>(&mut self, cell: &Cell<T>, visit: impl FnOnce(&mut Self, &mut T)) {
        let mut content = cell.get();
        visit(self, &mut content);
        cell.set(content);
    }

    /// A position among `count` things. No other is ever restored.
    pub fn index(&mut self, index: &mut usize, count: usize) {
        let mut restored = *index;
        self.field(&mut restored);
        if restored < count { *index = restored } else { self.refuse() }
    }

    /// A time at which something is due. All that have passed are alike.
    pub fn deadline(&mut self, time: &mut Time) {
        match &mut self.job {
            VisitPurpose::Hash { digest, now } => digest.word(time.since(*now).as_nanos() as u64),
            _ => self.time(time, Duration::MAX),
        }
    }

    /// A time at which something began. All that are `horizon` or more ago are alike.
    pub fn since(&mut self, time: &mut Time, horizon: Duration) {
        let is_search = self.is_search();
        match &mut self.job {
            VisitPurpose::Hash { digest, now } if is_search => digest.timer(time, horizon, *now),
            VisitPurpose::Hash { .. } => self.deadline(&mut (*time + horizon)),
            _ => self.time(time, horizon),
        }
    }

    /// What a counter that only grows stood at, where it only matters whether it is still `current`.
    pub fn seen(&mut self, seen: &mut u64, current: u64) {
        match self.job {
            VisitPurpose::Hash { .. } => self.field(&mut (*seen == current)),
            _ if self.is_place() => {}
            _ => self.field(seen),
        }
    }

    /// A count for which all values from `cap` on are alike.
    pub fn capped<T: State + Ord + Copy>(&mut self, count: &mut T, cap: T) {
        match self.job {
            VisitPurpose::Hash { .. } => self.field(&mut cap.min(*count)),
            _ => self.field(count),
        }
    }

    /// A number that only tells one thing from another, such as a goal's id.
    pub fn id(&mut self, id: &mut u128) {
        if let VisitPurpose::Hash { digest, .. } = &mut self.job {
            return digest.id(*id);
        }
        let mut high = (*id >> 64) as u64;
        let mut low = *id as u64;
        self.field(&mut high);
        self.field(&mut low);
        *id = u128::from(high) << 64 | u128::from(low);
    }

    /// Fields that are saved, but make no difference to what happens, as a reason makes none.
    pub fn unhashed(&mut self, visit: impl FnOnce(&mut Self)) {
        if !matches!(self.job, VisitPurpose::Hash { .. }) && !self.is_place() {
            visit(self);
        }
    }

    /// Fields that make a difference only while `they_matter`, as a timer does while it runs.
    pub fn hashed_if(&mut self, they_matter: bool, visit: impl FnOnce(&mut Self)) {
        let mut is_listed = true;
        if matches!(self.job, VisitPurpose::Hash { .. }) || self.is_place() {
            is_listed = they_matter || self.is_under_way();
            self.field(&mut is_listed);
        }
        if is_listed {
            visit(self);
        }
    }

    /// A field that may be absent. `blank` makes one to restore into.
    pub fn option<T>(
        &mut self,
        option: &mut Option<T>,
        blank: impl FnOnce() -> T,
        visit: impl FnOnce(&mut Self, &mut T),
    ) {
        let mut is_some = option.is_some();
        self.field(&mut is_some);
        if is_some { visit(self, option.get_or_insert_with(blank)) } else { *option = None }
    }

    /// A list that grows and shrinks. `blank` makes an item to restore into.
    pub fn list<T>(
        &mut self,
        list: &mut Vec<T>,
        blank: impl FnMut() -> T,
        mut visit: impl FnMut(&mut Self, &mut T),
    ) {
        let mut len = list.len();
        self.field(&mut len);
        if matches!(&self.job, VisitPurpose::Restore(rest) if rest.len() < len) {
            return self.refuse();
        }
        list.resize_with(len, blank);
        for item in list {
            visit(self, item);
        }
    }

    /// Which variant an enum is, of which `blanks` has one each. Its fields are listed after this.
    pub fn variant<T, const N: usize>(&mut self, value: &mut T, blanks: [T; N]) {
        let variant = mem::discriminant(value);
        let Some(present) = blanks.iter().position(|blank| mem::discriminant(blank) == variant)
        else {
            return self.opaque::<T>();
        };
        let mut index = present;
        self.index(&mut index, N);
        if let Some(blank) = blanks.into_iter().nth(index).filter(|_| index != present) {
            *value = blank;
        }
    }

    /// Something that never changes. A saved state in which it differs is refused.
    pub fn constant(&mut self, constant: u64) {
        let mut restored = constant;
        self.unhashed(|visitor| visitor.field(&mut restored));
        if restored != constant {
            self.refuse();
        }
    }

    /// Says that a `T` has state which it does not list.
    pub fn opaque<T: ?Sized>(&mut self) {
        if !self.is_place() {
            self.error.get_or_insert(StateError::Opaque(std::any::type_name::<T>()));
        }
    }

    /// Whether fields are being overwritten, so that what was derived from them has to go.
    pub fn is_restoring(&self) -> bool {
        matches!(self.job, VisitPurpose::Restore(_)) && self.error.is_none()
    }

    /// Makes the times that follow count from `now`, for a part that has a clock of its own.
    pub fn set_now(&mut self, time: Time) {
        if let VisitPurpose::Hash { now, .. } = &mut self.job {
            *now = time;
        }
    }

    /// Says that the time of day makes a difference, so that no two moments are alike.
    pub fn time_of_day(&mut self) {
        if let VisitPurpose::Hash { digest, now } = &mut self.job {
            digest.word(now.0.cast_unsigned());
        }
    }

    fn refuse(&mut self) {
        self.error.get_or_insert(StateError::Foreign);
    }

    /// Every field comes down to this. `read` gives `None` for a value of the wrong kind.
    fn plain<T>(
        &mut self,
        field: &mut T,
        write: impl FnOnce(&T) -> Value,
        read: impl FnOnce(&Value) -> Option<T>,
    ) {
        match &mut self.job {
            _ if self.error.is_some() => {}
            VisitPurpose::Save(fields) => fields.push(write(field)),
            VisitPurpose::Hash { digest, .. } => digest.value(&write(field)),
            VisitPurpose::Restore(rest) => match rest.next().and_then(read) {
                Some(restored) => *field = restored,
                None => self.refuse(),
            },
        }
    }
}
