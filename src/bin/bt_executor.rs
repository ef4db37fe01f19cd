//! The ROS 2 node.

fn main() -> std::process::ExitCode {
    bt_executor::ros::run(bt_executor::Registry::new())
}
