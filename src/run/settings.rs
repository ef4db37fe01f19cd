//! What the parameters say.

use std::path::PathBuf;
use std::time::Duration;

/// How trees are run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub tick_rate: f64,
    pub tick_on_event: bool,
    pub autostart: bool,
    pub on_finish: OnFinish,
    pub halt_timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnFinish {
    Stop,
    Repeat,
    Exit,
}

/// Which tree is run.
#[derive(Clone, Debug, Default)]
pub(crate) struct TreeFiles {
    pub tree_file: String,
    /// While this has text, it is used in place of the file.
    pub tree_xml: String,
    pub tree_id: String,
    pub tree_dirs: Vec<PathBuf>,
    pub node_files: Vec<PathBuf>,
}
