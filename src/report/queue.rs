//! What the tick thread tells the monitor's thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, AtomicUsize};
use std::time::Instant;

use super::health::Health;
use super::values::SharedSample;
use super::wire::RunState;
use crate::goals::served::ServedNews;
use crate::run::GoalNews;
use crate::tree::{LogLine, NodeState, Outline};

/// When something happened.
#[derive(Clone, Copy, Debug, Default)]
pub struct At {
    /// The number of ticks so far.
    pub tick: u64,
    /// ROS time in nanoseconds.
    pub now: i64,
}

impl At {
    /// ROS time in seconds.
    pub(super) fn stamp(self) -> f64 {
        self.now as f64 / 1e9
    }
}

/// A node's new status, with its explanation if it has one.
pub(crate) struct Transition {
    pub node: usize,
    pub from: NodeState,
    pub to: NodeState,
    pub detail: Option<String>,
}

pub(super) enum Report {
    Tree(At, Arc<Outline>, SharedSample),
    Changes(At, Instant, Vec<Transition>),
    /// Every node's status, to make up for changes that were dropped.
    Statuses(At, Vec<NodeState>),
    State(At, RunState, String),
    /// The node whose error has ended a tick.
    Fault(usize),
    Goal(At, GoalNews),
    Served(At, ServedNews),
    Log(At, LogLine),
    Health(Health),
    AtRest(bool),
    Close(At),
}

impl Report {
    /// Roughly the memory that this takes while it waits, in units of 100 bytes.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Changes(_, _, transitions) => 1 + transitions.len() / 2,
            Self::Log(_, line) => 1 + line.text.len() / 100,
            _ => 1,
        }
    }
}

/// What both threads read and write without waking each other.
#[derive(Default)]
pub(super) struct Gauges {
    pub tick: AtomicU64,
    /// ROS time in nanoseconds, as last observed.
    pub now: AtomicI64,
    /// Set by the monitor's thread, cleared by the tick that has sampled the blackboard.
    pub wants_sample: AtomicBool,
    /// The weight of the reports that wait.
    pub backlog: AtomicUsize,
    /// How many reports the tick thread has dropped since the monitor's thread last looked.
    pub dropped: AtomicU64,
}
