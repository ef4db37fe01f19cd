//! Refuses to build the node without a ROS that it can be built for, and says what to do.

use std::env;

/// The distributions whose introspection structs and sequences `src/ros/raw` mirrors.
const SUPPORTED: [&str; 2] = ["jazzy", "kilted"];
/// The packages whose Rust bindings are compiled in, apart from those that these depend on.
const BINDINGS: [&str; 6] =
    ["action_msgs", "diagnostic_msgs", "rcl_interfaces", "rosgraph_msgs", "std_msgs", "std_srvs"];

fn main() {
    println!("cargo::rerun-if-env-changed=ROS_DISTRO");
    if env::var_os("CARGO_FEATURE_ROS").is_none() {
        return;
    }
    println!("cargo::rerun-if-env-changed=AMENT_PREFIX_PATH");
    if let Err(advice) = check_ros() {
        println!(
            "cargo::error={advice}, or pass --no-default-features to build only the offline tool."
        );
    }
}

fn check_ros() -> Result<(), String> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let (Some(distro), Some(prefixes)) = (variable("ROS_DISTRO"), variable("AMENT_PREFIX_PATH"))
    else {
        return Err("ROS 2 is not sourced: run `source /opt/ros/jazzy/setup.bash` first".into());
    };
    if !SUPPORTED.contains(&&*distro) {
        return Err(format!(
            "bt_executor supports ROS 2 Jazzy and Kilted, not `{distro}`: source one of them"
        ));
    }
    let has_bindings = |package: &str| {
        let manifest = format!("share/{package}/rust/Cargo.toml");
        env::split_paths(&prefixes).any(|prefix| prefix.join(&manifest).is_file())
    };
    BINDINGS.into_iter().find(|package| !has_bindings(package)).map_or(Ok(()), |package| {
        Err(format!(
            "The sourced ROS 2 has no Rust bindings of `{package}`: install or upgrade its packages"
        ))
    })
}
