//! The YAML of a manifest: its keys, and what they say.

pub(super) mod extends;
pub(super) mod frame;
pub(super) mod keys;
pub(super) mod parameter;
pub(super) mod queue;
pub(super) mod read;
pub(super) mod rule;
pub(super) mod serve;
pub(super) mod spec;
