//! `ForEach`, which runs its child for each item of a list, or each field of a map.
//!
//! The child's FAILURE ends it. After any other end the next item starts in the same tick.

use std::cell::RefCell;

use super::prelude::*;
use crate::base::unknown::Unknown;
use crate::base::{Peek, Step, Value};
use crate::tree::script::{Dialect, Script, SyntaxOnly};
use crate::tree::{Input, Slot};

/// How many items all the loops together may begin in one tick. Nested ones could take hours.
const ITEMS_PER_TICK: usize = 10_000;

struct ForEach {
    source: Input,
    value: Option<Slot>,
    index: Option<Slot>,
    /// The list as it was when the loop started.
    items: RefCell<Value>,
    /// The item that the child has, or gets next.
    position: Cell<usize>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("ForEach")
        .describe("Runs its child for each item, until the child fails")
        .port(Port::input("in").describe("A list or a map"))
        .port(Port::output("value").describe("The item"))
        .port(Port::output("index").describe("Its position from 0, or its key in a map"));
    registry.built_in(NodeKind::Decorator, model, |node| {
        node.flow.rule = FlowRule::FirstChild;
        let mut source = node.input("in");
        if let Input::Literal(text) = &mut source
            && node.may_compile(text.as_str().map_or(0, str::len))
        {
            match as_items(text.clone()) {
                Ok(items) => *text = items,
                Err(error) => {
                    node.refuse("in", error.to_string(), "give a `{key}`, `[1, 2]` or `a;b`");
                }
            }
        }
        Kind::other(ForEach {
            value: node.item_output("value", &source),
            source,
            index: node.output("index"),
            items: RefCell::default(),
            position: Cell::new(0),
        })
    });
}

fn as_items(source: Value) -> Result<Value, NodeError> {
    if source.unknown().is_some_and(Unknown::may_be_list) {
        return Ok(source);
    }
    match (&source, source.shallow()) {
        (Value::Map(_), _) | (_, Peek::List { .. }) => Ok(source),
        (_, Peek::Text(text)) if text.trim_start().starts_with('[') => {
            let list = Script::compile(text, Dialect::Manifest, &mut SyntaxOnly::default());
            let list = list.map_err(NodeError::new)?.literal();
            list.ok_or_else(|| NodeError::new("a list that is written here cannot be computed"))
        }
        (_, Peek::Text(text)) => match Value::from_marked_json(text) {
            Some(json) => as_items(json.map_err(NodeError::new)?),
            None => {
                Ok(Value::List(text.split_terminator(';').map(|item| item.trim().into()).collect()))
            }
        },
        _ => Err(NodeError::new(format_args!("{:.60} is not a list", source.to_string()))),
    }
}

impl ForEach {
    fn begin_item(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let mut position = self.position.get();
        let items = self.items.borrow();
        let next = match (&*items, items.unknown()) {
            (_, Some(list)) => list.item_at(&mut position).map(|(item, index)| (item, Some(index))),
            (Value::Map(fields), _) => {
                fields.get_index(position).map(|(_, item)| (item.clone(), None))
            }
            (list, _) => list.get(&[Step::Index(position as i64)]).ok().map(|item| (item, None)),
        };
        self.position.set(position);
        let Some((item, unknown_index)) = next else { return at.finish(Status::Success, cx) };
        let (tick, begun) = &mut cx.traces.items_begun;
        *begun = if *tick == cx.traces.ticks { *begun + 1 } else { 1 };
        *tick = cx.traces.ticks;
        if *begun > ITEMS_PER_TICK {
            return at.yield_now(cx);
        }
        if let Some(slot) = self.value {
            cx.set(slot, item);
        }
        match (self.index, &*items) {
            (Some(slot), Value::Map(fields)) => cx.set(slot, fields.keys()[position].as_str()),
            (Some(slot), _) => cx.set(slot, unknown_index.unwrap_or((position as u64).into())),
            (None, _) => {}
        }
        Ok(Next::Tick(0))
    }
}

impl Behavior for ForEach {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        if at.child(0).is_running() {
            return Ok(Next::Tick(0));
        }
        if !at.is_running() {
            let items = cx.get_as_written(&self.source).and_then(as_items);
            self.items.replace(items.map_err(|error| error.within("in"))?);
            self.position.set(0);
        }
        self.begin_item(at, cx)
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        match reply.status {
            Status::Running | Status::Failure => at.pass_up(reply.status, cx),
            Status::Success | Status::Skipped => {
                at.reset_children(cx);
                self.position.set(self.position.get() + 1);
                self.begin_item(at, cx)
            }
        }
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        visitor.hashed_if(at.is_running(), |visitor| {
            visitor.field(&mut *self.items.borrow_mut());
            visitor.cell(&self.position);
        });
    }
}
