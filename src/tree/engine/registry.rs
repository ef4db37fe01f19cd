//! The node types that trees can use.

mod stand_in;

use std::fmt;
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::custom::{TidyAction, action, condition, decorator};
use super::stepwise::{Stepwise, stepwise};
use super::{Action, Condition, Decorator, Kind, NodeBuilder, NodeModel, nodes};
use crate::base::{Diagnostics, Value};
use crate::tree::{Direction, NodeKind};

type NodeFactory = dyn Fn(&mut NodeBuilder) -> Result<Kind, Diagnostics> + Send + Sync;

pub(crate) type ActionFactory =
    dyn Fn(&mut NodeBuilder) -> Result<Box<dyn Action>, Diagnostics> + Send + Sync;

/// The node types that trees can use: the built-in ones, and those registered since.
///
/// A factory runs once for each node of its type, while a tree loads. Registering an ID again
/// replaces the earlier type.
#[derive(Clone)]
pub struct Registry {
    types: IndexMap<String, Registration, FxBuildHasher>,
}

#[derive(Clone)]
pub(crate) struct Registration {
    pub model: Arc<NodeModel>,
    pub factory: Arc<NodeFactory>,
    /// Whether the tree decides the kind of leaf and its ports, as for a scripted stand-in.
    pub is_open: bool,
    /// For an action, makes the node as it is before the engine wraps it, for a stand-in to drive.
    bare_action: Option<Arc<ActionFactory>>,
}

static REFERENCE: LazyLock<Registry> = LazyLock::new(|| Registry::of(nodes::register_reference));
static VERSION_3: LazyLock<Registry> = LazyLock::new(|| Registry::of(nodes::register_version_3));
/// These give way to any other node or tree of the same name.
static OWN: LazyLock<Registry> = LazyLock::new(|| Registry::of(nodes::register_own));

impl Registry {
    /// The nodes of BehaviorTree.CPP, the control nodes of Nav2, and `Log`, `ForEach` and the like.
    pub fn new() -> Self {
        let mut registry = REFERENCE.clone();
        nodes::register_nav2(&mut registry);
        registry
    }

    fn of(register: fn(&mut Self)) -> Self {
        let mut registry = Self { types: IndexMap::default() };
        register(&mut registry);
        registry
    }

    /// Whether `id` has a fixed meaning in every BehaviorTree.CPP file.
    pub(crate) fn is_reserved(id: &str) -> bool {
        REFERENCE.types.contains_key(id) || NodeKind::from_tag(id).is_some()
    }

    /// Adds a type of condition.
    pub fn register_condition<T: Condition + 'static>(
        &mut self,
        model: NodeModel,
        factory: impl Fn(&mut NodeBuilder) -> Result<T, Diagnostics> + Send + Sync + 'static,
    ) {
        self.insert(NodeKind::Condition, model, false, move |node| factory(node).map(condition));
    }

    /// Adds a type of action.
    pub fn register_action<T: Action + 'static>(
        &mut self,
        model: NodeModel,
        factory: impl Fn(&mut NodeBuilder) -> Result<T, Diagnostics> + Send + Sync + 'static,
    ) {
        let NodeModel { long_running, poll, .. } = model;
        let factory = Arc::new(factory);
        let shared = Arc::clone(&factory);
        let wrapped = move |node: &mut NodeBuilder| {
            let made = shared(node)?;
            Ok(match node.clean_up {
                Some(clean_up) => {
                    action(TidyAction { action: Box::new(made), clean_up }, long_running, poll)
                }
                None => action(made, long_running, poll),
            })
        };
        let bare = move |node: &mut NodeBuilder| Ok(Box::new(factory(node)?) as Box<dyn Action>);
        self.insert(NodeKind::Action, model, false, wrapped).bare_action = Some(Arc::new(bare));
    }

    /// Adds a type of decorator.
    pub fn register_decorator<T: Decorator + 'static>(
        &mut self,
        model: NodeModel,
        factory: impl Fn(&mut NodeBuilder) -> Result<T, Diagnostics> + Send + Sync + 'static,
    ) {
        self.insert(NodeKind::Decorator, model, false, move |node| factory(node).map(decorator));
    }

    pub(crate) fn register_stepwise<T: Stepwise + 'static>(
        &mut self,
        kind: NodeKind,
        model: NodeModel,
        factory: impl Fn(&mut NodeBuilder) -> Result<T, Diagnostics> + Send + Sync + 'static,
    ) {
        self.insert(kind, model, false, move |node| factory(node).map(stepwise));
    }

    /// Gives an input port another default, and tells whether there is such a port.
    pub(crate) fn set_default(&mut self, id: &str, port: &str, default: Value) -> bool {
        let Some(registration) = self.types.get_mut(id) else { return false };
        let mut ports = Arc::make_mut(&mut registration.model).ports.iter_mut();
        let input = ports.find(|other| other.name == port && other.direction == Direction::Input);
        input.map(|input| *input = input.clone().default(default)).is_some()
    }

    pub(super) fn built_in(
        &mut self,
        kind: NodeKind,
        model: NodeModel,
        factory: impl Fn(&mut NodeBuilder) -> Kind + Send + Sync + 'static,
    ) {
        let model = NodeModel { is_built_in: true, ..model };
        self.insert(kind, model, false, move |node| Ok(factory(node)));
    }

    fn insert(
        &mut self,
        kind: NodeKind,
        model: NodeModel,
        is_open: bool,
        factory: impl Fn(&mut NodeBuilder) -> Result<Kind, Diagnostics> + Send + Sync + 'static,
    ) -> &mut Registration {
        let id = model.id.clone();
        let model = Arc::new(NodeModel { kind, ..model });
        let registration =
            Registration { model, factory: Arc::new(factory), is_open, bare_action: None };
        self.types.entry(id).insert_entry(registration).into_mut()
    }

    /// Every type, in the order of registration.
    pub fn models(&self) -> impl Iterator<Item = &NodeModel> {
        let own = OWN.types.values().filter(|own| !self.types.contains_key(&own.model.id));
        self.types.values().chain(own).map(|registration| &*registration.model)
    }

    pub(crate) fn get(&self, id: &str) -> Option<&Registration> {
        self.types.get(id)
    }

    /// The type that `id` is where nothing else has that name.
    pub(crate) fn own(id: &str) -> Option<&'static Registration> {
        OWN.get(id)
    }

    /// The type that only a version 3 file may call `id`.
    pub(crate) fn version_3(id: &str) -> Option<&'static Registration> {
        match id {
            "RetryUntilSuccesful" => REFERENCE.get("RetryUntilSuccessful"),
            _ => VERSION_3.get(id),
        }
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.types.keys()).finish()
    }
}
