//! What a simulation shares with its stand-ins: the answers in force, and the model servers.

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::answer::{LeafScript, ScriptedAnswer};
use super::scenario::Scenario;
use super::servers::ModelServers;
use super::stand_in::StandIn;
use crate::base::{Diagnostic, Diagnostics, Span, Time};
use crate::manifest::Manifest;
use crate::tree::{NodeId, NodeKind, Registry, Slot, Status, Tree};

pub(super) type SharedStage = Arc<Mutex<Stage>>;

#[derive(Default)]
pub(super) struct Stage {
    /// By the ID or name that they are for.
    pub roles: IndexMap<Arc<str>, Role>,
    pub servers: ModelServers,
    /// The calls of this tick.
    pub calls: Vec<LeafCall>,
    /// The answers that nodes have taken, and that are not due yet.
    pub waiting: FxHashMap<NodeId, Cue>,
    /// The entries that stand-ins would have written, had the scenario said with what.
    pub left_out: FxHashSet<Slot>,
    /// Whether a start notes the values of its ports.
    pub tells_inputs: bool,
}

pub(super) struct Role {
    span: Span,
    /// Of all steps.
    pub all_answers: Vec<Arc<ScriptedAnswer>>,
    in_force: Vec<Arc<ScriptedAnswer>>,
    taken: usize,
}

/// An answer that a node has taken.
#[derive(Clone)]
pub(super) struct Cue {
    pub answer: Arc<ScriptedAnswer>,
    pub taken_at: Time,
    /// The roles of the node, a new list for any of which takes the answer back.
    pub roles: Arc<[usize]>,
}

pub(super) struct LeafCall {
    pub node: NodeId,
    pub method: &'static str,
    /// A halt has none.
    pub status: Option<Status>,
    pub inputs: String,
}

impl LeafCall {
    /// `ID:method:STATUS`, or `ID:halt`.
    pub fn describe(&self, tree: &Tree) -> String {
        let id = tree.node(self.node).type_id();
        match self.status {
            Some(status) => format!("{id}:{}:{status}", self.method),
            None => format!("{id}:{}", self.method),
        }
    }
}

/// Registers a stand-in for each scripted node, and for each that talks to ROS.
pub(super) fn cast(
    stage: &SharedStage,
    scenario: &Scenario,
    manifest: &Arc<Manifest>,
    registry: &mut Registry,
    found: &mut Diagnostics,
) {
    let mut roles = IndexMap::<Arc<str>, Role>::new();
    let mut aliases = Vec::new();
    for script in scenario.changes().flat_map(|changes| &changes.leaves) {
        let is_leaf = |kind| matches!(kind, NodeKind::Action | NodeKind::Condition);
        if registry.get(&script.leaf).is_some_and(|known| !is_leaf(known.model.kind)) {
            let error =
                Diagnostic::error(format!("`{}` is not an action or a condition", script.leaf));
            found.push(
                error
                    .at(&script.span)
                    .with_help("a node with children can be scripted only if nothing defines it"),
            );
        } else if let Some(like) = &script.like {
            aliases.push((&script.leaf, like));
        } else {
            let role = roles.entry(script.leaf.clone()).or_insert_with(|| Role {
                span: script.span.clone(),
                all_answers: Vec::new(),
                in_force: Vec::new(),
                taken: 0,
            });
            role.all_answers.extend(script.answers.iter().cloned());
        }
    }
    let scripted = roles.keys().map(|id| &**id);
    let remote = manifest.remote_nodes().filter(|id| !roles.contains_key(*id));
    for id in scripted.chain(remote) {
        let stage = Arc::clone(stage);
        let manifest = Arc::clone(manifest);
        registry.register_stand_in(id, move |node, original| {
            StandIn::new(node, original, &manifest, &stage)
        });
    }
    for (id, like) in aliases {
        let original = like.text().unwrap_or_default().trim();
        if !registry.register_alias(id, original) {
            let error = like.expected("a built-in control node or decorator");
            found.push(error.suggest(original, registry.models().map(|model| &model.id)));
        }
    }
    // A later tree joins in the roles as they stand.
    let mut stage = stage.lock();
    if stage.roles.is_empty() {
        stage.roles = roles;
    }
}

impl Stage {
    /// Warns of each script that no node of `trees` plays.
    pub fn check_cast(&self, trees: &[&Tree], found: &mut Diagnostics) {
        let stand_ins =
            || trees.iter().flat_map(|tree| tree.nodes()).filter(|node| node.is_stand_in());
        let names = || stand_ins().flat_map(|node| [node.type_id(), node.name()]);
        if self.roles.is_empty() {
            return;
        }
        let played: FxHashSet<_> = names().collect();
        for (leaf, role) in self.roles.iter().filter(|(leaf, _)| !played.contains(&***leaf)) {
            let help = "use a leaf's ID, or the `name` of one that is scripted or needs ROS";
            let warning = Diagnostic::warning(format!("no leaf of the tree answers as `{leaf}`"));
            found.push(warning.at(&role.span).with_help(help).suggest(leaf, names()));
        }
    }

    /// Replaces the answers of a role.
    pub fn give(&mut self, script: &LeafScript) {
        if let Some((number, _, role)) = self.roles.get_full_mut(&script.leaf) {
            role.in_force.clone_from(&script.answers);
            role.taken = 0;
            self.waiting.retain(|_, cue| !cue.roles.contains(&number));
        }
    }

    /// The answer that `node` has been waiting to give.
    #[inline]
    pub fn take_cue(&mut self, node: NodeId) -> Option<Cue> {
        if self.waiting.is_empty() { None } else { self.waiting.remove(&node) }
    }

    /// The next answer of the first of `roles` that has any, if it is `wanted`. The last repeats.
    #[inline(always)]
    pub fn take_answer(
        &mut self,
        roles: &[usize],
        wanted: impl FnOnce(&ScriptedAnswer) -> bool,
    ) -> Option<&Arc<ScriptedAnswer>> {
        let role = *roles.iter().find(|role| !self.roles[**role].in_force.is_empty())?;
        let role = &mut self.roles[role];
        let answer = role
            .in_force
            .get(role.taken)
            .or(role.in_force.last())
            .filter(|answer| wanted(answer))?;
        role.taken = role.in_force.len().min(role.taken + 1);
        Some(answer)
    }

    /// What the role of this ID or name is to answer next, if it has answers.
    pub fn next_status(&self, role: &str) -> Option<Status> {
        let role = self.roles.get(role)?;
        Some(role.in_force.get(role.taken).or(role.in_force.last())?.status())
    }

    /// When a server is next to give an answer that a node waits for.
    pub fn next_answer(&self) -> Option<Time> {
        self.waiting.iter().filter_map(|(node, cue)| self.answer_time(*node, cue)).min()
    }

    /// When the server gives the answer. Its time runs only once the goal has arrived.
    pub fn answer_time(&self, node: NodeId, cue: &Cue) -> Option<Time> {
        Some(self.servers.working_since(node)?.max(cue.taken_at) + cue.answer.after)
    }
}
