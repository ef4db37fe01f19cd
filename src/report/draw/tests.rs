use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::layout::{NODE_HEIGHT, place};
use super::{svg, text};
use crate::report::structure::{NodeView, PortView, Structure};
use crate::tree::NodeKind;

/// A tree whose nodes have these names, each hanging so many levels above the deepest it could.
fn structure(nodes: &[(usize, impl AsRef<str>)]) -> Structure {
    let mut lineage: Vec<usize> = Vec::new();
    let node = |(id, (rise, name)): (usize, &(usize, _))| {
        let name = AsRef::<str>::as_ref(name).to_owned();
        lineage.truncate(lineage.len().saturating_sub(*rise).max(1));
        let parent = lineage.last().copied();
        lineage.push(id);
        let ports = vec![PortView { name: "p".into(), text: name.clone(), direction: None }];
        let type_id = name.clone();
        let path = String::new();
        let file = String::new();
        let defaults = Default::default();
        NodeView {
            id,
            parent,
            kind: NodeKind::Action,
            type_id,
            name,
            path,
            file,
            line: 1,
            ports,
            defaults,
        }
    };
    Structure { nodes: nodes.iter().enumerate().map(node).collect(), ..Structure::default() }
}

#[test]
fn rails_run_only_to_later_siblings() {
    let tree = structure(&[(0, "a"), (0, "b"), (0, "c"), (2, "d"), (0, "e"), (1, "f")]);
    let rows: Vec<_> = text::rows(&tree).map(|(lines, node)| lines + &node.name).collect();
    assert_eq!(rows, ["a", "├─ b", "│  └─ c", "└─ d", "   ├─ e", "   └─ f"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn boxes_never_overlap_and_folds_hide_their_descendants(
        nodes in prop::collection::vec((0..4_usize, "[a-z日]{0,50}"), 1..40),
        folded in prop::collection::vec(0..40_usize, 0..4),
    ) {
        let tree = structure(&nodes);
        let folded = HashSet::from_iter(folded);
        let cells = place(&tree, &folded);
        for (index, a) in cells.iter().enumerate() {
            for b in &cells[..index] {
                prop_assert!(b.y + NODE_HEIGHT < a.y || b.x + b.width < a.x);
            }
        }
        let is_visible = |&id: &usize| !tree.lineage(id).skip(1).any(|id| folded.contains(&id));
        prop_assert!(cells.iter().map(|cell| cell.node.id).eq((0..nodes.len()).filter(is_visible)));
    }

    #[test]
    fn no_name_changes_the_markup(name in "[<>&\"'/a\\x00-\\x1f\\x{9b}\\x{ffff} ]{1,60}") {
        let draw = |name: &str| svg::SvgDocument(&[structure(&[(0, name)])]).to_string();
        let marks = |svg: &str| svg.matches(['<', '>', '"', '\n']).collect::<String>();
        let svg = draw(&name);
        prop_assert_eq!(marks(&svg), marks(&draw("plain")));
        let is_illegal = |c: char| c != '\n' && c.is_control() || c == '\u{ffff}';
        prop_assert!(!svg.contains(is_illegal));
    }
}
