//! A tree as indented lines.

use std::io::{self, Write};

use super::label::{detail, glyph};
use crate::base::printable::printable;
use crate::report::structure::{NodeView, Structure};

/// Each node with the connecting lines to its left.
pub(crate) fn rows(structure: &Structure) -> impl Iterator<Item = (String, &NodeView)> {
    let ends = structure.ends();
    // The ancestors of the current node, each with the rail that it leaves for its descendants.
    let mut open: Vec<(usize, &str)> = Vec::new();
    structure.nodes.iter().map(move |node| {
        while open.last().is_some_and(|&(id, _)| Some(id) != node.parent) {
            open.pop();
        }
        let (branch, rail) = match node.parent {
            None => ("", ""),
            Some(parent) if ends[parent] == ends[node.id] => ("└─ ", "   "),
            Some(_) => ("├─ ", "│  "),
        };
        let lines = open.iter().map(|&(_, rail)| rail).chain([branch]).collect();
        open.push((node.id, rail));
        (lines, node)
    })
}

/// Writes the tree's ID, and then a line for each node.
pub(crate) fn write(out: &mut impl Write, structure: &Structure) -> io::Result<()> {
    writeln!(out, "{}", printable(&structure.tree))?;
    for (lines, node) in rows(structure) {
        let line = format!("{lines}{} {}  {}", glyph(node), node.name, detail(node));
        writeln!(out, "{}", printable(&line).trim_end())?;
    }
    Ok(())
}
