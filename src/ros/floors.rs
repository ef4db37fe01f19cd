//! The benchmarks' nodes that have no tree. They are here for the sake of the run-time types.

use std::future::ready;

use futures::FutureExt;
use rclrs::{Context, CreateBasicExecutor, QoSProfile, RclrsErrorFilter, SpinOptions};

use super::clients::protocol::record;
use super::raw::{Client, MessageSupport, RawMessage, RawService, ServiceSupport, Subscription};
use super::threads::TOPICS_PER_WORKER;
use super::topics::profile;
use crate::base::interface::{Sort, TypeName};
use crate::manifest::Qos;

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

/// Takes the messages of each topic, given with its type, and drops them. If it `is_tuned`, it
/// spreads the topics over workers as the executor does. Otherwise one thread takes them all.
pub fn bare_listener(
    topics: &[(&str, &str)],
    is_tuned: bool,
) -> Result<(), Box<dyn std::error::Error>> {
    let qos = profile(Qos { depth: Qos::BEST_EFFORT.depth, ..Qos::RELIABLE });
    let mut executor = Context::default_from_env()?.create_basic_executor();
    let node = executor.create_node("bare_listener")?;
    let mut subscriptions = Vec::new();
    for group in topics.chunks(if is_tuned { TOPICS_PER_WORKER } else { usize::MAX }) {
        let worker = node.create_worker(());
        for (topic, type_name) in group {
            let of = TypeName::parse(type_name, Sort::Message).map_err(|why| why.to_string())?;
            let support = MessageSupport::load(&of, "")?;
            let subscription = Subscription::new(&worker, topic, support, qos, |_, _| ())?;
            subscriptions.push((subscription, worker.clone()));
        }
    }
    Ok(executor.spin(SpinOptions::default()).first_error()?)
}
