//! Where each node of a diagram goes.
//!
//! The tree grows to the right and children run downwards, in the order of their priority. That
//! keeps long names readable however wide the tree is. A parent sits level with its first child,
//! so folding a node moves nothing above it.

use std::collections::HashSet;

use unicode_width::UnicodeWidthStr;

use super::label::detail;
use crate::base::printable::clipped;
use crate::report::structure::{NodeView, Structure};

pub(crate) const NODE_HEIGHT: usize = 40;
pub(crate) const ROW_HEIGHT: usize = NODE_HEIGHT + 12;
pub(crate) const COLUMN_GAP: usize = 40;
/// The room for the glyph, left of the text.
pub(crate) const TEXT_INSET: usize = 32;
/// The room for the status mark, right of the text.
const MARK_INSET: usize = 30;

/// A line of text in a node. The widths follow from the monospace sizes in diagram.css.
struct Font {
    max_columns: usize,
    column_width: f64,
}

const TITLE: Font = Font { max_columns: 32, column_width: 7.85 };
const DETAIL: Font = Font { max_columns: 42, column_width: 6.35 };

impl Font {
    fn measure(&self, text: &str) -> usize {
        (text.width() as f64 * self.column_width).ceil() as usize
    }
}

/// A visible node and its box.
pub(crate) struct Cell<'a> {
    pub node: &'a NodeView,
    /// The position of the parent's cell.
    pub parent: Option<usize>,
    has_children: bool,
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub title: String,
    pub detail: String,
}

/// Places every node that is not below one of `folded`.
pub(crate) fn place<'a>(structure: &'a Structure, folded: &HashSet<usize>) -> Vec<Cell<'a>> {
    let mut cells = stack(structure, folded);
    // Siblings are as wide as the widest that has children, so that their children line up.
    let mut child_width = vec![0; cells.len()];
    for cell in cells.iter().filter(|cell| cell.has_children) {
        if let Some(parent) = cell.parent {
            child_width[parent] = cell.width.max(child_width[parent]);
        }
    }
    for index in 0..cells.len() {
        if let Some(parent) = cells[index].parent {
            cells[index].x = cells[parent].x + cells[parent].width + COLUMN_GAP;
            cells[index].width = cells[index].width.max(child_width[parent]);
        }
    }
    cells
}

/// The visible nodes, each in its row and as wide as its own text.
fn stack<'a>(structure: &'a Structure, folded: &HashSet<usize>) -> Vec<Cell<'a>> {
    let ends = structure.ends();
    let mut cell_of = vec![0; structure.nodes.len()];
    let mut cells = Vec::new();
    let mut id = 0;
    let mut y = 0;
    while let Some(node) = structure.nodes.get(id) {
        let title = clipped(&node.name, TITLE.max_columns);
        let detail = clipped(&detail(node), DETAIL.max_columns);
        let width = TEXT_INSET + TITLE.measure(&title).max(DETAIL.measure(&detail)) + MARK_INSET;
        let parent = node.parent.map(|parent| cell_of[parent]);
        cell_of[id] = cells.len();
        let has_children = ends[id] > id + 1;
        cells.push(Cell { node, parent, has_children, x: 0, y, width, title, detail });
        if folded.contains(&id) || !has_children {
            y += ROW_HEIGHT;
            id = ends[id];
        } else {
            id += 1;
        }
    }
    cells
}
