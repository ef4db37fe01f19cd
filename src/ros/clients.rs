//! The clients of services and actions.

pub(super) mod action;
pub(super) mod action_watch;
pub(super) mod service;
