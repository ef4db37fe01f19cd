//! Warnings about trees that load, but probably do not do what they are meant to.

mod facts;
mod guards;
mod jobs;
mod keys;
mod order;

use rustc_hash::FxHashSet;

use super::engine::Mentions;
use super::{Blackboard, NodeId, NodeInfo, Outline, Slot};
use crate::base::Diagnostic;
use crate::base::diagnostic::MAX_REPORTS;
use facts::Analysis;

/// A tree that has just been built.
pub(crate) struct Subject<'t> {
    pub outline: &'t Outline,
    pub blackboard: &'t Blackboard,
    pub mentions: &'t Mentions,
    /// The keys of the topics that have no `max_age`.
    pub ageless_topics: FxHashSet<&'t str>,
}

impl Subject<'_> {
    /// The topics that a node reads. The reads are in the order of their nodes.
    fn topics(&self, node: NodeId) -> impl Iterator<Item = Slot> {
        let reads = &self.mentions.topic_reads;
        let reads = &reads[reads.partition_point(|(reader, _)| *reader < node)..];
        reads.iter().take_while(move |(reader, _)| *reader == node).map(|(_, slot)| *slot)
    }
}

/// Keys are judged only if `knows_all_writers`, which is not so of a tree that others may call.
pub(crate) fn warnings(subject: &Subject, knows_all_writers: bool) -> Vec<Diagnostic> {
    let analysis = Analysis::of(subject);
    let of_nodes = subject.outline.nodes().filter(|node| node.children().next().is_some());
    let of_nodes = of_nodes.flat_map(|node| {
        [
            guards::checked_once(node, &analysis),
            guards::ladder_without_reaction(node, &analysis, subject),
            guards::unseen_emergency(node, subject),
            jobs::pop_before_a_place(node, subject),
            order::unreachable(node, &analysis),
            order::restarting(node, &analysis),
            order::race_in_a_loop(node, &analysis),
            order::rate_without_effect(node, subject.outline),
        ]
    });
    let of_keys = knows_all_writers.then(|| keys::unwritten(subject)).into_iter().flatten();
    let of_values = keys::missing_fields(subject)
        .chain(keys::fields_outside_types(subject))
        .chain(keys::digits_as_text(subject))
        .chain(keys::arithmetic_on_digits(subject));
    of_keys.chain(of_values).chain(of_nodes.flatten()).take(MAX_REPORTS + 1).collect()
}

fn warn(node: NodeInfo, message: String, help: impl Into<String>) -> Option<Diagnostic> {
    Some(Diagnostic::warning(message).at(&node.span()).with_help(help))
}
