//! Finds every state that one tick can lead to from a given one, and labels the ways there.

mod eves;

use std::hash::BuildHasher;
use std::rc::Rc;
use std::time::Instant;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::eves::EveCache;
use super::fan::Fan;
use super::fitting::Fitting;
use super::graph::Label;
use super::machine::{Machine, SearchState, TickEnding};
use super::queries::{self, Cube, Query, RuleTerm, Terms};
use crate::base::unknown::oracle::{self, OracleChoice};
use crate::base::unknown::{Origin, Supplier};
use crate::base::{StateError, TimerId};
use crate::goals::requests::Ticket;

/// The fingerprint that stands for every state after an error.
pub(super) const STOPPED: u128 = 0;
/// One state may have so many ways on, and they may take so much memory.
const MOST_LINKS: usize = 500_000;
const MOST_BYTES: usize = 128 << 20;
const MOST_CACHED_STATES: usize = 4096;

/// The end of one run of a tick.
pub(super) struct Successor {
    pub fingerprint: u128,
    /// It is left out for a state that is known already.
    pub snapshot: Option<SearchState>,
    pub label: Label,
}

pub(super) struct Expansion {
    pub successors: Vec<Successor>,
    pub is_complete: bool,
}

/// The origins before a tick and after it, and whether it is the first.
type Naming = (Vec<Origin>, Vec<Origin>, bool);

pub(super) struct Expander {
    pub machine: Machine,
    fan: Fan,
    /// By leaf.
    terms: Vec<Rc<Terms>>,
    /// By the state at the end of a tick, and a hash of the names.
    cached_terms: FxHashMap<(u128, u64), (Naming, Rc<Terms>)>,
    eves: EveCache,
    /// By rule: why it could not be judged.
    pub rule_errors: FxHashMap<usize, String>,
}

impl Expander {
    pub fn new(machine: Machine) -> Self {
        Self {
            machine,
            fan: Fan::default(),
            terms: Vec::new(),
            cached_terms: FxHashMap::default(),
            eves: EveCache::default(),
            rule_errors: FxHashMap::default(),
        }
    }

    /// Runs from `from` to the end of a tick, as the oracle's choices say.
    ///
    /// With `stalls`, the state is one just before the tick, which those servers have let pass.
    fn run(
        &mut self,
        from: &SearchState,
        stalls: Option<&[(Ticket, bool)]>,
    ) -> Result<(TickEnding, bool), StateError> {
        self.machine.restore(from)?;
        let mut world = self.machine.world.lock();
        let is_first_tick = world.is_first_tick;
        let Some(stalls) = stalls else {
            drop(world);
            return Ok((self.machine.run(ending_timers(from))?, is_first_tick));
        };
        world.moves.clear();
        world.ended_timers.clear();
        world.stalls = stalls.to_vec();
        drop(world);
        Ok((self.machine.tick(), is_first_tick))
    }

    /// Makes all [runs](Self::run).
    fn fan_out(
        &mut self,
        from: &SearchState,
        stalls: Option<&[(Ticket, bool)]>,
        is_wanted: &mut dyn FnMut(u128) -> bool,
        deadline: Instant,
    ) -> Result<Expansion, StateError> {
        let mut successors = Vec::new();
        let mut saved = FxHashSet::default();
        let mut bytes = 0;
        self.terms.clear();
        self.begin_fan();
        let is_complete = loop {
            if let (TickEnding::Ticked(fault), is_first_tick) = self.run(from, stalls)? {
                let state = self.machine.fingerprint()?;
                let fingerprint = if fault.is_some() { STOPPED } else { state };
                let is_new = fault.is_none() && saved.insert(state) && is_wanted(state);
                let snapshot = is_new.then(|| self.machine.snapshot()).transpose()?;
                bytes += snapshot.as_ref().map_or(0, |snapshot| snapshot.bytes);
                successors.push(Successor {
                    fingerprint,
                    snapshot,
                    label: Label { fault, ..self.label() },
                });
                self.machine.world.lock().fan.reach_leaf(self.machine.tree().answers());
                self.note_terms(state, from, is_first_tick);
            }
            let fan = &mut self.machine.world.lock().fan;
            if !fan.backtrack() {
                break true;
            }
            let is_late = || fan.links.len().is_multiple_of(64) && Instant::now() > deadline;
            if fan.links.len() > MOST_LINKS || bytes > MOST_BYTES || is_late() {
                break false;
            }
        };
        self.fan = std::mem::take(&mut self.machine.world.lock().fan);
        self.fan.finish();
        self.answer_queries(&mut successors);
        Ok(Expansion { successors, is_complete })
    }

    fn label(&self) -> Label {
        let world = self.machine.world.lock();
        let requests = self.machine.runner.requests();
        let mut stalls = Vec::new();
        let mut seen = Vec::new();
        for work in &world.works {
            // Of a node's cancelled goals the oldest stands for all, as newer ones keep coming.
            let kind = (work.node, work.is_wanted(requests));
            if !seen.contains(&kind) && world.stalls.contains(&(work.ticket, kind.1)) {
                stalls.push(kind);
            }
            seen.push(kind);
        }
        let (extends_list, renews_list) =
            oracle::with(|oracle| (oracle.course.extends_list, oracle.course.renews_list));
        Label {
            ended: world.ended_timers.clone(),
            timers: self.machine.digest().timers.clone(),
            stalls,
            extends_list,
            renews_list,
            fault: None,
            possible: vec![0; (self.machine.rules.all.len() * Query::COUNT).div_ceil(64)],
        }
    }

    fn note_terms(&mut self, state: u128, from: &SearchState, is_first_tick: bool) {
        if self.machine.rules.all.is_empty() {
            return;
        }
        // The names of the unknowns are no part of a state, but terms use them.
        let names = (&from.live, &self.machine.digest().origins, is_first_tick);
        let key = (state, FxBuildHasher.hash_one(names));
        let is_cached = oracle::with(|oracle| oracle.evidence.is_none());
        let known = self.cached_terms.get(&key).filter(|_| is_cached);
        if let Some((_, terms)) = known.filter(|(known, _)| (&known.0, &known.1, known.2) == names)
        {
            return self.terms.push(Rc::clone(terms));
        }
        let names = (names.0.clone(), names.1.clone(), names.2);
        let terms =
            Rc::new(queries::terms(&mut self.machine, is_first_tick, &mut self.rule_errors));
        if !is_cached {
            return self.terms.push(terms);
        }
        if self.cached_terms.len() >= MOST_CACHED_STATES {
            self.cached_terms.clear();
        }
        self.cached_terms.insert(key, (names, Rc::clone(&terms)));
        self.terms.push(terms);
    }

    fn fitting(&self) -> Fitting<'_> {
        Fitting { fan: &self.fan, atoms: &self.machine.rules.atoms }
    }

    /// One pass over the fan serves all the leaves that have a term.
    fn answer_queries(&self, successors: &mut [Successor]) {
        let mut askers =
            IndexMap::<u64, (&RuleTerm, Vec<(usize, usize)>), FxBuildHasher>::default();
        for (leaf, terms) in self.terms.iter().enumerate() {
            for (query, term) in terms.iter() {
                match term.literals.is_empty() {
                    true => successors[leaf].label.allow(*query),
                    false => {
                        askers.entry(term.id).or_insert((term, Vec::new())).1.push((leaf, *query))
                    }
                }
            }
        }
        for (term, askers) in askers.values() {
            let mut leaves: Vec<_> = askers.iter().map(|(leaf, _)| *leaf).collect();
            leaves.dedup();
            self.fitting().find(term, leaves, &mut |leaf, _| {
                let first = askers.partition_point(|(asker, _)| *asker < leaf);
                for (_, query) in askers[first..].iter().take_while(|(asker, _)| *asker == leaf) {
                    successors[leaf].label.allow(*query);
                }
            });
        }
    }

    /// Makes the first run that ends in the state `target`, as `label` has it.
    pub fn run_to(
        &mut self,
        from: &SearchState,
        target: u128,
        label: &Label,
        deadline: Instant,
    ) -> Option<()> {
        self.begin_fan();
        while Instant::now() < deadline {
            forget_what_nodes_made();
            if let (TickEnding::Ticked(fault), _) = self.run(from, None).ok()? {
                let state = self.machine.fingerprint().ok()?;
                let is_there = target == if fault.is_some() { STOPPED } else { state };
                if is_there && label.is_like(&Label { fault, ..self.label() }) {
                    return Some(());
                }
                self.machine.world.lock().fan.reach_leaf(self.machine.tree().answers());
            }
            if !self.machine.world.lock().fan.backtrack() {
                break;
            }
        }
        None
    }

    /// The same for a run that says yes to `query`. The cube has what else has to be so for that.
    pub fn run_to_query(
        &mut self,
        from: &SearchState,
        target: u128,
        label: &Label,
        query: usize,
        deadline: Instant,
    ) -> Option<Cube> {
        let successors = self.fan_out(from, None, &mut |_| false, deadline).ok()?.successors;
        let is_it = |leaf: &usize| {
            successors[*leaf].fingerprint == target && successors[*leaf].label.is_like(label)
        };
        let (choices, cube) =
            (0..successors.len()).filter(is_it).find_map(|leaf| self.witness(leaf, query))?;
        oracle::with(|oracle| oracle.course.choices = choices);
        forget_what_nodes_made();
        self.run(from, None).and_then(|_| self.machine.fingerprint()).ok()?;
        Some(cube)
    }

    fn witness(&self, leaf: usize, query: usize) -> Option<(Vec<OracleChoice>, Cube)> {
        let fitting = self.fitting();
        let mut terms = self.terms[leaf].iter().filter(|(asked, _)| *asked == query);
        let cube = terms.find_map(|(_, term)| {
            let mut cube = None;
            fitting.find(term, vec![leaf], &mut |_, fitted| cube = fitted.cloned());
            cube
        })?;
        Some((fitting.choices(&cube, leaf)?, cube))
    }

    fn begin_fan(&mut self) {
        self.machine.world.lock().fan = Fan::new();
        oracle::with(|oracle| oracle.course.choices.clear());
    }
}

/// Chooses the timers that run out before the next tick.
fn ending_timers(from: &SearchState) -> Vec<TimerId> {
    from.timers.iter().filter(|_| oracle::choose(2) == 1).map(|timer| timer.id).collect()
}

/// Each run gives the same names to other things.
fn forget_what_nodes_made() {
    oracle::with(|oracle| {
        if let Some(evidence) = &mut oracle.evidence {
            evidence.made.retain(|(origin, _)| origin.supplier == Supplier::Rule);
        }
    });
}
