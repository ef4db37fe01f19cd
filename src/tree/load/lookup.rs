//! What an element of a tree stands for.

use rustc_hash::FxHashSet;

use super::library::{Library, TreeIndex};
use crate::base::Diagnostic;
use crate::tree::engine::Registration;
use crate::tree::xml::Element;
use crate::tree::{Direction, LoadOptions, NodeKind, Registry};

const UNKNOWN_NODE_HELP: &str =
    "define it in a manifest, and pass that with `--nodes` or `node_files`";

#[derive(Clone, Copy)]
pub(super) struct Lookup<'l> {
    pub library: &'l Library,
    pub registry: &'l Registry,
    pub allow_unknown: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Meaning<'l> {
    Node(&'l Registration),
    Call(TreeIndex),
    Unknown,
}

impl<'l> Lookup<'l> {
    pub fn meaning(self, element: Element) -> Meaning<'l> {
        let id = element.type_id();
        let node = || {
            let old = || element.is_version_3().then(|| Registry::version_3(id)).flatten();
            self.registry.get(id).or_else(old).filter(|_| !is_call(element))
        };
        let call = || self.library.find(id).map(Meaning::Call);
        let own = || self.own_node(element).map(Meaning::Node);
        node().map(Meaning::Node).or_else(call).or_else(own).unwrap_or(Meaning::Unknown)
    }

    /// `Log` and the like, unless the file means a node of that name which is defined elsewhere.
    fn own_node(self, element: Element) -> Option<&'l Registration> {
        let id = element.type_id();
        let own = Registry::own(id).filter(|_| !is_call(element))?;
        let model = &own.model;
        let mut ports = element.attributes().filter(|attribute| attribute.is_port());
        let fits = ports.all(|port| model.find_port(port.name()).is_some())
            && model
                .ports
                .iter()
                .all(|port| !port.required || element.attribute(&port.name).is_some())
            && element.child_count() == usize::from(model.kind == NodeKind::Decorator);
        let may_be_foreign = self.allow_unknown || self.library.model(id).is_some();
        (fits || !may_be_foreign).then_some(own)
    }

    pub fn kind(self, element: Element, meaning: Meaning) -> NodeKind {
        let declared = || {
            element
                .explicit_kind()
                .or_else(|| self.library.model(element.type_id())?.explicit_kind())
        };
        let by_children = || match element.child_count() {
            0 => NodeKind::Action,
            1 => NodeKind::Decorator,
            _ => NodeKind::Control,
        };
        match meaning {
            Meaning::Node(node) if node.is_open && node.model.is_stand_in => {
                declared().filter(|kind| *kind != NodeKind::SubTree).unwrap_or_else(by_children)
            }
            Meaning::Node(node) => node.model.kind,
            Meaning::Call(_) => NodeKind::SubTree,
            Meaning::Unknown => declared().unwrap_or_else(by_children),
        }
    }

    /// Whether this is a condition, or an `Inverter` of one.
    pub fn is_guard(self, mut element: Element) -> bool {
        while let ("Inverter", Some(child)) = (element.type_id(), element.children().next()) {
            element = child;
        }
        self.kind(element, self.meaning(element)) == NodeKind::Condition
    }

    /// The ports that `<TreeNodesModel>` lists for a node type or a tree.
    pub fn declared_ports(
        self,
        id: &str,
    ) -> impl Iterator<Item = (&'l str, Direction, Element<'l>)> + use<'l> {
        self.library.model(id).into_iter().flat_map(Element::children).filter_map(|port| {
            let direction = match port.tag() {
                "input_port" => Direction::Input,
                "output_port" | "inout_port" | "bidirectional_port" => Direction::Output,
                _ => return None,
            };
            Some((port.word("name")?, direction, port))
        })
    }

    /// The trees that a tree of the file or its includes calls.
    pub fn called_trees(self) -> FxHashSet<TreeIndex> {
        let own = self.library.own_trees().map(|tree| self.library.tree(tree).element);
        let mut pending: Vec<_> = own.flat_map(Element::children).collect();
        let mut called = FxHashSet::default();
        while let Some(element) = pending.pop() {
            if let Meaning::Call(tree) = self.meaning(element) {
                called.insert(tree);
            }
            pending.extend(element.children());
        }
        called
    }

    /// The error for an element whose meaning is unknown.
    pub fn unknown(self, element: Element, options: &LoadOptions) -> Diagnostic {
        let id = element.type_id();
        let error =
            |what| Diagnostic::error(format!("unknown {what} `{id}`")).at(&element.type_span());
        if is_call(element) {
            let help = "add an <include>, or its folder with `--dir` or `tree_dirs`";
            return error("tree").with_help(help).suggest(id, self.library.ids());
        }
        if let Some(old) = Registry::version_3(id) {
            let new = match old.model.kind {
                _ if old.model.id != id => &old.model.id,
                NodeKind::Control => "SequenceWithMemory",
                _ => "Precondition",
            };
            return error("node").with_help(format!("that is a name of version 3; use `{new}`"));
        }
        let ids = self.registry.models().map(|model| model.id.as_str()).chain(self.library.ids());
        error("node")
            .with_help(options.unknown_node_help.unwrap_or(UNKNOWN_NODE_HELP))
            .suggest(id, ids)
    }
}

fn is_call(element: Element) -> bool {
    element.explicit_kind() == Some(NodeKind::SubTree)
}
