//! What a loaded tree needs from ROS, and the checks that have to wait until the whole tree is known.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::binder::topic_name;
use super::frames::{self, FrameKey, transforms_slot};
use super::jobs::JobKeys;
use super::shared::SharedConstants;
use crate::base::diagnostic::MAX_REPORTS;
use crate::base::interface::{Part, Type, TypeName};
use crate::base::{Diagnostic, Diagnostics, Span, Time, Value};
use crate::goals::requests::EndpointId;
use crate::manifest::format::spec::{PeerSpec, Topic};
use crate::manifest::nodes::latch::Latches;
use crate::manifest::rules::{RuleNeeds, Rules};
use crate::manifest::serve::ServedActions;
use crate::manifest::{Manifest, Parameter, Qos, RootKeyKind};
use crate::tree::blackboard::ScopeId;
use crate::tree::{Blackboard, Input, Key, NodeId, NodeState, Slot, Tree};

/// A topic, service or action by its name as written, before remapping.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Endpoint {
    pub name: String,
    pub type_name: TypeName,
    pub qos: Option<Qos>,
    pub resource: Option<String>,
    /// Whether a run waits until this publisher has a subscriber.
    pub required: bool,
}

impl Endpoint {
    /// One with the usual QoS, and no resource.
    pub(crate) fn plain(name: String, type_name: TypeName) -> Self {
        Self { name, type_name, qos: None, resource: None, required: false }
    }

    pub(crate) fn of_topic(name: String, peer: &PeerSpec) -> Self {
        Self { qos: peer.qos, ..Self::plain(name, peer.type_name.clone()) }
    }
}

/// A topic whose latest message is kept on the root blackboard.
#[derive(Clone, Debug)]
pub(crate) struct CachedTopic {
    pub key: String,
    pub slot: Slot,
    pub endpoint: Endpoint,
    pub span: Span,
    pub max_age: Option<Duration>,
    pub required: bool,
    pub restarts: bool,
    /// The tree does well without it, so silence is no cause for a warning.
    pub optional: bool,
    /// Only rules read it, so it neither holds a run up nor brings a tick about.
    pub is_for_rules: bool,
    /// No node reads it, but an entry of `serve` does. So a message needs no tick.
    pub is_for_serving: bool,
    /// With this, the entry holds a list of so many messages at most, the latest last.
    pub history: Option<usize>,
}

impl CachedTopic {
    pub(crate) fn new(key: String, slot: Slot, endpoint: Endpoint, peer: &PeerSpec) -> Self {
        let span = peer.name.span.clone();
        Self {
            key,
            slot,
            endpoint,
            span,
            max_age: None,
            required: false,
            restarts: false,
            optional: false,
            is_for_rules: false,
            is_for_serving: false,
            history: None,
        }
    }

    pub(super) fn with_options(self, topic: &Topic) -> Self {
        let Topic { max_age, required, restarts, optional, history, .. } = *topic;
        Self { max_age, required, restarts, optional, history, ..self }
    }

    pub fn store(&self, message: Value, blackboard: &mut Blackboard, now: Time) {
        let value = match self.history.map(|count| (count, blackboard.clear(self.slot))) {
            None => message,
            Some((count, Value::List(mut list))) if list.len() == count => {
                let places = Arc::make_mut(&mut list);
                places[0] = message;
                places.rotate_left(1);
                Value::List(list)
            }
            Some((count, Value::List(old))) => {
                let kept = &old[(old.len() + 1).saturating_sub(count)..];
                Value::List(kept.iter().cloned().chain([message]).collect())
            }
            Some(_) => vec![message].into(),
        };
        blackboard.set(self.slot, value, now);
    }

    /// Takes the message away if it is too old, or else gives the first moment at which it is.
    pub fn expire(&self, blackboard: &mut Blackboard, now: Time) -> Option<Time> {
        blackboard.expire(self.slot, self.max_age?, now)
    }
}

/// The values that every run starts with.
#[derive(Debug, Default)]
pub(crate) struct EachRun(Vec<(Slot, Value)>);

impl EachRun {
    /// Writes the values, if the coming tick begins a run. A kept place keeps its keys.
    #[inline(always)]
    pub fn before_tick(&self, tree: &mut Tree, now: Time) {
        if !self.0.is_empty() && tree.state(NodeId::ROOT) != NodeState::Running {
            self.write(tree, now);
        }
    }

    #[inline(never)]
    fn write(&self, tree: &mut Tree, now: Time) {
        for (slot, value) in &self.0 {
            if !tree.belongs_to_a_place(*slot) {
                tree.blackboard_mut().set(*slot, value.clone(), now);
            }
        }
    }
}

/// All that a tree uses of its manifests.
#[derive(Debug, Default)]
pub(crate) struct Wiring {
    pub each_run: EachRun,
    pub frames: Vec<FrameKey>,
    pub jobs: JobKeys,
    pub parameters: Vec<Parameter>,
    pub rules: Rules,
    /// The endpoint of each node that has one.
    pub senders: Vec<(NodeId, EndpointId)>,
    pub served: ServedActions,
    pub topics: Vec<CachedTopic>,
    /// Servers and publishers, in the order of their [`EndpointId`]s.
    pub endpoints: IndexMap<Endpoint, Span>,
    /// For each condition, whether it has had to answer on NaN or a missing element.
    pub blind: IndexMap<String, Arc<AtomicBool>>,
    pub latches: Latches,
}

/// What nodes have asked for during a load.
#[derive(Default)]
pub(crate) struct Needs {
    /// The topics of subscriber nodes, by their entries.
    pub topics: IndexMap<Slot, CachedTopic>,
    pub endpoints: IndexMap<Endpoint, Span>,
    pub blind: IndexMap<String, Arc<AtomicBool>>,
    pub latches: Latches,
    pub served: ServedActions,
    pub(in crate::manifest) rules: RuleNeeds,
    pub senders: Vec<(NodeId, EndpointId)>,
    /// Errors for keys that no manifest declares, which stand unless something else gives a value.
    pub undeclared: IndexMap<Slot, Diagnostic>,
    /// Errors about initial values, which stand unless the tree writes others.
    pub unless_written: Vec<(Slot, Diagnostic)>,
    /// Entries that go into message fields.
    pub fits: Vec<(Key, Type, Span)>,
    pub shared: SharedConstants,
    /// For how many names that stand for nothing a near match has been sought.
    pub stray_names: usize,
}

/// A manifest that has been handed to the loader.
#[derive(Clone)]
pub(crate) struct Binding {
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) needs: Arc<Mutex<Needs>>,
}

impl Binding {
    /// Ends a load, which gave `tree` unless it failed. The binding is then ready for another.
    pub fn finish(&self, tree: Option<&Tree>, found: &mut Diagnostics) -> Wiring {
        let mut needs = std::mem::take(&mut *self.needs.lock());
        let mut errors = Vec::new();
        let Some(tree) = tree else {
            // Without the tree's writes, only a near miss of a declared name is surely wrong.
            let undeclared = needs.undeclared.into_values();
            found.extend(undeclared.filter(Diagnostic::has_suggestion));
            return Wiring::default();
        };
        let rules = Rules::bind(&self.manifest, tree, needs.rules, &mut errors);
        let mut topics = self.topics_read_by(tree, &rules, &mut errors);
        let is_unset = |slot| tree.blackboard().value(slot).is_empty();
        let undeclared = needs.undeclared.into_iter().filter(|(slot, _)| is_unset(*slot));
        let unwritten =
            undeclared.chain(needs.unless_written).filter(|(slot, _)| !tree.writes(*slot));
        errors.extend(unwritten.map(|(_, error)| error));
        for (key, of, span) in needs.fits.iter().filter(|(key, ..)| !tree.writes(key.slot)) {
            if errors.len() > MAX_REPORTS {
                break;
            }
            let fit = self.check_fit(key, of, tree.blackboard(), &mut needs.shared);
            errors.extend(fit.err().map(|why| why.at(span)));
        }
        let frames = self.frames_read_by(tree, &rules, &mut errors);
        let is_unread =
            tree.transform_call().is_none() && !frames.iter().any(|frame| tree.reads(frame.slot));
        let served_call = needs.served.transform_call.as_ref();
        let transforms = frames::transforms_topic(tree, &frames, served_call);
        topics.extend(transforms.map(|topic| CachedTopic {
            is_for_rules: is_unread && served_call.is_none(),
            is_for_serving: is_unread && served_call.is_some(),
            ..topic
        }));
        let jobs = JobKeys::of(&self.manifest, tree, &mut errors);
        found.extend(errors);
        let parameters = self.manifest.parameters().cloned().collect();
        topics.extend(needs.topics.into_values());
        let each_run = self.each_run(tree);
        Wiring {
            frames,
            jobs,
            parameters,
            rules,
            senders: needs.senders,
            each_run,
            topics,
            endpoints: needs.endpoints,
            blind: needs.blind,
            latches: needs.latches,
            served: needs.served,
        }
    }

    fn each_run(&self, tree: &Tree) -> EachRun {
        let values = self.manifest.roots.iter().filter_map(|(key, (_, root))| {
            let RootKeyKind::Value { value, each_run: true } = root else { return None };
            Some((tree.blackboard().root_slot(key)?, value.clone()))
        });
        EachRun(values.collect())
    }

    fn topics_read_by(
        &self,
        tree: &Tree,
        rules: &Rules,
        errors: &mut Vec<Diagnostic>,
    ) -> Vec<CachedTopic> {
        let topics = self.manifest.roots.iter().filter_map(|(key, (_, root))| {
            let RootKeyKind::Topic(topic) = root else { return None };
            let slot = tree.blackboard().root_slot(key);
            let slot = slot.filter(|&slot| tree.reads(slot) || rules.read(slot))?;
            let is_for_rules = !tree.reads(slot);
            let name = topic_name(&topic.peer, tree).map_err(|why| errors.push(why));
            errors.extend(self.manifest.type_of(&topic.peer, Part::Whole).err());
            let endpoint = Endpoint::of_topic(name.unwrap_or_default(), &topic.peer);
            let cached = CachedTopic::new(key.clone(), slot, endpoint, &topic.peer);
            let required = topic.required && !tree.writes(slot) && !is_for_rules;
            let restarts = topic.restarts && !is_for_rules;
            Some(CachedTopic { required, restarts, is_for_rules, ..cached.with_options(topic) })
        });
        topics.collect()
    }

    fn frames_read_by(
        &self,
        tree: &Tree,
        rules: &Rules,
        errors: &mut Vec<Diagnostic>,
    ) -> Vec<FrameKey> {
        let blackboard = tree.blackboard();
        let frames = self.manifest.roots.iter().filter_map(|(key, (_, root))| {
            let RootKeyKind::Frame(frame) = root else { return None };
            let slot =
                blackboard.root_slot(key).filter(|&slot| tree.reads(slot) || rules.read(slot))?;
            errors.extend(frames::check_names(frame, blackboard));
            let mut frame = FrameKey::new(key, slot, frame, transforms_slot(tree)?, blackboard);
            frame.spec.required &= tree.reads(slot);
            Some(frame)
        });
        frames.collect()
    }

    /// Checks an entry that the tree never writes, so that its type or value is known already.
    fn check_fit(
        &self,
        key: &Key,
        into: &Type,
        blackboard: &Blackboard,
        shared: &mut SharedConstants,
    ) -> Result<(), Diagnostic> {
        if blackboard.is_topic(key.slot) && blackboard.owner(key.slot) == ScopeId::ROOT {
            let message = self.manifest.topic_type(blackboard.key(key.slot));
            let from = message.as_ref().and_then(|message| message.at(&key.path).ok());
            return from.map_or(Ok(()), |from| into.accepts(from));
        }
        match Input::Key(key.clone()).get_as_written(blackboard) {
            Ok(Value::Empty) | Err(_) => Ok(()),
            Ok(value) => Ok(shared.fit(&value, into).map(drop)?),
        }
    }
}
