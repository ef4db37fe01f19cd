//! Nav2's `GoalUpdated`, which succeeds when `goal` or `goals` changes while it keeps being ticked.
//!
//! Nav2's own forgets the goal at every reset, and so never succeeds under a `ReactiveFallback`.
//! This one forgets only when a tick has passed it by. A new goal therefore interrupts a recovery,
//! while one that came before the recovery began does not.

use std::cell::RefCell;

use super::prelude::*;
use crate::base::{Time, Value};
use crate::tree::{Blackboard, Input};

const PORTS: [&str; 2] = ["goal", "goals"];

struct GoalUpdated {
    /// Each input with the value last seen and its entry's count of writes at that time.
    goals: RefCell<[(Input, Value, Option<u64>); 2]>,
    last_tick: Cell<Option<u64>>,
    was_updated: Cell<bool>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("GoalUpdated").describe("Succeeds when a new goal has come");
    let model = PORTS.into_iter().fold(model, |model, port| {
        model.port(Port::input(port).optional().describe("By default the entry of the same name"))
    });
    registry.built_in(NodeKind::Condition, model, |node| {
        node.handles_no_data();
        let goals = PORTS.map(|port| match node.input(port) {
            Input::Absent => {
                let slot = node.local_key(port);
                node.assembly.mentions.of(slot).is_read = true;
                (slot.into(), Value::Empty, None)
            }
            input => (input, Value::Empty, None),
        });
        Kind::other(GoalUpdated {
            goals: RefCell::new(goals),
            last_tick: Cell::new(None),
            was_updated: Cell::new(false),
        })
    });
}

impl Behavior for GoalUpdated {
    #[inline(always)]
    fn enter(&self, _: NodeRef, cx: &mut Context) -> Outcome {
        let tick = cx.traces.ticks;
        let is_watching = self.last_tick.replace(Some(tick)).is_some_and(|last| last + 1 >= tick);
        let mut has_changed = false;
        for (input, seen, seen_writes) in &mut *self.goals.borrow_mut() {
            let Input::Key(key) = input else { continue };
            let writes = Some(cx.blackboard.writes(key.slot));
            if writes != *seen_writes && input.has_value(cx.blackboard) {
                let goal = cx.get(input)?;
                has_changed |= goal != *seen;
                *seen = goal;
                *seen_writes = writes;
            }
        }
        self.was_updated.set(is_watching && has_changed);
        Ok(Next::Answer(self.was_updated.get().into()))
    }

    fn reset(&self, _: NodeRef, why: Reset, _: &mut Context) {
        if why == Reset::EndOfRun {
            self.last_tick.set(None);
        }
    }

    fn explain(&self, _: &Blackboard, _: Time) -> Option<String> {
        Some(if self.was_updated.get() { "a new goal has come" } else { "no new goal" }.to_owned())
    }

    fn state(&self, _: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        for (input, seen, seen_writes) in &mut *self.goals.borrow_mut() {
            let Input::Key(key) = input else { continue };
            let writes = cx.blackboard.writes(key.slot);
            visitor.field(seen);
            visitor.option(seen_writes, u64::default, |visitor, seen| visitor.seen(seen, writes));
        }
        visitor.cell_as(&self.last_tick, |visitor, last_tick| {
            visitor.option(last_tick, u64::default, |visitor, tick| {
                visitor.seen(tick, cx.traces.ticks)
            });
        });
        visitor.unhashed(|visitor| visitor.cell(&self.was_updated));
    }
}
