//! What each operator does with each kind of value.
//!
//! Every result that is a number is a real one. NaN stands for an unknown truth.

use std::cmp::Ordering;

use super::Dialect;
use crate::base::{Peek, Value};
use crate::tree::NodeError;
use crate::tree::blackboard::EntryType;

/// Joining refuses to make a longer text, so that no script can use up the memory.
const MAX_TEXT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unary {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binary {
    Join,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    Greater,
    AtMost,
    AtLeast,
}

impl Unary {
    pub fn apply(self, operand: Peek, dialect: Dialect) -> Result<f64, NodeError> {
        if let (Self::Not, Some(truth)) = (self, dialect.spelt_truth(operand)) {
            return Ok((!truth).into());
        }
        let number = dialect.number(operand)?;
        match self {
            Self::Negate => Ok(-number),
            _ if dialect.is_unknown(operand) => Ok(f64::NAN),
            Self::Not => Ok((number == 0.0).into()),
            Self::Complement => Ok(!whole(Peek::Float(number.trunc()))? as f64),
        }
    }
}

impl Arithmetic {
    #[inline]
    pub fn of(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
        }
    }

    pub fn apply(self, left: Peek, right: Peek, dialect: Dialect) -> Result<Value, NodeError> {
        match (left, right) {
            (Peek::Text(left), Peek::Text(right)) if self == Self::Add => join(left, right),
            _ => Ok(self.of(dialect.number(left)?, dialect.number(right)?).into()),
        }
    }
}

impl Binary {
    pub fn apply(self, left: Peek, right: Peek, dialect: Dialect) -> Result<Value, NodeError> {
        let number = match self {
            Self::And | Self::Or => {
                let decisive = Some(self == Self::Or);
                match (dialect.truth(left)?, dialect.truth(right)?) {
                    (left, right) if left == decisive || right == decisive => from_truth(decisive),
                    (left, right) => from_truth(left.and(right)),
                }
            }
            _ if dialect.is_unknown(left) || dialect.is_unknown(right) => f64::NAN,
            Self::Remainder => remainder(dialect.number(left)?, dialect.number(right)?),
            Self::BitAnd => (whole(left)? & whole(right)?) as f64,
            Self::BitOr => (whole(left)? | whole(right)?) as f64,
            Self::BitXor => (whole(left)? ^ whole(right)?) as f64,
            Self::Join => {
                return match (left, right) {
                    (Peek::Text(left), Peek::Text(right)) => join(left, right),
                    (Peek::Text(left), right) => join(left, &digits(right)?),
                    (left, Peek::Text(right)) => join(&digits(left)?, right),
                    _ => Err(NodeError::new("`..` needs text on at least one side")),
                };
            }
        };
        Ok(number.into())
    }
}

impl Comparison {
    #[inline]
    pub fn of(self, left: f64, right: f64) -> bool {
        let equal = || left == right || (left - right).abs() <= f32::EPSILON.into();
        match self {
            Self::Equal => equal(),
            Self::NotEqual => !equal(),
            Self::Less => left < right,
            Self::Greater => left > right,
            Self::AtMost => left <= right,
            Self::AtLeast => left >= right,
        }
    }

    /// Whether the comparison holds, or `None` if that is unknown.
    pub fn apply(
        self,
        left: Peek,
        right: Peek,
        dialect: Dialect,
    ) -> Result<Option<bool>, NodeError> {
        if dialect.is_unknown(left) || dialect.is_unknown(right) {
            return Ok(None);
        }
        let by_order = |order: Ordering| self.of((order as i8).into(), 0.0);
        let holds = match (left, right, exact(left).zip(exact(right))) {
            (Peek::Text(left), Peek::Text(right), _) => by_order(left.cmp(right)),
            (_, _, Some((left, right))) => by_order(left.cmp(&right)),
            _ => self.of(coerced(left)?, coerced(right)?),
        };
        Ok(Some(holds))
    }
}

impl Dialect {
    pub(super) fn is_unknown(self, operand: Peek) -> bool {
        self == Self::Manifest && matches!(operand, Peek::Float(number) if number.is_nan())
    }

    /// A manifest takes text that spells a number, which is how `SetBlackboard` fills a port's key.
    pub(super) fn number(self, operand: Peek) -> Result<f64, NodeError> {
        let spelt = match (self, operand) {
            (Self::Manifest, Peek::Text(text)) => Value::parse_number(text),
            _ => None,
        };
        number(spelt.as_ref().map_or(operand, Value::shallow))
    }

    /// The truth that a text spells. In a tree only the words do, and not `1` or `0`.
    fn spelt_truth(self, operand: Peek) -> Option<bool> {
        let Peek::Text(text) = operand else { return None };
        Value::parse_truth(text).filter(|_| self == Self::Manifest || text.trim().len() > 1)
    }

    /// A value as a condition, or `None` if that is unknown.
    pub(super) fn truth(self, operand: Peek) -> Result<Option<bool>, NodeError> {
        if let Some(truth) = self.spelt_truth(operand) {
            return Ok(Some(truth));
        }
        let is_doubtful = |number: f64| number < 0.0 || (number > 1.0 && exact(operand).is_some());
        match operand.as_f64() {
            Some(number) if number.is_nan() => Ok((self == Self::Tree).then_some(false)),
            Some(number) if self == Self::Manifest || !is_doubtful(number) => {
                Ok(Some(number != 0.0))
            }
            _ => Err(mismatch(operand, "true or false")),
        }
    }
}

/// It has the sign of the divisor, so that an index or an angle wraps round.
fn remainder(left: f64, right: f64) -> f64 {
    let rest = left % right;
    if rest != 0.0 && (rest < 0.0) != (right < 0.0) { rest + right } else { rest + 0.0 }
}

pub(super) fn from_truth(truth: Option<bool>) -> f64 {
    truth.map_or(f64::NAN, f64::from)
}

pub(super) fn number(operand: Peek) -> Result<f64, NodeError> {
    operand.as_f64().ok_or_else(|| mismatch(operand, "a number"))
}

/// A number, or text that starts with one.
pub(super) fn coerced(operand: Peek) -> Result<f64, NodeError> {
    operand.coerce().ok_or_else(|| mismatch(operand, "a number"))
}

pub(super) fn whole(operand: Peek) -> Result<i64, NodeError> {
    match (operand, operand.as_f64().and_then(|number| EntryType::Int.convert(&number.into()))) {
        (Peek::Int(number), _) | (_, Some(Value::Int(number))) => Ok(number),
        _ => Err(mismatch(operand, "a whole number")),
    }
}

fn exact(operand: Peek) -> Option<i128> {
    match operand {
        Peek::Int(number) => Some(number.into()),
        Peek::UInt(number) => Some(number.into()),
        _ => None,
    }
}

/// A number as C++ prints it.
fn digits(operand: Peek) -> Result<String, NodeError> {
    Ok(match operand {
        Peek::Int(number) => number.to_string(),
        Peek::UInt(number) => number.to_string(),
        Peek::Float(number) => format!("{number:.6}"),
        other => number(other)?.to_string(),
    })
}

fn join(left: &str, right: &str) -> Result<Value, NodeError> {
    if left.len() + right.len() > MAX_TEXT_BYTES {
        let limit = MAX_TEXT_BYTES >> 20;
        return Err(NodeError::new(format_args!("the text outgrew the limit of {limit} MiB")));
    }
    Ok([left, right].concat().into())
}

#[cold]
pub(super) fn mismatch(found: Peek, expected: &str) -> NodeError {
    let found = super::explain::describe(found);
    NodeError::new(format_args!("expected {expected}, but found {found}"))
}
