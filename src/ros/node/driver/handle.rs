//! Shares the driver among threads, one of which keeps the time.

use std::io;
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::thread::{self, Thread};

use parking_lot::Mutex;

use super::{Driver, date_offset, read};
use crate::goals::Prefix;
use crate::report::Reporter;
use crate::report::record::{RecordSettings, Recorder};
use crate::ros::node::effects::Sender;
use crate::ros::node::job_store::JobStore;
use crate::ros::node::journal::Journal;
use crate::ros::node::nudge::Nudge;
use crate::ros::node::parameters::NodeConfig;
use crate::ros::node::servers::ActionServers;
use crate::ros::send_queue::SendQueue;
use crate::ros::wall_time;
use crate::run::{Clock, Lull, RunInput, RunPhase, Runner, TickSchedule};

#[derive(Clone)]
pub(crate) struct DriverHandle(Arc<SharedDriver>);

/// A handle that the driver itself can hold.
#[derive(Clone)]
pub(in crate::ros::node) struct WeakDriver(Weak<SharedDriver>);

struct SharedDriver {
    /// It is taken away at the end.
    driver: Mutex<Option<Driver>>,
    /// The thread that acts when nothing happens but the passing of time, or a reply comes.
    timer: Thread,
    /// How a Rust node asks for a tick.
    tick_request: Arc<Nudge>,
}

impl DriverHandle {
    /// The calling thread is to keep the time, in [`Self::run`].
    pub(in crate::ros::node) fn new(
        config: &NodeConfig,
        prefix: Prefix,
        reporter: Reporter,
        journal: Journal,
        jobs: JobStore,
        record: Option<RecordSettings>,
    ) -> io::Result<Self> {
        let tick_request = Nudge::for_this_thread();
        let requests = SendQueue::start("large requests")?;
        let messages = SendQueue::start("large messages")?;
        let clock = Clock::new(config.use_sim_time);
        let now = read(&clock);
        let mut runner = Runner::new(config.settings, prefix, now);
        let recorder = record.map(|settings| Recorder::start(settings, date_offset(), &mut runner));
        let recorder = recorder.transpose()?;
        Ok(Self(Arc::new_cyclic(|shared| {
            let driver = Driver {
                runner,
                sender: Sender::new(requests, messages, WeakDriver(Weak::clone(shared))),
                servers: ActionServers::default(),
                control: None,
                graph_warnings: Vec::new(),
                key_outcomes: Vec::new(),
                clock,
                now,
                schedule: TickSchedule::new(&config.settings, now),
                lull: Lull::default(),
                tick_request: Arc::clone(&tick_request),
                reporter,
                recorder,
                journal,
                jobs,
                effects: Vec::new(),
                garbage: Vec::new(),
                awaits_tick: false,
                health_at: now.wall,
                alarm: now.wall,
                success: false,
            };
            SharedDriver {
                driver: Mutex::new(Some(driver)),
                timer: thread::current(),
                tick_request,
            }
        })))
    }

    /// Gives the runner one input, and does all that is due.
    pub fn apply(&self, input: RunInput) {
        self.update(|driver| driver.apply(input));
    }

    /// Applies `change` and does all that is due. There is no result after a panic or the end.
    pub fn update<T>(&self, change: impl FnOnce(&mut Driver) -> T) -> Option<T> {
        let mut guard = self.0.driver.lock();
        let driver = guard.as_mut()?;
        let result = driver.work(change);
        let garbage = std::mem::take(&mut driver.garbage);
        let deadline = driver.next_deadline();
        let is_sooner = deadline < driver.alarm;
        driver.alarm = driver.alarm.min(deadline);
        drop(guard);
        if is_sooner {
            self.0.timer.unpark();
        }
        drop(garbage);
        result
    }

    pub(in crate::ros::node) fn downgrade(&self) -> WeakDriver {
        WeakDriver(Arc::downgrade(&self.0))
    }

    pub(in crate::ros::node) fn tick_waker(&self) -> Waker {
        Arc::clone(&self.0.tick_request).into()
    }

    /// Asks the runner something, unless it has ended.
    pub fn ask<T>(&self, question: impl FnOnce(&Runner) -> T) -> Option<T> {
        self.0.driver.lock().as_ref().map(|driver| question(&driver.runner))
    }

    /// Keeps time until the runner exits. Then takes the driver away from the other threads, and
    /// tells whether the exit is a success.
    pub(in crate::ros::node) fn run(&self) -> (Option<Driver>, bool) {
        let mut guard = self.0.driver.lock();
        while let Some(driver) = guard.as_mut() {
            driver.work(|_| ());
            if driver.runner.phase() == RunPhase::Closed {
                let success = driver.success;
                return (guard.take(), success);
            }
            let alarm = driver.next_deadline();
            driver.alarm = alarm;
            drop(guard);
            thread::park_timeout(alarm.since(wall_time()));
            guard = self.0.driver.lock();
        }
        (None, false)
    }
}

impl WeakDriver {
    /// As [`DriverHandle::apply`].
    pub fn apply(&self, input: RunInput) {
        if let Some(shared) = self.0.upgrade() {
            DriverHandle(shared).apply(input);
        }
    }

    /// As [`DriverHandle::ask`].
    pub fn ask<T>(&self, question: impl FnOnce(&Runner) -> T) -> Option<T> {
        DriverHandle(self.0.upgrade()?).ask(question)
    }
}
