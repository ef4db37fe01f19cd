//! The ROS 2 node.
//!
//! It cannot have `required-features`: colcon would then leave it out of the install, as
//! cargo-ament-build does not count default features.

use std::process::ExitCode;

#[cfg(feature = "ros")]
fn main() -> ExitCode {
    bt_executor::ros::run(bt_executor::Registry::new())
}

#[cfg(not(feature = "ros"))]
fn main() -> ExitCode {
    eprintln!("This build has no ROS: source ROS 2, and install without --no-default-features.");
    ExitCode::FAILURE
}
