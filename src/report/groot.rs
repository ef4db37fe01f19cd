//! The instantiated tree, in the XML that Groot2 asks for.

use std::collections::{BTreeMap, HashSet};

use super::structure::{NodeView, PortView, Structure};
use crate::base::printable::printable;
use crate::tree::xml::XmlWriter;
use crate::tree::{Direction, NodeKind};

pub(crate) const MAX_NODES: usize = u16::MAX as usize;

/// Groot2 counts nodes from 1, in our order.
pub(crate) fn uid(node: usize) -> u16 {
    (node + 1) as u16
}

/// The name by which the root blackboard is asked for.
pub(crate) fn main_id(structure: &Structure) -> String {
    printable(&structure.tree)
}

/// The unique `_fullpath` of each subtree instance, by the id of its `SubTree` node.
pub(crate) fn instance_paths(structure: &Structure) -> BTreeMap<usize, String> {
    let mut paths = BTreeMap::new();
    let mut taken = HashSet::from([main_id(structure)]);
    for call in structure.nodes.iter().filter(|node| node.kind == NodeKind::SubTree) {
        let outer = structure.lineage(call.id).find_map(|node| paths.get(&node));
        let mut path = outer.map(|outer| format!("{outer}/")).unwrap_or_default();
        // Requests join paths with semicolons.
        path += &printable(&call.name).replace(';', "_");
        let mut needs_uid = !call.is_named();
        while std::mem::take(&mut needs_uid) || !taken.insert(path.clone()) {
            path += &format!("::{}", uid(call.id));
        }
        paths.insert(call.id, path);
    }
    paths
}

pub(crate) fn xml(structure: &Structure) -> Vec<u8> {
    let (paths, ends) = (instance_paths(structure), structure.ends());
    let main = (main_id(structure), "", 0..structure.nodes.len());
    let subtrees = (paths.iter()).map(|(&call, path)| {
        (structure.nodes[call].type_id.clone(), &**path, call + 1..ends[call])
    });
    let mut xml = XmlWriter::tree_file();
    for (id, path, mut nodes) in [main].into_iter().chain(subtrees) {
        xml.open("BehaviorTree").attribute("ID", &printable(&id)).attribute("_fullpath", path);
        let mut open_ends = Vec::new();
        while let Some(node) = nodes.next().map(|id| &structure.nodes[id]) {
            open_node(node, paths.get(&node.id), &mut xml);
            open_ends.push(ends[node.id]);
            if node.kind == NodeKind::SubTree {
                nodes.start = ends[node.id];
            }
            while open_ends.pop_if(|end| *end == nodes.start).is_some() {
                xml.close();
            }
        }
        xml.close();
    }
    write_model(structure, &mut xml);
    xml.finish()
}

fn open_node(node: &NodeView, instance_path: Option<&String>, xml: &mut XmlWriter) {
    match instance_path {
        Some(path) => {
            xml.open("SubTree").attribute("ID", &printable(&node.type_id));
            xml.attribute("_fullpath", path)
        }
        None => xml.open(&identifier(&node.type_id)).attribute("name", &printable(&node.name)),
    };
    xml.attribute("_uid", &uid(node.id).to_string());
    for (name, port) in ports(node) {
        xml.attribute(&name, &printable(&port.text));
    }
}

/// The node's ports under names that Groot2 takes, each name once.
fn ports(node: &NodeView) -> impl Iterator<Item = (String, &PortView)> {
    let mut taken = HashSet::from(["ID", "name", "_uid", "_fullpath"].map(str::to_owned));
    let named = node.ports.iter().map(|port| (identifier(&port.name), port));
    named.filter(move |(name, _)| taken.insert(name.clone()))
}

/// Every type that the tree uses, with every port that it uses: Groot2 refuses any other.
fn write_model(structure: &Structure, xml: &mut XmlWriter) {
    let mut types = BTreeMap::from([("SubTree".to_owned(), ("SubTree", BTreeMap::new()))]);
    for node in &structure.nodes {
        let (id, tag) = match node.kind {
            NodeKind::SubTree => (node.type_id.clone(), "SubTree"),
            kind => (identifier(&node.type_id), kind.as_str()),
        };
        let (_, known) = types.entry(id).or_insert((tag, BTreeMap::new()));
        let declared = ports(node).filter(|(_, port)| !port.name.starts_with('_'));
        known.extend(declared.map(|(name, port)| (name, port.direction)));
    }
    xml.open("TreeNodesModel");
    for (id, (tag, ports)) in types {
        xml.open(tag).attribute("ID", &printable(&id));
        for (name, direction) in ports {
            xml.open(direction.map_or("inout_port", Direction::tag))
                .attribute("name", &name)
                .close();
        }
        xml.close();
    }
    xml.close();
}

/// `name` as an XML name without dots, which Groot2 refuses.
fn identifier(name: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || (c >= 'À' && c.is_alphabetic());
    let name: String = name.chars().map(|c| if is_kept(c) { c } else { '_' }).collect();
    if name.starts_with(|c: char| !c.is_ascii_digit()) { name } else { format!("_{name}") }
}
