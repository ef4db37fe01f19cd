//! Ticks and halts a tree. Knows nothing of ROS, files or clocks.

mod builder;
mod cause;
mod context;
mod custom;
mod error;
mod hooks;
mod model;
mod node;
mod nodes;
mod options;
mod outline;
mod port;
mod registry;
mod status;
mod tree;
mod walk;

pub use builder::NodeBuilder;
pub(crate) use builder::{Assembly, Mentions, key_in};
pub use context::Context;
pub use custom::{Action, Condition, Decorator};
pub use error::TickError;
pub(crate) use hooks::{HOOK_ATTRIBUTES, PRECONDITIONS, with_hooks};
pub use model::{NodeModel, Port};
pub(crate) use node::{Kind, Node};
pub(crate) use nodes::{guarded_sequence, placeholder, subtree};
pub use options::LoadOptions;
pub(crate) use options::TopicKey;
pub use outline::{NodeId, NodeInfo};
pub(crate) use outline::{Outline, Record};
pub(crate) use registry::Registration;
pub use registry::Registry;
pub use status::{Change, NodeState, Status};
pub(crate) use tree::Access;
pub use tree::Tree;
