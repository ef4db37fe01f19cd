//! What a run has done or been told, in the words of its tree.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::base::value::{MAX_KEPT_LIST, put};
use crate::base::{Peek, Value};
use crate::goals::GoalId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DeedKind {
    Goal,
    Cancel,
    Request,
    Message,
    /// A step in the life of a goal that the executor serves.
    Served,
    State,
    Exit,

    Accepted,
    Ended,
    Loaded,
    Log,
    Breach,

    /// A call of one of the node's services, a signal or a fault.
    Command,
    Parameter,
    Key,
    Queued,
    Result,
    Response,
    /// A server or a publisher has come or gone.
    Peer,

    /// An effect that has to be the same in a replay, but tells a reader nothing.
    #[default]
    Detail,
}

impl DeedKind {
    /// Whether it is something that the robot does, as others see it.
    pub fn is_outward(self) -> bool {
        use DeedKind::{Cancel, Exit, Goal, Message, Request, Served, State};
        matches!(self, Goal | Cancel | Request | Message | Served | State | Exit)
    }
}

/// A field that its kind has no use for is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Deed {
    pub kind: DeedKind,
    pub node: Option<usize>,
    /// That of the node, the key, the parameter, the tree or the rule.
    pub name: Arc<str>,
    /// The ROS name of the server or the topic.
    pub peer: Arc<str>,
    pub goal: Option<GoalId>,
    pub call: Option<u64>,
    /// The state, the fate, the level or the command.
    pub word: Arc<str>,
    pub reason: String,
    pub value: Value,
}

impl Deed {
    pub(super) fn new(kind: DeedKind) -> Self {
        Self { kind, ..Self::default() }
    }

    pub(super) fn said(kind: DeedKind, word: impl fmt::Display, reason: impl Into<String>) -> Self {
        Self { word: word.to_string().into(), reason: reason.into(), ..Self::new(kind) }
    }

    /// Whether others could not tell the two apart, though different trees may have done them.
    pub fn looks_like(&self, other: &Self) -> bool {
        (self.kind, &self.peer, &self.word) == (other.kind, &other.peer, &other.word)
            && (self.kind != DeedKind::Cancel || self.goal == other.goal)
            && self.value == other.value
    }

    /// `show` says how much of the value is given.
    pub fn to_json(&self, show: fn(&Value) -> Json) -> Json {
        let mut fields = serde_json::Map::new();
        let all = [
            ("kind", json!(self.kind)),
            ("name", json!(self.name)),
            ("peer", json!(self.peer)),
            ("goal_id", json!(self.goal)),
            ("word", json!(self.word)),
            ("reason", json!(self.reason)),
            ("value", show(&self.value)),
            ("text", json!(self.to_string())),
        ];
        for (name, value) in all.into_iter().filter(|(_, value)| !value.is_null() && *value != "") {
            fields.insert(name.to_owned(), value);
        }
        fields.into()
    }

    /// What a step has led to, in four bytes, unless that was nothing.
    pub fn digest(changes: u32, deeds: &[Self]) -> Option<u32> {
        if changes == 0 && deeds.is_empty() {
            return None;
        }
        let mut bytes = Vec::new();
        for Self { kind, node, name, peer, goal, call, word, reason, value } in deeds {
            put(&mut bytes, &(kind, node, name, peer, goal, call, word, reason));
            spell_out(value, &mut bytes);
        }
        let mut digest = crc32fast::Hasher::new_with_initial(changes);
        digest.update(&bytes);
        Some(digest.finalize())
    }
}

/// It takes in only what a record keeps, and makes no difference between a map and a message.
fn spell_out(value: &Value, bytes: &mut Vec<u8>) {
    match value.shallow() {
        Peek::Empty => bytes.extend_from_slice(b"-"),
        Peek::Bool(truth) => bytes.push(truth.into()),
        Peek::Int(number) => bytes.extend_from_slice(&number.to_le_bytes()),
        Peek::UInt(number) => bytes.extend_from_slice(&number.to_le_bytes()),
        // Processors differ in the NaN that they make.
        Peek::Float(number) if number.is_nan() => bytes.extend_from_slice(b"NaN"),
        Peek::Float(number) => bytes.extend_from_slice(&number.to_le_bytes()),
        Peek::Text(text) => bytes.extend_from_slice(text.as_bytes()),
        Peek::List { len } => {
            bytes.extend_from_slice(&(len as u64).to_le_bytes());
            for item in value.items().take(if len > MAX_KEPT_LIST { 1 } else { len }) {
                spell_out(&item, bytes);
            }
        }
        Peek::Record => value.each_field(|name, field| {
            bytes.extend_from_slice(name.as_bytes());
            spell_out(&field, bytes);
        }),
    }
}

impl fmt::Display for Deed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, peer, word, reason, value, .. } = self;
        let goal = match &**name {
            "" => format!("goal on {peer}"),
            _ => format!("goal of {name} on {peer}"),
        };
        let word = word.replace('_', " ");
        match self.kind {
            DeedKind::Goal => write!(f, "{name} sends a goal to {peer}"),
            DeedKind::Cancel => write!(f, "Cancels the {goal}"),
            DeedKind::Request => write!(f, "{name} calls {peer}"),
            DeedKind::Message => write!(f, "Publishes on {peer}"),
            DeedKind::Served => write!(f, "The job on {peer} is {word}"),
            DeedKind::State => match &*word {
                "error" => write!(f, "The tree stops with an error"),
                "succeeded" | "failed" => write!(f, "The tree has {word}"),
                _ => write!(f, "The tree is {word}"),
            },
            DeedKind::Exit => write!(f, "The node exits with {word}"),
            DeedKind::Accepted => write!(f, "The {goal} is accepted"),
            DeedKind::Ended => write!(f, "The {goal} has ended: {word}"),
            DeedKind::Loaded => write!(f, "Loads the tree {name}"),
            DeedKind::Log => return write!(f, "[{word}] {reason}"),
            DeedKind::Breach => return write!(f, "BREACH: {reason}"),
            DeedKind::Command => write!(f, "Told to {word}"),
            DeedKind::Parameter => write!(f, "The parameter {name} is set"),
            DeedKind::Key => write!(f, "The key {name} is {word}"),
            DeedKind::Queued => write!(f, "A message of {peer} is queued"),
            DeedKind::Result => write!(f, "Result of the {goal}"),
            DeedKind::Response => write!(f, "Response to {name}"),
            DeedKind::Peer => write!(f, "{peer} {word}"),
            DeedKind::Detail => write!(f, "{word}"),
        }?;
        if !value.is_empty() {
            write!(f, ": {}", value.summary())?;
        }
        if reason.is_empty() { Ok(()) } else { write!(f, " ({reason})") }
    }
}
