//! Turns SIGINT, SIGTERM and SIGHUP into an orderly shutdown.

use std::{io, thread};

use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::driver::Handle;

/// From its making on, the signals no longer end the process. Repeats are ignored: a terminal
/// and `ros2 launch` each send one, and the cancels must still get out.
pub(crate) struct Signals {
    runtime: Runtime,
    streams: [Signal; 3],
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_io().build()?;
        let _context = runtime.enter();
        let [interrupt, terminate, hang_up] =
            [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
        Ok(Self { streams: [interrupt?, terminate?, hang_up?], runtime })
    }

    /// Shuts `executor` down at the first signal, which may have come already.
    pub fn forward(self, executor: Handle) -> io::Result<()> {
        let Self { runtime, streams: [mut interrupt, mut terminate, mut hang_up] } = self;
        let first = async move {
            tokio::select! {
                _ = interrupt.recv() => "SIGINT",
                _ = terminate.recv() => "SIGTERM",
                _ = hang_up.recv() => "SIGHUP",
            }
        };
        let wait = move || {
            let reason = format!("shut down by {}", runtime.block_on(first));
            executor.update(|executor| executor.shut_down(&reason));
        };
        thread::Builder::new().name("signals".into()).spawn(wait).map(drop)
    }
}
