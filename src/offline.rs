//! Runs a tree without ROS: the real runner in virtual time, with model servers that a scenario steers.

mod answer;
mod bag;
mod coverage;
mod expectation;
mod remote;
mod replay;
mod scenario;
mod servers;
mod simulation;
mod stage;
mod stand_in;
mod trace;
mod transforms;
pub(crate) mod verify;

pub(crate) use bag::Bag;
pub(crate) use coverage::Coverage;
pub(crate) use replay::{
    Account, ChangedFiles, CheckedStill, FirstDifference, Incident, Moment, RehearsalOptions,
    ReplayOutcome, StoryLine, Timeline, btlog,
};
pub(crate) use scenario::Scenario;
pub(crate) use simulation::Simulation;
pub(crate) use trace::Trace;
