//! The five services of a managed node.

use std::future::ready;

use futures::FutureExt;
use futures::future::BoxFuture;
use rclrs::Node;

use super::graph::{LifecycleState, LifecycleTransition, TRANSITIONS};
use super::{SharedState, lifecycle_type};
use crate::base::Value;
use crate::base::interface::Sort;
use crate::ros::clients::protocol::{field, record};
use crate::ros::error::RosError;
use crate::ros::node::reload::ControlRequests;
use crate::ros::node::services::{Offered, offer_raw};
use crate::ros::raw::{RawResponse, ServiceSupport};

/// What a service says in a state.
type Listing = fn(LifecycleState) -> Value;

const LISTINGS: [(&str, &str, Listing); 4] = [
    ("get_state", "GetState", |state| record([("current_state", state.message())])),
    ("get_available_states", "GetAvailableStates", |_| {
        let states = LifecycleState::ALL.map(LifecycleState::message);
        record([("available_states", Vec::from(states).into())])
    }),
    ("get_available_transitions", "GetAvailableTransitions", |state| listed(state.transitions())),
    ("get_transition_graph", "GetAvailableTransitions", |_| listed(TRANSITIONS)),
];

fn listed(transitions: impl IntoIterator<Item = LifecycleTransition>) -> Value {
    let messages: Vec<_> = transitions.into_iter().map(LifecycleTransition::message).collect();
    record([("available_transitions", messages.into())])
}

/// Only a change of state waits for the thread that loads.
pub(in crate::ros::node) fn offer(
    node: &Node,
    state: &SharedState,
    control: &ControlRequests,
) -> Result<Vec<Offered>, RosError> {
    let control = control.clone();
    let change = offer_one(node, "change_state", "ChangeState", move |request| {
        let transition = field(&request, "transition");
        let id = field(&transition, "id").as_f64().unwrap_or_default() as u8;
        let label = field(&transition, "label").to_string();
        let done = control.ask(move |control| control.change_state(id, &label));
        done.map(|done| record([("success", done.unwrap_or(false).into())]).into()).boxed()
    })?;
    let mut services = vec![change];
    for (name, type_name, listing) in LISTINGS {
        let state = state.clone();
        let answer = move |_| ready(listing(*state.lock()).into()).boxed();
        services.push(offer_one(node, name, type_name, answer)?);
    }
    Ok(services)
}

fn offer_one(
    node: &Node,
    name: &str,
    type_name: &str,
    answer: impl FnMut(Value) -> BoxFuture<'static, RawResponse> + Send + 'static,
) -> Result<Offered, RosError> {
    let support = ServiceSupport::load(&lifecycle_type(Sort::Service, type_name), "")?;
    Ok(Box::new(offer_raw(node, &format!("~/{name}"), support, answer)?))
}
