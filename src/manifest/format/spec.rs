//! What a manifest says, with positions, before any tree uses it.

use std::time::Duration;

use crate::base::interface::{Length, Type, TypeName};
use crate::base::yaml::{Entry, Node};
use crate::base::{Span, Step};
use crate::tree::Status;

/// The QoS settings that decide whether a publisher and a subscription match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Qos {
    pub reliable: bool,
    pub latched: bool,
    pub depth: u32,
}

impl Qos {
    pub const RELIABLE: Self = Self { reliable: true, latched: false, depth: 10 };
    pub const BEST_EFFORT: Self = Self { reliable: false, latched: false, depth: 5 };
    pub const LATCHED: Self = Self { reliable: true, latched: true, depth: 1 };
}

/// A topic, service or action server, and its type.
#[derive(Debug)]
pub(crate) struct Peer {
    /// Text, which for a node may use its ports.
    pub name: Node,
    pub type_name: TypeName,
    pub type_span: Span,
    pub qos: Option<Qos>,
}

#[derive(Debug)]
pub(crate) struct Topic {
    pub peer: Peer,
    pub max_age: Option<Duration>,
    pub required: bool,
    pub restarts: bool,
    pub optional: bool,
    pub history: Option<usize>,
}

impl Topic {
    /// The type of what its key holds, given that of a message.
    pub fn type_of_key(&self, message: Type) -> Type {
        if self.history.is_some() { Type::List(Box::new(message), Length::Any) } else { message }
    }
}

#[derive(Debug)]
pub(crate) struct NodeSpec {
    pub description: String,
    /// Input ports and their defaults.
    pub ports: Vec<Entry>,
    pub own: OwnKeys,
    pub job: Job,
}

/// What any kind of node may keep for itself.
#[derive(Debug, Default)]
pub(crate) struct OwnKeys {
    /// Whether a port whose key has no value has its default.
    pub takes_defaults: bool,
    /// Names and their first values.
    pub memory: Vec<Entry>,
    pub topics: Vec<(Entry, Topic)>,
}

#[derive(Debug)]
pub(crate) enum Job {
    Condition(Condition),
    Request(Box<Request>),
    Publisher(Publisher),
    Subscriber(Subscriber),
    Scripted(Box<Scripted>),
    Chooser(Box<Chooser>),
    Cancel(Peer),
    /// An entry of `serve`, which is no node type.
    Serve,
    /// Its errors have been reported. It stays, so that its uses are not reported as well.
    Broken {
        is_condition: bool,
    },
}

#[derive(Debug)]
pub(crate) struct Condition {
    pub when: Node,
    pub until: Option<Node>,
    pub no_data: Option<bool>,
    pub debounce: Duration,
}

/// An action or a service. A service has a part of the keys.
#[derive(Debug)]
pub(crate) struct Request {
    pub peer: Peer,
    pub message: Option<Node>,
    pub feedback: Vec<Output>,
    pub reply: Vec<Output>,
    pub success_if: Option<Node>,
    pub resource: Option<Node>,
    pub once: bool,
    /// Output ports, and what each gets at a halt.
    pub on_halt: Vec<Entry>,
    pub server_timeout: Option<Node>,
    pub timeout: Option<Node>,
    pub feedback_timeout: Option<Node>,
    pub resend: Option<Node>,
    pub resend_if_silent: Option<Duration>,
    pub hooks: RequestHooks,
}

#[derive(Debug)]
pub(crate) struct RequestHooks {
    pub on_send: Vec<Entry>,
    pub on_end: Vec<Entry>,
    pub succeed_anyway_if: Option<Node>,
    /// The output ports that a failure leaves alone.
    pub success_only: Vec<String>,
    pub poll: Option<Duration>,
}

/// An entry of `scripts`, or with a child one of `decorators`.
#[derive(Debug)]
pub(crate) struct Scripted {
    pub has_child: bool,
    pub on_start: Vec<Entry>,
    pub on_tick: Vec<Entry>,
    pub running_if: Option<Node>,
    /// `success_if`, or a decorator's `tick_if`.
    pub proceed_if: Option<Node>,
    pub halt_if: Option<Node>,
    pub otherwise: Status,
    pub outputs: Vec<Entry>,
    pub on_success: Vec<Entry>,
    pub on_end: Vec<Entry>,
}

/// An entry of `controls`.
#[derive(Debug)]
pub(crate) struct Chooser {
    pub on_start: Vec<Entry>,
    pub on_tick: Vec<Entry>,
    pub child: Node,
    pub otherwise: Status,
    pub on_success: Vec<Entry>,
    pub on_end: Vec<Entry>,
    pub running_if: Option<Node>,
}

#[derive(Debug)]
pub(crate) struct Publisher {
    pub peer: Peer,
    pub required: bool,
    pub message: Option<Node>,
}

#[derive(Debug)]
pub(crate) struct Subscriber {
    pub peer: Peer,
    pub outputs: Vec<Output>,
    pub otherwise: Vec<Entry>,
}

/// An output port, and the part of a message that it gets.
#[derive(Debug)]
pub(crate) struct Output {
    pub port: String,
    pub part: OutputPart,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum OutputPart {
    Path(Vec<Step>),
    /// An expression, in which the message has the name `message`.
    Computed {
        node: Node,
        code: String,
        message: &'static str,
    },
}

impl NodeSpec {
    /// The output ports, and where each is given a value.
    pub fn outputs(&self) -> Vec<(&str, &Span)> {
        let parts: Vec<_> = match &self.job {
            Job::Request(request) => request.feedback.iter().chain(&request.reply).collect(),
            Job::Subscriber(subscriber) => subscriber.outputs.iter().collect(),
            Job::Scripted(scripted) => {
                return scripted.outputs.iter().map(|port| (&*port.key, &port.key_span)).collect();
            }
            _ => Vec::new(),
        };
        parts.into_iter().map(|output| (&*output.port, &output.span)).collect()
    }
}
