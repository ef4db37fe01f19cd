//! The tick thread's end of the monitor.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use super::health::Health;
use super::report::{At, Gauges, GoalNews, GoalPhase, Report, Transition};
use super::topics::Topics;
use super::values::SharedSample;
use super::wire::{RunState, Shown};
use super::worker::Worker;
use crate::groot::Groot;
use crate::{NodeKind, Tree, Value};

/// The backlog, by [`Report::weight`], past which status changes are dropped.
const MAX_BACKLOG_FOR_CHANGES: usize = 20_000;
/// Goals are dropped much later: a snapshot makes up for changes, but nothing does for a fate.
const MAX_BACKLOG: usize = 100_000;
/// How many nodes are asked for an explanation in one tick.
const MAX_EXPLANATIONS: usize = 32;

/// Why a [`Monitor`] cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot create the monitor topics: {0}")]
    Ros(#[from] rclrs::RclrsError),
    #[error("cannot serve Groot2 on {0}: {1}; choose another `groot_port` or `groot_address`")]
    Groot(SocketAddr, io::Error),
    #[error("cannot start the monitor's thread: {0}")]
    Thread(#[from] io::Error),
}

/// Publishes what a tree does. No call blocks, and in a steady tick none allocates or wakes a
/// thread.
pub struct Monitor {
    reports: mpsc::Sender<Report>,
    pub(super) gauges: Arc<Gauges>,
    worker: Option<JoinHandle<()>>,
    sample: SharedSample,
    feedback: Vec<([u8; 16], Value)>,
    state: Option<(RunState, String)>,
    /// Whether changes were dropped, so that the other thread's statuses are wrong.
    behind: bool,
    latest: At,
}

impl Monitor {
    /// Creates the topics under `node`, and with an address the Groot2 server.
    pub fn start(node: &rclrs::Node, groot: Option<SocketAddr>) -> Result<Self, StartError> {
        let serve = |address| Groot::serve(address).map_err(|why| StartError::Groot(address, why));
        let groot = groot.map(serve).transpose()?;
        let (mut monitor, reports) = Self::unconnected();
        let worker = Worker::new(Topics::new(node)?, groot, Arc::clone(&monitor.gauges));
        let thread = thread::Builder::new().name("monitor".into());
        monitor.worker = Some(thread.spawn(move || worker.run(&reports))?);
        Ok(monitor)
    }

    pub(super) fn unconnected() -> (Self, mpsc::Receiver<Report>) {
        let (reports, receiver) = mpsc::channel();
        let monitor = Self {
            reports,
            gauges: Arc::default(),
            worker: None,
            sample: SharedSample::default(),
            feedback: Vec::new(),
            state: None,
            behind: false,
            latest: At::default(),
        };
        (monitor, receiver)
    }

    /// Begins a new tree instance. An earlier tree must have been halted and observed.
    pub fn tree_loaded(&mut self, at: At, tree: &mut Tree) {
        self.sample = SharedSample::default();
        self.sample.take_from(at, tree.blackboard(), &[]);
        self.behind = false;
        self.send(Report::Tree(at, Arc::clone(tree.outline()), self.sample.clone()));
    }

    /// Takes the tree's changes. It is due after every tick and halt, once the cancels have left
    /// and before any input changes, and regularly while the tree rests.
    #[inline]
    pub fn observe(&mut self, at: At, tree: &mut Tree) {
        self.latest = at;
        self.gauges.tick.store(at.tick, Relaxed);
        if tree.has_changes() || self.behind {
            self.report_changes(at, tree);
        }
        if self.gauges.wants_sample.load(Relaxed) {
            self.take_sample(at, tree);
        }
    }

    /// Sets the state of the run. A repeat is ignored.
    pub(crate) fn state(&mut self, at: At, state: RunState, reason: &str) {
        if self.state.as_ref().is_none_or(|old| (old.0, old.1.as_str()) != (state, reason)) {
            self.latest = at;
            self.state = Some((state, reason.to_owned()));
            self.send(Report::State(at, state, reason.to_owned()));
        }
    }

    pub(crate) fn goal(&mut self, at: At, news: GoalNews) {
        self.latest = at;
        if matches!(news.phase, GoalPhase::Ended { .. }) {
            self.feedback.retain(|(goal, _)| *goal != news.id);
        }
        if self.has_room(MAX_BACKLOG) {
            self.send(Report::Goal(at, news));
        } else {
            self.gauges.dropped.fetch_add(1, Relaxed);
        }
    }

    /// Keeps the latest feedback of a live goal until the next sample.
    pub(crate) fn feedback(&mut self, goal: [u8; 16], feedback: Value) {
        match self.feedback.iter_mut().find(|(id, _)| *id == goal) {
            Some((_, latest)) => *latest = feedback,
            None => self.feedback.push((goal, feedback)),
        }
    }

    /// Due about once a second in every state. Its absence is reported as a stuck tick thread.
    pub(crate) fn health(&mut self, health: Health) {
        if self.has_room(MAX_BACKLOG) {
            self.send(Report::Health(health));
        }
    }

    /// Publishes what is still queued and the last state, as dropping the monitor does too.
    pub fn close(self) {}

    #[cold]
    fn report_changes(&mut self, at: At, tree: &mut Tree) {
        if !self.has_room(MAX_BACKLOG_FOR_CHANGES) {
            self.gauges.dropped.fetch_add(u64::from(tree.drain_changes().count() > 0), Relaxed);
            self.behind = true;
        } else if std::mem::take(&mut self.behind) {
            self.gauges.dropped.fetch_add(u64::from(tree.drain_changes().count() > 0), Relaxed);
            let statuses = tree.nodes().map(|node| tree.state(node.id()).into()).collect();
            self.send(Report::Statuses(at, statuses));
        } else {
            let transitions = transitions(tree);
            // The values with which a run ends are always published.
            if transitions.iter().any(|change| change.node == 0) {
                self.take_sample(at, tree);
            }
            self.send(Report::Changes(at, Instant::now(), transitions));
        }
    }

    #[cold]
    fn take_sample(&mut self, at: At, tree: &Tree) {
        let is_taken = self.sample.take_from(at, tree.blackboard(), &self.feedback);
        self.gauges.wants_sample.store(!is_taken, Relaxed);
    }

    fn has_room(&self, limit: usize) -> bool {
        self.gauges.backlog.load(Relaxed) < limit
    }

    fn send(&self, report: Report) {
        self.gauges.backlog.fetch_add(report.weight(), Relaxed);
        // The robot goes on even if the monitor's thread has died.
        drop(self.reports.send(report));
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        if thread::panicking() {
            self.state(self.latest, RunState::Error, "the tick thread panicked");
        }
        self.send(Report::Close(self.latest));
        drop(self.worker.take().map(JoinHandle::join));
    }
}

/// The tree's changes, explained now, while the values that led to them are still there.
fn transitions(tree: &mut Tree) -> Vec<Transition> {
    let changes: Vec<_> = tree.drain_changes().collect();
    let mut budget = MAX_EXPLANATIONS;
    // From the end, because the last nodes to answer are those that decided.
    let explained = changes.iter().rev().map(|change| {
        let to = Shown::from(change.to);
        let is_telling = match to {
            Shown::Success => tree.node(change.node).kind() == NodeKind::Condition,
            Shown::Failure | Shown::Skipped | Shown::Halted => true,
            Shown::Idle | Shown::Running => false,
        };
        let detail = (is_telling && budget > 0).then(|| tree.explain(change.node)).flatten();
        budget -= usize::from(detail.is_some());
        Transition { node: change.node.index(), from: change.from.into(), to, detail }
    });
    let mut transitions: Vec<_> = explained.collect();
    transitions.reverse();
    transitions
}
