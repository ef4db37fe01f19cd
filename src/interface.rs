//! ROS interface types.
