//! The tick thread's end of the monitor.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use super::health::Health;
use super::queue::{At, Gauges, Report, Transition};
use super::sink::Sink;
use super::values::SharedSample;
use super::wire::RunState;
use super::worker::Worker;
use crate::base::Value;
use crate::goals::GoalId;
use crate::goals::served::{ServedNews, ServedNotice};
use crate::run::{Effect, GoalNews, GoalPhase, Runner};
use crate::tree::{Change, LogLine, NodeKind, NodeState, Tree};

/// The backlog, by [`Report::weight`], past which status changes are dropped.
const MAX_BACKLOG_FOR_CHANGES: usize = 20_000;
/// Goals are dropped much later: a snapshot makes up for changes, but nothing does for a fate.
const MAX_BACKLOG: usize = 100_000;
/// How many nodes are explained as they answer in one tick, and how many more after it.
const MAX_READINGS: usize = 16;
const MAX_EXPLANATIONS: usize = 32;

/// Publishes what a tree does. No call blocks, and in a steady tick none allocates or wakes a
/// thread.
pub struct Reporter {
    reports: mpsc::Sender<Report>,
    pub(super) gauges: Arc<Gauges>,
    worker: Option<JoinHandle<()>>,
    sample: SharedSample,
    feedback: Vec<(GoalId, Value)>,
    state: Option<(RunState, String)>,
    /// Whether changes were dropped, so that the other thread's statuses are wrong.
    behind: bool,
    is_at_rest: bool,
    latest: At,
}

impl Reporter {
    /// Starts the thread that writes to `sink`.
    pub(crate) fn new(sink: Box<dyn Sink>) -> io::Result<Self> {
        let (mut monitor, reports) = Self::unconnected();
        let worker = Worker::new(sink, Arc::clone(&monitor.gauges));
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
            is_at_rest: false,
            latest: At::default(),
        };
        (monitor, receiver)
    }

    /// Begins a new tree instance. An earlier tree must have been halted and observed.
    pub fn tree_loaded(&mut self, at: At, tree: &mut Tree) {
        self.sample = SharedSample::default();
        self.sample.take_from(at, tree.blackboard(), &[]);
        self.behind = false;
        tree.take_readings(MAX_READINGS);
        self.send(Report::Tree(at, Arc::clone(tree.outline()), self.sample.clone()));
    }

    /// Takes the tree's changes. It is due after every tick and halt, once the cancels have left
    /// and before any input changes, and regularly while the tree rests.
    #[inline]
    pub fn observe(&mut self, at: At, tree: &mut Tree) {
        self.latest = at;
        self.gauges.tick.store(at.tick, Relaxed);
        self.gauges.now.store(at.now, Relaxed);
        if tree.has_changes() || self.behind {
            self.report_changes(at, tree);
        }
        if self.gauges.wants_sample.load(Relaxed) {
            self.take_sample(at, tree);
        }
    }

    /// Reports the effects of one input. `now` is ROS time in nanoseconds.
    pub(crate) fn report(&mut self, now: i64, effects: &mut [Effect], runner: &mut Runner) {
        // What comes before a load concerns the tree that it has replaced.
        let load = effects.iter().position(|effect| matches!(effect, Effect::Loaded(_)));
        let (before, rest) = effects.split_at_mut(load.unwrap_or(0));
        if let Some(Effect::Loaded(old)) = rest.first_mut() {
            self.report_on(old.as_mut().map(|program| &mut program.tree), now, before);
        }
        self.report_on(runner.tree_mut(), now, rest);
    }

    fn report_on(&mut self, mut tree: Option<&mut Tree>, now: i64, effects: &[Effect]) {
        let at = At { tick: tree.as_ref().map_or(0, |tree| tree.ticks()), now };
        for effect in effects {
            match (effect, &mut tree) {
                (Effect::Observe, Some(tree)) => self.observe(at, tree),
                (Effect::Loaded(_), Some(tree)) => self.tree_loaded(at, tree),
                (Effect::State(state, reason), _) => self.state(at, *state, reason),
                (Effect::Ticked(Err(error)), _) => self.send(Report::Fault(error.node.index())),
                (Effect::Goal(news), _) => self.goal(at, news.clone()),
                (Effect::Served(ServedNotice::News(news)), _) => self.served(at, news),
                (Effect::Served(ServedNotice::Feedback(_, goal, feedback)), _) => {
                    self.feedback(*goal, feedback.clone())
                }
                (Effect::Log(line), _) => self.log(at, line),
                (Effect::Breach(breach), _) => self.log(at, &breach.to_log_line()),
                (Effect::Feedback(goal, feedback), _) => self.feedback(*goal, feedback.clone()),
                _ => {}
            }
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

    fn served(&mut self, at: At, news: &ServedNews) {
        self.latest = at;
        if !news.status.is_live() {
            self.feedback.retain(|(goal, _)| *goal != news.id);
        }
        if self.has_room(MAX_BACKLOG) {
            self.send(Report::Served(at, news.clone()));
        } else {
            self.gauges.dropped.fetch_add(1, Relaxed);
        }
    }

    fn log(&mut self, at: At, line: &LogLine) {
        if self.has_room(MAX_BACKLOG_FOR_CHANGES) {
            self.send(Report::Log(at, line.clone()));
        } else {
            self.gauges.dropped.fetch_add(1, Relaxed);
        }
    }

    /// Keeps the latest feedback of a live goal until the next sample.
    pub(crate) fn feedback(&mut self, goal: GoalId, feedback: Value) {
        match self.feedback.iter_mut().find(|(id, _)| *id == goal) {
            Some((_, latest)) => *latest = feedback,
            None => self.feedback.push((goal, feedback)),
        }
    }

    /// Says whether nothing changes, so that the monitor's thread may sleep from one report of
    /// health to the next.
    #[inline]
    pub(crate) fn set_at_rest(&mut self, is_at_rest: bool) {
        if std::mem::replace(&mut self.is_at_rest, is_at_rest) != is_at_rest {
            self.send(Report::AtRest(is_at_rest));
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
            self.report_statuses(at, tree);
        } else {
            let transitions = transitions(tree);
            // The values with which a run ends are always published.
            if transitions.iter().any(|change| change.node == 0) {
                self.take_sample(at, tree);
            }
            self.send(Report::Changes(at, Instant::now(), transitions));
        }
    }

    pub(super) fn report_statuses(&mut self, at: At, tree: &mut Tree) {
        tree.take_readings(MAX_READINGS);
        let statuses = tree.nodes().map(|node| tree.state(node.id())).collect();
        self.send(Report::Statuses(at, statuses));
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

impl Drop for Reporter {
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
    let mut readings = tree.take_readings(MAX_READINGS).into_iter().peekable();
    let changes: Vec<_> = tree.drain_changes().collect();
    let transition = |change: &Change| Transition {
        node: change.node.index(),
        from: change.from,
        to: change.to,
        detail: readings.next_if(|(read, _)| read == change).map(|(_, text)| text),
    };
    let mut transitions: Vec<_> = changes.iter().map(transition).collect();

    let is_telling = |change: &Change| match change.to {
        NodeState::Success => tree.node(change.node).kind() == NodeKind::Condition,
        NodeState::Failure | NodeState::Skipped | NodeState::Halted => true,
        NodeState::Idle | NodeState::Running => false,
    };
    // Changes of mind before first answers, and from the end, since the last to answer decided.
    let mut open: Vec<_> = changes.iter().zip(&mut transitions).rev().collect();
    open.retain(|(change, transition)| transition.detail.is_none() && is_telling(change));
    open.sort_by_key(|(change, _)| change.from == NodeState::Idle);
    let explained = open
        .into_iter()
        .filter_map(|(change, transition)| Some((transition, tree.explain(change.node)?)));
    for (transition, text) in explained.take(MAX_EXPLANATIONS) {
        transition.detail = Some(text);
    }
    transitions
}
