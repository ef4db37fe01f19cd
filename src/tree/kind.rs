//! The kinds of node and of port.

/// What part a node plays in a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NodeKind {
    /// A leaf that does something, perhaps over many ticks.
    Action,
    /// A leaf that answers a question at once.
    Condition,
    /// A node with one child.
    Decorator,
    /// A node with one or more children.
    Control,
    /// A call of another tree.
    SubTree,
}

impl NodeKind {
    pub(crate) const ALL: [Self; 5] =
        [Self::Action, Self::Condition, Self::Decorator, Self::Control, Self::SubTree];

    /// The XML tag of the explicit form, as in `<Action ID="GoTo"/>`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Action => "Action",
            Self::Condition => "Condition",
            Self::Decorator => "Decorator",
            Self::Control => "Control",
            Self::SubTree => "SubTree",
        }
    }

    pub(crate) fn from_tag(tag: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.as_str() == tag)
    }
}

/// Which way a port's value goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// Into the node.
    Input,
    /// From the node to the blackboard.
    Output,
}

impl Direction {
    /// The tag of such a port in `<TreeNodesModel>`.
    pub(crate) fn tag(self) -> &'static str {
        match self {
            Self::Input => "input_port",
            Self::Output => "output_port",
        }
    }
}
