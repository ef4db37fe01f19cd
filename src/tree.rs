//! Behavior trees: their XML, blackboard and scripts, and how they are loaded, checked and ticked.

pub(crate) mod blackboard;
pub(crate) mod engine;
mod kind;
mod limits;
mod lint;
pub(crate) mod load;
pub(crate) mod script;
pub(crate) mod xml;

pub use blackboard::{Blackboard, Input, Key, NodeError, Slot};
pub(crate) use engine::Outline;
pub use engine::{
    Action, Change, Condition, Context, Decorator, LoadOptions, LogLevel, LogLine, NodeBuilder,
    NodeId, NodeInfo, NodeModel, NodeState, Port, Registry, Status, TickError, Tree,
};
pub use kind::{Direction, NodeKind};
