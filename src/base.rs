//! What everything else is built from: time, values, interface types, diagnostics and YAML.

pub(crate) mod diagnostic;
mod error_text;
pub(crate) mod interface;
pub(crate) mod package;
pub(crate) mod pose;
pub(crate) mod printable;
mod state;
mod time;
pub(crate) mod transforms;
pub(crate) mod unknown;
pub(crate) mod value;
pub(crate) mod yaml;

pub use diagnostic::{Diagnostic, Diagnostics, Severity, Source, Span};
pub(crate) use error_text::ErrorText;
pub(crate) use state::{Digest, Glance, Purpose, TimerId, TimerSighting};
pub use state::{SavedState, State, StateError, StateVisitor};
pub use time::Time;
pub use value::{Map, Message, PathError, Peek, Step, Value};
