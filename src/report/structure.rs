//! The structure of a tree, as `~/tree` publishes it and as every drawing reads it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::tree::{Direction, NodeInfo, NodeKind, Outline};

/// One loaded tree, with its subtrees expanded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Structure {
    /// Differs for every load, also of the same file.
    pub instance: String,
    /// The ID of the main tree.
    pub tree: String,
    /// In depth-first order, so that a node's position is its id.
    pub nodes: Vec<NodeView>,
}

/// What never changes about a node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NodeView {
    pub id: usize,
    pub parent: Option<usize>,
    #[serde(with = "lower_case")]
    pub kind: NodeKind,
    /// The node's type, or for a subtree the ID of the tree that it calls.
    #[serde(rename = "type")]
    pub type_id: String,
    pub name: String,
    pub path: String,
    pub file: String,
    pub line: usize,
    pub ports: Vec<PortView>,
    /// The ports that the file leaves out, with the values that they have then.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub defaults: Map<String, Json>,
}

/// The wire spells a kind in lower case, unlike its XML tag.
mod lower_case {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::tree::NodeKind;

    pub fn serialize<S: Serializer>(kind: &NodeKind, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&kind.as_str().to_lowercase())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<NodeKind, D::Error> {
        let word = String::deserialize(deserializer)?;
        let kind = NodeKind::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(&word));
        kind.ok_or_else(|| D::Error::custom(format!("unknown kind of node `{word}`")))
    }
}

/// An attribute of a node, as written in the file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PortView {
    pub name: String,
    pub text: String,
    /// Absent for what the node's type does not declare, such as `_while`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
}

impl Structure {
    /// Describes a tree as a new instance.
    pub(crate) fn of(outline: &Outline) -> Self {
        Self {
            instance: uuid::Uuid::new_v4().simple().to_string(),
            tree: outline.id().to_owned(),
            nodes: outline.nodes().map(NodeView::of).collect(),
        }
    }

    /// A name for the content, which is the same for every load of the same files.
    pub(crate) fn shape(&self) -> String {
        let content = serde_json::to_vec(&(&self.tree, &self.nodes));
        format!("{:08x}", crc32fast::hash(&content.unwrap_or_default()))
    }

    /// `node`, its parent, and so on up to the root.
    pub(crate) fn lineage(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    /// For each node, the id that follows its last descendant.
    pub(crate) fn ends(&self) -> Vec<usize> {
        let mut ends: Vec<usize> = (1..=self.nodes.len()).collect();
        for node in self.nodes.iter().rev() {
            if let Some(parent) = node.parent {
                ends[parent] = ends[parent].max(ends[node.id]);
            }
        }
        ends
    }

    /// Whether the nodes are numbered in order, parents first, as all other methods assume.
    /// One that came from the network need not be.
    #[cfg(feature = "ros")]
    pub(crate) fn is_sound(&self) -> bool {
        self.nodes
            .iter()
            .enumerate()
            .all(|(id, node)| node.id == id && node.parent.map_or(id == 0, |parent| parent < id))
    }
}

impl NodeView {
    fn of(node: NodeInfo) -> Self {
        let declared = node.model().map_or(&[][..], |model| &model.ports);
        let port = |(name, text): (&str, &str)| {
            let direction =
                declared.iter().find(|port| port.name == name).map(|port| port.direction);
            PortView { name: name.to_owned(), text: text.to_owned(), direction }
        };
        let defaults = (declared.iter())
            .filter(|port| node.attributes().all(|(name, _)| name != port.name))
            .filter_map(|port| Some((port.name.clone(), port.default.as_ref()?.summary())));
        let span = node.span();
        Self {
            id: node.id().index(),
            parent: node.parent().map(|parent| parent.index()),
            kind: node.kind(),
            type_id: node.type_id().to_owned(),
            name: node.name().to_owned(),
            path: node.path(),
            file: span.source().name().to_owned(),
            line: span.line(),
            ports: node.attributes().map(port).collect(),
            defaults: defaults.collect(),
        }
    }

    /// Whether the file gives this node a name of its own.
    pub(crate) fn is_named(&self) -> bool {
        self.name != self.type_id
    }
}
