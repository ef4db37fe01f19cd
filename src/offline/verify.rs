//! `bt verify`: searches every state of the real runner for a breach of a rule.
//!
//! 1. A [`machine`] ticks the runner in a [`world`] whose messages are unknowns, whose [`servers`]
//!    answer when they like, and whose timers end by choice. A [`fan`] has all runs of one tick.
//! 2. The [`search`] builds the [`graph`] of states. Each edge tells what the rules' [`queries`]
//!    can find at the end of its tick.
//! 3. An [`inquiry`] walks the graph as [`timing`] allows, and looks for [`cycles`].
//! 4. A path to a breach gets [`values`], is told as a scenario, and is put to the simulator.
//!    If that does not show it, the search is made again with a closer [approach](Approach).

mod blame;
mod cycles;
mod draft;
mod expansion;
mod fan;
mod fitting;
mod graph;
mod inquiry;
mod machine;
mod plan;
mod probe;
mod proposals;
mod queries;
mod retrace;
mod rounds;
mod schedule;
mod search;
mod servers;
mod storms;
mod telling;
#[cfg(test)]
mod tests;
mod timing;
mod values;
mod world;
mod zone;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use draft::quoted;
#[cfg(doc)]
use world::Approach;

use crate::base::{Diagnostic, Source};
use crate::manifest::Manifest;
use crate::run::Settings;
use crate::tree::{LoadOptions, Registry};

pub(crate) struct VerifyJob {
    pub source: Arc<Source>,
    pub manifest: Arc<Manifest>,
    pub registry: Registry,
    pub options: LoadOptions,
    pub settings: Settings,
    pub time_limit: Duration,
    /// In bytes.
    pub memory_limit: usize,
    pub threads: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct SearchProgress {
    pub states: usize,
    /// Those of them that are yet to be expanded.
    pub waiting: usize,
    pub bytes: usize,
}

/// What can end a search early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Time,
    Memory,
    /// One tick can go in too many ways.
    Choices,
    /// There is no rule left to prove.
    AllBroken,
}

/// A run that the simulator has shown.
pub(crate) struct Counterexample {
    pub diagnostic: Diagnostic,
    pub story: Vec<String>,
    /// The keys of a scenario, except those that name files.
    pub scenario: String,
    /// No values were found that make the conditions answer as they have to.
    pub is_scripted: bool,
}

pub(crate) enum RuleVerdict {
    Proved,
    Broken(Box<Counterexample>),
    /// With the reason that it is neither.
    Bounded(String),
}

pub(crate) struct RuleReport {
    pub name: Arc<str>,
    pub verdict: RuleVerdict,
    /// What a proof of this rule does not say.
    pub caveat: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FindingKind {
    Error,
    /// An error that the simulator could not be made to show.
    PossibleError,
    Storm,
    NeverRuns,
}

pub(crate) struct Finding {
    pub kind: FindingKind,
    pub diagnostic: Diagnostic,
    pub counterexample: Option<Box<Counterexample>>,
}

#[derive(Default)]
pub(crate) struct Verification {
    pub states: usize,
    pub rules: Vec<RuleReport>,
    pub findings: Vec<Finding>,
    /// Why the search is not complete, if it is not.
    pub shortfall: Option<String>,
    /// Entries of `rules`, for a tree that has none.
    pub proposals: Vec<String>,
}

impl VerifyJob {
    fn period(&self) -> Duration {
        Duration::from_secs_f64(self.settings.tick_rate.recip())
    }
}

impl Verification {
    /// Whether every rule is proved, and no error or storm was found.
    pub fn is_clean(&self) -> bool {
        self.rules.iter().all(|rule| matches!(rule.verdict, RuleVerdict::Proved))
            && self
                .findings
                .iter()
                .all(|finding| !matches!(finding.kind, FindingKind::Error | FindingKind::Storm))
    }
}
