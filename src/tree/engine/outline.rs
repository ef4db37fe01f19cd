//! The structure of a loaded tree, with its subtrees expanded.

use std::fmt;
use std::sync::Arc;

use super::{Flow, NodeModel};
use crate::base::{Source, Span};
use crate::tree::NodeKind;
use crate::tree::xml::{Document, Element};

/// A node of one tree. The nodes are numbered depth first, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct NodeId(pub(crate) u32);

impl NodeId {
    /// The top node.
    pub const ROOT: Self = Self(0);

    /// The node's number.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What is known of a tree's nodes without running them.
pub(crate) struct Outline {
    pub(crate) id: String,
    /// The first is the text that was loaded.
    pub(crate) documents: Arc<[Document]>,
    /// As [`LoadOptions::library`](super::LoadOptions::library).
    pub(crate) library: Arc<[(Arc<Source>, bool)]>,
    pub(crate) records: Vec<OutlineEntry>,
    /// Whether it is the tree that would run, and no other of the same file.
    pub(crate) is_main: bool,
}

pub(crate) struct OutlineEntry {
    pub model: Option<Arc<NodeModel>>,
    pub document: u32,
    pub element: u32,
    pub parent: Option<NodeId>,
    pub subtree: Option<NodeId>,
    /// The number after that of the last descendant.
    pub end: u32,
    /// Where the node is in the tree's flat list.
    pub position: u32,
    pub depth: u16,
    pub kind: NodeKind,
    pub flow: Flow,
    pub is_unknown: bool,
    pub rechecks_guards: bool,
}

impl Outline {
    /// The ID of the main tree.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Every node, depth first.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeInfo<'_>> + ExactSizeIterator {
        (0..self.records.len() as u32).map(|index| self.node(NodeId(index)))
    }

    /// One node.
    pub fn node(&self, id: NodeId) -> NodeInfo<'_> {
        NodeInfo { outline: self, id }
    }

    pub(super) fn position(&self, id: NodeId) -> usize {
        self.records[id.index()].position as usize
    }
}

impl fmt::Debug for Outline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.nodes()).finish()
    }
}

/// What is known of one node without running it.
#[derive(Clone, Copy)]
pub struct NodeInfo<'t> {
    outline: &'t Outline,
    id: NodeId,
}

impl<'t> NodeInfo<'t> {
    /// The node's number.
    pub fn id(self) -> NodeId {
        self.id
    }

    /// The node above.
    pub fn parent(self) -> Option<NodeId> {
        self.record().parent
    }

    /// The nodes below, in order. The child of a subtree call is the top node of that tree.
    pub fn children(self) -> impl Iterator<Item = NodeInfo<'t>> + Clone {
        let end = self.record().end;
        let child = move |id: u32| (id < end).then(|| self.outline.node(NodeId(id)));
        std::iter::successors(child(self.id.0 + 1), move |elder| child(elder.record().end))
    }

    /// How many nodes are above.
    pub fn depth(self) -> usize {
        self.record().depth.into()
    }

    /// What part the node plays.
    pub fn kind(self) -> NodeKind {
        self.record().kind
    }

    /// The ID of the node's type as it is written, or of the tree that it calls.
    pub fn type_id(self) -> &'t str {
        self.element().type_id()
    }

    /// The `name` attribute, or else the type's ID.
    pub fn name(self) -> &'t str {
        self.element().instance_name()
    }

    /// A unique name that includes the subtree calls above, such as `Dock::4/GoTo::7`.
    pub fn path(self) -> String {
        let above = |node: &Self| node.subtree().map(|id| self.outline.node(id));
        let parts = std::iter::successors(Some(self), above);
        let mut parts: Vec<_> =
            parts.map(|node| format!("{}::{}", node.name(), node.id.0)).collect();
        parts.reverse();
        parts.join("/")
    }

    /// Where the node is written.
    pub fn span(self) -> Span {
        self.element().type_span()
    }

    /// The ports and conditions as they are written, without `ID` and `name`.
    pub fn attributes(self) -> impl Iterator<Item = (&'t str, &'t str)> {
        let attributes =
            self.element().attributes().map(|attribute| (attribute.name(), attribute.value()));
        attributes.filter(|(name, _)| !matches!(*name, "ID" | "name"))
    }

    /// The subtree call whose instance holds this node.
    pub(crate) fn subtree(self) -> Option<NodeId> {
        self.record().subtree
    }

    /// The description of the node's type. A subtree call and an unknown node have none.
    pub fn model(self) -> Option<&'t NodeModel> {
        self.record().model.as_deref()
    }

    /// Whether the node's type, or the tree that it calls, is defined elsewhere.
    pub(crate) fn is_unknown(self) -> bool {
        self.record().is_unknown
    }

    /// Whether a scenario gives the node's answers.
    pub(crate) fn is_stand_in(self) -> bool {
        self.model().is_some_and(|model| model.is_stand_in)
    }

    /// How the node passes a tick to its children.
    pub(crate) fn flow(self) -> Flow {
        self.record().flow
    }

    /// Whether this is a `Sequence` whose leading conditions are checked on every tick.
    pub(crate) fn rechecks_guards(self) -> bool {
        self.record().rechecks_guards
    }

    /// The ID of the built-in type, whatever old name the file uses for it.
    pub(crate) fn built_in(self) -> Option<&'t str> {
        self.model().filter(|model| model.is_built_in).map(|model| model.id.as_str())
    }

    /// Whether this is a condition, or an `Inverter` of one.
    pub(crate) fn is_guard(self) -> bool {
        self.uninverted().kind() == NodeKind::Condition
    }

    /// The first node at or below this one that is no `Inverter`.
    pub(crate) fn uninverted(mut self) -> Self {
        while let (Some("Inverter"), Some(child)) = (self.built_in(), self.children().next()) {
            self = child;
        }
        self
    }

    pub(crate) fn element(self) -> Element<'t> {
        self.outline.documents[self.record().document as usize].element(self.record().element)
    }

    fn record(self) -> &'t OutlineEntry {
        &self.outline.records[self.id.index()]
    }
}

impl fmt::Debug for NodeInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.path())
    }
}
