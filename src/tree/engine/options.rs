//! What a caller chooses about a load.

use std::any::Any;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::task::Waker;

use super::{Probe, Registry, ServeHooks, Tree};
use crate::base::interface::Type;
use crate::base::{Diagnostics, Map, Source, Value};
use crate::tree::blackboard::ReadOnly;

type TopicType = dyn Fn(&str) -> Option<Type> + Send + Sync;
type LoadTree = dyn Fn(&Arc<Source>, &Registry, &LoadOptions) -> Result<(Tree, Diagnostics), Diagnostics>
    + Send
    + Sync;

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
    /// What nodes wake, from any thread, when they want a tick.
    pub waker: Option<Waker>,
    /// Does the work of [`Tree::load`], for options that have read manifests.
    pub(crate) loader: Option<Arc<LoadTree>>,
    /// Where Rust nodes note the servers that they need. Only the manifests' layer knows its type.
    pub(crate) binding: Option<Arc<dyn Any + Send + Sync>>,
    /// The files that an earlier load has read, in the order in which their trees count. For
    /// its main file they take the place of the disk, and for any other that of `dirs`, if those
    /// are not given.
    pub(crate) library: Option<Arc<[LibraryFile]>>,
    /// Whether a file that defines nodes and keys could not be read. No tree is then judged.
    pub(crate) lacks_definitions: bool,
    /// The fix for an unknown node, where a manifest is not the only way to define one.
    pub(crate) unknown_node_help: Option<&'static str>,
    pub(crate) topics: Vec<TopicKey>,
    /// The root entries that no node may write.
    pub(crate) read_only: Vec<(String, ReadOnly)>,
    /// Whether some of the topics' keys are kept up from TF, whose buffer then needs an entry.
    pub(crate) has_frames: bool,
    /// The type of what the key of a topic, a queue or a frame holds.
    pub(crate) topic_type: Option<Arc<TopicType>>,
    /// The manifests' served actions, if they have any.
    pub(crate) serve: Option<Arc<dyn ServeHooks>>,
    /// The action whose goals the tree is loaded for, if it runs only for goals.
    pub(crate) serves: Option<Arc<str>>,
    /// A file whose main tree runs in the place of the loaded one, and calls that as `GoalTree`.
    pub(crate) wrapper: Option<Arc<Source>>,
    /// The values of the manifests' parameters, for the names that are fixed at a load.
    pub(crate) parameters: Vec<(String, Value)>,
    pub(crate) probes: Vec<Arc<dyn Probe>>,
    /// How many entries the tree's owner needs, to lend values to scripts of its own.
    pub(crate) scratch_entries: usize,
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

/// A file, and whether it is the main file or included by it.
type LibraryFile = (Arc<Source>, bool);
