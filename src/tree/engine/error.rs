//! What can go wrong during a tick.

use super::NodeId;
use crate::base::Diagnostic;

/// An error that ended a tick. Nodes may still be running, so the tree should be halted.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{diagnostic}")]
#[non_exhaustive]
pub struct TickError {
    /// The node at fault.
    pub node: NodeId,
    /// What went wrong, and where that node is written.
    pub diagnostic: Diagnostic,
}
