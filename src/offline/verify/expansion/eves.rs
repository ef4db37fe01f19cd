//! Expands a state in two stages: what happens before the tick, and then the tick.
//!
//! The first stage leads to an *eve*. Many states lead to the same eves, as all that differ in
//! the progress of a job do once it is cancelled. The ticks from each are run only once.

use std::time::Instant;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Expander, Expansion, MOST_LINKS, Successor, ending_timers};
use crate::base::StateError;
use crate::base::unknown::oracle;
use crate::offline::verify::graph::Label;
use crate::offline::verify::machine::SearchState;

/// The cache begins again when it has so many ticks.
const MOST_TICKS: usize = 1 << 20;

/// An eve's fingerprint, and by goal or request whether it has been put off while it was wanted.
type EveKey = (u128, Vec<Option<bool>>);

#[derive(Default)]
pub(super) struct EveCache {
    /// The states that each leads to, with the numbers of their labels.
    ticks: FxHashMap<EveKey, Vec<(u128, usize)>>,
    labels: IndexSet<Label, FxBuildHasher>,
    count: usize,
}

impl EveCache {
    /// Their states have been met before, and so need no snapshots.
    fn successors(&self, eve: &EveKey) -> Option<Vec<Successor>> {
        let successor = |(fingerprint, label): &(u128, usize)| Successor {
            fingerprint: *fingerprint,
            snapshot: None,
            label: self.labels[*label].clone(),
        };
        Some(self.ticks.get(eve)?.iter().map(successor).collect())
    }

    fn keep(&mut self, eve: EveKey, successors: &[Successor]) {
        if self.count > MOST_TICKS {
            *self = Self::default();
        }
        let mut ticks = Vec::new();
        let mut known = FxHashSet::default();
        for Successor { fingerprint, label, .. } in successors {
            let tick = (*fingerprint, self.labels.insert_full(label.clone()).0);
            ticks.extend(known.insert(tick).then_some(tick));
        }
        self.count += ticks.len();
        self.ticks.insert(eve, ticks);
    }
}

impl Expander {
    /// Every state that one tick can lead to. Those that are new and `is_wanted` have snapshots.
    pub fn expand(
        &mut self,
        from: &SearchState,
        is_wanted: &mut dyn FnMut(u128) -> bool,
        deadline: Instant,
    ) -> Result<Expansion, StateError> {
        let mut successors = Vec::new();
        oracle::with(|oracle| oracle.course.choices.clear());
        loop {
            self.machine.restore(from)?;
            let ending = ending_timers(from);
            self.machine.await_tick(ending.clone())?;
            if oracle::with(|oracle| oracle.course.choices.is_empty()) {
                return self.fan_out(from, None, is_wanted, deadline);
            }
            let mut from_eve = self.expand_eve(is_wanted, deadline)?;
            for successor in &mut from_eve.successors {
                successor.label.ended.clone_from(&ending);
            }
            successors.append(&mut from_eve.successors);
            let is_complete = from_eve.is_complete && successors.len() <= MOST_LINKS;
            if !is_complete || oracle::with(|oracle| oracle.course.backtrack().is_none()) {
                return Ok(Expansion { successors, is_complete });
            }
            if Instant::now() > deadline {
                return Ok(Expansion { successors, is_complete: false });
            }
        }
    }

    /// The ticks from the machine's present state. The oracle's choices are left as they are.
    fn expand_eve(
        &mut self,
        is_wanted: &mut dyn FnMut(u128) -> bool,
        deadline: Instant,
    ) -> Result<Expansion, StateError> {
        let fingerprint = self.machine.fingerprint()?;
        let world = self.machine.world.lock();
        let stalls = world.stalls.clone();
        let stall_of = |ticket| stalls.iter().find(|stall| stall.0 == ticket).map(|stall| stall.1);
        let eve = (fingerprint, world.works.iter().map(|work| stall_of(work.ticket)).collect());
        drop(world);
        if let Some(successors) = self.eves.successors(&eve) {
            return Ok(Expansion { successors, is_complete: true });
        }
        let snapshot = self.machine.snapshot()?;
        let course = oracle::with(|oracle| std::mem::take(&mut oracle.course));
        let expansion = self.fan_out(&snapshot, Some(&stalls), is_wanted, deadline)?;
        oracle::with(|oracle| oracle.course = course);
        if expansion.is_complete {
            self.eves.keep(eve, &expansion.successors);
        }
        Ok(expansion)
    }
}
