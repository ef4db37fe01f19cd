//! Feeds the runner from the threads that hear from ROS, and decides when it ticks.
//!
//! Whoever brings news also does what follows from it, a tick included. So no thread has to be
//! woken between an emergency's message and its cancel. The lock lets one thread in at a time.

mod handle;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

pub(crate) use self::handle::DriverHandle;
pub(super) use self::handle::WeakDriver;
use super::effects::Sender;
use super::job_store::JobStore;
use super::journal::Journal;
use super::nudge::Nudge;
use super::reload::ControlRequests;
use super::servers::ActionServers;
use crate::base::Time;
use crate::report::record::Recorder;
use crate::report::{Health, Reporter};
use crate::ros::wall_time;
use crate::run::{
    Clock, Effect, KeyOutcome, Lull, Now, RunInput, RunPhase, Runner, TickSchedule, TickWish,
};

const HEALTH_PERIOD: Duration = Duration::from_secs(1);
/// How often the reporter and the recorder get their turn while the timer does not wake for ticks.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// A peer discards what it has not yet taken from a process that is gone.
const LINGER: Duration = Duration::from_millis(150);

const ERRATIC_CLOCK: &str = "/clock jumps about: does it have more than one publisher?";

/// The runner, and all that connects it to the world.
pub(crate) struct Driver {
    pub runner: Runner,
    pub(super) sender: Sender,
    pub(super) servers: ActionServers,
    /// The way to the thread that loads trees, once there is one.
    pub(super) control: Option<ControlRequests>,
    /// What the graph shows to be amiss.
    pub graph_warnings: Vec<String>,
    /// What became of the last keys that were set.
    pub key_outcomes: Vec<KeyOutcome>,
    clock: Clock,
    now: Now,
    schedule: TickSchedule,
    lull: Lull,
    tick_request: Arc<Nudge>,
    reporter: Reporter,
    recorder: Option<Recorder>,
    journal: Journal,
    jobs: JobStore,
    effects: Vec<Effect>,
    /// What is slow to free, and so waits until the lock is released.
    garbage: Vec<Effect>,
    /// Whether the last input was a message, from which nothing follows before the next tick.
    awaits_tick: bool,
    health_at: Time,
    /// When the timer's thread will next look in.
    alarm: Time,
    success: bool,
}

impl Driver {
    /// Gives the runner one input, and carries out its effects.
    pub fn apply(&mut self, input: RunInput) {
        let is_configuring = matches!(input, RunInput::Configure(_));
        let is_message = matches!(input, RunInput::Message(..));
        let is_news = input.is_news();
        match &mut self.recorder {
            Some(recorder) => recorder.apply(&mut self.runner, self.now, input, &mut self.effects),
            None => self.runner.apply(self.now, input, &mut self.effects),
        }
        if is_configuring {
            self.schedule.configure(self.runner.settings(), self.now);
        }
        let is_plain =
            |effect: &Effect| matches!(effect, Effect::WantsTick(_) | Effect::Discard(_));
        self.awaits_tick = is_message && self.effects.iter().all(is_plain);
        // Sending comes first, since reporting wakes a thread that would compete for a core.
        for effect in &mut self.effects {
            match effect {
                Effect::Send(outgoing) => self.sender.send(outgoing),
                Effect::Served(notice) => self.servers.tell(notice),
                _ => None,
            };
        }
        self.reporter.report(self.now.ros.unwrap_or(0), &mut self.effects, &mut self.runner);
        self.lull.note(is_news, &self.effects, &mut self.runner);
        for effect in self.effects.drain(..) {
            match effect {
                Effect::WantsTick(wish) => self.schedule.wish(wish, self.now),
                Effect::Save(number, state) => self.jobs.save(number, state),
                Effect::KeysSet(outcomes) => self.key_outcomes = outcomes,
                Effect::Exit { success } => self.success = success,
                Effect::PrepareTree(tree) => {
                    if let Some(control) = &self.control {
                        self.sender.expect(control.prepare_tree(tree));
                    }
                }
                Effect::Loaded(_) | Effect::DropTree(_) | Effect::Discard(_) => {
                    self.garbage.push(effect)
                }
                _ => {}
            }
        }
    }

    /// Takes a message of `/clock`.
    pub fn set_sim_time(&mut self, ros: i64) {
        self.clock.set(ros, self.now.wall);
        self.now = read(&self.clock);
    }

    pub fn has_real_clock(&self) -> bool {
        self.clock.is_real()
    }

    /// Does all that is due.
    fn step(&mut self) {
        if self.tick_request.take() {
            self.schedule.wish(TickWish::Event, self.now);
        }
        self.take_replies();
        let awaits_tick = std::mem::take(&mut self.awaits_tick);
        match self.schedule.due(self.now).filter(|_| self.runner.is_ticking()) {
            Some(cause) => {
                self.apply(RunInput::Tick);
                let wake_up = self.runner.wake_up();
                let end = self.clock.at(wall_time(), 0);
                self.schedule.ticked(cause, self.now, end, wake_up, &self.clock);
            }
            None if awaits_tick && self.runner.is_ticking() => {}
            None => self.apply(RunInput::Advance),
        }
        // This also asks the replies to new requests to wake the timer's thread.
        self.take_replies();
        self.record_goals();
        if let Some(recorder) = &mut self.recorder {
            recorder.keep_up(&mut self.runner);
        }
        self.reporter.set_at_rest(self.is_at_rest());
        if self.now.wall >= self.health_at + HEALTH_PERIOD {
            self.report_health();
            self.servers.tidy(&self.runner.requests().served);
        }
        self.schedule.set_slack(self.lull.slack(), &self.clock);
    }

    /// Reads the clock, and runs the ticks that a lull has left owing.
    fn catch_up(&mut self) {
        let now = read(&self.clock);
        let mut count = 0;
        while let Some(then) = self.schedule.take_owed(now, self.alarm) {
            self.now = then;
            self.apply(RunInput::Tick);
            count += 1;
        }
        if count > 0 {
            let took = wall_time().since(now.wall);
            self.lull.note_arrears(count, took);
            self.schedule.note_length(took / count);
        }
        self.now = now;
    }

    /// Whether a lull has lasted so long that the reporter and the recorder have passed all news on.
    fn is_at_rest(&self) -> bool {
        self.lull.began().is_some_and(|began| self.now.tree >= began + HEALTH_PERIOD)
    }

    fn take_replies(&mut self) {
        while let Some(reply) = self.sender.next_reply() {
            self.apply(reply);
        }
    }

    fn record_goals(&self) {
        self.journal.follow(&self.runner.requests().ledger);
    }

    fn report_health(&mut self) {
        let passed = self.now.wall.secs_since(self.health_at);
        self.health_at = self.now.wall;
        let tally = self.schedule.take_tally();
        let mut health = Health::of(&self.runner);
        health.tick_rate = tally.timer_ticks as f64 / passed;
        health.overruns = tally.overruns;
        health.longest_tick = tally.longest;
        health.warnings.extend(self.sender.take_failures().chain(self.journal.warning()));
        health.warnings.extend(self.runner.requests().ledger.warnings());
        health.warnings.extend(self.jobs.warning());
        health.warnings.extend(self.servers.take_failures());
        health.warnings.extend(self.graph_warnings.iter().cloned());
        health.warnings.extend(self.clock.is_erratic(self.now.wall).then(|| ERRATIC_CLOCK.into()));
        if let Some(recorder) = &mut self.recorder {
            // The system's clock may have been set since.
            recorder.date_offset = date_offset();
            health.warnings.extend(recorder.warning(self.now.wall));
        }
        self.reporter.health(health);
    }

    /// When [`Self::step`] is next due, if nothing happens before.
    fn next_deadline(&self) -> Time {
        let tick = match self.runner.phase() {
            _ if self.runner.is_ticking() => self.schedule.next_deadline(self.now, &self.clock),
            RunPhase::Closed => Some(self.now.wall),
            _ => None,
        };
        let heartbeat = if self.is_at_rest() { HEALTH_PERIOD } else { HEARTBEAT };
        let regular = (self.now.wall + heartbeat).min(self.health_at + HEALTH_PERIOD);
        tick.into_iter().chain(self.runner.next_deadline()).fold(regular, Time::min)
    }

    /// Applies `change` and does all that is due. There is no result after a panic.
    fn work<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let result = catch_unwind(AssertUnwindSafe(|| {
            self.catch_up();
            let result = change(self);
            self.step();
            result
        }));
        result.map_err(|_| self.apply(RunInput::Panicked)).ok()
    }

    /// Waits until everything has left, and leaves the goals that still run to the next process.
    pub fn finish(self) {
        self.record_goals();
        self.journal.close();
        self.jobs.close();
        self.sender.finish();
        let sent_at = wall_time();
        self.reporter.close();
        self.recorder.and_then(Recorder::close);
        thread::sleep((sent_at + LINGER).since(wall_time()));
    }
}

/// To the microsecond, since the noise of finer digits would fill half of the record.
fn read(clock: &Clock) -> Now {
    clock.at(Time(wall_time().0 / 1000 * 1000), system_time())
}

fn system_time() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64 * 1000
}

/// What has to be added to a wall time to give a date.
fn date_offset() -> i64 {
    // A thread that is put aside between the two readings gets too little.
    let offset = || system_time() - wall_time().0;
    offset().max(offset())
}
