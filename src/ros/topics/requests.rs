//! A service that the node offers, and whose requests a tree reads as it does a topic's messages.

use std::future::ready;

use futures::FutureExt;
use rclrs::Node;

use crate::base::interface::Type;
use crate::base::{Map, Value};
use crate::goals::PeerId;
use crate::manifest::Endpoint;
use crate::ros::error::RosError;
use crate::ros::node::{DriverHandle, offer_raw};
use crate::ros::raw::{RawService, ServiceSupport};
use crate::run::RunInput;

/// Each request is answered at once, with `success` true if the response has that field.
pub(in crate::ros) fn offer_as_topic(
    node: &Node,
    peer: PeerId,
    endpoint: &Endpoint,
    driver: &DriverHandle,
) -> Result<RawService, RosError> {
    let support = ServiceSupport::load(&endpoint.type_name, "")?;
    let has_success =
        matches!(Type::Message(support.response.description()).field("success"), Ok(Type::Bool));
    let fields = has_success.then(|| ("success".to_owned(), true.into()));
    let response = Value::from(fields.into_iter().collect::<Map>());
    let driver = driver.clone();
    offer_raw(node, &endpoint.name, support, move |request| {
        driver.apply(RunInput::Message(peer, request));
        ready(response.clone().into()).boxed()
    })
}
