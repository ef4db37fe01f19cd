//! What a blackboard entry holds.

mod exact;
mod field_set;
mod json;
mod pack;
mod path;
mod size;
mod stored;

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use exact::Exact;
pub(crate) use field_set::FieldSet;
pub(crate) use json::JSON_MARK;
pub(crate) use pack::{Damaged, put, take};
pub use path::{PathError, Peek, Step};
pub(crate) use stored::{FormKind, MAX_KEPT_LIST, MessageForm, StoredMessage};

/// The longest time that a file may give.
const MAX_SECONDS: f64 = 1e9;

/// A value that is no length of time.
#[derive(Debug, thiserror::Error)]
#[error("expected seconds from 0 to {MAX_SECONDS}, found `{0:.60}`")]
pub(crate) struct NotSeconds(String);

/// Named values, in the order they were written.
pub type Map = indexmap::IndexMap<String, Value>;

/// A blackboard value. Cloning one never copies its content.
#[derive(Clone, Debug, Default)]
pub enum Value {
    /// No value.
    #[default]
    Empty,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A whole number above `i64::MAX`, as only a `uint64` field can need.
    UInt(u64),
    /// A real number.
    Float(f64),
    /// Text.
    Text(Arc<str>),
    /// Values in order.
    List(Arc<[Value]>),
    /// Values by name.
    Map(Arc<Map>),
    /// A received message, or a nested message or array of one, read in place.
    Message(Arc<dyn Message>),
}

/// Structured data that is read where it lies, without being converted.
pub trait Message: Any + fmt::Debug + Send + Sync {
    /// Looks at what `path` leads to, without allocating.
    fn peek(&self, path: &[Step]) -> Result<Peek<'_>, PathError>;

    /// What `path` leads to, as a value that shares this message's memory.
    fn get(&self, path: &[Step]) -> Result<Value, PathError>;

    /// Calls `visit` with each element of the array of numbers at `path`.
    fn each_number(&self, path: &[Step], visit: &mut dyn FnMut(f64)) -> Result<(), PathError>;

    /// The names of the fields, in order. An array has none.
    fn field_names(&self) -> Vec<&str>;

    /// The interface type, such as `geometry_msgs/msg/Pose`, with `[]` after it for an array.
    fn type_name(&self) -> String;

    /// Whether `other` has the same type and content.
    fn equals(&self, other: &dyn Message) -> bool;

    /// Calls `visit` with each field and its name, or each element of an array and no name.
    fn each_part<'m>(&'m self, visit: &mut dyn FnMut(&'m str, Value)) {
        let part = |step| self.get(&[step]).unwrap_or_default();
        for name in self.field_names() {
            visit(name, part(Step::field(name)));
        }
        if let Ok(Peek::List { len }) = self.peek(&[]) {
            (0..len as i64).for_each(|index| visit("", part(Step::Index(index))));
        }
    }

    /// Its size in bytes, roughly, if that is quick to tell.
    fn weight(&self) -> Option<usize> {
        None
    }
}

impl Value {
    /// Whether this is [`Value::Empty`].
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    /// The number that this holds. True is 1 and false is 0.
    pub fn as_f64(&self) -> Option<f64> {
        self.shallow().as_f64()
    }

    /// A number of seconds, small enough to be added to any time.
    pub(crate) fn to_duration(&self) -> Result<Duration, NotSeconds> {
        let seconds = match self {
            Self::Text(text) => Self::parse_number(text).and_then(|number| number.as_f64()),
            Self::Bool(_) => None,
            other => other.as_f64(),
        };
        match seconds {
            Some(seconds @ 0.0..=MAX_SECONDS) => Ok(Duration::from_secs_f64(seconds.abs())),
            _ => Err(NotSeconds(self.to_string())),
        }
    }

    /// The text that this holds.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Reads a decimal or `0x` number. A whole number keeps all its digits.
    pub(crate) fn parse_number(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Some(digits) = text.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16).ok().map(Self::from);
        }
        let whole = text.parse().map(Self::Int).or_else(|_| text.parse().map(Self::UInt));
        whole.or_else(|_| text.parse().map(Self::Float)).ok()
    }

    /// Reads a truth value as BehaviorTree.CPP spells one.
    pub(crate) fn parse_truth(text: &str) -> Option<bool> {
        match text.trim() {
            "true" | "True" | "TRUE" | "1" => Some(true),
            "false" | "False" | "FALSE" | "0" => Some(false),
            _ => None,
        }
    }

    /// Whether both are the very same stored object, which is cheap to tell for any size.
    /// Numbers are compared by their bits and text by its content.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b)) => Arc::ptr_eq(a, b),
            (Self::Map(a), Self::Map(b)) => Arc::ptr_eq(a, b),
            (Self::Message(a), Self::Message(b)) => Arc::ptr_eq(a, b),
            (Self::List(_) | Self::Map(_) | Self::Message(_), _) | (_, Self::Message(_)) => false,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            _ => self.shallow() == other.shallow(),
        }
    }

    /// The fields of a map or a message.
    pub(crate) fn fields(&self) -> Vec<(&str, Value)> {
        let mut fields = Vec::new();
        self.each_field(|name, value| fields.push((name, value)));
        fields
    }

    pub(crate) fn each_field<'v>(&'v self, mut visit: impl FnMut(&'v str, Value)) {
        match self {
            Self::Map(map) => map.iter().for_each(|(name, value)| visit(name, value.clone())),
            Self::Message(message) if self.shallow() == Peek::Record => {
                message.each_part(&mut visit)
            }
            _ => {}
        }
    }

    /// A copy with `new` at `path`, which has to exist.
    pub(crate) fn with(&self, path: &[Step], new: Self) -> Result<Self, PathError> {
        let [step, rest @ ..] = path else { return Ok(new) };
        let part = self.get(&path[..1])?.with(rest, new)?;
        Ok(match step {
            Step::Field(name) => {
                let fields =
                    self.fields().into_iter().map(|(name, value)| (name.to_owned(), value));
                fields.chain([(name.to_string(), part)]).collect::<Map>().into()
            }
            Step::Index(index) => {
                let mut items: Vec<_> = self.items().collect();
                let position = Step::position(*index, items.len())?;
                items[position] = part;
                items.into()
            }
        })
    }

    /// The elements of a list or of a message's array.
    pub(crate) fn items(&self) -> impl ExactSizeIterator<Item = Value> + '_ {
        let len = if let Peek::List { len } = self.shallow() { len } else { 0 };
        (0..len).map(|index| self.get(&[Step::Index(index as i64)]).unwrap_or_default())
    }
}

/// Equality of content, at any depth. NaN equals NaN, so that an unchanged reading is unchanged.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Message(_), _) | (_, Self::Message(_))
                if self.unknown().or(other.unknown()).is_some() =>
            {
                return self.equals_as_unknown(other);
            }
            (Self::Message(ours), Self::Message(theirs)) => {
                return Arc::ptr_eq(ours, theirs) || ours.equals(&**theirs);
            }
            (Self::Map(ours), Self::Map(theirs)) => {
                return Arc::ptr_eq(ours, theirs) || ours == theirs;
            }
            _ => {}
        }
        self.is_same(other)
            || match (self.shallow(), other.shallow()) {
                (Peek::Record, Peek::Record) => {
                    let ours = self.fields();
                    let is_in_theirs = |(name, value): &(&str, Value)| match other {
                        Self::Map(theirs) => theirs.get(*name) == Some(value),
                        _ => other.get(&[Step::field(name)]).as_ref() == Ok(value),
                    };
                    ours.len() == other.fields().len() && ours.iter().all(is_in_theirs)
                }
                (Peek::List { len: a }, Peek::List { len: b }) => {
                    a == b && self.items().eq(other.items())
                }
                (Peek::Float(a), Peek::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
                _ => false,
            }
    }
}

/// Text as it is, and anything else as short JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Float(number) if !number.is_finite() => write!(f, "{number}"),
            _ => write!(f, "{}", self.summary()),
        }
    }
}

macro_rules! value_from {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i32 => Int, i64 => Int, f64 => Float, &str => Text, String => Text);
value_from!(Vec<Value> => List, Map => Map);

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or(Self::UInt(value), Self::Int)
    }
}
