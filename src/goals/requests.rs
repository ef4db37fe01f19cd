//! What a tree's nodes ask of ROS, and what has come back for them.
//!
//! A tick only makes notes here. They are acted on when it has ended, so a node that is started
//! and halted within one tick sends nothing, and cancels always leave before new goals.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Command, GoalId, Ledger, News, Order, PeerId, Report, Request, Route};
use crate::base::Time;
use crate::base::{State, StateVisitor, Value};

/// A place in [`Wiring::endpoints`](crate::manifest::Wiring::endpoints) of the running tree.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EndpointId(pub usize);

/// What an endpoint is connected to.
#[derive(Clone, Debug)]
pub(crate) struct Connection {
    pub target: Target,
    pub name: Arc<str>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Action(Route),
    Service(PeerId),
    Publisher(PeerId),
}

/// One run of an action or service node. No two runs share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ticket {
    Goal(GoalId),
    Call(u64),
}

impl State for Ticket {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.variant(self, [Self::Goal(GoalId([0; 16])), Self::Call(0)]);
        match self {
            Self::Goal(id) => visitor.field(id),
            Self::Call(number) => {
                let mut id = u128::from(*number);
                visitor.id(&mut id);
                *number = id as u64;
            }
        }
    }
}

/// What has come back for a run.
#[derive(Default)]
pub(crate) struct Inbox {
    pub accepted: bool,
    /// The latest feedback that the node has not yet taken.
    pub feedback: Option<Value>,
    /// The result or response.
    pub reply: Option<Value>,
    pub outcome: Option<Result<(), String>>,
}

struct Pending {
    node: usize,
    server: Arc<str>,
    /// The goal or request, until it leaves.
    message: Option<Value>,
    inbox: Inbox,
}

impl Pending {
    fn conclude(&mut self, outcome: Result<(), String>) {
        self.inbox.outcome.get_or_insert(outcome.map_err(|why| format!("{}: {why}", self.server)));
    }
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
    pub ledger: Ledger,
    /// By [`EndpointId`].
    pub connections: Vec<Connection>,
    /// The ROS time of this tick, for stamps.
    pub ros_time: i64,
    /// The reason that a halted goal's fate is given.
    pub why_halted: &'static str,
    now: Time,
    runs: FxHashMap<Ticket, Pending>,
    /// The nodes of the runs that have ended since the last reports were taken.
    ended: Vec<(Ticket, usize)>,
    calls: Vec<Call>,
    calls_made: u64,
    published: Vec<Outgoing>,
    has_outcome: bool,
}

/// The usual value of [`Requests::why_halted`].
pub(crate) const HALTED: &str = "its node was halted";

impl Requests {
    pub fn new(ledger: Ledger, now: Time) -> Self {
        Self {
            ledger,
            connections: Vec::new(),
            ros_time: 0,
            why_halted: HALTED,
            now,
            runs: FxHashMap::default(),
            ended: Vec::new(),
            calls: Vec::new(),
            calls_made: 0,
            published: Vec::new(),
            has_outcome: false,
        }
    }

    pub fn set_time(&mut self, now: Time, ros_time: i64) {
        (self.now, self.ros_time) = (now, ros_time);
        self.ledger.set_time(now);
    }

    /// Sends a goal or a request for `node`. A goal can take the place of an earlier run's.
    pub fn start(
        &mut self,
        node: usize,
        endpoint: EndpointId,
        message: Value,
        server_timeout: Duration,
        replaces: Option<Ticket>,
    ) -> Option<Ticket> {
        let Connection { target, name: server } = self.connections.get(endpoint.0)?.clone();
        let ticket = match target {
            Target::Action(route) => {
                let replaces = replaces.and_then(|ticket| {
                    self.runs.remove(&ticket);
                    if let Ticket::Goal(id) = ticket { Some(id) } else { None }
                });
                Ticket::Goal(self.ledger.open(Order { route, server_timeout, replaces }))
            }
            Target::Service(service) => {
                self.calls_made += 1;
                let (number, deadline) = (self.calls_made, self.now + server_timeout);
                self.calls.push(Call { number, service, server_timeout, deadline });
                Ticket::Call(number)
            }
            Target::Publisher(_) => return None,
        };
        self.runs.insert(
            ticket,
            Pending { node, server, message: Some(message), inbox: Inbox::default() },
        );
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

    /// Ends a run. A goal that still runs is cancelled, and a later reply is dropped.
    pub fn end(&mut self, ticket: Ticket, why: &str) {
        self.ended.extend(self.runs.remove(&ticket).map(|run| (ticket, run.node)));
        match ticket {
            Ticket::Goal(id) => self.ledger.release(id, why),
            Ticket::Call(number) => self.calls.retain(|call| call.number != number),
        }
    }

    /// Ends every run, for when a tree could not be halted in order.
    pub fn end_all(&mut self, why: &str) {
        self.runs.clear();
        self.calls.clear();
        self.ledger.release_all(why);
    }

    pub fn publish(&mut self, endpoint: EndpointId, message: Value) {
        if let Some(Target::Publisher(publisher)) =
            self.connections.get(endpoint.0).map(|it| it.target)
        {
            self.published.push(Outgoing::Publish { publisher, message });
        }
    }

    /// Gives a service node its response, or the reason that there is none.
    pub fn answer_call(&mut self, number: u64, response: Result<Value, String>) {
        self.calls.retain(|call| call.number != number);
        if let Some(run) = self.runs.get_mut(&Ticket::Call(number)) {
            let outcome = response.map(|response| run.inbox.reply = Some(response));
            run.conclude(outcome);
            self.has_outcome = true;
        }
    }

    /// Acts on all notes, replies and deadlines, and returns what to send, in order.
    pub fn advance(&mut self, service_is_ready: impl Fn(PeerId) -> bool) -> Vec<Outgoing> {
        self.ledger.advance();
        let mut outgoing = Vec::new();
        for command in self.ledger.take_commands() {
            let run = self.runs.get_mut(&Ticket::Goal(command.goal));
            let goal =
                run.filter(|_| command.request == Request::Goal).and_then(|it| it.message.take());
            outgoing.push(Outgoing::Action(command, goal.unwrap_or_default()));
        }
        let mut overdue = Vec::new();
        for call in &mut self.calls {
            let Some(run) = self.runs.get_mut(&Ticket::Call(call.number)) else { continue };
            if let Some(request) = run.message.take_if(|_| service_is_ready(call.service)) {
                call.deadline = self.now + call.server_timeout;
                outgoing.push(Outgoing::Call {
                    service: call.service,
                    number: call.number,
                    request,
                });
            } else if self.now >= call.deadline {
                let what = if run.message.is_some() { "was not found" } else { "did not answer" };
                let limit = call.server_timeout.as_secs_f64();
                overdue.push((
                    call.number,
                    format!("the server {what} within the `server_timeout` of {limit} s"),
                ));
            }
        }
        for (number, reason) in overdue {
            self.answer_call(number, Err(reason));
        }
        outgoing.append(&mut self.published);
        outgoing
    }

    /// Passes the ledger's news on to the nodes, and returns it with each goal's node.
    pub fn take_reports(&mut self) -> Vec<(Report, Option<usize>)> {
        let reports = self.ledger.take_reports().into_iter().map(|report| {
            let mut run = self.runs.get_mut(&Ticket::Goal(report.goal));
            match (&report.news, &mut run) {
                (News::Accepted, Some(run)) => run.inbox.accepted = true,
                (News::Outcome(outcome), Some(run)) => {
                    run.conclude(outcome.clone());
                    self.has_outcome = true;
                }
                _ => {}
            }
            let ended = self.ended.iter().find(|(ticket, _)| *ticket == Ticket::Goal(report.goal));
            (report, run.map(|run| run.node).or(ended.map(|(_, node)| *node)))
        });
        let reports = reports.collect();
        self.ended.clear();
        reports
    }

    /// Whether a run has come to its end since this was last asked.
    pub fn take_has_outcome(&mut self) -> bool {
        std::mem::take(&mut self.has_outcome)
    }

    /// When [`Requests::advance`] must next be called, if nothing happens before.
    pub fn next_deadline(&self) -> Option<Time> {
        self.calls.iter().map(|call| call.deadline).chain(self.ledger.next_deadline()).min()
    }
}
