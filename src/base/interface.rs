//! Descriptions of ROS interface types, against which values and field paths are checked.

mod complete;
mod constants;
mod fit;
mod flat;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use complete::FieldDefaults;
pub(crate) use constants::installed_constants;
pub(crate) use fit::Misfit;

use super::{Diagnostic, Map, Step};

/// Describes an installed type. It is absent where ROS is.
pub(crate) type Describe = fn(&TypeName, Part) -> Result<Arc<MessageType>, Diagnostic>;

/// The three sorts of interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Sort {
    Message,
    Service,
    Action,
}

impl Sort {
    pub fn folder(self) -> &'static str {
        match self {
            Self::Message => "msg",
            Self::Service => "srv",
            Self::Action => "action",
        }
    }
}

/// One of the messages that an interface consists of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Part {
    /// A topic's message.
    Whole,
    Request,
    Response,
    Goal,
    Feedback,
    Result,
}

/// Whether `name` is a ROS name without the `/` or `~/` that it may start with.
pub(crate) fn is_relative_name(name: &str) -> bool {
    name.split('/').all(|token| is_word(token) && !token.starts_with(|c: char| c.is_ascii_digit()))
}

fn is_word(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// What follows an action's name in the type of its feedback topic.
const FEEDBACK_MESSAGE: &str = "_FeedbackMessage";

/// A name such as `std_msgs/msg/Bool`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct TypeName {
    pub package: String,
    pub sort: Sort,
    pub name: String,
}

impl TypeName {
    /// Reads `package/folder/Name`, or `package/Name`.
    pub fn parse(text: &str, sort: Sort) -> Result<Self, Diagnostic> {
        let words: Vec<_> = text.trim().split('/').collect();
        let (package, written_folder, name) = match words[..] {
            [package, folder, name] => (package, Some(folder), name),
            [package, name] => (package, None, name),
            _ => ("", None, ""),
        };
        let parsed = Self { package: package.into(), sort, name: name.into() };
        let folder = parsed.folder();
        if !is_word(package) || !is_word(name) {
            let error = Diagnostic::error(format!("`{text}` is not the name of an interface type"));
            return Err(error.with_help(format!("write it as `package/{folder}/Name`")));
        }
        if written_folder.is_none_or(|written| written == folder) {
            return Ok(parsed);
        }
        let help = if sort == Sort::Message && written_folder == Some(Sort::Action.folder()) {
            let action = name.split_once('_').map_or(name, |(action, _)| action);
            format!(
                "an action's `_action/feedback` is `{package}/action/{action}{FEEDBACK_MESSAGE}`, \
                 and its `_action/status` is `action_msgs/msg/GoalStatusArray`"
            )
        } else {
            format!("this section takes types like `{parsed}`")
        };
        Err(Diagnostic::error(format!("`{text}` is not a `{folder}` type")).with_help(help))
    }

    /// The action whose feedback topic has this type.
    pub fn action_of_feedback(&self) -> Option<Self> {
        let name = self.name.strip_suffix(FEEDBACK_MESSAGE)?.to_owned();
        Some(Self { package: self.package.clone(), sort: Sort::Action, name })
    }

    /// The middle part of the name.
    pub fn folder(&self) -> &'static str {
        let is_feedback = self.sort == Sort::Message && self.name.ends_with(FEEDBACK_MESSAGE);
        if is_feedback { Sort::Action.folder() } else { self.sort.folder() }
    }
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}/{}", self.package, self.folder(), self.name)
    }
}

/// The fields and the constants of a message.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MessageType {
    pub name: String,
    pub fields: Vec<(String, Type)>,
    pub constants: Map,
    #[serde(default)]
    defaults: FieldDefaults,
}

impl MessageType {
    pub fn new(name: String, fields: Vec<(String, Type)>, constants: Map) -> Self {
        Self { name, fields, constants, defaults: FieldDefaults::default() }
    }
}

/// The type of a field.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Type {
    Bool,
    Integer {
        signed: bool,
        bits: u32,
    },
    Float {
        bits: u32,
    },
    /// A `wide` string is bounded in UTF-16 units, any other in bytes.
    Text {
        bound: Option<usize>,
        wide: bool,
    },
    Message(Arc<MessageType>),
    List(Box<Type>, Length),
}

/// How many elements a list has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Length {
    Exactly(usize),
    AtMost(usize),
    Any,
}

impl Type {
    /// That of a list of these.
    pub fn list(self) -> Self {
        Self::List(Box::new(self), Length::Any)
    }

    /// The type that `path` leads to.
    pub fn at(&self, path: &[Step]) -> Result<&Type, Diagnostic> {
        path.iter().try_fold(self, |outer, step| match (outer, step) {
            (Self::List(element, length), Step::Index(index)) => match *length {
                Length::Exactly(len) | Length::AtMost(len)
                    if Step::position(*index, len).is_err() =>
                {
                    Err(Diagnostic::error(format!("index {index} is outside `{outer}`")))
                }
                _ => Ok(&**element),
            },
            (_, Step::Index(_)) => Err(Diagnostic::error(format!("`{outer}` is not a list"))),
            (_, Step::Field(name)) => outer.field(name),
        })
    }

    /// Checks that values of type `from` can fit this type at all.
    pub fn accepts(&self, from: &Type) -> Result<(), Diagnostic> {
        let is_number = |of: &Type| matches!(of, Self::Integer { .. } | Self::Float { .. });
        match (self, from) {
            (Self::Message(_), Self::Message(message)) => {
                message.fields.iter().try_for_each(|(name, from)| self.field(name)?.accepts(from))
            }
            (Self::List(element, _), Self::List(from, _)) => element.accepts(from),
            (_, Self::Text { .. }) | (Self::Bool | Self::Text { .. }, Self::Bool) => Ok(()),
            (Self::Message(_), _) if is_number(from) && (self.is_time() || self.is_duration()) => {
                Ok(())
            }
            (Self::Bool | Self::Integer { .. } | Self::Float { .. } | Self::Text { .. }, _)
                if is_number(from) =>
            {
                Ok(())
            }
            _ => Err(Diagnostic::error(format!("`{from}` does not fit `{self}`"))),
        }
    }

    pub fn field(&self, name: &str) -> Result<&Type, Diagnostic> {
        let fields = if let Self::Message(message) = self { &message.fields[..] } else { &[] };
        let field = fields.iter().find(|(field, _)| field == name);
        field.map(|(_, field)| field).ok_or_else(|| {
            let names: Vec<_> = fields.iter().map(|(name, _)| name.as_str()).collect();
            let error = Diagnostic::error(format!("`{self}` has no field `{name}`"));
            match self {
                Self::List(..) => error.with_help("choose an element first, as in `[0]`"),
                _ if names.is_empty() => error,
                _ => error.with_help(format!("its fields are: {}", names.join(", "))),
            }
            .suggest(name, names)
        })
    }
}

/// As in a `.msg` file.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Integer { signed, bits } => {
                write!(f, "{}int{bits}", if *signed { "" } else { "u" })
            }
            Self::Float { bits } => write!(f, "float{bits}"),
            Self::Text { bound, wide } => {
                f.write_str(if *wide { "wstring" } else { "string" })?;
                bound.iter().try_for_each(|bound| write!(f, "<={bound}"))
            }
            Self::Message(message) => f.write_str(&message.name),
            Self::List(element, Length::Exactly(len)) => write!(f, "{element}[{len}]"),
            Self::List(element, Length::AtMost(len)) => write!(f, "{element}[<={len}]"),
            Self::List(element, Length::Any) => write!(f, "{element}[]"),
        }
    }
}

#[cfg(test)]
pub(crate) mod samples {
    //! A few common types, for tests that run without ROS.

    use super::*;

    pub const TEXT: Type = Type::Text { bound: None, wide: false };
    pub const DOUBLE: Type = Type::Float { bits: 64 };

    pub fn message(name: &str, fields: &[(&str, Type)]) -> Type {
        let fields = fields.iter().map(|(name, of)| ((*name).to_owned(), of.clone())).collect();
        Type::Message(Arc::new(MessageType::new(name.into(), fields, Map::new())))
    }

    pub fn time(name: &str) -> Type {
        let integer = |signed| Type::Integer { signed, bits: 32 };
        let name = format!("builtin_interfaces/msg/{name}");
        message(&name, &[("sec", integer(true)), ("nanosec", integer(false))])
    }

    pub fn stamped_point() -> Type {
        let header = message("std_msgs/msg/Header", &[("stamp", time("Time")), ("frame_id", TEXT)]);
        let point = message("geometry_msgs/msg/Point", &[("x", DOUBLE), ("y", DOUBLE)]);
        message("geometry_msgs/msg/PointStamped", &[("header", header), ("point", point)])
    }
}
