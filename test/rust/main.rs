//! Tests of the library and of the offline commands of `bt`. None needs ROS.

mod conformance;
mod show;
mod support;
