//! The list of the served goals' state.

use super::results::{EndedGoal, KeptResults};
use super::{
    Ending, GoalStatus, GoalTree, ListedGoal, NewGoalPolicy, Offer, RequestNumber, ServedGoal,
    ServedGoals, ServedJob, ServedStage,
};
use crate::base::{State, StateVisitor, Time, Value};
use crate::goals::GoalId;
use crate::goals::state::visit_map;

/// The notices are taken after every input, and so are no part of it.
impl State for ServedGoals {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { now, halt_timeout, accepted, live, results, ticking: _, notices } = self;
        // What has ended only matters to clients that ask for it, and never to the tree.
        visitor.unhashed(|visitor| {
            visitor.field(&mut now.0);
            visitor.field(halt_timeout);
            visitor.field(accepted);
            visit_map(visitor, results, KeptResults::default);
        });
        visitor.set_now(*now);
        visitor.field(live);
        if visitor.is_restoring() {
            notices.clear();
        }
    }
}

impl State for ServedGoal {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self {
            job,
            offer,
            number,
            stage,
            has_begun,
            has_taken_over,
            is_canceling,
            shown,
            caused,
            result_requests,
            feedback,
        } = self;
        visitor.field(job);
        visitor.field(offer);
        visitor.field(stage);
        visitor.field(has_begun);
        visitor.field(has_taken_over);
        visitor.field(is_canceling);
        visitor.field(caused);
        visitor.unhashed(|visitor| {
            visitor.field(number);
            visitor.field(shown);
            visitor.field(feedback);
            visitor.list(result_requests, RequestNumber::default, |visitor, request| {
                visitor.field(&mut request.0);
            });
        });
    }
}

impl State for ServedJob {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { id, stamp, message, keys, tree, has_client } = self;
        visitor.field(id);
        visitor.unhashed(|visitor| visitor.field(stamp));
        visitor.field(message);
        visitor.field(keys);
        visitor.field(tree);
        visitor.field(has_client);
    }
}

impl State for GoalTree {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { action, name, is_trusted } = self;
        visitor.field(action);
        visitor.field(name);
        visitor.field(is_trusted);
    }
}

impl State for Offer {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        use NewGoalPolicy::{Queue, Reject, Replace, Update};
        let Self { action, policy, runs_trees, is_exclusive, result_timeout } = self;
        visitor.field(action);
        visitor.variant(policy, [Replace, Update, Queue, Reject]);
        visitor.field(runs_trees);
        visitor.field(is_exclusive);
        visitor.field(result_timeout);
    }
}

impl State for ServedStage {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let ending = Ending::Success;
        let blanks = [
            Self::Lacking(Time::ZERO),
            Self::Loading,
            Self::Waiting,
            Self::Current,
            Self::Stopping(ending, String::new()),
            Self::Ending {
                ending,
                reason: String::new(),
                result: Value::Empty,
                deadline: Time::ZERO,
            },
        ];
        visitor.variant(self, blanks);
        if let Self::Lacking(deadline) = self {
            visitor.deadline(deadline);
        }
        if let Self::Stopping(ending, reason) | Self::Ending { ending, reason, .. } = self {
            visitor.variant(ending, Ending::ALL);
            visitor.unhashed(|visitor| visitor.field(reason));
        }
        if let Self::Ending { result, deadline, .. } = self {
            visitor.unhashed(|visitor| visitor.field(result));
            visitor.deadline(deadline);
        }
    }
}

impl State for GoalStatus {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.variant(self, Self::ALL);
    }
}

impl State for KeptResults {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let blank = || EndedGoal {
            listed: ListedGoal { id: GoalId::default(), stamp: 0, status: GoalStatus::Aborted },
            number: 0,
            result: Value::Empty,
            ended_at: Time::ZERO,
            expires_at: Time::ZERO,
            is_awaited: false,
        };
        let mut goals = Vec::from(std::mem::take(&mut self.goals));
        visitor.list(&mut goals, blank, |visitor, goal| {
            let EndedGoal { listed, number, result, ended_at, expires_at, is_awaited } = goal;
            visitor.field(&mut listed.id);
            visitor.field(&mut listed.stamp);
            visitor.field(&mut listed.status);
            visitor.field(number);
            visitor.field(result);
            visitor.field(&mut ended_at.0);
            visitor.deadline(expires_at);
            visitor.field(is_awaited);
        });
        self.ids = goals.iter().map(|goal| goal.listed.id).collect();
        self.goals = goals.into();
    }
}
