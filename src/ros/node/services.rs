//! `~/start`, `~/halt`, `~/pause`, `~/resume`, `~/reset`, `~/reload` and `~/set_blackboard`.

use std::any::Any;

use futures::future::BoxFuture;
use rclrs::{IntoPrimitiveOptions, Node, QoSProfile};
use rosidl_runtime_rs::Service;

use super::job_store::JobStore;
use super::parameters::{self, read_value};
use super::reload::{ControlThread, Refusal};
use super::{DriverHandle, lifecycle};
use crate::base::Value;
use crate::base::printable::{clipped, printable};
use crate::ros::error::RosError;
use crate::ros::messages::{
    SetParameters, SetParametersRequest, SetParametersResponse, SetParametersResult, Trigger,
    TriggerResponse,
};
use crate::ros::raw::{RawResponse, RawService, ServiceSupport};
use crate::ros::without_nul;
use crate::run::{KeyOutcome, RunInput, RunPhase};

/// A flood of requests must not push out a halt before it is taken.
const REQUEST_DEPTH: u32 = 1000;

/// A service, which is offered while this lives.
pub(super) type Offered = Box<dyn Any>;

/// Offers the service `~/name`.
///
/// `answer` is called on the thread that takes all requests and replies, and must not wait. Its
/// future runs on the thread that sends the responses. A worker would do worse: its thread ends if
/// a response cannot be delivered.
pub(super) fn offer_one<T: Service, F: Future<Output = T::Response> + Send + 'static>(
    node: &Node,
    name: &str,
    answer: impl FnMut(T::Request) -> F + Send + 'static,
) -> Result<Offered, RosError> {
    let name = format!("~/{name}");
    let options = name.as_str().qos(QoSProfile::services_default().keep_last(REQUEST_DEPTH));
    Ok(Box::new(node.create_async_service::<T, _>(options, answer)?))
}

/// The same for a type that is chosen at run time, and under any name.
pub(in crate::ros) fn offer_raw(
    node: &Node,
    name: &str,
    support: ServiceSupport,
    answer: impl FnMut(Value) -> BoxFuture<'static, RawResponse> + Send + 'static,
) -> Result<RawService, RosError> {
    let qos = QoSProfile::services_default().keep_last(REQUEST_DEPTH);
    Ok(RawService::new(node, name, support, qos, answer)?)
}

/// Offers all services that need no tree. An operator's commands act at once, and are
/// answered when a crash could no longer undo them.
pub(super) fn offer(
    node: &Node,
    driver: &DriverHandle,
    control: &ControlThread,
    jobs: &JobStore,
) -> Result<Vec<Offered>, RosError> {
    let handle = driver.clone();
    let store = jobs.clone();
    let start = offer_one::<Trigger, _>(node, "start", move |_| {
        store.once_saved(respond(match command(&handle, RunInput::Start) {
            _ if is_inactive(&handle) => Err(RosError::Inactive.into()),
            Some(RunPhase::Running) => Ok("the tree is already running"),
            Some(RunPhase::Paused) => Ok("resumed"),
            Some(phase) if !phase.is_ending() => Ok("started"),
            _ => Err(RosError::Closing.into()),
        }))
    })?;
    let handle = driver.clone();
    let store = jobs.clone();
    let halt = offer_one::<Trigger, _>(node, "halt", move |_| {
        let before = command(&handle, RunInput::Halt);
        let was_active = before.is_some_and(|phase| phase.is_active() || phase == RunPhase::Paused);
        store.once_saved(respond(Ok(if was_active {
            "halted"
        } else {
            "the tree was not running"
        })))
    })?;
    let requests = control.requests.clone();
    let reload = offer_one::<Trigger, _>(node, "reload", move |_| {
        tracing::info!("Reloading through ~/reload");
        let outcome = requests.ask(|control| control.reload().map(|()| "reloaded"));
        async move { respond(outcome.await.unwrap_or_else(|why| Err(why.into()))) }
    })?;
    let mut services = vec![start, halt, reload];
    services.extend(offer_pausing(node, driver, jobs)?);
    services.extend(parameters::offer(node, control)?);
    if let Some(state) = &control.lifecycle_state {
        services.extend(lifecycle::offer(node, state, &control.requests)?);
    }
    Ok(services)
}

fn offer_pausing(
    node: &Node,
    driver: &DriverHandle,
    jobs: &JobStore,
) -> Result<[Offered; 3], RosError> {
    let refuse = |why: &str| TriggerResponse { success: false, message: why.into() };
    let handle = driver.clone();
    let store = jobs.clone();
    let pause = offer_one::<Trigger, _>(node, "pause", move |_| {
        store.once_saved(match command(&handle, RunInput::Pause) {
            Some(RunPhase::Paused) => respond(Ok("the tree is already paused")),
            Some(phase) if phase.is_active() => respond(Ok("paused")),
            _ => refuse("the tree is not running"),
        })
    })?;
    let handle = driver.clone();
    let store = jobs.clone();
    let resume = offer_one::<Trigger, _>(node, "resume", move |_| {
        store.once_saved(match command(&handle, RunInput::Resume) {
            _ if is_inactive(&handle) => respond(Err(RosError::Inactive.into())),
            Some(RunPhase::Paused) => respond(Ok("resumed")),
            Some(phase) if phase.is_active() => respond(Ok("the tree is already running")),
            _ => refuse("the tree is not paused; ~/start begins a run"),
        })
    })?;
    let handle = driver.clone();
    let store = jobs.clone();
    let reset = offer_one::<Trigger, _>(node, "reset", move |_| {
        tracing::info!("Clearing all kept places, queues and persisted keys through ~/reset");
        let outcome = command(&handle, RunInput::Reset).ok_or(RosError::Closing.into());
        store.once_saved(respond(outcome.map(|_| "cleared")))
    })?;
    Ok([pause, resume, reset])
}

/// Applies a command, and tells in which phase it found the runner.
fn command(driver: &DriverHandle, input: RunInput) -> Option<RunPhase> {
    driver.update(|driver| {
        let before = driver.runner.phase();
        driver.apply(input);
        before
    })
}

fn is_inactive(driver: &DriverHandle) -> bool {
    driver.ask(|runner| runner.is_inactive()) == Some(true)
}

fn respond(outcome: Result<&str, Refusal>) -> TriggerResponse {
    match outcome {
        Ok(message) => TriggerResponse { success: true, message: message.into() },
        Err(why) => TriggerResponse { success: false, message: without_nul(&why.to_string()) },
    }
}

pub(super) fn offer_set_blackboard(
    node: &Node,
    driver: &DriverHandle,
) -> Result<Offered, RosError> {
    let driver = driver.clone();
    offer_one::<SetParameters, _>(node, "set_blackboard", move |request| {
        let driver = driver.clone();
        // A large request is read on the thread of the responses, where no halt waits for it.
        async move { set_blackboard(&driver, request) }
    })
}

/// All the values of one request reach the tree between the same two ticks.
fn set_blackboard(driver: &DriverHandle, request: SetParametersRequest) -> SetParametersResponse {
    const MAX_KEYS: usize = 2000;
    let result =
        |successful, reason: &str| SetParametersResult { successful, reason: without_nul(reason) };
    if request.parameters.len() > MAX_KEYS {
        let refusal = result(false, &format!("a request may set {MAX_KEYS} keys at most"));
        return SetParametersResponse { results: vec![refusal; request.parameters.len()] };
    }
    let mut entries = Vec::new();
    let mut refusals = Vec::new();
    for parameter in request.parameters {
        let value = read_value(parameter.value).map_err(|why| why.to_string()).and_then(|value| {
            let json = value.as_str().and_then(Value::from_marked_json);
            json.unwrap_or(Ok(value)).map_err(|why| why.to_string())
        });
        refusals.push(value.map(|value| entries.push((parameter.name, value))).err());
    }
    let outcomes = driver.update(|driver| {
        driver.apply(RunInput::SetKeys(entries));
        std::mem::take(&mut driver.key_outcomes)
    });
    let no_outcome = if outcomes.is_some() { RosError::Unconfigured } else { RosError::Closing };
    let mut outcomes = outcomes.into_iter().flatten();
    let results = refusals.into_iter().map(|refusal| {
        if let Some(why) = refusal {
            return result(false, &why);
        }
        match outcomes.next() {
            Some(KeyOutcome { key, result: Ok(write) }) => {
                let value = printable(&write.value.summary().to_string());
                tracing::info!("Key {} = {value}, through ~/set_blackboard", clipped(&key, 100));
                result(true, &write.warning.unwrap_or_default())
            }
            Some(KeyOutcome { key, result: Err(why) }) => {
                result(false, &format!("cannot set `{key:.100}`: {why}"))
            }
            None => result(false, &no_outcome.to_string()),
        }
    });
    SetParametersResponse { results: results.collect() }
}
