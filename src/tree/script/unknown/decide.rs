//! Decides tests of unknowns, by asking the oracle on which side of a cut they lie.
//!
//! `battery.percentage * 100 < 20` is traced back to the field, and the cut is found with the real
//! arithmetic. So it agrees with every other test of that field, to the last bit. What cannot be
//! traced back, such as `hypot(x, y)`, is a number of its own that agrees only with itself.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::operation::ScriptOperation;
use super::{Found, literal};
use crate::base::interface::Type;
use crate::base::unknown::{Domain, REAL, Unknown, oracle};
use crate::base::{Peek, Value};
use crate::tree::NodeError;
use crate::tree::script::eval::Evaluator;
use crate::tree::script::functions::Function;
use crate::tree::script::operators::{self, Arithmetic, Binary, Comparison, Unary};

/// Whole numbers above this are compared more exactly than real ones can be.
const LARGEST_EXACT: f64 = 9e15;

/// An operation with a known number, which keeps or turns the order of what it is applied to.
#[derive(Clone, Copy)]
struct Shift {
    sign: Arithmetic,
    number: f64,
    number_is_first: bool,
}

impl Shift {
    const NEGATE: Self = Self { sign: Arithmetic::Multiply, number: -1.0, number_is_first: false };

    fn of(self, other: f64) -> f64 {
        match self.number_is_first {
            true => self.sign.of(self.number, other),
            false => self.sign.of(other, self.number),
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn truth_of(&mut self, value: &Value) -> Result<Option<bool>, NodeError> {
        let like = self.like_in_truth(value)?;
        self.dialect.truth(like.shallow())
    }

    /// Decides a comparison or a piece of logic, and leaves anything else as it is.
    pub(super) fn decide_if_test(&mut self, value: Value) -> Found {
        if is_test(&value) { self.like_in_truth(&value) } else { Ok(value) }
    }

    /// Raises the error now that an operand of `&&` may give, so that its truth can wait.
    pub(super) fn check_truth(&mut self, value: Value) -> Found {
        match value.unknown() {
            Some(unknown) if is_test(&value) || matches!(unknown.of, None | Some(Type::Bool)) => {
                Ok(value)
            }
            _ => self.like_in_truth(&value),
        }
    }

    /// A known value that is true, false, unknown or no truth at all just as `value` is.
    pub(super) fn like_in_truth(&mut self, value: &Value) -> Found {
        let Some(unknown) = value.unknown() else { return Ok(value.clone()) };
        match ScriptOperation::behind(unknown) {
            Some((ScriptOperation::Compare(sign), [left, right])) => {
                return Ok(operators::from_truth(self.decide(sign, left, right)?).into());
            }
            Some((operation @ ScriptOperation::Unary(Unary::Not), [operand])) => {
                let operand = self.like_in_truth(operand)?;
                return self.value(&operation.on(&[operand]));
            }
            Some((
                operation @ ScriptOperation::Binary(sign @ (Binary::And | Binary::Or)),
                [left, right],
            )) => {
                let left = self.like_in_truth(left)?;
                let is_decisive = self.dialect.truth(left.shallow())? == Some(sign == Binary::Or);
                let right = match right.unknown() {
                    Some(_) if is_decisive => left.clone(),
                    _ => self.like_in_truth(right)?,
                };
                return self.value(&operation.on(&[left, right]));
            }
            Some((ScriptOperation::Call(Function::Inside), _)) => {
                let pieces = [Domain::point(1.0), Domain::point(0.0), Domain::nan()];
                return Ok([1.0, 0.0, f64::NAN, f64::NAN][oracle::ask(unknown, &pieces)].into());
            }
            _ => {}
        }
        if matches!(unknown.of, None | Some(Type::Bool)) {
            return Ok(unknown.is_true().into());
        }
        let pieces = [
            Domain::between(0f64.next_up(), 1.0),
            Domain::point(0.0),
            Domain::from(1f64.next_up()),
            Domain::from(0.0).others(),
            Domain::nan(),
        ];
        let like = [1.0, 0.0, 2.0, -1.0, f64::NAN, f64::NAN][oracle::ask(unknown, &pieces)];
        Ok(if unknown.is_whole() { Value::Int(like as i64) } else { like.into() })
    }

    fn decide(
        &mut self,
        sign: Comparison,
        left: &Value,
        right: &Value,
    ) -> Result<Option<bool>, NodeError> {
        let (unknown, known, sign) = match (left.unknown(), right.unknown()) {
            (Some(ours), Some(theirs)) => return Ok(self.decide_between(sign, ours, theirs)),
            (Some(unknown), None) => (unknown, right, sign),
            (None, Some(unknown)) => (unknown, left, mirrored(sign)),
            (None, None) => {
                return self
                    .truth(&ScriptOperation::Compare(sign).on(&[left.clone(), right.clone()]));
            }
        };
        if matches!(known, Value::List(_) | Value::Map(_) | Value::Message(_)) {
            let operands = vec![unknown.clone().into(), known.clone()];
            let test = Unknown::derived(ScriptOperation::Compare(sign), operands, Type::Bool);
            return Ok(Some(test.is_true()));
        }
        let named = self.blackboard().or_constant(known.shallow());
        let number = match named {
            Peek::Text(text) if unknown.of.is_none() => {
                Value::parse_number(text).and_then(|number| number.as_f64())
            }
            _ if unknown.is_text() => None,
            other => Some(operators::coerced(other)?),
        };
        match (number, known.as_str(), sign) {
            (Some(number), ..) if number.is_nan() => {
                self.truth(&ScriptOperation::Compare(sign).on(&[0.0.into(), number.into()]))
            }
            (Some(number), ..) if number.abs() < LARGEST_EXACT || !unknown.is_whole() => {
                Ok(self.decide_number(sign, unknown, number))
            }
            (None, Some(text), Comparison::Equal | Comparison::NotEqual) => {
                Ok(Some(unknown.is_the_text(text) == (sign == Comparison::Equal)))
            }
            _ => {
                let operands = vec![unknown.clone().into(), known.clone()];
                Ok(Some(
                    Unknown::derived(ScriptOperation::Compare(sign), operands, Type::Bool)
                        .is_true(),
                ))
            }
        }
    }

    /// Two unknowns are compared by their difference.
    fn decide_between(
        &mut self,
        sign: Comparison,
        left: &Unknown,
        right: &Unknown,
    ) -> Option<bool> {
        let is_below = |low: &Unknown, high: &Unknown| {
            low.below.as_ref().is_some_and(|length| length.key() == high.key())
        };
        if is_below(left, right) || is_below(right, left) {
            return Some(sign.of(if is_below(left, right) { -1.0 } else { 1.0 }, 0.0));
        }
        if right.key() < left.key() {
            return self.decide_between(mirrored(sign), right, left);
        }
        let is_whole = |side: &Unknown| side.is_whole() || side.is_text();
        let of = if is_whole(left) && is_whole(right) {
            Type::Integer { signed: true, bits: 65 }
        } else {
            REAL
        };
        let operands = vec![left.clone().into(), right.clone().into()];
        let difference =
            Unknown::derived(ScriptOperation::Arithmetic(Arithmetic::Subtract), operands, of);
        self.decide_number(sign, &difference, 0.0)
    }

    fn decide_number(&mut self, sign: Comparison, unknown: &Unknown, number: f64) -> Option<bool> {
        let mut shifts = Vec::new();
        let mut inner = unknown;
        while let Some((shift, operand)) = self.peel(inner) {
            shifts.extend(shift);
            inner = operand;
        }
        let holds = cut(sign, &shifts, number);
        let fails = holds.others();
        match oracle::ask(inner, &[holds, fails, Domain::nan()]) {
            0 => Some(true),
            1 => Some(false),
            _ => sign.apply(Peek::Float(f64::NAN), Peek::Float(number), self.dialect).ok()?,
        }
    }

    /// The one unknown operand of `outer`, if that only shifts it.
    fn peel<'u>(&mut self, outer: &'u Unknown) -> Option<(Option<Shift>, &'u Unknown)> {
        let (operation, operands) = ScriptOperation::behind(outer)?;
        let inner = operands.iter().find_map(Value::unknown).filter(|inner| !inner.is_text())?;
        let shift = match (operation, operands) {
            (ScriptOperation::Unary(Unary::Negate), _) => Some(Shift::NEGATE),
            (ScriptOperation::Call(Function::Abs), _) => {
                (self.decide_number(Comparison::Less, inner, 0.0) == Some(true))
                    .then_some(Shift::NEGATE)
            }
            (ScriptOperation::Arithmetic(sign), [left, right]) => {
                let number_is_first = left.unknown().is_none();
                let known = Some(if number_is_first { left } else { right });
                let known = known.filter(|known| !known.has_unknown())?;
                let number = self.number(&literal(known.clone())).ok()?;
                let keeps_order = match sign {
                    Arithmetic::Add | Arithmetic::Subtract => true,
                    Arithmetic::Multiply => number != 0.0,
                    Arithmetic::Divide => number != 0.0 && !number_is_first,
                };
                Some((keeps_order && number.is_finite()).then_some(Shift {
                    sign,
                    number,
                    number_is_first,
                })?)
            }
            _ => return None,
        };
        Some((shift, inner))
    }
}

/// The numbers that compare so with `number`, after `shifts`, of which the outermost is first.
fn cut(sign: Comparison, shifts: &[Shift], number: f64) -> Domain {
    let mut hasher = DefaultHasher::new();
    (sign as u8, number.to_bits()).hash(&mut hasher);
    for shift in shifts {
        (shift.sign as u8, shift.number.to_bits(), shift.number_is_first).hash(&mut hasher);
    }
    let find = || {
        let shifted = |inner| shifts.iter().rev().fold(inner, |value, shift| shift.of(value));
        let apart = |side: Comparison| {
            let is_apart = |value| side.of(value, number) && Comparison::NotEqual.of(value, number);
            Domain::half_line(|inner| is_apart(shifted(inner))).others()
        };
        match sign {
            Comparison::Equal => apart(Comparison::Less).and(&apart(Comparison::Greater)),
            Comparison::NotEqual => {
                apart(Comparison::Less).and(&apart(Comparison::Greater)).others()
            }
            _ => Domain::half_line(|inner| sign.of(shifted(inner), number)),
        }
    };
    oracle::with(|oracle| oracle.cuts.entry(hasher.finish()).or_insert_with(find).clone())
}

fn is_test(value: &Value) -> bool {
    let behind = value.unknown().and_then(ScriptOperation::behind);
    behind.is_some_and(|(operation, _)| {
        operation.is_logic()
            || matches!(
                operation,
                ScriptOperation::Compare(_)
                    | ScriptOperation::Call(Function::Inside | Function::Has)
            )
    })
}

/// The sign for the same comparison with its sides swapped.
fn mirrored(sign: Comparison) -> Comparison {
    match sign {
        Comparison::Less => Comparison::Greater,
        Comparison::Greater => Comparison::Less,
        Comparison::AtMost => Comparison::AtLeast,
        Comparison::AtLeast => Comparison::AtMost,
        same => same,
    }
}
