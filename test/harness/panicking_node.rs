//! The executor with one more node, `Panic`, which stands for a bug in a user's own node.

use std::process::ExitCode;

use bt_executor::{Condition, Context, NodeError, NodeModel, Registry};

struct Panic;

impl Condition for Panic {
    fn check(&mut self, _context: &Context) -> Result<bool, NodeError> {
        panic!("a bug in a node")
    }
}

fn main() -> ExitCode {
    let mut registry = Registry::new();
    registry.register_condition(NodeModel::new("Panic"), |_| Ok(Panic));
    bt_executor::ros::run(registry)
}
