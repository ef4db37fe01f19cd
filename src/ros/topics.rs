//! The subscriptions and publishers that a tree uses.

mod arrivals;
mod batching;
mod publisher;
mod requests;
mod subscription;
mod transforms;

use std::time::Duration;

pub(super) use publisher::{PublisherWatch, TopicPublisher};
use rclrs::QoSProfile;
pub(super) use requests::offer_as_topic;
pub(super) use subscription::TopicSubscription;
pub(super) use transforms::{ClockJumps, TransformListener};

use crate::base::Time;
use crate::manifest::Qos;

/// How long after its start the node may take to discover other processes, on a busy machine, and
/// how long it takes to match with one that is known.
const DISCOVERY: Duration = Duration::from_millis(2500);
const MATCHING: Duration = Duration::from_millis(200);
/// How long a peer that the graph shows gets to be matched, or to hand over its latched message.
const HANDSHAKE: Duration = Duration::from_secs(3);
/// How long a publisher that does not latch gets for its first message.
const FIRST_MESSAGE: Duration = Duration::from_millis(500);

/// Until when the graph may not yet show the peers of an entity that was made at `made_at`.
fn discovered_at(made_at: Time) -> Time {
    (Time::ZERO + DISCOVERY).max(made_at + MATCHING)
}

pub(super) fn profile(qos: Qos) -> QoSProfile {
    let profile = QoSProfile::topics_default().keep_last(qos.depth);
    let profile = if qos.reliable { profile.reliable() } else { profile.best_effort() };
    if qos.latched { profile.transient_local() } else { profile.volatile() }
}
