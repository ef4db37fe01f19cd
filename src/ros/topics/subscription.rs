//! The subscriptions behind one cached topic, and their QoS.
//!
//! No single QoS suits every publisher: a reliable subscription hears no best-effort publisher,
//! a best-effort one may lose the only message, and only a latched one gets an old message. So
//! unless the manifest chooses, there is one subscription for each kind of publisher found.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

use parking_lot::Mutex;
use rclrs::{
    MessageInfo, Node, QoSDurabilityPolicy, QoSReliabilityPolicy, TopicEndpointInfo, Worker,
};
use rustc_hash::FxBuildHasher;

use super::arrivals::{Arrival, Arrivals};
use super::batching::Batching;
use super::{DISCOVERY, FIRST_MESSAGE, HANDSHAKE, MATCHING, discovered_at, profile};
use crate::base::Time;
use crate::base::interface::TypeName;
use crate::goals::PeerId;
use crate::manifest::{Endpoint, Qos};
use crate::ros::error::RosError;
use crate::ros::node::DriverHandle;
use crate::ros::raw::{MessageSupport, RawMessage, Subscription, is_large};
use crate::ros::threads::Workers;
use crate::run::{Mismatch, Peer, PeerRole, Presence, QueuedMessage, RunInput};

/// How long a subscription stays after it is no longer needed, while another is matched.
const OVERLAP: Duration = Duration::from_secs(1);

pub(crate) struct TopicSubscription {
    /// After expansion and remapping.
    name: Arc<str>,
    written_name: String,
    type_name: TypeName,
    support: MessageSupport,
    /// The QoS that manifests ask for. `None` adapts to the publishers.
    wishes: Vec<Option<Qos>>,
    subscriptions: Vec<QosSubscription>,
    subscriptions_made: usize,
    small_worker: Worker<()>,
    large_worker: Worker<()>,
    /// For a QoS with a `batch`, whose sleep must delay no other subscription.
    batch_worker: Option<Worker<()>>,
    inlet: Arc<TopicInlet>,
    /// As the graph last showed them. Asking it takes as long as dozens of messages.
    publishers: Option<Arc<[TopicEndpointInfo]>>,
    wished_at: Time,
    /// Until when a message of the publishers that are shown may be on its way.
    early_until: Time,
}

/// Where all subscriptions of a topic deliver.
struct TopicInlet {
    id: PeerId,
    /// A queue stays on one subscription, since a change to another could lose a message.
    is_queue: bool,
    driver: DriverHandle,
    arrivals: Mutex<Arrivals>,
    has_been_large: AtomicBool,
}

struct QosSubscription {
    qos: Qos,
    is_for_large: bool,
    needed_at: Time,
    _subscription: Subscription,
}

impl TopicInlet {
    fn receive(&self, message: RawMessage, info: &MessageInfo, subscription: usize) {
        let message = message.into_value();
        if !self.is_queue && is_large(&message) {
            self.has_been_large.store(true, Relaxed);
        }
        let arrival = Arrival {
            publisher: FxBuildHasher.hash_one(info.publisher_gid.data),
            number: info.publication_sequence_number,
            sent_at: info.source_timestamp,
            subscription,
        };
        // The lock keeps two threads from passing their messages on in the wrong order.
        let mut arrivals = self.arrivals.lock();
        if !arrivals.admit(arrival) {
            return;
        }
        if self.is_queue {
            let sent = info.source_timestamp.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            let sent_at = sent.map(|sent| sent.as_nanos() as i64).filter(|nanos| *nanos > 0);
            self.driver.apply(RunInput::Queued(self.id, QueuedMessage { message, sent_at }));
        } else {
            self.driver.apply(RunInput::Message(self.id, message));
        }
    }
}

impl TopicSubscription {
    /// A topic that is not subscribed to until there is a wish.
    pub(in crate::ros) fn new(
        role: PeerRole,
        peer: &Peer,
        endpoint: &Endpoint,
        workers: &mut Workers,
        driver: &DriverHandle,
    ) -> Result<Self, RosError> {
        Ok(Self {
            name: Arc::clone(&peer.name),
            written_name: endpoint.name.clone(),
            type_name: endpoint.type_name.clone(),
            support: MessageSupport::load(&endpoint.type_name, "")?,
            wishes: Vec::new(),
            subscriptions: Vec::new(),
            subscriptions_made: 0,
            small_worker: workers.topics.assign(),
            large_worker: workers.large_topics.assign(),
            batch_worker: None,
            inlet: Arc::new(TopicInlet {
                id: peer.id(),
                is_queue: role == PeerRole::Queue,
                driver: driver.clone(),
                arrivals: Mutex::default(),
                has_been_large: AtomicBool::new(false),
            }),
            publishers: None,
            wished_at: Time::ZERO,
            early_until: Time::ZERO,
        })
    }

    /// Subscribes with this QoS as well.
    pub(in crate::ros) fn wish(
        &mut self,
        wish: Option<Qos>,
        workers: &mut Workers,
        now: Time,
    ) -> Result<(), RosError> {
        if wish.is_some_and(|qos| qos.is_batched()) {
            self.batch_worker.get_or_insert_with(|| workers.batches.assign());
        }
        if !self.wishes.contains(&wish) {
            for qos in self.kinds(wish, &[]) {
                self.provide(qos, now)?;
            }
            self.wishes.push(wish);
            self.wished_at = now;
        }
        Ok(())
    }

    /// Drops the wishes that `is_kept` refuses, unless that leaves none.
    pub fn retain_wishes(&mut self, is_kept: impl Fn(&Option<Qos>) -> bool) {
        if self.wishes.iter().any(&is_kept) {
            self.wishes.retain(is_kept);
        }
    }

    /// Whether a large message has come. From then on, the topic has a thread for such topics.
    pub fn is_large(&self) -> bool {
        self.inlet.has_been_large.load(Relaxed)
    }

    /// Adapts to the topic's present publishers, and to the size of their messages.
    pub fn examine(&mut self, node: &Node, now: Time, is_settled: bool) -> Option<Presence> {
        let publishers = match &self.publishers {
            Some(known) if is_settled && !known.is_empty() => Arc::clone(known),
            _ => node.get_publishers_info_by_topic(&self.name).ok()?.into(),
        };
        let before =
            self.publishers.replace(Arc::clone(&publishers)).map_or(0, |known| known.len());
        let made_before = self.subscriptions_made;
        let kinds = self.wishes.iter().flat_map(|wish| self.kinds(*wish, &publishers));
        let mut is_covered = true;
        for qos in kinds.collect::<Vec<_>>() {
            is_covered &= self.provide(qos, now).is_ok();
        }
        if is_covered && self.subscriptions_made == made_before {
            self.subscriptions.retain(|subscription| now < subscription.needed_at + OVERLAP);
        } else {
            for subscription in &mut self.subscriptions {
                subscription.needed_at = now;
            }
        }
        if publishers.len() > before || self.subscriptions_made > made_before {
            let is_latched = publishers.iter().any(|publisher| offer(publisher).latched)
                && self.subscriptions.iter().any(|subscription| subscription.qos.latched);
            let wait = if is_latched { HANDSHAKE } else { FIRST_MESSAGE };
            self.early_until = self.early_until.max(now + wait);
        }
        // A publisher that is shown does not prove that it is the only one, but waiting in full
        // for every silent topic would delay every start.
        let searched_at = match publishers.len() {
            0 => discovered_at(self.wished_at),
            _ => (Time::ZERO + DISCOVERY / 2).max(self.wished_at + MATCHING),
        };
        Some(Presence {
            is_there: !publishers.is_empty(),
            early_until: self.early_until.max(searched_at),
            mismatch: publishers.iter().find_map(|publisher| self.mismatch(publisher)),
        })
    }

    /// The subscriptions that suit these publishers, or whichever come first.
    fn kinds(&self, wish: Option<Qos>, publishers: &[TopicEndpointInfo]) -> Vec<Qos> {
        let with_depth = |qos: Qos| {
            let only_the_last = qos.latched || self.is_large();
            Qos { depth: if only_the_last { 1 } else { Qos::BEST_EFFORT.depth }, ..qos }
        };
        match wish {
            Some(chosen) => vec![chosen],
            None if publishers.is_empty() => {
                [Qos::RELIABLE, Qos::BEST_EFFORT].map(with_depth).into()
            }
            None => publishers.iter().map(offer).map(with_depth).collect(),
        }
    }

    /// Sees to it that there is a subscription of this QoS, on the right worker.
    fn provide(&mut self, qos: Qos, now: Time) -> Result<(), RosError> {
        let is_for_large = self.is_large();
        let fits =
            |other: &&mut QosSubscription| (other.qos, other.is_for_large) == (qos, is_for_large);
        if let Some(subscription) = self.subscriptions.iter_mut().find(fits) {
            subscription.needed_at = now;
            return Ok(());
        }
        let inlet = Arc::clone(&self.inlet);
        let number = self.subscriptions_made;
        let (worker, batch) = match &self.batch_worker {
            Some(worker) if qos.is_batched() => (worker, qos.batch),
            _ if is_for_large => (&self.large_worker, Duration::ZERO),
            _ => (&self.small_worker, Duration::ZERO),
        };
        let mut batching = Batching::new(batch);
        let receive = move |message, info| {
            batching.let_gather();
            inlet.receive(message, &info, number);
        };
        let subscription =
            Subscription::new(worker, &self.written_name, self.support, profile(qos), receive)?;
        self.subscriptions_made += 1;
        self.subscriptions.push(QosSubscription {
            qos,
            is_for_large,
            needed_at: now,
            _subscription: subscription,
        });
        Ok(())
    }

    fn mismatch(&self, publisher: &TopicEndpointInfo) -> Option<Mismatch> {
        let (node, theirs, ours) = (&publisher.node_name, &publisher.topic_type, &self.type_name);
        if *theirs != ours.to_string() {
            return Some(Mismatch::Type(format!("{node} publishes {theirs}, not {ours}")));
        }
        let offered = offer(publisher);
        let (policy, offered, asked) = self.wishes.iter().flatten().find_map(|asked| {
            if asked.reliable && !offered.reliable {
                Some(("reliability", "best_effort", "reliable"))
            } else if asked.latched && !offered.latched {
                Some(("durability", "volatile", "transient_local"))
            } else {
                None
            }
        })?;
        Some(Mismatch::Qos(format!(
            "{node} offers {policy} {offered}, but the manifest asks for {asked}"
        )))
    }
}

/// A publisher's QoS. The graph does not tell its depth.
fn offer(publisher: &TopicEndpointInfo) -> Qos {
    Qos {
        reliable: publisher.qos_profile.reliability != QoSReliabilityPolicy::BestEffort,
        latched: publisher.qos_profile.durability == QoSDurabilityPolicy::TransientLocal,
        ..Qos::LATCHED
    }
}
