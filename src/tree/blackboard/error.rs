//! Why a node cannot answer.

use std::fmt;

use super::Slot;
use crate::base::transforms::LookupError;

/// Why a node cannot answer.
///
/// If a topic that it reads has no data, the node answers FAILURE. Any other error ends the tick.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct NodeError(ErrorCause);

#[derive(Clone, Debug, thiserror::Error)]
enum ErrorCause {
    #[error("a topic has no data")]
    NoData(Slot),
    #[error("{0}")]
    NoTransform(LookupError),
    #[error("{0}")]
    Other(Box<str>),
}

impl From<LookupError> for NodeError {
    fn from(why: LookupError) -> Self {
        Self(ErrorCause::NoTransform(why))
    }
}

impl NodeError {
    /// An error that says `message`.
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(ErrorCause::Other(message.to_string().into()))
    }

    pub(crate) fn no_data(topic: Slot) -> Self {
        Self(ErrorCause::NoData(topic))
    }

    /// Whether a topic had no message, or only a stale one, or TF could not transform a pose.
    pub fn is_no_data(&self) -> bool {
        !matches!(self.0, ErrorCause::Other(_))
    }

    /// The entry of the topic that had no data.
    pub(crate) fn silent_topic(&self) -> Option<Slot> {
        match self.0 {
            ErrorCause::NoData(topic) => Some(topic),
            _ => None,
        }
    }

    /// Why TF could not transform a pose.
    pub(crate) fn missing_transform(&self) -> Option<LookupError> {
        if let ErrorCause::NoTransform(why) = self.0 { Some(why) } else { None }
    }

    /// Says in which part of the node the error arose.
    #[cold]
    pub(crate) fn within(self, part: &str) -> Self {
        match self.0 {
            ErrorCause::NoData(_) | ErrorCause::NoTransform(_) => self,
            ErrorCause::Other(message) => Self::new(format_args!("in `{part}`: {message}")),
        }
    }
}
