//! The instantiated tree, in the XML that Groot2 asks for.

use std::collections::{BTreeMap, HashSet};

use quick_xml::escape::escape;

use crate::base::printable::printable;
use crate::report::structure::{Direction, Kind, Node, Port, Structure};

/// Groot2 counts nodes from 1, in our order.
pub(super) fn uid(node: usize) -> u16 {
    (node + 1) as u16
}

/// The name by which the root blackboard is asked for.
pub(super) fn main_id(structure: &Structure) -> String {
    printable(&structure.tree)
}

/// The unique `_fullpath` of each subtree instance, by the id of its `SubTree` node.
pub(super) fn instance_paths(structure: &Structure) -> BTreeMap<usize, String> {
    let mut paths = BTreeMap::new();
    let mut taken = HashSet::from([main_id(structure)]);
    for call in structure.nodes.iter().filter(|node| node.kind == Kind::Subtree) {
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

pub(super) fn xml(structure: &Structure) -> String {
    let (paths, ends) = (instance_paths(structure), structure.ends());
    let main = (main_id(structure), "", 0..structure.nodes.len());
    let subtrees = (paths.iter()).map(|(&call, path)| {
        (structure.nodes[call].type_id.clone(), &**path, call + 1..ends[call])
    });
    let mut xml = String::from("<root BTCPP_format=\"4\">\n");
    for (id, path, mut nodes) in [main].into_iter().chain(subtrees) {
        xml += &format!("<BehaviorTree{}{}>\n", attribute("ID", &id), attribute("_fullpath", path));
        let mut open: Vec<&Node> = Vec::new();
        while let Some(node) = nodes.next().map(|id| &structure.nodes[id]) {
            xml += &start_tag(node, paths.get(&node.id));
            if node.kind == Kind::Subtree {
                nodes.start = ends[node.id];
            }
            if ends[node.id] > nodes.start {
                xml += ">\n";
                open.push(node);
                continue;
            }
            xml += "/>\n";
            while let Some(parent) = open.pop_if(|parent| ends[parent.id] == nodes.start) {
                xml += &format!("</{}>\n", identifier(&parent.type_id));
            }
        }
        xml += "</BehaviorTree>\n";
    }
    xml + &model(structure) + "</root>\n"
}

/// A node's tag and attributes, without the closing bracket.
fn start_tag(node: &Node, instance_path: Option<&String>) -> String {
    let mut tag = match instance_path {
        Some(path) => {
            format!("<SubTree{}{}", attribute("ID", &node.type_id), attribute("_fullpath", path))
        }
        None => format!("<{}{}", identifier(&node.type_id), attribute("name", &node.name)),
    };
    tag += &attribute("_uid", &uid(node.id).to_string());
    for (name, port) in ports(node) {
        tag += &attribute(&name, &port.text);
    }
    tag
}

/// The node's ports under names that Groot2 takes, each name once.
fn ports(node: &Node) -> impl Iterator<Item = (String, &Port)> {
    let mut taken = HashSet::from(["ID", "name", "_uid", "_fullpath"].map(str::to_owned));
    let named = node.ports.iter().map(|port| (identifier(&port.name), port));
    named.filter(move |(name, _)| taken.insert(name.clone()))
}

/// Every type that the tree uses, with every port that it uses: Groot2 refuses any other.
fn model(structure: &Structure) -> String {
    let mut types = BTreeMap::from([("SubTree".to_owned(), ("SubTree", BTreeMap::new()))]);
    for node in &structure.nodes {
        let (id, tag) = match node.kind {
            Kind::Action => (identifier(&node.type_id), "Action"),
            Kind::Condition => (identifier(&node.type_id), "Condition"),
            Kind::Control => (identifier(&node.type_id), "Control"),
            Kind::Decorator => (identifier(&node.type_id), "Decorator"),
            Kind::Subtree => (node.type_id.clone(), "SubTree"),
        };
        let (_, known) = types.entry(id).or_insert((tag, BTreeMap::new()));
        let declared = ports(node).filter(|(_, port)| !port.name.starts_with('_'));
        known.extend(declared.map(|(name, port)| (name, port.direction)));
    }
    let mut xml = String::from("<TreeNodesModel>\n");
    for (id, (tag, ports)) in types {
        xml += &format!("<{tag}{}>", attribute("ID", &id));
        for (name, direction) in ports {
            let tag = match direction {
                Some(Direction::Input) => "input_port",
                Some(Direction::Output) => "output_port",
                None => "inout_port",
            };
            xml += &format!("<{tag}{}/>", attribute("name", &name));
        }
        xml += &format!("</{tag}>\n");
    }
    xml + "</TreeNodesModel>\n"
}

fn attribute(name: &str, text: &str) -> String {
    format!(" {name}=\"{}\"", escape(printable(text)))
}

/// `name` as an XML name without dots, which Groot2 refuses.
fn identifier(name: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || (c >= 'À' && c.is_alphabetic());
    let name: String = name.chars().map(|c| if is_kept(c) { c } else { '_' }).collect();
    if name.starts_with(|c: char| !c.is_ascii_digit()) { name } else { format!("_{name}") }
}
