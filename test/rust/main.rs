//! Tests of the library and of the offline commands of `bt`. None needs ROS.

mod conformance;
mod nav2;
mod shipped;
mod show;
mod support;
