//! What a manifest says, with positions, before any tree uses it.

use std::time::Duration;

use crate::base::interface::{Length, Type, TypeName};
use crate::base::yaml::{YamlEntry, YamlNode};
use crate::base::{Span, Step};
use crate::tree::Status;

/// The QoS settings that decide whether a publisher and a subscription match, and what waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Qos {
    pub reliable: bool,
    pub latched: bool,
    pub depth: u32,
    /// How long a subscription lets messages gather before it takes them.
    pub batch: Duration,
}

impl Qos {
    pub const RELIABLE: Self =
        Self { reliable: true, latched: false, depth: 10, batch: Duration::ZERO };
    pub const BEST_EFFORT: Self = Self { reliable: false, depth: 5, ..Self::RELIABLE };
    pub const LATCHED: Self = Self { latched: true, depth: 1, ..Self::RELIABLE };

    pub fn is_batched(&self) -> bool {
        !self.batch.is_zero()
    }
}

/// A topic, service or action server, and its type.
#[derive(Debug)]
pub(crate) struct PeerSpec {
    /// Text, which for a node may use its ports.
    pub name: YamlNode,
    pub type_name: TypeName,
    pub type_span: Span,
    pub qos: Option<Qos>,
}

#[derive(Debug)]
pub(crate) struct Topic {
    pub peer: PeerSpec,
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
    pub ports: Vec<YamlEntry>,
    pub own: OwnKeys,
    pub job: EntryKind,
}

/// What any kind of node may keep for itself.
#[derive(Debug, Default)]
pub(crate) struct OwnKeys {
    /// Whether a port whose key has no value has its default.
    pub takes_defaults: bool,
    /// Names and their first values.
    pub memory: Vec<YamlEntry>,
    pub topics: Vec<(YamlEntry, Topic)>,
}

#[derive(Debug)]
pub(crate) enum EntryKind {
    Condition(ConditionSpec),
    Request(Box<RequestSpec>),
    Publisher(PublisherSpec),
    Subscriber(Subscriber),
    Scripted(Box<Scripted>),
    Chooser(Box<Chooser>),
    Cancel(PeerSpec),
    /// An entry of `serve`, which is no node type.
    Serve,
    /// Its errors have been reported. It stays, so that its uses are not reported as well.
    Broken {
        is_condition: bool,
    },
}

#[derive(Debug)]
pub(crate) struct ConditionSpec {
    pub when: YamlNode,
    pub until: Option<YamlNode>,
    pub no_data: Option<bool>,
    pub debounce: Duration,
}

/// An action or a service. A service has a part of the keys.
#[derive(Debug)]
pub(crate) struct RequestSpec {
    pub peer: PeerSpec,
    pub message: Option<YamlNode>,
    pub feedback: Vec<OutputSpec>,
    pub reply: Vec<OutputSpec>,
    pub success_if: Option<YamlNode>,
    pub resource: Option<YamlNode>,
    pub once: bool,
    /// Output ports, and what each gets at a halt.
    pub on_halt: Vec<YamlEntry>,
    pub server_timeout: Option<YamlNode>,
    pub timeout: Option<YamlNode>,
    pub feedback_timeout: Option<YamlNode>,
    pub resend: Option<YamlNode>,
    pub resend_if_silent: Option<Duration>,
    pub hooks: RequestHooks,
}

#[derive(Debug)]
pub(crate) struct RequestHooks {
    pub on_send: Vec<YamlEntry>,
    pub on_end: Vec<YamlEntry>,
    pub succeed_anyway_if: Option<YamlNode>,
    /// The output ports that a failure leaves alone.
    pub success_only: Vec<String>,
    pub poll: Option<Duration>,
}

/// An entry of `scripts`, or with a child one of `decorators`.
#[derive(Debug)]
pub(crate) struct Scripted {
    pub has_child: bool,
    pub on_start: Vec<YamlEntry>,
    pub on_tick: Vec<YamlEntry>,
    pub running_if: Option<YamlNode>,
    /// `success_if`, or a decorator's `tick_if`.
    pub proceed_if: Option<YamlNode>,
    pub halt_if: Option<YamlNode>,
    pub otherwise: Status,
    pub outputs: Vec<YamlEntry>,
    pub on_success: Vec<YamlEntry>,
    pub on_end: Vec<YamlEntry>,
}

/// An entry of `controls`.
#[derive(Debug)]
pub(crate) struct Chooser {
    pub on_start: Vec<YamlEntry>,
    pub on_tick: Vec<YamlEntry>,
    pub child: YamlNode,
    pub otherwise: Status,
    pub on_success: Vec<YamlEntry>,
    pub on_end: Vec<YamlEntry>,
    pub running_if: Option<YamlNode>,
}

#[derive(Debug)]
pub(crate) struct PublisherSpec {
    pub peer: PeerSpec,
    pub required: bool,
    pub message: Option<YamlNode>,
}

#[derive(Debug)]
pub(crate) struct Subscriber {
    pub peer: PeerSpec,
    pub outputs: Vec<OutputSpec>,
    pub otherwise: Vec<YamlEntry>,
}

/// An output port, and the part of a message that it gets.
#[derive(Debug)]
pub(crate) struct OutputSpec {
    pub port: String,
    pub part: OutputPart,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum OutputPart {
    Path(Vec<Step>),
    /// An expression, in which the message has the name `message`.
    Computed {
        node: YamlNode,
        code: String,
        message: &'static str,
    },
}

impl NodeSpec {
    /// The output ports, and where each is given a value.
    pub fn outputs(&self) -> Vec<(&str, &Span)> {
        let parts: Vec<_> = match &self.job {
            EntryKind::Request(request) => request.feedback.iter().chain(&request.reply).collect(),
            EntryKind::Subscriber(subscriber) => subscriber.outputs.iter().collect(),
            EntryKind::Scripted(scripted) => {
                return scripted.outputs.iter().map(|port| (&*port.key, &port.key_span)).collect();
            }
            _ => Vec::new(),
        };
        parts.into_iter().map(|output| (&*output.port, &output.span)).collect()
    }
}
