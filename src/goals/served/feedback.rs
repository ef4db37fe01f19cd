//! When a served goal's client gets feedback: as soon as it changes, and else at a steady pace.

use std::sync::Arc;
use std::time::Duration;

use super::{ServedGoals, ServedJob, ServedNotice};
use crate::base::{State, StateVisitor, Time, Value};
use crate::goals::GoalId;

/// How often feedback is sent while it stays the same.
const FEEDBACK_PERIOD: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Default)]
pub(super) struct SentFeedback {
    message: Option<Value>,
    /// The count of writes of the entries that it was built from.
    writes: u64,
    next_at: Time,
}

impl State for SentFeedback {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { message, writes, next_at } = self;
        visitor.field(message);
        visitor.field(writes);
        visitor.deadline(next_at);
    }
}

impl ServedGoals {
    /// The running goal of `action`, if its feedback is to be built now.
    pub fn due_for_feedback(&self, action: &str, writes: u64) -> Option<&ServedJob> {
        let mut running = self.live.iter().filter(|goal| goal.is_current() && goal.has_begun);
        let goal = running.find(|goal| *goal.offer.action == *action)?;
        (goal.feedback.writes != writes || self.now >= goal.feedback.next_at).then_some(&goal.job)
    }

    /// Takes the feedback that has been built, if there is any, and sends it if it is news or due.
    pub fn offer_feedback(&mut self, id: GoalId, writes: u64, message: Option<Value>) {
        let now = self.now;
        let Some(goal) = self.find(id) else { return };
        goal.feedback.writes = writes;
        if now < goal.feedback.next_at && message == goal.feedback.message {
            return;
        }
        goal.feedback.next_at = now + FEEDBACK_PERIOD;
        goal.feedback.message.clone_from(&message);
        let action = Arc::clone(&goal.offer.action);
        self.notices.extend(message.map(|message| ServedNotice::Feedback(action, id, message)));
    }
}
