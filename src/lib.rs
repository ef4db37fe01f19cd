//! A behavior tree executor for ROS 2.
//!
//! To add nodes of your own, implement [`Condition`], [`Action`] or [`Decorator`], put them in a
//! [`Registry`], and hand that to `ros::run` for the node or to [`cli::run`] for the tool.
//! `examples/custom_nodes.rs` does both. To tick a tree yourself, start at [`Tree::load`].

// Only the node drives the ledger and the link. The default build finds what is really unused.
#![cfg_attr(not(feature = "ros"), allow(dead_code, unused_imports))]

mod blackboard;
pub mod cli;
mod diagnostic;
mod engine;
mod goals;
#[cfg(feature = "ros")]
mod groot;
mod interface;
mod link;
mod lint;
mod load;
mod manifest;
#[cfg(feature = "ros")]
mod monitor;
mod package;
#[cfg(feature = "ros")]
pub mod ros;
mod script;
mod simulate;
mod source;
mod sync;
mod value;
mod view;
mod xml;
mod yaml;

pub use blackboard::{Blackboard, Input, Key, Slot};
pub use diagnostic::{Diagnostic, Diagnostics, Severity};
use engine::Outline;
pub use engine::{
    Action, Change, Condition, Context, Decorator, Direction, NodeBuilder, NodeError, NodeId,
    NodeInfo, NodeKind, NodeModel, NodeState, Port, Registry, Status, TickError, Time, Tree,
};
pub use load::LoadOptions;
pub use source::{Source, Span};
pub use value::{Map, Message, PathError, Peek, Step, Value};
#[cfg(feature = "ros")]
#[doc(hidden)] // For the benchmarks.
pub use {
    monitor::{At, Monitor},
    ros::sample::tree_with_messages,
};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
