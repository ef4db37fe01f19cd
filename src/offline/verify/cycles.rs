//! Finds where a rule can wait for ever, although servers answer, timers end and lists are finite.

use std::collections::VecDeque;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::graph::Graph;
use crate::base::TimerId;

/// Something that a tick has put off, and that cannot be put off for ever.
#[derive(Clone, Copy, PartialEq)]
enum Debt {
    Timer(TimerId),
    Server(usize, bool),
}

/// A tick as its state and its edge.
type GraphTick = (usize, usize);

/// The sets of states in each of which a run can stay for ever, with the ticks that it takes.
pub(super) struct Traps<'g> {
    graph: &'g Graph,
    ticks: FxHashMap<usize, Vec<usize>>,
}

fn debts(graph: &Graph, edge: usize) -> Vec<Debt> {
    let label = graph.label(edge);
    let timers =
        label.timers.iter().filter(|timer| !timer.is_new && !label.ended.contains(&timer.id));
    let servers = label.stalls.iter().map(|(node, is_wanted)| Debt::Server(*node, *is_wanted));
    timers.map(|timer| Debt::Timer(timer.id)).chain(servers).collect()
}

/// What all of these edges put off.
fn common_debts(graph: &Graph, mut edges: impl Iterator<Item = usize>) -> Vec<Debt> {
    let mut common = edges.next().map(|edge| debts(graph, edge)).unwrap_or_default();
    for edge in edges {
        if common.is_empty() {
            break;
        }
        let own = debts(graph, edge);
        common.retain(|debt| own.contains(debt));
    }
    common
}

/// The ticks within each strongly connected part that has any.
fn components(graph: &Graph, ticks: &[GraphTick]) -> Vec<Vec<GraphTick>> {
    let mut nodes = FxHashMap::<usize, NodeIndex>::default();
    let mut connected = DiGraph::<(), ()>::new();
    for (state, edge) in ticks {
        let [from, to] = [*state, graph.target(*edge)]
            .map(|state| *nodes.entry(state).or_insert_with(|| connected.add_node(())));
        connected.add_edge(from, to, ());
    }
    let parts = kosaraju_scc(&connected);
    let mut part_of = vec![0; nodes.len()];
    for (number, part) in parts.iter().enumerate() {
        for node in part {
            part_of[node.index()] = number;
        }
    }
    let mut within = vec![Vec::new(); parts.len()];
    for (state, edge) in ticks {
        let part = part_of[nodes[state].index()];
        if part == part_of[nodes[&graph.target(*edge)].index()] {
            within[part].push((*state, *edge));
        }
    }
    within.retain(|ticks| !ticks.is_empty());
    within
}

impl<'g> Traps<'g> {
    /// `is_open` tells the edges that a run may take while it waits.
    pub fn of(graph: &'g Graph, is_open: impl Fn(usize) -> bool) -> Self {
        let all = (0..graph.states())
            .flat_map(|state| graph.edges_of(state).map(move |edge| (state, edge)));
        let mut pending =
            components(graph, &all.filter(|(_, edge)| is_open(*edge)).collect::<Vec<_>>());
        let mut ticks = FxHashMap::<usize, Vec<usize>>::default();
        while let Some(mut part) = pending.pop() {
            let has = |mark: fn(&super::graph::Label) -> bool| {
                part.iter().any(|(_, edge)| mark(graph.label(*edge)))
            };
            if has(|label| label.extends_list) && !has(|label| label.renews_list) {
                part.retain(|(_, edge)| !graph.label(*edge).extends_list);
                pending.extend(components(graph, &part));
            } else if common_debts(graph, part.iter().map(|(_, edge)| *edge)).is_empty() {
                for (state, edge) in part {
                    ticks.entry(state).or_default().push(edge);
                }
            }
        }
        Self { graph, ticks }
    }

    pub fn has(&self, state: usize) -> bool {
        self.ticks.contains_key(&state)
    }

    /// Ticks that lead from `start` back to it, and put nothing off all the way.
    pub fn cycle(&self, start: usize) -> Option<Vec<GraphTick>> {
        let graph = self.graph;
        let is_plain_loop =
            |edge: &&usize| graph.target(**edge) == start && debts(graph, **edge).is_empty();
        if let Some(edge) = self.ticks.get(&start)?.iter().find(is_plain_loop) {
            return Some(vec![(start, *edge)]);
        }
        let mut cycle = self.way(start, |_| true)?;
        loop {
            let here = graph.target(cycle.last()?.1);
            let more = match common_debts(graph, cycle.iter().map(|(_, edge)| *edge)).first() {
                Some(debt) => self.way(here, |edge| !debts(graph, edge).contains(debt))?,
                None if here == start => return Some(cycle),
                None => self.way(here, |edge| graph.target(edge) == start)?,
            };
            cycle.extend(more);
        }
    }

    /// The fewest ticks from `start` of which the last is on an edge that `is_it`.
    fn way(&self, start: usize, is_it: impl Fn(usize) -> bool) -> Option<Vec<GraphTick>> {
        let mut arrivals = FxHashMap::<usize, Option<GraphTick>>::from_iter([(start, None)]);
        let mut queue = VecDeque::from([start]);
        while let Some(state) = queue.pop_front() {
            for edge in self.ticks.get(&state)? {
                if is_it(*edge) {
                    let back =
                        std::iter::successors(Some((state, *edge)), |(state, _)| arrivals[state]);
                    let mut way: Vec<_> = back.collect();
                    way.reverse();
                    return Some(way);
                }
                arrivals.entry(self.graph.target(*edge)).or_insert_with(|| {
                    queue.push_back(self.graph.target(*edge));
                    Some((state, *edge))
                });
            }
        }
        None
    }
}
