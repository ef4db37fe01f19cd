//! What the parameters say.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Source, Value};
use crate::goals::USUAL_GAP;

/// How trees are run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub tick_rate: f64,
    pub tick_on_event: bool,
    pub autostart: bool,
    pub on_finish: OnFinish,
    pub halt_timeout: Duration,
    /// Whether a halt or a pause outlives the process. By default, if the tree persists anything.
    pub remember_halt: Option<bool>,
    /// The pause between a goal's end and the next goal for its server. Models need none.
    pub goal_gap: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tick_rate: 100.0,
            tick_on_event: true,
            autostart: true,
            on_finish: OnFinish::Stop,
            halt_timeout: Duration::from_secs(2),
            remember_halt: None,
            goal_gap: USUAL_GAP,
        }
    }
}

impl Settings {
    /// Those that can change during a run, as their parameters have them.
    pub fn as_parameters(&self) -> [(&'static str, Value); 4] {
        [
            ("tick_rate", self.tick_rate.into()),
            ("tick_on_event", self.tick_on_event.into()),
            ("on_finish", format!("{:?}", self.on_finish).to_lowercase().into()),
            ("halt_timeout", self.halt_timeout.as_secs_f64().into()),
        ]
    }
}

/// What follows a run that has ended by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum OnFinish {
    Stop,
    Repeat,
    Exit,
}

impl OnFinish {
    /// The choice that `word` names.
    pub fn parse(word: &str) -> Option<Self> {
        match word.trim() {
            "stop" => Some(Self::Stop),
            "repeat" => Some(Self::Repeat),
            "exit" => Some(Self::Exit),
            _ => None,
        }
    }
}

/// Which tree is run.
#[derive(Clone, Debug, Default)]
pub(crate) struct TreeFiles {
    pub tree_file: String,
    /// While this has text, it is used in place of the file.
    pub tree_xml: String,
    pub tree_id: String,
    pub tree_dirs: Vec<PathBuf>,
    /// The manifests that come before those of `node_files`.
    pub built_in: Vec<Arc<Source>>,
    pub node_files: Vec<PathBuf>,
}
