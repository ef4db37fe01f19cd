//! Runs a record again, with its own files or with changed ones, and runs a tree over a bag.
//!
//! A [`Playback`] repeats a record exactly. A [`Rehearsal`] is a run that never happened, with
//! model servers. It can be recorded in its turn, so all that reads a record reads it too.

mod btlog;
mod changed;
mod imitation;
mod incident;
mod laps;
mod over_bag;
mod parts;
mod playback;
mod rehearsal;
mod stills;
#[cfg(test)]
mod tests;
mod timeline;
mod watched;
mod why;

pub(crate) use btlog::btlog;
pub(crate) use changed::ChangedFiles;
pub(crate) use incident::Incident;
pub(crate) use playback::{FirstDifference, ReplayOutcome};
pub(crate) use rehearsal::RehearsalOptions;
pub(crate) use stills::CheckedStill;
pub(crate) use timeline::{Moment, Timeline};
pub(crate) use watched::StoryLine;
pub(crate) use why::Account;
