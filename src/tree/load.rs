//! From XML files to a [`Tree`].

mod build;
mod call;
mod catalog;
mod element;
mod library;
mod lookup;
mod size;

use std::sync::Arc;

use super::{LoadOptions, Outline, Registry, Tree};
use crate::base::{Diagnostics, Source};
pub(crate) use catalog::Catalog;
use library::{Library, TreeIndex};
use lookup::Lookup;
use size::Sizes;

impl Tree {
    /// Loads the main tree of `source`, and returns it with the warnings.
    ///
    /// The error holds everything that is wrong, warnings included. Trees that the main one does
    /// not call may use node types that are not registered.
    pub fn load(
        source: &Arc<Source>,
        registry: &Registry,
        options: &LoadOptions,
    ) -> Result<(Self, Diagnostics), Diagnostics> {
        if let Some(load) = &options.loader {
            return load(source, registry, options);
        }
        let mut diagnostics = Diagnostics::default();
        if options.lacks_definitions {
            return Err(diagnostics);
        }
        let library = Library::read(source, options, &mut diagnostics);
        let tree = library.and_then(|mut library| {
            let main = diagnostics.keep(library.main(options))?;
            diagnostics.keep(library.wrap(main))?;
            TreeLoader::new(&library, registry, options).build(main, true, &mut diagnostics)
        });
        let diagnostics = diagnostics.sorted();
        match tree.filter(|_| !diagnostics.has_errors()) {
            Some(tree) => Ok((tree, diagnostics)),
            None => Err(diagnostics),
        }
    }
}

/// Every tree of a file and its includes, loaded one after the other.
#[derive(Default)]
pub(crate) struct Survey {
    /// The main tree if there is one, and then the trees that no other calls.
    pub outlines: Vec<Arc<Outline>>,
    pub has_main: bool,
    pub diagnostics: Diagnostics,
}

impl Survey {
    /// Calls `finish` after each attempt to build a tree, for checks of the caller's own.
    pub fn of(
        source: &Arc<Source>,
        registry: &Registry,
        options: &LoadOptions,
        mut finish: impl FnMut(Option<&Tree>, &mut Diagnostics),
    ) -> Self {
        let mut diagnostics = Diagnostics::default();
        if options.lacks_definitions {
            return Self::default();
        }
        let Some(library) = Library::read(source, options, &mut diagnostics) else {
            return Self { diagnostics, ..Self::default() };
        };
        let main = library.named_main(options).and_then(|main| diagnostics.keep(main));
        let mut loader = TreeLoader::new(&library, registry, options);
        let (called, tops): (Vec<_>, Vec<_>) = {
            let called = loader.lookup.called_trees();
            library.own_trees().partition(|tree| called.contains(tree))
        };
        let likely_main = main.or(tops.first().copied().filter(|_| tops.len() == 1));
        if let Err(error) = size::admit_keys(tops.len(), options) {
            diagnostics.push(error.at(&library.documents[0].root().span()));
            return Self { diagnostics, ..Self::default() };
        }
        let mut outlines = Vec::new();
        // A called tree is checked where it is called, unless only a cycle leads to it.
        for tree in main.into_iter().chain(tops).chain(called) {
            if !loader.sizes.is_measured(tree) && !loader.is_spent(&diagnostics) {
                let tree = loader.build(tree, Some(tree) == likely_main, &mut diagnostics);
                finish(tree.as_ref(), &mut diagnostics);
                outlines.extend(tree.map(|tree| Arc::clone(tree.outline())));
            }
        }
        Self { outlines, has_main: main.is_some(), diagnostics: diagnostics.sorted() }
    }
}

/// Builds trees of one library.
struct TreeLoader<'l> {
    lookup: Lookup<'l>,
    options: &'l LoadOptions,
    sizes: Sizes,
}

impl<'l> TreeLoader<'l> {
    fn new(library: &'l Library, registry: &'l Registry, options: &'l LoadOptions) -> Self {
        Self {
            lookup: Lookup { library, registry, allow_unknown: options.allow_unknown },
            options,
            sizes: Sizes::default(),
        }
    }

    /// Only of a main tree is it known that no caller provides its keys.
    fn build(&mut self, tree: TreeIndex, is_main: bool, found: &mut Diagnostics) -> Option<Tree> {
        found.keep(self.sizes.admit(self.lookup, tree))?;
        build::build(self.lookup, self.options, tree, is_main, &mut self.sizes.compiled, found)
    }

    fn is_spent(&self, diagnostics: &Diagnostics) -> bool {
        self.sizes.has_refused() || diagnostics.is_full()
    }
}
