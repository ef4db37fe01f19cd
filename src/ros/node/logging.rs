//! Forwards `tracing` to the ROS log, on a thread of its own: a log that stalls stops nothing else.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::ffi::CString;
use std::fmt::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};
use std::{io, panic};

use rclrs::Node;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::ros::raw::{silence_rclrs, write_log};
use crate::ros::without_nul;

/// Enough for all that one load can report. Later lines are counted and dropped.
const MAX_WAITING_LINES: usize = 2048;
const MAX_LINE_BYTES: usize = 16 << 10;

/// A line, or `None` for the end.
type QueuedLine = Option<(Level, String)>;

pub(super) struct LogThread {
    lines: SyncSender<QueuedLine>,
    thread: JoinHandle<()>,
}

impl LogThread {
    /// A program that has set up its own subscriber keeps it.
    pub fn start(node: &Node) -> io::Result<Self> {
        silence_rclrs();
        let (lines, queue) = mpsc::sync_channel::<QueuedLine>(MAX_WAITING_LINES);
        let dropped = Arc::<AtomicU64>::default();
        let layer = QueueLayer { lines: lines.clone(), dropped: Arc::clone(&dropped) };
        let node = Arc::clone(node);
        let work = move || {
            for (level, text) in queue.into_iter().map_while(|line| line) {
                write(&node, level, &text);
                if let count @ 1.. = dropped.swap(0, Relaxed) {
                    let text = format!("{count} lines were left out while the log was stalled");
                    write(&node, Level::WARN, &text);
                }
            }
        };
        let thread = thread::Builder::new().name("log".into()).spawn(work)?;
        let subscriber = tracing_subscriber::registry().with(LevelFilter::DEBUG).with(layer);
        if tracing::subscriber::set_global_default(subscriber).is_ok() {
            // The usual hook writes at once, and so could hold up the cancels that follow a panic.
            panic::set_hook(Box::new(|panic| match Backtrace::capture() {
                trace if trace.status() == BacktraceStatus::Captured => {
                    tracing::error!("A thread {panic}\n{trace}");
                }
                _ => tracing::error!("A thread {panic}"),
            }));
        }
        Ok(Self { lines, thread })
    }

    /// Waits until all lines are written.
    pub fn finish(self) {
        drop(self.lines.send(None));
        drop(self.thread.join());
    }
}

fn write(node: &Node, level: Level, text: &str) {
    // The constants of `rcutils/logging.h`.
    let severity = match level {
        Level::ERROR => 40,
        Level::WARN => 30,
        Level::INFO => 20,
        _ => 10,
    };
    let c_string = |text| CString::new(without_nul(text)).unwrap_or_default();
    write_log(node, &c_string(node.logger().name()), severity, &c_string(text));
}

struct QueueLayer {
    lines: SyncSender<QueuedLine>,
    dropped: Arc<AtomicU64>,
}

impl<S: Subscriber> Layer<S> for QueueLayer {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut line = LogText(String::new());
        event.record(&mut line);
        let text = line.0[..line.0.floor_char_boundary(MAX_LINE_BYTES)].to_owned();
        if self.lines.try_send(Some((*event.metadata().level(), text))).is_err() {
            self.dropped.fetch_add(1, Relaxed);
        }
    }
}

struct LogText(String);

impl Visit for LogText {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        _ = match field.name() {
            "message" => write!(self.0, "{value:?}"),
            name => write!(self.0, " {name}={value:?}"),
        };
    }
}
