//! Finds the entries that are always written before they are read, such as the item of a loop.
//!
//! What such an entry is left with makes no difference, and so should make no state of its own.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{NodeNotes, can_be_resumed};
use crate::manifest::rules::Atom;
use crate::run::Program;
use crate::tree::engine::HOOK_ATTRIBUTES;
use crate::tree::{NodeBuilder, NodeId, NodeInfo, Slot, Tree};

/// For how long the value of an entry can be of use.
pub(in crate::offline::verify) enum Lifetime {
    /// That of `running()`, which each tick begins by writing, or of `reason()`, which is unknown.
    Tick,
    /// A queue may have any messages at the next tick, but not fewer than now.
    Queue,
    /// While this node runs, or has a kept place.
    RunOf(NodeId),
    /// While a goal of this served action has begun.
    GoalOf(Arc<str>),
}

impl NodeNotes {
    /// The entries that a loop or a `Pop` gives its items to.
    pub fn given_by(node: &NodeBuilder) -> Vec<Slot> {
        let is_giver = matches!(node.type_id(), "ForEach" | "Pop")
            && HOOK_ATTRIBUTES.iter().all(|hook| node.attribute(hook).is_none());
        let source = node.port_text("in").or(node.port_text("from")).unwrap_or_default();
        let names = ["value", "index"]
            .into_iter()
            .filter(|_| is_giver)
            .filter_map(|port| node.port_text(port)?.trim().strip_prefix('{')?.strip_suffix('}'));
        let is_in_source = |name: &&str| {
            source
                .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .any(|word| word == *name)
        };
        let is_word =
            |name: &&str| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        let names = names.filter(is_word).filter(|name| !is_in_source(name));
        names.filter_map(|name| node.assembly.blackboard.find(node.scope, name)).collect()
    }
}

pub(super) fn find(program: &Program, notes: &[NodeNotes]) -> Vec<(Slot, Lifetime)> {
    let (tree, wiring) = (&program.tree, &program.wiring);
    let mut users = FxHashMap::<Slot, Vec<&NodeNotes>>::default();
    for note in notes.iter().filter(|note| !only_passes_on(tree.node(note.id))) {
        for slot in &note.named {
            users.entry(*slot).or_default().push(note);
        }
    }
    let of_conditions: Vec<_> = wiring.rules.atoms.iter().flat_map(Atom::slots).collect();
    let lifetime = |slot: Slot| {
        let key = tree.blackboard().key(slot);
        if wiring.rules.read(slot) || of_conditions.contains(&slot) {
            return None;
        }
        if key == "reason()" || key.starts_with("running(") {
            return Some(Lifetime::Tick);
        }
        if wiring.jobs.queues.iter().any(|queue| queue.slot == slot) {
            return Some(Lifetime::Queue);
        }
        let users = users.get(&slot).map_or(&[][..], Vec::as_slice);
        let is_within = |top: NodeId| {
            let nodes = tree.outline().with_all_below(top);
            users.iter().all(|user| nodes.contains(&user.id.index()) && !user.observes)
        };
        let mut served = wiring.served.actions.iter();
        if let Some(action) = served.find(|action| action.key_slots().contains(&slot)) {
            let is_own = action.node.is_some_and(|node| {
                only_passes_on(tree.node(node)) && is_within(node) && !can_be_resumed(tree, node)
            });
            return is_own.then(|| Lifetime::GoalOf(Arc::clone(&action.offer.action)));
        }
        let giver =
            users.iter().min_by_key(|user| user.id).filter(|user| user.given.contains(&slot))?;
        scope_of(tree, giver.id).filter(|top| is_within(*top)).map(Lifetime::RunOf)
    };
    tree.blackboard().slots().filter_map(|slot| Some((slot, lifetime(slot)?))).collect()
}

/// Whether the node reads nothing of the entries that it names: a plain call of a subtree, or a
/// `Serve`, whose client a search does not tell anything.
fn only_passes_on(node: NodeInfo) -> bool {
    let is_alias = |text: &str| !text.contains(['.', '[', '(', '+', '*', '?', '%', ' ']);
    let is_plain = |(port, text)| !HOOK_ATTRIBUTES.contains(&port) && is_alias(text);
    (node.model().is_none() || node.built_in() == Some("Serve")) && node.attributes().all(is_plain)
}

/// The node in which nothing is ticked before `giver` has written its items.
fn scope_of(tree: &Tree, giver: NodeId) -> Option<NodeId> {
    let node = tree.node(giver);
    if node.built_in()? == "ForEach" {
        return Some(giver);
    }
    let parent = tree.node(node.parent()?);
    let is_first = parent.children().next()?.id() == giver;
    (is_first && parent.built_in() == Some("Sequence")).then_some(parent.id())
}
