//! The driver that feeds a runner from a scenario, tick by tick.

mod calm;
mod clients;
mod load;
mod restart;
mod rules;
mod steps;

use std::fmt;
use std::rc::Rc;

use serde_json::{Value as Json, json};

use self::calm::Calm;
pub(super) use self::clients::{ClientGoal, ModelClients};
use self::load::ProgramMaker;
use self::restart::Restarts;
use self::rules::RuleLog;
use self::steps::StepProgress;
use super::expectation::SentLog;
use super::scenario::Scenario;
use super::servers::DeliveryKind;
use super::stage::{SharedStage, Stage};
use super::transforms::ModelBroadcaster;
use crate::base::{Diagnostic, Diagnostics, Step, Time, Value};
use crate::goals::served::{GoalTree, ServedNews};
use crate::manifest::Manifest;
use crate::run::{Effect, Now, Program, RunInput, RunPhase, RunState, Runner};
use crate::tree::{Change, LogLine, Status, Tree};

/// How the last tick has left the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TreeStatus {
    Answered(Status),
    Error,
    /// It was not ticked: it is halted, or waits for what is `required`.
    Idle,
    Paused,
}

impl fmt::Display for TreeStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Answered(status) => status.as_str(),
            Self::Error => "ERROR",
            Self::Idle => "IDLE",
            Self::Paused => "PAUSED",
        })
    }
}

/// A runner in the middle of a scenario.
pub(crate) struct Simulation {
    runner: Runner,
    effects: Vec<Effect>,
    pub(super) stage: SharedStage,
    pub(super) scenario: Rc<Scenario>,
    progress: StepProgress,
    restarts: Restarts,
    rule_log: RuleLog,
    /// The messages that arrive again before every tick, by their topics' keys.
    streams: Vec<(String, Value)>,
    broadcaster: ModelBroadcaster,
    maker: ProgramMaker,
    pub(super) clients: ModelClients,
    /// The trees that the runner has asked for.
    wanted_trees: Vec<GoalTree>,
    has_new_tree: bool,
    sent: SentLog,
    /// What `Log` nodes have said in this tick.
    pub(super) log: Vec<LogLine>,
    pub(super) now: Time,
    ticks: u64,
    calm: Calm,
    status: TreeStatus,
    /// Why the tree is not running, as the runner has last said.
    idle_reason: String,
    /// What has ended the run in this tick.
    error: Option<Diagnostic>,
    has_ended: bool,
    faults: Diagnostics,
}

impl Simulation {
    /// Runs the next tick, and tells whether there was one.
    #[inline(always)]
    pub fn tick(&mut self) -> bool {
        if self.is_calm() {
            self.tick_calmly();
        } else if self.has_ended {
            return false;
        } else {
            self.prepare_tick();
            if self.error.is_none() && !self.waits_for_next_tick() {
                self.prepare_rules();
                self.apply(RunInput::Tick);
            }
            self.conclude_tick();
        }
        true
    }

    /// Moves time on, and gives the runner all that the scenario and the servers have for it.
    fn prepare_tick(&mut self) {
        if self.ticks > 0 {
            self.now += self.scenario.period;
        }
        self.ticks += 1;
        self.log.clear();
        self.clients.news.clear();
        self.has_new_tree = false;
        let advance = self.begin_step();
        self.now += advance;
        self.catch_up();
        self.make_changes();
        if self.scenario.halt_before.binary_search(&self.ticks).is_ok() {
            self.apply(RunInput::Halt);
            self.apply(RunInput::Start);
        }
        if self.runner.phase() == RunPhase::Starting {
            self.apply(RunInput::Advance);
        }
        for tree in std::mem::take(&mut self.wanted_trees) {
            self.prepare_tree(tree);
        }
        match self.runner.phase() {
            RunPhase::Running if !self.runner.is_ticking() => self.status = TreeStatus::Idle,
            RunPhase::Held | RunPhase::Starting => self.status = TreeStatus::Idle,
            RunPhase::Paused => self.status = TreeStatus::Paused,
            _ => {}
        }
    }

    fn conclude_tick(&mut self) {
        if self.error.is_some() {
            self.status = TreeStatus::Error;
        }
        if let Some(program) = self.runner.program() {
            for delivery in &self.stage.lock().servers.deliveries {
                self.sent.note(delivery, &program.tree);
            }
        }
        self.has_ended = self.judge();
        if self.has_ended {
            self.report_breaches();
        }
        self.calm = self.coming_calm().unwrap_or_default();
    }

    fn clock(&self) -> Now {
        Now { wall: self.now, tree: self.now, ros: Some(self.now.0) }
    }

    /// All that is told of one tick is about one tree, so a change of trees may have to wait.
    fn waits_for_next_tick(&self) -> bool {
        let is_untouched =
            |stage: &Stage| stage.calls.is_empty() && stage.servers.deliveries.is_empty();
        self.runner.is_switch_due() && !is_untouched(&self.stage.lock())
    }

    /// Does what has become due since the last tick.
    fn catch_up(&mut self) {
        let mut stage = self.stage.lock();
        stage.calls.clear();
        stage.servers.deliveries.clear();
        stage.servers.end_cancelled_goals(self.now);
        let has_news = !stage.servers.news.is_empty();
        // An answer that came in time must not find its `server_timeout` run out.
        let is_due = |deadline: Time| {
            deadline <= self.now && stage.next_answer().is_none_or(|answer| deadline < answer)
        };
        let has_deadline = self.runner.next_deadline().is_some_and(is_due);
        drop(stage);
        if has_news {
            self.hear_servers();
        } else if has_deadline {
            self.apply(RunInput::Advance);
        }
    }

    /// Gives the runner an input, and then all that the servers have to say.
    fn apply(&mut self, input: RunInput) {
        if self.feed(input) {
            self.hear_servers();
        }
    }

    fn hear_servers(&mut self) {
        loop {
            let news = std::mem::take(&mut self.stage.lock().servers.news);
            if news.is_empty() {
                return;
            }
            for input in news {
                self.feed(input);
            }
            self.feed(RunInput::Advance);
        }
    }

    /// Gives the runner one input, and tells whether it has sent anything.
    #[inline(never)]
    fn feed(&mut self, input: RunInput) -> bool {
        self.runner.apply(self.clock(), input, &mut self.effects);
        self.take_effects()
    }

    fn take_effects(&mut self) -> bool {
        let mut has_sent = false;
        let is_for_goals = self.is_for_goals();
        for effect in self.effects.drain(..) {
            match effect {
                Effect::Send(outgoing) => {
                    self.stage.lock().servers.receive(outgoing, self.runner.requests(), self.now);
                    has_sent = true;
                }
                Effect::Save(number, state) => {
                    self.restarts.disk = state;
                    self.stage.lock().servers.news.push_back(RunInput::Saved(number));
                    has_sent = true;
                }
                Effect::Log(line) => self.log.push(line),
                Effect::Breach(breach) => {
                    self.log.push(breach.to_log_line());
                    self.rule_log.note(breach, self.ticks);
                }
                Effect::Ticked(Ok(status)) => self.status = TreeStatus::Answered(status),
                Effect::Served(notice) => self.clients.hear(notice),
                Effect::PrepareTree(tree) => self.wanted_trees.push(tree),
                Effect::Loaded(_) => self.has_new_tree = true,
                // An error in a goal's tree ends only that goal.
                Effect::Ticked(Err(_)) if is_for_goals => {
                    self.status = TreeStatus::Answered(Status::Failure)
                }
                Effect::State(RunState::Error, _) if is_for_goals => {}
                Effect::Ticked(Err(error)) => self.error = Some(error.diagnostic),
                Effect::State(RunState::Error, reason) => {
                    self.error.get_or_insert(Diagnostic::error(reason));
                }
                Effect::State(RunState::Idle | RunState::Halted | RunState::Paused, reason) => {
                    self.idle_reason = reason
                }
                _ => {}
            }
        }
        has_sent
    }

    fn program(&self) -> &Program {
        self.runner.program().expect("a simulation begins by loading its program")
    }

    fn tree_mut(&mut self) -> &mut Tree {
        self.runner.tree_mut().expect("a simulation begins by loading its program")
    }

    pub fn tree(&self) -> &Tree {
        &self.program().tree
    }

    pub(super) fn manifest(&self) -> &Manifest {
        &self.maker.files.manifest
    }

    /// Whether the last tick has brought another tree, as a goal or a reload does.
    pub fn has_new_tree(&self) -> bool {
        self.has_new_tree
    }

    /// Whether the present tree runs only for goals. Before the first, it is a mere stand-by.
    pub fn is_for_goals(&self) -> bool {
        self.runner.is_for_goals()
    }

    /// How the nodes' statuses have changed since the last call.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.tree_mut().drain_changes().collect()
    }

    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    pub fn status(&self) -> TreeStatus {
        self.status
    }

    /// The error, or why the tree does not run, or else where its last failure began.
    pub(super) fn reason(&self) -> Option<String> {
        match self.status {
            TreeStatus::Answered(_) => self.tree().failure_reason(),
            TreeStatus::Error => self.error.as_ref().map(|error| error.message.clone()),
            TreeStatus::Idle | TreeStatus::Paused => Some(self.idle_reason.clone()),
        }
    }

    /// The error that ended the run, or how its last tick differs from what was expected.
    pub fn faults(&self) -> &Diagnostics {
        &self.faults
    }

    /// The last tick, as `--json` prints it.
    pub fn record(&self, with_sent: bool) -> Json {
        let mut record = json!({"tick": self.ticks, "status": self.status.to_string()});
        if self.status != TreeStatus::Error {
            record["events"] = self.events().into();
            if !self.scenario.watch.is_empty() {
                let watched = self.scenario.watch.iter();
                record["blackboard"] = watched.map(|key| (key, self.read(key).to_json())).collect();
            }
        }
        if !self.log.is_empty() {
            let line = |line: &LogLine| json!({"level": line.level, "message": line.text});
            record["log"] = self.log.iter().map(line).collect();
        }
        if !self.clients.news.is_empty() {
            let entry = |(number, news): &(usize, ServedNews)| {
                let ServedNews { action, status, reason, .. } = news;
                let result = news.result.to_json();
                json!({"action": action, "goal": number, "status": status, "reason": reason, "result": result})
            };
            record["served"] = self.clients.news.iter().map(entry).collect();
        }
        if with_sent {
            let stage = self.stage.lock();
            let sent = stage.servers.deliveries.iter().map(|delivery| {
                let name = self.tree().node(delivery.node).name();
                let mut sent = json!({"kind": delivery.kind, "name": name, "to": delivery.to});
                if delivery.kind != DeliveryKind::Cancel {
                    sent["message"] = delivery.message.to_json();
                }
                sent
            });
            record["sent"] = sent.collect();
        }
        record
    }

    pub(super) fn events(&self) -> Vec<String> {
        self.stage.lock().calls.iter().map(|call| call.describe(self.tree())).collect()
    }

    pub(super) fn running(&self) -> impl Iterator<Item = &str> {
        self.tree().running_leaves().map(|leaf| self.tree().node(leaf).name())
    }

    pub(super) fn sent(&self) -> &SentLog {
        &self.sent
    }

    /// A root entry, or a part of one such as `goal.x`.
    pub(super) fn read(&self, key: &str) -> Value {
        let blackboard = self.tree().blackboard();
        let entry = |key| blackboard.root_slot(key).map(|slot| blackboard.value(slot));
        let path = Step::parse_path(key);
        let part = || match path.as_deref()? {
            [Step::Field(root), path @ ..] => entry(root)?.get(path).ok(),
            _ => None,
        };
        entry(key).cloned().or_else(part).unwrap_or_default()
    }
}
