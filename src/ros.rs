//! The ROS node.
