//! The generated types that the node uses.
//!
//! Only their plain fields and `Default` may be relied on, as binding generators differ in the rest.

pub(super) use ros_env::action_msgs::msg::{GoalStatus as GoalStatusMessage, GoalStatusArray};
pub(crate) use ros_env::diagnostic_msgs::msg::{DiagnosticArray, DiagnosticStatus, KeyValue};
pub(super) use ros_env::rcl_interfaces::msg::{
    ListParametersResult, Parameter, ParameterDescriptor, ParameterValue, SetParametersResult,
};
pub(super) use ros_env::rcl_interfaces::srv::{
    DescribeParameters, DescribeParameters_Response as DescribeParametersResponse,
    GetParameterTypes, GetParameterTypes_Response as GetParameterTypesResponse, GetParameters,
    GetParameters_Response as GetParametersResponse, ListParameters,
    ListParameters_Request as ListParametersRequest,
    ListParameters_Response as ListParametersResponse, SetParameters,
    SetParameters_Request as SetParametersRequest, SetParameters_Response as SetParametersResponse,
    SetParametersAtomically, SetParametersAtomically_Response as SetParametersAtomicallyResponse,
};
pub(super) use ros_env::rosgraph_msgs::msg::Clock as ClockMessage;
pub(crate) use ros_env::std_msgs::msg::String as Text;
pub(super) use ros_env::std_srvs::srv::{Trigger, Trigger_Response as TriggerResponse};
