//! Ports that hold an expression, as `to="{docks[name]}"` and `index="{i + 1}"` do.
//!
//! Each gets an entry of its own, which is brought up to date whenever its node is ticked.

use super::builder::key_in;
use super::node::{Behavior, Kind, NodeRef, Outcome, Reply, Reset};
use super::{Context, NodeBuilder};
use crate::base::{StateVisitor, Time, Value};
use crate::tree::script::{Dialect, Script, SyntaxOnly};
use crate::tree::{Blackboard, Input, NodeError, Slot};

pub(crate) struct ComputedPort {
    port: String,
    source: PortSource,
    slot: Slot,
}

enum PortSource {
    Expression(Script),
    /// A key, and what stands in for it while it has no value.
    KeyOr(Input, Input),
}

impl PortSource {
    fn value(&self, cx: &Context) -> Result<Value, NodeError> {
        match self {
            Self::Expression(script) => script.value(cx.blackboard, cx.now),
            Self::KeyOr(key, default) => {
                let given = [key, default].into_iter().find(|input| input.has_value(cx.blackboard));
                given.map_or(Ok(Value::Empty), |input| cx.get_as_written(input))
            }
        }
    }
}

/// The name of a key may be anything, such as `left-arm` or `camera/image`. It takes more than that.
pub(super) fn has_signs(text: &str) -> bool {
    ["(", "+", "*", "?", "%", " - ", " / ", " .. "].iter().any(|sign| text.contains(sign))
}

fn is_expression(text: &str) -> bool {
    (has_signs(text) || text.contains('['))
        && Script::compile(text, Dialect::Manifest, &mut SyntaxOnly::default()).is_ok()
}

impl NodeBuilder<'_, '_> {
    /// The entry that gets the value of `port`, if the `text` in its braces is an expression.
    pub(super) fn computed_port(&mut self, port: &str, text: &str) -> Option<Slot> {
        if let Some(slot) = self.computed_slot(port) {
            return Some(slot);
        }
        if !is_expression(text) || self.assembly.blackboard.find(self.scope, text).is_some() {
            return None;
        }
        let attribute = self.attribute(port)?;
        let start = attribute.value().find(text)?;
        let script = self.script_within(attribute, start..start + text.len())?;
        Some(self.add_computed(port, text, PortSource::Expression(script)))
    }

    /// As [`Self::input`], but the port has its default whenever its key has no value.
    pub(crate) fn input_or_default(&mut self, port: &str) -> Input {
        if let Some(slot) = self.computed_slot(port) {
            return slot.into();
        }
        let Some(default) = self.default_of(port) else { return self.input(port) };
        let default_key = default.as_str().and_then(|text| key_in(text, port));
        let default = match default_key {
            Some(text) => Input::Key(self.split_key(port, text)),
            None => Input::Default(default.clone()),
        };
        let is_given = |text: &str| default_key.is_none() || !text.trim().is_empty();
        let Some(given) = self.attribute(port).filter(|given| is_given(given.value())) else {
            // A tree that has no use for the key gets no warning that nothing writes it.
            if let Input::Key(key) = &default {
                self.assembly.mentions.of(key.slot).is_read = true;
            }
            return default;
        };
        match self.input(port) {
            key @ Input::Key(_) if self.computed_slot(port).is_none() => {
                let label = format!("default({})", key_in(given.value(), port).unwrap_or(port));
                self.add_computed(port, &label, PortSource::KeyOr(key, default)).into()
            }
            input => input,
        }
    }

    fn computed_slot(&self, port: &str) -> Option<Slot> {
        let known = self.assembly.facts.computed_ports.lock();
        known.iter().find(|computed| computed.port == port).map(|computed| computed.slot)
    }

    fn add_computed(&mut self, port: &str, label: &str, source: PortSource) -> Slot {
        let slot = self.assembly.blackboard.add_unnamed(self.scope, label);
        self.assembly.mentions.of(slot).is_written = true;
        self.assembly.facts.computed_ports.get_mut().push(ComputedPort {
            port: port.to_owned(),
            source,
            slot,
        });
        slot
    }
}

struct ComputesPorts {
    inner: Kind,
    ports: Vec<ComputedPort>,
}

/// Wraps a node that has such ports.
pub(crate) fn with_computed_ports(inner: Kind, node: &mut NodeBuilder) -> Kind {
    let ports = std::mem::take(node.assembly.facts.computed_ports.get_mut());
    // An expression over a topic without data has none either.
    for port in &ports {
        node.assembly.blackboard.mark_topic(port.slot);
    }
    if ports.is_empty() { inner } else { Kind::other(ComputesPorts { inner, ports }) }
}

impl Behavior for ComputesPorts {
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        for ComputedPort { port, source, slot } in &self.ports {
            match source.value(cx) {
                // An equal value is no news to a node that watches for writes.
                Ok(value) if value == *cx.blackboard.value(*slot) => cx.set_hidden(*slot, value),
                Ok(value) => {
                    cx.blackboard.admit(&value)?;
                    cx.set(*slot, value);
                }
                Err(error) if error.is_no_data() => drop(cx.blackboard.clear(*slot)),
                // Most nodes read their ports only as they start.
                Err(_) if at.is_running() => {}
                Err(error) => return Err(error.within(port)),
            }
        }
        self.inner.behavior().enter(at, cx)
    }

    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        self.inner.behavior().resume(at, reply, cx)
    }

    fn reset(&self, at: NodeRef, why: Reset, cx: &mut Context) {
        self.inner.behavior().reset(at, why, cx);
    }

    fn observe(&self, cx: &Context) -> Result<(), NodeError> {
        self.inner.behavior().observe(cx)
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        self.inner.behavior().explain(blackboard, now)
    }

    fn state(&self, at: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        self.inner.behavior().state(at, cx, visitor);
    }
}
