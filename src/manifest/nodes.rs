//! The nodes that a manifest defines.

pub(super) mod cancel;
pub(super) mod chooser;
pub(super) mod condition;
pub(super) mod latch;
pub(super) mod publisher;
pub(super) mod request;
pub(super) mod scripted;
pub(super) mod subscriber;
