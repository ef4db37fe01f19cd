//! Where reports go.

use std::sync::Arc;
use std::time::Instant;

use super::health::{HealthEntry, HealthLevel};
use super::queue::Transition;
use super::structure::Structure;
use super::wire::{BlackboardView, EventView, Snapshot};
use crate::tree::NodeState;

/// A receiver of reports, which is called on the reporter's thread. Each takes what it needs.
pub(crate) trait Sink: Send {
    /// A tree has been loaded.
    fn tree(&self, _structure: &Arc<Structure>) {}

    /// The changes of one tick or halt.
    fn changes(&self, _when: Instant, _transitions: &[Transition]) {}

    /// Every node's status, after changes were dropped.
    fn statuses(&self, _statuses: &[NodeState]) {}

    fn event(&self, _event: &EventView) {}

    fn snapshot(&self, _snapshot: &Snapshot) {}

    fn blackboard(&self, _values: &BlackboardView) {}

    /// The state of the run, in short.
    fn status(&self, _level: HealthLevel, _state: &str, _values: &[(String, String)]) {}

    /// The executor's health at `now`, which is ROS time in nanoseconds.
    fn diagnostics(&self, _now: i64, _checks: &[HealthEntry]) {}

    /// Whether somebody is listening, who needs a moment to take the last reports.
    fn is_watched(&self) -> bool {
        false
    }
}

/// Passes each report on to all.
impl Sink for Vec<Box<dyn Sink>> {
    fn tree(&self, structure: &Arc<Structure>) {
        for sink in self {
            sink.tree(structure);
        }
    }

    fn changes(&self, when: Instant, transitions: &[Transition]) {
        for sink in self {
            sink.changes(when, transitions);
        }
    }

    fn statuses(&self, statuses: &[NodeState]) {
        for sink in self {
            sink.statuses(statuses);
        }
    }

    fn event(&self, event: &EventView) {
        for sink in self {
            sink.event(event);
        }
    }

    fn snapshot(&self, snapshot: &Snapshot) {
        for sink in self {
            sink.snapshot(snapshot);
        }
    }

    fn blackboard(&self, values: &BlackboardView) {
        for sink in self {
            sink.blackboard(values);
        }
    }

    fn status(&self, level: HealthLevel, state: &str, values: &[(String, String)]) {
        for sink in self {
            sink.status(level, state, values);
        }
    }

    fn diagnostics(&self, now: i64, checks: &[HealthEntry]) {
        for sink in self {
            sink.diagnostics(now, checks);
        }
    }

    fn is_watched(&self) -> bool {
        self.iter().any(|sink| sink.is_watched())
    }
}
