//! The subscriptions, publishers and clients, which outlive the trees that use them.
//!
//! A new tree takes over those of the old one, which are matched already. What no tree uses is
//! dropped, except an action that may still have a goal of ours, and the last few topics: a tree
//! that comes back must not find an emergency forgotten.

mod watch;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use indexmap::IndexMap;
use rclrs::{IntoPrimitiveOptions, Node, WorkerSubscription};

use super::DriverHandle;
use super::effects::Recipient;
use crate::base::interface::{Sort, TypeName};
use crate::goals::{Record, ServerId};
use crate::manifest::{Endpoint, Qos};
use crate::ros::clients::{ActionClient, ActionWatch, ServiceClient};
use crate::ros::error::RosError;
use crate::ros::messages::ClockMessage;
use crate::ros::names::{NameKind, NameResolver};
use crate::ros::raw::RawService;
use crate::ros::threads::Workers;
use crate::ros::topics::{
    ClockJumps, PublisherWatch, TopicPublisher, TopicSubscription, TransformListener,
    offer_as_topic,
};
use crate::ros::wall_time;
use crate::run::{Peer, PeerRole, Presence, RunInput};

/// On how many servers the goals of earlier processes are looked for.
const MAX_INHERITED_SERVERS: usize = 1024;

/// Keeps an entity for as long as it lives. A subscription's lease says which QoS it asks for.
pub(super) type Lease = Arc<Option<Qos>>;

/// What makes two uses one entity.
#[derive(Clone, PartialEq, Eq, Hash)]
struct EntityKey {
    role: PeerRole,
    name: Arc<str>,
    /// An action goes by its name alone.
    type_name: Option<TypeName>,
    /// Only a publisher has one.
    qos: Option<Qos>,
}

enum Entity {
    Subscription(Box<TopicSubscription>),
    Transforms(TransformListener),
    /// A service whose requests the tree reads as a topic.
    Requests {
        _service: RawService,
    },
    Publisher(PublisherWatch),
    Service(Arc<ServiceClient>),
    Action(ActionWatch),
}

struct HeldEntity {
    peer: Peer,
    entity: Entity,
    /// One for each QoS. It is in use while somebody else has it too.
    leases: Vec<Lease>,
    /// As the runner was last told.
    presence: Presence,
}

pub(super) struct Endpoints {
    node: Node,
    names: NameResolver,
    driver: DriverHandle,
    workers: Workers,
    /// The one that was asked for last comes last.
    entities: IndexMap<EntityKey, HeldEntity>,
    peers_numbered: usize,
    warnings: Vec<String>,
    /// The one of them that is about other executors of this name.
    namesakes: Option<String>,
    jumps: ClockJumps,
    clock: Option<WorkerSubscription<ClockMessage, ()>>,
}

impl Endpoints {
    pub fn new(node: &Node, names: NameResolver, driver: &DriverHandle) -> Self {
        Self {
            node: Arc::clone(node),
            names,
            driver: driver.clone(),
            workers: Workers::new(node, driver),
            entities: IndexMap::new(),
            peers_numbered: 0,
            warnings: Vec::new(),
            namesakes: None,
            jumps: ClockJumps::default(),
            clock: None,
        }
    }

    pub fn node(&self) -> Node {
        Arc::clone(&self.node)
    }

    /// The name of an action, after expansion and remapping.
    pub fn action_name(&self, action: &str) -> Arc<str> {
        self.names.resolve(action, NameKind::Service)
    }

    /// Feeds the driver's clock from `/clock`.
    pub fn follow_clock(&mut self) -> Result<(), RosError> {
        let driver = self.driver.clone();
        let jumps = self.jumps.clone();
        let latest = AtomicI64::new(i64::MIN);
        let on_clock = move |_: &mut (), ClockMessage { clock }: ClockMessage| {
            let ros = i64::from(clock.sec) * 1_000_000_000 + i64::from(clock.nanosec);
            if ros < latest.swap(ros, Relaxed) {
                jumps.jumped_back();
            }
            driver.update(|driver| driver.set_sim_time(ros));
        };
        let options = "/clock".qos(rclrs::QOS_PROFILE_CLOCK);
        self.clock = Some(self.workers.topics.assign().create_subscription(options, on_clock)?);
        Ok(())
    }

    /// Has the ledger cancel the goals that dead processes left, whatever their types were.
    pub fn inherit(&mut self, record: Record) {
        let addresses = record.goals.values().chain(&record.routes);
        let names: BTreeSet<_> = addresses.map(|address| Arc::clone(&address.server)).collect();
        let names = names.into_iter().take(MAX_INHERITED_SERVERS);
        let peers: Vec<_> = names.map(|name| self.new_peer(name)).collect();
        // The ledger has to know the old ids before it hears a status.
        self.driver.update(|driver| {
            for peer in &peers {
                driver.apply(RunInput::AddServer(ServerId(peer.number), Arc::clone(&peer.name)));
            }
            driver.apply(RunInput::Inherit(record));
        });
        for peer in peers {
            match self.new_action(&peer) {
                Ok(entity) => {
                    let name = Arc::clone(&peer.name);
                    let key =
                        EntityKey { role: PeerRole::Action, name, type_name: None, qos: None };
                    self.hold(key, peer, entity);
                }
                Err(why) => tracing::warn!("Cannot look for old goals on {}: {why}", peer.name),
            }
        }
    }

    /// Finds or makes the entity for `endpoint`.
    pub fn connect(
        &mut self,
        role: PeerRole,
        endpoint: &Endpoint,
    ) -> Result<(Peer, Lease), RosError> {
        let kind = match endpoint.type_name.sort {
            Sort::Message => NameKind::Topic,
            Sort::Service | Sort::Action => NameKind::Service,
        };
        let key = EntityKey {
            role,
            name: self.names.resolve(&endpoint.name, kind),
            type_name: (role != PeerRole::Action).then(|| endpoint.type_name.clone()),
            qos: endpoint.qos.filter(|_| role == PeerRole::Publisher),
        };
        if !self.entities.contains_key(&key) {
            // The middleware has one type for each name.
            self.drop_unused(|other, _| other.name == key.name && other.type_name != key.type_name);
            let peer = self.new_peer(Arc::clone(&key.name));
            let entity = self.new_entity(role, &peer, endpoint)?;
            self.hold(key.clone(), peer, entity);
        }
        let last = self.entities.len() - 1;
        self.entities.move_index(self.entities.get_index_of(&key).unwrap_or(last), last);
        let held = &mut self.entities[last];
        match &mut held.entity {
            Entity::Subscription(subscription) => {
                subscription.wish(endpoint.qos, &mut self.workers, wall_time())?
            }
            Entity::Action(ActionWatch { client, .. }) => {
                client.use_type(&endpoint.type_name, &self.node, &self.driver)?;
            }
            _ => {}
        }
        Ok((held.peer.clone(), held.lease(endpoint.qos)))
    }

    fn new_peer(&mut self, name: Arc<str>) -> Peer {
        self.peers_numbered += 1;
        Peer { number: self.peers_numbered, name }
    }

    fn new_entity(
        &mut self,
        role: PeerRole,
        peer: &Peer,
        endpoint: &Endpoint,
    ) -> Result<Entity, RosError> {
        Ok(match role {
            PeerRole::Subscription if endpoint.type_name.sort == Sort::Service => {
                let service = offer_as_topic(&self.node, peer.id(), endpoint, &self.driver)?;
                Entity::Requests { _service: service }
            }
            PeerRole::Subscription | PeerRole::Queue => {
                let topic =
                    TopicSubscription::new(role, peer, endpoint, &mut self.workers, &self.driver)?;
                Entity::Subscription(Box::new(topic))
            }
            PeerRole::Transforms => {
                let worker = self.workers.transforms.assign();
                let Self { names, driver, jumps, .. } = self;
                Entity::Transforms(TransformListener::new(
                    peer, endpoint, names, &worker, driver, jumps,
                )?)
            }
            PeerRole::Publisher => {
                let publisher = TopicPublisher::new(&self.node, &peer.name, endpoint)?;
                Entity::Publisher(PublisherWatch::new(Arc::new(publisher), wall_time()))
            }
            PeerRole::Service => Entity::Service(ServiceClient::new(
                &self.node,
                &endpoint.name,
                &endpoint.type_name,
                "",
            )?),
            PeerRole::Action => {
                let server = ServerId(peer.number);
                self.driver.apply(RunInput::AddServer(server, Arc::clone(&peer.name)));
                self.new_action(peer)
                    .inspect_err(|_| self.driver.apply(RunInput::ForgetServer(server)))?
            }
        })
    }

    fn new_action(&mut self, peer: &Peer) -> Result<Entity, RosError> {
        let server = ServerId(peer.number);
        let client = ActionClient::new(
            server,
            &peer.name,
            &self.node,
            self.workers.goals.assign(),
            &self.driver,
        )?;
        Ok(Entity::Action(ActionWatch::new(Arc::new(client))))
    }

    /// Keeps a new entity, and lets the driver send to it.
    fn hold(&mut self, key: EntityKey, peer: Peer, entity: Entity) {
        let recipient = match &entity {
            Entity::Subscription(_) | Entity::Transforms(_) | Entity::Requests { .. } => None,
            Entity::Publisher(watch) => {
                Some(Recipient::Publisher(Arc::downgrade(&watch.publisher)))
            }
            Entity::Service(client) => Some(Recipient::Service(Arc::downgrade(client))),
            Entity::Action(watch) => Some(Recipient::Action(Arc::downgrade(&watch.client))),
        };
        if let Some(recipient) = recipient {
            self.driver.update(|driver| driver.sender.recipients.insert(peer.number, recipient));
        }
        let held = HeldEntity { peer, entity, leases: Vec::new(), presence: Presence::default() };
        self.entities.insert(key, held);
    }

    /// Drops those entities without a lease that `is_chosen` picks, unless the ledger needs them.
    fn drop_unused(&mut self, mut is_chosen: impl FnMut(&EntityKey, &HeldEntity) -> bool) {
        self.entities.retain(|key, held| {
            if held.is_in_use() || !is_chosen(key, held) {
                return true;
            }
            let server = ServerId(held.peer.number);
            let is_needed = self.driver.update(|driver| {
                if key.role != PeerRole::Action {
                    driver.apply(RunInput::ForgetPeer(held.peer.id()));
                } else if driver.runner.requests().ledger.needs(server) {
                    return true;
                } else {
                    driver.apply(RunInput::ForgetServer(server));
                }
                driver.sender.recipients.remove(&held.peer.number);
                false
            });
            is_needed.unwrap_or(true)
        });
    }
}

impl HeldEntity {
    fn lease(&mut self, qos: Option<Qos>) -> Lease {
        self.leases.retain(|lease| Arc::strong_count(lease) > 1);
        let known = self.leases.iter().find(|lease| ***lease == qos).cloned();
        known.unwrap_or_else(|| {
            let lease = Arc::new(qos);
            self.leases.push(Arc::clone(&lease));
            lease
        })
    }

    fn is_in_use(&self) -> bool {
        self.leases.iter().any(|lease| Arc::strong_count(lease) > 1)
    }
}
