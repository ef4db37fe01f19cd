//! The generated types that the node uses.
//!
//! Only their plain fields and `Default` may be relied on, as binding generators differ in the rest.

pub(crate) use ros_env::diagnostic_msgs::msg::{DiagnosticArray, DiagnosticStatus, KeyValue};
pub(crate) use ros_env::std_msgs::msg::String as Text;
