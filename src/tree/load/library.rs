//! The trees and node models of a file, of what it includes, and of the folders to search.

mod read;
mod wrapper;

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::base::{Diagnostic, Source, Value};
use crate::tree::LoadOptions;
use crate::tree::xml::{Document, Element};

pub(super) struct Library {
    /// The first is the file that was asked for.
    pub documents: Arc<[Document]>,
    /// As [`LoadOptions::library`].
    pub listing: Arc<[(Arc<Source>, bool)]>,
    trees: IndexMap<String, Definition, FxBuildHasher>,
    /// The entries of `<TreeNodesModel>`.
    models: FxHashMap<String, ElementAddress>,
    /// The document of [`LoadOptions::wrapper`].
    pub wrapper: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TreeIndex(usize);

#[derive(Clone, Copy)]
struct ElementAddress {
    document: u32,
    element: u32,
}

struct Definition {
    address: ElementAddress,
    /// Whether it is in the file or its includes, and not merely in a folder.
    is_own: bool,
    /// Another tree of the same ID in the folders.
    rival: Option<ElementAddress>,
}

/// A `<BehaviorTree>`.
#[derive(Clone, Copy)]
pub(super) struct TreeRef<'l> {
    pub id: &'l str,
    pub document: u32,
    pub element: Element<'l>,
    pub rival: Option<Element<'l>>,
}

impl Library {
    pub fn find(&self, id: &str) -> Option<TreeIndex> {
        self.trees.get_index_of(id).map(TreeIndex)
    }

    pub fn tree(&self, index: TreeIndex) -> TreeRef<'_> {
        let (id, definition) = self.trees.get_index(index.0).expect("an index of this library");
        let (element, rival) =
            (self.at(definition.address), definition.rival.map(|it| self.at(it)));
        TreeRef { id, document: definition.address.document, element, rival }
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.trees.keys().map(String::as_str)
    }

    pub fn own_trees(&self) -> impl Iterator<Item = TreeIndex> {
        let own = self.trees.values().enumerate().filter(|(_, tree)| tree.is_own);
        own.map(|(index, _)| TreeIndex(index))
    }

    /// Whether a file has `<root recheck_guards="true">`.
    pub fn rechecks_guards(&self, document: u32) -> bool {
        let root = self.documents[document as usize].root();
        root.word("recheck_guards").and_then(Value::parse_truth).unwrap_or(false)
    }

    /// What `<TreeNodesModel>` says about a node type or a tree.
    pub fn model(&self, id: &str) -> Option<Element<'_>> {
        self.models.get(id).map(|address| self.at(*address))
    }

    /// The tree that the options or the file name as the main one, if they name any.
    pub fn named_main(&self, options: &LoadOptions) -> Option<Result<TreeIndex, Diagnostic>> {
        let root = self.documents[0].root();
        let (id, span) = match options.tree_id.as_deref().filter(|id| !id.is_empty()) {
            Some(id) => (id, root.span()),
            None => {
                let id = root.word("main_tree_to_execute")?;
                (id, root.attribute("main_tree_to_execute")?.value_span())
            }
        };
        Some(self.find(id).ok_or_else(|| {
            let error = Diagnostic::error(format!("there is no tree `{id}`")).at(&span);
            error.with_help(format!("the trees are: {}", self.listing())).suggest(id, self.ids())
        }))
    }

    /// The tree to run: the one that is named, or else the only one of the file.
    pub fn main(&self, options: &LoadOptions) -> Result<TreeIndex, Diagnostic> {
        self.named_main(options).unwrap_or_else(|| {
            let (mut candidates, included): (Vec<_>, Vec<_>) =
                self.own_trees().partition(|tree| self.tree(*tree).document == 0);
            if candidates.is_empty() {
                candidates = included;
            }
            let root = self.documents[0].root();
            match candidates[..] {
                [only] => Ok(only),
                [] => Err(root.error("this file has no tree").with_help("add a <BehaviorTree>")),
                _ => Err(root.error("this file has several trees, and no main one").with_help(
                    format!(
                        "name one with `main_tree_to_execute`, `tree_id` or `--tree`: {}",
                        self.listing()
                    ),
                )),
            }
        })
    }

    fn listing(&self) -> String {
        const MAX_LISTED: usize = 12;
        let mut ids: Vec<_> = self.ids().take(MAX_LISTED).map(|id| format!("`{id}`")).collect();
        ids.extend((self.trees.len() > MAX_LISTED).then(|| "…".to_owned()));
        if ids.is_empty() { "none".to_owned() } else { ids.join(", ") }
    }

    fn at(&self, address: ElementAddress) -> Element<'_> {
        self.documents[address.document as usize].element(address.element)
    }
}
