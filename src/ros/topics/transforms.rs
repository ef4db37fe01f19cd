//! Listens to `/tf` and `/tf_static`, and hands the runner a snapshot of all frames after each message.
//!
//! Every message counts, since publishers send different frames. They are taken and stored on a
//! worker of their own, and the tick's lock is held only to swap one pointer.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use rclrs::{Node, Worker};
use rustc_hash::FxHashSet;

use super::batching::Batching;
use super::{FIRST_MESSAGE, discovered_at, profile};
use crate::base::printable::printable;
use crate::base::transforms::{FrameLink, LinkError, TransformBuffer, links_of, read_link};
use crate::base::{Time, Value};
use crate::goals::PeerId;
use crate::manifest::{Endpoint, Qos};
use crate::ros::error::RosError;
use crate::ros::names::{NameKind, NameResolver};
use crate::ros::node::DriverHandle;
use crate::ros::raw::{MessageSupport, RawMessage, Subscription};
use crate::ros::wall_time;
use crate::run::{Peer, Presence, RunInput};

const STATIC_TOPIC: &str = "/tf_static";
/// Ten times that of tf2's listener, to hold a batch.
const DEPTH: u32 = 1000;
/// How long messages gather while they only go into feedback, which is built no more often.
const BATCH: Duration = Duration::from_millis(100);
/// For how many frames a refusal is logged, once each.
const MAX_WARNINGS: usize = 100;

pub(crate) struct TransformListener {
    /// After remapping.
    topics: [Arc<str>; 2],
    _subscriptions: [Subscription; 2],
    publishers: usize,
    early_until: Time,
}

/// Where both subscriptions deliver.
struct TransformInlet {
    id: PeerId,
    driver: DriverHandle,
    /// It stays locked until its snapshot is delivered, so that snapshots keep their order.
    store: Mutex<TransformStore>,
    may_gather: AtomicBool,
}

#[derive(Default)]
struct TransformStore {
    buffer: TransformBuffer,
    /// ROS time at the last delivery.
    ros: Option<i64>,
    refused: FxHashSet<String>,
}

/// Lets whoever follows the clock reach the listener, if there is one.
#[derive(Clone, Default)]
pub(crate) struct ClockJumps(Arc<Mutex<Weak<TransformInlet>>>);

impl ClockJumps {
    /// Forgets the moving links, whose stamps now lie in the future.
    pub fn jumped_back(&self) {
        let inlet = self.0.lock().upgrade();
        if let Some(inlet) = inlet {
            let mut store = inlet.store.lock();
            store.buffer.clear_moving();
            inlet.deliver(&mut store);
        }
    }
}

impl TransformListener {
    pub(in crate::ros) fn new(
        peer: &Peer,
        endpoint: &Endpoint,
        names: &NameResolver,
        worker: &Worker<()>,
        driver: &DriverHandle,
        jumps: &ClockJumps,
    ) -> Result<Self, RosError> {
        let support = MessageSupport::load(&endpoint.type_name, "").map_err(RosError::NoTf)?;
        let inlet = Arc::new(TransformInlet {
            id: peer.id(),
            driver: driver.clone(),
            store: Mutex::default(),
            may_gather: AtomicBool::new(false),
        });
        *jumps.0.lock() = Arc::downgrade(&inlet);
        let subscribe = |topic: &str, latched: bool| {
            let inlet = Arc::clone(&inlet);
            let mut batching = Batching::new(if latched { Duration::ZERO } else { BATCH });
            let receive = move |message: RawMessage, _| {
                if inlet.may_gather.load(Relaxed) {
                    batching.let_gather();
                }
                inlet.receive(&message.into_value(), latched);
            };
            let qos = Qos { latched, depth: DEPTH, ..Qos::RELIABLE };
            Subscription::new(worker, topic, support, profile(qos), receive)
        };
        Ok(Self {
            topics: [Arc::clone(&peer.name), names.resolve(STATIC_TOPIC, NameKind::Topic)],
            _subscriptions: [subscribe(&endpoint.name, false)?, subscribe(STATIC_TOPIC, true)?],
            publishers: 0,
            early_until: discovered_at(wall_time()),
        })
    }

    pub fn examine(&mut self, node: &Node, now: Time) -> Presence {
        let count = |topic: &Arc<str>| node.count_publishers(topic).unwrap_or(0);
        let publishers = self.topics.iter().map(count).sum();
        if publishers > self.publishers {
            self.early_until = self.early_until.max(now + FIRST_MESSAGE);
        }
        self.publishers = publishers;
        Presence { is_there: publishers > 0, early_until: self.early_until, mismatch: None }
    }
}

impl TransformInlet {
    fn receive(&self, message: &Value, is_static: bool) {
        let links = links_of(message);
        let mut store = self.store.lock();
        for element in links.items() {
            if let Some(link) = read_link(&element, is_static) {
                store.insert(link);
            }
        }
        self.deliver(&mut store);
    }

    fn deliver(&self, store: &mut TransformStore) {
        let snapshot = store.buffer.to_value();
        let deliver = self.driver.update(|driver| {
            driver.apply(RunInput::Message(self.id, snapshot));
            // A simulation may run so fast that a batch would outlast a pose's greatest age.
            let may_gather = driver.has_real_clock() && driver.runner.only_feeds_feedback(self.id);
            self.may_gather.store(may_gather, Relaxed);
            driver.runner.now().ros
        });
        store.ros = deliver.flatten();
    }
}

impl TransformStore {
    fn insert(&mut self, link: FrameLink) {
        let mut outcome = self.buffer.insert(link);
        // One straggler from before a jump of the clock would otherwise shut out all that follow.
        let is_timely = |(stamp, ros): (i64, i64)| stamp.abs_diff(ros) < 1_000_000_000;
        if outcome == Err(LinkError::TooOld) && link.stamp.zip(self.ros).is_some_and(is_timely) {
            self.buffer.forget(link.child);
            outcome = self.buffer.insert(link);
        }
        if let Err(why) = outcome
            && self.refused.len() < MAX_WARNINGS
            && self.refused.insert(link.child.to_owned())
        {
            let line =
                format!("TF: `{:.100}` in `{:.100}` is ignored: {why}", link.child, link.parent);
            tracing::warn!("{}", printable(&line));
        }
    }
}
