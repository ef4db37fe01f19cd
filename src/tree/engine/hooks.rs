//! The pre- and post-condition attributes, which wrap any node that has them.

use std::cell::Cell;

use super::node::{Behavior, Kind, Next, NodeRef, Outcome, Reply, Reset};
use super::reason::ReasonWriter;
use super::{Context, NodeBuilder, Status};
use crate::base::{StateVisitor, Time};
use crate::tree::script::Script;
use crate::tree::{Blackboard, NodeError};

/// The attributes in the order of [`Hook`].
pub(crate) const HOOK_ATTRIBUTES: [&str; 8] = [
    "_failureIf",
    "_successIf",
    "_skipIf",
    "_while",
    "_onSuccess",
    "_onFailure",
    "_post",
    "_onHalted",
];

/// Each precondition in the order of testing: its attribute, when it fires, and with what answer.
pub(crate) const PRECONDITIONS: [(&str, bool, Status); 4] = [
    (HOOK_ATTRIBUTES[0], true, Status::Failure),
    (HOOK_ATTRIBUTES[1], true, Status::Success),
    (HOOK_ATTRIBUTES[2], true, Status::Skipped),
    (HOOK_ATTRIBUTES[3], false, Status::Skipped),
];

#[derive(Clone, Copy)]
enum Hook {
    While = 3,
    OnSuccess,
    OnFailure,
    Post,
    OnHalted,
}

struct Hooked {
    inner: Kind,
    scripts: [Option<Box<Script>>; HOOK_ATTRIBUTES.len()],
    /// The precondition that gave the last answer.
    fired: Cell<Option<usize>>,
    /// Lets `_onFailure` and `_post` see the node's own failure.
    reason: Option<ReasonWriter>,
}

/// Wraps `inner` in the conditions that its element has.
pub(crate) fn with_hooks(inner: Kind, node: &mut NodeBuilder) -> Kind {
    let scripts = HOOK_ATTRIBUTES.map(|attribute| node.script(attribute).map(Box::new));
    if scripts.iter().all(Option::is_none) {
        return inner;
    }
    let follows_failure =
        [Hook::OnFailure, Hook::Post].map(|hook| scripts[hook as usize].is_some());
    let reason = ReasonWriter::of(node).filter(|_| follows_failure.contains(&true));
    Kind::other(Hooked { inner, scripts, fired: Cell::new(None), reason })
}

impl Hooked {
    fn precondition(&self, at: NodeRef, cx: &mut Context) -> Result<Option<Status>, NodeError> {
        self.fired.set(None);
        for (index, (attribute, trigger, status)) in PRECONDITIONS.into_iter().enumerate() {
            let applies = at.is_fresh() || (at.is_running() && index == Hook::While as usize);
            let Some(script) = self.scripts[index].as_ref().filter(|_| applies) else { continue };
            let holds = match script.test(cx.blackboard, cx.now) {
                Err(error) if error.is_no_data() => false,
                result => result.map_err(|error| error.within(attribute))?,
            };
            if holds == trigger {
                if at.is_running() {
                    at.reset(cx);
                }
                self.fired.set(Some(index));
                return Ok(Some(status));
            }
        }
        Ok(None)
    }

    fn run(&self, hook: Hook, cx: &mut Context) -> Result<(), NodeError> {
        match self.scripts[hook as usize].as_ref().map(|script| script.run(cx.blackboard, cx.now)) {
            Some(Err(error)) if !error.is_no_data() => {
                Err(error.within(HOOK_ATTRIBUTES[hook as usize]))
            }
            _ => Ok(()),
        }
    }

    fn conclude(&self, at: NodeRef, outcome: Outcome, cx: &mut Context) -> Outcome {
        let status = match &outcome {
            Ok(Next::Answer(status)) if status.is_finished() => *status,
            // The walk turns this error into a failure, and halts what is running.
            Err(error) if error.is_no_data() => Status::Failure,
            _ => return outcome,
        };
        let hook = if status == Status::Success { Hook::OnSuccess } else { Hook::OnFailure };
        if let (Status::Failure, Some(reason)) = (status, &self.reason) {
            reason.write(Some(at.cause().node.id), at, cx);
        }
        let result = self.run(hook, cx).and_then(|()| self.run(Hook::Post, cx));
        if result.is_err() && outcome.is_ok() {
            // The node has finished, so the halt after the error must pass it by.
            at.node.settle(status, cx);
        }
        result.and(outcome)
    }
}

impl Behavior for Hooked {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let outcome = match self.precondition(at, cx)? {
            Some(status) => Ok(Next::Answer(status)),
            None => self.inner.behavior().enter(at, cx),
        };
        self.conclude(at, outcome, cx)
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        let outcome = self.inner.behavior().resume(at, reply, cx);
        self.conclude(at, outcome, cx)
    }

    fn reset(&self, at: NodeRef, why: Reset, cx: &mut Context) {
        self.inner.behavior().reset(at, why, cx);
        if why == Reset::Halted
            && let Err(error) = self.run(Hook::OnHalted, cx)
        {
            cx.traces.report(at.node.id, error);
        }
    }

    fn observe(&self, cx: &Context) -> Result<(), NodeError> {
        self.inner.behavior().observe(cx)
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        let Some(index) = self.fired.get() else {
            return self.inner.behavior().explain(blackboard, now);
        };
        let values = self.scripts[index].as_ref()?.explain(blackboard, now);
        Some(format!("{}: {values}", HOOK_ATTRIBUTES[index]))
    }

    fn state(&self, at: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        visitor.unhashed(|visitor| {
            visitor.cell_as(&self.fired, |visitor, fired| {
                visitor.option(fired, usize::default, |visitor, index| {
                    visitor.index(index, PRECONDITIONS.len())
                });
            })
        });
        self.inner.behavior().state(at, cx, visitor);
    }
}
