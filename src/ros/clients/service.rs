//! A service client that can be left without replies for ever.
//!
//! rclrs keeps a place for each request until its reply comes, and frees it only with the client.
//! So a client with too many open requests makes way for a new one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::FutureExt;
use parking_lot::Mutex;
use rclrs::{Node, QoSProfile};

use crate::base::Value;
use crate::base::interface::TypeName;
use crate::ros::error::RosError;
use crate::ros::raw::{Client, RawMessage, Reply, ServiceSupport};

const MAX_UNANSWERED: usize = 256;

pub(crate) struct ServiceClient {
    written_name: String,
    support: ServiceSupport,
    current: Mutex<Arc<Generation>>,
    others: Mutex<OtherGenerations>,
}

struct Generation {
    client: Client,
    unanswered: Arc<AtomicUsize>,
}

#[derive(Default)]
struct OtherGenerations {
    /// It takes over once it has found the server.
    next: Option<Arc<Generation>>,
    /// Its latest requests may still be answered.
    previous: Option<Arc<Generation>>,
}

impl Generation {
    fn new(node: &Node, name: &str, support: ServiceSupport) -> Result<Arc<Self>, RosError> {
        // A burst of replies must not push the oldest out before it is taken.
        let qos = QoSProfile::services_default().keep_last(MAX_UNANSWERED as u32);
        let client = Client::new(node, name, support, qos)?;
        Ok(Arc::new(Self { client, unanswered: Arc::default() }))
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
            current: Mutex::new(Generation::new(node, name, support)?),
            others: Mutex::default(),
        }))
    }

    /// Builds a request, which takes a while if it is large.
    pub(in crate::ros) fn build(&self, request: &Value) -> Result<RawMessage, RosError> {
        Ok(RawMessage::build(&self.support.request, request)?)
    }

    /// Sends a request without waiting for the reply.
    pub(in crate::ros) fn call(&self, request: &RawMessage) -> Result<Reply, RosError> {
        let current = self.current();
        let reply = current.client.call(request)?;
        let unanswered = Arc::clone(&current.unanswered);
        unanswered.fetch_add(1, Relaxed);
        Ok(reply.inspect(move |_| _ = unanswered.fetch_sub(1, Relaxed)).boxed())
    }

    /// Asks the graph whether the server is there.
    pub fn is_ready(&self) -> bool {
        self.current().client.is_ready()
    }

    /// Takes the next step in replacing a client that has too many open requests.
    pub fn renew_if_clogged(&self, node: &Node) {
        let mut others = self.others.lock();
        if others.next.is_none() && self.current().unanswered.load(Relaxed) >= MAX_UNANSWERED {
            others.next = Generation::new(node, &self.written_name, self.support).ok();
        } else if let Some(next) = others.next.take_if(|next| next.client.is_ready()) {
            let replaced = std::mem::replace(&mut *self.current.lock(), next);
            others.previous = Some(replaced);
        }
    }

    fn current(&self) -> Arc<Generation> {
        Arc::clone(&self.current.lock())
    }
}
