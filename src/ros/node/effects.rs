//! Sends what the runner asks for, and turns the replies into its inputs.

use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

use futures::channel::oneshot;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use rustc_hash::FxHashMap;

use super::driver::WeakDriver;
use super::nudge::Nudge;
use crate::base::{ErrorText, Value};
use crate::goals::requests::{Outgoing, Ticket};
use crate::goals::{Command, Request};
use crate::ros::clients::{ActionClient, ServiceClient, protocol};
use crate::ros::error::RosError;
use crate::ros::raw::{FutureResponse, is_large};
use crate::ros::send_queue::SendQueue;
use crate::ros::topics::TopicPublisher;
use crate::run::{RunInput, Runner};

/// What can be sent to. The endpoints own these, and drop them away from the tick.
pub(super) enum Recipient {
    Action(Weak<ActionClient>),
    Service(Weak<ServiceClient>),
    Publisher(Weak<TopicPublisher>),
}

/// Whom a reply is for.
#[derive(Clone, Copy)]
enum Asker {
    Ledger(Command),
    Call(u64),
}

/// The coming reply, `None` if the request was kept back, or why it could not leave.
type Departure = Result<Option<FutureResponse>, RosError>;

pub(super) struct Sender {
    /// By the number of their peer.
    pub recipients: FxHashMap<usize, Recipient>,
    replies: FuturesUnordered<BoxFuture<'static, Option<RunInput>>>,
    /// Given when a reply has come.
    nudge: Arc<Nudge>,
    /// Whether `replies` has to be polled without that.
    is_unpolled: bool,
    /// Large goals and calls have a lane of their own, so that no stream of images delays them.
    large_requests: SendQueue,
    large_messages: SendQueue,
    driver: WeakDriver,
}

impl Sender {
    /// The calling thread is woken for replies.
    pub fn new(large_requests: SendQueue, large_messages: SendQueue, driver: WeakDriver) -> Self {
        Self {
            recipients: FxHashMap::default(),
            replies: FuturesUnordered::new(),
            nudge: Nudge::for_this_thread(),
            is_unpolled: false,
            large_requests,
            large_messages,
            driver,
        }
    }

    /// Sends `outgoing`, and takes its message. Without a recipient, the request runs out of time.
    pub fn send(&mut self, outgoing: &mut Outgoing) -> Option<()> {
        match outgoing {
            Outgoing::Action(command, goal) => {
                let Recipient::Action(action) = self.recipients.get(&command.server.0)? else {
                    return None;
                };
                let client = Arc::clone(action.upgrade()?.client_for(command.request)?);
                let goal = std::mem::take(goal);
                let request = protocol::write_request(command.request, command.goal, goal);
                self.call(Asker::Ledger(*command), client, request);
            }
            Outgoing::Call { service, number, request } => {
                let Recipient::Service(client) = self.recipients.get(&service.0)? else {
                    return None;
                };
                self.call(Asker::Call(*number), client.upgrade()?, std::mem::take(request));
            }
            Outgoing::Publish { publisher, message } => {
                let Recipient::Publisher(publisher) = self.recipients.get(&publisher.0)? else {
                    return None;
                };
                publisher.upgrade()?.publish(std::mem::take(message), &self.large_messages);
            }
        }
        Some(())
    }

    fn call(&mut self, asker: Asker, client: Arc<ServiceClient>, request: Value) {
        if !is_large(&request) {
            let departure = client.build(&request).and_then(|request| client.call(&request));
            return self.expect(asker.await_reply(departure.map(Some)));
        }
        let (done, departure) = oneshot::channel();
        let driver = self.driver.clone();
        let job = move || drop(done.send(asker.send_if_wanted(&client, &request, &driver)));
        // A job that is refused drops its end of the channel.
        drop(self.large_requests.push(job));
        let departure = departure.map(|departure| departure.unwrap_or(Err(RosError::Overloaded)));
        self.expect(departure.then(move |departure| asker.await_reply(departure)));
    }

    /// Gives the runner what `reply` yields, if anything, when that has come.
    pub fn expect(&mut self, reply: impl Future<Output = Option<RunInput>> + Send + 'static) {
        self.replies.push(reply.boxed());
        self.is_unpolled = true;
    }

    /// A reply that has come, as an input.
    #[inline]
    pub fn next_reply(&mut self) -> Option<RunInput> {
        if self.nudge.take() || self.is_unpolled { self.poll_replies() } else { None }
    }

    fn poll_replies(&mut self) -> Option<RunInput> {
        let waker = Waker::from(Arc::clone(&self.nudge));
        let mut context = Context::from_waker(&waker);
        self.is_unpolled = true;
        while let Poll::Ready(Some(reply)) = self.replies.poll_next_unpin(&mut context) {
            if reply.is_some() {
                return reply;
            }
        }
        self.is_unpolled = false;
        None
    }

    /// Why messages were not published, since the last call.
    pub fn take_failures(&self) -> impl Iterator<Item = String> {
        self.recipients.values().filter_map(|recipient| match recipient {
            Recipient::Publisher(publisher) => publisher.upgrade()?.take_failure(),
            _ => None,
        })
    }

    /// Waits until everything has left.
    pub fn finish(self) {
        self.large_requests.finish();
        self.large_messages.finish();
    }
}

impl Asker {
    /// Sends a request that has had to wait, unless its node has been halted meanwhile.
    fn send_if_wanted(
        self,
        client: &ServiceClient,
        request: &Value,
        driver: &WeakDriver,
    ) -> Departure {
        let is_wanted = || driver.ask(|runner| self.is_waiting(runner)) == Some(true);
        if !is_wanted() {
            return Ok(None);
        }
        let request = client.build(request)?;
        is_wanted().then(|| client.call(&request)).transpose()
    }

    fn is_waiting(self, runner: &Runner) -> bool {
        match self {
            Self::Ledger(command) => runner.requests().ledger.wants(command.goal),
            Self::Call(number) => runner.requests().is_pending(Ticket::Call(number)),
        }
    }

    /// What the runner is to hear, if anything. It asks again or times out if it hears nothing.
    async fn await_reply(self, departure: Departure) -> Option<RunInput> {
        let reply = match (departure, self) {
            (Ok(Some(reply)), _) => reply.await?.into_value(),
            (Ok(None), Self::Ledger(command)) => return Some(RunInput::Withdrawn(command.goal)),
            (Err(why), Self::Ledger(Command { request: Request::Goal, goal, .. })) => {
                return Some(RunInput::SendFailed(goal, why.to_string()));
            }
            (Err(why), Self::Call(number)) => {
                return Some(RunInput::Response(number, Err(ErrorText::of(why))));
            }
            _ => return None,
        };
        Some(match self {
            Self::Call(number) => RunInput::Response(number, Ok(reply)),
            Self::Ledger(Command { request, goal, server }) => {
                let (answer, result) = protocol::read_reply(request, &reply);
                RunInput::Answer(server, goal, answer, result)
            }
        })
    }
}
