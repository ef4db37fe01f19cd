//! Messages as a manifest writes them: constants, with `"{expression}"` where a value is computed.

use std::time::Duration;

use crate::base::interface::Type;
use crate::base::unknown::{TEXT, Unknown};
use crate::base::{Diagnostic, Map, Time, Value};
use crate::goals::requests::Requests;
use crate::tree::script::Script;
use crate::tree::{Blackboard, Context, Input, NodeError};

/// How much text may be computed for one message.
const MAX_TEXT_BYTES: usize = 64 << 20;

pub(crate) enum Template {
    Constant(Value),
    Key(Input),
    /// A port that the call of a subtree leaves empty, and what it stands for while it is so.
    KeyOr(Input, Box<Template>),
    Expression(Script),
    /// What goes into a numeric field, where text may name one of the manifest's constants.
    Named(Box<Template>),
    /// Pieces of text, joined.
    Text(Vec<Template>),
    List(Vec<Template>),
    Map(Vec<(String, Template)>),
}

impl Template {
    pub fn evaluate(&self, context: &Context) -> Result<Value, NodeError> {
        self.evaluate_on(context.blackboard(), context.now())
    }

    pub(super) fn evaluate_on(
        &self,
        blackboard: &Blackboard,
        now: Time,
    ) -> Result<Value, NodeError> {
        Evaluation { blackboard, now, text_bytes: 0 }.value(self)
    }

    pub fn seconds(&self, context: &Context) -> Result<Duration, NodeError> {
        self.evaluate(context)?.to_duration().map_err(NodeError::new)
    }

    pub(super) fn as_constant(&self) -> Option<&Value> {
        match self {
            Self::Constant(value) => Some(value),
            _ => None,
        }
    }
}

struct Evaluation<'b> {
    blackboard: &'b Blackboard,
    now: Time,
    text_bytes: usize,
}

impl Evaluation<'_> {
    fn value(&mut self, template: &Template) -> Result<Value, NodeError> {
        Ok(match template {
            Template::Constant(value) => value.clone(),
            Template::Key(input) => input.get_as_written(self.blackboard)?,
            Template::KeyOr(input, default) => match input.get(self.blackboard)? {
                Value::Text(text) if text.is_empty() => self.value(default)?,
                value => value,
            },
            Template::Expression(script) => {
                let value = script.value(self.blackboard, self.now)?;
                self.count(value.as_str().unwrap_or_default())?;
                value
            }
            Template::Named(inner) => {
                let value = self.value(inner)?;
                value
                    .as_str()
                    .and_then(|name| self.blackboard.constant(name))
                    .unwrap_or(&value)
                    .clone()
            }
            Template::Text(pieces) => {
                let mut text = String::new();
                for piece in pieces {
                    let piece = self.value(piece)?;
                    if piece.unknown().is_some() {
                        return Ok(Unknown::fresh(Some(TEXT)).into());
                    }
                    let piece = piece.to_string();
                    self.count(&piece)?;
                    text += &piece;
                }
                text.into()
            }
            Template::List(items) => {
                Value::List(items.iter().map(|item| self.value(item)).collect::<Result<_, _>>()?)
            }
            Template::Map(fields) => {
                let mut values = Map::with_capacity(fields.len());
                for (name, field) in fields {
                    values.insert(name.clone(), self.value(field)?);
                }
                values.into()
            }
        })
    }

    fn count(&mut self, text: &str) -> Result<(), NodeError> {
        self.text_bytes += text.len();
        if self.text_bytes <= MAX_TEXT_BYTES {
            return Ok(());
        }
        let limit = MAX_TEXT_BYTES >> 20;
        Err(NodeError::new(format_args!("the texts of a message outgrew the limit of {limit} MiB")))
    }
}

/// A whole goal, request or message.
pub(crate) struct MessageTemplate {
    pub(super) template: Template,
    pub(super) of: Option<Type>,
}

impl MessageTemplate {
    /// The message for now, checked against its type.
    pub fn build(&self, context: &mut Context) -> Result<Value, NodeError> {
        let value = self.template.evaluate(context)?;
        let Some(of) = &self.of else { return Ok(value) };
        let fitted = of.fit(&value, requests(context)?.ros_time);
        fitted.map_err(|why| NodeError::new(Diagnostic::from(why)))
    }
}

pub(crate) fn requests<'c>(context: &'c mut Context) -> Result<&'c mut Requests, NodeError> {
    context.host().ok_or_else(|| NodeError::new("this node runs only in the ROS executor"))
}
