//! The executor with two more nodes, which stand for bugs in a user's own.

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
    registry.register_condition::<Panic>(NodeModel::new("PanicAtLoad"), |_| panic!("a bug"));
    bt_executor::ros::run(registry)
}
