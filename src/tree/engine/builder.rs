//! What a factory is given to build one node: its ports, bound to the blackboard.

mod known;
mod types;

use std::ops::RangeInclusive;
use std::task::Waker;

pub(crate) use known::missing_field;
pub(crate) use types::{MessagePart, WrittenType};

use super::computed::has_signs;
use super::{Context, FactUses, Flow, Mentions, NodeId, NodeModel};
use crate::base::{Diagnostic, Diagnostics, Span, Step, Value};
use crate::tree::blackboard::{EntryType, ScopeId};
use crate::tree::xml::{Attribute, Element};
use crate::tree::{Blackboard, Direction, Input, Key, LoadOptions, NodeKind, Slot};

/// What all the nodes of one tree are built into.
pub(crate) struct Assembly<'o> {
    pub options: &'o LoadOptions,
    pub blackboard: Blackboard,
    pub mentions: Mentions,
    pub observers: Vec<NodeId>,
    pub facts: FactUses,
    pub diagnostics: Diagnostics,
    /// How many bytes of scripts and messages have been compiled.
    pub compiled: usize,
}

/// One node of a tree that is being loaded.
pub struct NodeBuilder<'b, 'o> {
    pub(crate) assembly: &'b mut Assembly<'o>,
    pub(crate) element: Element<'b>,
    pub(crate) model: Option<&'b NodeModel>,
    pub(crate) id: NodeId,
    pub(crate) kind: NodeKind,
    pub(crate) scope: ScopeId,
    /// What the factory tells the lints.
    pub(crate) flow: Flow,
    /// Is called whenever this action stops running, in whatever way.
    pub(crate) clean_up: Option<fn(&mut Context)>,
}

impl<'b> NodeBuilder<'b, '_> {
    /// What part the node plays.
    pub(crate) fn kind(&self) -> NodeKind {
        self.kind
    }

    /// The ID of the node's type.
    pub fn type_id(&self) -> &'b str {
        self.element.type_id()
    }

    /// The `name` attribute, or else the type's ID.
    pub fn name(&self) -> &'b str {
        self.element.instance_name()
    }

    /// Where the node is written.
    pub fn span(&self) -> Span {
        self.element.type_span()
    }

    /// Where the value of a port is written, or else the node.
    pub fn port_span(&self, port: &str) -> Span {
        self.attribute(port).map_or_else(|| self.span(), Attribute::value_span)
    }

    /// Adds an error or a warning to the result of loading.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        let located = diagnostic.span.is_some();
        self.assembly.diagnostics.push(if located {
            diagnostic
        } else {
            diagnostic.at(&self.span())
        });
    }

    /// What an input port is bound to.
    pub fn input(&mut self, port: &str) -> Input {
        self.typed_input(port, None)
    }

    /// The entry that an output port writes, if the tree binds it.
    pub fn output(&mut self, port: &str) -> Option<Slot> {
        self.typed_output(port, None)
    }

    /// The entry `key` of the root blackboard, which the node reads.
    pub fn read_root(&mut self, key: &str) -> Slot {
        let slot = self.assembly.blackboard.ensure_root_slot(key);
        self.note_read(slot, |node| node.span());
        slot
    }

    /// The entry `key` of the root blackboard, which the node writes.
    pub fn write_root(&mut self, key: &str) -> Slot {
        let slot = self.assembly.blackboard.ensure_root_slot(key);
        self.check_writable(slot, Self::span);
        self.assembly.mentions.note_write(self.id, slot);
        slot
    }

    /// Any thread can wake this to ask for a tick soon, as when its work for the node is done.
    pub fn waker(&self) -> Waker {
        self.assembly.options.waker.clone().unwrap_or_else(|| Waker::noop().clone())
    }

    /// Has [`Condition::observe`](super::Condition::observe) called at the start of every tick.
    pub fn observe_every_tick(&mut self) {
        self.assembly.observers.push(self.id);
    }

    /// Says that the condition's answer to a silent topic is deliberate, and needs no warning.
    pub(crate) fn handles_no_data(&mut self) {
        self.assembly.mentions.prepared.push(self.id);
    }

    /// Says that the node may read the time, or how old an entry is.
    pub(crate) fn note_clock_read(&mut self) {
        self.assembly.blackboard.clock_is_read = true;
    }

    /// The attribute that gives `port`.
    pub(crate) fn attribute(&self, port: &str) -> Option<Attribute<'b>> {
        let element = self.element;
        let mut attributes = element.attributes();
        let attribute = attributes.find(|attribute| element.port_name(attribute.name()) == port)?;
        let is_left_out = attribute.value().trim().is_empty() && !self.can_be_blank(port);
        (attribute.is_given() && !is_left_out).then_some(attribute)
    }

    /// Whether empty text can be a value of `port`. Groot2 saves the ports that are not set so.
    fn can_be_blank(&self, port: &str) -> bool {
        let takes_text = |default: &Value| matches!(default, Value::Text(_) | Value::List(_));
        !port.starts_with('_') && self.default_of(port).is_none_or(takes_text)
    }

    pub(crate) fn default_of(&self, port: &str) -> Option<&'b Value> {
        self.model?.find_port(port)?.default.as_ref()
    }

    /// What a port is bound to when the tree leaves it out, if it has a default.
    pub(crate) fn default_input(&mut self, port: &str, kind: Option<EntryType>) -> Option<Input> {
        let default = self.default_of(port)?;
        Some(match default.as_str().and_then(|text| key_in(text, port)) {
            Some(key) => Input::Key(self.read_key(port, key, kind)),
            None => Input::Default(default.clone()),
        })
    }

    /// The text of a port: the tree's, or a default that is text.
    pub(crate) fn port_text(&self, port: &str) -> Option<&'b str> {
        let default = || self.default_of(port)?.as_str();
        self.attribute(port).map(Attribute::value).or_else(default)
    }

    pub(super) fn refuse(&mut self, port: &str, message: String, help: impl Into<String>) {
        self.report(Diagnostic::error(message).at(&self.port_span(port)).with_help(help));
    }

    /// Refuses a number of children outside `allowed`. `roles` says what they are for.
    pub(crate) fn expect_children(&mut self, allowed: RangeInclusive<usize>, roles: &str) {
        let found = self.element.child_count();
        if allowed.contains(&found) {
            return;
        }
        let needed = match allowed.into_inner() {
            (_, 0) => "no children".to_owned(),
            (1, 1) => "one child".to_owned(),
            (least, usize::MAX) => format!("{least} or more children"),
            (least, most) if least == most => format!("{least} children"),
            (least, most) => format!("{least} or {most} children"),
        };
        let message = format!("`{}` takes {needed}, but has {found}", self.type_id());
        self.report(Diagnostic::error(message).with_help(format!("give it {roles}")));
    }

    pub(super) fn typed_input(&mut self, port: &str, kind: Option<EntryType>) -> Input {
        let Some(text) = self.attribute(port).map(Attribute::value) else {
            return self.default_input(port, kind).unwrap_or(Input::Absent);
        };
        match key_in(text, port) {
            Some(key) => Input::Key(self.read_key(port, key, kind)),
            None => Input::Literal(text.into()),
        }
    }

    pub(super) fn typed_output(&mut self, port: &str, kind: Option<EntryType>) -> Option<Slot> {
        let text = self.port_text(port).map(str::trim).filter(|text| !text.is_empty())?;
        let Some(key) = key_in(text, port).or(self.element.is_version_3().then_some(text)) else {
            let message = format!("`{port}` is an output, and needs a blackboard key");
            self.refuse(port, message, format!("write `{port}=\"{{{text}}}\"`"));
            return None;
        };
        let slot = self.written_key(key);
        self.declare(port, slot, kind.zip(Some(Direction::Output)));
        Some(slot)
    }

    /// The entry `key` as this node's subtree sees it.
    pub(crate) fn local_key(&mut self, key: &str) -> Slot {
        self.assembly.blackboard.resolve(self.scope, key)
    }

    pub(crate) fn written_key(&mut self, key: &str) -> Slot {
        let slot = self.local_key(key);
        self.check_writable(slot, Self::span);
        self.assembly.mentions.note_write(self.id, slot);
        slot
    }

    /// Splits `pose.position.x` into an entry and a path, unless an entry has that very name.
    pub(crate) fn split_key(&mut self, port: &str, text: &str) -> Key {
        let is_path =
            text.contains(['.', '[']) && self.assembly.blackboard.find(self.scope, text).is_none();
        let is_plain = |path: &Vec<Step>| !path.iter().any(|step| has_signs(&step.to_string()));
        match is_path.then(|| Step::parse_path(text)).flatten().filter(is_plain).as_deref() {
            Some([Step::Field(root), path @ ..]) => {
                let slot = self.local_key(root);
                self.check_path(slot, path, |node| node.port_span(port));
                self.check_first_value(slot, path, |node| node.port_span(port));
                Key { slot, path: path.into() }
            }
            _ => {
                let slot = self.computed_port(port, text).unwrap_or_else(|| self.local_key(text));
                Key { slot, path: Box::default() }
            }
        }
    }

    pub(crate) fn read_key(&mut self, port: &str, text: &str, kind: Option<EntryType>) -> Key {
        let key = self.split_key(port, text);
        self.declare(port, key.slot, kind.zip(key.path.is_empty().then_some(Direction::Input)));
        self.note_part_read(key.slot, Some(&key.path), |node| node.port_span(port));
        key
    }

    /// Binds the keys of a node whose ports are not known. It may read or write any of them.
    pub(crate) fn bind_loosely(&mut self, direction: impl Fn(&str) -> Option<Direction>) {
        for attribute in self.element.attributes().filter(|attribute| attribute.is_port()) {
            let port = attribute.name();
            let Some(text) = key_in(attribute.value(), port) else {
                // In version 3 an output names its key without braces.
                if self.element.is_version_3() && direction(port) != Some(Direction::Input) {
                    let slot = self.local_key(attribute.value().trim());
                    self.assembly.mentions.of(slot).is_written = true;
                }
                continue;
            };
            if direction(port) == Some(Direction::Input) {
                self.read_key(port, text, None);
            } else {
                let slot = self.split_key(port, text).slot;
                self.declare(port, slot, None);
                let usage = self.assembly.mentions.of(slot);
                usage.is_read = true;
                usage.is_written = true;
            }
        }
    }

    fn declare(&mut self, port: &str, slot: Slot, kind: Option<(EntryType, Direction)>) {
        if let (Err(other), Some((kind, _))) = (self.assembly.blackboard.declare(slot, kind), kind)
        {
            let key = self.assembly.blackboard.key(slot);
            let message = format!("`{port}` needs {kind}, but `{key}` holds {other}");
            self.refuse(port, message, "use another key, or give this one a value of that type");
        }
    }

    pub(crate) fn note_read(&mut self, slot: Slot, span: impl FnOnce(&Self) -> Span) {
        self.note_part_read(slot, Some(&[]), span);
    }

    /// The path is as for [`Mentions::note_part`].
    pub(crate) fn note_part_read(
        &mut self,
        slot: Slot,
        path: Option<&[Step]>,
        span: impl FnOnce(&Self) -> Span,
    ) {
        if self.assembly.blackboard.is_topic(slot) {
            self.assembly.mentions.topic_reads.push((self.id, slot));
        }
        if self.assembly.mentions.of(slot).needed_at.is_none() {
            self.assembly.mentions.of(slot).needed_at = Some(span(self));
        }
        self.assembly.mentions.note_part(slot, path);
    }

    pub(super) fn check_writable(&mut self, slot: Slot, span: impl FnOnce(&Self) -> Span) {
        if let Err(error) = self.assembly.blackboard.check_writable(slot) {
            self.report(
                Diagnostic::error(error.to_string()).with_help(error.fix()).at(&span(self)),
            );
        }
    }
}

/// The key that the text of `port` names: `{key}`, or `{=}` or `=` for the port's own name.
///
/// Other text in braces, such as JSON or `{a} to {b}`, names none.
pub(crate) fn key_in<'t>(text: &'t str, port: &'t str) -> Option<&'t str> {
    if text == "=" {
        return Some(port);
    }
    match text.trim().strip_prefix('{')?.strip_suffix('}')?.trim() {
        "" => None,
        "=" => Some(port),
        json if json.starts_with(['"', '\'']) || json.contains(['{', '}']) => None,
        yaml if yaml.contains(": ") => None,
        key => Some(key),
    }
}
