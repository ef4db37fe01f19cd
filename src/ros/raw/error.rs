//! Why a type cannot be used.

use crate::base::package::PackageError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum TypeError {
    #[error(transparent)]
    Package(#[from] PackageError),
    #[error(transparent)]
    Library(#[from] libloading::Error),
    #[error("its fixed-size fields take {size} bytes; the limit is {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("its field `{0}` is a `long double`")]
    LongDouble(String),
    #[error("this program was built for ROS 2 {built_for}, but {sourced} is sourced")]
    Distribution { built_for: &'static str, sourced: String },
    #[error(
        "the sourced ROS 2 does not lay messages out as {built_for} did at the build: build again"
    )]
    Layout { built_for: &'static str },
    #[error("cannot build a `{0}`")]
    Build(String),
}
