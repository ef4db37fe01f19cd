//! Runs one tree at a time: starts it, ticks it, halts it, swaps it and shuts down.

mod arrival;
mod jobs;
mod lifecycle;
mod news;
mod rules;
mod serving;
mod shelf;
mod state;
mod stopping;
mod ticks;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::shelf::Shelf;
use super::job_state::Hold;
use super::keeper::Keeper;
use super::peers::Peers;
use super::{Effect, Now, Program, Queues, RunInput, RunState, Settings, TickWish, keys};
use crate::base::{Map, Time, Value};
use crate::goals::requests::Requests;
use crate::goals::{Ledger, Prefix};
use crate::tree::{NodeId, Status, Tree};

/// How long after a load a run waits at most for peers that are not `required`.
const LONGEST_DISCOVERY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RunPhase {
    /// Only [`RunInput::Start`] begins a run.
    Held,
    /// A run begins once it has its tree, its clock and its data.
    Starting,
    Running,
    /// Halted with its place kept, until [`RunInput::Start`].
    Paused,
    Finished,
    /// The run ended in an error.
    Broken,
    /// Waiting for the last goals to end.
    Closing {
        deadline: Time,
        success: bool,
    },
    Closed,
}

impl RunPhase {
    /// Whether a run is under way or about to be.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Starting | Self::Running)
    }

    pub fn is_ending(self) -> bool {
        matches!(self, Self::Closing { .. } | Self::Closed)
    }
}

/// The whole run logic. The same inputs at the same times always give the same effects.
pub(crate) struct Runner {
    settings: Settings,
    phase: RunPhase,
    is_inactive: bool,
    program: Option<Box<Program>>,
    shelf: Shelf,
    requests: Requests,
    peers: Peers,
    queues: Queues,
    keeper: Keeper,
    /// The queues' count of writes when the run began.
    queue_writes: u64,
    parameters: Map,
    now: Now,
    loaded_at: Time,
    /// The root's last answer and the node to blame. A repeating tree reports only changes.
    answer: (Status, Option<NodeId>),
    wake_up: Option<Time>,
}

impl Runner {
    /// A runner without a tree, whose goal ids all begin with `prefix`.
    pub fn new(settings: Settings, prefix: Prefix, now: Now) -> Self {
        let ledger = Ledger::new(prefix, settings.halt_timeout, now.wall);
        let mut runner = Self {
            settings,
            phase: if settings.autostart { RunPhase::Starting } else { RunPhase::Held },
            is_inactive: false,
            program: None,
            shelf: Shelf::default(),
            requests: Requests::new(ledger, now.wall),
            peers: Peers::default(),
            queues: Queues::default(),
            keeper: Keeper::default(),
            queue_writes: 0,
            parameters: Map::new(),
            now,
            loaded_at: now.wall,
            answer: (Status::Running, None),
            wake_up: None,
        };
        runner.configure(settings);
        runner
    }

    fn configure(&mut self, settings: Settings) {
        self.settings = settings;
        self.requests.ledger.set_halt_timeout(settings.halt_timeout);
        self.requests.ledger.set_gap(settings.goal_gap);
        self.requests.served.set_halt_timeout(settings.halt_timeout);
    }

    /// Takes in what has happened at `now`, and appends what is to be done to `effects`.
    pub fn apply(&mut self, now: Now, input: RunInput, effects: &mut Vec<Effect>) {
        match input {
            RunInput::Tick => self.apply_tick(now, effects),
            _ if self.phase == RunPhase::Closed => {}
            RunInput::Amend(topic, message) => self.amend(topic, message),
            input => self.apply_other(now, input, effects),
        }
    }

    /// Takes in a [`RunInput::Tick`]. All that a steady tick passes through is inlined here, and
    /// the rest is not. Check changes with `scripts/bench engine`.
    #[inline(always)]
    pub fn apply_tick(&mut self, now: Now, effects: &mut Vec<Effect>) {
        if self.phase != RunPhase::Closed {
            self.set_time(now);
            let first = effects.len();
            self.take_turn(effects);
            self.follow_up(true, effects, first);
        }
    }

    #[inline(never)]
    fn apply_other(&mut self, now: Now, input: RunInput, effects: &mut Vec<Effect>) {
        self.set_time(now);
        let first = effects.len();
        let may_save = input.may_save();
        match input {
            RunInput::Advance => self.advance(effects),
            RunInput::Load(program) => self.load(program, effects),
            RunInput::Configure(settings) => self.configure(settings),
            RunInput::Parameters(values) => {
                if let Some(program) = &mut self.program {
                    program
                        .set_parameters(values.iter().map(|(name, value)| (name, value)), now.tree);
                    effects.push(Effect::WantsTick(TickWish::Event));
                }
                self.parameters.extend(values);
            }
            RunInput::Start | RunInput::Resume if self.is_inactive => {}
            RunInput::Start if self.phase.is_active() || self.phase.is_ending() => {}
            RunInput::Start => self.start(),
            RunInput::Halt if self.phase.is_ending() => {}
            RunInput::Halt => {
                self.interrupt("the tree was halted", "halted through ~/halt", effects);
                self.phase = RunPhase::Held;
                self.set_hold(Some(Hold::Halted));
            }
            RunInput::Pause => self.pause(effects),
            RunInput::Resume if self.phase == RunPhase::Paused => self.start(),
            RunInput::Resume => {}
            RunInput::Deactivate => self.deactivate(effects),
            RunInput::Activate => self.activate(effects),
            RunInput::Unload => self.unload(effects),
            RunInput::Reset => self.reset(effects),
            RunInput::InheritJobs(state) => self.inherit_jobs(state),
            RunInput::Saved(number) => self.note_saved(number),
            RunInput::SetKeys(entries) => self.set_keys(entries, effects),
            RunInput::ShutDown(reason) => {
                self.interrupt("the node shut down", &reason, effects);
                self.close(true);
            }
            RunInput::Fail(reason) => {
                if self.phase.is_active() {
                    self.halt_tree("the node failed", effects);
                    self.abort_served(&reason, effects);
                }
                self.fail(reason, effects);
            }
            RunInput::Panicked => {
                self.keeper.has_disk = false;
                self.fail("the node panicked".into(), effects);
            }
            news => self.hear(news, effects),
        }
        self.follow_up(may_save, effects, first);
    }

    /// Does what follows from any input. Its effects begin at `first`.
    #[inline(always)]
    fn follow_up(&mut self, may_save: bool, effects: &mut Vec<Effect>, first: usize) {
        if !self.requests.served.is_quiet() {
            self.settle_served(effects);
        }
        if self.phase == RunPhase::Starting {
            self.begin_run(effects);
        }
        if self.keeper.has_disk {
            self.keep_up(may_save, effects, first);
        }
    }

    #[inline(always)]
    fn set_time(&mut self, now: Now) {
        self.now = now;
        self.requests.set_time(now.wall, now.ros.unwrap_or(0));
        self.requests.served.set_time(now.wall);
    }

    pub fn phase(&self) -> RunPhase {
        self.phase
    }

    pub fn has_exited(&self) -> bool {
        self.phase == RunPhase::Closed
    }

    /// The last value of each of the manifests' parameters.
    pub fn parameters(&self) -> &Map {
        &self.parameters
    }

    pub fn now(&self) -> Now {
        self.now
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn program(&self) -> Option<&Program> {
        self.program.as_deref()
    }

    /// The tree, for taking its changes. Whatever else changes it has to be an input.
    pub fn tree_mut(&mut self) -> Option<&mut Tree> {
        self.program.as_mut().map(|program| &mut program.tree)
    }

    pub fn requests(&self) -> &Requests {
        &self.requests
    }

    pub fn peers(&self) -> &Peers {
        &self.peers
    }

    /// The tree time at which the last tick wanted another.
    pub fn wake_up(&self) -> Option<Time> {
        self.wake_up
    }

    /// Whether the tree runs, and all else only waits for news or for [`Self::next_deadline`].
    #[inline]
    pub fn only_ticks(&self) -> bool {
        self.phase == RunPhase::Running
            && self.requests.is_at_rest()
            && self.requests.served.is_quiet()
            && !self.keeper.has_disk
    }

    /// The wall time at which [`RunInput::Advance`] is next due, if nothing happens before.
    pub fn next_deadline(&self) -> Option<Time> {
        let own = match self.phase {
            RunPhase::Starting => self.early_until(),
            RunPhase::Closing { deadline, .. } => Some(self.exit_time(deadline)),
            RunPhase::Closed => return None,
            _ => None,
        };
        let served = self.requests.served.next_deadline();
        let requests = Time::earlier(served, self.requests.next_deadline());
        Time::earlier(Time::earlier(own, requests), self.save_due())
    }

    fn load(&mut self, program: Box<Program>, effects: &mut Vec<Effect>) {
        if self.phase.is_ending() {
            return;
        }
        self.halt_tree("the tree was replaced", effects);
        self.abort_served("the tree was replaced", effects);
        self.clear_shelf(effects);
        let mut remarks = Vec::new();
        effects.push(Effect::Loaded(self.install(program, &mut remarks)));
        effects.append(&mut remarks);
        self.phase = match self.phase {
            RunPhase::Starting | RunPhase::Running => RunPhase::Starting,
            RunPhase::Finished | RunPhase::Broken if self.settings.autostart => RunPhase::Starting,
            _ => {
                effects.push(self.held_state());
                if self.phase == RunPhase::Paused { RunPhase::Paused } else { RunPhase::Held }
            }
        };
    }

    /// Connects a program in the place of one that has been halted, and gives that.
    fn install(
        &mut self,
        mut program: Box<Program>,
        effects: &mut Vec<Effect>,
    ) -> Option<Box<Program>> {
        self.put_jobs_aside();
        program.set_parameters(&self.parameters, self.now.tree);
        program.take_over_messages(&mut self.peers);
        if let Some(old) = &self.program {
            program.wiring.latches.take_over(&old.wiring.latches);
        }
        let connections = program.connections(&mut self.requests.ledger);
        self.requests.connect(connections);
        effects.extend(self.hand_jobs_to(&mut program));
        self.loaded_at = self.now.wall;
        self.program.replace(program)
    }

    fn set_keys(&mut self, entries: Vec<(String, Value)>, effects: &mut Vec<Effect>) {
        let Some(program) = &mut self.program else { return };
        let outcomes = keys::set_all(&mut program.tree, entries, self.now.tree);
        for outcome in outcomes.iter().filter(|outcome| outcome.result.is_ok()) {
            self.shelf.make_global(&outcome.key);
        }
        if outcomes.iter().any(|outcome| outcome.result.is_ok()) {
            effects.push(Effect::WantsTick(TickWish::Event));
        }
        effects.push(Effect::KeysSet(outcomes));
    }

    /// The end of the wait for peers that may yet be discovered, unless that has passed.
    fn early_until(&self) -> Option<Time> {
        let until = self.program.as_ref()?.early_until(&self.peers)?;
        Some(until.min(self.loaded_at + LONGEST_DISCOVERY)).filter(|until| *until > self.now.wall)
    }

    fn begin_run(&mut self, effects: &mut Vec<Effect>) {
        if self.is_for_goals() && self.is_resting() {
            self.phase = RunPhase::Running;
            return effects.push(Effect::State(RunState::Idle, "waiting for a goal".into()));
        }
        let Some(program) = &mut self.program else { return };
        program.refresh(&self.now);
        let mut missing = program.missing(&self.peers);
        if self.now.ros.is_none() {
            missing.push("/clock".into());
        }
        program.wiring.latches.begin_run();
        program.judge.begin_run();
        if self.early_until().is_some() {
            return;
        }
        if missing.is_empty() {
            self.phase = RunPhase::Running;
            self.answer = (Status::Running, None);
            self.go_on();
            effects.push(Effect::State(RunState::Running, String::new()));
            effects.push(Effect::WantsTick(TickWish::First));
        } else {
            let reason = format!("waiting for {}", missing.join(", "));
            effects.push(Effect::State(RunState::Idle, reason));
        }
    }

    fn advance(&mut self, effects: &mut Vec<Effect>) {
        if let Some(program) = &mut self.program {
            program.refresh(&self.now);
        }
        self.flush(effects);
        self.exit_if_due(effects);
    }

    /// Sends all that is due, cancels first.
    #[inline(always)]
    fn flush(&mut self, effects: &mut Vec<Effect>) {
        if self.requests.is_at_rest()
            && !self.program().is_some_and(|program| program.tree.has_log())
        {
            push_in_place(effects, || Effect::Observe);
        } else {
            self.flush_work(effects);
        }
    }

    #[inline(never)]
    fn flush_work(&mut self, effects: &mut Vec<Effect>) {
        let follows_a_change = self.requests.ledger.is_stirred();
        let outgoing = self.requests.advance(|service| self.peers.presence(service).is_there);
        effects.extend(outgoing.into_iter().map(Effect::Send));
        if let Some(program) = &mut self.program {
            effects.extend(program.tree.drain_log().map(Effect::Log));
        }
        effects.push(Effect::Observe);
        self.collect_news(effects);
        self.requests.note_flush(follows_a_change);
    }
}

/// `push` would build the effect aside, and copy all its bytes.
#[inline(always)]
fn push_in_place(effects: &mut Vec<Effect>, effect: impl FnOnce() -> Effect) {
    effects.extend(std::iter::once_with(effect));
}
