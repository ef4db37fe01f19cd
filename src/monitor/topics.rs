//! The monitor's publishers.

use rclrs::{Node, Publisher, PublisherOptions, QoSProfile, RclrsError};
use serde::Serialize;

use super::health::{Check, Level};
use super::wire::encode;
use crate::ros::messages::{DiagnosticArray, DiagnosticStatus, KeyValue, Text};

/// How far a reliable subscriber may fall behind before it loses events. The publisher never waits.
const EVENT_HISTORY: u32 = 5000;

pub(crate) fn latched_qos() -> QoSProfile {
    QoSProfile::topics_default().transient_local().keep_last(1)
}

pub(crate) fn events_qos() -> QoSProfile {
    QoSProfile::topics_default().keep_last(EVENT_HISTORY)
}

/// A topic of versioned JSON.
#[derive(Clone)]
pub(super) struct JsonTopic(Publisher<Text>);

impl JsonTopic {
    pub(super) fn publish(&self, body: &impl Serialize) {
        warn_of(self.0.publish(Text { data: encode(body) }));
    }
}

pub(super) struct Topics {
    node: Node,
    name: String,
    status: Publisher<DiagnosticStatus>,
    diagnostics: Publisher<DiagnosticArray>,
    pub tree: JsonTopic,
    pub snapshot: JsonTopic,
    pub blackboard: JsonTopic,
    pub events: JsonTopic,
}

impl Topics {
    pub(super) fn new(node: &Node) -> Result<Self, RclrsError> {
        let options = |topic, qos| {
            let mut options = PublisherOptions::new(topic);
            options.qos = qos;
            options
        };
        let json = |topic, qos| node.create_publisher(options(topic, qos)).map(JsonTopic);
        Ok(Self {
            node: node.clone(),
            name: node.fully_qualified_name(),
            status: node.create_publisher(options("~/status", latched_qos()))?,
            diagnostics: node.create_publisher("/diagnostics")?,
            tree: json("~/tree", latched_qos())?,
            snapshot: json("~/snapshot", latched_qos())?,
            blackboard: json("~/blackboard", latched_qos())?,
            events: json("~/events", events_qos())?,
        })
    }

    /// ROS time in nanoseconds.
    pub(super) fn now(&self) -> i64 {
        self.node.get_clock().now().nsec
    }

    pub(super) fn is_watched(&self) -> bool {
        let json = [&self.snapshot, &self.blackboard, &self.events];
        let counts = json.map(|topic| topic.0.get_subscription_count());
        counts.into_iter().chain([self.status.get_subscription_count()]).flatten().any(|n| n > 0)
    }

    pub(super) fn publish_status(
        &self,
        level: Level,
        state: String,
        values: Vec<(String, String)>,
    ) {
        warn_of(self.status.publish(self.entry(self.name.clone(), level, state, values)));
    }

    pub(super) fn publish_diagnostics(&self, checks: impl IntoIterator<Item = Check>) {
        let entry = |Check { name, findings, values }| {
            let level = findings.iter().map(|(level, _)| *level).max().unwrap_or(Level::Ok);
            let texts: Vec<_> = findings.into_iter().map(|(_, text)| text).collect();
            let message = if texts.is_empty() { "ok".to_owned() } else { texts.join("; ") };
            self.entry(format!("{}: {name}", self.name), level, message, values)
        };
        let status = checks.into_iter().map(entry).collect();
        let mut array = DiagnosticArray { status, ..Default::default() };
        let now = self.now();
        array.header.stamp.sec = now.div_euclid(1_000_000_000) as i32;
        array.header.stamp.nanosec = now.rem_euclid(1_000_000_000) as u32;
        warn_of(self.diagnostics.publish(array));
    }

    fn entry(
        &self,
        name: String,
        level: Level,
        message: String,
        values: Vec<(String, String)>,
    ) -> DiagnosticStatus {
        let text = |text: String| crate::ros::without_nul(&text);
        let pair = |(key, value)| KeyValue { key: text(key), value: text(value) };
        DiagnosticStatus {
            level: level as u8,
            name,
            message: text(message),
            hardware_id: self.name.clone(),
            values: values.into_iter().map(pair).collect(),
        }
    }
}

fn warn_of(published: Result<(), RclrsError>) {
    if let Err(why) = published {
        tracing::warn!("Cannot publish a monitor topic: {why}");
    }
}
