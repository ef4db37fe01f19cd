//! A loaded tree, with the topics and servers that it is connected to.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::peers::Peers;
use super::{Judge, Now, Recipe};
use crate::base::interface::{MessageType, Sort};
use crate::base::value::FieldSet;
use crate::base::{Diagnostic, Diagnostics, Source, Span, State, StateVisitor, Time, Value};
use crate::goals::requests::{Connection, Target};
use crate::goals::served::GoalTree;
use crate::goals::{Address, Ledger, PeerId, ServerId};
use crate::manifest::{CachedTopic, Endpoint, FrameKey, Manifest, TopicQueue, Wiring};
use crate::tree::{Blackboard, LoadOptions, Registry, Tree};

/// A goal's tree, or with `None` the main one.
pub(crate) type ProgramPlace = Option<GoalTree>;

pub(crate) struct Program {
    pub recipe: Arc<Recipe>,
    pub tree: Tree,
    pub wiring: Wiring,
    pub judge: Judge,
    /// In the order of the wiring's topics.
    topics: Vec<Peer>,
    /// In the order of the wiring's queues.
    queues: Vec<Peer>,
    /// In the order of the wiring's endpoints.
    endpoints: Vec<Peer>,
    /// In the same order.
    reply_types: Vec<Option<Arc<MessageType>>>,
}

/// What a driver has connected a name to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Peer {
    /// That of its [`PeerId`], or for an action of its [`ServerId`].
    pub number: usize,
    /// After expansion and remapping.
    pub name: Arc<str>,
}

/// What a tree does with an endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum PeerRole {
    Subscription,
    /// A subscription that loses no message.
    Queue,
    /// `/tf`, together with `/tf_static`.
    Transforms,
    Publisher,
    Service,
    Action,
}

impl Peer {
    pub fn id(&self) -> PeerId {
        PeerId(self.number)
    }
}

impl Program {
    /// Loads the tree in `source` with the nodes of `manifest`. There is a program if the tree
    /// could be built, but it must not run if `found` has errors.
    ///
    /// `adapt` sees the node types once the manifest's are among them, and may replace some.
    pub fn load(
        source: &Arc<Source>,
        manifest: &Arc<Manifest>,
        mut registry: Registry,
        mut options: LoadOptions,
        adapt: impl FnOnce(&mut Registry, &mut LoadOptions, &mut Diagnostics),
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let binding = manifest.bind(&mut registry, &mut options);
        adapt(&mut registry, &mut options, found);
        let (tree, diagnostics) = match Tree::load(source, &registry, &options) {
            Ok((tree, warnings)) => (Some(tree), warnings),
            Err(errors) => (None, errors),
        };
        found.extend(diagnostics);
        let wiring = binding.finish(tree.as_ref(), found);
        let endpoints = wiring.endpoints.keys();
        let reply_types =
            endpoints.map(|endpoint| manifest.reply_type(&endpoint.type_name)).collect();
        let tree = tree?;
        let mut program = Self {
            recipe: Arc::new(Recipe::of(&tree, source, manifest, &options)),
            tree,
            wiring,
            judge: Judge::default(),
            reply_types,
            topics: Vec::new(),
            queues: Vec::new(),
            endpoints: Vec::new(),
        };
        program.remember_fresh();
        Some(program)
    }

    /// Asks `connect` for the peer of each topic and endpoint, as a runner needs them.
    pub fn connect<E: fmt::Display>(
        &mut self,
        mut connect: impl FnMut(PeerRole, &Endpoint) -> Result<Peer, E>,
    ) -> Result<(), Diagnostics> {
        let mut found = Diagnostics::default();
        let peers = &mut Arc::make_mut(&mut self.recipe).peers;
        let mut peer = |role, endpoint: &Endpoint, span: &Span| {
            let refusal = |why| Diagnostic::error(format!("cannot use `{}`: {why}", endpoint.name));
            let peer = found.keep(connect(role, endpoint).map_err(|why| refusal(why).at(span)))?;
            peers.push((role, endpoint.name.clone(), peer.clone()));
            Some(peer)
        };
        self.topics = (self.wiring.topics.iter())
            .filter_map(|topic| {
                let role = if topic.is_transforms() {
                    PeerRole::Transforms
                } else {
                    PeerRole::Subscription
                };
                peer(role, &topic.endpoint, &topic.span)
            })
            .collect();
        self.queues = (self.wiring.jobs.queues.iter())
            .filter_map(|queue| peer(PeerRole::Queue, &queue.endpoint, &queue.span))
            .collect();
        self.endpoints = (self.wiring.endpoints.iter())
            .filter_map(|(endpoint, span)| peer(role_of(endpoint), endpoint, span))
            .collect();
        if found.has_errors() { Err(found) } else { Ok(()) }
    }

    /// The topics that the tree reads.
    pub fn topics(&self) -> impl Iterator<Item = (&CachedTopic, &Peer)> {
        self.wiring.topics.iter().zip(&self.topics)
    }

    /// What it may read of the messages of `topic`.
    pub fn fields_read(&self, topic: &CachedTopic) -> FieldSet {
        let mut fields = match topic.is_for_rules {
            true => FieldSet::NONE,
            false => self.tree.parts_read(topic.slot),
        };
        for key in self.wiring.rules.reads().iter().filter(|key| key.slot == topic.slot) {
            fields.add(&key.path);
        }
        // The entry is then a list of messages.
        if topic.history.is_some() {
            fields.add(&[]);
        }
        fields
    }

    /// The queues that the tree uses.
    pub fn queues(&self) -> impl Iterator<Item = (&TopicQueue, &Peer)> {
        self.wiring.jobs.queues.iter().zip(&self.queues)
    }

    pub(super) fn queues_mut(
        &mut self,
    ) -> (&mut Blackboard, impl Iterator<Item = (&TopicQueue, &Peer)>) {
        (self.tree.blackboard_mut(), self.wiring.jobs.queues.iter().zip(&self.queues))
    }

    /// Whether anything of it is to outlive the process.
    pub fn persists(&self) -> bool {
        !self.wiring.jobs.persisted.is_empty() || !self.tree.persisted_parts().is_empty()
    }

    /// The actions, services and publishers of one role.
    pub fn endpoints(&self, role: PeerRole) -> impl Iterator<Item = (&Endpoint, &Peer)> {
        let endpoints = self.wiring.endpoints.keys().zip(&self.endpoints);
        endpoints.filter(move |(endpoint, _)| role_of(endpoint) == role)
    }

    /// Where its goals go.
    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        self.endpoints(PeerRole::Action).map(|(endpoint, peer)| address(endpoint, peer))
    }

    /// What each endpoint leads to, with the actions' routes made known to `ledger`.
    pub(super) fn connections(&self, ledger: &mut Ledger) -> Vec<Connection> {
        let connection = |((endpoint, peer), reply_type): ((&Endpoint, &Peer), &Option<_>)| {
            let target = match endpoint.type_name.sort {
                Sort::Action => {
                    Target::Action(ledger.route(ServerId(peer.number), &address(endpoint, peer)))
                }
                Sort::Service => Target::Service(peer.id()),
                Sort::Message => Target::Publisher(peer.id()),
            };
            Connection { target, name: Arc::clone(&peer.name), reply_type: reply_type.clone() }
        };
        self.wiring
            .endpoints
            .keys()
            .zip(&self.endpoints)
            .zip(&self.reply_types)
            .map(connection)
            .collect()
    }

    /// Puts the messages that came before this tree on its blackboard.
    pub(super) fn take_over_messages(&mut self, peers: &mut Peers) {
        for (topic, peer) in self.wiring.topics.iter().zip(&self.topics) {
            if let Some((message, stamp)) = peers.entry(peer.id()).latest.clone() {
                topic.store(message, self.tree.blackboard_mut(), stamp);
            }
        }
    }

    /// The topics that hold the messages of `peer`, with the tree to write them to.
    pub(super) fn readers(
        &mut self,
        peer: PeerId,
    ) -> (&mut Tree, impl Iterator<Item = &CachedTopic>) {
        let topics = self.wiring.topics.iter().zip(&self.topics);
        let readers = topics.filter(move |(_, other)| other.id() == peer);
        (&mut self.tree, readers.map(|(topic, _)| topic))
    }

    /// Writes those of `values` that suit a parameter of this tree's manifests.
    pub(super) fn set_parameters<'v>(
        &mut self,
        values: impl IntoIterator<Item = (&'v String, &'v Value)>,
        now: Time,
    ) {
        let blackboard = self.tree.blackboard_mut();
        for (name, value) in values {
            let parameter = self.wiring.parameters.iter().find(|parameter| parameter.name == *name);
            let fitted = parameter.and_then(|parameter| parameter.fit(value).ok());
            if let Some((slot, value)) = blackboard.root_slot(name).zip(fitted) {
                blackboard.set(slot, value, now);
            }
        }
    }

    /// Brings the tree's clock and frames up to date, and takes stale data away. Returns when more
    /// will be stale.
    #[inline(always)]
    pub(super) fn refresh(&mut self, now: &Now) -> Option<Time> {
        self.tree.set_ros_time(now.tree, Time(now.ros.unwrap_or(0)));
        // Frames come from a topic.
        if self.wiring.topics.is_empty() { None } else { self.refresh_data(now) }
    }

    #[inline(never)]
    fn refresh_data(&mut self, now: &Now) -> Option<Time> {
        let blackboard = self.tree.blackboard_mut();
        let topics = self.wiring.topics.iter();
        let stale_at = topics.filter_map(|topic| topic.expire(blackboard, now.tree)).min();
        let frames = self.wiring.frames.iter_mut();
        let frames = frames.filter_map(|frame| frame.update(blackboard, now.tree, now.ros?));
        frames.chain(stale_at).min()
    }

    fn silent_frames(&self) -> impl Iterator<Item = &FrameKey> {
        self.wiring
            .frames
            .iter()
            .filter(|frame| self.tree.blackboard().value(frame.slot).is_empty())
    }

    fn silent_topics(&self) -> impl Iterator<Item = (&CachedTopic, &Peer)> {
        self.topics().filter(|(topic, _)| {
            self.tree.blackboard().value(topic.slot).is_empty()
                || (self.silent_frames().next().is_some() && topic.is_transforms())
        })
    }

    /// What is `required` and not there.
    pub(super) fn missing(&self, peers: &Peers) -> Vec<String> {
        let topics = self.silent_topics().filter(|(topic, _)| topic.required);
        let publishers = self
            .endpoints(PeerRole::Publisher)
            .filter(|(endpoint, peer)| endpoint.required && !peers.presence(peer.id()).is_there);
        let topics = topics.map(|(_, peer)| peer.name.to_string());
        let frames = self.silent_frames().filter(|frame| frame.spec.required);
        topics
            .chain(frames.map(FrameKey::to_string))
            .chain(publishers.map(|(_, peer)| format!("a subscriber to {}", peer.name)))
            .collect()
    }

    /// Until when a first tick might miss data, or publish to nobody, only for being early.
    pub(super) fn early_until(&self, peers: &Peers) -> Option<Time> {
        let topics = self.silent_topics().filter_map(|(topic, peer)| {
            let presence = peers.presence(peer.id());
            ((presence.is_there || !topic.optional) && !topic.is_for_rules).then_some(presence)
        });
        let publishers = self.endpoints(PeerRole::Publisher);
        let publishers = publishers.map(|(_, peer)| peers.presence(peer.id()));
        topics.chain(publishers).map(|presence| presence.early_until).max()
    }
}

impl State for Program {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.field(&mut self.tree);
        for frame in &mut self.wiring.frames {
            visitor.unhashed(|visitor| visitor.field(frame));
        }
        if !self.wiring.rules.all.is_empty() {
            visitor.field(&mut self.wiring.rules);
            visitor.field(&mut self.judge);
        }
    }
}

fn role_of(endpoint: &Endpoint) -> PeerRole {
    match endpoint.type_name.sort {
        Sort::Action => PeerRole::Action,
        Sort::Service => PeerRole::Service,
        Sort::Message => PeerRole::Publisher,
    }
}

fn address(endpoint: &Endpoint, server: &Peer) -> Address {
    Address {
        server: Arc::clone(&server.name),
        type_name: endpoint.type_name.to_string().into(),
        resource: endpoint.resource.as_deref().map_or(Arc::clone(&server.name), Arc::from),
    }
}
