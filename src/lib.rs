//! A behavior tree executor for ROS 2.
//!
//! To add nodes of your own, implement [`Condition`], [`Action`] or [`Decorator`], put them in a
//! [`Registry`], and hand that to `ros::run` for the node or to [`cli::run`] for the tool.
//! `examples/custom_nodes.rs` does both. To tick a tree yourself, start at [`Tree::load`].

// Only the node drives the ledger and the link. The default build finds what is really unused.
#![cfg_attr(not(feature = "ros"), allow(dead_code, unused_imports))]

// In the order of the layers: each imports only from those before it.
mod base;

mod tree;

mod goals;

mod manifest;

mod run;

mod report;

mod offline;

#[cfg(feature = "ros")]
pub mod ros;

pub mod cli;

pub use base::{
    Diagnostic, Diagnostics, Map, Message, PathError, Peek, SavedState, Severity, Source, Span,
    State, StateError, StateVisitor, Step, Time, Value,
};
pub use manifest::{GoalClient, GoalProgress};
pub use tree::{
    Action, Blackboard, Change, Condition, Context, Decorator, Direction, Input, Key, LoadOptions,
    LogLevel, LogLine, NodeBuilder, NodeError, NodeId, NodeInfo, NodeKind, NodeModel, NodeState,
    Port, Registry, Slot, Status, TickError, Tree,
};
#[cfg(feature = "ros")]
#[doc(hidden)] // For the benchmarks.
pub use {
    report::{At, Reporter as Monitor},
    ros::{bare_listener, bare_relay, tree_with_messages},
};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
