//! A behavior tree executor for ROS 2.

mod diagnostic;
mod goals;
mod interface;
mod manifest;
mod monitor;
mod package;
#[cfg(feature = "ros")]
pub mod ros;
mod source;
mod sync;
mod value;
mod view;
mod yaml;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use source::{Source, Span};
pub use value::{Map, Value};
