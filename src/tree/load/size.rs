//! How large a tree may be. Sizes are worked out before anything is built.

use rustc_hash::FxHashMap;

use super::library::TreeIndex;
use super::lookup::{Lookup, Meaning};
use crate::base::Diagnostic;
use crate::tree::LoadOptions;
use crate::tree::limits::{MAX_COMPILED_BYTES, MAX_DEPTH, too_deep};
use crate::tree::xml::Element;

/// Nodes in a tree, with its subtrees expanded.
const MAX_NODES: usize = 250_000;
/// Attributes in a tree, with its subtrees expanded.
const MAX_TREE_ATTRIBUTES: usize = 2_000_000;
/// Bytes of attributes in a tree, with its subtrees expanded.
const MAX_TEXT_BYTES: usize = 32 << 20;
/// Bytes in the paths of the nodes, such as `Dock::4/GoTo::7`, in all trees of a file.
const MAX_PATH_BYTES: usize = 96 << 20;
/// Entries that the root blackboards start with, in all trees of a file.
const MAX_SURVEY_KEYS: usize = 5_000_000;
/// How many trees of the largest size one check of a file may build.
const MAX_SURVEY_FACTOR: usize = 4;

#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    attributes: usize,
    bytes: usize,
    path_bytes: usize,
    height: usize,
}

#[derive(Default)]
pub(super) struct Sizes {
    known: FxHashMap<TreeIndex, Size>,
    /// The calls that lead to the element being measured.
    chain: Vec<TreeIndex>,
    admitted: Size,
    has_refused: bool,
    /// The bytes of scripts and messages in the trees that have been built.
    pub compiled: usize,
}

/// Refuses to build so many trees that setting up their blackboards would take long.
pub(super) fn admit_keys(trees: usize, options: &LoadOptions) -> Result<(), Diagnostic> {
    let keys = options.blackboard.len() + options.topics.len();
    if trees * keys <= MAX_SURVEY_KEYS {
        return Ok(());
    }
    let message =
        format!("{trees} trees with {keys} keys each are past the limit of {MAX_SURVEY_KEYS} keys");
    Err(Diagnostic::error(message).with_help("split the file, and check its parts one by one"))
}

impl Sizes {
    /// Refuses a tree that is too large or calls itself.
    pub fn admit(&mut self, lookup: Lookup, tree: TreeIndex) -> Result<(), Diagnostic> {
        self.check(lookup, tree).inspect_err(|_| self.has_refused = true)
    }

    fn check(&mut self, lookup: Lookup, tree: TreeIndex) -> Result<(), Diagnostic> {
        let size = self.tree(lookup, tree, 0)?;
        let all = &mut self.admitted;
        all.nodes += size.nodes;
        all.attributes += size.attributes;
        all.bytes += size.bytes;
        all.path_bytes = all.path_bytes.saturating_add(size.path_bytes);
        for (amount, limit, unit) in [
            (all.nodes, MAX_SURVEY_FACTOR * MAX_NODES, "nodes"),
            (all.attributes, MAX_TREE_ATTRIBUTES, "attributes"),
            (all.bytes, MAX_SURVEY_FACTOR * MAX_TEXT_BYTES, "bytes of text"),
            (all.path_bytes, MAX_PATH_BYTES, "bytes of paths"),
            (
                self.compiled,
                MAX_SURVEY_FACTOR * MAX_COMPILED_BYTES,
                "bytes of scripts and messages",
            ),
        ] {
            if amount > limit {
                let message = format!("the trees together are past the limit of {limit} {unit}");
                return Err(lookup.library.tree(tree).element.error(message));
            }
        }
        Ok(())
    }

    pub fn is_measured(&self, tree: TreeIndex) -> bool {
        self.known.contains_key(&tree)
    }

    /// After a refusal, nothing more can be measured.
    pub fn has_refused(&self) -> bool {
        self.has_refused
    }

    fn tree(&mut self, lookup: Lookup, tree: TreeIndex, depth: usize) -> Result<Size, Diagnostic> {
        if let Some(size) = self.known.get(&tree) {
            return Ok(*size);
        }
        self.chain.push(tree);
        let definition = lookup.library.tree(tree);
        let mut size = self.children(lookup, definition.element, depth)?;
        // Each call gets the defaults of the tree's model.
        let model = lookup.library.model(definition.id);
        for port in model.into_iter().flat_map(Element::children) {
            size.add_attributes(port);
        }
        self.chain.pop();
        self.known.insert(tree, size);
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
            let meaning = lookup.meaning(element);
            // The ports that an element leaves out cost as much as those that it gives.
            let ports = match meaning {
                Meaning::Node(node) if !node.is_open => node.model.ports.len(),
                Meaning::Call(_) => 0,
                _ => lookup.library.model(element.type_id()).map_or(0, Element::child_count),
            };
            sum.attributes += ports.saturating_sub(element.attributes().count());
            let below = match meaning {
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
    /// The path of each node below has the name of the call in it.
    fn called_by(self, call: Element) -> Self {
        let added = self.nodes.saturating_mul(call.instance_name().len() + "::250000/".len());
        Self { path_bytes: self.path_bytes.saturating_add(added), ..self }
    }

    fn add_attributes(&mut self, element: Element) {
        for attribute in element.attributes() {
            self.attributes += 1;
            self.bytes += attribute.name().len() + attribute.value().len();
        }
    }

    fn add(&mut self, element: Element, below: Self, depth: usize) -> Result<(), Diagnostic> {
        self.add_attributes(element);
        self.nodes += below.nodes + 1;
        self.attributes += below.attributes;
        self.bytes = below.bytes.saturating_add(self.bytes);
        self.path_bytes = below.path_bytes.saturating_add(self.path_bytes);
        self.bytes += element.tag().len();
        self.height = self.height.max(below.height + 1);
        let error = if depth + self.height > MAX_DEPTH {
            too_deep()
        } else if self.nodes > MAX_NODES {
            Diagnostic::error(format!("the tree expands past the limit of {MAX_NODES} nodes"))
        } else if self.attributes > MAX_TREE_ATTRIBUTES {
            let limit = MAX_TREE_ATTRIBUTES;
            Diagnostic::error(format!("the tree expands past the limit of {limit} attributes"))
        } else if self.bytes > MAX_TEXT_BYTES {
            let limit = MAX_TEXT_BYTES >> 20;
            Diagnostic::error(format!("the tree expands past the limit of {limit} MiB of text"))
        } else {
            return Ok(());
        };
        Err(error.at(&element.span()))
    }
}
