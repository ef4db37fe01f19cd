//! Refuses to build the node for a ROS whose message layout it does not know.

use std::env;

/// The distributions whose introspection structs and sequences `src/ros/raw` mirrors.
const SUPPORTED: [&str; 2] = ["jazzy", "kilted"];

fn main() {
    println!("cargo::rerun-if-env-changed=ROS_DISTRO");
    if env::var_os("CARGO_FEATURE_ROS").is_none() {
        return;
    }
    match env::var("ROS_DISTRO") {
        Ok(distro) if SUPPORTED.contains(&&*distro) => {}
        Ok(distro) => println!(
            "cargo::error=bt_executor supports ROS 2 Jazzy and Kilted, not `{distro}`: source \
             one of them, or pass --no-default-features to build only the offline tool."
        ),
        Err(_) => println!(
            "cargo::error=ROS 2 is not sourced: run `source /opt/ros/jazzy/setup.bash` first, \
             or pass --no-default-features to build only the offline tool."
        ),
    }
}
