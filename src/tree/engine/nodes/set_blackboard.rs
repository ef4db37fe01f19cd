//! `SetBlackboard`, which writes a literal or copies an entry, and `UnsetBlackboard`.

use super::prelude::*;
use crate::base::{Diagnostic, Value};
use crate::tree::blackboard::ScopeId;
use crate::tree::engine::key_in;
use crate::tree::{Input, Slot};

struct SetBlackboard {
    value: Input,
    target: OutputTarget,
    /// Whether an entry without a value is copied like any other, as in version 3.
    copies_nothing: bool,
}

enum OutputTarget {
    Fixed(Slot),
    /// `output_key="{key}"`: the entry holds the name of the entry to write.
    Named(Input, ScopeId),
}

struct UnsetBlackboard {
    key: Input,
    scope: ScopeId,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("SetBlackboard").port(Port::input("value").optional());
    registry.built_in(NodeKind::Action, model.port(Port::input("output_key").optional()), |node| {
        let value = match node.input("value") {
            Input::Absent => Input::Literal("".into()),
            value => value,
        };
        let target = target(node);
        if let (Input::Literal(Value::Text(text)), OutputTarget::Fixed(slot)) = (&value, &target) {
            node.assembly.mentions.of(*slot).gets_digits |= Value::parse_number(text).is_some();
        }
        if let (Input::Key(key), OutputTarget::Fixed(slot)) = (&value, &target) {
            node.note_type(Some(*slot), node.message_part(key.slot, &key.path));
        }
        Kind::other(SetBlackboard { value, target, copies_nothing: node.element.is_version_3() })
    });
    let model = NodeModel::new("UnsetBlackboard").port(Port::input("key"));
    registry.built_in(NodeKind::Action, model, |node| {
        Kind::other(UnsetBlackboard { key: node.input("key"), scope: node.scope })
    });
}

fn target(node: &mut NodeBuilder) -> OutputTarget {
    const PORT: &str = "output_key";
    // Groot 1 saves a node that is not filled in yet with empty ports, and such a file loads.
    for port in ["value", PORT].into_iter().filter(|port| node.element.attribute(port).is_none()) {
        let error = Diagnostic::error(format!("`SetBlackboard` needs the port `{port}`"));
        node.assembly.diagnostics.push(error.at(&node.element.type_span()));
    }
    let text = node.port_text(PORT).unwrap_or_default().trim();
    if text.is_empty() && node.element.attribute(PORT).is_some() {
        node.report(
            Diagnostic::warning("`output_key` is empty").with_help("name a blackboard key"),
        );
    }
    match key_in(text, PORT) {
        Some(_) if !node.element.is_version_3() => {
            OutputTarget::Named(node.input(PORT), node.scope)
        }
        key => OutputTarget::Fixed(node.written_key(key.unwrap_or(text))),
    }
}

fn key_name(name: &Value) -> Result<&str, NodeError> {
    let misfit = || NodeError::new(format_args!("{} is not the name of a key", name.summary()));
    name.as_str().map(str::trim).ok_or_else(misfit)
}

impl Behavior for SetBlackboard {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let target = match &self.target {
            OutputTarget::Fixed(slot) => *slot,
            OutputTarget::Named(name, scope) => {
                let name = cx.get(name).map_err(|error| error.within("output_key"))?;
                let slot = cx.blackboard.resolve(*scope, key_name(&name)?);
                cx.blackboard.check_writable(slot).map_err(NodeError::new)?;
                slot
            }
        };
        let source = if let Input::Key(key) = &self.value { Some(key) } else { None };
        // An entry that waits for its value is a failure; one that was unset is an error.
        let is_waiting = |slot| cx.blackboard.exists(slot) && cx.blackboard.value(slot).is_empty();
        if let Some(key) = source.filter(|key| is_waiting(key.slot)) {
            if self.copies_nothing && !cx.blackboard.is_topic(key.slot) {
                cx.blackboard.clear(target);
                return Ok(Next::Answer(Status::Success));
            }
            let key = cx.blackboard.key(key.slot);
            cx.traces.set_reason(at.node.id, format_args!("`{key}` has no value"));
            return Ok(Next::Answer(Status::Failure));
        }
        let value = cx.get(&self.value)?;
        cx.blackboard.copy(target, value, source.map(|key| key.slot), cx.now)?;
        Ok(Next::Answer(Status::Success))
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}

impl Behavior for UnsetBlackboard {
    #[inline(always)]
    fn enter(&self, _: NodeRef, cx: &mut Context) -> Outcome {
        let name = cx.get(&self.key).map_err(|error| error.within("key"))?;
        cx.blackboard.unset(self.scope, key_name(&name)?);
        Ok(Next::Answer(Status::Success))
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
