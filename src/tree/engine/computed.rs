//! Ports that hold an expression, as `to="{docks[name]}"` and `index="{i + 1}"` do.
//!
//! Each gets an entry of its own, which is brought up to date whenever its node is ticked.

use super::node::{Behavior, Kind, NodeRef, Outcome, Reply, Reset};
use super::{Context, NodeBuilder};
use crate::base::{StateVisitor, Time};
use crate::tree::script::{Dialect, Script, SyntaxOnly};
use crate::tree::{Blackboard, NodeError, Slot};

pub(crate) struct ComputedPort {
    port: String,
    script: Script,
    slot: Slot,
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
        let known =
            self.assembly.facts.computed_ports.iter().find(|computed| computed.port == port);
        if let Some(computed) = known {
            return Some(computed.slot);
        }
        if !is_expression(text) || self.assembly.blackboard.find(self.scope, text).is_some() {
            return None;
        }
        let attribute = self.attribute(port)?;
        let start = attribute.value().find(text)?;
        let script = self.script_within(attribute, start..start + text.len())?;
        let slot = self.assembly.blackboard.add_unnamed(self.scope, text);
        self.assembly.mentions.of(slot).is_written = true;
        self.assembly.facts.computed_ports.push(ComputedPort {
            port: port.to_owned(),
            script,
            slot,
        });
        Some(slot)
    }
}

struct ComputesPorts {
    inner: Kind,
    ports: Vec<ComputedPort>,
}

/// Wraps a node that has such ports.
pub(crate) fn with_computed_ports(inner: Kind, node: &mut NodeBuilder) -> Kind {
    let ports = std::mem::take(&mut node.assembly.facts.computed_ports);
    // An expression over a topic without data has none either.
    for port in &ports {
        node.assembly.blackboard.mark_topic(port.slot);
    }
    if ports.is_empty() { inner } else { Kind::other(ComputesPorts { inner, ports }) }
}

impl Behavior for ComputesPorts {
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        for ComputedPort { port, script, slot } in &self.ports {
            match script.value(cx.blackboard, cx.now) {
                // An equal value is no news to a node that watches for writes.
                Ok(value) if value == *cx.blackboard.value(*slot) => {}
                Ok(value) => cx.set(*slot, value),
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
