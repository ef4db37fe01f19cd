//! Follows one action server: its status, its feedback, and whether it is there.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rclrs::{IntoPrimitiveOptions, Node, Worker, WorkerSubscription};

use super::action::{self, ActionClient, part_name};
use crate::base::interface::TypeName;
use crate::goals::{Event, ServerId};
use crate::manifest::Qos;
use crate::ros::messages::GoalStatusArray;
use crate::ros::node::driver::Handle;
use crate::ros::raw::{MessageSupport, RawMessage, Subscription};
use crate::ros::topics::subscription::profile;

/// A server that answers and exits may leave the graph before its answer has been taken.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub(crate) struct Server {
    pub id: ServerId,
    client: Arc<ActionClient>,
    status: WorkerSubscription<GoalStatusArray, ()>,
    _feedback: Subscription,
    is_ready: bool,
    /// One for each server of this name, dead ones included until their lease ends.
    status_publishers: usize,
    presence: Presence,
}

#[derive(Clone, Copy)]
enum Presence {
    Absent,
    Present,
    Leaving(Instant),
}

impl Server {
    pub fn new(
        node: &Node,
        name: &Arc<str>,
        of: &TypeName,
        worker: &Worker<()>,
        executor: &Handle,
    ) -> Result<Self, String> {
        let client = Arc::new(ActionClient::new(node, name, of)?);
        let id =
            executor.update(|it| it.dispatcher.add_server(&client)).ok_or(crate::ros::CLOSING)?;

        let handle = executor.clone();
        let on_status = move |_: &mut (), status: GoalStatusArray| {
            let listed = action::read_status(&status);
            handle.update(|it| it.dispatcher.link.ledger.handle(id, Event::Status(&listed)));
        };
        let topic = part_name(name, "status");
        let status =
            worker.create_subscription(topic.as_str().qos(profile(Qos::LATCHED)), on_status);

        let handle = executor.clone();
        let on_feedback = move |message: RawMessage, _| {
            let (goal, feedback) = action::read_feedback(&message.into_value());
            handle.update(|executor| executor.receive_feedback(id, goal, &feedback));
        };
        // Best effort hears every kind of publisher, and the next feedback makes up for a lost one.
        let (topic, qos) = (part_name(name, "feedback"), profile(Qos::BEST_EFFORT));
        let support = MessageSupport::load(of, "_FeedbackMessage")?;
        let feedback = Subscription::new(worker, &topic, support, qos, on_feedback);
        Ok(Self {
            id,
            client,
            status: status.map_err(crate::ros::cause)?,
            _feedback: feedback.map_err(crate::ros::cause)?,
            is_ready: false,
            status_publishers: 0,
            presence: Presence::Absent,
        })
    }

    /// What the graph says that it did not say at the last call.
    pub fn examine(&mut self, node: &Node, now: Instant) -> Vec<Event<'static>> {
        let mut events = Vec::new();
        let callers = self.client.callers();
        callers.iter().for_each(|caller| _ = caller.examine(node));
        let is_ready = callers.iter().all(|caller| caller.is_ready());
        if std::mem::replace(&mut self.is_ready, is_ready) != is_ready {
            events.push(if is_ready { Event::Ready } else { Event::NotReady });
        }
        let publishers =
            node.count_publishers(&self.status.topic_name()).unwrap_or(self.status_publishers);
        let before = std::mem::replace(&mut self.status_publishers, publishers);
        if before != publishers && before > 0 {
            events.push(Event::Changed);
        }
        self.presence = match self.presence {
            _ if is_ready || publishers > 0 => Presence::Present,
            Presence::Present => Presence::Leaving(now),
            Presence::Leaving(since) if now >= since + LAST_WORDS => {
                events.push(Event::Gone);
                Presence::Absent
            }
            unchanged => unchanged,
        };
        events
    }
}
