//! Nav2's `RateController`, which lets its child start again `1/hz` seconds after it succeeded.
//!
//! In between it is RUNNING, and with a rate of 0 it stays so.
//! A reset makes it start the child at once, so it limits the rate only
//! under a parent that leaves it alone after a SUCCESS, as `PipelineSequence` does.

use std::time::Duration;

use super::prelude::*;
use super::timer::Timer;
use crate::base::Value;
use crate::tree::blackboard::EntryType;
use crate::tree::engine::port::PortType;

struct RateController {
    hz: Setting<Period>,
    timer: Timer,
}

#[derive(Clone, Copy)]
struct Period(Duration);

impl PortType for Period {
    const TYPE: EntryType = EntryType::Float;
    const EXPECTED: &str = "a rate of 0 or more";

    fn from_value(value: &Value) -> Option<Self> {
        let hz = Self::TYPE.convert(value)?.as_f64().filter(|hz| *hz >= 0.0)?;
        Some(Self(Duration::try_from_secs_f64(hz.recip()).unwrap_or(Duration::MAX)))
    }
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("RateController")
        .describe("Limits how often the child runs, under a PipelineSequence")
        .port(Port::input("hz").default(10.0).describe("Runs a second"));
    registry.built_in(NodeKind::Decorator, model, |node| {
        node.flow.rule = FlowRule::FirstChild;
        Kind::other(RateController { hz: Setting::new(node, "hz"), timer: Timer::default() })
    });
}

impl Behavior for RateController {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        if at.is_fresh() {
            self.timer.start(self.hz.get(cx)?.0, cx);
        } else if !at.child(0).is_running() && !self.timer.has_expired(cx) {
            return Ok(Next::Answer(Status::Running));
        }
        Ok(Next::Tick(0))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        if reply.status == Status::Success {
            self.timer.start(self.timer.length(), cx);
        }
        at.pass_up(reply.status, cx)
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        self.timer.state(!at.is_fresh(), visitor);
    }
}
