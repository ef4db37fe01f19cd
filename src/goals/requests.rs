//! What a tree's nodes ask of ROS, and what has come back for them.
//!
//! A tick only makes notes here. They are acted on when it has ended, so a node that is started
//! and halted within one tick sends nothing, and cancels always leave before new goals.

mod cancel;
mod details;
mod gate;
mod kept;
mod rest;
mod state;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use self::details::result_details;
use self::gate::Gate;
use self::kept::Kept;
pub(crate) use self::kept::StepRecord;
use self::rest::RestingLedger;
use super::served::ServedGoals;
use super::{
    Answer, Command, Event, Fate, GoalId, GoalReport, Ledger, News, Order, PeerId, Request,
    RequestFailure, Route, ServerId,
};
use crate::base::interface::MessageType;
use crate::base::{ErrorText, Time, Value};

/// A place in [`Wiring::endpoints`](crate::manifest::Wiring::endpoints) of the running tree.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EndpointId(pub usize);

/// What an endpoint is connected to.
#[derive(Clone, Debug)]
pub(crate) struct Connection {
    pub target: Target,
    pub name: Arc<str>,
    /// The type of its results or responses, which has the names of their codes.
    pub reply_type: Option<Arc<MessageType>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Target {
    Action(Route),
    Service(PeerId),
    Publisher(PeerId),
}

/// One run of an action or service node. No two runs share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Ticket {
    Goal(GoalId),
    Call(u64),
}

/// A goal or service request that a node wants sent.
pub(crate) struct Submission {
    pub node: usize,
    pub endpoint: EndpointId,
    pub message: Value,
    pub server_timeout: Duration,
    /// The run whose goal this one takes the place of.
    pub replaces: Option<Ticket>,
    pub resend_if_silent: Option<Duration>,
    /// It must not be done twice, so it waits for its record however urgent it is.
    pub is_once: bool,
}

/// What has come back for a run.
#[derive(Default)]
pub(crate) struct Inbox {
    pub accepted: bool,
    /// The latest feedback that the node has not yet taken.
    pub feedback: Option<Value>,
    /// The result or response.
    pub reply: Option<Value>,
    pub outcome: Option<Result<(), RequestFailure>>,
    /// The goal has stayed silent, and this copy of it is to be sent in its place.
    pub resend: Option<Value>,
}

#[derive(Default)]
struct PendingRequest {
    node: usize,
    /// The goal or request, until it leaves.
    message: Option<Value>,
    /// A copy, for a goal that is sent again if it stays silent.
    spare: Option<Value>,
    inbox: Inbox,
    /// Its node was halted, and may yet ask what became of it.
    kept: Option<Kept>,
}

struct Call {
    number: u64,
    service: PeerId,
    server_timeout: Duration,
    deadline: Time,
}

/// Something to send.
#[derive(Debug)]
pub(crate) enum Outgoing {
    /// Only a goal has a message.
    Action(Command, Value),
    Call {
        service: PeerId,
        number: u64,
        request: Value,
    },
    Publish {
        publisher: PeerId,
        message: Value,
    },
}

/// The host that manifest nodes are ticked with.
pub(crate) struct Requests {
    pub ledger: RestingLedger,
    pub served: ServedGoals,
    /// By [`EndpointId`].
    connections: Vec<Connection>,
    /// The ROS time of this tick, for stamps.
    pub ros_time: i64,
    /// The reason that a halted goal's fate is given.
    pub why_halted: &'static str,
    now: Time,
    runs: BTreeMap<Ticket, PendingRequest>,
    /// The nodes of the runs that have ended since the last reports were taken.
    ended: Vec<(Ticket, usize)>,
    calls: Vec<Call>,
    calls_made: u64,
    published: Vec<(PeerId, Value)>,
    has_outcome: bool,
    gate: Gate,
}

/// The usual value of [`Requests::why_halted`].
pub(crate) const HALTED: &str = "its node was halted";

impl Requests {
    pub fn new(ledger: Ledger, now: Time) -> Self {
        Self {
            ledger: RestingLedger::new(ledger),
            served: ServedGoals::default(),
            connections: Vec::new(),
            ros_time: 0,
            why_halted: HALTED,
            now,
            runs: BTreeMap::new(),
            ended: Vec::new(),
            calls: Vec::new(),
            calls_made: 0,
            published: Vec::new(),
            has_outcome: false,
            gate: Gate::default(),
        }
    }

    #[inline]
    pub fn set_time(&mut self, now: Time, ros_time: i64) {
        self.now = now;
        self.ros_time = ros_time;
        self.ledger.set_time(now);
    }

    /// A new tree takes over, whose endpoints lead to these.
    pub fn connect(&mut self, connections: Vec<Connection>) {
        let routes = connections.iter().filter_map(|connection| match &connection.target {
            Target::Action(route) => Some(route.clone()),
            Target::Service(_) | Target::Publisher(_) => None,
        });
        self.ledger.begin_tree(routes.collect());
        self.connections = connections;
    }

    pub fn connection(&self, endpoint: EndpointId) -> Option<&Connection> {
        self.connections.get(endpoint.0)
    }

    /// Begins a run, unless the endpoint is no action or service.
    pub fn start(&mut self, submission: Submission) -> Option<Ticket> {
        let Submission {
            node,
            endpoint,
            message,
            server_timeout,
            replaces,
            resend_if_silent,
            is_once,
        } = submission;
        self.forget_kept(node..node + 1);
        let ticket = match self.connection(endpoint)?.target.clone() {
            Target::Action(route) => {
                let replaces = replaces.and_then(|ticket| {
                    self.runs.remove(&ticket);
                    if let Ticket::Goal(id) = ticket { Some(id) } else { None }
                });
                let order = Order { route, server_timeout, replaces, resend_if_silent };
                let id = self.ledger.open(order);
                self.served.note_sent(id);
                Ticket::Goal(id)
            }
            Target::Service(service) => {
                self.ledger.stir();
                self.calls_made += 1;
                let deadline = self.now + server_timeout;
                self.calls.push(Call {
                    number: self.calls_made,
                    service,
                    server_timeout,
                    deadline,
                });
                Ticket::Call(self.calls_made)
            }
            Target::Publisher(_) => return None,
        };
        let spare = resend_if_silent.map(|_| message.clone());
        let run =
            PendingRequest { node, message: Some(message), spare, ..PendingRequest::default() };
        self.runs.insert(ticket, run);
        self.hold_run(ticket, node, is_once);
        Some(ticket)
    }

    /// The inbox of a run, unless the run is over.
    pub fn inbox(&mut self, ticket: Ticket) -> Option<&mut Inbox> {
        self.runs.get_mut(&ticket).map(|run| &mut run.inbox)
    }

    /// Whether a node still waits for this run.
    pub fn is_pending(&self, ticket: Ticket) -> bool {
        self.runs.contains_key(&ticket)
    }

    /// The node that waits for this run.
    pub fn node_of(&self, ticket: Ticket) -> Option<usize> {
        self.runs.get(&ticket).map(|run| run.node)
    }

    /// Takes a server's reply about a goal, with the result if it has one.
    pub fn hear_answer(
        &mut self,
        server: ServerId,
        goal: GoalId,
        answer: Answer,
        result: Option<Value>,
    ) {
        if let Some(inbox) = self.inbox(Ticket::Goal(goal)).filter(|inbox| inbox.reply.is_none()) {
            inbox.reply = result;
        }
        self.ledger.handle(server, Event::Answer(goal, answer));
    }

    /// Takes a goal's feedback, and tells whether a node still waits for that goal.
    pub fn hear_feedback(&mut self, server: ServerId, goal: GoalId, feedback: &Value) -> bool {
        self.ledger.handle(server, Event::Answer(goal, Answer::Feedback));
        let inbox = self.inbox(Ticket::Goal(goal)).filter(|inbox| inbox.outcome.is_none());
        let Some(inbox) = inbox else { return false };
        inbox.feedback = Some(feedback.clone());
        true
    }

    /// Ends a run. A goal that still runs is cancelled, and a later reply is dropped.
    pub fn end(&mut self, ticket: Ticket, why: &str) {
        self.ended.extend(self.runs.remove(&ticket).map(|run| (ticket, run.node)));
        self.drop_hold(ticket);
        match ticket {
            Ticket::Goal(id) => self.ledger.release(id, why),
            Ticket::Call(number) => self.calls.retain(|call| call.number != number),
        }
    }

    /// Ends the runs of a node that no longer runs itself.
    pub fn end_node(&mut self, node: usize) {
        while let Some((&ticket, _)) = self.runs.iter().find(|(_, run)| run.node == node) {
            self.end(ticket, self.why_halted);
        }
    }

    /// Ends every run that is not kept, for when a tree could not be halted in order.
    pub fn end_all(&mut self, why: &str) {
        self.runs.retain(|_, run| run.kept.is_some());
        self.calls.retain(|call| self.runs.contains_key(&Ticket::Call(call.number)));
        self.release_messages();
        self.ledger.release_all(why);
    }

    /// `step` is the node whose step this is, unless the message is part of a halt.
    pub fn publish(&mut self, endpoint: EndpointId, message: Value, step: Option<usize>) {
        if let Some(&Connection { target: Target::Publisher(publisher), .. }) =
            self.connection(endpoint)
        {
            self.pass_message(publisher, message, step);
        }
    }

    /// Gives a service node its response, or the driver's reason that there is none.
    pub fn answer_call(&mut self, number: u64, response: Result<Value, ErrorText>) {
        let response = response.map_err(|why| RequestFailure::NoResponse(why.to_string()));
        self.conclude_call(number, response);
    }

    fn conclude_call(&mut self, number: u64, response: Result<Value, RequestFailure>) {
        self.calls.retain(|call| call.number != number);
        let inbox = self.inbox(Ticket::Call(number));
        if let Some(inbox) = inbox.filter(|inbox| inbox.outcome.is_none()) {
            inbox.reply = response.as_ref().ok().cloned();
            inbox.outcome = Some(response.map(drop));
            self.has_outcome = true;
        }
    }

    /// Acts on all notes, replies and deadlines, and returns what to send, in order.
    pub fn advance(&mut self, service_is_ready: impl Fn(PeerId) -> bool) -> Vec<Outgoing> {
        self.ledger.advance();
        let mut outgoing = Vec::new();
        for command in self.ledger.take_commands() {
            let goal = match self.runs.get_mut(&Ticket::Goal(command.goal)) {
                Some(run) if command.request == Request::Goal => run.message.take(),
                _ => None,
            };
            outgoing.push(Outgoing::Action(command, goal.unwrap_or_default()));
        }
        self.advance_calls(service_is_ready, &mut outgoing);
        for (publisher, message) in self.published.drain(..) {
            outgoing.push(Outgoing::Publish { publisher, message });
        }
        outgoing
    }

    fn advance_calls(&mut self, is_ready: impl Fn(PeerId) -> bool, outgoing: &mut Vec<Outgoing>) {
        let mut overdue = Vec::new();
        for Call { number, service, server_timeout, deadline } in &mut self.calls {
            let Some(run) = self.runs.get_mut(&Ticket::Call(*number)) else { continue };
            if self.gate.holds(Ticket::Call(*number)) {
                continue;
            }
            if let Some(request) = run.message.take_if(|_| is_ready(*service)) {
                *deadline = self.now + *server_timeout;
                outgoing.push(Outgoing::Call { service: *service, number: *number, request });
            } else if self.now >= *deadline {
                let failure = match run.message {
                    Some(_) => RequestFailure::NotFound(*server_timeout),
                    None => RequestFailure::NoAnswer(*server_timeout),
                };
                overdue.push((*number, failure));
            }
        }
        for (number, failure) in overdue {
            self.conclude_call(number, Err(failure));
        }
    }

    /// Passes the ledger's news on to the nodes, and returns it with each goal's node.
    pub fn take_reports(&mut self) -> Vec<(GoalReport, Option<usize>)> {
        let mut reports = Vec::new();
        for mut report in self.ledger.take_reports() {
            let ticket = Ticket::Goal(report.goal);
            let Some(run) = self.runs.get_mut(&ticket) else {
                let ended = self.ended.iter().find(|(other, _)| *other == ticket);
                reports.push((report, ended.map(|(_, node)| *node)));
                continue;
            };
            if let Some(outcome) = run.kept.and_then(|kept| kept.outcome(&report.news)) {
                run.inbox.outcome.get_or_insert(outcome);
                self.has_outcome = true;
            }
            match &mut report.news {
                News::Accepted => run.inbox.accepted = true,
                News::Silent { is_resent: true, .. } => {
                    run.inbox.resend = run.spare.take();
                    self.has_outcome = true;
                }
                News::Outcome(outcome) => {
                    run.inbox.outcome.get_or_insert_with(|| outcome.clone());
                    self.has_outcome = true;
                }
                News::Ended(Fate::Aborted, reason) => {
                    let result = run.inbox.reply.clone().unwrap_or_default();
                    *reason += &result_details(&self.connections, &report.route, &result);
                }
                News::Sent | News::Silent { .. } | News::Ended(..) => {}
            }
            reports.push((report, Some(run.node)));
        }
        self.ended.clear();
        self.give_up_on_kept();
        reports
    }

    /// Whether no goal, sent or served, is still worth waiting for.
    pub fn is_settled(&self) -> bool {
        self.ledger.is_settled() && !self.served.has_live_goals()
    }

    /// Whether a node has had news to act on since this was last asked.
    pub fn take_has_outcome(&mut self) -> bool {
        std::mem::take(&mut self.has_outcome)
    }
}
