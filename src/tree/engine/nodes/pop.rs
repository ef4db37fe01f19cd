//! `Pop`, which takes the oldest message of a queue or the first item of a list, or else fails.

use super::prelude::*;
use crate::base::{Peek, Value};
use crate::tree::{Input, Key, Slot};

struct Pop {
    from: Key,
    value: Option<Slot>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("Pop")
        .describe("Takes the oldest message of a queue, or the first item of a list")
        .port(Port::input("from").describe("The key of a queue or a list"))
        .port(Port::output("value").describe("The message or item"));
    registry.built_in(NodeKind::Action, model, |node| {
        let from = match node.input("from") {
            Input::Key(key) => key,
            Input::Absent => return Kind::Constant(super::Constant(Status::Failure)),
            _ => {
                let text = node.port_text("from").unwrap_or_default().trim();
                let help = format!("write `from=\"{{{text:.60}}}\"`");
                node.refuse("from", "`from` needs the key of a queue or a list".into(), help);
                return Kind::Constant(super::Constant(Status::Failure));
            }
        };
        if node.assembly.blackboard.is_topic(from.slot) {
            let key = node.assembly.blackboard.key(from.slot);
            let message = format!("`{key}` holds only the latest message of its topic");
            node.refuse("from", message, "give the topic `queue: 100` in its manifest");
        }
        node.check_writable(from.slot, |node| node.port_span("from"));
        node.assembly.mentions.note_change(node.id, from.slot);
        let value = node.item_output("value", &Input::Key(from.clone()));
        Kind::other(Pop { from, value })
    });
}

impl Pop {
    /// `rest` is what the whole entry becomes.
    fn give(&self, first: Value, rest: Value, at: NodeRef, cx: &mut Context) -> Outcome {
        cx.set(self.from.slot, rest);
        if let Some(value) = self.value {
            cx.set(value, first);
        }
        cx.traces.clear_reason(at.node.id);
        Ok(Next::Answer(Status::Success))
    }
}

impl Behavior for Pop {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let Key { slot, path } = &self.from;
        let whole = cx.blackboard.value(*slot);
        let misread = |error| cx.blackboard.path_error(*slot, path, &error);
        if let Some(list) = self.from.unknown(cx.blackboard) {
            let Some((first, rest)) = list.split_first() else {
                return Ok(Next::Answer(Status::Failure));
            };
            let rest = whole.with(path, rest).map_err(misread)?;
            return self.give(first, rest, at, cx);
        }
        let seen =
            if whole.is_empty() { Peek::Empty } else { whole.peek(path).map_err(misread)? };
        let key = cx.blackboard.key(*slot);
        match seen {
            Peek::List { len: 1.. } => {}
            Peek::List { .. } | Peek::Empty => {
                cx.traces.set_reason(at.node.id, format_args!("`{key}` is empty"));
                return Ok(Next::Answer(Status::Failure));
            }
            _ => return Err(NodeError::new(format_args!("`{key}` is not a queue or a list"))),
        }
        let list = whole.get(path).map_err(misread)?;
        let mut items = list.items();
        let first = items.next().unwrap_or_default();
        let rest = whole.with(path, Value::List(items.collect())).map_err(misread)?;
        self.give(first, rest, at, cx)
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
