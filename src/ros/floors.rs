//! The floor of the benchmark of served goals. It is here for the sake of the run-time types.

use std::future::ready;

use futures::FutureExt;
use rclrs::{Context, CreateBasicExecutor, QoSProfile, RclrsErrorFilter, SpinOptions};

use super::clients::protocol::record;
use super::raw::{Client, RawMessage, RawService, ServiceSupport};
use crate::base::interface::{Sort, TypeName};

/// Accepts each goal of the action `job`, after passing it on to `drive`. It has no tree, and
/// knows neither results nor cancels.
pub fn bare_relay(action_type: &str) -> Result<(), Box<dyn std::error::Error>> {
    let of = TypeName::parse(action_type, Sort::Action).map_err(|why| why.to_string())?;
    let support = ServiceSupport::load(&of, "_SendGoal")?;
    let qos = QoSProfile::services_default();
    let mut executor = Context::default_from_env()?.create_basic_executor();
    let node = executor.create_node("bare_relay")?;
    let drive = Client::new(&node, "drive/_action/send_goal", support, qos)?;
    let relay = move |request| {
        let goal = RawMessage::build(&support.request, &request);
        let is_sent = goal.is_ok_and(|goal| drive.call(&goal).is_ok());
        ready(record([("accepted", is_sent.into())]).into()).boxed()
    };
    let _job = RawService::new(&node, "job/_action/send_goal", support, qos, relay)?;
    Ok(executor.spin(SpinOptions::default()).first_error()?)
}
