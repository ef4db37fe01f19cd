//! How large a tree and its XML may be.

use crate::base::Diagnostic;

/// Levels of nodes, with subtrees expanded.
pub(super) const MAX_DEPTH: usize = 500;
/// XML elements in a file and in all that it includes.
pub(super) const MAX_ELEMENTS: usize = 500_000;
/// Bytes in a file and in all that it includes.
pub(super) const MAX_LIBRARY_BYTES: usize = 48 << 20;
/// Attributes of one element.
pub(super) const MAX_ATTRIBUTES: usize = 200;
/// Levels of `<include>`.
pub(super) const MAX_INCLUDE_DEPTH: usize = 32;
/// Bytes of the scripts, lists and messages that are compiled for the nodes of a tree. Each may
/// take some 40 bytes of memory.
pub(super) const MAX_COMPILED_BYTES: usize = 8 << 20;

pub(super) fn too_deep() -> Diagnostic {
    Diagnostic::error(format!("nodes are nested deeper than the limit of {MAX_DEPTH}"))
}

pub(super) fn too_many_elements() -> Diagnostic {
    Diagnostic::error(format!("there are more XML elements than the limit of {MAX_ELEMENTS}"))
}
