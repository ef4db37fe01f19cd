//! Actions in Rust that reach ROS: one sends a goal, and one waits for a thread of its own.
//!
//! cargo run --example goal_node -- --ros-args -p tree_file:=examples/goal_node.xml

use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::task::Waker;
use std::thread;

use bt_executor::{
    Action, Context, GoalClient, GoalProgress, Input, Map, NodeError, NodeModel, Port, Registry,
    Slot, StateVisitor, Status,
};

/// Counts the lines of a file. A disk can be slow, so a thread reads it.
struct CountLines {
    file: Input,
    lines: Option<Slot>,
    waker: Waker,
    answer: Option<Receiver<usize>>,
}

impl Action for CountLines {
    fn on_start(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        let file = cx.get(&self.file)?.to_string();
        let (sender, answer) = mpsc::channel();
        let waker = self.waker.clone();
        thread::spawn(move || {
            if let Ok(text) = std::fs::read_to_string(file) {
                sender.send(text.lines().count()).ok();
            }
            drop(sender);
            waker.wake();
        });
        self.answer = Some(answer);
        Ok(Status::Running)
    }

    fn on_running(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        match self.answer.as_ref().map(Receiver::try_recv) {
            Some(Ok(count)) => {
                if let Some(lines) = self.lines {
                    cx.set(lines, count as i64);
                }
                Ok(Status::Success)
            }
            Some(Err(TryRecvError::Empty)) => Ok(Status::Running),
            Some(Err(TryRecvError::Disconnected)) | None => Ok(Status::Failure),
        }
    }

    fn on_halted(&mut self, _cx: &mut Context) {
        self.answer = None;
    }
}

/// Asks for Fibonacci numbers, and is content as soon as the feedback has five.
struct FirstNumbers {
    order: Input,
    client: GoalClient,
}

impl Action for FirstNumbers {
    fn on_start(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        let goal = Map::from_iter([("order".to_owned(), cx.get(&self.order)?)]);
        self.client.send(cx, goal)?;
        Ok(Status::Running)
    }

    fn on_running(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        let has_five = |json: serde_json::Value| !json["sequence"][4].is_null();
        Ok(match self.client.poll(cx) {
            // The goal still runs, and is cancelled because its node has finished.
            GoalProgress::Running(Some(feedback)) if has_five(feedback.to_json()) => {
                Status::Success
            }
            GoalProgress::Succeeded(_) => Status::Success,
            GoalProgress::Failed { reason, .. } => {
                cx.set_reason(reason);
                Status::Failure
            }
            _ => Status::Running,
        })
    }

    /// A halt cancels the goal without any help.
    fn on_halted(&mut self, _cx: &mut Context) {}

    fn state(&mut self, _cx: &Context, visitor: &mut StateVisitor) {
        visitor.field(&mut self.client);
    }
}

fn main() -> ExitCode {
    let mut registry = Registry::new();
    let model = NodeModel::new("CountLines").port(Port::input("file")).port(Port::output("lines"));
    registry.register_action(model, |node| {
        let (file, lines) = (node.input("file"), node.output("lines"));
        Ok(CountLines { file, lines, waker: node.waker(), answer: None })
    });
    let model = NodeModel::new("FirstNumbers").port(Port::input("order")).long_running();
    registry.register_action(model, |node| {
        let client = node.goal_client("fibonacci", "test_msgs/action/Fibonacci", None)?;
        Ok(FirstNumbers { order: node.input("order"), client })
    });
    bt_executor::ros::run(registry)
}
