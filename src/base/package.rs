//! Finds installed ROS packages through the ament index, which needs no ROS library.

use std::env;
use std::path::{Path, PathBuf};

/// The install prefixes of the sourced workspaces, overlays first.
pub(crate) fn prefixes() -> Vec<PathBuf> {
    let paths = env::var_os("AMENT_PREFIX_PATH").unwrap_or_default();
    env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// The prefix that `package` is installed under.
pub(crate) fn prefix(package: &str) -> Result<PathBuf, String> {
    let prefixes = prefixes();
    if prefixes.is_empty() {
        return Err(format!("cannot find package `{package}`: ROS is not sourced"));
    }
    let marker = Path::new("share/ament_index/resource_index/packages").join(package);
    prefixes.into_iter().find(|prefix| prefix.join(&marker).is_file()).ok_or_else(|| {
        format!("package `{package}` is not installed, or its workspace is not sourced")
    })
}

/// The `share` folder of `package`.
pub(crate) fn share(package: &str) -> Result<PathBuf, String> {
    Ok(prefix(package)?.join("share").join(package))
}

/// The file that a path or a `package://NAME/PATH` URL stands for. A path may start with `~/`,
/// which no shell expands in `tree_file:=~/tree.xml`.
pub(crate) fn resolve(location: &Path) -> Result<PathBuf, String> {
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
