//! Which trees there are, without building any.

use std::sync::Arc;

use super::Library;
use crate::base::{Diagnostics, Source};
use crate::tree::LoadOptions;
use crate::tree::xml::Element;

#[derive(Default)]
pub(crate) struct Catalog {
    /// Those of a file, of its includes and of the folders.
    pub ids: Vec<String>,
    /// Whether a tree of the file or of its includes has a `Serve`.
    pub has_serve: bool,
}

impl Catalog {
    pub fn of(source: &Arc<Source>, options: &LoadOptions, found: &mut Diagnostics) -> Self {
        let Some(library) = Library::read(source, options, found) else {
            return Self::default();
        };
        Self {
            ids: library.ids().map(str::to_owned).collect(),
            has_serve: library.own_trees().any(|tree| has_serve(library.tree(tree).element)),
        }
    }
}

fn has_serve(top: Element) -> bool {
    let mut pending = vec![top];
    while let Some(element) = pending.pop() {
        if element.type_id() == "Serve" && element.attribute("action").is_some() {
            return true;
        }
        pending.extend(element.children());
    }
    false
}
