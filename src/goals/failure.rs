//! Why a goal or a service call did not succeed.

use std::time::Duration;

/// What a node is told when its request has failed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(crate) enum RequestFailure {
    #[error("the server was not found within the `server_timeout` of {} s", .0.as_secs_f64())]
    NotFound(Duration),
    #[error("the server did not answer within the `server_timeout` of {} s", .0.as_secs_f64())]
    NoAnswer(Duration),
    #[error("the server rejected the goal")]
    Rejected,
    #[error("the server aborted the goal")]
    Aborted,
    #[error("someone else cancelled the goal")]
    Cancelled,
    #[error("the server died or became unreachable")]
    ServerGone,
    #[error("the server no longer knows the goal: it died and was restarted")]
    ServerRestarted,
    #[error("the goal could not be sent: {0}")]
    Unsendable(String),
    /// Its node was halted with its place kept, and it is known not to have finished.
    #[error("it was stopped before its end")]
    Stopped,
    /// The same, but it may have finished.
    #[error("nobody can tell what became of the request that was interrupted")]
    Untold,
    /// A service call has no response, in the driver's words.
    #[error("{0}")]
    NoResponse(String),
}
