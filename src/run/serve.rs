//! What a runner hears from the clients of its served actions, and what a program does for them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Program;
use crate::base::{Time, Value};
use crate::goals::GoalId;
use crate::goals::served::{GoalTree, RequestNumber};
use crate::manifest::ServedAction;
use crate::tree::NodeId;

/// A request to the action of this name. Each gets exactly one reply.
#[derive(Serialize, Deserialize)]
pub(crate) struct ClientRequest {
    pub number: RequestNumber,
    pub action: Arc<str>,
    pub id: GoalId,
    pub wish: ClientWish,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ClientWish {
    Goal(Value),
    /// With a ROS time in nanoseconds. Zero stands for none, as a zero id does.
    Cancel(i64),
    Result,
}

impl Program {
    /// The trees that its manifests name, given these parameters. They are loaded along with it.
    pub fn usual_trees(&mut self, parameters: &[(String, Value)]) -> Vec<GoalTree> {
        if self.wiring.served.actions.is_empty() {
            return Vec::new();
        }
        self.set_parameters(parameters.iter().map(|(name, value)| (name, value)), Time::ZERO);
        let actions = self.wiring.served.actions.iter();
        self.tree.between_ticks(Time::ZERO, &mut (), |cx| {
            actions.filter_map(|action| action.usual_tree(cx)).collect()
        })
    }

    /// The top of the nodes that work for the goals of `action`.
    pub(super) fn worker_of(&self, action: &ServedAction) -> NodeId {
        let child = action.node.and_then(|serve| self.tree.node(serve).children().next());
        child.map_or(NodeId::ROOT, |child| child.id())
    }

    /// Notes how all that works for goals is before the first one.
    pub(super) fn remember_fresh(&mut self) {
        let served = &self.wiring.served;
        let actions = served.actions.iter();
        let workers = actions.filter(|action| action.node.is_some() || served.is_for_goals);
        for top in workers.map(|action| self.worker_of(action)).collect::<Vec<_>>() {
            self.tree.remember_fresh(top);
        }
        if self.wiring.served.is_for_goals {
            self.tree.blackboard_mut().remember_fresh();
        }
    }

    /// Makes a halted tree as new for a goal. Queues and persisted keys stay.
    pub(super) fn renew(&mut self, now: Time) {
        // The places come from a saved state. No node runs, so none can meet an error.
        drop(self.tree.start_afresh(NodeId::ROOT, now, &mut ()));
        let jobs = &self.wiring.jobs;
        let lasts = |slot| jobs.persists(slot) || jobs.queue_at(slot).is_some();
        self.tree.blackboard_mut().renew(now, lasts);
    }
}
