//! Tests of the library and of the offline commands of `bt`. None needs ROS.

mod allocations;
mod bt_test;
mod check;
mod conformance;
mod defects;
mod files;
mod halts;
mod jobs;
mod layers;
mod library;
mod limits;
mod lints;
mod nav2;
mod nav2_nodes;
mod no_panic;
mod reasons;
mod released;
mod served;
mod servers;
mod shipped;
mod show;
mod simulate;
mod state;
mod support;
mod time;
