//! Gives a manifest's entries their meaning in one tree.

pub(super) mod binder;
mod compile;
pub(super) mod frames;
pub(super) mod jobs;
mod names;
pub(super) mod outputs;
pub(super) mod own;
mod shared;
pub(super) mod template;
pub(super) mod wiring;
