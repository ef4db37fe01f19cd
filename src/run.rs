//! The run logic, with no thread, file, socket or clock.
//!
//! A driver feeds a [`Runner`] with [`RunInput`]s and carries out its [`Effect`]s. The driver also
//! reads the clocks and decides when to tick, for which it can use [`Clock`] and [`TickSchedule`].

mod clock;
mod effect;
mod files;
mod input;
mod job_state;
mod judge;
mod keeper;
mod keys;
mod lull;
mod peers;
mod program;
mod queues;
mod recipe;
mod runner;
mod schedule;
mod serve;
mod settings;
#[cfg(test)]
mod tests;

pub(crate) use clock::{Clock, Now};
pub(crate) use effect::{Effect, GoalNews, GoalPhase, RunState, TickWish};
pub(crate) use files::ProgramFiles;
pub(crate) use input::RunInput;
pub(crate) use job_state::JobState;
pub(crate) use judge::{Breach, Judge};
pub(crate) use keys::KeyOutcome;
pub(crate) use lull::Lull;
pub(crate) use peers::{Mismatch, Presence};
pub(crate) use program::{Peer, PeerRole, Program, ProgramPlace};
pub(crate) use queues::{QueuedMessage, Queues};
pub(crate) use recipe::Recipe;
pub(crate) use runner::{RunPhase, Runner};
pub(crate) use schedule::TickSchedule;
pub(crate) use serve::{ClientRequest, ClientWish};
pub(crate) use settings::{OnFinish, Settings, TreeFiles};
