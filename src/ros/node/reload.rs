//! Changes the running node: its settings at once, and its tree only if the new one is good.

use super::connect::Loader;
use super::program::Program;
use crate::base::{Diagnostic, Diagnostics, Severity};
use crate::run::settings::{Settings, TreeFiles};

/// How many errors a reply names. The log has them all.
const ERRORS_IN_A_REPLY: usize = 10;

pub(crate) struct Control {
    loader: Loader,
    recipe: TreeFiles,
    /// What a request to set parameters has changed so far. It may yet be refused as a whole.
    draft: Option<TreeFiles>,
    staged: Option<Program>,
}

impl Control {
    pub fn new(loader: Loader, recipe: TreeFiles) -> Self {
        Self { loader, recipe, draft: None, staged: None }
    }

    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        self.loader.executor.update(|executor| executor.configure(change));
    }

    pub fn reload(&self) -> Result<(), String> {
        self.loader.swap(self.loader.prepare(&self.recipe).map_err(summary)?);
        Ok(())
    }

    /// Adds `change` to the draft. If it `swaps` the tree, the new one has to load.
    pub fn propose(
        &mut self,
        swaps: bool,
        change: impl FnOnce(&mut TreeFiles),
    ) -> Result<(), String> {
        let mut draft = self.draft.as_ref().unwrap_or(&self.recipe).clone();
        change(&mut draft);
        if swaps {
            self.staged = Some(self.loader.prepare(&draft).map_err(summary)?);
        }
        self.draft = Some(draft);
        Ok(())
    }

    pub fn commit(&mut self) {
        if let Some(draft) = self.draft.take() {
            self.recipe = draft;
        }
        if let Some(program) = self.staged.take() {
            self.loader.swap(program);
        }
    }

    pub fn discard(&mut self) {
        (self.draft, self.staged) = (None, None);
    }
}

fn summary(found: Diagnostics) -> String {
    let errors = found.iter().filter(|it| it.severity == Severity::Error);
    let lines: Vec<_> = errors.take(ERRORS_IN_A_REPLY).map(Diagnostic::to_string).collect();
    crate::ros::without_nul(&lines.join("\n"))
}
