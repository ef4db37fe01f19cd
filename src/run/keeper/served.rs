//! Served goals over a crash: an action whose work is persisted keeps its goals with that place.
//!
//! A halt, a swap and a shutdown abort the goals and tell their clients, so only a process that
//! could not say a word leaves any. The next one goes on under the same goal ids.

use std::sync::Arc;

use super::Keeper;
use crate::base::Time;
use crate::base::value::Exact;
use crate::goals::GoalId;
use crate::goals::served::{Ending, ServedGoals, ServedJob};
use crate::manifest::ServedAction;
use crate::run::job_state::{JobState, SavedGoal};
use crate::run::{Effect, Program};
use crate::tree::engine::PersistedPart;
use crate::tree::{Blackboard, LogLevel, NodeId, Tree};

/// To start such a goal afresh could do a step twice.
pub(in crate::run) const NO_PLACE: &str = "the node was restarted, and has no place to go on from";

impl Keeper {
    pub(super) fn take_served(&self, state: &mut JobState, program: &Program, live: &ServedGoals) {
        for served in &program.wiring.served.actions {
            let action = &*served.offer.action;
            state.served.remove(action);
            let is_persisted = if served.node.is_some() {
                self.parts_of(served, &program.tree).next().is_some()
            } else {
                // A goal that has been saved stays so, whichever tree has its turn.
                (program.wiring.served.is_for_goals && !self.parts.is_empty())
                    || live.open(action).any(|(job, _)| self.saved_goal(action, job.id).is_some())
            };
            for (job, has_begun) in live.open(action).filter(|_| is_persisted) {
                let names = key_names(served, program.tree.blackboard()).into_iter();
                state.served.entry(action.to_owned()).or_default().push(SavedGoal {
                    id: job.id,
                    stamp: job.stamp,
                    type_name: served.type_name.to_string(),
                    message: Exact(job.message.clone()),
                    keys: names.zip(job.keys.iter().cloned().map(Exact)).collect(),
                    tree: job.tree.clone(),
                    has_client: job.has_client,
                    has_begun: has_begun || self.has_begun(action, job.id),
                });
            }
        }
    }

    /// Whether the goal has been saved as begun, perhaps by an earlier process.
    pub fn has_begun(&self, action: &str, id: GoalId) -> bool {
        self.saved_goal(action, id).is_some_and(|goal| goal.has_begun)
    }

    /// The goal is to start afresh, and not from a saved place.
    pub fn begin_again(&mut self, id: GoalId) {
        let goals = Arc::make_mut(&mut self.state).served.values_mut().flatten();
        for goal in goals.filter(|goal| goal.id == id) {
            goal.has_begun = false;
        }
    }

    fn saved_goal(&self, action: &str, id: GoalId) -> Option<&SavedGoal> {
        self.state.served.get(action)?.iter().find(|goal| goal.id == id)
    }

    /// Serves the goals of an earlier process again. It is due once the places have been restored.
    pub(super) fn restore_served(
        &self,
        program: &mut Program,
        live: &mut ServedGoals,
        now: Time,
        effects: &mut Vec<Effect>,
    ) {
        let tree = &mut program.tree;
        for served in &program.wiring.served.actions {
            let action = &served.offer.action;
            let has_place = self.parts_of(served, tree).any(|part| tree.has_place(part));
            for goal in self.state.served.get(&**action).into_iter().flatten() {
                if live.knows(action, goal.id) {
                    continue;
                }
                live.take_over(&served.offer, job_of(goal), goal.has_begun);
                if !is_for(goal, served, tree.blackboard()) {
                    let why = "the node was restarted with another entry for this action";
                    live.stop(goal.id, Ending::Interrupted, why);
                    continue;
                }
                match &goal.tree {
                    Some(named) if live.loading(named) == [goal.id] => {
                        effects.push(Effect::PrepareTree(named.clone()));
                    }
                    None if goal.has_begun && !has_place => {
                        live.stop(goal.id, Ending::Interrupted, NO_PLACE);
                        continue;
                    }
                    None if goal.has_begun => self.write_goal_keys(served, goal, tree, now),
                    _ => {}
                }
                let text = format!("A goal of `{action}` is served again: {}", goal.id);
                let node = served.node.unwrap_or(NodeId::ROOT);
                effects.push(Effect::remark(node, LogLevel::Info, text));
            }
        }
    }

    /// Those that the work may have written since have come back with its place.
    fn write_goal_keys(&self, served: &ServedAction, goal: &SavedGoal, tree: &mut Tree, now: Time) {
        for (slot, (_, value)) in served.key_slots().into_iter().zip(&goal.keys) {
            if !self.parts_of(served, tree).any(|part| part.keys.contains(&slot)) {
                tree.blackboard_mut().set(slot, value.0.clone(), now);
            }
        }
    }

    /// The persisted parts above and below the action's `Serve`.
    fn parts_of(&self, served: &ServedAction, tree: &Tree) -> impl Iterator<Item = &PersistedPart> {
        let nodes = served.node.map_or(0..0, |node| tree.outline().with_all_below(node));
        let overlaps = move |part: &&PersistedPart| {
            part.nodes.start < nodes.end && nodes.start < part.nodes.end
        };
        self.parts.iter().filter(overlaps)
    }
}

/// Whether the goal has the type, the keys and the kind of work that the entry now asks for.
fn is_for(goal: &SavedGoal, served: &ServedAction, blackboard: &Blackboard) -> bool {
    let names = goal.keys.iter().map(|(name, _)| name);
    goal.type_name == served.type_name.to_string()
        && goal.tree.is_some() == served.offer.runs_trees
        && names.eq(&key_names(served, blackboard))
}

fn key_names(served: &ServedAction, blackboard: &Blackboard) -> Vec<String> {
    served.key_slots().into_iter().map(|slot| blackboard.key(slot).to_owned()).collect()
}

fn job_of(goal: &SavedGoal) -> ServedJob {
    ServedJob {
        id: goal.id,
        stamp: goal.stamp,
        message: goal.message.0.clone(),
        keys: goal.keys.iter().map(|(_, value)| value.0.clone()).collect(),
        tree: goal.tree.clone(),
        has_client: goal.has_client,
    }
}
