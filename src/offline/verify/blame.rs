//! Points at the node that a breach is most likely due to.

use super::machine::Machine;
use super::retrace::TracedTick;
use crate::base::Diagnostic;
use crate::manifest::rules::{AtomKind, Rule};
use crate::tree::{NodeId, NodeInfo, NodeKind, Tree};

/// `breach` says how `rule` is broken in the tick `last`.
pub(super) fn blame(
    machine: &Machine,
    rule: &Rule,
    last: &TracedTick,
    breach: String,
) -> Diagnostic {
    let tree = machine.tree();
    let clauses = rule.formulas().flat_map(|formula| formula.logic.leaves());
    let atoms: Vec<_> =
        clauses.flat_map(|clause| &clause.atoms).map(|(number, _)| *number).collect();
    let named = atoms
        .iter()
        .map(|number| &machine.rules.atoms[*number])
        .filter(|atom| atom.kind != AtomKind::Condition);
    let named: Vec<_> = named.flat_map(|atom| &atom.nodes).collect();
    let is_named = |leaf: &&NodeId| ancestry(tree, **leaf).any(|node| named.contains(&&node.id()));
    let error = Diagnostic::error(breach);
    let Some(leaf) = last.running.iter().find(is_named).or(last.running.first()) else {
        return error.at(&rule.span);
    };
    let leaf = tree.node(*leaf);
    let is_reached =
        |node: &NodeInfo| last.answers.iter().any(|(answered, _)| *answered == node.id());
    let conditions = last.conditions.iter().filter(|(number, _)| atoms.contains(number));
    let mut unseen = conditions.filter_map(|(number, _)| {
        let name = &machine.rules.atoms[*number].name;
        let is_it = |node: &NodeInfo| {
            node.kind() == NodeKind::Condition && (node.name() == name || node.type_id() == name)
        };
        let mut nodes = tree.nodes().filter(is_it).peekable();
        let first = *nodes.peek()?;
        (!nodes.any(|node| is_reached(&node))).then_some(first)
    });
    let fork = |condition: NodeInfo| {
        ancestry(tree, condition.id())
            .find(|above| ancestry(tree, leaf.id()).any(|other| other.id() == above.id()))
    };
    let Some((condition, fork)) = unseen.find_map(|condition| Some((condition, fork(condition)?)))
    else {
        return error.at(&leaf.span());
    };
    let (condition_name, leaf_name, id) = (condition.name(), leaf.name(), fork.type_id());
    let help = match id {
        _ if condition.id() > leaf.id() => {
            format!("`{id}` comes to {leaf_name} before it looks at {condition_name}")
        }
        "Sequence" | "Fallback" => {
            format!(
                "`{id}` does not look at {condition_name} again while {leaf_name} runs; `Reactive{id}` would"
            )
        }
        _ => format!("`{id}` does not look at {condition_name} again while {leaf_name} runs"),
    };
    error.at(&fork.span()).with_help(help)
}

/// The node, and those above it.
fn ancestry(tree: &Tree, id: NodeId) -> impl Iterator<Item = NodeInfo<'_>> {
    std::iter::successors(Some(tree.node(id)), |node| Some(tree.node(node.parent()?)))
}
