//! The entries that hold work: topics with a `queue`, and the keys of `persist`.

use super::spec::{PeerSpec, Qos};
use crate::base::yaml::{Content, Fields, YamlNode};
use crate::base::{Diagnostic, Diagnostics, Span};

pub(crate) const MAX_QUEUE: usize = 10_000;
/// The most that the middleware keeps for one subscription.
const MAX_DEPTH: usize = 5000;
/// So that a burst which overfills a short queue is dropped by the queue, which says so.
const MIN_DEPTH: usize = 1000;

/// A topic whose every message is kept until a `Pop` takes it.
#[derive(Debug)]
pub(crate) struct Queue {
    pub peer: PeerSpec,
    pub capacity: usize,
    pub restarts: bool,
}

impl Queue {
    /// Reads the `queue` of a topic whose other keys have given `peer` and `restarts`.
    pub fn read(
        fields: Fields,
        mut peer: PeerSpec,
        restarts: bool,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        for key in ["max_age", "required"] {
            let refuse = |node: &YamlNode| node.error(format!("a queue cannot have `{key}`"));
            let help = "its messages wait until a `Pop` takes them, and it may be empty";
            found.extend(fields.get(key).map(|node| refuse(node).with_help(help)));
        }
        let capacity = fields.read("queue", found, |node| {
            let capacity = node.count().ok().and_then(|count| usize::try_from(count).ok());
            let capacity = capacity.filter(|capacity| (1..=MAX_QUEUE).contains(capacity));
            capacity.ok_or_else(|| node.expected(&format!("a length from 1 to {MAX_QUEUE}")))
        })?;
        let qos = peer.qos.unwrap_or(Qos::RELIABLE);
        let depth = qos.depth.max(capacity.clamp(MIN_DEPTH, MAX_DEPTH) as u32);
        peer.qos = Some(Qos { depth, ..qos });
        Some(Self { peer, capacity, restarts })
    }
}

/// The texts of a list, or the one text that stands in its place.
pub(crate) fn names(node: &YamlNode) -> Result<Vec<(String, Span)>, Diagnostic> {
    let name = |node: &YamlNode| match node.text()?.trim() {
        "" => Err(node.expected("a name")),
        name => Ok((name.to_owned(), node.span.clone())),
    };
    one_or_more(node).iter().map(name).collect()
}

pub(crate) fn one_or_more(node: &YamlNode) -> &[YamlNode] {
    if let Content::List(items) = &node.content { items } else { std::slice::from_ref(node) }
}
