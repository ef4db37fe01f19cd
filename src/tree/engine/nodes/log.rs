//! `Log`, which hands a line to the tree's owner and succeeds.
//!
//! Each `{expression}` of the message is filled in. One without a value says so, and is no error.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::prelude::*;
use crate::base::Diagnostic;
use crate::tree::script::Script;
use crate::tree::{Input, NodeId};

const MAX_LINE_BYTES: usize = 4096;
/// How many lines may wait for the tree's owner. Later ones are dropped.
const MAX_LINES: usize = 1000;

/// How much a line of a `Log` node matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum LogLevel {
    Debug,
    Info,
    Warn,
    Error,
    Fatal,
}

impl LogLevel {
    const ALL: [Self; 5] = [Self::Debug, Self::Info, Self::Warn, Self::Error, Self::Fatal];

    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let text = if text == "warning" { "warn" } else { &text };
        Self::ALL.into_iter().find(|level| level.to_string() == text)
    }
}

impl fmt::Display for LogLevel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Debug => "debug",
            Self::Info => "info",
            Self::Warn => "warn",
            Self::Error => "error",
            Self::Fatal => "fatal",
        })
    }
}

/// What a `Log` node has said.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogLine {
    /// The node.
    pub node: NodeId,
    /// Its `level`.
    pub level: LogLevel,
    /// Its `message`, with the values filled in.
    pub text: String,
}

enum Piece {
    Text(String),
    Value(Script),
}

struct Log {
    level: LevelSource,
    pieces: Vec<Piece>,
}

enum LevelSource {
    Fixed(LogLevel),
    Varying(Input),
}

const LEVELS: &str = "give debug, info, warn, error or fatal";

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("Log")
        .describe("Writes a line to the ROS log and the events")
        .port(Port::input("message").describe("Text, in which each {expression} is filled in"))
        .port(Port::input("level").default("info").describe("debug, info, warn, error or fatal"));
    registry.built_in(NodeKind::Action, model, |node| {
        node.flow.rule = FlowRule::Always(Status::Success);
        Kind::other(Log { level: level(node), pieces: pieces(node) })
    });
}

fn level(node: &mut NodeBuilder) -> LevelSource {
    let text = match node.input("level") {
        Input::Literal(text) | Input::Default(text) => text.to_string(),
        key => return LevelSource::Varying(key),
    };
    LevelSource::Fixed(LogLevel::parse(&text).unwrap_or_else(|| {
        let error = Diagnostic::error(format!("`{text:.60}` is not a level")).with_help(LEVELS);
        let error = error.suggest(&text, LogLevel::ALL.map(|level| level.to_string()));
        node.report(error.at(&node.port_span("level")));
        LogLevel::Info
    }))
}

fn pieces(node: &mut NodeBuilder) -> Vec<Piece> {
    let Some(attribute) = node.attribute("message") else { return Vec::new() };
    let message = attribute.value();
    let mut pieces = Vec::new();
    if !node.may_compile(message.len()) {
        return pieces;
    }
    let closed = &message[..message.rfind('}').map_or(0, |last| last + 1)];
    let mut start = 0;
    while let Some(brace) = message[start..].find(['{', '}']).map(|offset| start + offset) {
        let rest = &message[brace..];
        let length =
            closed.get(brace..).and_then(|rest| rest.find('}')).filter(|length| *length > 1);
        if rest.starts_with("{{") || rest.starts_with("}}") {
            pieces.push(Piece::Text(message[start..=brace].to_owned()));
            start = brace + 2;
        } else if let Some(length) = length {
            pieces.push(Piece::Text(message[start..brace].to_owned()));
            let script = node.script_within(attribute, brace + 1..brace + length);
            if script.as_ref().is_some_and(Script::assigns) {
                node.refuse("message", "a message cannot assign".into(), "to compare, write `==`");
            }
            pieces.extend(script.map(Piece::Value));
            start = brace + length + 1;
        } else {
            pieces.push(Piece::Text(message[start..=brace].to_owned()));
            start = brace + 1;
        }
    }
    pieces.push(Piece::Text(message[start..].to_owned()));
    pieces
}

impl Behavior for Log {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let level = match &self.level {
            LevelSource::Fixed(level) => *level,
            LevelSource::Varying(input) => LogLevel::parse(&cx.get(input)?.to_string())
                .ok_or_else(|| NodeError::new(LEVELS).within("level"))?,
        };
        if cx.traces.log.len() < MAX_LINES {
            let mut text = String::new();
            for piece in &self.pieces {
                match piece {
                    Piece::Text(piece) => text.push_str(piece),
                    Piece::Value(script) => script.write_value(cx.blackboard, cx.now, &mut text),
                }
                if text.len() > MAX_LINE_BYTES {
                    text = format!("{}…", &text[..text.floor_char_boundary(MAX_LINE_BYTES)]);
                    break;
                }
            }
            cx.traces.log.push(LogLine { node: at.node.id, level, text });
        }
        Ok(Next::Answer(Status::Success))
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
