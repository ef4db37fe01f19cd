//! The clients and subscriptions of one action.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use rclrs::{IntoPrimitiveOptions, MessageInfo, Node, Worker, WorkerSubscription};
use rustc_hash::FxBuildHasher;

use super::ServiceClient;
use super::protocol::{self, part_name};
use crate::base::interface::TypeName;
use crate::goals::{Request, ServerId};
use crate::manifest::Qos;
use crate::ros::error::RosError;
use crate::ros::messages::GoalStatusArray;
use crate::ros::node::DriverHandle;
use crate::ros::raw::{MessageSupport, RawMessage, Subscription};
use crate::ros::topics::profile;
use crate::run::RunInput;

/// Two servers of one name each have a status, and neither may hide the other's.
const STATUS_DEPTH: u32 = 16;

/// Cancels and the status have one type for all actions, so a name is enough to stop a goal.
pub(crate) struct ActionClient {
    pub id: ServerId,
    /// After expansion and remapping.
    pub name: Arc<str>,
    cancel: Arc<ServiceClient>,
    status: WorkerSubscription<GoalStatusArray, ()>,
    typed: OnceLock<TypedParts>,
    /// It takes the status and the feedback.
    worker: Worker<()>,
}

/// What it takes to send goals as well.
struct TypedParts {
    type_name: TypeName,
    goal: Arc<ServiceClient>,
    result: Arc<ServiceClient>,
    _feedback: Subscription,
}

impl ActionClient {
    pub fn new(
        id: ServerId,
        name: &Arc<str>,
        node: &Node,
        worker: Worker<()>,
        driver: &DriverHandle,
    ) -> Result<Self, RosError> {
        let cancel = ServiceClient::new(
            node,
            &part_name(name, "cancel_goal"),
            &protocol::cancel_type(),
            "",
        )?;
        let driver = driver.clone();
        let on_status = move |_: &mut (), status: GoalStatusArray, info: MessageInfo| {
            let publisher = FxBuildHasher.hash_one(info.publisher_gid.data);
            driver.apply(RunInput::Status(id, publisher, protocol::read_status(&status)));
        };
        let topic = part_name(name, "status");
        let qos = profile(Qos { depth: STATUS_DEPTH, ..Qos::LATCHED });
        let status = worker.create_subscription(topic.as_str().qos(qos), on_status)?;
        Ok(Self { id, name: Arc::clone(name), cancel, status, typed: OnceLock::new(), worker })
    }

    /// Makes the client ready to send goals of the type `of`.
    pub fn use_type(
        &self,
        of: &TypeName,
        node: &Node,
        driver: &DriverHandle,
    ) -> Result<(), RosError> {
        match self.typed.get() {
            Some(typed) if typed.type_name == *of => return Ok(()),
            Some(typed) => return Err(RosError::TypeInUse(typed.type_name.clone())),
            None => {}
        }
        let server = self.id;
        let driver = driver.clone();
        let on_feedback = move |message: RawMessage, _| {
            let (goal, feedback) = protocol::read_feedback(&message.into_value());
            driver.apply(RunInput::Feedback(server, goal, feedback));
        };
        let part = |part| part_name(&self.name, part);
        let support = MessageSupport::load(of, "_FeedbackMessage")?;
        // Best effort hears every kind of publisher, and the next feedback makes up for a lost one.
        let qos = profile(Qos::BEST_EFFORT);
        let typed = TypedParts {
            type_name: of.clone(),
            goal: ServiceClient::new(node, &part("send_goal"), of, "_SendGoal")?,
            result: ServiceClient::new(node, &part("get_result"), of, "_GetResult")?,
            _feedback: Subscription::new(
                &self.worker,
                &part("feedback"),
                support,
                qos,
                on_feedback,
            )?,
        };
        self.typed.get_or_init(|| typed);
        Ok(())
    }

    /// The client that sends such a request, if there is one.
    pub fn client_for(&self, request: Request) -> Option<&Arc<ServiceClient>> {
        match request {
            Request::Cancel => Some(&self.cancel),
            Request::Goal => self.typed.get().map(|typed| &typed.goal),
            Request::Result => self.typed.get().map(|typed| &typed.result),
        }
    }

    pub(super) fn status_topic(&self) -> String {
        self.status.topic_name()
    }
}
