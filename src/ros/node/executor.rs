//! Runs one tree at a time: starts it, ticks it, halts it, swaps it and shuts down.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::effects::Dispatcher;
use super::program::{Peers, Program};
use crate::base::{Time, Value};
use crate::goals::requests::{HALTED, Ticket};
use crate::goals::{Answer, Event, GoalId, ServerId};
use crate::report::{At, Health, Reporter, RunState};
use crate::ros::topics::subscription::Latest;
use crate::run::clock::{Clock, Now};
use crate::run::schedule::{Cause, TickSchedule};
use crate::run::settings::{OnFinish, Settings};
use crate::tree::{NodeId, Status, TickError, Tree};

const HEALTH_PERIOD: Duration = Duration::from_secs(1);
/// How often the monitor gets to look at a tree that does not tick.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// How often a run that is about to start looks for the subscribers of its publishers.
const DISCOVERY_POLL: Duration = Duration::from_millis(10);
/// A peer discards what it has not yet taken from a process that is gone.
const LINGER: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// Only `~/start` begins a run.
    Held,
    /// A run begins once it has its clock and its data.
    Starting,
    Running,
    Finished,
    /// The run ended in an error.
    Broken,
    Closing {
        deadline: Instant,
        success: bool,
    },
}

pub(crate) struct Executor {
    pub dispatcher: Dispatcher,
    monitor: Reporter,
    settings: Settings,
    clock: Clock,
    now: Now,
    pace: TickSchedule,
    program: Option<Program>,
    phase: Phase,
    /// The root's last answer and the node to blame. A repeating tree reports only changes.
    answer: (Status, Option<NodeId>),
    health_at: Instant,
}

impl Executor {
    pub fn new(
        dispatcher: Dispatcher,
        monitor: Reporter,
        settings: Settings,
        clock: Clock,
    ) -> Self {
        let now = clock.now();
        Self {
            phase: if settings.autostart { Phase::Starting } else { Phase::Held },
            pace: TickSchedule::new(settings.tick_rate, now),
            program: None,
            answer: (Status::Running, None),
            health_at: now.wall,
            dispatcher,
            monitor,
            settings,
            clock,
            now,
        }
    }

    pub fn read_clock(&mut self) {
        self.now = self.clock.now();
        self.dispatcher.link.set_time(self.now.wall, self.now.ros);
    }

    pub fn set_sim_time(&mut self, ros: i64) {
        self.clock.set(ros);
        self.read_clock();
    }

    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.settings);
        self.pace.set_rate(self.settings.tick_rate, self.now);
        self.dispatcher.link.ledger.set_halt_timeout(self.settings.halt_timeout);
    }

    /// Caches a topic's message, and returns the one before, which may be slow to free.
    pub fn receive(&mut self, latest: &Arc<Latest>, message: Value) -> Option<(Value, Time)> {
        if let Some(Program { tree, inputs, .. }) = &mut self.program {
            for input in inputs.iter_mut().filter(|it| Arc::ptr_eq(&it.feed.latest, latest)) {
                tree.blackboard_mut().set(input.topic.slot, message.clone(), self.now.tree);
                if self.settings.tick_on_event {
                    self.pace.note_event(input.share.claim(self.now.wall));
                }
                if input.topic.restarts && self.phase == Phase::Finished {
                    self.phase = Phase::Starting;
                }
            }
        }
        latest.lock().replace((message, self.now.tree))
    }

    pub fn receive_feedback(&mut self, server: ServerId, goal: GoalId, feedback: &Value) {
        let link = &mut self.dispatcher.link;
        link.ledger.handle(server, Event::Answer(goal, Answer::Accepted));
        if let Some(inbox) = link.inbox(Ticket::Goal(goal)).filter(|it| it.outcome.is_none()) {
            inbox.feedback = Some(feedback.clone());
            self.monitor.feedback(goal, feedback.clone());
        }
    }

    /// Lets `edit` write to the tree's blackboard, and ticks for it.
    pub fn edit_tree<T>(&mut self, edit: impl FnOnce(&mut Tree, Time) -> T) -> Option<T> {
        self.note_event();
        Some(edit(&mut self.program.as_mut()?.tree, self.now.tree))
    }

    fn note_event(&mut self) {
        if self.settings.tick_on_event {
            self.pace.note_event(self.now.wall);
        }
    }

    pub fn start(&mut self) -> Result<&'static str, &'static str> {
        match self.phase {
            Phase::Closing { .. } => return Err(crate::ros::CLOSING),
            Phase::Running => return Ok("the tree is already running"),
            _ => self.phase = Phase::Starting,
        }
        Ok("started")
    }

    pub fn halt(&mut self) -> &'static str {
        let was_active = self.is_active();
        if was_active {
            self.interrupt("the tree was halted", "halted through ~/halt");
        }
        if !matches!(self.phase, Phase::Closing { .. }) {
            self.phase = Phase::Held;
        }
        if was_active { "halted" } else { "the tree was not running" }
    }

    /// Halts the tree and goes on with `program`. Returns the old one, which is slow to free.
    pub fn swap(&mut self, mut program: Program) -> Option<Program> {
        if matches!(self.phase, Phase::Closing { .. }) {
            return Some(program);
        }
        self.halt_tree("the tree was replaced");
        program.take_over_messages();
        self.dispatcher.link.connections.clone_from(&program.peers.connections);
        self.monitor.tree_loaded(At { tick: 0, now: self.now.ros }, &mut program.tree);
        let old = self.program.replace(program);
        self.phase = match self.phase {
            Phase::Starting | Phase::Running => Phase::Starting,
            Phase::Finished | Phase::Broken if self.settings.autostart => Phase::Starting,
            _ => {
                self.announce(RunState::Idle, "waiting for ~/start");
                Phase::Held
            }
        };
        old
    }

    /// Halts the tree, and ends the process once its goals have ended.
    pub fn shut_down(&mut self, reason: &str) {
        if self.is_active() {
            self.interrupt("the node shut down", reason);
        }
        self.close(true);
    }

    /// Shuts down without the tree, which cannot be trusted after a panic. The ledger knows every goal.
    pub fn fail(&mut self, reason: &str) {
        self.dispatcher.link.end_all(reason);
        self.announce(RunState::Error, reason);
        self.close(false);
    }

    fn close(&mut self, success: bool) {
        if !matches!(self.phase, Phase::Closing { .. }) {
            let deadline = self.now.wall + self.settings.halt_timeout;
            self.phase = Phase::Closing { deadline, success };
        }
    }

    fn is_active(&self) -> bool {
        matches!(self.phase, Phase::Starting | Phase::Running)
    }

    fn interrupt(&mut self, why_halted: &'static str, reason: &str) {
        match self.halt_tree(why_halted) {
            Some(error) => self.announce(RunState::Error, &error.to_string()),
            None => self.announce(RunState::Halted, reason),
        }
    }

    fn halt_tree(&mut self, why_halted: &'static str) -> Option<TickError> {
        let (tree, link) = (&mut self.program.as_mut()?.tree, &mut self.dispatcher.link);
        link.why_halted = why_halted;
        let error = tree.halt(self.now.tree, link).err();
        link.why_halted = HALTED;
        link.end_all(why_halted);
        self.flush();
        error
    }

    /// Does all that is due.
    pub fn step(&mut self) {
        self.dispatcher.receive();
        if self.dispatcher.link.take_has_outcome() {
            self.note_event();
        }
        if self.phase == Phase::Starting {
            self.begin_run();
        }
        match self.pace.due(self.now).filter(|_| self.phase == Phase::Running) {
            Some(cause) => self.tick(cause),
            None => self.flush(),
        }
        if self.dispatcher.link.take_has_outcome() {
            self.note_event();
        }
        if self.now.wall >= self.health_at + HEALTH_PERIOD {
            self.report_health();
        }
    }

    fn begin_run(&mut self) {
        let Some(program) = &mut self.program else { return };
        program.expire(self.now.tree);
        let mut missing = program.missing_topics();
        missing.extend((!self.clock.has_started()).then_some("/clock"));
        if !missing.is_empty() && self.now.wall >= program.discovered_at {
            let reason = format!("waiting for {}", missing.join(", "));
            self.announce(RunState::Idle, &reason);
        } else if missing.is_empty() && !program.is_early(self.now.wall) {
            (self.phase, self.answer) = (Phase::Running, (Status::Running, None));
            self.pace.restart(self.now);
            self.announce(RunState::Running, "");
        }
    }

    fn tick(&mut self, cause: Cause) {
        let Some(program) = &mut self.program else { return };
        let stale_at = program.expire(self.now.tree).filter(|_| self.settings.tick_on_event);
        program.each_run.before_tick(&mut program.tree, self.now.tree);
        let result = program.tree.tick(self.now.tree, &mut self.dispatcher.link);
        let wake_up = [program.tree.wake_up(), stale_at].into_iter().flatten().min();
        match result {
            Ok(Status::Running) if self.answer.0 != Status::Running => {
                self.answer = (Status::Running, None);
                self.announce(RunState::Running, "");
                self.flush();
            }
            Ok(Status::Running) => self.flush(),
            Ok(status) => self.finish_run(status),
            Err(error) => {
                self.halt_tree("the tree met an error");
                self.announce(RunState::Error, &error.to_string());
                self.phase = Phase::Broken;
                if self.settings.on_finish == OnFinish::Exit {
                    self.close(false);
                }
            }
        }
        self.pace.ticked(cause, self.now, self.clock.now(), wake_up, &self.clock);
    }

    /// A tree that is skipped as a whole has done all that it had to, but has not succeeded.
    fn finish_run(&mut self, status: Status) {
        self.flush();
        let Some(program) = &self.program else { return };
        let answer = (status, program.tree.last_failure().filter(|_| status == Status::Failure));
        if self.settings.on_finish != OnFinish::Repeat {
            program.use_up_restarts();
        }
        if std::mem::replace(&mut self.answer, answer) != answer {
            let (state, reason) = match status {
                Status::Success => (RunState::Succeeded, String::new()),
                Status::Skipped => (RunState::Failed, "the whole tree was skipped".into()),
                _ => (RunState::Failed, program.tree.failure_reason().unwrap_or_default()),
            };
            self.announce(state, &reason);
        }
        match self.settings.on_finish {
            OnFinish::Repeat => {}
            OnFinish::Exit => self.close(status == Status::Success),
            OnFinish::Stop => {
                self.halt_tree("the tree finished");
                self.phase = Phase::Finished;
            }
        }
    }

    /// Sends what is due, and only then tells the monitor, whose thread would compete for a core.
    fn flush(&mut self) {
        let (at, before) = (self.at(), self.dispatcher.take_news());
        match &self.program {
            Some(program) => self.dispatcher.send(&program.peers),
            None => self.dispatcher.send(&Peers::default()),
        }
        before.into_iter().for_each(|news| self.monitor.goal(at, news));
        if let Some(program) = &mut self.program {
            self.monitor.observe(at, &mut program.tree);
        }
        self.dispatcher.take_news().into_iter().for_each(|news| self.monitor.goal(at, news));
    }

    fn at(&self) -> At {
        At { tick: self.program.as_ref().map_or(0, |it| it.tree.ticks()), now: self.now.ros }
    }

    fn announce(&mut self, state: RunState, reason: &str) {
        self.monitor.state(self.at(), state, reason);
    }

    fn report_health(&mut self) {
        let passed = self.now.wall - std::mem::replace(&mut self.health_at, self.now.wall);
        let (Some(program), tally) = (&mut self.program, self.pace.take_tally()) else { return };
        program.expire(self.now.tree);
        let failures = program.peers.outlets.iter().filter_map(|outlet| outlet.take_failure());
        self.monitor.health(Health {
            target_rate: self.settings.tick_rate,
            tick_rate: tally.timer_ticks as f64 / passed.as_secs_f64(),
            overruns: tally.overruns,
            longest_tick: tally.longest,
            inputs: program.input_states(),
            no_data: program.take_blind(),
            missing_servers: program.missing_servers(&self.dispatcher.link.ledger),
            warnings: failures.chain(self.dispatcher.journal.warning()).collect(),
        });
    }

    /// When [`Self::step`] is next due, if nothing happens before.
    pub fn next_deadline(&self) -> Instant {
        let own = match self.phase {
            Phase::Running => self.pace.next_deadline(self.now, &self.clock),
            Phase::Starting => {
                let is_early =
                    self.program.as_ref().is_some_and(|it| self.now.wall < it.discovered_at);
                is_early.then_some(self.now.wall + DISCOVERY_POLL)
            }
            Phase::Closing { .. } if self.is_done() => Some(self.now.wall),
            Phase::Closing { deadline, .. } => Some(deadline),
            Phase::Held | Phase::Finished | Phase::Broken => None,
        };
        let regular = (self.now.wall + HEARTBEAT).min(self.health_at + HEALTH_PERIOD);
        [own, self.dispatcher.link.next_deadline()]
            .into_iter()
            .flatten()
            .fold(regular, Instant::min)
    }

    pub fn is_done(&self) -> bool {
        let Phase::Closing { deadline, .. } = self.phase else { return false };
        self.now.wall >= deadline || self.dispatcher.link.ledger.is_settled()
    }

    /// Sends the last cancels and the last state. Tells whether the process ends in success.
    pub fn finish(mut self) -> bool {
        self.dispatcher.link.ledger.abandon();
        self.flush();
        self.dispatcher.close();
        let sent = Instant::now();
        self.monitor.close();
        std::thread::sleep(LINGER.saturating_sub(sent.elapsed()));
        matches!(self.phase, Phase::Closing { success: true, .. })
    }
}
