//! The flight record: every input of a runner, in MCAP files that each begin with a keyframe.
//!
//! A [`Recorder`] gathers the inputs where the tick runs, and hands them to a thread that packs
//! and writes them. A [`RecordReader`] gives them back. docs/record.md describes the files.

mod deed;
mod folder;
mod format;
mod reader;
mod recorder;
mod scribe;
mod steps;
mod writer;

pub(crate) use deed::{Deed, DeedKind};
#[cfg(feature = "ros")]
pub(crate) use folder::node_folder;
pub(crate) use folder::{RecordedRun, default_folder};
pub(crate) use format::{FileHeader, Keyframe, RELEASE};
pub(crate) use reader::{RecordError, RecordReader};
pub(crate) use recorder::{RecordSettings, Recorder};
pub(crate) use scribe::Scribe;
pub(crate) use steps::{RecordedInput, StepStamp};
