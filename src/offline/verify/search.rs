//! Explores all states breadth first, on every core.
//!
//! States are expanded in batches, whose results are merged in order. So the graph is the same for
//! any number of threads.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, Scope};
use std::time::Instant;

use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};

use super::expansion::{Expander, Expansion, STOPPED};
use super::graph::{AFTER_ERROR, Edge, Graph, Label};
use super::machine::{Machine, SearchState};
use super::world::Approach;
use super::{Limit, SearchProgress, VerifyJob};
use crate::base::unknown::oracle::{self, Doubt};
use crate::base::{Diagnostics, StateError};

const BATCH: usize = 64;
/// A smaller batch is not worth waking other threads for.
const SHARED_BATCH: usize = 4;
/// With so many states, and with each fourfold of that, a search asks whether it has seen enough.
const FIRST_LOOK: usize = 256;
const STACK_BYTES: usize = 16 << 20;

/// What the machines have noticed on their way.
#[derive(Default)]
pub(super) struct Remarks {
    pub doubt: Option<Doubt>,
    /// The entries whose counts were not followed, and should have been.
    pub needed_counts: FxHashSet<u32>,
    pub rule_errors: FxHashMap<usize, String>,
    pub has_answered: Vec<bool>,
}

pub(super) struct Exploration {
    pub graph: Graph,
    /// What has ended the search early.
    pub limit: Option<Limit>,
    pub remarks: Remarks,
}

struct SearchBatch {
    states: Vec<Option<SearchState>>,
    next: AtomicUsize,
}

/// The expansions that one thread has made of a batch, each with its place there.
type Share = (Vec<(usize, Result<Expansion, StateError>)>, Remarks);

pub(super) struct Search<'s> {
    pub job: &'s VerifyJob,
    pub approach: Approach,
    pub exact: &'s [u32],
    pub deadline: Instant,
    pub numbers: RwLock<FxHashMap<u128, u32>>,
}

struct Helper {
    batches: mpsc::Sender<Arc<SearchBatch>>,
    shares: mpsc::Receiver<Share>,
}

impl Search<'_> {
    pub fn explore(
        &self,
        expander: &mut Expander,
        start: SearchState,
        progress: &mut dyn FnMut(SearchProgress),
        is_enough: &mut dyn FnMut(&Graph, &mut Expander) -> bool,
    ) -> Result<Exploration, StateError> {
        let mut graph =
            Graph { fingerprints: vec![1, STOPPED], arrivals: vec![0, 0], ..Graph::default() };
        graph.labels.insert(Label::default());
        self.numbers.write().insert(STOPPED, AFTER_ERROR as u32);
        let mut waiting_bytes = start.bytes;
        let mut waiting = VecDeque::from([Some(start), None]);
        let mut remarks = Remarks::default();
        let limit = thread::scope(|scope| {
            let mut helpers = Vec::new();
            let mut next_look = FIRST_LOOK;
            while !waiting.is_empty() && remarks.needed_counts.is_empty() {
                let bytes = graph.bytes() + waiting_bytes;
                if Instant::now() > self.deadline {
                    return Ok(Some(Limit::Time));
                }
                if bytes > self.job.memory_limit {
                    return Ok(Some(Limit::Memory));
                }
                if graph.states() > next_look {
                    next_look *= 4;
                    if is_enough(&graph, expander) {
                        return Ok(Some(Limit::AllBroken));
                    }
                }
                progress(SearchProgress { states: graph.states(), waiting: waiting.len(), bytes });
                let states: Vec<_> = waiting.drain(..waiting.len().min(BATCH)).collect();
                waiting_bytes -= states.iter().flatten().map(|state| state.bytes).sum::<usize>();
                if states.len() >= SHARED_BATCH && helpers.is_empty() {
                    helpers.extend((1..self.job.threads).filter_map(|_| self.start_helper(scope)));
                }
                let mut is_complete = true;
                for expansion in self.expand(states, expander, &helpers, &mut remarks)? {
                    is_complete &= expansion.is_complete;
                    for snapshot in self.merge(expansion, &mut graph) {
                        waiting_bytes += snapshot.bytes;
                        waiting.push_back(Some(snapshot));
                    }
                }
                if !is_complete {
                    return Ok(Some(if Instant::now() > self.deadline {
                        Limit::Time
                    } else {
                        Limit::Choices
                    }));
                }
            }
            Ok(None)
        })?;
        Ok(Exploration { graph, limit, remarks })
    }

    fn start_helper<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Option<Helper> {
        let (batches, to_do) = mpsc::channel::<Arc<SearchBatch>>();
        let (done, shares) = mpsc::channel();
        let work = move || {
            let machine =
                Machine::load(self.job, self.approach, self.exact, &mut Diagnostics::default());
            let Some(mut expander) = machine.map(Expander::new) else { return };
            for batch in to_do {
                if done.send(self.take_share(&batch, &mut expander)).is_err() {
                    return;
                }
            }
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok()?;
        Some(Helper { batches, shares })
    }

    fn expand(
        &self,
        states: Vec<Option<SearchState>>,
        expander: &mut Expander,
        helpers: &[Helper],
        remarks: &mut Remarks,
    ) -> Result<Vec<Expansion>, StateError> {
        let count = states.len();
        let batch = Arc::new(SearchBatch { states, next: AtomicUsize::new(0) });
        let is_asked = |helper: &&Helper| {
            count >= SHARED_BATCH && helper.batches.send(Arc::clone(&batch)).is_ok()
        };
        let asked: Vec<_> = helpers.iter().filter(is_asked).collect();
        let own = self.take_share(&batch, expander);
        let mut expansions = Vec::new();
        for (share, more) in
            asked.iter().filter_map(|helper| helper.shares.recv().ok()).chain([own])
        {
            expansions.extend(share);
            remarks.add(more);
        }
        assert_eq!(expansions.len(), count, "a thread of the search has died");
        expansions.sort_unstable_by_key(|(place, _)| *place);
        expansions.into_iter().map(|(_, expansion)| expansion).collect()
    }

    fn take_share(&self, batch: &SearchBatch, expander: &mut Expander) -> Share {
        let numbers = self.numbers.read();
        let mut expansions = Vec::new();
        // A thread takes its states in order, so the first way to a new state has its snapshot.
        let mut saved = FxHashSet::default();
        let mut is_wanted = |state| !numbers.contains_key(&state) && saved.insert(state);
        loop {
            let place = batch.next.fetch_add(1, Ordering::Relaxed);
            let expansion = match batch.states.get(place) {
                Some(Some(state)) => expander.expand(state, &mut is_wanted, self.deadline),
                Some(None) => Ok(Expansion { successors: Vec::new(), is_complete: true }),
                None => break,
            };
            expansions.push((place, expansion));
        }
        let remarks = oracle::with(|oracle| Remarks {
            doubt: oracle.doubt.take(),
            needed_counts: std::mem::take(&mut oracle.needed_counts),
            rule_errors: std::mem::take(&mut expander.rule_errors),
            has_answered: expander.machine.has_answered.clone(),
        });
        (expansions, remarks)
    }

    /// Adds the edges of the next state, and gives the states that are new.
    fn merge(&self, expansion: Expansion, graph: &mut Graph) -> Vec<SearchState> {
        let mut numbers = self.numbers.write();
        let mut new_states = Vec::new();
        let mut known = FxHashSet::default();
        for successor in expansion.successors {
            let label = graph.labels.insert_full(successor.label).0 as u32;
            let to = *numbers.entry(successor.fingerprint).or_insert_with(|| {
                new_states
                    .push(successor.snapshot.expect("the first way to a state has its snapshot"));
                graph.fingerprints.push(successor.fingerprint);
                graph.arrivals.push(label);
                graph.fingerprints.len() as u32 - 1
            });
            if known.insert(Edge { to, label }) {
                graph.edges.push(Edge { to, label });
            }
        }
        graph.edge_ends.push(graph.edges.len());
        new_states
    }
}

impl Remarks {
    fn add(&mut self, more: Self) {
        self.doubt = self.doubt.take().or(more.doubt);
        self.needed_counts.extend(more.needed_counts);
        self.rule_errors.extend(more.rule_errors);
        self.has_answered.resize(more.has_answered.len(), false);
        for (known, more) in self.has_answered.iter_mut().zip(more.has_answered) {
            *known |= more;
        }
    }
}
