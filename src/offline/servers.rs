//! Models of the servers and subscribers on the far side of the ledger.
//!
//! A server accepts each goal as it arrives, and works on it until it is told how that ends.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crate::base::yaml::{YamlEntry, YamlNode};
use crate::base::{Diagnostics, ErrorText, Span, Time, Value};
use crate::goals::requests::{Outgoing, Requests, Ticket};
use crate::goals::{Answer, Command, End, Event, GoalId, PeerId, Request, ServerId};
use crate::run::{Peer, PeerRole, Presence, RunInput};
use crate::tree::NodeId;

const NEVER: Time = Time(i64::MAX);

/// An entry of a scenario's `servers`.
pub(super) struct ServerChange {
    pub name: Arc<str>,
    pub span: Span,
    present: Option<bool>,
    cancel_after: Option<Duration>,
    cancellable: Option<bool>,
}

impl ServerChange {
    pub fn read(entry: &YamlEntry, found: &mut Diagnostics) -> Self {
        let fields = entry.value.fields(&["present", "cancel_after", "cancellable"], found);
        Self {
            name: full_name(&entry.key),
            span: entry.key_span.clone(),
            present: fields.read("present", found, YamlNode::boolean),
            cancel_after: fields.read("cancel_after", found, YamlNode::duration),
            cancellable: fields.read("cancellable", found, YamlNode::boolean),
        }
    }
}

/// As a node in the root namespace expands it.
pub(super) fn full_name(name: &str) -> Arc<str> {
    let name = name.trim();
    if name.starts_with(['/', '~']) { name.into() } else { format!("/{name}").into() }
}

fn is_subscription(role: PeerRole) -> bool {
    matches!(role, PeerRole::Subscription | PeerRole::Queue)
}

/// Something that has reached a server or a subscriber.
pub(super) struct Delivery {
    pub kind: DeliveryKind,
    pub node: NodeId,
    pub to: Arc<str>,
    pub message: Value,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum DeliveryKind {
    Goal,
    Cancel,
    Request,
    Message,
}

struct ModelPeer {
    role: PeerRole,
    name: Arc<str>,
    is_present: bool,
    cancel_after: Duration,
    /// If not, a goal refuses its cancel, and ends with the answer that was due.
    is_cancellable: bool,
}

/// A goal or a request that a server works on.
struct Work {
    ticket: Ticket,
    peer: usize,
    node: NodeId,
    since: Time,
    /// When a goal that is being cancelled will have ended.
    cancelled_at: Option<Time>,
    /// How it ends instead, if it cannot be cancelled.
    own_end: Option<OwnEnd>,
}

/// The end that a goal would have come to, had its node not been halted.
pub(super) struct OwnEnd {
    pub at: Time,
    pub end: End,
    pub result: Value,
}

#[derive(Default)]
pub(super) struct ModelServers {
    /// By the number of their [`ServerId`] or [`PeerId`].
    peers: Vec<ModelPeer>,
    work: Vec<Work>,
    /// The nodes whose next goal is not accepted.
    rejected: Vec<NodeId>,
    /// The nodes whose messages are on their way, oldest first.
    pub publishers: VecDeque<NodeId>,
    /// What the runner has yet to hear.
    pub news: VecDeque<RunInput>,
    /// What has arrived in this tick.
    pub deliveries: Vec<Delivery>,
}

impl ModelServers {
    /// Each subscription is a peer of its own, as a scenario gives messages key by key.
    pub fn connect(&mut self, role: PeerRole, name: &str) -> Peer {
        let name = full_name(name);
        let known = self.peers.iter().position(|peer| peer.role == role && peer.name == name);
        let number = known.filter(|_| !is_subscription(role)).unwrap_or_else(|| {
            let name = Arc::clone(&name);
            self.peers.push(ModelPeer {
                role,
                name,
                is_present: true,
                cancel_after: Duration::ZERO,
                is_cancellable: true,
            });
            self.introduce(self.peers.len() - 1);
            self.peers.len() - 1
        });
        Peer { number, name }
    }

    /// The names that a scenario's `servers` can use.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.peers.iter().filter(|peer| !is_subscription(peer.role)).map(|peer| &*peer.name)
    }

    pub fn change(&mut self, change: &ServerChange) {
        for number in 0..self.peers.len() {
            let peer = &mut self.peers[number];
            if peer.name != change.name || is_subscription(peer.role) {
                continue;
            }
            peer.cancel_after = change.cancel_after.unwrap_or(peer.cancel_after);
            peer.is_cancellable = change.cancellable.unwrap_or(peer.is_cancellable);
            if let Some(is_present) = change.present.filter(|present| *present != peer.is_present) {
                peer.is_present = is_present;
                self.work.retain(|work| work.peer != number);
                self.announce(number);
            }
        }
    }

    /// All that a runner in the place of a dead one has to be told of its peers.
    pub fn meet_new_process(&mut self) -> VecDeque<RunInput> {
        self.news.clear();
        self.publishers.clear();
        for number in 0..self.peers.len() {
            self.introduce(number);
        }
        std::mem::take(&mut self.news)
    }

    fn introduce(&mut self, number: usize) {
        let ModelPeer { role, name, .. } = &self.peers[number];
        if *role == PeerRole::Action {
            self.news.push_back(RunInput::AddServer(ServerId(number), Arc::clone(name)));
        }
        self.announce(number);
    }

    fn announce(&mut self, number: usize) {
        let peer = &self.peers[number];
        self.news.push_back(match peer.role {
            PeerRole::Action if peer.is_present => RunInput::Server(ServerId(number), Event::Ready),
            PeerRole::Action => RunInput::Server(ServerId(number), Event::Gone),
            _ => {
                let presence = Presence { is_there: peer.is_present, ..Presence::default() };
                RunInput::Presence(PeerId(number), presence)
            }
        });
    }

    pub fn receive(&mut self, outgoing: Outgoing, requests: &Requests, now: Time) {
        let (kind, ticket, peer, message) = match outgoing {
            Outgoing::Action(Command { request, goal, server }, message) => match request {
                Request::Goal => (DeliveryKind::Goal, Ticket::Goal(goal), server.0, message),
                Request::Cancel => return self.cancel(server, goal, now),
                Request::Result => {
                    if self.work.iter().all(|work| work.ticket != Ticket::Goal(goal)) {
                        self.answer(server, goal, Answer::NoSuchGoal);
                    }
                    return;
                }
            },
            Outgoing::Call { service, number, request } => {
                (DeliveryKind::Request, Ticket::Call(number), service.0, request)
            }
            Outgoing::Publish { publisher, message } => {
                if let Some(node) = self.publishers.pop_front() {
                    self.deliver(DeliveryKind::Message, node, publisher.0, message);
                }
                return;
            }
        };
        let Some(node) = requests.node_of(ticket) else { return };
        let node = NodeId(node as u32);
        self.deliver(kind, node, peer, message);
        self.take_on(Work { ticket, peer, node, since: now, cancelled_at: None, own_end: None });
    }

    fn take_on(&mut self, mut work: Work) {
        let Ticket::Goal(goal) = work.ticket else {
            self.work.retain(|earlier| earlier.node != work.node);
            return self.work.push(work);
        };
        if self.rejected.contains(&work.node) {
            return self.answer(ServerId(work.peer), goal, Answer::Rejected);
        }
        self.answer(ServerId(work.peer), goal, Answer::Accepted);
        // A goal that is sent again takes the place of the one before, as in Nav2.
        work.since = self.working_since(work.node).unwrap_or(work.since);
        self.finish(work.node, false, None);
        self.work.push(work);
    }

    fn cancel(&mut self, server: ServerId, goal: GoalId, now: Time) {
        let Some(work) = self.work.iter_mut().find(|work| work.ticket == Ticket::Goal(goal)) else {
            return self.answer(server, goal, Answer::NoSuchGoal);
        };
        let ModelPeer { cancel_after, is_cancellable, .. } = self.peers[server.0];
        let is_first = work.cancelled_at.is_none();
        let (answer, over_at) = match (is_cancellable, &work.own_end) {
            (true, _) if !is_first => return self.answer(server, goal, Answer::NotCancellable),
            (true, _) => (Answer::CancelAccepted, now + cancel_after),
            (false, end) => (Answer::CancelRefused, end.as_ref().map_or(NEVER, |end| end.at)),
        };
        work.cancelled_at = Some(over_at);
        let node = work.node;
        if is_first {
            self.deliver(DeliveryKind::Cancel, node, server.0, Value::Empty);
        }
        self.answer(server, goal, answer);
        self.end_cancelled_goals(now);
    }

    /// Says how the goal of a node that is halted ends, in case it cannot be cancelled.
    pub fn leave_running(&mut self, node: NodeId, own_end: OwnEnd) {
        let Some(work) = self.position(node).map(|position| &mut self.work[position]) else {
            return;
        };
        work.own_end = Some(own_end).filter(|_| !self.peers[work.peer].is_cancellable);
    }

    /// Whether an earlier goal of the node is yet to end.
    pub fn is_winding_down(&self, node: NodeId) -> bool {
        self.work.iter().any(|work| work.node == node && work.cancelled_at.is_some())
    }

    /// Whether they have nothing to say, and will have nothing until they are told so.
    pub fn are_silent(&self) -> bool {
        self.news.is_empty()
            && self.deliveries.is_empty()
            && self.work.iter().all(|work| work.cancelled_at.is_none())
    }

    pub fn end_cancelled_goals(&mut self, now: Time) {
        let is_over = |work: &mut Work| work.cancelled_at.is_some_and(|time| time <= now);
        for work in self.work.extract_if(.., is_over) {
            if let Ticket::Goal(goal) = work.ticket {
                let (end, result) =
                    work.own_end.map_or((End::Cancelled, None), |own| (own.end, Some(own.result)));
                let answer = Answer::Result(end);
                self.news.push_back(RunInput::Answer(ServerId(work.peer), goal, answer, result));
            }
        }
    }

    /// When the server got what `node` now waits for, unless that has yet to arrive.
    pub fn working_since(&self, node: NodeId) -> Option<Time> {
        Some(self.work[self.position(node)?].since)
    }

    pub fn set_rejects(&mut self, node: NodeId, rejects: bool) {
        self.rejected.retain(|other| *other != node);
        if rejects {
            self.rejected.push(node);
        }
    }

    /// Drops a request that `node` no longer waits for. A goal has to be cancelled.
    pub fn forget_request(&mut self, node: NodeId) {
        self.work.retain(|work| work.node != node || matches!(work.ticket, Ticket::Goal(_)));
    }

    pub fn give_feedback(&mut self, node: NodeId, feedback: Value) {
        if let Some(work) = self.position(node).map(|position| &self.work[position])
            && let Ticket::Goal(goal) = work.ticket
        {
            self.news.push_back(RunInput::Feedback(ServerId(work.peer), goal, feedback));
        }
    }

    /// Ends the goal or request of `node`.
    pub fn finish(&mut self, node: NodeId, succeeded: bool, result: Option<Value>) {
        let Some(position) = self.position(node) else { return };
        let work = self.work.remove(position);
        self.news.push_back(match work.ticket {
            Ticket::Goal(goal) => {
                let end = if succeeded { End::Succeeded } else { End::Aborted };
                RunInput::Answer(ServerId(work.peer), goal, Answer::Result(end), result)
            }
            Ticket::Call(number) if succeeded => {
                RunInput::Response(number, Ok(result.unwrap_or_default()))
            }
            Ticket::Call(number) => {
                RunInput::Response(number, Err(ErrorText::of("the call failed")))
            }
        });
    }

    /// Carries requests and replies to and fro in the middle of a tick, until there are no more.
    ///
    /// No real server is that fast, but a scenario may say that a goal ends as it starts.
    pub fn exchange(&mut self, requests: &mut Requests, now: Time) {
        loop {
            while let Some(news) = self.news.pop_front() {
                match news {
                    RunInput::Answer(server, goal, answer, result) => {
                        requests.hear_answer(server, goal, answer, result)
                    }
                    RunInput::Feedback(server, goal, feedback) => {
                        requests.hear_feedback(server, goal, &feedback);
                    }
                    RunInput::Response(number, response) => requests.answer_call(number, response),
                    _ => unreachable!("peers come and go only between ticks"),
                }
            }
            let outgoing = requests.advance(|service| self.peers[service.0].is_present);
            for outgoing in outgoing {
                self.receive(outgoing, requests, now);
            }
            requests.take_reports();
            if self.news.is_empty() {
                return;
            }
        }
    }

    fn position(&self, node: NodeId) -> Option<usize> {
        self.work.iter().position(|work| work.node == node && work.cancelled_at.is_none())
    }

    fn deliver(&mut self, kind: DeliveryKind, node: NodeId, peer: usize, message: Value) {
        let to = Arc::clone(&self.peers[peer].name);
        self.deliveries.push(Delivery { kind, node, to, message });
    }

    fn answer(&mut self, server: ServerId, goal: GoalId, answer: Answer) {
        self.news.push_back(RunInput::Answer(server, goal, answer, None));
    }
}
