//! Why ROS cannot do what it was asked.

use std::error::Error;
use std::io;

use rclrs::RclrsError;

use super::monitor::StartError;
use super::raw::TypeError;
use crate::base::interface::TypeName;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RosError {
    #[error("{}", cause(.0))]
    Rcl(#[from] RclrsError),
    #[error(transparent)]
    Type(#[from] TypeError),
    #[error("`frames` and `transform()` need the package tf2_msgs: {0}")]
    NoTf(TypeError),
    #[error("it is in use with the type {0}, and another type needs a restart of the node")]
    TypeInUse(TypeName),
    #[error(transparent)]
    Monitor(#[from] StartError),
    #[error("too many large messages are waiting to be sent")]
    Overloaded,
    #[error("too many changes are waiting for a load to end")]
    Busy,
    #[error("the node is not configured")]
    Unconfigured,
    #[error("the node is not active")]
    Inactive,
    #[error("the node is shutting down")]
    Closing,
    #[error("cannot start a thread: {0}")]
    Thread(#[from] io::Error),
}

/// What rcl said, where the error's own text only names the return code.
fn cause(error: &RclrsError) -> String {
    let causes = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
