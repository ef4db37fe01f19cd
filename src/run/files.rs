//! What programs are loaded from: the main one, and those that goals name.

use std::sync::Arc;

use super::Program;
use crate::base::{Diagnostics, Source};
use crate::goals::served::GoalTree;
use crate::manifest::{Manifest, TreeList};
use crate::tree::load::Catalog;
use crate::tree::{LoadOptions, Registry};

/// A driver keeps this, to load a tree when a runner asks for one.
pub(crate) struct ProgramFiles {
    pub manifest: Arc<Manifest>,
    pub registry: Registry,
    pub options: LoadOptions,
    /// A manifest whose goals name their trees needs none.
    pub main: Option<Arc<Source>>,
}

impl ProgramFiles {
    /// Loads the main tree, or else a stand-by. The rest is as for [`Program::load`].
    pub fn load_main(
        &self,
        adapt: impl FnOnce(&mut Registry, &mut LoadOptions, &mut Diagnostics),
        found: &mut Diagnostics,
    ) -> Option<Program> {
        let mut options = self.options.clone();
        let source = match self.main.as_ref().filter(|main| self.is_to_run(main, found)) {
            Some(main) => Arc::clone(main),
            None => found.keep(Manifest::stand_by(&mut options))?,
        };
        Program::load(&source, &self.manifest, self.registry.clone(), options, adapt, found)
    }

    /// Where goals name their trees, a file only supplies them, and none of them may drive off
    /// by itself. That is unless one is chosen by its ID, or waits for goals with a `Serve`.
    fn is_to_run(&self, main: &Arc<Source>, found: &mut Diagnostics) -> bool {
        if !self.manifest.needs_no_tree() || self.options.tree_id.is_some() {
            return true;
        }
        let mut faults = Diagnostics::default();
        let has_serve = Catalog::of(main, &self.options, &mut faults).has_serve;
        if !has_serve {
            found.extend(faults);
        }
        has_serve
    }

    pub fn load_for_goals(
        &self,
        tree: &GoalTree,
        adapt: impl FnOnce(&mut Registry, &mut LoadOptions, &mut Diagnostics),
        found: &mut Diagnostics,
    ) -> Option<Program> {
        let mut options = self.options.clone();
        options.wrapper = self.main.clone().filter(|main| {
            Catalog::of(main, &self.options, &mut Diagnostics::default()).has_goal_tree
        });
        let main = self.main.as_ref().filter(|_| options.wrapper.is_none());
        let source = found.keep(self.manifest.find_tree(tree, main, &mut options))?;
        Program::load(&source, &self.manifest, self.registry.clone(), options, adapt, found)
    }

    /// The services that list the trees which a goal can name by their IDs.
    pub fn tree_lists(&self, found: &mut Diagnostics) -> Vec<TreeList> {
        // What is wrong with the files has been reported by their load.
        let ids = |source| Catalog::of(&source, &self.options, &mut Diagnostics::default()).ids;
        let source = || self.main.clone().map_or_else(Manifest::no_trees, Ok);
        self.manifest.tree_lists(|| source().map(ids).unwrap_or_default(), found)
    }
}
