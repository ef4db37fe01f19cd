//! The run logic, with no thread, file, socket or clock.

pub(crate) mod clock;
pub(crate) mod schedule;
pub(crate) mod settings;
