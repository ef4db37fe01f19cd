//! A short way through the usual script, which is arithmetic and comparisons on numbers.
//!
//! Anything else gives NaN, which arithmetic carries to the result with no test on the way. The
//! evaluator then runs the script from its start, which is safe as nothing has been written.

use super::expr::{Assignment, Expr, Operations, Path, PathRoot};
use super::functions::Function;
use super::operators::{Arithmetic, Binary, Comparison, Unary};
use crate::base::{Peek, Time, Value};
use crate::tree::Blackboard;

const GIVE_UP: f64 = f64::NAN;

/// The truth of the commonest condition, which compares entries and numbers, with no call at all.
#[inline(always)]
pub(super) fn plain_truth(expr: &Expr, blackboard: &Blackboard) -> Option<bool> {
    let Expr::Compare(sign, sides) = expr else { return None };
    compare(*sign, leaf(&sides[0], blackboard)?, leaf(&sides[1], blackboard)?)
}

/// The truth of `expr`, unless the evaluator is needed.
#[inline(always)]
pub(super) fn truth(expr: &Expr, blackboard: &Blackboard) -> Option<bool> {
    match expr {
        Expr::Compare(sign, sides) => {
            compare(*sign, operand(&sides[0], blackboard), operand(&sides[1], blackboard))
        }
        _ => as_truth(operand(expr, blackboard)),
    }
}

/// As [`number`], and reads a field in line too, as most conditions of a manifest have one.
#[inline(always)]
fn operand(expr: &Expr, blackboard: &Blackboard) -> f64 {
    if let Expr::Path(path, _) = expr { part(path, blackboard) } else { number(expr, blackboard) }
}

#[inline(always)]
fn as_truth(number: f64) -> Option<bool> {
    (number == 0.0 || number == 1.0).then_some(number == 1.0)
}

/// Carries out `expr` if it assigns a number to an entry that holds one.
#[inline(always)]
pub(super) fn assign(expr: &Expr, blackboard: &mut Blackboard, now: Time) -> bool {
    let Expr::Assign(how, slot, value) = expr else { return false };
    let mut result = match &**value {
        Expr::Arithmetic(operations) => arithmetic(operations, blackboard),
        value => number(value, blackboard),
    };
    if let Assignment::Update(sign) = how {
        result = sign.of(stored(blackboard.direct(*slot)), result);
    }
    !result.is_nan() && blackboard.overwrite_number(*slot, result, now)
}

#[inline(always)]
fn compare(sign: Comparison, left: f64, right: f64) -> Option<bool> {
    left.partial_cmp(&right).map(|_| sign.of(left, right))
}

/// Reads the leaves of an expression in line, to save a call for each.
#[inline(always)]
fn number(expr: &Expr, blackboard: &Blackboard) -> f64 {
    leaf(expr, blackboard).unwrap_or_else(|| compound(expr, blackboard))
}

#[inline(always)]
fn leaf(expr: &Expr, blackboard: &Blackboard) -> Option<f64> {
    match expr {
        Expr::Float(number) | Expr::Int(_, number) => Some(*number),
        Expr::Key(slot, _) => Some(stored(blackboard.direct(*slot))),
        _ => None,
    }
}

#[inline(always)]
fn stored(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Int(number) => small(*number),
        Value::Bool(truth) => (*truth).into(),
        _ => GIVE_UP,
    }
}

/// Large whole numbers are left to the evaluator, which compares them exactly.
#[inline(always)]
fn small(number: i64) -> f64 {
    i32::try_from(number).map_or(GIVE_UP, f64::from)
}

#[inline(always)]
fn arithmetic(Operations { first, rest }: &Operations, blackboard: &Blackboard) -> f64 {
    let apply = |left, (sign, right): &(Arithmetic, _)| sign.of(left, number(right, blackboard));
    rest.iter().fold(number(first, blackboard), apply)
}

#[inline(never)]
fn compound(expr: &Expr, blackboard: &Blackboard) -> f64 {
    let as_number = |truth: Option<bool>| truth.map_or(GIVE_UP, f64::from);
    match expr {
        Expr::Float(_) | Expr::Int(..) | Expr::Key(..) => number(expr, blackboard),
        Expr::Arithmetic(operations) => arithmetic(operations, blackboard),
        Expr::Path(path, _) => part(path, blackboard),
        Expr::Compare(..) => as_number(truth(expr, blackboard)),
        Expr::Unary(Unary::Negate, operand) => -number(operand, blackboard),
        Expr::Unary(Unary::Not, operand) => {
            as_number(as_truth(number(operand, blackboard)).map(|truth| !truth))
        }
        Expr::Binary(sign @ (Binary::And | Binary::Or), sides) => {
            let [left, right] = sides.each_ref().map(|side| as_truth(number(side, blackboard)));
            as_number(
                left.zip(right).map(|(a, b)| if *sign == Binary::And { a && b } else { a || b }),
            )
        }
        Expr::Call(Function::Abs, _, arguments) => number(&arguments[0], blackboard).abs(),
        Expr::Call(Function::Min, _, arguments) => extreme(arguments, blackboard, f64::min),
        Expr::Call(Function::Max, _, arguments) => extreme(arguments, blackboard, f64::max),
        _ => GIVE_UP,
    }
}

/// `min` or `max` of one list in an entry, such as a scan's ranges.
fn extreme(arguments: &[Expr], blackboard: &Blackboard, take: impl Fn(f64, f64) -> f64) -> f64 {
    let [Expr::Path(path, _)] = arguments else { return GIVE_UP };
    let (PathRoot::Entry(slot), []) = (&path.root, &*path.computed) else { return GIVE_UP };
    let mut result = GIVE_UP;
    let mut visit = |number| result = take(result, number);
    blackboard.direct(*slot).each_number(&path.steps, &mut visit).map_or(GIVE_UP, |()| result)
}

/// Reads a part of an entry, or a port's constant.
#[inline(always)]
fn part(path: &Path, blackboard: &Blackboard) -> f64 {
    let root = match &path.root {
        PathRoot::Entry(slot) => blackboard.direct(*slot),
        PathRoot::Constant(value) => value,
        _ => return known_constant(&path.root, blackboard),
    };
    if path.steps.is_empty() { stored(root) } else { within(root, path) }
}

#[inline(never)]
fn known_constant(root: &PathRoot, blackboard: &Blackboard) -> f64 {
    match root {
        PathRoot::EntryOr(slot, value) if !blackboard.exists(*slot) => stored(value),
        _ => GIVE_UP,
    }
}

#[inline(never)]
fn within(root: &Value, path: &Path) -> f64 {
    let found = match root {
        _ if !path.computed.is_empty() => return GIVE_UP,
        Value::Message(message) => message.peek(&path.steps),
        other => other.peek(&path.steps),
    };
    match found {
        Ok(Peek::Float(number)) => number,
        Ok(Peek::Int(number)) => small(number),
        Ok(Peek::Bool(truth)) => truth.into(),
        _ => GIVE_UP,
    }
}
