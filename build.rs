//! Refuses to build the node without a ROS that it can be built for, and says what to do.

use std::{env, fmt, fs};

/// The distributions whose introspection structs and sequences `src/ros/raw` mirrors.
const SUPPORTED: [&str; 4] = ["humble", "jazzy", "kilted", "lyrical"];
/// The packages whose Rust bindings are compiled in, apart from those that these depend on.
const BINDINGS: [&str; 6] =
    ["action_msgs", "diagnostic_msgs", "rcl_interfaces", "rosgraph_msgs", "std_msgs", "std_srvs"];

fn main() {
    println!("cargo::rerun-if-env-changed=ROS_DISTRO");
    println!("cargo::rustc-check-cfg=cfg(ros_distro, values(any()))");
    if env::var_os("CARGO_FEATURE_ROS").is_none() {
        return;
    }
    println!("cargo::rerun-if-env-changed=AMENT_PREFIX_PATH");
    match check_ros() {
        Ok(distro) => println!("cargo::rustc-cfg=ros_distro=\"{distro}\""),
        Err(obstacle) => println!(
            "cargo::error={obstacle}, or pass --no-default-features to build only the offline tool."
        ),
    }
}

enum Obstacle {
    NotSourced,
    Unsupported(String),
    NoBindings(&'static str),
    OldBindings(&'static str),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const UPGRADE: &str = "upgrade or rebuild it with rosidl_generator_rs 0.4.12 or later";
        match self {
            Self::NotSourced => {
                write!(f, "ROS 2 is not sourced: run `source /opt/ros/jazzy/setup.bash` first")
            }
            Self::Unsupported(distro) => {
                let supported = SUPPORTED.join(", ");
                write!(f, "ROS 2 `{distro}` is not supported: source one of {supported}")
            }
            Self::NoBindings(package) => write!(f, "`{package}` has no Rust bindings: {UPGRADE}"),
            Self::OldBindings(package) => {
                write!(f, "The Rust bindings of `{package}` are too old: {UPGRADE}")
            }
        }
    }
}

/// The name of the sourced distribution.
fn check_ros() -> Result<String, Obstacle> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let distro = variable("ROS_DISTRO").ok_or(Obstacle::NotSourced)?;
    let prefixes = variable("AMENT_PREFIX_PATH").ok_or(Obstacle::NotSourced)?;
    if !SUPPORTED.contains(&&*distro) {
        return Err(Obstacle::Unsupported(distro));
    }
    for package in BINDINGS {
        let path = format!("share/{package}/rust/Cargo.toml");
        let manifest = env::split_paths(&prefixes)
            .find_map(|prefix| fs::read_to_string(prefix.join(&path)).ok())
            .ok_or(Obstacle::NoBindings(package))?;
        // The crate ros-env takes only bindings with this mark, which 0.4.12 was the first to write.
        if !manifest.contains("package.metadata.ros-env") {
            return Err(Obstacle::OldBindings(package));
        }
    }
    Ok(distro)
}
