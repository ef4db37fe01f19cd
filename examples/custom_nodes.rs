//! The node and the tool, with a condition, an action and a decorator written in Rust.
//!
//! ```sh
//! cargo run --example custom_nodes -- simulate examples/custom_nodes.xml
//! cargo run --example custom_nodes -- --ros-args -p tree_file:=examples/custom_nodes.xml
//! ```

use std::process::ExitCode;

use bt_executor::{
    Action, Blackboard, Condition, Context, Decorator, Input, NodeError, NodeModel, Port, Registry,
    Slot, Status, Time,
};

/// Holds while `value` is a prime number.
struct IsPrime {
    value: Input,
    divisor: Option<u32>,
}

impl Condition for IsPrime {
    fn check(&mut self, cx: &Context) -> Result<bool, NodeError> {
        let value = cx.number(&self.value)? as u32;
        self.divisor = (2..=value.isqrt()).find(|divisor| value.is_multiple_of(*divisor));
        Ok(value > 1 && self.divisor.is_none())
    }

    fn explain(&self, _: &Blackboard, _: Time) -> Option<String> {
        self.divisor.map(|divisor| format!("divisible by {divisor}"))
    }
}

/// Moves `level` from 0 to 1 over `seconds`, and back to 0 if it is halted.
struct Ramp {
    seconds: Input,
    level: Option<Slot>,
    started: Time,
}

impl Ramp {
    fn write(&self, level: f64, cx: &mut Context) {
        if let Some(slot) = self.level {
            cx.set(slot, level);
        }
    }
}

impl Action for Ramp {
    fn on_start(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        self.started = cx.now();
        self.on_running(cx)
    }

    fn on_running(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        let level = (cx.now().secs_since(self.started) / cx.number(&self.seconds)?).min(1.0);
        self.write(level, cx);
        Ok(if level < 1.0 { Status::Running } else { Status::Success })
    }

    fn on_halted(&mut self, cx: &mut Context) {
        self.write(0.0, cx);
    }
}

/// Fails without ticking its child for `seconds` after the child has finished.
struct Cooldown {
    seconds: Input,
    finished: Option<Time>,
}

impl Decorator for Cooldown {
    fn before_child(&mut self, cx: &mut Context) -> Result<Option<Status>, NodeError> {
        let seconds = cx.number(&self.seconds)?;
        if self.finished.is_some_and(|finished| cx.now().secs_since(finished) < seconds) {
            cx.set_reason("cooling down");
            return Ok(Some(Status::Failure));
        }
        self.finished = None;
        Ok(None)
    }

    fn after_child(&mut self, cx: &mut Context, child: Status) -> Result<Status, NodeError> {
        self.finished = child.is_finished().then(|| cx.now());
        Ok(child)
    }
}

/// The built-in nodes, and the three above.
pub fn registry() -> Registry {
    let mut registry = Registry::new();

    let model = NodeModel::new("IsPrime").port(Port::input("value"));
    registry.register_condition(model, |node| {
        Ok(IsPrime { value: node.input("value"), divisor: None })
    });

    let model = NodeModel::new("Ramp")
        .describe("Moves a level from 0 to 1")
        .port(Port::input("seconds").default(1.0))
        .port(Port::output("level"))
        .long_running();
    registry.register_action(model, |node| {
        let (seconds, level) = (node.input("seconds"), node.output("level"));
        Ok(Ramp { seconds, level, started: Time::ZERO })
    });

    let model = NodeModel::new("Cooldown").port(Port::input("seconds"));
    registry.register_decorator(model, |node| {
        Ok(Cooldown { seconds: node.input("seconds"), finished: None })
    });
    registry
}

fn main() -> ExitCode {
    #[cfg(feature = "ros")]
    if std::env::args_os().any(|argument| argument == "--ros-args") {
        return bt_executor::ros::run(registry());
    }
    bt_executor::cli::run(registry())
}
