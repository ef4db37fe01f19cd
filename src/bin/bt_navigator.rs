//! The node in the place of Nav2's `bt_navigator`.

use std::process::ExitCode;

#[cfg(feature = "ros")]
fn main() -> ExitCode {
    bt_executor::ros::run_navigator(bt_executor::Registry::new())
}

#[cfg(not(feature = "ros"))]
fn main() -> ExitCode {
    eprintln!("This build has no ROS: source ROS 2, and install without --no-default-features.");
    ExitCode::FAILURE
}
