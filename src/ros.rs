//! The ROS node.
//!
//! Start with [`run`]. Inside, `executor` is the state machine, `handle` shares it among threads,
//! and `dispatcher` is its way to the servers.

mod clients;
mod messages;
pub(crate) mod monitor;
mod node;
mod raw;
mod send_queue;
mod threads;
mod topics;

use std::error::Error;

pub use node::run;
pub(crate) use raw::installed_types;
#[doc(hidden)]
pub use raw::tree_with_messages;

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
