//! The action servers: they hand clients' requests to the runner, and tell clients what it says.

mod action;
mod protocol;
mod status;

use std::sync::Arc;
use std::time::Duration;

use futures::channel::oneshot;
use rustc_hash::FxHashMap;

pub(super) use self::action::{ActionServer, ActionType, offer_tree_list};
use self::status::{ReplyInFlight, StatusPublisher};
use crate::goals::served::{ClientReply, RequestNumber, ServedGoals, ServedNotice};
use crate::ros::error::RosError;
use crate::ros::send_queue::SendQueue;
use crate::ros::wall_time;

/// How long an exit waits for the last results to leave.
const LAST_REPLIES: Duration = Duration::from_millis(500);

/// A request that waits for the runner's reply.
pub(super) struct WaitingClient {
    reply: oneshot::Sender<(ClientReply, Option<ReplyInFlight>)>,
    status: Arc<StatusPublisher>,
}

#[derive(Default)]
pub(super) struct ActionServers {
    /// By their names before remapping.
    servers: FxHashMap<Arc<str>, ActionServer>,
    /// Those that the present tree serves. The others stay until their goals have ended.
    in_use: Vec<Arc<str>>,
    waiting: FxHashMap<RequestNumber, WaitingClient>,
    requests: u64,
    /// For large feedback, and for taking servers down.
    queue: Option<SendQueue>,
}

impl ActionServers {
    pub fn get(&self, action: &str) -> Option<&ActionServer> {
        self.servers.get(action)
    }

    pub fn set_in_use(&mut self, actions: Vec<Arc<str>>) {
        self.in_use = actions;
    }

    pub fn add(&mut self, action: Arc<str>, server: ActionServer) -> Result<(), RosError> {
        if self.queue.is_none() {
            self.queue = Some(SendQueue::start("large feedback")?);
        }
        self.servers.insert(action, server);
        Ok(())
    }

    pub fn get_mut(&mut self, action: &str) -> Option<&mut ActionServer> {
        self.servers.get_mut(action)
    }

    /// Gives a request the number that its reply will have.
    pub fn enrol(&mut self, client: WaitingClient) -> RequestNumber {
        self.requests += 1;
        self.waiting.insert(RequestNumber(self.requests), client);
        RequestNumber(self.requests)
    }

    pub fn tell(&mut self, notice: &ServedNotice) -> Option<()> {
        match notice {
            ServedNotice::Reply(number, reply) => {
                let client = self.waiting.remove(number)?;
                // The status comes before the reply to a cancel, and after any other.
                let holds_status = !matches!(reply, ClientReply::Cancel(..));
                drop(
                    client.reply.send((reply.clone(), holds_status.then(|| client.status.hold()))),
                );
            }
            ServedNotice::Status(action, goals) => {
                self.servers.get(action)?.status.publish(goals.clone())
            }
            ServedNotice::Feedback(action, id, feedback) => {
                let message = protocol::write_feedback(*id, feedback.clone());
                self.servers.get(action)?.feedback.publish(message, self.queue.as_ref()?);
            }
            ServedNotice::News(_) => {}
        }
        Some(())
    }

    /// Takes down the servers that neither the tree nor a client needs.
    pub fn tidy(&mut self, goals: &ServedGoals) {
        let is_spare = |action: &Arc<str>, _: &mut ActionServer| {
            !self.in_use.contains(action) && goals.needed_until(Some(action)).is_none()
        };
        let spare: Vec<_> = self.servers.extract_if(is_spare).collect();
        if let Some(queue) = self.queue.as_ref().filter(|_| !spare.is_empty()) {
            drop(queue.push(move || drop(spare)));
        }
    }

    /// Why feedback was not sent, since the last call.
    pub fn take_failures(&self) -> impl Iterator<Item = String> {
        self.servers.values().filter_map(|server| server.feedback.take_failure())
    }

    /// Waits for the replies that are on their way out, which need the node to spin.
    pub fn wait_for_replies(&self) {
        let deadline = wall_time() + LAST_REPLIES;
        for server in self.servers.values() {
            server.status.wait_for_replies(deadline.since(wall_time()));
        }
    }
}
