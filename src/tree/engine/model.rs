//! Descriptions of node types.

use std::time::Duration;

use crate::base::Value;
use crate::tree::{Direction, NodeKind};

/// A node type as trees and editors see it.
#[derive(Clone, Debug)]
pub struct NodeModel {
    /// What trees call it.
    pub id: String,
    /// What part it plays. Registering the model sets this.
    pub kind: NodeKind,
    /// What it does.
    pub description: String,
    /// The attributes that it takes.
    pub ports: Vec<Port>,
    /// Whether it is an action that takes a noticeable time.
    pub long_running: bool,
    /// For an action that is used as a question, the time from an answer to the next question.
    pub(crate) poll: Option<Duration>,
    pub(crate) is_built_in: bool,
    /// Whether a scenario gives its answers.
    pub(crate) is_stand_in: bool,
}

impl NodeModel {
    /// A type without ports.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            kind: NodeKind::Action,
            description: String::new(),
            ports: Vec::new(),
            long_running: false,
            poll: None,
            is_built_in: false,
            is_stand_in: false,
        }
    }

    /// Sets the description.
    #[must_use]
    pub fn describe(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Adds a port.
    #[must_use]
    pub fn port(mut self, port: Port) -> Self {
        self.ports.push(port);
        self
    }

    /// Marks an action as one that takes a noticeable time, as a motion does.
    ///
    /// Loading warns where such an action would restart on every tick or outlast its guard, and a
    /// `PipelineSequence` does not start it again once it has finished.
    #[must_use]
    pub fn long_running(self) -> Self {
        Self { long_running: true, ..self }
    }

    pub(crate) fn find_port(&self, name: &str) -> Option<&Port> {
        self.ports.iter().find(|port| port.name == name)
    }
}

/// One attribute of a node type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Port {
    /// The name of the attribute.
    pub name: String,
    /// Which way the value goes.
    pub direction: Direction,
    /// The value where a tree gives none. The text `{key}` names a blackboard entry.
    pub default: Option<Value>,
    /// Whether a tree must give a value.
    pub required: bool,
    /// What the value means.
    pub description: String,
}

impl Port {
    /// An input that every use must give.
    pub fn input(name: impl Into<String>) -> Self {
        let name = name.into();
        let description = String::new();
        Self { name, direction: Direction::Input, default: None, required: true, description }
    }

    /// An output, which a tree may leave unbound.
    pub fn output(name: impl Into<String>) -> Self {
        Self { direction: Direction::Output, ..Self::input(name).optional() }
    }

    /// Lets a tree leave the port out.
    #[must_use]
    pub fn optional(self) -> Self {
        Self { required: false, ..self }
    }

    /// Sets the value for trees that leave the port out.
    #[must_use]
    pub fn default(self, value: impl Into<Value>) -> Self {
        Self { default: Some(value.into()), ..self.optional() }
    }

    /// Sets the description.
    #[must_use]
    pub fn describe(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }
}
