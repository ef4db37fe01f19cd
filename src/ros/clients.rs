//! The clients of services and actions.

mod action;
mod action_watch;
pub(super) mod protocol;
mod service;

pub(super) use action::ActionClient;
pub(super) use action_watch::ActionWatch;
pub(super) use service::ServiceClient;
