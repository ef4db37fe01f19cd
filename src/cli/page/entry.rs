//! The entries of the time line.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::printable::clipped;
use crate::report::wire::{EventKind, GoalStatus, RunState};
use crate::tree::LogLevel;

/// How many everyday entries are kept, and how many notable ones. timeline.js has these too.
const MAX_ENTRIES: [usize; 2] = [20_000, 5_000];
const MAX_COLUMNS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TimeLineEntryKind {
    Note,
    Switch,
    Job,
    /// A pause, a halt or a warning.
    Notice,
    Preempted,
    Fault,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TimeLineEntry {
    pub at: i64,
    pub kind: TimeLineEntryKind,
    pub text: String,
    pub reason: String,
}

impl TimeLineEntry {
    pub fn new(at: i64, kind: TimeLineEntryKind, text: &str) -> Self {
        Self { at, kind, text: clipped(text, MAX_COLUMNS), reason: String::new() }
    }

    /// The entry for an event, if it is one that the time line shows.
    pub fn of(at: i64, event: &EventKind) -> Option<Self> {
        let kind = match event {
            _ if !event.is_history() => return None,
            EventKind::Switch(switch) => {
                let kind = if switch.preempted {
                    TimeLineEntryKind::Preempted
                } else {
                    TimeLineEntryKind::Switch
                };
                let entry = Self::new(at, kind, &switch.summary);
                return Some(Self { reason: clipped(&switch.reason, MAX_COLUMNS), ..entry });
            }
            EventKind::State { state: RunState::Error | RunState::Failed, .. } => {
                TimeLineEntryKind::Fault
            }
            EventKind::State { state: RunState::Paused | RunState::Halted, .. } => {
                TimeLineEntryKind::Notice
            }
            EventKind::Log { level: LogLevel::Warn, .. } => TimeLineEntryKind::Notice,
            EventKind::Log { .. } => TimeLineEntryKind::Fault,
            EventKind::Served(goal) => match goal.status {
                GoalStatus::Aborted | GoalStatus::Rejected => TimeLineEntryKind::Notice,
                _ => TimeLineEntryKind::Job,
            },
            _ => TimeLineEntryKind::Note,
        };
        Some(Self::new(at, kind, &event.to_string()))
    }

    fn is_notable(&self) -> bool {
        matches!(self.kind, TimeLineEntryKind::Preempted | TimeLineEntryKind::Fault)
    }
}

/// The latest entries, by their time and the version of the board that brought them. Everyday
/// ones do not push out the preemptions and faults.
#[derive(Default)]
pub(super) struct Entries {
    by_sort: [BTreeMap<(i64, u64), TimeLineEntry>; 2],
    latest_version: u64,
    /// Whether old ones have been dropped.
    pub is_cut: bool,
}

impl Entries {
    pub fn add(&mut self, entry: TimeLineEntry, version: u64) {
        let sort = usize::from(entry.is_notable());
        let alike = &mut self.by_sort[sort];
        alike.insert((entry.at, version), entry);
        if alike.len() > MAX_ENTRIES[sort] {
            alike.pop_first();
            self.is_cut = true;
        }
        self.latest_version = version;
    }

    /// Those that have come after the version `seen`, in the order of their time.
    pub fn since(&self, seen: u64) -> Vec<&TimeLineEntry> {
        if self.latest_version <= seen {
            return Vec::new();
        }
        let all = self.by_sort.iter().flatten();
        let mut new: Vec<_> = all.filter(|((_, version), _)| *version > seen).collect();
        new.sort_by_key(|(key, _)| **key);
        new.into_iter().map(|(_, entry)| entry).collect()
    }

    #[cfg(feature = "ros")]
    pub fn forget_after(&mut self, at: i64) {
        for alike in &mut self.by_sort {
            alike.retain(|_, entry| entry.at <= at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyday_entries_do_not_push_out_a_preemption() {
        let mut entries = Entries::default();
        entries.add(TimeLineEntry::new(0, TimeLineEntryKind::Preempted, "Brake preempts Drive"), 1);
        for step in 1..=30_000 {
            entries.add(
                TimeLineEntry::new(step, TimeLineEntryKind::Switch, "Next"),
                1 + step.unsigned_abs(),
            );
        }
        let kept = entries.since(0);
        assert_eq!(
            (kept.len(), &*kept[0].text, kept[1].at),
            (20_001, "Brake preempts Drive", 10_001)
        );
        assert!(entries.is_cut);
        assert_eq!(entries.since(29_999).len(), 2);
    }
}
