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
    /// Whether the position outlasts a failure and a halt.
    keeps_position: bool,
    all_skipped: Cell<bool>,
    position: Cell<u32>,
}

pub(super) fn register(registry: &mut Registry) {
    use Status::{Failure, Success};
    for (id, proceed, yields, keeps_position) in [
        ("Sequence", Success, false, false),
        ("AsyncSequence", Success, true, false),
        ("SequenceWithMemory", Success, true, true),
        ("Fallback", Failure, false, false),
        ("FallbackWithMemory", Failure, false, false),
        ("AsyncFallback", Failure, true, false),
    ] {
        registry.built_in(NodeKind::Control, NodeModel::new(id), move |_| {
            Kind::Sequence(Sequence {
                proceed,
                yields,
                keeps_position,
                all_skipped: Cell::new(true),
                position: Cell::new(0),
            })
        });
    }
}

impl Sequence {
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
    fn answer(&self, at: NodeRef, _: NodeRef, reply: Reply, cx: &mut Context) -> Option<Status> {
        if reply.status == Status::Running {
            return Some(Status::Running);
        }
        let proceeds = reply.status == self.proceed;
        if proceeds {
            self.all_skipped.set(false);
        } else if reply.status != Status::Skipped {
            self.forget();
            at.reset_children(cx);
            return Some(reply.status);
        }
        let next = reply.index + 1;
        if next == at.child_count() {
            let status = if self.all_skipped.get() { Status::Skipped } else { self.proceed };
            self.rewind();
            at.reset_children(cx);
            return Some(status);
        }
        self.position.set(next as u32);
        if self.yields && proceeds && !reply.was_running {
            cx.wake_at(cx.now);
            return Some(Status::Running);
        }
        None
    }

    #[inline(always)]
    fn forget(&self) {
        if self.keeps_position {
            self.all_skipped.set(self.position.get() == 0);
        } else {
            self.rewind();
        }
    }

    fn state(&self, at: NodeRef, visitor: &mut StateVisitor) {
        at.child_index(&self.position, visitor);
        visitor.cell(&self.all_skipped);
    }
}
