//! Numbers events, bounds their rate, and sends them to `~/events`, the log and the history.

use std::time::Instant;

use super::limit::RateLimit;
use super::queue::At;
use super::sink::Sink;
use super::wire::{EventKind, EventView, GoalStatus, Phase, RunState};
use crate::base::printable::printable;
use crate::tree::LogLevel;

/// For each of the kinds `change`, `switch`, `state` and `log`. Goal events have no limit.
const EVENTS_PER_SECOND: f64 = 500.0;
/// A `change` event counts once more for every so many nodes.
const NODES_PER_EVENT: usize = 20;
const LOG_LINES_PER_SECOND: f64 = 50.0;
/// The history keeps so many preemptions, and so many other events.
const HISTORY_PER_SORT: usize = 12;

pub(super) struct Events {
    pub seq: u64,
    pub history: Vec<EventView>,
    /// A replay passes time faster than any limit allows, and has no log.
    pub is_replay: bool,
    /// Events that were dropped and log lines that were left out, but not yet owned up to.
    pub dropped: u64,
    unlogged: u64,
    changes: RateLimit,
    switches: RateLimit,
    states: RateLimit,
    logs: RateLimit,
    log_lines: RateLimit,
    /// Lines of `Log` nodes do not crowd out the executor's own, nor their chatter their warnings.
    tree_lines: [RateLimit; 3],
}

impl Events {
    pub(super) fn new() -> Self {
        Self {
            seq: 0,
            history: Vec::new(),
            is_replay: false,
            dropped: 0,
            unlogged: 0,
            changes: RateLimit::per_second(EVENTS_PER_SECOND),
            switches: RateLimit::per_second(EVENTS_PER_SECOND),
            states: RateLimit::per_second(EVENTS_PER_SECOND),
            logs: RateLimit::per_second(EVENTS_PER_SECOND),
            tree_lines: [(); 3].map(|()| RateLimit::per_second(LOG_LINES_PER_SECOND)),
            log_lines: RateLimit::per_second(LOG_LINES_PER_SECOND),
        }
    }

    pub(super) fn record(&mut self, at: At, instance: &str, what: EventKind, sink: &dyn Sink) {
        let now = Instant::now();
        self.seq += 1;
        let stamp = at.stamp();
        let instance = instance.to_owned();
        let event = EventView { seq: self.seq, stamp, instance, tick: at.tick, what };
        let is_admitted = match &event.what {
            EventKind::Change { changes } => {
                self.changes.admits(1 + changes.len() / NODES_PER_EVENT, now)
            }
            EventKind::Switch(_) => self.switches.admits(1, now),
            EventKind::State {
                state: RunState::Error | RunState::Halted | RunState::Paused,
                ..
            } => true,
            EventKind::State { .. } => self.states.admits(1, now),
            EventKind::Log { .. } => self.logs.admits(1, now),
            _ => true,
        };
        if is_admitted || self.is_replay {
            sink.event(&event);
        } else {
            self.dropped += 1;
        }
        if !self.is_replay {
            self.log(&event.what, now);
        }
        if event.what.is_history() {
            self.remember(event);
        }
    }

    /// Counts events that never reached this thread. They too leave a gap in `seq`.
    pub(super) fn skip(&mut self, count: u64) {
        self.seq += count;
        self.dropped += count;
    }

    /// Says how many lines were left out of the log.
    pub(super) fn own_up(&mut self) {
        let count = std::mem::take(&mut self.unlogged);
        if count > 0 {
            tracing::warn!("{count} lines were left out of the log, because they came too fast");
        }
    }

    fn log(&mut self, what: &EventKind, now: Instant) {
        let line = || printable(&what.to_string());
        let is_bad = match what {
            EventKind::State { state: RunState::Error, .. } => {
                return tracing::error!("{}", line());
            }
            EventKind::State { state: RunState::Halted, .. } => {
                return tracing::info!("{}", line());
            }
            EventKind::Log { level, .. } => return self.log_for_tree(*level, &line(), now),
            EventKind::State { state, .. } => *state == RunState::Failed,
            EventKind::Tree { .. } | EventKind::Switch(_) => false,
            EventKind::Served(goal) => {
                matches!(goal.status, GoalStatus::Rejected | GoalStatus::Aborted)
            }
            EventKind::Goal(goal) if goal.phase == Phase::Ended => matches!(
                goal.fate.as_deref(),
                Some("aborted" | "rejected" | "cancel_refused" | "unconfirmed" | "lost")
            ),
            _ => return,
        };
        if !self.log_lines.admits(1, now) {
            self.unlogged += 1;
        } else if is_bad {
            tracing::warn!("{}", line());
        } else {
            tracing::info!("{}", line());
        }
    }

    fn log_for_tree(&mut self, level: LogLevel, line: &str, now: Instant) {
        let [debug, info, serious] = &mut self.tree_lines;
        match level {
            LogLevel::Debug if debug.admits(1, now) => tracing::debug!("{line}"),
            LogLevel::Debug => {}
            LogLevel::Info if info.admits(1, now) => tracing::info!("{line}"),
            LogLevel::Warn if serious.admits(1, now) => tracing::warn!("{line}"),
            LogLevel::Error | LogLevel::Fatal if serious.admits(1, now) => {
                tracing::error!("{line}")
            }
            _ => self.unlogged += 1,
        }
    }

    /// Everyday events do not push the preemptions out.
    fn remember(&mut self, event: EventView) {
        let sort = event.what.is_preemption();
        let mut alike =
            (0..self.history.len()).filter(|&i| self.history[i].what.is_preemption() == sort);
        if let Some(oldest) = alike.nth_back(HISTORY_PER_SORT - 1) {
            self.history.remove(oldest);
        }
        self.history.push(event);
    }
}
