//! The ROS node.
//!
//! Start with [`run`]. Inside, `executor` is the state machine, `handle` shares it among threads,
//! and `dispatcher` is its way to the servers.

mod action;
mod arguments;
mod caller;
mod clock;
mod control;
mod courier;
mod dispatcher;
mod executor;
mod feed;
mod graph;
mod handle;
mod loader;
mod logging;
pub(crate) mod messages;
mod node;
mod outlet;
mod pace;
mod parameters;
mod pool;
mod program;
mod raw;
pub(crate) mod sample;
mod server;
mod services;
mod settings;
mod signals;
mod types;
mod vigil;
mod workers;

use std::error::Error;

pub use node::run;
pub(crate) use types::describe;

const CLOSING: &str = "the node is shutting down";

/// Text for a message or the log. The middleware refuses a string with a NUL in it.
pub(crate) fn without_nul(text: &str) -> String {
    text.replace('\0', "�")
}

/// What rcl said, where the error's own text only names the return code.
fn cause(error: rclrs::RclrsError) -> String {
    let text = std::iter::successors(Some(&error as &dyn Error), |it| (*it).source()).last();
    text.map(ToString::to_string).unwrap_or_default()
}
