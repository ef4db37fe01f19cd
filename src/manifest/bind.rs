//! Gives a manifest's entries their meaning in one tree.

pub(super) mod binder;
pub(super) mod frames;
mod names;
pub(super) mod outputs;
pub(super) mod template;
pub(super) mod wiring;
