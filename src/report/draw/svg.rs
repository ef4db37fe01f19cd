//! A tree as an SVG diagram, for a file and for the page alike.

use std::collections::HashSet;
use std::fmt;

use quick_xml::escape::escape;
use unicode_width::UnicodeWidthStr;

use super::label::{detail, glyph};
use super::layout::{COLUMN_GAP, Cell, NODE_HEIGHT, ROW_HEIGHT, TEXT_INSET, place};
use crate::base::printable::{clipped, printable};
use crate::report::structure::Structure;
use crate::tree::NodeKind;

pub(crate) const STYLE: &str = include_str!("diagram.css");
const NAMESPACE: &str = "http://www.w3.org/2000/svg";
const MARGIN: usize = 24;
const HEADING_HEIGHT: usize = 32;
const HEADING_COLUMN_WIDTH: usize = 10;

/// A whole SVG file, with the trees below one another.
pub(crate) struct SvgDocument<'a>(pub &'a [Structure]);

impl fmt::Display for SvgDocument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let diagrams: Vec<_> = (self.0.iter())
            .map(|structure| {
                (clipped(&structure.tree, 80), Diagram::new(structure, &HashSet::new()))
            })
            .collect();
        let widths = diagrams
            .iter()
            .map(|(heading, diagram)| diagram.width().max(heading.width() * HEADING_COLUMN_WIDTH));
        let heights =
            diagrams.iter().map(|(_, diagram)| diagram.height() + HEADING_HEIGHT + MARGIN);
        let width = widths.max().unwrap_or(0) + 2 * MARGIN;
        let height = heights.sum::<usize>() + MARGIN;
        writeln!(
            f,
            r#"<svg xmlns="{NAMESPACE}" width="{width}" height="{height}" viewBox="0 0 {width} {height}">"#
        )?;
        writeln!(f, "<style>\n{STYLE}</style>")?;
        writeln!(f, r#"<rect class="paper" width="100%" height="100%"/>"#)?;
        let mut y = MARGIN;
        for (heading, diagram) in &diagrams {
            y += HEADING_HEIGHT;
            writeln!(f, r#"<g transform="translate({MARGIN} {y})">"#)?;
            writeln!(f, r#"<text class="heading" y="-16">{}</text>"#, escape(heading))?;
            writeln!(f, "{diagram}</g>")?;
            y += diagram.height() + MARGIN;
        }
        writeln!(f, "</svg>")
    }
}

/// One tree, as an SVG group without styles.
pub(crate) struct Diagram<'a> {
    cells: Vec<Cell<'a>>,
}

impl<'a> Diagram<'a> {
    pub(crate) fn new(structure: &'a Structure, folded: &HashSet<usize>) -> Self {
        Self { cells: place(structure, folded) }
    }

    fn width(&self) -> usize {
        self.cells.iter().map(|cell| cell.x + cell.width).max().unwrap_or(0)
    }

    fn height(&self) -> usize {
        self.cells.last().map_or(0, |cell| cell.y + NODE_HEIGHT)
    }
}

impl fmt::Display for Diagram<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, r#"<g xmlns="{NAMESPACE}" class="diagram"><g class="edges">"#)?;
        for cell in &self.cells {
            if let Some(parent) = cell.parent {
                write_edge(f, &self.cells[parent], cell)?;
            }
        }
        writeln!(f, "</g>")?;
        self.cells.iter().try_for_each(|cell| write_node(f, cell))?;
        writeln!(f, "</g>")
    }
}

/// A straight line to a first child, and to the others a trunk with rounded corners.
fn write_edge(f: &mut fmt::Formatter, parent: &Cell, child: &Cell) -> fmt::Result {
    let x = parent.x + parent.width;
    let y = parent.y + NODE_HEIGHT / 2;
    write!(f, r#"<path class="edge" data-id="{}" d="M{x} {y}"#, child.node.id)?;
    if child.y >= parent.y + ROW_HEIGHT {
        let run = COLUMN_GAP / 2 - 6;
        let fall = child.y - parent.y - 16;
        write!(f, "h{run}q8 0 8 8v{fall}q0 8 8 8")?;
    }
    writeln!(f, r#"H{}"/>"#, child.x)
}

fn write_node(f: &mut fmt::Formatter, cell: &Cell) -> fmt::Result {
    let Cell { node, x, y, width, .. } = cell;
    let class = node.kind.as_str().to_lowercase();
    let radius = match node.kind {
        NodeKind::Action => 4,
        NodeKind::Condition => NODE_HEIGHT / 2,
        NodeKind::Control | NodeKind::Decorator | NodeKind::SubTree => 8,
    };
    let middle = NODE_HEIGHT / 2;
    write!(f, r#"<g class="node {class}" data-id="{}" transform="translate({x} {y})">"#, node.id)?;
    let tooltip = printable(&format!("{} {}", node.name, detail(node)));
    write!(f, "<title>{}</title>", escape(tooltip.trim_end()))?;
    write!(f, r#"<rect class="box" width="{width}" height="{NODE_HEIGHT}" rx="{radius}"/>"#)?;
    write!(f, r#"<text class="glyph" x="18" y="{}">{}</text>"#, middle + 5, glyph(node))?;
    let baseline = if cell.detail.is_empty() { middle + 4 } else { middle - 3 };
    let title = escape(&cell.title);
    write!(f, r#"<text class="title" x="{TEXT_INSET}" y="{baseline}">{title}</text>"#)?;
    if !cell.detail.is_empty() {
        let baseline = middle + 12;
        let detail = escape(&cell.detail);
        write!(f, r#"<text class="detail" x="{TEXT_INSET}" y="{baseline}">{detail}</text>"#)?;
    }
    writeln!(f, "</g>")
}
