//! What a caller chooses about a load.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::base::{Diagnostic, Map, Step};

type PathCheck = dyn Fn(&str, &[Step]) -> Result<(), Diagnostic> + Send + Sync;

/// What loading needs besides the text and the node types.
#[derive(Clone, Default)]
pub struct LoadOptions {
    /// The tree to run, where the file has several.
    pub tree_id: Option<String>,
    /// Folders whose trees can be used as subtrees.
    pub dirs: Vec<PathBuf>,
    /// The first values of root entries.
    pub blackboard: Map,
    /// Accepts node types, subtrees and packages that are defined elsewhere. To tick one is an error.
    pub allow_unknown: bool,
    pub(crate) topics: Vec<TopicKey>,
    /// Checks a path under a topic's key against the topic's type.
    pub(crate) check_path: Option<Arc<PathCheck>>,
}

/// A root entry that holds the latest message of a topic.
#[derive(Clone, Debug)]
pub(crate) struct TopicKey {
    pub key: String,
    pub has_max_age: bool,
}

impl fmt::Debug for LoadOptions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut options = f.debug_struct("LoadOptions");
        options.field("tree_id", &self.tree_id).field("dirs", &self.dirs).finish_non_exhaustive()
    }
}
