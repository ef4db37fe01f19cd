//! Walks the graph as time allows.
//!
//! In the graph a timer may end at any tick. Here each has a clock, and ends at the first tick
//! after its time. Ticks come at most one period apart, and may come much sooner. A rule that waits
//! has a clock too.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::graph::{Graph, START};
use super::zone::{ClockSource, Zone};

/// After so many visits of one state, time may pass there as if it were idle. After many more, its
/// clocks may read anything. Both only allow more, and so the walk ends.
const VISITS_UNTIL_IDLE: usize = 1500;
const ZONES_UNTIL_BLURRED: usize = 200;

/// One tick of a path.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hop {
    pub from: usize,
    pub edge: usize,
    /// The query that it has to say yes to.
    pub query: Option<usize>,
    /// The same for the ticks that pass time before it.
    pub idle_query: Option<usize>,
}

/// A rule's wait: the queries that begin it and keep it up, and for how long it may go on.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub begins: usize,
    pub goes_on: usize,
    pub within: Option<Duration>,
}

pub(super) enum Aim<'a> {
    /// A tick on this edge that says yes to the query, if there is one.
    Edge(&'a dyn Fn(usize) -> bool, Option<usize>),
    /// A wait that is too long, that an error ends, or that goes on in one of these states.
    Overdue(Wait, &'a dyn Fn(usize) -> bool),
}

pub(super) enum WalkEnd {
    Reached(Vec<Hop>),
    /// There is no way. With it comes, by edge, whether time allows it at all.
    Unreachable(Vec<bool>),
    OutOfTime,
}

struct TimedVisit {
    state: usize,
    is_waiting: bool,
    /// It has the state's timers, and then the wait's clock if that runs.
    zone: Zone,
    /// The visit before, and the tick from there.
    arrival: Option<(usize, Hop)>,
}

#[derive(Default)]
struct Seen {
    visits: usize,
    zones: Vec<Zone>,
}

pub(super) struct Walk<'w> {
    pub graph: &'w Graph,
    pub period: Duration,
    pub deadline: Instant,
}

pub(super) fn nanos(duration: Duration) -> i64 {
    duration.as_nanos().min(1 << 60) as i64
}

impl Walk<'_> {
    /// A path with the fewest ticks, where those that only pass time do not count.
    pub fn find(&self, aim: &Aim) -> WalkEnd {
        let graph = self.graph;
        let wait = if let Aim::Overdue(wait, _) = aim { Some(*wait) } else { None };
        let mut is_feasible = vec![false; graph.edges.len()];
        let mut seen = FxHashMap::<(usize, bool), Seen>::default();
        let mut arrivals = Vec::new();
        let start = TimedVisit {
            state: START,
            is_waiting: false,
            zone: Zone::without_clocks(),
            arrival: None,
        };
        let mut queue = VecDeque::from([start]);
        while let Some(visit) = queue.pop_front() {
            if arrivals.len().is_multiple_of(256) && Instant::now() > self.deadline {
                return WalkEnd::OutOfTime;
            }
            let here = arrivals.len();
            arrivals.push(visit.arrival);
            let running = wait.filter(|_| visit.is_waiting);
            let idle_query = running.map(|wait| wait.goes_on);
            let is_worn = seen
                .get(&(visit.state, visit.is_waiting))
                .is_some_and(|seen| seen.visits > VISITS_UNTIL_IDLE);
            let idle_edge = graph.idle_edge(visit.state, idle_query);
            let Some(later) = self.at_next_tick(&visit, running, is_worn || idle_edge.is_some())
            else {
                continue;
            };
            // A wait that is too long is best shown by a tick in which nothing happens.
            for edge in idle_edge.into_iter().chain(graph.edges_of(visit.state)) {
                let Some(mut zone) = self.taking(edge, visit.state, &later) else { continue };
                is_feasible[edge] = true;
                let hop = |query| Hop { from: visit.state, edge, query, idle_query };
                let path = |query| WalkEnd::Reached(path_to(here, hop(query), &arrivals));
                let label = graph.label(edge);
                let mut ways = vec![(None, false)];
                match aim {
                    Aim::Edge(is_it, query) if is_it(edge) => return path(*query),
                    Aim::Edge(..) => {}
                    Aim::Overdue(wait, is_trap) => {
                        let query = if visit.is_waiting { wait.goes_on } else { wait.begins };
                        let query = Some(query).filter(|query| label.allows(*query));
                        if let Some(within) = running.and_then(|wait| wait.within) {
                            let clock = graph.timers(visit.state).len() + 1;
                            if zone.clone().at_least(clock, nanos(within) + 1) {
                                return path(query);
                            }
                            zone.at_most(clock, nanos(within));
                        }
                        if query.is_some() && (label.fault.is_some() || is_trap(graph.target(edge)))
                        {
                            return path(query);
                        }
                        ways.retain(|_| !visit.is_waiting);
                        ways.extend(query.map(|query| (Some(query), true)));
                    }
                }
                for (query, is_waiting) in ways {
                    let limit = wait.filter(|_| is_waiting).and_then(|wait| wait.within);
                    let state = graph.target(edge);
                    let seen = seen.entry((state, is_waiting)).or_default();
                    let is_blurred = seen.zones.len() > ZONES_UNTIL_BLURRED
                        || seen.visits > 2 * VISITS_UNTIL_IDLE;
                    let zone =
                        zone.with_clocks(&self.clocks_after(edge, &visit, limit, is_blurred));
                    if !seen.zones.iter().any(|known| known.includes(&zone)) {
                        seen.zones.retain(|known| !zone.includes(known));
                        seen.zones.push(zone.clone());
                        seen.visits += 1;
                        queue.push_back(TimedVisit {
                            state,
                            is_waiting,
                            zone,
                            arrival: Some((here, hop(query))),
                        });
                    }
                }
            }
        }
        WalkEnd::Unreachable(is_feasible)
    }

    /// What the clocks can read at the next tick that changes something.
    fn at_next_tick(&self, visit: &TimedVisit, wait: Option<Wait>, is_idle: bool) -> Option<Zone> {
        let period = nanos(self.period);
        let gap = visit.zone.clocks() + 1;
        let clocks: Vec<_> = (1..gap).chain([0]).map(ClockSource::Old).collect();
        let mut zone = visit.zone.with_clocks(&clocks);
        zone.let_time_pass();
        let timers = self.graph.timers(visit.state).iter().map(|timer| nanos(timer.length) - 1);
        // The tick before this one came while no limit had passed.
        let mut limits = timers.chain(wait.and_then(|wait| wait.within).map(nanos)).zip(1..);
        let is_possible = limits.all(|(limit, clock)| zone.at_most(clock, limit + period))
            && (is_idle || zone.at_most(gap, period));
        is_possible.then_some(zone)
    }

    /// The part of `zone` in which just those timers have ended that end on `edge`.
    fn taking(&self, edge: usize, state: usize, zone: &Zone) -> Option<Zone> {
        let ended = &self.graph.label(edge).ended;
        let mut zone = zone.clone();
        let mut timers = self.graph.timers(state).iter().zip(1..);
        let is_possible = timers.all(|(timer, clock)| match ended.contains(&timer.id) {
            true => zone.at_least(clock, nanos(timer.length)),
            false => zone.at_most(clock, nanos(timer.length) - 1),
        });
        is_possible.then_some(zone)
    }

    /// A timer that is neither new nor was running has been brought back by a `Resumable`.
    fn clocks_after(
        &self,
        edge: usize,
        visit: &TimedVisit,
        wait: Option<Duration>,
        is_blurred: bool,
    ) -> Vec<ClockSource> {
        let before = self.graph.timers(visit.state);
        let label = self.graph.label(edge);
        let timers = label.timers.iter().map(|timer| {
            let is_it =
                |old: &crate::base::TimerSighting| old.id == timer.id && old.length == timer.length;
            match before.iter().position(is_it).filter(|_| !label.ended.contains(&timer.id)) {
                _ if is_blurred => ClockSource::AtMost(nanos(timer.length) - 1),
                _ if timer.is_new => ClockSource::Old(0),
                Some(place) => ClockSource::Old(place + 1),
                None => ClockSource::AtMost(nanos(timer.length) - 1),
            }
        });
        let wait = wait.map(|within| match visit.is_waiting {
            _ if is_blurred => ClockSource::AtMost(nanos(within)),
            true => ClockSource::Old(before.len() + 1),
            false => ClockSource::Old(0),
        });
        timers.chain(wait).collect()
    }
}

fn path_to(mut visit: usize, last: Hop, arrivals: &[Option<(usize, Hop)>]) -> Vec<Hop> {
    let mut path = vec![last];
    while let Some((before, hop)) = arrivals[visit] {
        path.push(hop);
        visit = before;
    }
    path.reverse();
    path
}
