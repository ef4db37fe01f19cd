//! The subscriptions, publishers and clients of this tree and earlier ones.
//!
//! A new tree takes over those of the old one, which are matched already. Action clients stay
//! for good, since a goal can outlive its tree.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use rclrs::Node;

use super::driver::Handle;
use crate::base::interface::TypeName;
use crate::goals::Route;
use crate::manifest::Endpoint;
use crate::ros::clients::action_watch::Server;
use crate::ros::clients::service::ServiceClient;
use crate::ros::messages::Trigger;
use crate::ros::raw::MessageSupport;
use crate::ros::topics::publisher::TopicPublisher;
use crate::ros::topics::subscription::TopicSubscription;
use crate::ros::topics::workers::Workers;

pub(crate) struct Endpoints {
    node: Node,
    executor: Handle,
    pub workers: Workers,
    feeds: Shared<TopicSubscription>,
    services: Shared<ServiceClient>,
    outlets: Shared<TopicPublisher>,
    /// The full name of each action's name as written.
    action_names: HashMap<String, Arc<str>>,
    servers: HashMap<(Arc<str>, TypeName), Server>,
    /// When the newest subscription or publisher was made.
    pub grew_at: Instant,
}

/// Things that last as long as a tree uses them.
struct Shared<T>(HashMap<Endpoint, Weak<T>>);

impl<T> Shared<T> {
    fn get(
        &mut self,
        endpoint: &Endpoint,
        make: impl FnOnce() -> Result<Arc<T>, String>,
    ) -> Result<Arc<T>, String> {
        self.0.retain(|_, it| it.strong_count() > 0);
        let it = self.0.get(endpoint).and_then(Weak::upgrade).map_or_else(make, Ok)?;
        self.0.insert(endpoint.clone(), Arc::downgrade(&it));
        Ok(it)
    }

    fn all(&self) -> impl Iterator<Item = Arc<T>> {
        self.0.values().filter_map(Weak::upgrade)
    }
}

impl Endpoints {
    pub fn new(node: &Node, executor: &Handle) -> Self {
        Self {
            node: Arc::clone(node),
            executor: executor.clone(),
            workers: Workers::new(node, executor),
            feeds: Shared(HashMap::new()),
            services: Shared(HashMap::new()),
            outlets: Shared(HashMap::new()),
            action_names: HashMap::new(),
            servers: HashMap::new(),
            grew_at: Instant::now(),
        }
    }

    pub fn feed(&mut self, endpoint: &Endpoint) -> Result<Arc<TopicSubscription>, String> {
        self.feeds.get(endpoint, || {
            self.grew_at = Instant::now();
            let support = MessageSupport::load(&endpoint.type_name, "")?;
            let worker = self.workers.for_topic(support.description().is_bulky());
            TopicSubscription::new(endpoint.clone(), support, worker, self.executor.clone())
                .map(Arc::new)
        })
    }

    pub fn outlet(&mut self, endpoint: &Endpoint) -> Result<Arc<TopicPublisher>, String> {
        self.outlets.get(endpoint, || {
            self.grew_at = Instant::now();
            TopicPublisher::new(&self.node, endpoint).map(Arc::new)
        })
    }

    pub fn service(&mut self, endpoint: &Endpoint) -> Result<Arc<ServiceClient>, String> {
        self.services.get(endpoint, || {
            ServiceClient::new(&self.node, &endpoint.name, &endpoint.type_name, "")
        })
    }

    /// The full name of an action. rclrs has no call that expands and remaps a name, so a
    /// service client of that name is asked for its own.
    pub fn action_name(&mut self, written: &str) -> Result<Arc<str>, String> {
        if !self.action_names.contains_key(written) {
            let probe = self.node.create_client::<Trigger>(written).map_err(crate::ros::cause)?;
            self.action_names.insert(written.to_owned(), probe.service_name().into());
        }
        Ok(Arc::clone(&self.action_names[written]))
    }

    /// The route to the action server of this full name, for goals that command `resource`.
    pub fn route(
        &mut self,
        name: &Arc<str>,
        of: &TypeName,
        resource: &Arc<str>,
    ) -> Result<Route, String> {
        let key = (Arc::clone(name), of.clone());
        if !self.servers.contains_key(&key) {
            let server = Server::new(&self.node, name, of, &self.workers.goals, &self.executor)?;
            self.servers.insert(key.clone(), server);
        }
        let resource = self.executor.update(|executor| executor.dispatcher.resource(resource));
        Ok(Route { server: self.servers[&key].id, resource: resource.ok_or(crate::ros::CLOSING)? })
    }

    /// Looks at the graph for servers, and tells the executor what has changed.
    pub fn examine_servers(&mut self, now: Instant) {
        let mut news = Vec::new();
        for server in self.servers.values_mut() {
            news.extend(
                server.examine(&self.node, now).into_iter().map(|event| (server.id, event)),
            );
        }
        let changed_services = self.services.all().filter(|it| it.examine(&self.node)).count();
        if changed_services > 0 || !news.is_empty() {
            self.executor.update(|executor| {
                let ledger = &mut executor.dispatcher.link.ledger;
                news.into_iter().for_each(|(server, event)| ledger.handle(server, event));
            });
        }
    }

    /// Looks at the graph for publishers.
    pub fn examine_topics(&self, now: Instant) {
        self.feeds.all().for_each(|feed| feed.examine(&self.node, now));
    }
}
