//! Gives the names in a node's scripts their meaning, at load or when an entry holds the script.

use std::ops::Range;

use super::{NodeBuilder, key_in};
use crate::base::{Diagnostic, Map, Span, Step, Value};
use crate::tree::blackboard::ScopeId;
use crate::tree::script::{Dialect, Fact, Name, Names, Script, SyntaxError, Usage};
use crate::tree::xml::Attribute;
use crate::tree::{Blackboard, Input, NodeError, Slot};

impl<'b> NodeBuilder<'b, '_> {
    /// Compiles the script in an attribute, if the node has that attribute and it is sound.
    pub(super) fn script(&mut self, attribute: &str) -> Option<Script> {
        let attribute = self.attribute(attribute)?;
        let script = self.script_within(attribute, 0..attribute.value().len())?;
        if let Some(bytes) = script.unused_append() {
            let warning = Diagnostic::warning("`append` makes a longer copy, which is lost here")
                .with_help("assign it, as in `list = append(list, item)`");
            self.report(warning.at(&attribute.span_within(bytes)));
        }
        Some(script)
    }

    /// What a `ScriptCondition` tests, for those who ask it without a tick.
    pub(crate) fn own_test(&mut self) -> Option<Script> {
        let is_written_out =
            self.port_text("code").is_some_and(|code| key_in(code, "code").is_none());
        let is_built_in = self.model.is_some_and(|model| model.is_built_in);
        let has_test = is_built_in && self.type_id() == "ScriptCondition" && is_written_out;
        has_test.then(|| self.script("code"))?.filter(|script| !script.assigns())
    }

    /// Compiles a part of an attribute.
    pub(super) fn script_within(
        &mut self,
        attribute: Attribute<'b>,
        bytes: Range<usize>,
    ) -> Option<Script> {
        if !self.may_compile(bytes.len()) {
            return None;
        }
        let mut names = LoadedNames { node: self, attribute, start: bytes.start, previous: None };
        match Script::compile(&attribute.value()[bytes], Dialect::Tree, &mut names) {
            Ok(script) => Some(script),
            Err(error) => {
                let diagnostic = Diagnostic::error(error.message).at(&names.span(error.bytes));
                self.report(Diagnostic { help: error.help, ..diagnostic });
                None
            }
        }
    }

    /// The entry in which the tree keeps `fact`, which a script at `span` asks for.
    pub(crate) fn fact(&mut self, fact: Fact, span: Span) -> Slot {
        let slot = self.assembly.blackboard.ensure_root_slot(&fact.to_string());
        let uses = &mut self.assembly.facts;
        let first_value: Value = match fact {
            Fact::Now => {
                self.note_clock_read();
                0.0.into()
            }
            Fact::Reason => {
                uses.last_reason_reader = Some((self.id, slot));
                "".into()
            }
            Fact::Running(name) => {
                uses.running.entry(name.to_owned()).or_insert((slot, span));
                false.into()
            }
            Fact::Transforms => {
                uses.transform_call.get_or_insert(span);
                Value::Empty
            }
            // The parser lets only rules ask for these.
            Fact::Succeeded(_) | Fact::Failed(_) | Fact::Live(_) => Value::Empty,
        };
        self.assembly.blackboard.set_hidden(slot, first_value);
        self.assembly.mentions.of(slot).is_read = true;
        slot
    }

    /// The entry of `reason()`, if a script of this node has asked for it.
    pub(super) fn reason_entry(&self) -> Option<Slot> {
        let (reader, slot) = self.assembly.facts.last_reason_reader?;
        (reader == self.id).then_some(slot)
    }

    /// The root entry `key`, which the node reads if it exists.
    pub(crate) fn read_root_if_any(&mut self, key: &str, path: &[Step]) -> Slot {
        let slot = self.assembly.blackboard.ensure_root_slot(key);
        self.assembly.mentions.note_part(slot, Some(path));
        slot
    }
}

struct LoadedNames<'n, 'b, 'o> {
    node: &'n mut NodeBuilder<'b, 'o>,
    attribute: Attribute<'b>,
    /// Where the script starts in the attribute.
    start: usize,
    /// The name before the one that is being resolved, and where it is in the attribute.
    previous: Option<(Slot, Range<usize>)>,
}

impl LoadedNames<'_, '_, '_> {
    fn span(&self, bytes: Range<usize>) -> Span {
        self.attribute.span_within(self.start + bytes.start..self.start + bytes.end)
    }

    /// Notes two names in a row that are ordered or added, which means something else for text.
    fn note_operand(&mut self, right: Slot, bytes: Range<usize>) {
        if let Some((left, before)) = self.previous.replace((right, bytes.clone()))
            && let Some(between) = self.attribute.value().get(before.end..bytes.start)
            && matches!(between.trim(), "<" | ">" | "<=" | ">=" | "+")
        {
            let span = || self.attribute.span_within(before.start..bytes.end);
            self.node.assembly.mentions.operands.entry([left, right]).or_insert_with(span);
        }
    }

    /// Notes a name that is used in arithmetic, which is an error for text.
    fn note_arithmetic(&mut self, slot: Slot, bytes: Range<usize>) {
        let text = self.attribute.value();
        let after = text[bytes.end..].trim_start();
        let addend = after.strip_prefix('+').map(|rest| rest.trim_start_matches(['=', ' ']));
        if after.starts_with(['-', '*', '/'])
            || addend.is_some_and(|addend| addend.starts_with(|c: char| c.is_ascii_digit()))
        {
            let span = || self.attribute.span_within(bytes);
            self.node.assembly.mentions.in_arithmetic.entry(slot).or_insert_with(span);
        }
    }

    fn find(&self, name: &str) -> Option<Slot> {
        self.node.assembly.blackboard.find(self.node.scope, name)
    }
}

impl Names for LoadedNames<'_, '_, '_> {
    fn resolve(&mut self, name: Name) -> Input {
        let attribute = self.attribute;
        let bytes = self.start + name.bytes.start..self.start + name.bytes.end;
        let span = |_: &NodeBuilder| attribute.span_within(bytes.clone());
        let node = &mut *self.node;
        let slot = node.local_key(name.root);
        if name.usage.writes() {
            node.check_writable(slot, span);
            node.assembly.mentions.note_change(node.id, slot);
        }
        match name.usage {
            Usage::Constant if !node.assembly.blackboard.exists(slot) => {
                node.assembly.mentions.of(slot).is_read = true;
            }
            Usage::Read | Usage::Constant => node.note_part_read(slot, Some(name.steps), span),
            Usage::Update => node.note_read(slot, span),
            Usage::Optional => node.assembly.mentions.note_part(slot, Some(name.steps)),
            Usage::Age => {
                node.assembly.mentions.note_part(slot, None);
                node.note_clock_read();
            }
            Usage::Create => {
                node.assembly.mentions.of(slot).is_written = true;
                node.assembly.mentions.of(slot).is_created = true;
            }
            Usage::Assign => {
                let place = || attribute.span_within(bytes.clone());
                node.assembly.mentions.of(slot).assigned_at.get_or_insert_with(place);
            }
        }
        if !name.steps.is_empty() {
            node.check_path(slot, name.steps, span);
            node.check_first_value(slot, name.steps, span);
        }
        self.note_arithmetic(slot, bytes.clone());
        self.note_operand(slot, bytes);
        slot.into()
    }

    fn fact(&mut self, fact: Fact, bytes: Range<usize>) -> Result<Option<Slot>, SyntaxError> {
        let span = self.span(bytes);
        Ok(Some(self.node.fact(fact, span)))
    }

    fn is_key(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn constants_beside(&mut self, root: &str, steps: &[Step]) -> Map {
        self.find(root).map(|slot| self.node.constants_beside(slot, steps)).unwrap_or_default()
    }
}

/// Compiles a script during a tick.
pub(super) fn compile_late(
    text: &str,
    blackboard: &mut Blackboard,
    scope: ScopeId,
) -> Result<Script, NodeError> {
    let mut names = LateNames { blackboard, scope, refusal: None };
    let script = Script::compile(text, Dialect::Tree, &mut names).map_err(NodeError::new)?;
    names.refusal.map_or(Ok(script), Err)
}

struct LateNames<'b> {
    blackboard: &'b mut Blackboard,
    scope: ScopeId,
    refusal: Option<NodeError>,
}

impl Names for LateNames<'_> {
    fn resolve(&mut self, name: Name) -> Input {
        let slot = self.blackboard.resolve(self.scope, name.root);
        if name.usage.writes()
            && let Err(error) = self.blackboard.check_writable(slot)
        {
            self.refusal = Some(NodeError::new(error));
        }
        slot.into()
    }

    fn fact(&mut self, fact: Fact, bytes: Range<usize>) -> Result<Option<Slot>, SyntaxError> {
        Err(SyntaxError::new(format!("`{fact}` works only in a script that a file holds"), bytes))
    }

    fn is_key(&self, name: &str) -> bool {
        self.blackboard.find(self.scope, name).is_some()
    }
}
