//! A node of `scripts` or `decorators`: expressions that are worked out as it is ticked.
//!
//! A script succeeds if its `success_if` holds, and is RUNNING while its `running_if` does. A
//! decorator answers as its child does, or else with `otherwise` if it does not tick the child.

use crate::base::Time;
use crate::base::yaml::YamlNode;
use crate::manifest::bind::binder::Binder;
use crate::manifest::bind::own::Assignments;
use crate::manifest::format::spec::EntryKind;
use crate::tree::engine::{Choice, Stepwise, Visit};
use crate::tree::script::Script;
use crate::tree::{Blackboard, Context, NodeError, Status};

pub(crate) struct ScriptedNode {
    has_child: bool,
    on_start: Assignments,
    on_tick: Assignments,
    running_if: Option<Script>,
    /// `success_if`, or a decorator's `tick_if`.
    proceed_if: Option<Script>,
    halt_if: Option<Script>,
    otherwise: Status,
    outputs: Assignments,
    on_success: Assignments,
    on_end: Assignments,
}

pub(crate) fn build(binder: &mut Binder) -> Option<ScriptedNode> {
    let EntryKind::Scripted(spec) = &binder.spec.job else { return None };
    binder.builder.handles_no_data();
    let test = |binder: &mut Binder, node: &Option<YamlNode>| binder.test(node.as_ref()?);
    // In this order, each block knows the names that those before it assign to.
    Some(ScriptedNode {
        has_child: spec.has_child,
        on_start: binder.assignments(&spec.on_start),
        on_tick: binder.assignments(&spec.on_tick),
        running_if: test(binder, &spec.running_if),
        proceed_if: test(binder, &spec.proceed_if),
        halt_if: test(binder, &spec.halt_if),
        otherwise: spec.otherwise,
        outputs: binder.output_assignments(&spec.outputs),
        on_success: binder.assignments(&spec.on_success),
        on_end: binder.assignments(&spec.on_end),
    })
}

/// Whether the test holds, if there is one. What is unknown does not hold.
pub(super) fn holds(test: &Option<Script>, context: &Context) -> Result<Option<bool>, NodeError> {
    let decide =
        |test: &Script| Ok(test.decide(context.blackboard(), context.now())? == Some(true));
    test.as_ref().map(decide).transpose()
}

impl Stepwise for ScriptedNode {
    fn enter(&self, visit: Visit, context: &mut Context) -> Result<Choice, NodeError> {
        if visit == Visit::Fresh {
            self.on_start.run(context)?;
        }
        self.on_tick.run(context)?;
        if holds(&self.running_if, context)? == Some(true) {
            return Ok(Choice::Answer(Status::Running));
        }
        let proceeds = match visit {
            Visit::ChildRuns => holds(&self.halt_if, context)? != Some(true),
            Visit::Fresh | Visit::Again => holds(&self.proceed_if, context)? != Some(false),
        };
        if proceeds {
            self.outputs.run(context)?;
        }
        if self.has_child {
            return Ok(if proceeds { Choice::Child(0) } else { Choice::Answer(self.otherwise) });
        }
        self.finish(proceeds.into(), context).map(Choice::Answer)
    }

    fn finish(&self, status: Status, context: &mut Context) -> Result<Status, NodeError> {
        if status == Status::Success {
            self.on_success.run(context)?;
        }
        self.on_end.run(context)?;
        Ok(status)
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        let test = self.proceed_if.as_ref().filter(|_| !self.has_child)?;
        // If it cannot be decided, the tick has not come so far, and has left a better reason.
        test.decide(blackboard, now).ok()?.map(|_| test.explain(blackboard, now))
    }
}
