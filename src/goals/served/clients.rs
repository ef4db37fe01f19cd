//! The server's side of the action protocol: what clients ask, and what they are told when.

use std::sync::Arc;

use super::results::EndedGoal;
use super::{
    CancelCode, ClientReply, Ending, GoalStatus, ListedGoal, Rejection, RequestNumber, ServedGoal,
    ServedGoals, ServedNews, ServedNotice, ServedStage,
};
use crate::base::Value;
use crate::goals::GoalId;

/// Past this many requests for one goal's result, the oldest is told that the goal goes on.
const MAX_RESULT_REQUESTS: usize = 1000;

impl ServedGoal {
    /// No goal may end straight from ACCEPTED, so one that is over is EXECUTING first.
    fn status(&self) -> GoalStatus {
        match self.stage {
            _ if self.is_canceling => GoalStatus::Canceling,
            ServedStage::Lacking(_) | ServedStage::Loading | ServedStage::Waiting => {
                GoalStatus::Accepted
            }
            ServedStage::Current | ServedStage::Stopping(..) | ServedStage::Ending { .. } => {
                GoalStatus::Executing
            }
        }
    }

    fn listed(&self, status: GoalStatus) -> ListedGoal {
        ListedGoal { id: self.job.id, stamp: self.job.stamp, status }
    }

    fn news(&self, status: GoalStatus, reason: String, result: Value) -> ServedNotice {
        let action = Arc::clone(&self.offer.action);
        let goal = self.job.message.clone();
        ServedNotice::News(ServedNews { id: self.job.id, action, status, reason, goal, result })
    }
}

impl ServedGoals {
    pub fn reply(&mut self, request: RequestNumber, reply: ClientReply) {
        self.notices.push(ServedNotice::Reply(request, reply));
    }

    /// Tells the watchers of a goal that clients never see listed.
    pub fn note_rejection(&mut self, action: &Arc<str>, id: GoalId, goal: Value, why: &Rejection) {
        self.notices.push(ServedNotice::News(ServedNews {
            id,
            action: Arc::clone(action),
            status: GoalStatus::Rejected,
            reason: why.to_string(),
            goal,
            result: Value::Empty,
        }));
    }

    /// Cancels the goal `id`, and those accepted at or before `stamp`. Zero stands for no id or no
    /// stamp, and neither for all goals.
    pub fn cancel(&mut self, request: RequestNumber, action: &str, id: GoalId, stamp: i64) {
        let has_id = id != GoalId::default();
        let mut is_known = self.results.get(action).is_some_and(|kept| kept.has(id));
        let mut canceling = Vec::new();
        for goal in self.live.iter_mut().filter(|goal| *goal.offer.action == *action) {
            let is_named = has_id && goal.job.id == id;
            let is_old = if stamp == 0 { !has_id } else { goal.job.stamp <= stamp };
            is_known |= is_named;
            if (is_named || is_old) && !goal.is_canceling {
                goal.is_canceling = true;
                goal.stop(Ending::Canceled, "a client canceled the goal");
                canceling.push(goal.listed(GoalStatus::Canceling));
            }
        }
        let code = match is_known {
            _ if !has_id || stamp != 0 || !canceling.is_empty() => CancelCode::Done,
            true => CancelCode::Terminated,
            false => CancelCode::UnknownGoal,
        };
        self.show_changes();
        self.reply(request, ClientReply::Cancel(code, canceling));
    }

    /// Answers a request for a result, or holds it until the goal ends.
    pub fn ask_result(&mut self, request: RequestNumber, action: &str, id: GoalId) {
        if let Some(goal) = self.find(id).filter(|goal| *goal.offer.action == *action) {
            goal.result_requests.push(request);
            if goal.result_requests.len() > MAX_RESULT_REQUESTS {
                let oldest = goal.result_requests.remove(0);
                let reply = ClientReply::Result(goal.status(), Value::Empty);
                self.reply(oldest, reply);
            }
            return;
        }
        let reply = match self.results.get_mut(action).and_then(|kept| kept.find(id)) {
            Some(ended) => {
                ended.is_awaited = false;
                ClientReply::Result(ended.listed.status, ended.result.clone())
            }
            None => ClientReply::UnknownGoal,
        };
        self.reply(request, reply);
    }

    /// Publishes the status of each action that has a goal whose status has changed.
    pub(super) fn show_changes(&mut self) {
        let mut changed = Vec::new();
        for goal in &mut self.live {
            let status = goal.status();
            if goal.shown.replace(status) == Some(status) {
                continue;
            }
            changed.push(Arc::clone(&goal.offer.action));
            // Watchers are not told that a goal executes which only passes that on its way out.
            if status != GoalStatus::Executing || goal.is_current() {
                self.notices.push(goal.news(status, String::new(), Value::Empty));
            }
        }
        self.publish(changed);
    }

    /// Sends the results of the goals that wait for nothing more. Tells whether there was one.
    pub(super) fn end_due_goals(&mut self) -> bool {
        let now = self.now;
        let is_due = |goal: &mut ServedGoal| match goal.stage {
            ServedStage::Ending { deadline, .. } => goal.caused.is_empty() || deadline <= now,
            _ => false,
        };
        let mut changed = Vec::new();
        for mut goal in self.live.extract_if(.., is_due) {
            let ServedStage::Ending { ending, reason, result, .. } =
                std::mem::take(&mut goal.stage)
            else {
                continue;
            };
            // A cancel that comes after the end is decided changes nothing.
            let status = ending.status();
            for request in &goal.result_requests {
                let reply = ClientReply::Result(status, result.clone());
                self.notices.push(ServedNotice::Reply(*request, reply));
            }
            self.notices.push(goal.news(status, reason, result.clone()));
            self.results.entry(Arc::clone(&goal.offer.action)).or_default().keep(EndedGoal {
                listed: goal.listed(status),
                number: goal.number,
                result,
                ended_at: now,
                expires_at: now + goal.offer.result_timeout,
                is_awaited: goal.job.has_client && goal.result_requests.is_empty(),
            });
            changed.push(goal.offer.action);
        }
        let has_ended = !changed.is_empty();
        self.publish(changed);
        has_ended
    }

    fn publish(&mut self, mut actions: Vec<Arc<str>>) {
        actions.sort_unstable();
        actions.dedup();
        for action in actions {
            let ended = self.results.get(&action).into_iter().flat_map(|kept| kept.listed());
            let live = self.live.iter().filter(|goal| goal.offer.action == action);
            let live = live.map(|goal| (goal.number, goal.listed(goal.status())));
            let mut goals: Vec<_> =
                ended.map(|goal| (goal.number, goal.listed)).chain(live).collect();
            goals.sort_by_key(|(number, _)| *number);
            let list = goals.into_iter().map(|(_, listed)| listed).collect();
            self.notices.push(ServedNotice::Status(action, list));
        }
    }
}
