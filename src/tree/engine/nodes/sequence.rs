//! Sequences and fallbacks that resume at their running child.
//!
//! A sequence goes on after SUCCESS and ends at the first FAILURE; a fallback is its mirror image.
//! Both pass over a skipped child, and are SKIPPED if all were.

use super::prelude::*;

pub(crate) struct Sequence {
    /// The answer that leads to the next child.
    proceed: Status,
    /// Whether it yields after a child that took no time.
    yields: bool,
    /// Whether the position outlasts a failure.
    resumes_after_failure: bool,
    /// Whether it outlasts a halt.
    resumes_after_halt: bool,
    all_skipped: Cell<bool>,
    position: Cell<u32>,
}

/// What the name of a type says about its position.
#[derive(Clone, Copy, PartialEq)]
enum PositionMemory {
    Nothing,
    /// That it is kept while a child runs, as that of every sequence is.
    WhileRunning,
    AfterFailure,
    AfterFailureAndHalt,
}

pub(super) fn register(registry: &mut Registry) {
    use Status::{Failure, Success};
    for (id, proceed, yields, memory) in [
        ("Sequence", Success, false, PositionMemory::Nothing),
        ("AsyncSequence", Success, true, PositionMemory::Nothing),
        ("SequenceWithMemory", Success, true, PositionMemory::AfterFailureAndHalt),
        ("Fallback", Failure, false, PositionMemory::Nothing),
        ("FallbackWithMemory", Failure, false, PositionMemory::WhileRunning),
        ("AsyncFallback", Failure, true, PositionMemory::Nothing),
    ] {
        let factory = move |node: &mut NodeBuilder| build(node, proceed, yields, memory);
        registry.built_in(NodeKind::Control, NodeModel::new(id), factory);
    }
}

pub(super) fn register_version_3(registry: &mut Registry) {
    registry.built_in(NodeKind::Control, NodeModel::new("SequenceStar"), |node| {
        build(node, Status::Success, false, PositionMemory::AfterFailure)
    });
}

fn build(node: &mut NodeBuilder, proceed: Status, yields: bool, memory: PositionMemory) -> Kind {
    let start = if memory == PositionMemory::Nothing { Start::Running } else { Start::Remembered };
    node.flow.rule = FlowRule::InOrder { proceed, start, yields };
    Kind::Sequence(Sequence {
        proceed,
        yields,
        resumes_after_failure: matches!(
            memory,
            PositionMemory::AfterFailure | PositionMemory::AfterFailureAndHalt
        ),
        resumes_after_halt: memory == PositionMemory::AfterFailureAndHalt,
        all_skipped: Cell::new(true),
        position: Cell::new(0),
    })
}

impl Sequence {
    #[inline(always)]
    fn stop(&self, keeps_position: bool) {
        if keeps_position {
            self.all_skipped.set(self.position.get() == 0);
        } else {
            self.rewind();
        }
    }

    #[inline(always)]
    fn rewind(&self) {
        self.position.set(0);
        self.all_skipped.set(true);
    }
}

impl InOrder for Sequence {
    #[inline(always)]
    fn first(&self) -> usize {
        self.position.get() as usize
    }

    #[inline(always)]
    fn answer(
        &self,
        at: NodeRef,
        child: NodeRef,
        reply: Reply,
        cx: &mut Context,
    ) -> Option<Status> {
        if reply.status == Status::Running {
            return Some(Status::Running);
        }
        let proceeds = reply.status == self.proceed;
        if proceeds {
            self.all_skipped.set(false);
        } else if reply.status != Status::Skipped {
            self.stop(self.resumes_after_failure);
            at.reset_children(cx);
            return Some(reply.status);
        }
        if child.is_last_child() {
            let status = if self.all_skipped.get() { Status::Skipped } else { self.proceed };
            self.rewind();
            at.reset_children(cx);
            return Some(status);
        }
        self.position.set(reply.index as u32 + 1);
        if self.yields && proceeds && !reply.was_running {
            cx.wake_at(cx.now);
            return Some(Status::Running);
        }
        None
    }

    #[inline(always)]
    fn forget(&self) {
        self.stop(self.resumes_after_halt);
    }

    fn state(&self, at: NodeRef, visitor: &mut StateVisitor) {
        at.child_index(&self.position, visitor);
        visitor.cell(&self.all_skipped);
    }
}
