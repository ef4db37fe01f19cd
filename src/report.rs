//! One stream of changes, which every topic and viewer is built from.
//!
//! The tick thread only hands reports to a [`Reporter`]. A thread of its own keeps the picture of
//! the run, finds the reason for each switch of branch, and does all serialising and publishing.

pub(crate) mod draw;
mod events;
pub(crate) mod health;
mod inputs;
mod limit;
mod queue;
mod reporter;
mod served;
mod sink;
mod statuses;
mod storm;
pub(crate) mod structure;
mod switch;
#[cfg(test)]
mod tests;
mod values;
pub(crate) mod wire;
mod worker;

pub(crate) use health::Health;
pub use queue::At;
pub(crate) use queue::Transition;
pub use reporter::Reporter;
pub(crate) use sink::Sink;
