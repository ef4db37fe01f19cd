//! An error that has to cross from a driver into the runner, and so into a record.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// What an error says. It is only ever shown.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{0}")]
pub(crate) struct ErrorText(String);

impl ErrorText {
    pub fn of(error: impl Display) -> Self {
        Self(error.to_string())
    }
}
