//! The goals that clients have sent to us, from their arrival until their results expire.
//!
//! This decides whose turn it is and what clients are told. It knows no tree: whoever runs one asks
//! for the [goals to stop](ServedGoals::next_stop), and gives each its result.

mod arrival;
mod clients;
mod feedback;
mod results;
mod state;
mod terms;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use feedback::SentFeedback;
use results::KeptResults;
pub(crate) use terms::{
    CancelCode, ClientReply, Conflict, Ending, GoalStatus, GoalTree, ListedGoal, NewGoalPolicy,
    Offer, Rejection, RequestNumber, ServedJob, ServedNews, ServedNotice,
};

use super::{GoalId, Prefix};
use crate::base::{Time, Value};

/// How many goals of one action may wait for their turn or their tree.
pub(crate) const MAX_WAITING: usize = 100;

#[derive(Clone, Debug, Default)]
pub(crate) struct ServedGoals {
    now: Time,
    halt_timeout: Duration,
    accepted: u64,
    /// Those that have not ended, in the order of their acceptance.
    live: Vec<ServedGoal>,
    /// By action.
    results: BTreeMap<Arc<str>, KeptResults>,
    /// The goal whose nodes are being ticked.
    ticking: Option<GoalId>,
    notices: Vec<ServedNotice>,
}

#[derive(Clone, Debug, Default)]
struct ServedGoal {
    job: ServedJob,
    offer: Offer,
    /// Its place in the order of acceptance.
    number: u64,
    stage: ServedStage,
    /// Whether its nodes have been ticked for it, or for a goal that it has taken over from.
    has_begun: bool,
    /// Whether it has taken over, and its nodes have not started afresh since.
    has_taken_over: bool,
    is_canceling: bool,
    /// As clients were last told.
    shown: Option<GoalStatus>,
    /// The goals that its nodes have sent, while they may run.
    caused: Vec<GoalId>,
    result_requests: Vec<RequestNumber>,
    feedback: SentFeedback,
}

#[derive(Clone, Debug, Default)]
enum ServedStage {
    /// Its keys need data that may come until this time.
    Lacking(Time),
    /// Its tree is being loaded.
    Loading,
    #[default]
    Waiting,
    Current,
    /// It is over, and has yet to be given its result.
    Stopping(Ending, String),
    /// It has its result, and waits for the goals that it caused.
    Ending {
        ending: Ending,
        reason: String,
        result: Value,
        deadline: Time,
    },
}

/// A goal that is over, and what is to become of its nodes.
#[derive(Debug)]
pub(crate) struct StoppedGoal {
    pub job: ServedJob,
    pub action: Arc<str>,
    pub ending: Ending,
    pub reason: String,
    pub has_begun: bool,
    /// The goal that goes on with the nodes as they are, so that they are not to be halted.
    pub successor: Option<ServedJob>,
}

impl ServedGoal {
    /// Whether its end is not yet decided.
    fn is_open(&self) -> bool {
        !matches!(self.stage, ServedStage::Stopping(..) | ServedStage::Ending { .. })
    }

    fn is_current(&self) -> bool {
        matches!(self.stage, ServedStage::Current)
    }

    fn stop(&mut self, ending: Ending, reason: &str) {
        if self.is_open() {
            self.stage = ServedStage::Stopping(ending, reason.to_owned());
        }
    }
}

impl ServedGoals {
    /// Sets how long a goal waits for those that it caused.
    pub fn set_halt_timeout(&mut self, halt_timeout: Duration) {
        self.halt_timeout = halt_timeout;
    }

    /// Sets the time for the calls that follow.
    #[inline]
    pub fn set_time(&mut self, now: Time) {
        self.now = now;
        if !self.results.is_empty() {
            self.expire_results();
        }
    }

    #[inline(never)]
    fn expire_results(&mut self) {
        self.results.retain(|_, kept| kept.expire(self.now));
    }

    /// Whether there is neither a goal to look after nor anything to say.
    pub fn is_quiet(&self) -> bool {
        self.live.is_empty() && self.notices.is_empty()
    }

    /// Whether there are goals, and none of them is waiting.
    pub fn all_have_begun(&self) -> bool {
        self.has_live_goals() && self.live.iter().all(|goal| goal.has_begun)
    }

    pub fn has_live_goals(&self) -> bool {
        !self.live.is_empty()
    }

    /// An id for a goal that no client has sent. None is like those of the goals that we send.
    pub fn own_id(&self, prefix: Prefix) -> GoalId {
        let mut id = prefix.goal(self.accepted + 1);
        id.0[0] = !id.0[0];
        id
    }

    /// Whether the goal is live, or `action` has its result.
    pub fn knows(&self, action: &str, id: GoalId) -> bool {
        self.results.get(action).is_some_and(|kept| kept.has(id))
            || self.live.iter().any(|goal| goal.job.id == id)
    }

    /// The trees of the goals that are yet to end.
    pub fn wanted_trees(&self) -> impl Iterator<Item = &GoalTree> {
        self.live.iter().filter(|goal| goal.is_open()).filter_map(|goal| goal.job.tree.as_ref())
    }

    /// Decides the end of a goal, unless that has been decided.
    pub fn stop(&mut self, id: GoalId, ending: Ending, reason: &str) {
        if let Some(goal) = self.find(id) {
            goal.stop(ending, reason);
        }
    }

    pub fn stop_all(&mut self, ending: Ending, reason: &str) {
        for goal in &mut self.live {
            goal.stop(ending, reason);
        }
    }

    /// The oldest goal that is over. It stays so until it is [concluded](Self::conclude).
    pub fn next_stop(&self) -> Option<StoppedGoal> {
        self.live.iter().find_map(|goal| {
            let ServedStage::Stopping(ending, reason) = &goal.stage else { return None };
            let successor = self.current(&goal.offer.action).filter(|(_, has_begun)| *has_begun);
            Some(StoppedGoal {
                job: goal.job.clone(),
                action: Arc::clone(&goal.offer.action),
                ending: *ending,
                reason: reason.clone(),
                has_begun: goal.has_begun,
                successor: successor.filter(|_| goal.has_begun).map(|(job, _)| job.clone()),
            })
        })
    }

    /// Gives a goal its result. It ends once the goals that it caused have.
    pub fn conclude(&mut self, id: GoalId, ending: Ending, reason: String, result: Value) {
        let deadline = self.now + self.halt_timeout;
        if let Some(goal) =
            self.find(id).filter(|goal| !matches!(goal.stage, ServedStage::Ending { .. }))
        {
            goal.stage = ServedStage::Ending { ending, reason, result, deadline };
        }
    }

    /// The goal of `action` whose turn it is, and whether it has begun.
    pub fn current(&self, action: &str) -> Option<(&ServedJob, bool)> {
        let is_it = |goal: &&ServedGoal| goal.is_current() && *goal.offer.action == *action;
        self.live.iter().find(is_it).map(|goal| (&goal.job, goal.has_begun))
    }

    /// The goals of `action` whose end is not yet decided, oldest first, and whether each has begun.
    pub fn open(&self, action: &str) -> impl Iterator<Item = (&ServedJob, bool)> {
        let is_it = move |goal: &&ServedGoal| {
            let has_keys = !matches!(goal.stage, ServedStage::Lacking(_));
            goal.is_open() && has_keys && *goal.offer.action == *action
        };
        self.live.iter().filter(is_it).map(|goal| (&goal.job, goal.has_begun))
    }

    /// Takes on a goal that an earlier process has accepted, as far as it had come there. One
    /// that names a tree waits for that to be loaded, and begins when it is put in place.
    pub fn take_over(&mut self, offer: &Offer, job: ServedJob, has_begun: bool) {
        self.accept(offer, job);
        if let Some(goal) = self.live.last_mut().filter(|goal| goal.job.tree.is_none()) {
            goal.stage = if has_begun { ServedStage::Current } else { ServedStage::Waiting };
            goal.has_begun = has_begun;
        }
    }

    /// As [`Self::current`], among all goals that name a tree, which take turns, with its action.
    pub fn current_with_tree(&self) -> Option<(&Arc<str>, &ServedJob, bool)> {
        let goal = self.live.iter().find(|goal| goal.is_current() && goal.job.tree.is_some())?;
        Some((&goal.offer.action, &goal.job, goal.has_begun))
    }

    pub fn begin(&mut self, id: GoalId) {
        if let Some(goal) = self.find(id) {
            goal.has_begun = true;
        }
    }

    /// Has the nodes start afresh for a goal that has taken them over, and tells whether it had.
    pub fn begin_again(&mut self, id: GoalId) -> bool {
        let Some(goal) = self.find(id).filter(|goal| goal.has_taken_over) else { return false };
        goal.has_taken_over = false;
        goal.has_begun = false;
        true
    }

    /// Says for which goal nodes are ticked from now on, and returns for which they were.
    pub fn tick_for(&mut self, goal: Option<GoalId>) -> Option<GoalId> {
        std::mem::replace(&mut self.ticking, goal)
    }

    /// A node has sent a goal.
    pub fn note_sent(&mut self, sent: GoalId) {
        if let Some(goal) = self.ticking.and_then(|id| self.find(id)) {
            goal.caused.push(sent);
        }
    }

    /// Ends the goals whose time has come, and gives the next their turn. Tells whether one got it.
    ///
    /// `may_run` says whether a goal that we have sent, or want to send, is yet to end.
    pub fn advance(&mut self, may_run: impl Fn(GoalId) -> bool) -> bool {
        for goal in &mut self.live {
            goal.caused.retain(|sent| may_run(*sent));
        }
        let mut has_turned = self.give_turns();
        self.show_changes();
        if self.end_due_goals() {
            has_turned |= self.give_turns();
            self.show_changes();
        }
        has_turned
    }

    /// When [`Self::advance`] must next be called, if nothing happens before.
    pub fn next_deadline(&self) -> Option<Time> {
        let deadline = |goal: &ServedGoal| match goal.stage {
            ServedStage::Ending { deadline, .. } | ServedStage::Lacking(deadline) => Some(deadline),
            _ => None,
        };
        self.live.iter().filter_map(deadline).min()
    }

    /// Until when the server of `action`, or else of any, has to stay for its clients' sake.
    pub fn needed_until(&self, action: Option<&str>) -> Option<Time> {
        let is_meant = |other: &str| action.is_none_or(|action| action == other);
        let live = self.live.iter().filter(|goal| is_meant(&goal.offer.action));
        let live = live.map(|goal| match goal.stage {
            ServedStage::Ending { deadline, .. } => deadline,
            _ => Time(i64::MAX),
        });
        let results = self.results.iter().filter(|(other, _)| is_meant(other));
        let unfetched = results.filter_map(|(_, kept)| kept.awaited_until(self.now));
        live.chain(unfetched).max()
    }

    /// What clients and watchers are to be told, in order.
    pub fn take_notices(&mut self) -> impl Iterator<Item = ServedNotice> {
        self.notices.drain(..)
    }

    fn find(&mut self, id: GoalId) -> Option<&mut ServedGoal> {
        self.live.iter_mut().find(|goal| goal.job.id == id)
    }

    /// A queued goal waits for the very end of those before it. Any other starts while they wind
    /// down, since the goals that it sends wait for their resources anyway.
    fn give_turns(&mut self) -> bool {
        let mut has_turned = false;
        for index in 0..self.live.len() {
            let (older, [goal, ..]) = self.live.split_at_mut(index) else { break };
            let is_in_the_way = |old: &ServedGoal| {
                old.offer.action == goal.offer.action
                    && (old.is_open() || goal.offer.policy == NewGoalPolicy::Queue)
            };
            if matches!(goal.stage, ServedStage::Waiting) && !older.iter().any(is_in_the_way) {
                goal.stage = ServedStage::Current;
                has_turned = true;
            }
        }
        has_turned
    }
}
