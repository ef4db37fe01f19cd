//! A node of `controls`: it ticks the child that an expression chooses, and halts any other.
//!
//! It answers as that child does, except that `running_if` can make RUNNING of a success.

use super::scripted::holds;
use crate::base::Time;
use crate::manifest::bind::binder::Binder;
use crate::manifest::bind::own::Assignments;
use crate::manifest::format::spec::EntryKind;
use crate::tree::engine::{Choice, Stepwise, Visit};
use crate::tree::script::Script;
use crate::tree::{Blackboard, Context, NodeError, Status};

pub(crate) struct ChooserNode {
    children: usize,
    on_start: Assignments,
    on_tick: Assignments,
    child: Script,
    otherwise: Status,
    on_success: Assignments,
    on_end: Assignments,
    running_if: Option<Script>,
}

pub(crate) fn build(binder: &mut Binder) -> Option<ChooserNode> {
    let EntryKind::Chooser(spec) = &binder.spec.job else { return None };
    binder.builder.handles_no_data();
    let children = binder.builder.element.child_count();
    let slot = binder.add_own("children");
    binder.builder.assembly.blackboard.set_hidden(slot, (children as u64).into());
    // In this order, each block knows the names that those before it assign to.
    Some(ChooserNode {
        children,
        on_start: binder.assignments(&spec.on_start),
        on_tick: binder.assignments(&spec.on_tick),
        child: binder.test(&spec.child)?,
        otherwise: spec.otherwise,
        on_success: binder.assignments(&spec.on_success),
        on_end: binder.assignments(&spec.on_end),
        running_if: spec.running_if.as_ref().and_then(|node| binder.test(node)),
    })
}

impl Stepwise for ChooserNode {
    fn enter(&self, visit: Visit, context: &mut Context) -> Result<Choice, NodeError> {
        if visit == Visit::Fresh {
            self.on_start.run(context)?;
        }
        self.on_tick.run(context)?;
        let index = self.child.value(context.blackboard(), context.now())?.as_f64();
        let chosen = (0..self.children).find(|child| Some(*child as f64) == index);
        Ok(chosen.map_or(Choice::Answer(self.otherwise), Choice::Child))
    }

    fn finish(&self, status: Status, context: &mut Context) -> Result<Status, NodeError> {
        if status == Status::Success {
            self.on_success.run(context)?;
        }
        self.on_end.run(context)?;
        let goes_on = status == Status::Success && holds(&self.running_if, context)? == Some(true);
        Ok(if goes_on { Status::Running } else { status })
    }

    fn explain(&self, _: &Blackboard, _: Time) -> Option<String> {
        None
    }
}
