//! Sends what the tree and the ledger have asked for, and brings the replies back to them.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, future};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::journal::Journal;
use super::program::Peers;
use crate::base::Value;
use crate::goals::requests::{Outgoing, Requests, Ticket};
use crate::goals::{Address, Command, Event, News, Request, ResourceId, Route, ServerId};
use crate::report::{GoalNews, GoalPhase};
use crate::ros::clients::action::{self, ActionClient};
use crate::ros::clients::service::ServiceClient;
use crate::ros::raw::RawMessage;
use crate::ros::send_queue::{OVERLOADED, SendQueue};

/// Whom a reply is for.
#[derive(Clone, Copy)]
enum Asker {
    Ledger(Command),
    Call(u64),
}

/// A response, `None` if none will ever come, or why the request did not leave.
type Response = Result<Option<RawMessage>, String>;

pub(crate) struct Dispatcher {
    pub link: Requests,
    pub journal: Journal,
    servers: FxHashMap<ServerId, Arc<ActionClient>>,
    resources: IndexSet<Arc<str>>,
    replies: FuturesUnordered<BoxFuture<'static, (Asker, Response)>>,
    /// Woken when a reply has come.
    waker: Waker,
    courier: SendQueue,
    news: Vec<GoalNews>,
}

impl Dispatcher {
    pub fn new(link: Requests, journal: Journal, courier: SendQueue, waker: Waker) -> Self {
        let (servers, resources, replies, news) = Default::default();
        Self { link, journal, servers, resources, replies, waker, courier, news }
    }

    pub fn add_server(&mut self, client: &Arc<ActionClient>) -> ServerId {
        let resource = self.resource(&client.name);
        let server = self.link.ledger.add_server(resource);
        self.servers.insert(server, Arc::clone(client));
        server
    }

    pub fn resource(&mut self, name: &Arc<str>) -> ResourceId {
        ResourceId(self.resources.insert_full(Arc::clone(name)).0)
    }

    pub fn address(&self, route: Route) -> Address {
        let client = &self.servers[&route.server];
        Address {
            server: Arc::clone(&client.name),
            type_name: Arc::clone(&client.type_name),
            resource: Arc::clone(&self.resources[route.resource.0]),
        }
    }

    /// Takes in the replies that have come, so that the next tick sees them.
    pub fn receive(&mut self) {
        while !self.replies.is_empty()
            && let Poll::Ready(Some((asker, response))) =
                self.replies.poll_next_unpin(&mut Context::from_waker(&self.waker))
        {
            match (asker, response.map(|reply| reply.map(RawMessage::into_value)).transpose()) {
                (Asker::Call(number), Some(response)) => self.link.answer_call(number, response),
                (Asker::Ledger(command), Some(Ok(reply))) => self.answer(command, &reply),
                (Asker::Ledger(Command { request: Request::Goal, goal, .. }), Some(Err(why))) => {
                    self.link.ledger.fail(goal, &format!("the goal could not be sent: {why}"));
                }
                // The ledger asks again, and a call runs out of time.
                _ => {}
            }
        }
        self.collect_news();
    }

    fn answer(&mut self, Command { request, goal, server }: Command, reply: &Value) {
        let (answer, result) = action::read_reply(request, reply);
        if let Some(inbox) = self.link.inbox(Ticket::Goal(goal)).filter(|it| it.reply.is_none()) {
            inbox.reply = result;
        }
        self.link.ledger.handle(server, Event::Answer(goal, answer));
    }

    /// Sends all that is due: cancels first.
    pub fn send(&mut self, peers: &Peers) {
        for outgoing in self.link.advance(|service| peers.services[service].is_ready()) {
            match outgoing {
                Outgoing::Action(command, goal) => {
                    let client = Arc::clone(&self.servers[&command.server]);
                    let (caller, request) = client.request(command.request, command.goal, goal);
                    self.call(Asker::Ledger(command), caller, request);
                }
                Outgoing::Call { service, number, request } => {
                    self.call(Asker::Call(number), &peers.services[service], request);
                }
                Outgoing::Publish { publisher, message } => {
                    let outlet = Arc::clone(&peers.outlets[publisher]);
                    if !outlet.is_bulky {
                        outlet.publish(&message);
                    } else if self.courier.run(move || outlet.publish(&message)).try_recv().is_err()
                    {
                        peers.outlets[publisher].note_failure(OVERLOADED);
                    }
                }
            }
        }
        // Polling also asks the new replies to wake the ticker.
        self.receive();
    }

    fn call(&mut self, asker: Asker, caller: &Arc<ServiceClient>, request: Value) {
        let sent = if caller.is_bulky {
            let caller = Arc::clone(caller);
            let sent = self.courier.run(move || caller.call(&request));
            sent.map(|sent| sent.unwrap_or(Err(OVERLOADED.into()))).left_future()
        } else {
            future::ready(caller.call(&request)).right_future()
        };
        let response = async move { Ok(sent.await?.await) };
        self.replies.push(response.map(move |response| (asker, response)).boxed());
    }

    fn collect_news(&mut self) {
        for (report, node) in self.link.take_reports() {
            let phase = match report.news {
                News::Sent => GoalPhase::Sent,
                News::Accepted => GoalPhase::Accepted,
                News::Ended(fate, reason) => GoalPhase::Ended { fate: fate.as_str(), reason },
                News::Outcome(_) => continue,
            };
            let Address { server, resource, .. } = self.address(report.route);
            self.news.push(GoalNews { id: report.goal, node, server, resource, phase });
        }
    }

    /// What has become of goals since the last call. The journal is told as well.
    pub fn take_news(&mut self) -> Vec<GoalNews> {
        if !self.news.is_empty() {
            self.record_goals();
        }
        std::mem::take(&mut self.news)
    }

    fn record_goals(&self) {
        let live = self.link.ledger.live().map(|(id, route)| (id, self.address(route)));
        self.journal.set_goals(live.collect(), self.link.ledger.upcoming().collect());
    }

    /// Waits until everything has left, and leaves the goals that still run to the next process.
    pub fn close(self) {
        self.record_goals();
        self.courier.finish();
        self.journal.close();
    }
}
