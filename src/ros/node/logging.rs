//! Forwards `tracing` to the ROS log.

use std::fmt::{self, Write};

use rclrs::{LogSeverity, Logger, ToLogParams};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// A program that has set up its own subscriber keeps it.
pub(crate) fn forward_to(logger: &Logger) {
    let subscriber =
        tracing_subscriber::registry().with(LevelFilter::DEBUG).with(RosLog(logger.clone()));
    drop(tracing::subscriber::set_global_default(subscriber));
    // rclrs logs an error for every publisher whose history policy the graph does not carry.
    drop(Logger::new("QoSProfile.conversion").and_then(|it| it.set_level(LogSeverity::Fatal)));
}

struct RosLog(Logger);

impl<S: Subscriber> Layer<S> for RosLog {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let severity = match *event.metadata().level() {
            Level::ERROR => LogSeverity::Error,
            Level::WARN => LogSeverity::Warn,
            Level::INFO => LogSeverity::Info,
            _ => LogSeverity::Debug,
        };
        let mut line = Line(String::new());
        event.record(&mut line);
        rclrs::log!((&self.0).severity(severity), "{}", crate::ros::without_nul(&line.0));
    }
}

struct Line(String);

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        _ = match field.name() {
            "message" => write!(self.0, "{value:?}"),
            name => write!(self.0, " {name}={value:?}"),
        };
    }
}
