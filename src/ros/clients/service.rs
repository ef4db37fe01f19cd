//! A service client that can be left without replies for ever.
//!
//! rclrs keeps a place for each request until its reply comes, and frees it only with the client.
//! So a client with too many open requests makes way for a new one. So does one whose requests
//! turn out to be large, since Cyclone DDS keeps as many of them as the client's QoS is deep.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::FutureExt;
use parking_lot::Mutex;
use rclrs::{Node, QoSProfile};

use crate::base::Value;
use crate::base::interface::TypeName;
use crate::ros::error::RosError;
use crate::ros::raw::{Client, FutureResponse, RawMessage, ServiceSupport};

const MAX_UNANSWERED: usize = 256;
/// The depth of every default server, which drops what is beyond that anyway.
const LEAST_DEPTH: usize = 10;
/// About how many bytes of sent requests the middleware may keep.
const HISTORY_BYTES: usize = 1 << 20;

pub(crate) struct ServiceClient {
    written_name: String,
    support: ServiceSupport,
    current: Mutex<Arc<Generation>>,
    others: Mutex<OtherGenerations>,
}

struct Generation {
    client: Client,
    /// Of the requests and of the replies. A burst of replies must not push the oldest out.
    depth: usize,
    unanswered: Arc<AtomicUsize>,
    calls: AtomicUsize,
    bytes: AtomicUsize,
}

#[derive(Default)]
struct OtherGenerations {
    /// It takes over once it has found the server.
    next: Option<Arc<Generation>>,
    /// Its latest requests may still be answered.
    previous: Option<Arc<Generation>>,
}

impl Generation {
    fn new(
        node: &Node,
        name: &str,
        support: ServiceSupport,
        depth: usize,
    ) -> Result<Arc<Self>, RosError> {
        let qos = QoSProfile::services_default().keep_last(depth as u32);
        let client = Client::new(node, name, support, qos)?;
        Ok(Arc::new(Self {
            client,
            depth,
            unanswered: Arc::default(),
            calls: 0.into(),
            bytes: 0.into(),
        }))
    }

    /// The depth for the client that should take this one's place, if one should.
    fn successor_depth(&self) -> Option<usize> {
        let bytes = self.bytes.load(Relaxed);
        let mean = bytes / self.calls.load(Relaxed).max(1);
        let fitting = (HISTORY_BYTES / mean.max(1)).clamp(LEAST_DEPTH, self.depth);
        let is_too_deep = bytes > HISTORY_BYTES && 2 * fitting <= self.depth;
        (is_too_deep || self.unanswered.load(Relaxed) >= MAX_UNANSWERED).then_some(fitting)
    }
}

impl ServiceClient {
    /// A client of `of`, or with a `suffix` of that service of an action.
    pub fn new(
        node: &Node,
        name: &str,
        of: &TypeName,
        suffix: &str,
    ) -> Result<Arc<Self>, RosError> {
        let support = ServiceSupport::load(of, suffix)?;
        Ok(Arc::new(Self {
            written_name: name.to_owned(),
            support,
            current: Mutex::new(Generation::new(node, name, support, MAX_UNANSWERED)?),
            others: Mutex::default(),
        }))
    }

    /// Builds a request, which takes a while if it is large.
    pub(in crate::ros) fn build(&self, request: &Value) -> Result<RawMessage, RosError> {
        Ok(RawMessage::build(&self.support.request, request)?)
    }

    /// Sends a request without waiting for the reply.
    pub(in crate::ros) fn call(&self, request: &RawMessage) -> Result<FutureResponse, RosError> {
        let current = self.current();
        let reply = current.client.call(request)?;
        current.calls.fetch_add(1, Relaxed);
        current.bytes.fetch_add(request.weight(), Relaxed);
        let unanswered = Arc::clone(&current.unanswered);
        unanswered.fetch_add(1, Relaxed);
        Ok(reply.inspect(move |_| _ = unanswered.fetch_sub(1, Relaxed)).boxed())
    }

    /// Asks the graph whether the server is there.
    pub fn is_ready(&self) -> bool {
        self.current().client.is_ready()
    }

    /// Takes the next step in replacing a client that holds too much.
    pub fn renew_if_clogged(&self, node: &Node) {
        let mut others = self.others.lock();
        if others.next.is_none()
            && let Some(depth) = self.current().successor_depth()
        {
            others.next = Generation::new(node, &self.written_name, self.support, depth).ok();
        } else if let Some(next) = others.next.take_if(|next| next.client.is_ready()) {
            let replaced = std::mem::replace(&mut *self.current.lock(), next);
            others.previous = Some(replaced);
        }
    }

    fn current(&self) -> Arc<Generation> {
        Arc::clone(&self.current.lock())
    }
}
