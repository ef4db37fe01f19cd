//! The generated types that the node uses.
//!
//! Only their plain fields and `Default` may be relied on, as binding generators differ in the rest.

pub(super) use ros_env::action_msgs::msg::GoalStatusArray;
pub(crate) use ros_env::diagnostic_msgs::msg::{DiagnosticArray, DiagnosticStatus, KeyValue};
pub(super) use ros_env::rcl_interfaces::msg::{ParameterValue, SetParametersResult};
pub(super) use ros_env::rcl_interfaces::srv::{
    SetParameters, SetParameters_Request as SetParametersRequest,
    SetParameters_Response as SetParametersResponse,
};
pub(super) use ros_env::rosgraph_msgs::msg::Clock as ClockMessage;
pub(crate) use ros_env::std_msgs::msg::String as Text;
pub(super) use ros_env::std_srvs::srv::{
    Trigger, Trigger_Request as TriggerRequest, Trigger_Response as TriggerResponse,
};
