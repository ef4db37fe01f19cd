//! The three services and two topics of one served action.

use std::future::ready;
use std::sync::Arc;

use futures::FutureExt;
use futures::channel::oneshot;
use rclrs::Node;

use super::WaitingClient;
use super::protocol::{self, ReadRequest};
use super::status::StatusPublisher;
use crate::base::interface::{Sort, TypeName};
use crate::goals::served::ClientReply;
use crate::manifest::{Endpoint, TreeList};
use crate::ros::clients::protocol::{cancel_type, part_name};
use crate::ros::error::RosError;
use crate::ros::node::DriverHandle;
use crate::ros::node::services::offer_raw;
use crate::ros::raw::{RawResponse, RawService, ServiceSupport};
use crate::ros::topics::TopicPublisher;
use crate::run::{ClientRequest, RunInput};

/// The type of an action, with all that could be missing of it loaded.
pub(in crate::ros::node) struct ActionType {
    pub name: TypeName,
    services: [(&'static str, ServiceSupport, ReadRequest); 3],
}

impl ActionType {
    pub fn load(name: &TypeName) -> Result<Self, RosError> {
        let services = [
            (
                "get_result",
                ServiceSupport::load(name, "_GetResult")?,
                protocol::read_result_request as _,
            ),
            ("cancel_goal", ServiceSupport::load(&cancel_type(), "")?, protocol::read_cancel as _),
            ("send_goal", ServiceSupport::load(name, "_SendGoal")?, protocol::read_goal as _),
        ];
        Ok(Self { name: name.clone(), services })
    }
}

pub(in crate::ros::node) struct ActionServer {
    pub type_name: TypeName,
    pub(super) status: Arc<StatusPublisher>,
    pub(super) feedback: Arc<TopicPublisher>,
    services: Vec<RawService>,
}

impl ActionServer {
    /// Offers `action` under `full_name`. No request comes before the driver can answer it.
    pub fn offer(
        node: &Node,
        action: &Arc<str>,
        full_name: &str,
        of: &ActionType,
        driver: &DriverHandle,
    ) -> Result<(), RosError> {
        let status = Arc::new(StatusPublisher::new(node, &part_name(full_name, "status"))?);
        let name = format!("{}_FeedbackMessage", of.name.name);
        let type_name = TypeName { sort: Sort::Message, name, ..of.name.clone() };
        let topic = Endpoint::plain(part_name(full_name, "feedback"), type_name);
        let server = Self {
            type_name: of.name.clone(),
            status: Arc::clone(&status),
            feedback: Arc::new(TopicPublisher::new(node, &topic.name.as_str().into(), &topic)?),
            services: Vec::new(),
        };
        driver.update(|driver| driver.servers.add(Arc::clone(action), server)).transpose()?;
        for (part, support, read) in of.services {
            let action_of_requests = Arc::clone(action);
            let status = Arc::clone(&status);
            let handle = driver.clone();
            let answer = move |request| {
                let (reply, replied) = oneshot::channel();
                let client = WaitingClient { reply, status: Arc::clone(&status) };
                let action = Arc::clone(&action_of_requests);
                let (id, wish) = read(&request);
                handle.update(|driver| {
                    let number = driver.servers.enrol(client);
                    driver.apply(RunInput::Client(ClientRequest { number, action, id, wish }));
                });
                let respond = async move {
                    let (reply, in_flight) = replied.await.unwrap_or((ClientReply::Rejected, None));
                    RawResponse {
                        message: protocol::write_reply(reply),
                        receipt: Some(Box::new(in_flight)),
                    }
                };
                respond.boxed()
            };
            let service = offer_raw(node, &part_name(full_name, part), support, answer)?;
            driver.update(|driver| {
                driver.servers.get_mut(action).map(|server| server.services.push(service))
            });
        }
        Ok(())
    }
}

/// Offers a service whose response never changes.
pub(in crate::ros::node) fn offer_tree_list(
    node: &Node,
    list: &TreeList,
) -> Result<RawService, RosError> {
    let support = ServiceSupport::load(&list.type_name, "")?;
    let message = list.response.clone();
    offer_raw(node, &list.service, support, move |_| ready(message.clone().into()).boxed())
}
