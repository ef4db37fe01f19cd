//! Why a node cannot answer.

use std::fmt;

use super::Slot;

/// Why a node cannot answer.
///
/// If a topic that it reads has no data, the node answers FAILURE. Any other error ends the tick.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct NodeError(Cause);

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error("a topic has no data")]
    NoData(Slot),
    #[error("{0}")]
    Other(Box<str>),
}

impl NodeError {
    /// An error that says `message`.
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Cause::Other(message.to_string().into()))
    }

    pub(crate) fn no_data(topic: Slot) -> Self {
        Self(Cause::NoData(topic))
    }

    /// Whether a topic had no message, or only a stale one.
    pub fn is_no_data(&self) -> bool {
        self.silent_topic().is_some()
    }

    /// The entry of the topic that had no data.
    pub(crate) fn silent_topic(&self) -> Option<Slot> {
        match self.0 {
            Cause::NoData(topic) => Some(topic),
            Cause::Other(_) => None,
        }
    }

    /// Says in which part of the node the error arose.
    #[cold]
    pub(crate) fn within(self, part: &str) -> Self {
        match self.0 {
            Cause::NoData(_) => self,
            Cause::Other(message) => Self::new(format_args!("in `{part}`: {message}")),
        }
    }
}
