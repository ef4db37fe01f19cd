//! Turns SIGINT, SIGTERM and SIGHUP into an orderly shutdown, and bounds the time that it takes.

use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::low_level::{exit, signal_name};

use super::DriverHandle;
use crate::run::RunInput;

/// How long the last messages, the log and the goal record get once the last goal has ended.
const TIDYING: Duration = Duration::from_millis(1500);
/// How long a signal waits for a Rust node that blocks its tick.
const STUCK_TICK: Duration = Duration::from_secs(5);

/// From its making on, the signals no longer kill the process. Repeats are ignored: a terminal
/// and `ros2 launch` each send one, and the cancels must still get out.
pub(super) struct Signals(Arc<OnceLock<DriverHandle>>);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
        let driver = Arc::<OnceLock<DriverHandle>>::default();
        let receiver = Arc::clone(&driver);
        let wait = move || {
            let Some(signal) = signals.forever().next() else { return };
            // Nothing has been sent yet, and the next start finds what this one would have.
            let Some(driver) = receiver.get() else { exit(0) };
            let _deadline = ExitDeadline::after(STUCK_TICK, false);
            let name = signal_name(signal).unwrap_or("a signal");
            driver.apply(RunInput::ShutDown(format!("shut down by {name}")));
        };
        thread::Builder::new().name("signals".into()).spawn(wait)?;
        Ok(Self(driver))
    }

    /// From now on a signal shuts `driver` down.
    pub fn forward_to(&self, driver: &DriverHandle) {
        self.0.get_or_init(|| driver.clone());
    }
}

/// Ends the process, whatever its threads are blocked by, unless this is dropped in time.
pub(super) struct ExitDeadline {
    success: bool,
    _in_time: Sender<()>,
}

impl ExitDeadline {
    /// The deadline for all that follows the end of the last goal.
    pub fn set(success: bool) -> Self {
        Self::after(TIDYING, success)
    }

    fn after(limit: Duration, success: bool) -> Self {
        let (in_time, dropped) = mpsc::channel();
        let watch = move || {
            if dropped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                exit(i32::from(!success));
            }
        };
        drop(thread::Builder::new().name("deadline".into()).spawn(watch));
        Self { success, _in_time: in_time }
    }

    /// All is tidy in time.
    pub fn met(self) -> ExitCode {
        if self.success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
