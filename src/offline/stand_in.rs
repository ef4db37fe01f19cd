//! The leaves that answer as a scenario says, and note their calls.

use std::sync::Arc;

use indexmap::IndexMap;

use super::scenario::{Answer, Scenario, Script};
use crate::base::{Diagnostic, Diagnostics, Span};
use crate::manifest::Manifest;
use crate::tree::load::UNKNOWN_NODE_HELP;
use crate::tree::{
    Action, Context, Direction, Input, NodeBuilder, NodeError, NodeId, NodeKind, Registry, Slot,
    Status, Tree,
};

/// Every script of a scenario, by the ID or name that it is for.
type Cast = IndexMap<Arc<str>, Role>;

struct Role {
    span: Span,
    /// Of all steps.
    scripts: Vec<Arc<[Answer]>>,
}

/// The host that a simulated tree is ticked with.
pub(super) struct Stage {
    cast: Arc<Cast>,
    /// For each role, the answers in force and how many calls there have been.
    cues: Vec<(Arc<[Answer]>, usize)>,
    /// The calls of this tick.
    pub events: Vec<Event>,
    /// Whether an action gives its inputs as its reason when it starts.
    pub tells_inputs: bool,
}

pub(super) struct Event {
    node: NodeId,
    call: &'static str,
    /// A halt has none.
    status: Option<Status>,
}

struct StandIn {
    /// The roles of its name and of its ID. The first that has answers is played.
    roles: Vec<usize>,
    is_condition: bool,
    unscripted: Status,
    inputs: Vec<(String, Input)>,
    outputs: Vec<(String, Slot)>,
}

impl Stage {
    /// Registers the stand-ins.
    pub fn set_up(
        scenario: &Scenario,
        manifest: &Manifest,
        registry: &mut Registry,
        found: &mut Diagnostics,
    ) -> Self {
        let mut cast = Cast::new();
        for Script { leaf, span, answers } in scenario.scripts() {
            let new = || Role { span: span.clone(), scripts: Vec::new() };
            cast.entry(leaf.clone()).or_insert_with(new).scripts.push(answers.clone());
        }
        let cast = Arc::new(cast);
        let is_leaf = |kind| matches!(kind, NodeKind::Action | NodeKind::Condition);
        for id in cast.keys().map(|id| &**id).chain(manifest.remote_nodes()) {
            if registry.get(id).is_some_and(|known| !is_leaf(known.model.kind)) {
                let error = Diagnostic::error(format!("`{id}` is not an action or a condition"));
                found.push(error.at(&cast[id].span));
                continue;
            }
            let cast = Arc::clone(&cast);
            registry.register_stand_in(id, move |node| Ok(StandIn::new(node, &cast)));
        }
        let cues = vec![(Arc::default(), 0); cast.len()];
        Self { cast, cues, events: Vec::new(), tells_inputs: false }
    }

    /// Warns of each script that no node of `tree` plays.
    pub fn check_cast(&self, tree: &Tree, found: &mut Diagnostics) {
        let mut idle: IndexMap<&str, &Role> =
            self.cast.iter().map(|(id, it)| (&**id, it)).collect();
        let stand_ins = || tree.nodes().filter(|it| it.is_stand_in());
        let names = || stand_ins().flat_map(|node| [node.type_id(), node.name()]);
        if !idle.is_empty() {
            names().for_each(|name| _ = idle.swap_remove(name));
        }
        found.extend(idle.into_iter().map(|(leaf, role)| {
            let help = "use a leaf's ID, or the `name` of one that is scripted or needs ROS";
            let warning = Diagnostic::warning(format!("no leaf of the tree answers as `{leaf}`"));
            warning.at(&role.span).with_help(help).suggest(leaf, names())
        }));
    }

    /// Replaces the answers of a role.
    pub fn give(&mut self, script: &Script) {
        if let Some(role) = self.cast.get_index_of(&script.leaf) {
            self.cues[role] = (script.answers.clone(), 0);
        }
    }

    /// `ID:call:STATUS`, or `ID:halt`.
    pub fn describe(event: &Event, tree: &Tree) -> String {
        let (id, call) = (tree.node(event.node).type_id(), event.call);
        event.status.map_or_else(|| format!("{id}:{call}"), |it| format!("{id}:{call}:{it}"))
    }
}

/// Adds the other way to define a node to the error about an unknown one.
pub(super) fn mention_leaves(diagnostic: Diagnostic) -> Diagnostic {
    match diagnostic.help.as_deref() {
        Some(UNKNOWN_NODE_HELP) => diagnostic.with_help(
            "pass its manifest with `--nodes`, or list it under the scenario's `leaves`",
        ),
        _ => diagnostic,
    }
}

impl StandIn {
    fn new(node: &mut NodeBuilder, cast: &Cast) -> Self {
        let is_condition = node.kind() == NodeKind::Condition;
        let roles =
            [node.name(), node.type_id()].into_iter().filter_map(|it| cast.get_index_of(it));
        let (roles, mut inputs, mut outputs): (Vec<_>, _, _) = (roles.collect(), vec![], vec![]);
        let ports = node.model.map_or(&[][..], |model| &model.ports);
        for port in ports {
            let name = port.name.clone();
            match port.direction {
                Direction::Input => inputs.push((name, node.input(&port.name))),
                Direction::Output => outputs.extend(node.output(&port.name).map(|it| (name, it))),
            }
        }
        let scripts = roles.iter().flat_map(|role| &cast[*role].scripts);
        for answer in scripts.flat_map(|answers| answers.iter()) {
            if is_condition && answer.status == Status::Running {
                let message = format!("the condition `{}` cannot be RUNNING", node.type_id());
                node.report(Diagnostic::error(message).at(&answer.span));
            }
            for entry in &answer.outputs {
                let (port, id) = (&*entry.key, node.type_id());
                let known = ports.iter().filter(|it| it.direction == Direction::Output);
                let known = known.map(|it| it.name.as_str());
                if known.clone().any(|it| it == port) || outputs.iter().any(|it| it.0 == port) {
                    continue;
                }
                if ports.is_empty() && node.attribute(port).is_some() {
                    // Only the tree says which ports this node has.
                    outputs.extend(node.output(port).map(|slot| (port.to_owned(), slot)));
                } else {
                    let error = Diagnostic::error(format!("`{id}` has no output port `{port}`"));
                    node.report(error.suggest(port, known).at(&entry.key_span));
                }
            }
        }
        let unscripted = match node.model.is_some_and(|model| model.long_running) {
            true => Status::Running,
            false => (!is_condition).into(),
        };
        Self { roles, is_condition, unscripted, inputs, outputs }
    }

    fn answer(&self, call: &'static str, cx: &mut Context) -> Result<Status, NodeError> {
        let node = cx.node();
        let stage = cx.host::<Stage>().ok_or_else(|| NodeError::new("there is no scenario"))?;
        let role = self.roles.iter().find(|role| !stage.cues[**role].0.is_empty());
        let cue = role.map(|role| {
            let (answers, calls) = &mut stage.cues[*role];
            *calls = (*calls + 1).min(answers.len());
            (Arc::clone(answers), *calls - 1)
        });
        let answer = cue.as_ref().map(|(answers, index)| &answers[*index]);
        let status = answer.map_or(self.unscripted, |answer| answer.status);
        stage.events.push(Event { node, call, status: Some(status) });
        if stage.tells_inputs && call == "start" {
            cx.set_reason(self.describe_inputs(cx));
        }
        for entry in answer.iter().flat_map(|answer| &answer.outputs) {
            if let Some((_, slot)) = self.outputs.iter().find(|(port, _)| **port == *entry.key) {
                cx.set(*slot, entry.value.to_value());
            }
        }
        Ok(status)
    }

    /// The ports that the tree gives, with their values.
    fn describe_inputs(&self, cx: &Context) -> String {
        let given =
            self.inputs.iter().filter(|it| matches!(it.1, Input::Literal(_) | Input::Key(_)));
        let described = given.map(|(port, input)| match cx.get(input) {
            Ok(value) => format!("{port} = {value}"),
            Err(_) => format!("{port} = (no value)"),
        });
        described.collect::<Vec<_>>().join(", ")
    }
}

impl Action for StandIn {
    fn on_start(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        self.answer(if self.is_condition { "tick" } else { "start" }, cx)
    }

    fn on_running(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        self.answer("running", cx)
    }

    fn on_halted(&mut self, cx: &mut Context) {
        let node = cx.node();
        if let Some(stage) = cx.host::<Stage>() {
            stage.events.push(Event { node, call: "halt", status: None });
        }
    }
}
