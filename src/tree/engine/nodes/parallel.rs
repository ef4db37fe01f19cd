//! `Parallel`, which ticks all its unfinished children until enough have succeeded or failed.
//!
//! The counts are checked after each child, so later children may go unticked.

use super::parallel_in_order::parallel_in_order;
use super::prelude::*;
use crate::tree::NodeState;

struct Parallel {
    success_count: Setting<i32>,
    failure_count: Setting<i32>,
    goal: Cell<Thresholds>,
    tally: Cell<AnswerCounts>,
}

/// The counts as they were read for this tick.
#[derive(Clone, Copy, Default)]
struct Thresholds {
    successes: usize,
    failures: usize,
    skips_count: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct AnswerCounts {
    pub successes: usize,
    pub failures: usize,
    /// In this tick, as a skipped child is ticked again in the next.
    pub skips: usize,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("Parallel")
        .port(Port::input("success_count").default(-1))
        .port(Port::input("failure_count").default(1));
    registry.built_in(NodeKind::Control, model, |node| {
        let success_count = count_port(node, "success_count");
        let failure_count = count_port(node, "failure_count");
        let children = node.element.child_count();
        if let Some(Ok(successes)) =
            success_count.fixed().map(|count| threshold("", count, children))
        {
            node.flow.rule = FlowRule::Together { successes };
        }
        if node.element.is_version_3() {
            return parallel_in_order(success_count, failure_count);
        }
        Kind::other(Parallel {
            success_count,
            failure_count,
            goal: Cell::default(),
            tally: Cell::default(),
        })
    });
}

/// A port that counts children, and so cannot exceed their number.
pub(super) fn count_port(node: &mut NodeBuilder, port: &'static str) -> Setting<i32> {
    let setting = Setting::new(node, port);
    let children = node.element.child_count().max(1);
    if let Some(Err(error)) = setting.fixed().map(|count| threshold(port, count, children)) {
        node.refuse(port, error.to_string(), "lower it, or write -1 for all of them");
    }
    setting
}

/// A count of children, where -1 means all, -2 all but one, and so on.
pub(super) fn threshold(port: &str, count: i32, children: usize) -> Result<usize, NodeError> {
    match usize::try_from(count) {
        Ok(count) if count <= children => Ok(count),
        Ok(_) => Err(NodeError::new(format_args!(
            "`{port}` is {count}, but the number of children is {children}"
        ))),
        Err(_) => Ok((children + 1).saturating_sub(count.unsigned_abs() as usize)),
    }
}

pub(super) fn has_finished(child: NodeRef) -> bool {
    matches!(child.state(), NodeState::Success | NodeState::Failure)
}

impl AnswerCounts {
    pub fn count(cell: &Cell<Self>, status: Status) {
        let mut tally = cell.get();
        match status {
            Status::Success => tally.successes += 1,
            Status::Failure => tally.failures += 1,
            Status::Skipped => tally.skips += 1,
            Status::Running => {}
        }
        cell.set(tally);
    }

    pub fn state(cell: &Cell<Self>, children: usize, visitor: &mut StateVisitor) {
        visitor.cell_as(cell, |visitor, tally| {
            visitor.index(&mut tally.successes, children + 1);
            visitor.index(&mut tally.failures, children + 1);
        });
    }
}

impl Parallel {
    fn verdict(&self, children: usize) -> Option<Status> {
        let goal = self.goal.get();
        let tally = self.tally.get();
        if tally.successes + if goal.skips_count { tally.skips } else { 0 } >= goal.successes {
            return Some(Status::Success);
        }
        let is_hopeless = children - tally.failures < goal.successes;
        (is_hopeless || tally.failures == goal.failures).then_some(Status::Failure)
    }

    /// Goes on after the children before `index` have had their turn.
    fn proceed(&self, at: NodeRef, mut index: usize, cx: &mut Context) -> Outcome {
        loop {
            if let Some(status) = (index > 0).then(|| self.verdict(at.child_count())).flatten() {
                self.tally.take();
                return at.finish(status, cx);
            }
            if index == at.child_count() {
                let all_skipped = self.tally.get().skips == index;
                return Ok(Next::Answer(if all_skipped {
                    Status::Skipped
                } else {
                    Status::Running
                }));
            }
            if !has_finished(at.child(index)) {
                return Ok(Next::Tick(index));
            }
            index += 1;
        }
    }
}

impl Behavior for Parallel {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let successes = self.success_count.get(cx)?;
        let failures = self.failure_count.get(cx)?;
        self.goal.set(Thresholds {
            successes: threshold("success_count", successes, at.child_count())?,
            failures: threshold("failure_count", failures, at.child_count())?,
            skips_count: successes < 0,
        });
        self.tally.set(AnswerCounts { skips: 0, ..self.tally.get() });
        self.proceed(at, 0, cx)
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        AnswerCounts::count(&self.tally, reply.status);
        self.proceed(at, reply.index + 1, cx)
    }

    fn reset(&self, at: NodeRef, _: Reset, cx: &mut Context) {
        self.tally.take();
        at.reset_children(cx);
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        AnswerCounts::state(&self.tally, at.child_count(), visitor);
    }
}
