//! The subscriptions and publishers that a tree uses.

pub(super) mod publisher;
pub(super) mod subscription;
pub(super) mod workers;
