//! `Timeout`, which halts its child and fails if the child still runs after `msec`. 0 is no limit.

use std::time::Duration;

use super::prelude::*;
use super::timer::Timer;
use crate::base::Time;

struct Timeout {
    msec: Setting<Duration>,
    timer: Timer,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("Timeout").port(Port::input("msec"));
    registry.built_in(NodeKind::Decorator, model, |node| {
        node.flow.rule = FlowRule::FirstChild;
        Kind::other(Timeout { msec: Setting::new(node, "msec"), timer: Timer::default() })
    });
}

impl Timeout {
    fn deadline(&self, cx: &Context) -> Option<Time> {
        (!self.timer.length().is_zero()).then(|| self.timer.deadline(cx))
    }
}

impl Behavior for Timeout {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        if !at.is_running() {
            self.timer.start(self.msec.get(cx)?, cx);
            cx.traces.clear_reason(at.node.id);
        } else if self.deadline(cx).is_some_and(|deadline| cx.now >= deadline) {
            let msec = self.timer.length().as_millis();
            cx.traces.set_reason(at.node.id, format_args!("timed out after {msec} ms"));
            return at.finish(Status::Failure, cx);
        }
        Ok(Next::Tick(0))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        if let (Status::Running, Some(deadline)) = (reply.status, self.deadline(cx)) {
            cx.wake_at(deadline);
        }
        at.pass_up(reply.status, cx)
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        self.timer.state(at.is_running(), visitor);
    }
}
