//! `Repeat`, which runs its child again after SUCCESS, and `RetryUntilSuccessful`, after FAILURE.
//!
//! A limit of -1 means for ever. After a round that took no time, the node yields. In a
//! version 3 file it goes on at once.

use super::prelude::*;

struct Repeat<const YIELDS: bool> {
    /// The answer that leads to another round.
    again_on: Status,
    limit: Setting<i32>,
    /// The limit as it was last read.
    allowed: Cell<i32>,
    rounds: Cell<i32>,
}

pub(super) fn register(registry: &mut Registry) {
    for (id, port, again_on) in [
        ("Repeat", "num_cycles", Status::Success),
        ("RetryUntilSuccessful", "num_attempts", Status::Failure),
    ] {
        let model = NodeModel::new(id).port(Port::input(port));
        registry.built_in(NodeKind::Decorator, model, move |node| {
            if node.element.is_version_3() {
                Repeat::<false>::build(node, port, again_on)
            } else {
                Repeat::<true>::build(node, port, again_on)
            }
        });
    }
}

impl<const YIELDS: bool> Repeat<YIELDS> {
    fn build(node: &mut NodeBuilder, port: &'static str, again_on: Status) -> Kind {
        let limit = Setting::new(node, port);
        node.flow.rule = FlowRule::Repeats { again_on, rounds: limit.fixed(), yields: YIELDS };
        Kind::other(Self { again_on, limit, allowed: Cell::new(0), rounds: Cell::new(0) })
    }

    fn has_rounds_left(&self) -> bool {
        self.allowed.get() == -1 || self.rounds.get() < self.allowed.get()
    }

    #[inline(always)]
    fn finish(&self, at: NodeRef, status: Status, cx: &mut Context) -> Outcome {
        self.rounds.set(0);
        at.finish(status, cx)
    }
}

impl<const YIELDS: bool> Behavior for Repeat<YIELDS> {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        self.allowed.set(self.limit.get(cx)?);
        if self.has_rounds_left() { Ok(Next::Tick(0)) } else { self.finish(at, self.again_on, cx) }
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        match reply.status {
            Status::Running => return Ok(Next::Answer(Status::Running)),
            Status::Skipped => return at.finish(Status::Skipped, cx),
            status if status != self.again_on => return self.finish(at, status, cx),
            // A failed attempt may have changed the limit.
            Status::Failure => self.allowed.set(self.limit.get(cx).unwrap_or(self.allowed.get())),
            Status::Success => {}
        }
        self.rounds.set(self.rounds.get().saturating_add(1));
        if !self.has_rounds_left() {
            return self.finish(at, self.again_on, cx);
        }
        at.reset_children(cx);
        if reply.was_running {
            return Ok(Next::Tick(0));
        }
        if YIELDS || cx.retries_left == 0 {
            return at.yield_now(cx);
        }
        cx.retries_left -= 1;
        Ok(Next::Tick(0))
    }

    fn reset(&self, at: NodeRef, _: Reset, cx: &mut Context) {
        self.rounds.set(0);
        at.reset_children(cx);
    }

    fn state(&self, _: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        visitor.hashed_if(self.limit.fixed() != Some(-1), |visitor| visitor.cell(&self.rounds));
        visitor.scratch(&self.allowed);
    }
}
