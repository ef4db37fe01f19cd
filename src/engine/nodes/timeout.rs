//! `Timeout`, which halts its child and fails if the child still runs after `msec`. 0 is no limit.

use std::time::Duration;

use super::prelude::*;
use super::timer::Timer;

struct Timeout {
    msec: Setting<Duration>,
    timer: Timer,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("Timeout").port(Port::input("msec"));
    registry.built_in(NodeKind::Decorator, model, |node| {
        Kind::other(Timeout { msec: Setting::new(node, "msec"), timer: Timer::default() })
    });
}

impl Timeout {
    fn has_expired(&self, cx: &Context) -> bool {
        !self.timer.length().is_zero() && self.timer.has_expired(cx)
    }
}

impl Behavior for Timeout {
    fn enter(&self, at: Place, cx: &mut Context) -> Outcome {
        if !at.is_running() {
            self.timer.start(self.msec.get(cx)?, cx);
            cx.journal.clear_reason(at.node.id);
        } else if self.has_expired(cx) {
            let msec = self.timer.length().as_millis();
            cx.journal.set_reason(at.node.id, format_args!("timed out after {msec} ms"));
            return at.finish(Status::Failure, cx);
        }
        Ok(Step::Tick(0))
    }

    fn resume(&self, at: Place, reply: Reply, cx: &mut Context) -> Outcome {
        if reply.status == Status::Running {
            // Asks for the tick at the deadline.
            self.has_expired(cx);
        }
        at.pass_up(reply.status, cx)
    }
}
