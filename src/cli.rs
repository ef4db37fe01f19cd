//! The tool `bt`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::load::Survey;
use crate::{Diagnostics, LoadOptions, Registry, Source, Tree};

/// The options of every command that reads a tree.
#[derive(clap::Args)]
pub(crate) struct TreeArgs {
    /// A manifest that defines nodes (repeatable)
    #[arg(long = "nodes", value_name = "FILE")]
    node_files: Vec<PathBuf>,
    /// A folder whose trees can be used as subtrees (repeatable)
    #[arg(long = "dir", value_name = "FOLDER")]
    dirs: Vec<PathBuf>,
    /// The tree to use, where a file has several
    #[arg(long = "tree", value_name = "ID")]
    tree_id: Option<String>,
}

impl TreeArgs {
    /// Loads the chosen or main tree, or else each that no other calls. Nodes may be unknown.
    pub fn load_to_show(&self, path: &Path) -> Result<Vec<Tree>, Diagnostics> {
        let (dirs, tree_id) = (self.dirs.clone(), self.tree_id.clone());
        let options = LoadOptions { dirs, tree_id, allow_unknown: true, ..Default::default() };
        let mut survey = Survey::of(&Source::read(path)?, &Registry::new(), &options);
        if survey.diagnostics.has_errors() {
            return Err(survey.diagnostics);
        }
        if survey.has_main {
            survey.trees.truncate(1);
        }
        Ok(survey.trees)
    }
}

/// Prints each diagnostic with its source line to standard error.
pub(crate) fn report(diagnostics: &Diagnostics) {
    let mut stderr = io::stderr().lock();
    let colour = stderr.is_terminal();
    for diagnostic in diagnostics.iter() {
        _ = writeln!(stderr, "{}\n", diagnostic.render(colour));
    }
}
