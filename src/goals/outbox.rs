//! What every step of the ledger needs, and where its effects go.

use std::time::Duration;

use super::{Command, GoalReport};
use crate::base::Time;

#[derive(Clone, Debug)]
pub(super) struct Outbox {
    pub now: Time,
    pub halt_timeout: Duration,
    /// How long a server is left alone after a goal's end.
    pub gap: Duration,
    pub commands: Vec<Command>,
    pub reports: Vec<GoalReport>,
    /// Grows whenever the ledger's record may have changed.
    pub record_changes: u64,
}
