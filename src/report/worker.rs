//! The monitor's thread: takes reports in, and decides what is published when.

mod replay;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::events::Events;
use super::health::{HealthChecks, HealthLevel, pairs};
use super::limit::RateLimit;
use super::queue::{At, Gauges, Report, Transition};
use super::served::ServedList;
use super::sink::Sink;
use super::statuses::RunStatuses;
use super::structure::Structure;
use super::values::{SharedSample, Values};
use super::wire::{ChangeView, EventKind, GoalView, InputView, Phase, RunState, Snapshot};
use crate::goals::GoalId;
use crate::run::{GoalNews, GoalPhase};
use crate::tree::{LogLine, NodeState};

/// After a preemption, the cores belong to the cancel and its server for this long.
const HEAD_START: Duration = Duration::from_millis(3);
/// Beats ask for a sample of the blackboard and publish it in turns.
const BEAT: Duration = Duration::from_millis(250);
/// The first beat this long after a heartbeat, and so every fourth, is the next.
const HEARTBEAT_PAUSE: Duration = Duration::from_millis(875);
/// At rest the only beats are the heartbeats. Reports of health bring them, unless they are late.
const RESTING_BEAT: Duration = Duration::from_millis(1250);
/// The least time between two snapshots, and what each node adds to it.
const SNAPSHOT_PAUSE: Duration = Duration::from_millis(50);
const SNAPSHOT_PAUSE_PER_NODE: Duration = Duration::from_micros(10);
const STATUSES_PER_SECOND: f64 = 100.0;
/// How long reports are taken in before the latched topics get their turn.
const TURN: Duration = Duration::from_millis(50);
/// How long the last messages get to arrive before their publishers go.
const LINGER: Duration = Duration::from_millis(100);
const MAX_ACTIVE_NAMES: usize = 32;
/// Bounds the goals whose end was dropped.
const MAX_LIVE_GOALS: usize = 4096;

struct LiveGoal {
    /// The tree instance that sent it.
    instance: String,
    /// The tick in which it was first heard of.
    tick: u64,
    goal: GoalView,
}

pub(super) struct Worker {
    sink: Box<dyn Sink>,
    gauges: Arc<Gauges>,
    events: Events,
    health: HealthChecks,
    run: RunStatuses,
    values: Values,
    goals: IndexMap<GoalId, LiveGoal>,
    served: ServedList,
    at: At,
    state: RunState,
    /// Why the tree is in its state or, while it runs, on its branch.
    reason: String,
    fault: Option<usize>,
    /// When the worker was made.
    origin: Instant,
    findings: (Vec<InputView>, Vec<String>),
    status_limit: RateLimit,
    is_at_rest: bool,
    heartbeat_at: Option<Instant>,
    status_is_due: bool,
    snapshot_is_due: bool,
    next_snapshot: Instant,
}

impl Worker {
    pub(super) fn new(sink: Box<dyn Sink>, gauges: Arc<Gauges>) -> Self {
        let now = Instant::now();
        let nothing = Structure::default();
        Self {
            events: Events::new(),
            sink,
            gauges,
            health: HealthChecks::new(now),
            values: Values::new(&nothing, SharedSample::default()),
            run: RunStatuses::new(nothing),
            goals: IndexMap::new(),
            served: ServedList::default(),
            at: At::default(),
            state: RunState::Idle,
            reason: String::new(),
            fault: None,
            origin: now,
            findings: Default::default(),
            status_limit: RateLimit::per_second(STATUSES_PER_SECOND),
            is_at_rest: false,
            heartbeat_at: None,
            status_is_due: false,
            snapshot_is_due: false,
            next_snapshot: now,
        }
    }

    pub(super) fn run(mut self, reports: &Receiver<Report>) {
        let mut beats = 0_u64;
        let mut next_beat = Instant::now() + BEAT;
        loop {
            let wake = if self.snapshot_is_due { self.next_snapshot } else { next_beat };
            let wait = wake.min(next_beat).saturating_duration_since(Instant::now());
            if let Ok(first) = reports.recv_timeout(wait) {
                if !matches!(first, Report::Health(_)) {
                    thread::sleep(HEAD_START);
                }
                let began = Instant::now();
                for report in [first].into_iter().chain(reports.try_iter()) {
                    self.gauges.backlog.fetch_sub(report.weight(), Relaxed);
                    let is_last = matches!(report, Report::Close(_));
                    match report {
                        Report::Health(_) if self.is_at_rest => next_beat = began,
                        Report::AtRest(false) => next_beat = began,
                        _ => {}
                    }
                    self.take(report);
                    if is_last {
                        return;
                    }
                    if began.elapsed() > TURN {
                        break;
                    }
                }
            }
            let now = Instant::now();
            if now >= next_beat {
                self.beat(beats, now);
                beats += 1;
                next_beat = now + if self.is_at_rest { RESTING_BEAT } else { BEAT };
            }
            if self.snapshot_is_due && now >= self.next_snapshot {
                self.publish_snapshot(false);
            } else if self.status_is_due && self.status_limit.admits(1, now) {
                self.publish_status();
            }
        }
    }

    pub(super) fn take(&mut self, report: Report) {
        match report {
            Report::Tree(at, outline, sample) => self.begin(at, self.describe(&outline), sample),
            Report::Changes(at, instant, transitions) => self.change(at, instant, &transitions),
            Report::Statuses(at, statuses) => {
                self.sink.statuses(&statuses);
                self.run.overwrite(statuses);
                self.at = at;
                self.snapshot_is_due = true;
                self.status_is_due = true;
            }
            Report::State(at, state, reason) => {
                self.record(at, EventKind::State { state, reason: reason.clone() });
                self.state = state;
                self.fault = self.fault.filter(|_| state == RunState::Error);
                self.reason = reason;
                self.status_is_due = true;
                // Even a state that the next report ends gets its message.
                if self.status_limit.admits(1, Instant::now()) {
                    self.publish_status();
                }
            }
            Report::Fault(node) => self.fault = Some(node),
            Report::Goal(at, news) => self.goal(at, news),
            Report::Served(at, news) => {
                let view = self.served.note(news);
                self.record(at, EventKind::Served(view));
            }
            Report::Log(at, LogLine { node, level, text }) => {
                let node = node.index();
                let name = self.run.structure.nodes.get(node).map(|node| node.name.clone());
                self.record(
                    at,
                    EventKind::Log { node, name: name.unwrap_or_default(), level, message: text },
                );
            }
            Report::Health(health) => {
                let now = self.instant_of(self.present());
                self.health.note_health(health, now);
                if !self.is_at_rest {
                    self.examine(now, false);
                }
            }
            Report::AtRest(is_at_rest) => self.is_at_rest = is_at_rest,
            Report::Close(at) => self.close(at),
        }
    }

    fn record(&mut self, at: At, what: EventKind) {
        self.events.record(at, &self.run.structure.instance, what, &*self.sink);
        self.at = at;
        self.snapshot_is_due = true;
    }

    fn begin(&mut self, at: At, structure: Structure, sample: SharedSample) {
        self.values = Values::new(&structure, sample);
        self.run = RunStatuses::new(structure);
        self.fault = None;
        self.sink.tree(&self.run.structure);
        self.publish_values(true);
        let Structure { tree, nodes, .. } = &*self.run.structure;
        self.record(at, EventKind::Tree { tree: tree.clone(), nodes: nodes.len() });
        if self.state == RunState::Running {
            self.reason.clear();
        }
        self.status_is_due = true;
    }

    fn change(&mut self, at: At, instant: Instant, transitions: &[Transition]) {
        let active = self.run.active();
        let switch = self.run.apply(transitions);
        self.status_is_due |= switch.is_some() || active != self.run.active();
        self.sink.changes(instant, transitions);
        let structure = &self.run.structure;
        let is_halted =
            |node| transitions.iter().any(|c| c.node == node && c.to == NodeState::Halted);
        for live in self.goals.values_mut().filter(|live| live.instance == structure.instance) {
            // A node that was halted and started again may have sent this goal since.
            let is_new =
                |node: usize| live.tick == at.tick && self.run.statuses[node] == NodeState::Running;
            if live.goal.node.is_some_and(|node| is_halted(node) && !is_new(node)) {
                live.goal.phase = Phase::Cancelling;
            }
        }
        let change = |&Transition { node, from, to, .. }: &Transition| ChangeView {
            node,
            name: structure.nodes[node].name.clone(),
            from,
            to,
        };
        let changes = transitions.iter().map(change).collect();
        self.record(at, EventKind::Change { changes });
        if let Some(switch) = switch {
            if self.state == RunState::Running {
                self.reason.clone_from(&switch.reason);
            }
            self.record(at, EventKind::Switch(switch));
        }
    }

    fn goal(&mut self, at: At, news: GoalNews) {
        let mut live = self.goals.shift_remove(&news.id).unwrap_or_else(|| {
            let node = news.node.and_then(|node| self.run.structure.nodes.get(node));
            let goal = GoalView {
                phase: Phase::Sent,
                node: node.map(|node| node.id),
                name: node.map(|node| node.name.clone()).unwrap_or_default(),
                goal_id: news.id.to_string(),
                server: news.server.to_string(),
                resource: news.resource.to_string(),
                fate: None,
                reason: None,
            };
            LiveGoal { instance: self.run.structure.instance.clone(), tick: at.tick, goal }
        });
        let mut goal = live.goal.clone();
        (goal.phase, goal.fate, goal.reason) = match news.phase {
            GoalPhase::Sent => (Phase::Sent, None, None),
            GoalPhase::Accepted => (Phase::Accepted, None, None),
            GoalPhase::Ended { fate, reason } => {
                (Phase::Ended, Some(fate.as_str().into()), Some(reason))
            }
        };
        let phase = goal.phase;
        let is_alarming = self.health.note_goal(&goal, self.instant_of(at));
        self.events.record(at, &live.instance, EventKind::Goal(goal), &*self.sink);
        self.at = at;
        self.snapshot_is_due = true;
        if phase != Phase::Ended && self.goals.len() < MAX_LIVE_GOALS {
            if live.goal.phase != Phase::Cancelling {
                live.goal.phase = phase;
            }
            self.goals.insert(news.id, live);
        }
        if is_alarming {
            self.examine(self.instant_of(at), false);
        }
    }

    fn beat(&mut self, count: u64, now: Instant) {
        match count % 2 {
            0 => self.gauges.wants_sample.store(true, Relaxed),
            _ => self.publish_values(false),
        }
        self.own_up_to_drops(now);
        if self.is_at_rest || self.heartbeat_at.is_none_or(|at| now >= at + HEARTBEAT_PAUSE) {
            self.heartbeat_at = Some(now);
            self.events.own_up();
            self.examine(now, true);
            self.publish_status();
        }
    }

    /// The present, for what is published without a report.
    fn present(&self) -> At {
        At { tick: self.gauges.tick.load(Relaxed), now: self.gauges.now.load(Relaxed) }
    }

    fn own_up_to_drops(&mut self, now: Instant) {
        self.events.skip(self.gauges.dropped.swap(0, Relaxed));
        let count = std::mem::take(&mut self.events.dropped);
        if count > 0 {
            self.health.note_dropped(count, now);
            self.record(self.present(), EventKind::Dropped { count, total: self.health.dropped() });
        }
    }

    /// Publishes the diagnostics if they have news, or in any case.
    fn examine(&mut self, now: Instant, always: bool) {
        let findings = (self.health.inputs().to_vec(), self.health.problems(now));
        let is_news = findings != self.findings;
        if is_news {
            self.findings = findings;
            self.at = self.present();
            self.snapshot_is_due = true;
        }
        if is_news || always {
            self.sink.diagnostics(self.present().now, &self.health.checks(now));
        }
    }

    fn close(&mut self, at: At) {
        self.own_up_to_drops(Instant::now());
        self.events.own_up();
        self.record(at, EventKind::Shutdown);
        self.publish_values(false);
        self.publish_snapshot(true);
        if self.sink.is_watched() {
            thread::sleep(LINGER);
        }
    }

    fn publish_values(&mut self, always: bool) {
        if self.values.collect() || always {
            self.sink.blackboard(&self.values.summary);
        }
    }

    fn publish_status(&mut self) {
        self.status_is_due = false;
        let structure = &self.run.structure;
        let active = self.run.active().into_iter().take(MAX_ACTIVE_NAMES);
        let active: Vec<_> = active.map(|node| &*structure.nodes[node].name).collect();
        let level = match self.state {
            RunState::Error => HealthLevel::Error,
            RunState::Failed => HealthLevel::Warn,
            _ => HealthLevel::Ok,
        };
        let values = pairs([
            ("tree", structure.tree.clone()),
            ("tick", self.gauges.tick.load(Relaxed).to_string()),
            ("active", active.join(", ")),
            ("reason", self.reason.clone()),
            ("instance", structure.instance.clone()),
            ("stamp", self.present().stamp().to_string()),
        ]);
        self.sink.status(level, &self.state.to_string(), &values);
    }

    fn snapshot(&self, closed: bool) -> Snapshot {
        let instance = &self.run.structure.instance;
        // After a swap, the ids of the old tree's nodes mean nothing.
        let goal = |live: &LiveGoal| GoalView {
            node: live.goal.node.filter(|_| live.instance == *instance),
            ..live.goal.clone()
        };
        Snapshot {
            instance: instance.clone(),
            seq: self.events.seq,
            stamp: self.at.stamp(),
            tick: self.at.tick,
            state: self.state,
            reason: self.reason.clone(),
            closed,
            statuses: self.run.statuses.clone(),
            active: self.run.active(),
            explanations: self.run.explanations.clone(),
            fault: self.fault.filter(|_| self.state == RunState::Error),
            goals: self.goals.values().map(goal).collect(),
            served: self.served.live(),
            inputs: self.findings.0.clone(),
            problems: self.findings.1.clone(),
            dropped: self.health.dropped(),
            history: self.events.history.clone(),
        }
    }

    /// Publishes a status that is due as well, so that the limit never holds back the last one.
    fn publish_snapshot(&mut self, closed: bool) {
        self.sink.snapshot(&self.snapshot(closed));
        let nodes = self.run.statuses.len() as u32;
        self.next_snapshot = Instant::now() + SNAPSHOT_PAUSE + SNAPSHOT_PAUSE_PER_NODE * nodes;
        self.snapshot_is_due = false;
        if self.status_is_due {
            self.publish_status();
        }
    }
}
