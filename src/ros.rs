//! The ROS node.
//!
//! Start with [`run`]. It drives the runner with what rclrs hears, and sends what that asks for.

mod clients;
mod error;
mod floors;
mod messages;
pub(crate) mod monitor;
mod names;
mod node;
mod raw;
mod send_queue;
mod threads;
mod topics;

use std::sync::LazyLock;
use std::time::Instant;

#[doc(hidden)]
pub use floors::{bare_listener, bare_relay};
pub use node::{run, run_navigator};
#[doc(hidden)]
pub use raw::tree_with_messages;
pub(crate) use raw::{installed_defaults, installed_types};

use crate::base::Time;

/// The steady clock, which starts when it is first read.
fn wall_time() -> Time {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    Time::ZERO + ORIGIN.elapsed()
}

/// Text for a message or the log. The middleware refuses a string with a NUL in it.
fn without_nul(text: &str) -> String {
    text.replace('\0', "�")
}
