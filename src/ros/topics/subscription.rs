//! The subscriptions behind one cached topic, and their QoS.
//!
//! No single QoS suits every publisher: a reliable subscription hears no best-effort publisher,
//! a best-effort one may lose the only message, and only a latched one gets an old message. So
//! unless the manifest chooses, there is one subscription for each kind of publisher found.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rclrs::{
    MessageInfo, Node, QoSDurabilityPolicy, QoSProfile, QoSReliabilityPolicy, TopicEndpointInfo,
    Worker,
};

use crate::base::{Time, Value};
use crate::manifest::{Endpoint, Qos};
use crate::ros::node::driver::Handle;
use crate::ros::raw::{MessageSupport, RawMessage, Subscription};

/// How long a subscription stays after its kind of publisher has gone, while another is matched.
const OVERLAP: Duration = Duration::from_secs(1);
/// For how many publishers the last message is remembered, to tell repeats.
const REMEMBERED_PUBLISHERS: usize = 16;

/// A topic's latest message and when it came. It outlives a tree that is reloaded.
pub(crate) type Latest = Mutex<Option<(Value, Time)>>;

/// Why a topic's publishers are not all heard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Trouble {
    NoPublisher,
    Type(String),
    Qos(String),
}

pub(crate) struct TopicSubscription {
    /// After expansion and remapping.
    pub topic: String,
    pub latest: Arc<Latest>,
    source: Source,
    lines: Mutex<Vec<Line>>,
    trouble: Mutex<Option<Trouble>>,
}

/// All that it takes to subscribe.
struct Source {
    endpoint: Endpoint,
    support: MessageSupport,
    worker: Worker<()>,
    executor: Handle,
    latest: Arc<Latest>,
    seen: Arc<Mutex<Vec<MessageInfo>>>,
}

struct Line {
    qos: Qos,
    needed_at: Instant,
    subscription: Subscription,
}

impl Source {
    /// The subscriptions that suit these publishers, or whichever come first.
    fn kinds(&self, publishers: &[TopicEndpointInfo]) -> Vec<Qos> {
        let is_bulky = self.support.description().is_bulky();
        let kind = |(reliable, latched)| Qos {
            reliable,
            latched,
            depth: if latched || is_bulky { 1 } else { Qos::BEST_EFFORT.depth },
        };
        match self.endpoint.qos {
            Some(chosen) => vec![chosen],
            None if publishers.is_empty() => [(true, false), (false, false)].map(kind).into(),
            None => publishers.iter().map(|it| kind(offer(&it.qos_profile))).collect(),
        }
    }

    fn subscribe(&self, qos: Qos) -> Result<Line, String> {
        let (executor, latest, seen) =
            (self.executor.clone(), Arc::clone(&self.latest), Arc::clone(&self.seen));
        let receive = move |message: RawMessage, info| {
            if is_new(&mut seen.lock(), info) {
                // The old message is freed here, once the tree is free to tick again.
                drop(executor.update(|executor| executor.receive(&latest, message.into_value())));
            }
        };
        let name = &self.endpoint.name;
        let subscription =
            Subscription::new(&self.worker, name, self.support, profile(qos), receive);
        Ok(Line {
            qos,
            needed_at: Instant::now(),
            subscription: subscription.map_err(crate::ros::cause)?,
        })
    }
}

impl TopicSubscription {
    pub fn new(
        endpoint: Endpoint,
        support: MessageSupport,
        worker: Worker<()>,
        executor: Handle,
    ) -> Result<Self, String> {
        let (latest, seen) = (Arc::<Latest>::default(), Arc::default());
        let source =
            Source { endpoint, support, worker, executor, latest: Arc::clone(&latest), seen };
        let lines: Vec<_> = source
            .kinds(&[])
            .into_iter()
            .map(|qos| source.subscribe(qos))
            .collect::<Result<_, _>>()?;
        let topic = lines[0].subscription.topic.clone();
        Ok(Self { topic, latest, source, lines: Mutex::new(lines), trouble: Mutex::default() })
    }

    /// As found by the last [`Self::examine`].
    pub fn trouble(&self) -> Option<Trouble> {
        self.trouble.lock().clone()
    }

    /// Adapts to the topic's present publishers.
    pub fn examine(&self, node: &Node, now: Instant) {
        let Ok(publishers) = node.get_publishers_info_by_topic(&self.topic) else { return };
        let mut lines = self.lines.lock();
        let mut is_covered = true;
        for qos in self.source.kinds(&publishers) {
            match lines.iter_mut().find(|line| line.qos == qos) {
                Some(line) => line.needed_at = now,
                None => {
                    lines.extend(self.source.subscribe(qos).ok());
                    is_covered = false;
                }
            }
        }
        if is_covered {
            lines.retain(|line| now < line.needed_at + OVERLAP);
        } else {
            lines.iter_mut().for_each(|line| line.needed_at = now);
        }
        let mismatch = publishers.iter().find_map(|it| mismatch(&self.source.endpoint, it));
        *self.trouble.lock() = mismatch.or(publishers.is_empty().then_some(Trouble::NoPublisher));
    }
}

pub(crate) fn profile(qos: Qos) -> QoSProfile {
    let profile = QoSProfile::topics_default().keep_last(qos.depth);
    let profile = if qos.reliable { profile.reliable() } else { profile.best_effort() };
    if qos.latched { profile.transient_local() } else { profile.volatile() }
}

/// Whether a publisher is reliable, and whether it latches.
fn offer(qos: &QoSProfile) -> (bool, bool) {
    (
        qos.reliability != QoSReliabilityPolicy::BestEffort,
        qos.durability == QoSDurabilityPolicy::TransientLocal,
    )
}

fn mismatch(ours: &Endpoint, theirs: &TopicEndpointInfo) -> Option<Trouble> {
    let (node, (reliable, latched)) = (&theirs.node_name, offer(&theirs.qos_profile));
    if theirs.topic_type != ours.type_name.to_string() {
        return Some(Trouble::Type(format!(
            "{node} publishes {}, not {}",
            theirs.topic_type, ours.type_name
        )));
    }
    let (policy, offered, asked) = match ours.qos? {
        qos if qos.reliable && !reliable => ("reliability", "best_effort", "reliable"),
        qos if qos.latched && !latched => ("durability", "volatile", "transient_local"),
        _ => return None,
    };
    Some(Trouble::Qos(format!(
        "{node} offers {policy} {offered}, but the manifest asks for {asked}"
    )))
}

/// Whether no other subscription has brought this message, or a later one of its publisher.
fn is_new(seen: &mut Vec<MessageInfo>, info: MessageInfo) -> bool {
    /// What a middleware without sequence numbers gives.
    const UNSUPPORTED: u64 = u64::MAX;
    let Some(last) =
        seen.iter_mut().find(|last| last.publisher_gid.data == info.publisher_gid.data)
    else {
        seen.truncate(REMEMBERED_PUBLISHERS - 1);
        seen.insert(0, info);
        return true;
    };
    let is_later = match (info.publication_sequence_number, last.publication_sequence_number) {
        (0 | UNSUPPORTED, _) => {
            info.source_timestamp.is_none() || info.source_timestamp != last.source_timestamp
        }
        // A publisher that is restarted under its old id counts from the start.
        (number, before) => number > before || info.source_timestamp > last.source_timestamp,
    };
    if is_later {
        *last = info;
    }
    is_later
}
