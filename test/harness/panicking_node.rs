//! The executor with more nodes: two that stand for bugs in a user's own, and one that is sound.

use std::process::ExitCode;

use bt_executor::{Action, Condition, Context, NodeError, NodeModel, Registry, Status};

struct Panic;

impl Condition for Panic {
    fn check(&mut self, _context: &Context) -> Result<bool, NodeError> {
        panic!("a bug in a node")
    }
}

/// Runs until it is halted, and prints when it takes hold and lets go.
struct Grip;

impl Action for Grip {
    fn on_start(&mut self, _context: &mut Context) -> Result<Status, NodeError> {
        eprintln!("Grip holds");
        Ok(Status::Running)
    }

    fn on_running(&mut self, _context: &mut Context) -> Result<Status, NodeError> {
        Ok(Status::Running)
    }

    fn on_halted(&mut self, _context: &mut Context) {
        eprintln!("Grip lets go");
    }
}

fn main() -> ExitCode {
    let mut registry = Registry::new();
    registry.register_condition(NodeModel::new("Panic"), |_| Ok(Panic));
    registry.register_condition::<Panic>(NodeModel::new("PanicAtLoad"), |_| panic!("a bug"));
    registry.register_action(NodeModel::new("Grip"), |_| Ok(Grip));
    bt_executor::ros::run(registry)
}
