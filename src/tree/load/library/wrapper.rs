//! Puts the tree of one file around that of another, which it calls as `GoalTree`.

use super::{Definition, ElementAddress, Library, TreeIndex};
use crate::base::Diagnostic;
use crate::tree::engine::GOAL_TREE;

impl Library {
    /// Gives the place and the ID of `inner` to the main tree of the wrapper, if there is one.
    pub fn wrap(&mut self, inner: TreeIndex) -> Result<(), Diagnostic> {
        let Some(document) = self.wrapper else { return Ok(()) };
        let root = self.documents[document as usize].root();
        if let Some(include) = root.children_tagged("include").next() {
            let error =
                include.error(format!("a file that calls `{GOAL_TREE}` cannot include another"));
            return Err(error.with_help("put the other in a folder of `tree_dirs`"));
        }
        let main = root.word("main_tree_to_execute");
        let mut is_wrapped = false;
        for element in root.children_tagged("BehaviorTree") {
            let mut address = ElementAddress { document, element: element.index() };
            let mut id = element.word("ID").unwrap_or_default();
            if !is_wrapped && main.is_none_or(|main| main == id) {
                is_wrapped = true;
                address = std::mem::replace(&mut self.trees[inner.0].address, address);
                id = GOAL_TREE;
            }
            let definition = Definition { address, is_own: true, rival: None };
            if self.trees.insert(id.to_owned(), definition).is_some_and(|other| other.is_own) {
                let error = element.error(format!("the goal's file has a tree `{id}` too"));
                return Err(error.with_help("rename one of them"));
            }
        }
        is_wrapped.then_some(()).ok_or_else(|| root.error("this file lacks its main tree"))
    }
}
