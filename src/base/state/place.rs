//! A place: the part of a state that work needs in order to go on later, at any other time.
//!
//! It has what the hash has, so equal places act alike. Times count from the moment of saving,
//! and counters that only grow are left to their owners.

use std::time::Duration;

use super::{StateError, StateVisitor, VisitPurpose};
use crate::base::{Time, Value};

impl StateVisitor<'_> {
    /// The place of what `visit` lists, at the time `now`. What is opaque is left out.
    pub(crate) fn save_place(now: Time, visit: impl FnOnce(&mut StateVisitor)) -> Value {
        let mut fields = Vec::new();
        visit(&mut StateVisitor {
            job: VisitPurpose::Save(&mut fields),
            place_at: Some(now),
            error: None,
        });
        fields.into()
    }

    /// Goes on from `place` at the time `now`.
    pub(crate) fn restore_place(
        place: &Value,
        now: Time,
        visit: impl FnOnce(&mut StateVisitor),
    ) -> Result<(), StateError> {
        let Value::List(fields) = place else { return Err(StateError::Foreign) };
        StateVisitor { job: VisitPurpose::Restore(fields.iter()), place_at: Some(now), error: None }
            .finish(visit)
    }

    /// Whether only a place is saved or restored.
    pub(crate) fn is_place(&self) -> bool {
        self.place_at.is_some()
    }

    /// In a place, all times that are `horizon` or more ago are alike.
    pub(super) fn time(&mut self, time: &mut Time, horizon: Duration) {
        let Some(now) = self.place_at else { return self.field(&mut time.0) };
        let mut ahead = time.0.saturating_sub(now.0).max((Time::ZERO - horizon).0);
        self.field(&mut ahead);
        if self.is_restoring() {
            *time = Time(now.0.saturating_add(ahead));
        }
    }
}
