//! The monitor's publishers.

use std::sync::Arc;

use rclrs::{Node, Publisher, PublisherOptions, QoSProfile, RclrsError};
use serde::Serialize;

use crate::report::Sink;
use crate::report::health::{HealthEntry, HealthLevel};
use crate::report::structure::Structure;
use crate::report::wire::{BlackboardView, EventView, Snapshot, encode};
use crate::ros::messages::{DiagnosticArray, DiagnosticStatus, KeyValue, Text};
use crate::ros::without_nul;

/// How far a reliable subscriber may fall behind before it loses events. The publisher never waits.
const EVENT_HISTORY: u32 = 5000;

pub(crate) fn latched_qos() -> QoSProfile {
    QoSProfile::topics_default().transient_local().keep_last(1)
}

pub(crate) fn events_qos() -> QoSProfile {
    QoSProfile::topics_default().keep_last(EVENT_HISTORY)
}

/// A topic of versioned JSON.
struct JsonTopic(Publisher<Text>);

impl JsonTopic {
    fn publish(&self, body: &impl Serialize) {
        warn_of(self.0.publish(Text { data: encode(body) }));
    }
}

pub(super) struct Topics {
    name: String,
    status: Publisher<DiagnosticStatus>,
    diagnostics: Publisher<DiagnosticArray>,
    tree: JsonTopic,
    snapshot: JsonTopic,
    blackboard: JsonTopic,
    events: JsonTopic,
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
            name: node.fully_qualified_name(),
            status: node.create_publisher(options("~/status", latched_qos()))?,
            diagnostics: node.create_publisher("/diagnostics")?,
            tree: json("~/tree", latched_qos())?,
            snapshot: json("~/snapshot", latched_qos())?,
            blackboard: json("~/blackboard", latched_qos())?,
            events: json("~/events", events_qos())?,
        })
    }

    fn entry(
        &self,
        name: String,
        level: HealthLevel,
        message: &str,
        values: &[(String, String)],
    ) -> DiagnosticStatus {
        let pair = |(key, value): &(String, String)| KeyValue {
            key: without_nul(key),
            value: without_nul(value),
        };
        DiagnosticStatus {
            level: level as u8,
            name,
            message: without_nul(message),
            hardware_id: self.name.clone(),
            values: values.iter().map(pair).collect(),
        }
    }
}

impl Sink for Topics {
    fn tree(&self, structure: &Arc<Structure>) {
        self.tree.publish(structure);
    }

    fn event(&self, event: &EventView) {
        self.events.publish(event);
    }

    fn snapshot(&self, snapshot: &Snapshot) {
        self.snapshot.publish(snapshot);
    }

    fn blackboard(&self, values: &BlackboardView) {
        self.blackboard.publish(values);
    }

    fn status(&self, level: HealthLevel, state: &str, values: &[(String, String)]) {
        warn_of(self.status.publish(self.entry(self.name.clone(), level, state, values)));
    }

    fn diagnostics(&self, now: i64, checks: &[HealthEntry]) {
        let entry = |HealthEntry { name, findings, values }: &HealthEntry| {
            let level = findings.iter().map(|(level, _)| *level).max().unwrap_or(HealthLevel::Ok);
            let texts: Vec<_> = findings.iter().map(|(_, text)| text.as_str()).collect();
            let message = if texts.is_empty() { "ok".to_owned() } else { texts.join("; ") };
            self.entry(format!("{}: {name}", self.name), level, &message, values)
        };
        let status = checks.iter().map(entry).collect();
        let mut array = DiagnosticArray { status, ..Default::default() };
        array.header.stamp.sec = now.div_euclid(1_000_000_000) as i32;
        array.header.stamp.nanosec = now.rem_euclid(1_000_000_000) as u32;
        warn_of(self.diagnostics.publish(array));
    }

    fn is_watched(&self) -> bool {
        let json = [&self.snapshot, &self.blackboard, &self.events];
        let counts = json.map(|topic| topic.0.get_subscription_count());
        counts.into_iter().chain([self.status.get_subscription_count()]).flatten().any(|n| n > 0)
    }
}

fn warn_of(published: Result<(), RclrsError>) {
    if let Err(why) = published {
        tracing::warn!("Cannot publish a monitor topic: {why}");
    }
}
