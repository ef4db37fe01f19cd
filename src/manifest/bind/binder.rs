//! Gives the names in a manifest entry their meaning for one node of a tree.

use std::ops::Range;

use super::names::EntryNames;
use super::wiring::{Endpoint, Needs};
use crate::base::interface::{Part, Type, is_relative_name};
use crate::base::yaml::YamlNode;
use crate::base::{Diagnostic, Diagnostics, Map, Span, Time, Value};
use crate::goals::RESOURCE_SEPARATOR;
use crate::goals::requests::EndpointId;
use crate::manifest::format::queue;
use crate::manifest::format::spec::{EntryKind, NodeSpec, PeerSpec};
use crate::manifest::{Manifest, RootKeyKind};
use crate::tree::blackboard::infer;
use crate::tree::script::{Dialect, Names, Script};
use crate::tree::{Input, Key, NodeBuilder, Slot, Tree};

/// Beyond this no more values are put into a name, which is then refused for its braces.
const MAX_NAME_BYTES: usize = 4096;

/// A name that only one expression knows, such as `response` in `success_if`.
pub(crate) struct Local<'a> {
    pub name: &'a str,
    pub slot: Slot,
    pub of: Option<Type>,
}

pub(crate) struct Binder<'a, 'b, 'o> {
    pub manifest: &'a Manifest,
    pub spec: &'a NodeSpec,
    pub builder: &'a mut NodeBuilder<'b, 'o>,
    pub needs: &'a mut Needs,
    pub found: Diagnostics,
    /// The entries that expressions and templates have read, until a caller takes them.
    pub reads: Vec<Key>,
    /// The names that all of the entry's expressions know, from here on.
    pub locals: Vec<Local<'a>>,
    /// The constants beside the field that a template is being compiled for.
    pub(super) target_constants: Map,
    /// How many parts of templates have depended on the node, or on the time of sending.
    pub(super) varying_parts: usize,
    /// Whether a port whose key has no value has its default.
    takes_defaults: bool,
}

impl<'a, 'b, 'o> Binder<'a, 'b, 'o> {
    pub fn new(
        manifest: &'a Manifest,
        spec: &'a NodeSpec,
        builder: &'a mut NodeBuilder<'b, 'o>,
        needs: &'a mut Needs,
    ) -> Self {
        Self {
            manifest,
            spec,
            builder,
            needs,
            found: Diagnostics::default(),
            reads: Vec::new(),
            locals: Vec::new(),
            target_constants: Map::new(),
            varying_parts: 0,
            takes_defaults: spec.own.takes_defaults,
        }
    }

    pub fn finish<T>(self, node: Option<T>) -> Result<T, Diagnostics> {
        node.filter(|_| !self.found.has_errors()).ok_or(self.found)
    }

    pub fn is_port(&self, name: &str) -> bool {
        self.spec.ports.iter().any(|port| *port.key == *name)
    }

    pub fn has_rules(&self) -> bool {
        !self.manifest.rules.is_empty()
    }

    pub fn is_declared(&self, name: &str) -> bool {
        self.is_inner(name) || self.manifest.roots.contains_key(name)
    }

    /// Whether `name` hides a root key or a constant.
    pub(super) fn is_inner(&self, name: &str) -> bool {
        self.is_port(name) || self.locals.iter().any(|local| local.name == name)
    }

    pub(super) fn port_input(&mut self, port: &str) -> Input {
        if self.takes_defaults {
            self.builder.input_or_default(port)
        } else {
            self.builder.input(port)
        }
    }

    pub fn type_of(&mut self, peer: &PeerSpec, part: Part) -> Option<Type> {
        self.found.keep(self.manifest.type_of(peer, part))?
    }

    /// Compiles `text`, which is all or part of `node`.
    pub fn expression(
        &mut self,
        node: &YamlNode,
        text: &str,
        local: Option<&Local>,
    ) -> Option<Script> {
        if !self.builder.may_compile(text.len()) {
            return None;
        }
        let placement = Placement::of(node, text);
        let script = compile(node, text, &mut EntryNames { binder: self, placement, local });
        self.found.keep(script)
    }

    /// Compiles a whole scalar.
    pub fn test(&mut self, node: &YamlNode) -> Option<Script> {
        self.expression(node, node.text().ok()?, None)
    }

    /// The value of the entry `name` of `constants`.
    pub(super) fn constant(&self, name: &str) -> Option<&'a Value> {
        match self.manifest.roots.get(name.trim())? {
            (_, RootKeyKind::Constant(value)) => Some(value),
            _ => None,
        }
    }

    /// A port whose literal is read as the same kind of value as its default.
    pub(super) fn typed_port(&mut self, port: &str, constants: &Map) -> Input {
        let input = self.port_input(port);
        let Input::Literal(Value::Text(text)) = &input else { return input };
        if !self.builder.may_keep_text(text) {
            return Input::Absent;
        }
        let (value, kind) = match self.builder.default_of(port).unwrap_or(&Value::Empty) {
            Value::Bool(_) => (Value::parse_truth(text).map(Value::Bool), "`true` or `false`"),
            Value::Int(_) | Value::UInt(_) | Value::Float(_) => {
                let named = self.constant(text).or(constants.get(text.trim())).cloned();
                (Value::parse_number(text).or(named), "a number")
            }
            Value::Empty => return Input::Default(infer(text.trim())),
            _ => return input,
        };
        value.map(Input::Default).unwrap_or_else(|| {
            let error = Diagnostic::error(format!("port `{port}` takes {kind}, not `{text:.60}`"));
            let error =
                error.with_help(format!("to read a blackboard key, write `{{{text:.60}}}`"));
            self.found.push(error.at(&self.builder.port_span(port)));
            Input::Absent
        })
    }

    /// The text of `node`, which may use ports and keys whose values are known at load.
    pub fn fixed_text(&mut self, node: &YamlNode) -> Option<String> {
        const TEXT: Type = Type::Text { bound: None, wide: false };
        let written = node.text().unwrap_or_default();
        let reads_before = self.reads.len();
        // A default is put in only as the node is ticked.
        let takes_defaults = std::mem::take(&mut self.takes_defaults);
        let template = match written.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(port) if self.is_port(port) => self.port(port, Some(&TEXT), false),
            _ => self.template(node, Some(&TEXT)),
        };
        self.takes_defaults = takes_defaults;
        let mut names = written.split(['{', '}', '.']).skip(1);
        let port = names.find(|name| self.is_port(name));
        let span = port.map_or(node.span.clone(), |port| self.builder.port_span(port));
        for key in self.reads.split_off(reads_before) {
            self.builder.rely_on_value(key.slot, &span);
        }
        let text =
            template.evaluate_on(&self.builder.assembly.blackboard, Time::ZERO).map_err(|why| {
                Diagnostic::error(format!(
                    "this name is fixed when the tree loads, and at that time {why}"
                ))
                .with_help("give it as text, here or in the call of a subtree, or in a manifest")
                .at(&span)
            });
        let text = self.found.keep(text)?.to_string();
        self.builder.may_keep_text(&text).then_some(text)
    }

    /// The name of `peer` for this node.
    pub fn name_of(&mut self, peer: &PeerSpec) -> Option<String> {
        let name = self.fixed_text(&peer.name)?.trim().to_owned();
        let is_literal = peer.name.text().is_ok_and(|text| text.trim() == name);
        let name = if is_literal { name } else { without_empty_parts(&name) };
        let span = if is_literal { peer.name.span.clone() } else { self.builder.span() };
        self.found.keep(check_name(&name).map_err(|why| why.at(&span)))?;
        Some(name)
    }

    /// One resource or a list of them, as the ledger takes it.
    fn resources(&mut self, node: &YamlNode) -> Option<String> {
        self.found.keep(queue::names(node))?;
        let names = queue::one_or_more(node).iter().map(|name| self.fixed_text(name));
        let names: Vec<_> = names.collect::<Option<_>>()?;
        (!names.is_empty()).then(|| names.join(RESOURCE_SEPARATOR))
    }

    pub fn endpoint(&mut self, peer: &PeerSpec, resource: Option<&YamlNode>) -> Option<EndpointId> {
        let endpoint = Endpoint {
            name: self.name_of(peer)?,
            type_name: peer.type_name.clone(),
            qos: peer.qos,
            required: matches!(&self.spec.job, EntryKind::Publisher(publisher) if publisher.required),
            resource: resource.and_then(|node| self.resources(node)),
        };
        let id = EndpointId(self.needs.endpoints.insert_full(endpoint, peer.name.span.clone()).0);
        self.needs.senders.push((self.builder.id, id));
        Some(id)
    }
}

pub(crate) fn compile(
    node: &YamlNode,
    text: &str,
    names: &mut dyn Names,
) -> Result<Script, Diagnostic> {
    Script::compile(text, Dialect::Manifest, names).map_err(|error| {
        let diagnostic =
            Diagnostic::error(error.message).at(&Placement::of(node, text).span(error.bytes));
        Diagnostic { help: error.help, ..diagnostic }
    })
}

/// Where a text that is all or part of a scalar is in its file.
pub(in crate::manifest) struct Placement<'n> {
    node: &'n YamlNode,
    /// There is none if YAML has changed the text, or if it is a small part of a long scalar.
    start: Option<usize>,
}

impl<'n> Placement<'n> {
    pub fn of(node: &'n YamlNode, text: &str) -> Self {
        const LONGEST_SEARCH: usize = 2000;
        let outer = node.span.bytes();
        let written = &node.span.source().text()[outer.clone()];
        let is_searched = written.len() <= text.len() + LONGEST_SEARCH;
        let offset = is_searched.then(|| written.find(text)).flatten();
        Self { node, start: offset.map(|offset| outer.start + offset) }
    }

    /// Where these bytes of the text are, or else the whole scalar.
    pub fn span(&self, bytes: Range<usize>) -> Span {
        match self.start {
            Some(start) => {
                Span::new(self.node.span.source(), start + bytes.start..start + bytes.end)
            }
            None => self.node.span.clone(),
        }
    }
}

/// The ROS name of a key of `topics`, with the values of the root keys in its braces put in.
pub(super) fn topic_name(peer: &PeerSpec, tree: &Tree) -> Result<String, Diagnostic> {
    let value_of = |key: &str| {
        let slot = tree.blackboard().root_slot(key.trim()).filter(|slot| !tree.writes(*slot));
        let value = slot.map(|slot| tree.blackboard().value(slot));
        value.filter(|value| !value.is_empty()).map(Value::to_string).ok_or_else(|| {
            peer.name
                .error(format!("`{key:.60}` has no value that is fixed when the tree loads"))
                .with_help("declare it under `constants` or `parameters`")
        })
    };
    let written = peer.name.text()?.trim();
    let mut name = String::new();
    let mut rest = written;
    while let Some((before, (key, after))) =
        rest.split_once('{').and_then(|(before, open)| Some((before, open.split_once('}')?)))
        && name.len() <= MAX_NAME_BYTES
    {
        name += before;
        name += &value_of(key)?;
        rest = after;
    }
    let name = if rest == written { rest.to_owned() } else { without_empty_parts(&(name + rest)) };
    check_name(&name).map_err(|why| why.at(&peer.name.span))?;
    Ok(name)
}

/// In the root namespace, `/{robot}/scan` is `/scan`.
fn without_empty_parts(name: &str) -> String {
    name.replace("//", "/")
}

/// Checks the name of a topic or a server by the rules of ROS.
pub(crate) fn check_name(name: &str) -> Result<(), Diagnostic> {
    if is_relative_name(name.strip_prefix("~/").or(name.strip_prefix('/')).unwrap_or(name)) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{name:.100}` is not a valid ROS name"))
        .with_help("use letters, digits and `_` between slashes, and start no part with a digit"))
}
