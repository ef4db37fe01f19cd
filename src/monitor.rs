//! One stream of changes, which every topic and viewer is built from.
//!
//! The tick thread only hands reports to a [`Monitor`]. A thread of its own keeps the picture of
//! the run, finds the reason for each switch of branch, and does all serialising and publishing.

mod events;
mod handle;
mod health;
mod limit;
mod report;
mod run;
mod switch;
#[cfg(test)]
mod tests;
pub(crate) mod topics;
mod values;
pub(crate) mod wire;
mod worker;

pub use handle::Monitor;
pub(crate) use health::Health;
pub use report::At;
pub(crate) use report::{GoalNews, GoalPhase};
pub(crate) use wire::{Input, InputState, RunState};
