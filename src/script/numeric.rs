//! A short way through the usual script, which is arithmetic and comparisons on numbers.
//!
//! Anything else gives NaN, which arithmetic carries to the result with no test on the way. The
//! evaluator then runs the script from its start, which is safe as nothing has been written.

use super::expr::{Assignment, Expr, Path, Root};
use super::functions::Function;
use super::operators::{Binary, Comparison, Unary};
use crate::value::Peek;
use crate::{Blackboard, Time, Value};

const GIVE_UP: f64 = f64::NAN;

/// The truth of `expr`, unless the evaluator is needed.
#[inline]
pub(super) fn truth(expr: &Expr, blackboard: &Blackboard) -> Option<bool> {
    if let Expr::Compare(sign, sides) = expr {
        return compare(*sign, sides, blackboard);
    }
    let number = compound(expr, blackboard);
    (number == 0.0 || number == 1.0).then_some(number == 1.0)
}

/// Carries out `expr` if it assigns a number to an entry that holds one.
#[inline]
pub(super) fn assign(expr: &Expr, blackboard: &mut Blackboard, now: Time) -> bool {
    let Expr::Assign(how, slot, value) = expr else { return false };
    let mut result = number(value, blackboard);
    if let Assignment::Update(sign) = how {
        result = sign.of(stored(blackboard.direct(*slot)), result);
    }
    !result.is_nan() && blackboard.overwrite_number(*slot, result, now)
}

#[inline(always)]
fn compare(sign: Comparison, [left, right]: &[Expr; 2], blackboard: &Blackboard) -> Option<bool> {
    let (left, right) = (number(left, blackboard), number(right, blackboard));
    left.partial_cmp(&right).map(|_| sign.of(left, right))
}

/// Reads the leaves of an expression in line, to save a call for each.
#[inline(always)]
fn number(expr: &Expr, blackboard: &Blackboard) -> f64 {
    match expr {
        Expr::Float(number) | Expr::Int(_, number) => *number,
        Expr::Key(slot, _) => stored(blackboard.direct(*slot)),
        _ => compound(expr, blackboard),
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

fn compound(expr: &Expr, blackboard: &Blackboard) -> f64 {
    match expr {
        Expr::Arithmetic(sign, sides) => {
            sign.of(number(&sides[0], blackboard), number(&sides[1], blackboard))
        }
        _ => other(expr, blackboard),
    }
}

#[inline(never)]
fn other(expr: &Expr, blackboard: &Blackboard) -> f64 {
    let as_number = |truth: Option<bool>| truth.map_or(GIVE_UP, f64::from);
    match expr {
        Expr::Float(_) | Expr::Int(..) | Expr::Key(..) => number(expr, blackboard),
        Expr::Path(path, _) => match root(path, blackboard).map(|root| root.peek(&path.steps)) {
            Some(Ok(Peek::Float(number))) => number,
            Some(Ok(Peek::Int(number))) => small(number),
            Some(Ok(Peek::Bool(truth))) => truth.into(),
            _ => GIVE_UP,
        },
        Expr::Compare(sign, sides) => as_number(compare(*sign, sides, blackboard)),
        Expr::Unary(Unary::Negate, operand) => -number(operand, blackboard),
        Expr::Unary(Unary::Not, operand) => as_number(truth(operand, blackboard).map(|it| !it)),
        Expr::Binary(sign @ (Binary::And | Binary::Or), sides) => {
            let both = truth(&sides[0], blackboard).zip(truth(&sides[1], blackboard));
            as_number(both.map(|(a, b)| if *sign == Binary::And { a && b } else { a || b }))
        }
        Expr::Call(Function::Abs, _, arguments) => number(&arguments[0], blackboard).abs(),
        _ => GIVE_UP,
    }
}

fn root<'a>(path: &'a Path, blackboard: &'a Blackboard) -> Option<&'a Value> {
    match &path.root {
        _ if !path.computed.is_empty() => None,
        Root::Entry(slot) => Some(blackboard.direct(*slot)),
        Root::Constant(value) => Some(value),
        Root::Absent(_) => None,
    }
}
