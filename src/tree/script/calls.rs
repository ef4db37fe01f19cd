//! What the functions of numbers, lists and text do.

use std::fmt::Write;
use std::sync::Arc;

use super::eval::{Evaluated, Evaluator, Operand};
use super::expr::{Expr, Making};
use super::functions::{Function, Maker};
use super::operators::{self, Comparison};
use super::tracks::poses_of;
use crate::base::{Peek, Value};
use crate::tree::NodeError;

const MAX_DECIMALS: i64 = 17;

impl Evaluator<'_> {
    pub fn call<'s>(&mut self, function: Function, arguments: &[Expr]) -> Evaluated<'s> {
        let first = &arguments[0];
        let result = match function {
            Function::Min => self.fold(arguments, f64::NAN, f64::min)?,
            Function::Max => self.fold(arguments, f64::NAN, f64::max)?,
            Function::Hypot => self.fold(arguments, 0.0, f64::hypot)?,
            Function::Abs => self.number(first)?.abs(),
            Function::Sin => self.number(first)?.sin(),
            Function::Cos => self.number(first)?.cos(),
            Function::Tan => self.number(first)?.tan(),
            Function::Atan2 => self.number(first)?.atan2(self.number(&arguments[1])?),
            Function::Sqrt => self.number(first)?.sqrt(),
            Function::Floor => self.number(first)?.floor(),
            Function::Ceil => self.number(first)?.ceil(),
            Function::Round => self.number(first)?.round(),
            Function::Clamp => self.clamp(arguments)?,
            Function::Len => return self.length(first),
            Function::Has => return self.has(first, &arguments[1]).map(truth),
            Function::Yaw => self.yaw(first)?,
            Function::Distance => self.distance(first, &arguments[1])?,
            Function::Inside => return self.inside(first, &arguments[1]).map(truth),
            Function::DistanceXy => self.way(first, &arguments[1])?.0.truncate().length(),
            Function::Mean => self.mean(first)?,
            Function::Seconds => self.seconds(first)?,
            Function::Same => f64::from(self.value(first)? == self.value(&arguments[1])?),
            Function::Known => f64::from(self.attempt(first).is_some()),
        };
        Ok(result.into())
    }

    pub fn make<'s>(&mut self, making: &'s Making) -> Evaluated<'s> {
        let arguments = &making.arguments;
        let value = match making.maker {
            Maker::List => making.refill(|list| self.list(arguments, list)),
            Maker::Append => making.refill(|list| self.append(&arguments[0], &arguments[1], list)),
            Maker::Text => making.refill(|text| self.text(making, text)),
            Maker::Kind => making.refill(|text| self.kind(&arguments[0], text)),
            Maker::Quaternion => making.refill(|turn| self.quaternion(&arguments[0], turn)),
            Maker::Pose => making.refill(|pose| self.pose(arguments, pose)),
            Maker::Transform => making.refill(|pose| self.transform(making, pose)),
            Maker::Locate => making.refill(|pose| self.locate(making, pose)),
            Maker::Frame => making.refill(|text| self.frame(&arguments[0], text)),
            Maker::Header => self.header(&arguments[0]),
            Maker::Each => self.each(arguments),
            Maker::Range => self.range(&arguments[0]),
            Maker::Slice => self.slice(arguments),
            Maker::Concat => self.concat(arguments),
            Maker::Numbers => self.numbers(&arguments[0]),
            Maker::With => self.with(arguments),
            Maker::Key => self.key(&arguments[0]),
            Maker::Poses => self.value(&arguments[0]).and_then(poses_of),
            Maker::PathLength => self.path_length(making),
            Maker::Nearest => self.nearest(making),
            Maker::Along => self.along(making),
            Maker::Default => {
                return self.attempt(&arguments[0]).map_or_else(|| self.eval(&arguments[1]), Ok);
            }
        };
        value.map(Into::into)
    }

    /// The root entry of a computed name. No load could tell that it has to subscribe to a topic.
    fn key(&mut self, name: &Expr) -> Result<Value, NodeError> {
        let name = self.value(name)?;
        let blackboard = self.blackboard();
        let slot = name.as_str().and_then(|name| blackboard.root_slot(name));
        match slot.filter(|slot| blackboard.exists(*slot) && !blackboard.is_topic(*slot)) {
            Some(slot) => blackboard.read(slot).cloned(),
            None => Err(NodeError::new(format_args!("there is no root key {}", name.summary()))),
        }
    }

    pub fn number(&mut self, expr: &Expr) -> Result<f64, NodeError> {
        let dialect = self.dialect;
        dialect.number(self.eval(expr)?.peek())
    }

    /// Takes in every number, and every element of a list. `min` and `max` pass over NaN.
    #[inline]
    fn fold(
        &mut self,
        arguments: &[Expr],
        mut result: f64,
        take: impl Fn(f64, f64) -> f64,
    ) -> Result<f64, NodeError> {
        for argument in arguments {
            let argument = self.eval(argument)?;
            if let Peek::List { .. } = argument.peek() {
                let mut visit = |number| result = take(result, number);
                argument.value.each_number(argument.path, &mut visit).map_err(NodeError::new)?;
            } else {
                result = take(result, self.dialect.number(argument.peek())?);
            }
        }
        Ok(result)
    }

    fn clamp(&mut self, arguments: &[Expr]) -> Result<f64, NodeError> {
        let number = self.number(&arguments[0])?;
        let low = self.number(&arguments[1])?;
        let high = self.number(&arguments[2])?;
        if low > high {
            return Err(NodeError::new(format_args!(
                "`clamp` has {low} as low, and {high} as high"
            )));
        }
        Ok(if low <= high { number.clamp(low, high) } else { f64::NAN })
    }

    fn length<'s>(&mut self, argument: &Expr) -> Evaluated<'s> {
        let argument = self.eval(argument)?;
        let length = match argument.peek() {
            Peek::List { len } => len,
            Peek::Text(text) => text.chars().count(),
            Peek::Record => match argument.into_value() {
                Value::Map(map) => map.len(),
                message => message.fields().len(),
            },
            other if self.dialect.is_unknown(other) => return Ok(argument.into_value().into()),
            other => return Err(operators::mismatch(other, "a list or text")),
        };
        Ok((length as u64).into())
    }

    /// Whether a map has a key, a list an item, or a text a piece.
    fn has(&mut self, whole: &Expr, part: &Expr) -> Result<Option<bool>, NodeError> {
        let whole = self.eval(whole)?;
        let part = self.eval(part)?;
        if self.dialect.is_unknown(whole.peek()) || self.dialect.is_unknown(part.peek()) {
            return Ok(None);
        }
        let found = match (whole.peek(), part.peek()) {
            (Peek::Text(whole), Peek::Text(part)) => whole.contains(part),
            (Peek::Record, _) => {
                let key = self.field_step(part)?;
                whole.cursor()?.at(&key).is_some()
            }
            (Peek::List { .. }, Peek::List { .. } | Peek::Record) => {
                let part = part.into_value();
                whole.into_value().items().any(|item| item == part)
            }
            (Peek::List { .. }, part) => whole.items()?.any(|item| is_equal(item.peek(), part)),
            (other, _) => return Err(operators::mismatch(other, "a map, a list, or two texts")),
        };
        Ok(Some(found))
    }

    fn list(&mut self, items: &[Expr], list: &mut Value) -> Result<(), NodeError> {
        for (place, item) in blank_list(list, items.len()).iter_mut().zip(items) {
            *place = self.value(item)?;
        }
        list.check_size().map_err(NodeError::new)
    }

    fn append(&mut self, list: &Expr, item: &Expr, longer: &mut Value) -> Result<(), NodeError> {
        let list = self.value(list)?;
        let Peek::List { len } = list.shallow() else {
            return Err(operators::mismatch(list.shallow(), "a list"));
        };
        let items = list.items().chain([self.value(item)?]);
        for (place, item) in blank_list(longer, len + 1).iter_mut().zip(items) {
            *place = item;
        }
        longer.check_size().map_err(NodeError::new)
    }

    fn text(&mut self, making: &Making, value: &mut Value) -> Result<(), NodeError> {
        let operand = match &*making.arguments {
            [only] => self.as_written(only)?,
            arguments => self.eval(&arguments[0])?,
        };
        // Text is shared, or each call would keep a copy of it.
        if let (Value::Text(_), [_]) = (&operand.value, &*making.arguments) {
            *value = operand.value;
            return Ok(());
        }
        let mut text = making.scratch.borrow_mut();
        text.clear();
        if let Some(decimals) = making.arguments.get(1) {
            let decimals = operators::whole(self.eval(decimals)?.peek())?;
            let decimals = decimals.clamp(0, MAX_DECIMALS) as usize;
            _ = write!(text, "{:.decimals$}", self.dialect.number(operand.peek())?);
        } else {
            write_plainly(operand, &mut text);
        }
        set_text(value, &text);
        Ok(())
    }

    /// The names are those of the types of ROS parameters.
    fn kind(&mut self, argument: &Expr, value: &mut Value) -> Result<(), NodeError> {
        let kind = match self.eval(argument)?.peek() {
            Peek::Empty => "nothing",
            Peek::Bool(_) => "bool",
            Peek::Int(_) | Peek::UInt(_) => "integer",
            Peek::Float(_) => "double",
            Peek::Text(_) => "string",
            Peek::List { .. } => "list",
            Peek::Record => "map",
        };
        set_text(value, kind);
        Ok(())
    }
}

fn truth<'s>(truth: Option<bool>) -> Operand<'s> {
    truth.map_or(f64::NAN.into(), Operand::from)
}

pub(super) fn set_text(value: &mut Value, text: &str) {
    if value.as_str() != Some(text) {
        *value = text.into();
    }
}

/// Writes a value as a person would: `3` and not `3.0`, and text without quotes.
pub(super) fn write_plainly(operand: Operand, text: &mut String) {
    _ = match operand.peek() {
        Peek::Bool(truth) => write!(text, "{truth}"),
        Peek::Int(number) => write!(text, "{number}"),
        Peek::UInt(number) => write!(text, "{number}"),
        // A `float32` field would otherwise show digits that it never had.
        Peek::Float(number) if number.abs() < 1e3 && f64::from(number as f32) == number => {
            write!(text, "{}", number as f32)
        }
        Peek::Float(number) => write!(text, "{number}"),
        Peek::Text(own) => text.write_str(own),
        _ => write!(text, "{}", operand.into_value()),
    };
}

pub(super) fn is_equal(item: Peek, wanted: Peek) -> bool {
    match (item, wanted) {
        (Peek::Float(_), _) | (_, Peek::Float(_)) => {
            item.as_f64().zip(wanted.as_f64()).is_some_and(|(a, b)| Comparison::Equal.of(a, b))
        }
        _ => item == wanted,
    }
}

/// Makes `list` one of `len` empty items, in its own memory if that fits and is not shared.
fn blank_list(list: &mut Value, len: usize) -> &mut [Value] {
    if !matches!(list, Value::List(items) if items.len() == len) {
        *list = Value::List(std::iter::repeat_n(Value::Empty, len).collect());
    }
    let Value::List(items) = list else { return &mut [] };
    let items = Arc::make_mut(items);
    items.fill(Value::Empty);
    items
}
