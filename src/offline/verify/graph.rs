//! The states that a search has met, and the ticks between them.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::machine::TickFault;
use crate::base::{TimerId, TimerSighting};

/// The state before the first tick, and the one that stands for all after an error.
pub(super) const START: usize = 0;
pub(super) const AFTER_ERROR: usize = 1;

/// What a tick has been like.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Label {
    /// The timers that have run out since the tick before.
    pub ended: Vec<TimerId>,
    /// Those that run after it.
    pub timers: Vec<TimerSighting>,
    /// The nodes whose server has put off its answer, each with whether that is to a wanted goal.
    pub stalls: Vec<(usize, bool)>,
    pub extends_list: bool,
    pub renews_list: bool,
    pub fault: Option<TickFault>,
    /// The [queries](super::queries::Query) to which it can say yes, as bits.
    pub possible: Vec<u64>,
}

impl Label {
    /// Whether they are the same, whatever they say to the queries.
    pub fn is_like(&self, other: &Self) -> bool {
        *self == Self { possible: self.possible.clone(), ..other.clone() }
    }

    pub fn allow(&mut self, query: usize) {
        self.possible[query / 64] |= 1 << (query % 64);
    }

    pub fn allows(&self, query: usize) -> bool {
        self.possible[query / 64] >> (query % 64) & 1 == 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Edge {
    pub to: u32,
    pub label: u32,
}

#[derive(Default)]
pub(super) struct Graph {
    /// By state, in the order in which they were met.
    pub fingerprints: Vec<u128>,
    /// By state: the label of a tick that leads to it, which tells its timers.
    pub arrivals: Vec<u32>,
    /// By state, for those that have been expanded: where its edges end.
    pub edge_ends: Vec<usize>,
    pub edges: Vec<Edge>,
    pub labels: IndexSet<Label, FxBuildHasher>,
}

impl Graph {
    pub fn states(&self) -> usize {
        self.fingerprints.len()
    }

    /// The numbers of the edges that leave `state`.
    pub fn edges_of(&self, state: usize) -> Range<usize> {
        let start = state.checked_sub(1).and_then(|before| self.edge_ends.get(before));
        self.edge_ends.get(state).map_or(0..0, |end| start.copied().unwrap_or(0)..*end)
    }

    pub fn target(&self, edge: usize) -> usize {
        self.edges[edge].to as usize
    }

    pub fn label(&self, edge: usize) -> &Label {
        &self.labels[self.edges[edge].label as usize]
    }

    pub fn timers(&self, state: usize) -> &[TimerSighting] {
        &self.labels[self.arrivals[state] as usize].timers
    }

    pub fn allows_anywhere(&self, query: usize) -> bool {
        self.labels.iter().any(|label| !label.possible.is_empty() && label.allows(query))
    }

    /// A tick that leaves `state` as it is, and says yes to `query` if there is one. Time can pass
    /// by such ticks until a timer ends.
    pub fn idle_edge(&self, state: usize, query: Option<usize>) -> Option<usize> {
        self.edges_of(state).find(|edge| {
            let label = self.label(*edge);
            self.target(*edge) == state
                && label.ended.is_empty()
                && label.timers.iter().all(|timer| !timer.is_new)
                && query.is_none_or(|query| label.allows(query))
        })
    }

    /// Roughly its memory, with that of the table of fingerprints and of a later analysis.
    pub fn bytes(&self) -> usize {
        200 * self.states() + 16 * self.edges.len() + 400 * self.labels.len()
    }
}
