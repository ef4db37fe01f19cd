//! `GoalTree` as a tree that is checked or simulated alone has it. For a goal, that goal's tree
//! takes its place.

use super::prelude::*;

pub(crate) const GOAL_TREE: &str = "GoalTree";

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new(GOAL_TREE).describe("Runs the tree that a served goal names");
    registry.built_in(NodeKind::Action, model.long_running(), |_| super::placeholder());
}
