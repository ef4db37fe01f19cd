//! One stream of changes, which every topic and viewer is built from.
//!
//! The tick thread only hands reports to a [`Reporter`]. A thread of its own keeps the picture of
//! the run, finds the reason for each switch of branch, and does all serialising and publishing.

pub(crate) mod date;
pub(crate) mod draw;
mod events;
pub(crate) mod groot;
pub(crate) mod health;
mod inputs;
mod limit;
pub(crate) mod mcap_file;
mod onlooker;
mod queue;
pub(crate) mod record;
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
pub(crate) use onlooker::{Onlooker, Picture};
pub use queue::At;
pub(crate) use queue::Transition;
pub use reporter::Reporter;
pub(crate) use sink::Sink;
