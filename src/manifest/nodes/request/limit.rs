//! How long a request may take.

use std::time::Duration;

use crate::base::{State, StateVisitor, Time};
use crate::manifest::bind::template::Template;
use crate::tree::{Context, NodeError};

#[derive(Default)]
pub(super) struct TimeLimit {
    length: Duration,
    pub since: Option<Time>,
}

impl TimeLimit {
    /// There is none without `seconds`, or if they are 0.
    pub fn of(
        seconds: Option<&Template>,
        since: Option<Time>,
        context: &mut Context,
    ) -> Result<Option<Self>, NodeError> {
        let length = seconds.map(|seconds| seconds.seconds(context)).transpose()?;
        Ok(length.filter(|length| !length.is_zero()).map(|length| Self { length, since }))
    }

    /// The length in seconds, if that much time has passed.
    pub fn exceeded(&self, context: &Context) -> Option<f64> {
        let deadline = self.since? + self.length;
        if context.now() < deadline {
            context.wake_at(deadline);
            return None;
        }
        Some(self.length.as_secs_f64())
    }
}

impl State for TimeLimit {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.field(&mut self.length);
        visitor.option(&mut self.since, Time::default, |visitor, since| {
            visitor.since(since, self.length);
        });
    }
}
