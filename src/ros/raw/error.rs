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
    #[error("cannot build a `{0}`")]
    Build(String),
}
