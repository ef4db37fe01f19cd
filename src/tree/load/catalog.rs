//! Which trees there are, without building any.

use std::sync::Arc;

use super::Library;
use crate::base::{Diagnostics, Source};
use crate::tree::LoadOptions;
use crate::tree::engine::GOAL_TREE;
use crate::tree::xml::Element;

#[derive(Default)]
pub(crate) struct Catalog {
    /// Those of a file, of its includes and of the folders.
    pub ids: Vec<String>,
    /// Whether a tree of the file or of its includes has a `Serve`.
    pub has_serve: bool,
    /// The same for `GoalTree`, unless that is the ID of a tree.
    pub has_goal_tree: bool,
}

impl Catalog {
    pub fn of(source: &Arc<Source>, options: &LoadOptions, found: &mut Diagnostics) -> Self {
        let Some(library) = Library::read(source, options, found) else {
            return Self::default();
        };
        let has = |is_it: fn(Element) -> bool| {
            library.own_trees().any(|tree| has_node(library.tree(tree).element, is_it))
        };
        Self {
            ids: library.ids().map(str::to_owned).collect(),
            has_serve: has(|node| node.type_id() == "Serve" && node.attribute("action").is_some()),
            has_goal_tree: library.find(GOAL_TREE).is_none()
                && has(|node| node.type_id() == GOAL_TREE),
        }
    }
}

fn has_node(top: Element, is_it: fn(Element) -> bool) -> bool {
    let mut pending = vec![top];
    while let Some(element) = pending.pop() {
        if is_it(element) {
            return true;
        }
        pending.extend(element.children());
    }
    false
}
