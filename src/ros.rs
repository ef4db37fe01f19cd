//! The ROS node.

pub(crate) mod messages;
mod raw;
mod types;

pub(crate) use types::describe;
