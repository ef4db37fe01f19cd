//! What the files of a record hold.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Deed, Scribe};
use crate::base::value::FieldSet;
use crate::base::{ErrorText, SavedState, Time, Value};
use crate::run::{Now, ProgramPlace, Recipe};

/// Raised when the inputs, the lists of state or their packing change.
pub(super) const FORMAT_VERSION: u32 = 1;
pub(crate) const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// The name of the metadata that holds the version and the [`FileHeader`].
pub(super) const METADATA: &str = "bt_executor";
/// Its first message is the [`Keyframe`], and each of the others has the steps of a [`Batch`].
pub(super) const INPUTS_TOPIC: &str = "inputs";
/// The deeds as JSON, for people and other tools.
pub(super) const EVENTS_TOPIC: &str = "events";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct FileHeader {
    /// That of the program which wrote it.
    pub release: String,
    pub node: String,
    /// The same for all files of one process.
    pub run: String,
    /// When it begins, in nanoseconds since 1970.
    pub date: i64,
    #[serde(flatten)]
    pub before: RunCounts,
    /// Why the steps just before this file were not recorded, if they were not.
    pub gap: Option<String>,
}

/// How much a run has had so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunCounts {
    /// A step is one input.
    pub steps: u64,
    pub ticks: u64,
    /// The steps that have changed a status or had a deed.
    pub eventful_steps: u64,
}

/// All that a replay needs in order to begin here.
#[derive(Serialize, Deserialize)]
pub(crate) struct Keyframe {
    pub now: Now,
    pub programs: Vec<(ProgramPlace, Arc<Recipe>)>,
    /// The runner's, or why it could not be saved.
    pub state: Result<SavedState, ErrorText>,
    pub scribe: Scribe,
}

/// What the tick's side hands to the writer.
#[derive(Default)]
pub(super) struct Batch {
    /// If there is one, a new file begins with it.
    pub start: Option<Box<(FileHeader, Keyframe)>>,
    /// What has to be added to a wall time to give a date.
    pub date_offset: i64,
    pub before: RunCounts,
    pub steps: Vec<GatheredStep>,
    /// The inputs of all steps, without their payloads.
    pub inputs: Vec<u8>,
    pub deeds: Vec<Deed>,
}

pub(super) struct GatheredStep {
    pub now: Now,
    /// Where its share of the batch's inputs and deeds ends.
    pub input_end: usize,
    pub deeds_end: usize,
    pub cargo: Cargo,
    /// As [`Scribe::note_effects`] gives it.
    pub changes: u32,
    pub has_ticked: bool,
}

/// The part of an input that may be large, and so is packed away from the tick.
pub(super) enum Cargo {
    None,
    Payload(Value),
    /// A topic's message, of which these fields are to be kept.
    Untrimmed(Value, Arc<FieldSet>),
    Program(Box<(ProgramPlace, Arc<Recipe>)>),
}

impl Batch {
    pub fn date_of(&self, wall: Time) -> i64 {
        wall.0.saturating_add(self.date_offset)
    }

    /// Keeps the memory for the next.
    pub fn clear(&mut self) {
        self.start = None;
        self.steps.clear();
        self.inputs.clear();
        self.deeds.clear();
    }
}
