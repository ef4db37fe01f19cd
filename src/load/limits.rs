//! How large a tree may be. Sizes are worked out before anything is built.

use rustc_hash::FxHashMap;

use super::library::TreeIndex;
use super::lookup::{Lookup, Meaning};
use crate::Diagnostic;
use crate::xml::Element;

/// Nodes in a tree, with its subtrees expanded.
const MAX_NODES: usize = 250_000;
/// Bytes of attributes in a tree, with its subtrees expanded.
const MAX_TEXT_BYTES: usize = 32 << 20;
/// How many trees of the largest size one check of a file may build.
const MAX_SURVEY_FACTOR: usize = 4;
/// Levels of nodes, with subtrees expanded.
pub(crate) const MAX_DEPTH: usize = 500;
/// XML elements in a file and in all that it includes.
pub(crate) const MAX_ELEMENTS: usize = 500_000;
/// Attributes of one element.
pub(crate) const MAX_ATTRIBUTES: usize = 200;
/// Levels of `<include>`.
pub(super) const MAX_INCLUDE_DEPTH: usize = 32;
/// Errors after which loading stops, and warnings after which it looks for no more.
pub(crate) const MAX_REPORTS: usize = 500;

pub(crate) fn too_deep() -> Diagnostic {
    Diagnostic::error(format!("nodes are nested deeper than the limit of {MAX_DEPTH}"))
}

pub(crate) fn too_many_elements() -> Diagnostic {
    Diagnostic::error(format!("there are more XML elements than the limit of {MAX_ELEMENTS}"))
}

#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    bytes: usize,
    calls: usize,
    height: usize,
}

#[derive(Default)]
pub(super) struct Sizes {
    /// A tree that is being measured, or could not be, has no size.
    known: FxHashMap<TreeIndex, Option<Size>>,
    /// The calls that lead to the element being measured.
    chain: Vec<TreeIndex>,
    admitted: Size,
}

impl Sizes {
    /// Refuses a tree that is too large or calls itself.
    pub fn admit(&mut self, lookup: Lookup, tree: TreeIndex) -> Result<(), Diagnostic> {
        self.chain.clear();
        let size = self.tree(lookup, tree, 0)?;
        self.admitted.nodes += size.nodes;
        self.admitted.bytes += size.bytes;
        if self.is_spent() {
            let limit = MAX_SURVEY_FACTOR * MAX_NODES;
            let message = format!("the trees together are past the limit of {limit} nodes");
            return Err(lookup.library.tree(tree).element.error(message));
        }
        Ok(())
    }

    pub fn is_measured(&self, tree: TreeIndex) -> bool {
        self.known.contains_key(&tree)
    }

    pub fn is_spent(&self) -> bool {
        self.admitted.nodes > MAX_SURVEY_FACTOR * MAX_NODES
            || self.admitted.bytes > MAX_SURVEY_FACTOR * MAX_TEXT_BYTES
    }

    fn tree(&mut self, lookup: Lookup, tree: TreeIndex, depth: usize) -> Result<Size, Diagnostic> {
        if let Some(size) = *self.known.entry(tree).or_default() {
            return Ok(size);
        }
        self.chain.push(tree);
        let size = self.children(lookup, lookup.library.tree(tree).element, depth)?;
        self.chain.pop();
        self.known.insert(tree, Some(size));
        Ok(size)
    }

    fn children(
        &mut self,
        lookup: Lookup,
        parent: Element,
        depth: usize,
    ) -> Result<Size, Diagnostic> {
        let mut sum = Size::default();
        for element in parent.children() {
            let below = match lookup.meaning(element) {
                _ if depth == MAX_DEPTH => Size::default(),
                Meaning::Call(tree) if self.chain.contains(&tree) => {
                    return Err(self.cycle(lookup, tree, element));
                }
                Meaning::Call(tree) => self.tree(lookup, tree, depth + 1)?.called_by(element),
                _ => self.children(lookup, element, depth + 1)?,
            };
            sum.add(element, below, depth)?;
        }
        Ok(sum)
    }

    fn cycle(&self, lookup: Lookup, tree: TreeIndex, call: Element) -> Diagnostic {
        const MAX_NAMED: usize = 8;
        let name = |tree: &TreeIndex| lookup.library.tree(*tree).id;
        let cycle = self.chain.iter().skip_while(|caller| **caller != tree);
        let mut names: Vec<_> = cycle.chain([&tree]).map(name).collect();
        if names.len() > MAX_NAMED {
            names.splice(MAX_NAMED - 2..names.len() - 1, ["…"]);
        }
        let message = format!("`{}` calls itself: {}", name(&tree), names.join(" → "));
        Diagnostic::error(message).at(&call.type_span()).with_help("to loop, use `Repeat`")
    }
}

impl Size {
    /// Each call below keeps a path that has the name of this one in it.
    fn called_by(self, call: Element) -> Self {
        let calls = self.calls + 1;
        let paths = calls.saturating_mul(call.instance_name().len() + "::250000/".len());
        Self { calls, bytes: self.bytes.saturating_add(paths), ..self }
    }

    fn add(&mut self, element: Element, below: Self, depth: usize) -> Result<(), Diagnostic> {
        let own_bytes: usize = element.attributes().map(|it| it.value().len() + 1).sum();
        self.nodes += below.nodes + 1;
        self.bytes = below.bytes.saturating_add(self.bytes + own_bytes);
        self.calls += below.calls;
        self.height = self.height.max(below.height + 1);
        let error = if depth + self.height > MAX_DEPTH {
            too_deep()
        } else if self.nodes > MAX_NODES {
            Diagnostic::error(format!("the tree expands past the limit of {MAX_NODES} nodes"))
        } else if self.bytes > MAX_TEXT_BYTES {
            let limit = MAX_TEXT_BYTES >> 20;
            Diagnostic::error(format!("the tree expands past the limit of {limit} MiB of text"))
        } else {
            return Ok(());
        };
        Err(error.at(&element.span()))
    }
}
