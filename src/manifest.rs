//! Node manifests: YAML files that make tree nodes out of topics, actions and services.
//!
//! A file is read into specs, whose form is checked at once. Types, fields and names are checked
//! only when a tree uses an entry, so that an unused one needs nothing installed.

mod bind;
mod format;
mod goal_client;
mod habits;
mod includes;
mod nodes;
mod remote;
mod root;
pub(crate) mod rules;
mod serve;
mod standalone;
#[cfg(test)]
mod tests;
mod types;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use indexmap::IndexMap;
use parking_lot::Mutex;

use self::bind::binder::Binder;
pub(crate) use self::bind::binder::check_name;
pub(crate) use self::bind::frames::FrameKey;
pub(crate) use self::bind::jobs::TopicQueue;
use self::bind::wiring::Needs;
pub(crate) use self::bind::wiring::{Binding, CachedTopic, Endpoint, Wiring};
use self::format::extends::ReadEntries;
pub(crate) use self::format::keys::schema;
pub(crate) use self::format::parameter::{ElementKind, Parameter, ParameterMisfit};
pub(crate) use self::format::queue::MAX_QUEUE;
use self::format::read;
use self::format::rule::RuleSpec;
use self::format::serve::ServeSpec;
pub(crate) use self::format::spec::Qos;
use self::format::spec::{EntryKind, NodeSpec, PeerSpec};
pub use self::goal_client::{GoalClient, GoalProgress};
pub(crate) use self::habits::RequestHabits;
use self::nodes::{cancel, chooser, condition, publisher, request, scripted, subscriber};
use self::root::RootKeyKind;
use self::rules::RuleProbe;
use self::serve::ServeBinding;
pub(crate) use self::serve::{ServedAction, TreeList, ending_of};
pub(crate) use self::types::KnownTypes;
use crate::base::interface::{Describe, Length, Part, Sort, Type, TypeName};
use crate::base::yaml::YamlEntry;
use crate::base::{Diagnostic, Diagnostics, Source, Span, Value, yaml};
use crate::tree::{LoadOptions, NodeBuilder, NodeKind, NodeModel, Port, Registry};

/// Entries by name, each with the place of its name.
type Declared<T> = IndexMap<String, (Span, T)>;

/// The entries of any number of manifest files.
pub(crate) struct Manifest {
    roots: Declared<RootKeyKind>,
    nodes: Declared<NodeSpec>,
    /// An entry whose errors have been reported has no spec.
    served: Declared<Option<ServeSpec>>,
    rules: Declared<RuleSpec>,
    /// The keys of `persist`.
    persisted: IndexMap<String, Span>,
    definitions: ReadEntries,
    /// A built-in node, and one of its ports with a default.
    port_defaults: Vec<(YamlEntry, YamlEntry)>,
    sources: Vec<Arc<Source>>,
    describe: Option<Describe>,
    types: Mutex<KnownTypes>,
    /// Whether a file could not be read, and so any node or key might be one of its entries.
    is_partial: bool,
    /// Whether the types of a package that is not installed go unchecked, and are no error.
    excuses_missing_packages: AtomicBool,
}

impl Manifest {
    /// Reads `files` in order. Without `describe`, interface types and fields go unchecked.
    pub fn load(
        files: &[PathBuf],
        describe: Option<Describe>,
        found: &mut Diagnostics,
    ) -> Arc<Self> {
        Self::load_after(&[], files, describe, found)
    }

    /// The same after manifests that are built in. A file with the text of one of these is left out.
    pub fn load_after(
        built_in: &[Arc<Source>],
        files: &[PathBuf],
        describe: Option<Describe>,
        found: &mut Diagnostics,
    ) -> Arc<Self> {
        let is_built_in = |file: &Arc<Source>| built_in.iter().any(|own| own.text() == file.text());
        let files = includes::read_all(files).into_iter();
        let files = files.filter(|file| !file.as_ref().is_ok_and(is_built_in));
        Self::from_sources(built_in.iter().cloned().map(Ok).chain(files), describe, found)
    }

    pub fn from_sources(
        sources: impl IntoIterator<Item = Result<Arc<Source>, Diagnostic>>,
        describe: Option<Describe>,
        found: &mut Diagnostics,
    ) -> Arc<Self> {
        let mut manifest = Self {
            roots: Declared::new(),
            nodes: Declared::new(),
            served: Declared::new(),
            rules: Declared::new(),
            persisted: IndexMap::new(),
            definitions: ReadEntries::default(),
            port_defaults: Vec::new(),
            sources: Vec::new(),
            describe,
            types: Mutex::default(),
            is_partial: false,
            excuses_missing_packages: AtomicBool::new(false),
        };
        for source in sources {
            manifest.sources.extend(source.clone());
            match found.keep(source.and_then(|source| yaml::parse(&source))) {
                Some(document) => read::read(&document, &mut manifest, found),
                None => manifest.is_partial = true,
            }
        }
        found.extend(manifest.set_port_defaults(&mut Registry::new()));
        Arc::new(manifest)
    }

    /// Gives an error for each default that has no port.
    fn set_port_defaults(&self, registry: &mut Registry) -> Vec<Diagnostic> {
        let refusals = self.port_defaults.iter().filter_map(|(node, port)| {
            let is_set = registry.set_default(&node.key, &port.key, port.value.to_value());
            let error = || format!("no built-in node `{}` has an input `{}`", node.key, port.key);
            (!is_set).then(|| Diagnostic::error(error()).at(&port.key_span))
        });
        refusals.collect()
    }

    /// Makes the nodes, topics and initial values known to the next load of a tree.
    pub fn bind(self: &Arc<Self>, registry: &mut Registry, options: &mut LoadOptions) -> Binding {
        options.lacks_definitions |= self.is_partial;
        for (key, (_, root)) in &self.roots {
            root.add_to(key, options);
        }
        let manifest = Arc::clone(self);
        options.topic_type = Some(Arc::new(move |key| manifest.key_type(key)));
        self.set_port_defaults(registry);
        let needs = Arc::<Mutex<Needs>>::default();
        for (index, (id, (_, spec))) in self.nodes.iter().enumerate() {
            let factory =
                EntryFactory { manifest: Arc::clone(self), index, needs: Arc::clone(&needs) };
            let model = model(id, spec);
            match &spec.job {
                EntryKind::Condition(_) | EntryKind::Broken { is_condition: true } => {
                    registry.register_condition(model, factory.of(condition::build));
                }
                EntryKind::Request(_) | EntryKind::Broken { .. } => {
                    registry.register_action(model, factory.of(request::build));
                }
                EntryKind::Scripted(spec) => {
                    let is_question = spec.outputs.is_empty() && spec.running_if.is_none();
                    let leaf = if is_question { NodeKind::Condition } else { NodeKind::Action };
                    let kind = if spec.has_child { NodeKind::Decorator } else { leaf };
                    registry.register_stepwise(kind, model, factory.of(scripted::build));
                }
                EntryKind::Chooser(_) => {
                    let factory = factory.of(chooser::build);
                    registry.register_stepwise(NodeKind::Control, model, factory);
                }
                EntryKind::Cancel(_) => registry.register_action(model, factory.of(cancel::build)),
                EntryKind::Serve => {}
                EntryKind::Publisher(_) => {
                    registry.register_action(model, factory.of(publisher::build))
                }
                EntryKind::Subscriber(_) => {
                    registry.register_action(model, factory.of(subscriber::build))
                }
            }
        }
        if !self.served.is_empty() {
            let hooks = ServeBinding { manifest: Arc::clone(self), needs: Arc::clone(&needs) };
            options.serve = Some(Arc::new(hooks));
        }
        RuleProbe::add_to(options, self, &needs);
        let binding = Binding { manifest: Arc::clone(self), needs };
        options.binding = Some(Arc::new(binding.clone()));
        binding
    }

    /// The texts that it was read from, in order.
    pub fn sources(&self) -> &[Arc<Source>] {
        &self.sources
    }

    pub fn defines(&self, node: &str) -> bool {
        self.nodes.contains_key(node)
    }

    /// Where the node `id` is defined.
    pub fn definition(&self, id: &str) -> Option<&Span> {
        self.nodes.get(id).map(|(span, _)| span)
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.roots.values().filter_map(|(_, root)| match root {
            RootKeyKind::Parameter(parameter) => Some(parameter),
            _ => None,
        })
    }

    /// The type of a part of `peer`, if types can be known.
    fn type_of(&self, peer: &PeerSpec, part: Part) -> Result<Option<Type>, Diagnostic> {
        if !self.knows_type(&peer.type_name, part) && self.is_excused(peer) {
            return Ok(None);
        }
        let described = self.describe(&peer.type_name, part).transpose();
        Ok(described.map_err(|why| why.at(&peer.type_span))?.map(Type::Message))
    }

    /// The same as [`Self::topic_type`], and for a queue a list of its messages.
    pub fn key_type(&self, key: &str) -> Option<Type> {
        let (_, RootKeyKind::Queue(queue)) = self.roots.get(key)? else {
            return self.topic_type(key);
        };
        Some(Type::List(Box::new(self.type_of(&queue.peer, Part::Whole).ok()??), Length::Any))
    }

    /// The type of the topic under `key`. One that is not installed is reported when the load ends.
    pub fn topic_type(&self, key: &str) -> Option<Type> {
        match self.roots.get(key)? {
            (_, RootKeyKind::Topic(topic)) => {
                Some(topic.type_of_key(self.type_of(&topic.peer, Part::Whole).ok()??))
            }
            (_, RootKeyKind::Frame(_)) => {
                let name = TypeName::parse("geometry_msgs/PoseStamped", Sort::Message).ok()?;
                self.describe(&name, Part::Whole)?.ok().map(Type::Message)
            }
            _ => None,
        }
    }
}

/// Makes the instances of one entry.
struct EntryFactory {
    manifest: Arc<Manifest>,
    index: usize,
    needs: Arc<Mutex<Needs>>,
}

impl EntryFactory {
    fn of<T>(
        self,
        build: fn(&mut Binder) -> Option<T>,
    ) -> impl Fn(&mut NodeBuilder) -> Result<T, Diagnostics> {
        move |builder| {
            let (_, spec) = &self.manifest.nodes[self.index];
            builder.flow.waits =
                matches!(&spec.job, EntryKind::Request(request) if request.hooks.poll.is_none());
            let mut needs = self.needs.lock();
            let mut binder = Binder::new(&self.manifest, spec, builder, &mut needs);
            binder.bind_own_keys();
            let node = build(&mut binder);
            binder.finish(node)
        }
    }
}

fn model(id: &str, spec: &NodeSpec) -> NodeModel {
    let inputs = spec.ports.iter().map(|entry| match entry.value.to_value() {
        Value::Empty => Port::input(&*entry.key),
        default => Port::input(&*entry.key).default(default),
    });
    let mut outputs: Vec<_> = spec.outputs().into_iter().map(|(port, _)| port).collect();
    outputs.sort_unstable();
    outputs.dedup();
    let model = NodeModel::new(id).describe(&*spec.description);
    let model = inputs.chain(outputs.into_iter().map(Port::output)).fold(model, NodeModel::port);
    match &spec.job {
        EntryKind::Request(request) if request.peer.type_name.sort == Sort::Action => {
            model.long_running()
        }
        EntryKind::Request(request) => NodeModel { poll: request.hooks.poll, ..model },
        _ => model,
    }
}
