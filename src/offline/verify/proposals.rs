//! The rules that a priority ladder implies: while a rung's guards hold, no lower rung's action runs.

use indexmap::{IndexMap, IndexSet};

use super::draft::quoted;
use super::plan::Plan;
use crate::tree::{NodeInfo, Tree};

/// Entries of `rules`, ready to be pasted.
pub(super) fn proposals(tree: &Tree, plan: &Plan) -> Vec<String> {
    let mut rules = IndexMap::<String, String>::new();
    for ladder in
        tree.nodes().filter(|node| matches!(node.built_in(), Some("ReactiveFallback" | "Fallback")))
    {
        let rungs: Vec<_> = ladder.children().collect();
        for (place, rung) in rungs.iter().enumerate() {
            let guards = guards(*rung);
            let lower: Vec<_> =
                rungs[place + 1..].iter().flat_map(|rung| descendants(*rung)).collect();
            let is_only_below = |name: &&str| {
                let mut namesakes =
                    tree.nodes().filter(|node| node.name() == *name || node.type_id() == *name);
                namesakes.all(|node| lower.iter().any(|other| other.id() == node.id()))
            };
            let actions = lower.iter().filter(|node| {
                plan.request(node.id().index()).is_some_and(|request| request.is_action)
            });
            let actions: IndexSet<_> = actions.map(|node| node.name()).collect();
            let running: Vec<_> =
                actions.into_iter().filter(is_only_below).filter_map(running).collect();
            let Some(first) = guards.first().filter(|_| !running.is_empty()) else { continue };
            let name = format!("{}_comes_first", snake_case(first.trim_start_matches('!')));
            let any = if running.len() == 1 {
                running.join("")
            } else {
                format!("({})", running.join(" || "))
            };
            rules.entry(name).or_insert(quoted(&format!("{} && {any}", guards.join(" && "))));
        }
    }
    rules.into_iter().map(|(name, never)| format!("{name}: {{never: {never}}}")).collect()
}

fn descendants(top: NodeInfo) -> Vec<NodeInfo> {
    std::iter::once(top).chain(top.children().flat_map(descendants)).collect()
}

/// The conditions that a rung begins with, as a rule writes them. There are none unless all can be.
fn guards(rung: NodeInfo) -> Vec<String> {
    if rung.model().is_none() {
        return rung.children().flat_map(guards).collect();
    }
    if !matches!(rung.built_in(), Some("Sequence" | "ReactiveSequence")) {
        return Vec::new();
    }
    let guard = |guard: NodeInfo| {
        let condition = guard.uninverted();
        let is_named = condition.built_in().is_none() || condition.name() != condition.type_id();
        let sign = if (condition.depth() - guard.depth()) % 2 == 1 { "!" } else { "" };
        (is_named && is_word(condition.name())).then(|| format!("{sign}{}", condition.name()))
    };
    rung.children()
        .take_while(|child| child.is_guard())
        .map(guard)
        .collect::<Option<_>>()
        .unwrap_or_default()
}

fn is_word(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

fn running(name: &str) -> Option<String> {
    match is_word(name) {
        true => Some(format!("running({name})")),
        false => (!name.contains('\'')).then(|| format!("running('{name}')")),
    }
}

fn snake_case(name: &str) -> String {
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !words.is_empty() && !words.ends_with('_') {
            words.push('_');
        }
        words.push(letter.to_ascii_lowercase());
    }
    words
}
