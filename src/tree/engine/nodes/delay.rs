//! `Delay`, which is RUNNING for `delay_msec`, and then ticks its child and answers as it does.

use std::time::Duration;

use super::prelude::*;
use super::timer::Timer;

struct Delay {
    delay: Setting<Duration>,
    timer: Timer,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("Delay").port(Port::input("delay_msec"));
    registry.built_in(NodeKind::Decorator, model, |node| {
        let delay = Setting::new(node, "delay_msec");
        node.flow.rule = FlowRule::AS_CHILD;
        node.flow.waits = delay.fixed() != Some(Duration::ZERO);
        Kind::other(Delay { delay, timer: Timer::default() })
    });
}

impl Behavior for Delay {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        if !at.is_running() {
            self.timer.start(self.delay.get(cx)?, cx);
        }
        let is_due = at.child(0).is_running() || self.timer.has_expired(cx);
        Ok(if is_due { Next::Tick(0) } else { Next::Answer(Status::Running) })
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        self.timer.state(at.is_running(), visitor);
    }
}
