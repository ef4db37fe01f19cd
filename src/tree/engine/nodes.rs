//! The built-in nodes, one kind to a file.

mod blackboard_check;
mod catch_error;
mod constant;
mod delay;
mod for_each;
pub(super) mod goal_tree;
mod goal_updated;
mod guarded_sequence;
mod if_then_else;
mod log;
mod loops;
mod nonblocking_sequence;
mod parallel;
mod parallel_all;
mod parallel_in_order;
mod persistent_sequence;
mod pipeline_sequence;
mod pop;
mod precondition;
mod rate_controller;
mod reactive;
mod recovery;
mod remap;
mod repeat;
mod resumable;
mod round_robin;
mod run_once;
mod script;
mod sequence;
pub(super) mod serve;
mod set_blackboard;
mod sleep;
mod subtree;
mod switch;
mod timeout;
mod timer;
mod try_catch;
mod updated;
mod wait_for_message;
mod while_do_else;

pub(super) use constant::Constant;
pub(crate) use constant::placeholder;
pub(crate) use guarded_sequence::guarded_sequence;
pub use log::{LogLevel, LogLine};
pub(super) use reactive::Reactive;
pub(super) use remap::Remap;
pub(super) use sequence::Sequence;
pub(crate) use subtree::subtree;

use super::Registry;

/// What the file of each node needs.
mod prelude {
    pub(super) use std::cell::Cell;

    pub(super) use crate::base::StateVisitor;
    pub(super) use crate::tree::engine::node::{
        Behavior, InOrder, Kind, Next, NodeRef, Outcome, Reply, Reset,
    };
    pub(super) use crate::tree::engine::port::Setting;
    pub(super) use crate::tree::engine::{FlowRule, Start};
    pub(super) use crate::tree::{
        Context, NodeBuilder, NodeError, NodeKind, NodeModel, Port, Registry, Status,
    };
}

/// The nodes of BehaviorTree.CPP 4.10.
pub(super) fn register_reference(registry: &mut Registry) {
    sequence::register(registry);
    reactive::register(registry);
    parallel::register(registry);
    parallel_all::register(registry);
    if_then_else::register(registry);
    while_do_else::register(registry);
    switch::register(registry);
    try_catch::register(registry);
    remap::register(registry);
    repeat::register(registry);
    run_once::register(registry);
    precondition::register(registry);
    loops::register(registry);
    timeout::register(registry);
    delay::register(registry);
    updated::register(registry);
    constant::register(registry);
    script::register(registry);
    set_blackboard::register(registry);
    sleep::register(registry);
}

/// The nodes that BehaviorTree.CPP dropped in version 4.
pub(super) fn register_version_3(registry: &mut Registry) {
    blackboard_check::register(registry);
    sequence::register_version_3(registry);
}

/// The nodes that are this project's own.
pub(super) fn register_own(registry: &mut Registry) {
    log::register(registry);
    for_each::register(registry);
    catch_error::register(registry);
    wait_for_message::register(registry);
    pop::register(registry);
    resumable::register(registry);
    serve::register(registry);
    goal_tree::register(registry);
}

/// The nodes of Nav2 that need no ROS.
pub(super) fn register_nav2(registry: &mut Registry) {
    pipeline_sequence::register(registry);
    nonblocking_sequence::register(registry);
    persistent_sequence::register(registry);
    recovery::register(registry);
    round_robin::register(registry);
    rate_controller::register(registry);
    goal_updated::register(registry);
}
