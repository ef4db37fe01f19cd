//! Messages of types chosen at run time, as the C structs that the middleware reads and writes.
//!
//! This is the crate's only `unsafe` code. All of it rests on one fact: the introspection
//! library of a package describes that package's C structs truly. The structs that it uses for
//! this are in `abi`, and `build.rs` refuses a distribution that `abi` does not know.

#![allow(unsafe_code)]

mod abi;
mod distribution;
mod error;
mod layout;
mod log;
mod message;
mod place;
mod sample;
#[cfg(test)]
mod tests;
mod transport;
mod types;

pub(super) use distribution::check_distribution;
pub(crate) use error::TypeError;
pub(super) use layout::{MessageSupport, ServiceSupport};
pub(super) use log::{silence_rclrs, write_log};
pub(super) use message::{RawMessage, is_large};
pub use sample::tree_with_messages;
pub(super) use transport::{
    Client, FutureResponse, Publisher, RawResponse, RawService, Subscription,
};
pub(crate) use types::{installed_defaults, installed_types};
