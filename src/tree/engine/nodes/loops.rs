//! `LoopInt`, `LoopBool`, `LoopDouble` and `LoopString`, which run their child for each item.
//!
//! Each item takes a tick of its own, and `if_empty` comes a tick after the last. The child's
//! FAILURE ends the loop. The queue is text such as `1;2;3`, or a list on the blackboard.

use std::cell::RefCell;

use super::prelude::*;
use crate::base::unknown::Unknown;
use crate::base::value;
use crate::base::{Peek, Value};
use crate::tree::blackboard::EntryType;
use crate::tree::{Input, Slot};

struct Loop {
    item_type: EntryType,
    /// A literal is already a list.
    queue: Input,
    value: Option<Slot>,
    if_empty: Setting<Status>,
    /// The queue as it was when the loop started.
    items: RefCell<Value>,
    next: Cell<i64>,
}

pub(super) fn register(registry: &mut Registry) {
    for (id, item_type) in [
        ("LoopInt", EntryType::Int),
        ("LoopBool", EntryType::Bool),
        ("LoopDouble", EntryType::Float),
        ("LoopString", EntryType::Text),
    ] {
        let model = NodeModel::new(id)
            .port(Port::input("queue"))
            .port(Port::input("if_empty").default("SUCCESS"))
            .port(Port::output("value"));
        registry.built_in(NodeKind::Decorator, model, move |node| {
            node.flow.waits = true;
            let mut queue = node.input("queue");
            if let Input::Literal(text) = &mut queue
                && node.may_compile(text.as_str().map_or(0, str::len))
            {
                match as_list(text.clone(), item_type) {
                    Ok(list) => *text = list,
                    Err(error) => node.refuse("queue", error.to_string(), "put `;` between items"),
                }
            }
            Kind::other(Loop {
                item_type,
                queue,
                value: node.typed_output("value", Some(item_type)),
                if_empty: Setting::new(node, "if_empty"),
                items: RefCell::default(),
                next: Cell::new(0),
            })
        });
    }
}

fn as_list(queue: Value, item_type: EntryType) -> Result<Value, NodeError> {
    if queue.unknown().is_some_and(Unknown::may_be_list) {
        return Ok(queue);
    }
    match queue.shallow() {
        Peek::List { .. } => Ok(queue),
        Peek::Text(text) => {
            let items = text.split_terminator(';').map(|item| as_item(item.into(), item_type));
            items.collect::<Result<Vec<_>, _>>().map(Value::from)
        }
        _ => Err(NodeError::new("`queue` is neither a list nor text")),
    }
}

/// Items with parts, such as poses, pass through any loop as they are.
fn as_item(item: Value, item_type: EntryType) -> Result<Value, NodeError> {
    if EntryType::of(&item).is_none() {
        return Ok(item);
    }
    let misfit = || NodeError::new(format_args!("the item {} is not {item_type}", item.summary()));
    item_type.convert(&item).ok_or_else(misfit)
}

impl Behavior for Loop {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        if at.child(0).is_running() {
            return Ok(Next::Tick(0));
        }
        if !at.is_running() {
            let queue = cx.get_as_written(&self.queue).map_err(|error| error.within("queue"))?;
            self.items.replace(as_list(queue, self.item_type)?);
            self.next.set(0);
        }
        let items = self.items.borrow();
        let mut position = self.next.get() as usize;
        let item = match items.unknown() {
            Some(list) => list.item_at(&mut position).map(|(item, _)| item),
            None => items.get(&[value::Step::Index(position as i64)]).ok(),
        };
        let Some(item) = item else { return at.finish(self.if_empty.get(cx)?, cx) };
        self.next.set(position as i64 + 1);
        if let Some(slot) = self.value {
            cx.set(slot, as_item(item, self.item_type)?);
        }
        Ok(Next::Tick(0))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        match reply.status {
            Status::Failure => at.finish(Status::Failure, cx),
            Status::Success => at.finish(Status::Running, cx),
            Status::Running | Status::Skipped => Ok(Next::Answer(Status::Running)),
        }
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        visitor.hashed_if(at.is_running(), |visitor| {
            visitor.field(&mut *self.items.borrow_mut());
            visitor.cell(&self.next);
        });
    }
}
