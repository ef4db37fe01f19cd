//! A service client that can be left without replies for ever.
//!
//! rclrs keeps a place for each request until its reply comes, and frees it only with the client.
//! So a client with too many open requests makes way for a new one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use futures::FutureExt;
use parking_lot::Mutex;
use rclrs::{Node, QoSProfile};

use crate::base::Value;
use crate::base::interface::TypeName;
use crate::ros::raw::{Client, Reply, ServiceSupport};

const MAX_UNANSWERED: usize = 256;

pub(crate) struct ServiceClient {
    /// After expansion and remapping.
    pub name: Arc<str>,
    pub is_bulky: bool,
    written_name: String,
    support: ServiceSupport,
    ready: AtomicBool,
    current: Mutex<Arc<Generation>>,
    others: Mutex<Others>,
}

struct Generation {
    client: Client,
    unanswered: Arc<AtomicUsize>,
}

#[derive(Default)]
struct Others {
    /// It takes over once it has found the server.
    next: Option<Arc<Generation>>,
    /// Its latest requests may still be answered.
    previous: Option<Arc<Generation>>,
}

impl Generation {
    fn new(node: &Node, name: &str, support: ServiceSupport) -> Result<Arc<Self>, String> {
        // A burst of replies must not push the oldest out before it is taken.
        let qos = QoSProfile::services_default().keep_last(MAX_UNANSWERED as u32);
        let client = Client::new(node, name, support, qos).map_err(crate::ros::cause)?;
        Ok(Arc::new(Self { client, unanswered: Arc::default() }))
    }
}

impl ServiceClient {
    /// A client of `of`, or with a `suffix` of that service of an action.
    pub fn new(node: &Node, name: &str, of: &TypeName, suffix: &str) -> Result<Arc<Self>, String> {
        let support = ServiceSupport::load(of, suffix)?;
        let first = Generation::new(node, name, support)?;
        Ok(Arc::new(Self {
            name: first.client.name().into(),
            is_bulky: support.request.description().is_bulky(),
            written_name: name.to_owned(),
            support,
            ready: AtomicBool::new(false),
            current: Mutex::new(first),
            others: Mutex::default(),
        }))
    }

    /// Sends a request without waiting.
    pub fn call(&self, request: &Value) -> Result<Reply, String> {
        let current = Arc::clone(&self.current.lock());
        let reply = current.client.call(request)?;
        let unanswered = Arc::clone(&current.unanswered);
        unanswered.fetch_add(1, Relaxed);
        Ok(reply.inspect(move |_| _ = unanswered.fetch_sub(1, Relaxed)).boxed())
    }

    /// Whether the server was there at the last [`Self::examine`].
    pub fn is_ready(&self) -> bool {
        self.ready.load(Relaxed)
    }

    /// Looks for the server and renews the client if need be. Tells whether readiness changed.
    pub fn examine(&self, node: &Node) -> bool {
        let current = Arc::clone(&self.current.lock());
        let mut others = self.others.lock();
        if others.next.is_none() && current.unanswered.load(Relaxed) >= MAX_UNANSWERED {
            others.next = Generation::new(node, &self.written_name, self.support).ok();
        } else if let Some(next) = others.next.take_if(|next| next.client.is_ready()) {
            let replaced = std::mem::replace(&mut *self.current.lock(), next);
            others.previous = Some(replaced);
        }
        let ready = current.client.is_ready();
        self.ready.swap(ready, Relaxed) != ready
    }
}
