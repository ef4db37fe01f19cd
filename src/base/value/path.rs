//! Field paths into values, such as `pose.position.x` or `ranges[-1]`.

use std::fmt;
use std::sync::Arc;

use crate::base::Value;

/// One step of a field path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Into a field of a map or a message.
    Field(Arc<str>),
    /// To an element of a list. A negative index counts from the end.
    Index(i64),
}

impl Step {
    /// The step into the field `name`.
    pub fn field(name: &str) -> Self {
        Self::Field(name.into())
    }

    /// Reads a literal path such as `poses[0].pose`.
    pub(crate) fn parse_path(text: &str) -> Option<Vec<Self>> {
        let mut path = Vec::new();
        for part in text.split('.') {
            let mut pieces = part.trim().split('[');
            path.push(Self::field(pieces.next().filter(|name| !name.is_empty())?));
            for index in pieces {
                path.push(Self::Index(index.strip_suffix(']')?.trim().parse().ok()?));
            }
        }
        Some(path)
    }

    /// The position that `index` means among `len` elements.
    pub(crate) fn position(index: i64, len: usize) -> Result<usize, PathError> {
        let from_start = if index < 0 { index + len as i64 } else { index };
        let position = usize::try_from(from_start).ok().filter(|&position| position < len);
        position.ok_or(PathError::OutOfRange { index, len })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Field(name) => write!(f, ".{name}"),
            Self::Index(index) => write!(f, "[{index}]"),
        }
    }
}

/// Why a path leads nowhere.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    /// The value has no field of that name.
    #[error("there is no field `{0}`")]
    NoField(Arc<str>),
    /// The list is too short.
    #[error("index {index} is outside a list of {len}")]
    OutOfRange {
        /// The index as written.
        index: i64,
        /// The length of the list.
        len: usize,
    },
    /// A list was needed.
    #[error("the value is not a list")]
    NotAList,
    /// A list of numbers was needed.
    #[error("the value is not a list of numbers")]
    NotNumbers,
}

impl PathError {
    /// The error for taking `step` from a value that has no such parts.
    pub(crate) fn at(step: &Step) -> Self {
        match step {
            Step::Field(name) => Self::NoField(Arc::clone(name)),
            Step::Index(_) => Self::NotAList,
        }
    }
}

/// A borrowed look at a value: a scalar whole, and of anything larger only its shape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Peek<'a> {
    /// No value.
    Empty,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A whole number above `i64::MAX`.
    UInt(u64),
    /// A real number.
    Float(f64),
    /// Text.
    Text(&'a str),
    /// A list or an array.
    List {
        /// The number of elements.
        len: usize,
    },
    /// A map or a message.
    Record,
}

impl Peek<'_> {
    /// The value itself, unless it is a list or a record.
    pub fn to_scalar(self) -> Option<Value> {
        Some(match self {
            Self::Empty => Value::Empty,
            Self::Bool(value) => Value::Bool(value),
            Self::Int(value) => Value::Int(value),
            Self::UInt(value) => Value::UInt(value),
            Self::Float(value) => Value::Float(value),
            Self::Text(text) => text.into(),
            Self::List { .. } | Self::Record => return None,
        })
    }

    /// The number that this is. True is 1 and false is 0.
    #[inline]
    pub fn as_f64(self) -> Option<f64> {
        match self {
            Self::Bool(value) => Some(f64::from(u8::from(value))),
            Self::Int(value) => Some(value as f64),
            Self::UInt(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            _ => None,
        }
    }
}

impl Value {
    /// Looks at this value itself.
    #[inline]
    pub(crate) fn shallow(&self) -> Peek<'_> {
        match self {
            Self::Empty => Peek::Empty,
            Self::Bool(value) => Peek::Bool(*value),
            Self::Int(value) => Peek::Int(*value),
            Self::UInt(value) => Peek::UInt(*value),
            Self::Float(value) => Peek::Float(*value),
            Self::Text(text) => Peek::Text(text),
            Self::List(items) => Peek::List { len: items.len() },
            Self::Map(_) => Peek::Record,
            Self::Message(message) => message.peek(&[]).unwrap_or(Peek::Empty),
        }
    }

    /// Looks at what `path` leads to, without allocating.
    #[inline]
    pub fn peek(&self, path: &[Step]) -> Result<Peek<'_>, PathError> {
        match self.descend(path)? {
            (Self::Message(message), rest) => message.peek(rest),
            (value, _) => Ok(value.shallow()),
        }
    }

    /// What `path` leads to. Large parts are shared, not copied.
    pub fn get(&self, path: &[Step]) -> Result<Value, PathError> {
        match self.descend(path)? {
            (Self::Message(message), rest) if !rest.is_empty() => message.get(rest),
            (value, _) => Ok(value.clone()),
        }
    }

    /// Calls `visit` with each element of the list of numbers at `path`, without allocating.
    pub fn each_number(&self, path: &[Step], visit: &mut dyn FnMut(f64)) -> Result<(), PathError> {
        match self.descend(path)? {
            (Self::Message(message), rest) => message.each_number(rest, visit),
            (Self::List(items), _) => items
                .iter()
                .try_for_each(|item| item.as_f64().map(&mut *visit).ok_or(PathError::NotNumbers)),
            _ => Err(PathError::NotAList),
        }
    }

    /// Follows `path` to its end or into a message, and returns the steps that are left.
    #[inline]
    fn descend<'p>(&self, mut path: &'p [Step]) -> Result<(&Value, &'p [Step]), PathError> {
        let mut value = self;
        while let [step, rest @ ..] = path {
            value = match (value, step) {
                (Self::Message(_), _) => break,
                (Self::Map(map), Step::Field(name)) => {
                    map.get(&**name).ok_or_else(|| PathError::at(step))?
                }
                (Self::List(items), Step::Index(index)) => {
                    &items[Step::position(*index, items.len())?]
                }
                _ => value.numbered_field(step)?,
            };
            path = rest;
        }
        Ok((value, path))
    }

    /// The field of a map whose key is a number, as `rooms[12]` means it.
    #[cold]
    fn numbered_field(&self, step: &Step) -> Result<&Value, PathError> {
        let (Self::Map(map), Step::Index(number)) = (self, step) else {
            return Err(PathError::at(step));
        };
        let field = map.iter().find(|(key, _)| key.parse() == Ok(*number));
        field.map(|(_, field)| field).ok_or_else(|| PathError::NoField(number.to_string().into()))
    }
}
