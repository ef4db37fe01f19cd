//! The ROS node.

pub(crate) mod messages;
mod raw;
