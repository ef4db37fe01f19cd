//! Gives the ticks of a path their times, and puts in those that only pass time.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::timing::{Hop, nanos};

const MOST_SWEEPS: usize = 200;

/// Tick `later` comes at least `gap` after tick `earlier`. A negative gap sets a latest time.
struct TickGap {
    earlier: usize,
    later: usize,
    gap: i64,
}

#[derive(Clone, Copy)]
pub(super) struct TimedHop {
    pub hop: Hop,
    /// In nanoseconds since the first tick.
    pub time: i64,
    /// The place in the path of the hop that it is, or that it passes time before.
    pub place: usize,
}

/// `overdue` has the place where a wait begins, and the time that it has outlasted at the end.
pub(super) fn schedule(
    graph: &Graph,
    path: &[Hop],
    period: Duration,
    overdue: Option<(usize, Duration)>,
) -> Option<Vec<TimedHop>> {
    let period = nanos(period);
    // Ticks at the usual rate make the best story, but some breaches need an early one.
    let times = [period, period / 10, 1].into_iter().find_map(|least| {
        let mut precedences = precedences(graph, path, period, least);
        precedences.extend(overdue.map(|(begin, within)| TickGap {
            earlier: begin,
            later: path.len() - 1,
            gap: nanos(within) + least,
        }));
        earliest_times(path.len(), &precedences)
    })?;
    let mut timed = Vec::new();
    for (place, hop) in path.iter().enumerate() {
        let time = times[place];
        if place > 0 && time - times[place - 1] > period {
            let idle = Hop {
                edge: graph.idle_edge(hop.from, hop.idle_query)?,
                query: hop.idle_query,
                ..*hop
            };
            timed.push(TimedHop { hop: idle, time: time - period, place });
        }
        timed.push(TimedHop { hop: *hop, time, place });
    }
    Some(timed)
}

fn precedences(graph: &Graph, path: &[Hop], period: i64, least: i64) -> Vec<TickGap> {
    let mut all = Vec::new();
    let mut between = |earlier, later, least: Option<i64>, most: Option<i64>| {
        all.extend(least.map(|gap| TickGap { earlier, later, gap }));
        all.extend(most.map(|most| TickGap { earlier: later, later: earlier, gap: -most }));
    };
    let mut starts = FxHashMap::default();
    for (place, hop) in path.iter().enumerate() {
        let label = graph.label(hop.edge);
        if place > 0 {
            let can_idle = graph.idle_edge(hop.from, hop.idle_query).is_some();
            between(place - 1, place, Some(least), (!can_idle).then_some(period));
        }
        let before = graph.timers(hop.from);
        for timer in before {
            let length = nanos(timer.length);
            match label.ended.contains(&timer.id) {
                true => between(starts[&timer.id], place, Some(length), Some(length - 1 + period)),
                false => between(starts[&timer.id], place, None, Some(length - 1)),
            }
        }
        for timer in &label.timers {
            if timer.is_new || before.iter().all(|old| old.id != timer.id) {
                starts.insert(timer.id, place);
            }
        }
    }
    all
}

fn earliest_times(count: usize, precedences: &[TickGap]) -> Option<Vec<i64>> {
    let mut times = vec![0i64; count];
    for _ in 0..MOST_SWEEPS {
        let mut has_moved = false;
        for TickGap { earlier, later, gap } in precedences.iter().chain(precedences.iter().rev()) {
            let earliest = times[*earlier].saturating_add(*gap);
            has_moved |= earliest > times[*later];
            times[*later] = times[*later].max(earliest);
        }
        if !has_moved {
            let first = *times.first()?;
            return (*times.last()? < i64::MAX)
                .then(|| times.iter().map(|time| time - first).collect());
        }
    }
    None
}
