//! Finds installed ROS packages through the ament index, which needs no ROS library.

use std::env;
use std::path::{Path, PathBuf};

/// Why a package cannot be found.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PackageError {
    #[error("cannot find package `{0}`: ROS is not sourced")]
    NoRos(String),
    #[error("package `{0}` is not installed, or its workspace is not sourced")]
    NotInstalled(String),
}

/// The install prefixes of the sourced workspaces, overlays first.
pub(crate) fn prefixes() -> Vec<PathBuf> {
    let paths = env::var_os("AMENT_PREFIX_PATH").unwrap_or_default();
    env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// The prefix that `package` is installed under.
pub(crate) fn prefix(package: &str) -> Result<PathBuf, PackageError> {
    let prefixes = prefixes();
    if prefixes.is_empty() {
        return Err(PackageError::NoRos(package.to_owned()));
    }
    let marker = Path::new("share/ament_index/resource_index/packages").join(package);
    let found = prefixes.into_iter().find(|prefix| prefix.join(&marker).is_file());
    found.ok_or_else(|| PackageError::NotInstalled(package.to_owned()))
}

/// The `share` folder of `package`.
pub(crate) fn share(package: &str) -> Result<PathBuf, PackageError> {
    Ok(prefix(package)?.join("share").join(package))
}

/// The file that a path or a `package://NAME/PATH` URL stands for. A path may start with `~/`,
/// which no shell expands in `tree_file:=~/tree.xml`.
pub(crate) fn resolve(location: &Path) -> Result<PathBuf, PackageError> {
    match location.to_str().and_then(|text| text.strip_prefix("package://")) {
        Some(url) => {
            let (package, path) = url.split_once('/').unwrap_or((url, ""));
            Ok(share(package)?.join(path))
        }
        None => Ok(match (location.strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => location.to_owned(),
        }),
    }
}

/// Where ROS programs keep their files.
pub(crate) fn ros_home() -> PathBuf {
    let home = env::var_os("ROS_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    home.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".ros"))
}
