//! `Sleep`, which is RUNNING for `msec` and then succeeds.

use std::time::Duration;

use super::prelude::*;
use super::timer::Timer;

struct Sleep {
    msec: Setting<Duration>,
    timer: Timer,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("Sleep").port(Port::input("msec")).long_running();
    registry.built_in(NodeKind::Action, model, |node| {
        let msec = Setting::new(node, "msec");
        node.flow.rule = FlowRule::Always(Status::Success);
        node.flow.waits = msec.fixed() != Some(Duration::ZERO);
        Kind::other(Sleep { msec, timer: Timer::default() })
    });
}

impl Behavior for Sleep {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        if at.is_fresh() {
            self.timer.start(self.msec.get(cx)?, cx);
        }
        Ok(Next::Answer(if self.timer.has_expired(cx) { Status::Success } else { Status::Running }))
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        self.timer.state(!at.is_fresh(), visitor);
    }
}
