//! What the topics have said while `bt watch` has listened, and what that tells of a past time.

mod rebuild;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use super::live::{Live, WatchedRun};
use crate::cli::page::{PastPoint, PastView, TimeLineSpan};
use crate::report::Picture;
use crate::report::structure::Structure;
use crate::report::wire::{BlackboardView, EventKind, EventView, Snapshot};

/// How much is kept of each topic, measured as JSON.
const MAX_BYTES: usize = 8 << 20;
/// A stamp that goes back by less, in microseconds, is a message that was overtaken.
const LEAST_REWIND: i64 = 1_000_000;

pub(super) fn microseconds(stamp: f64) -> i64 {
    (stamp * 1e6).round() as i64
}

/// The latest messages of a topic in the order of their coming, each with its time and size.
struct Reel<T> {
    messages: VecDeque<(i64, usize, T)>,
    bytes: usize,
}

impl<T> Default for Reel<T> {
    fn default() -> Self {
        Self { messages: VecDeque::new(), bytes: 0 }
    }
}

impl<T> Reel<T> {
    fn push(&mut self, stamp: f64, bytes: usize, message: T) {
        while self.bytes + bytes > MAX_BYTES
            && let Some((_, freed, _)) = self.messages.pop_front()
        {
            self.bytes -= freed;
        }
        self.bytes += bytes;
        self.messages.push_back((microseconds(stamp), bytes, message));
    }

    fn iter(&self) -> impl DoubleEndedIterator<Item = (i64, &T)> {
        self.messages.iter().map(|(at, _, message)| (*at, message))
    }

    /// Those up to `at`, the latest first.
    fn before(&self, at: i64) -> impl Iterator<Item = (i64, &T)> {
        self.iter().rev().filter(move |(time, _)| *time <= at)
    }

    fn forget_after(&mut self, at: i64) {
        self.messages.retain(|(time, ..)| *time <= at);
        self.bytes = self.messages.iter().map(|(_, bytes, _)| bytes).sum();
    }
}

fn size(message: &impl serde::Serialize) -> usize {
    serde_json::to_vec(message).map_or(0, |bytes| bytes.len())
}

#[derive(Default)]
pub(super) struct HeardPast {
    runs: Reel<WatchedRun>,
    events: Reel<Arc<EventView>>,
    blackboards: Reel<Arc<BlackboardView>>,
    /// The tick of each heartbeat.
    beats: Reel<u64>,
    /// The last that were taken in.
    snapshot: Option<Arc<Snapshot>>,
    blackboard: Option<Arc<BlackboardView>>,
    beat: Option<(f64, u64)>,
}

impl HeardPast {
    /// Takes in what has come. If time has gone back, as in a bag that loops, it forgets what is
    /// yet to come, and gives the time that it is now.
    pub fn note(&mut self, live: &Live) -> Option<i64> {
        let rewound_to = live.run.as_ref().and_then(|run| self.note_run(run));
        for event in &live.news {
            self.events.push(event.stamp, size(event), Arc::clone(event));
        }
        let blackboard = &live.blackboard;
        let old = self.blackboard.replace(Arc::clone(blackboard));
        if old.is_none_or(|old| !Arc::ptr_eq(&old, blackboard)) {
            self.blackboards.push(blackboard.stamp, size(blackboard), Arc::clone(blackboard));
        }
        if let Some((stamp, tick)) = live.beat.filter(|beat| Some(*beat) != self.beat) {
            self.beat = live.beat;
            self.beats.push(stamp, size_of::<(i64, usize, u64)>(), tick);
        }
        rewound_to
    }

    fn note_run(&mut self, WatchedRun { structure, snapshot }: &WatchedRun) -> Option<i64> {
        let old = self.snapshot.replace(Arc::clone(snapshot));
        if old.as_ref().is_some_and(|old| Arc::ptr_eq(old, snapshot)) {
            return None;
        }
        let at = microseconds(snapshot.stamp);
        let is_rewound = old.as_ref().is_some_and(|old| {
            let back = microseconds(old.stamp).saturating_sub(at);
            back >= LEAST_REWIND || (back > 0 && snapshot.seq < old.seq)
        });
        if is_rewound {
            self.runs.forget_after(at);
            self.events.forget_after(at);
            self.blackboards.forget_after(at);
            self.beats.forget_after(at);
        }
        // Of the history, a view needs only the last switch.
        let history = snapshot.history.iter();
        let switch = history.rev().find(|event| matches!(event.what, EventKind::Switch(_)));
        let slim = Snapshot {
            history: switch.into_iter().cloned().collect(),
            ..Snapshot::clone(snapshot)
        };
        let is_new_tree = old.is_none_or(|old| old.instance != snapshot.instance);
        let bytes = size(&slim) + if is_new_tree { size(structure) } else { 0 };
        let run = WatchedRun { structure: Arc::clone(structure), snapshot: Arc::new(slim) };
        self.runs.push(snapshot.stamp, bytes, run);
        is_rewound.then_some(at)
    }

    pub fn span(&self) -> Option<TimeLineSpan> {
        let (first_run, _) = self.runs.iter().next()?;
        let first_event = self.events.iter().next().map(|(at, _)| at);
        let ends = [
            self.runs.iter().next_back().map(|(at, _)| at),
            self.events.iter().next_back().map(|(at, _)| at),
            self.beats.iter().next_back().map(|(at, _)| at),
        ];
        let end = ends.into_iter().flatten().max()?;
        Some(TimeLineSpan {
            start: first_event.map_or(first_run, |at| at.min(first_run)).min(end),
            end,
        })
    }

    fn structure(&self, instance: &str) -> Option<&Arc<Structure>> {
        let mut structures = self.runs.iter().map(|(_, run)| &run.structure);
        structures.rfind(|structure| structure.instance == instance)
    }

    /// How things stood at `at`, or at the nearest time that is known.
    pub fn view(&self, at: i64) -> Option<PastView> {
        let (mut run, mut caveats) = self.rebuild(at)?;
        let snapshot = Arc::make_mut(&mut run.snapshot);
        let mut shown_at = microseconds(snapshot.stamp);
        let at = at.max(shown_at);
        if let Some((time, &tick)) = self.beats.before(at).next()
            && time > shown_at
        {
            shown_at = time;
            snapshot.tick = tick;
        }
        let sample =
            self.blackboards.before(at).find(|(_, sample)| sample.instance == snapshot.instance);
        caveats.push(match sample {
            Some((_, sample)) => {
                format!(
                    "Values are sampled twice a second, and last changed by tick {}",
                    sample.tick
                )
            }
            None => "The values of that time were not heard".to_owned(),
        });
        shown_at = sample.map_or(shown_at, |(time, _)| time.max(shown_at));
        let changes = || {
            let events = self.events.iter().map(|(time, _)| time);
            let samples = self.blackboards.iter().filter(|(_, sample)| !sample.instance.is_empty());
            events.chain(samples.map(|(time, _)| time))
        };
        Some(PastView {
            at: shown_at,
            tick: snapshot.tick,
            earlier: changes().filter(|time| *time < shown_at).max().map(PastPoint::at),
            later: changes().filter(|time| *time > at).min().map(PastPoint::at),
            caveat: Some(caveats.join(". ")),
            picture: Picture {
                snapshot: snapshot.clone(),
                structure: run.structure,
                blackboard: sample
                    .map(|(_, sample)| BlackboardView::clone(sample))
                    .unwrap_or_default(),
            },
        })
    }
}
