//! A script's text with the present values written into it.

use super::Script;
use super::eval::Store;
use super::expr::{Expr, Extent, Root};
use crate::source::floor_boundary;
use crate::value::Peek;
use crate::{Blackboard, Time};

/// Longer texts are cut.
const MAX_QUOTED_BYTES: usize = 80;

impl Script {
    /// Shows why the script gives what it gives: `battery.percentage = 0.18 < 0.2`.
    pub fn explain(&self, blackboard: &Blackboard, now: Time) -> String {
        let mut inputs = Vec::new();
        collect_inputs(&self.body, &mut inputs);
        let mut evaluator = self.evaluator(Store::ReadOnly(blackboard), now);
        let (mut text, mut copied) = (String::new(), 0);
        for (input, extent) in inputs {
            let bytes = extent.bytes();
            let value = match evaluator.value(input) {
                Ok(value) => describe(value.shallow()),
                Err(error) if error.is_no_data() => "(no data)".to_owned(),
                Err(_) => "(no value)".to_owned(),
            };
            if matches!(input, Expr::Path(path, _) if matches!(path.root, Root::Constant(_))) {
                text.extend([&self.text[copied..bytes.start], &value]);
            } else {
                text.extend([&self.text[copied..bytes.end], " = ", &value]);
            }
            copied = bytes.end;
        }
        text.push_str(&self.text[copied..]);
        text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }
}

/// Finds the names and calls, from left to right.
fn collect_inputs<'s>(expr: &'s Expr, inputs: &mut Vec<(&'s Expr, Extent)>) {
    let parts: &[Expr] = match expr {
        Expr::Float(_) | Expr::Int(..) | Expr::Literal(_) => &[],
        Expr::Key(_, at) | Expr::Path(_, at) | Expr::Call(_, at, _) | Expr::Age(_, at) => {
            return inputs.push((expr, *at));
        }
        Expr::Unary(_, operand) | Expr::Assign(_, _, operand) => std::slice::from_ref(operand),
        Expr::Binary(_, sides) | Expr::Compare(_, sides) => &**sides,
        Expr::Choice(parts) => &**parts,
        Expr::Statements(statements) => statements,
        Expr::Arithmetic(operations) => {
            collect_inputs(&operations.first, inputs);
            return operations.rest.iter().for_each(|(_, it)| collect_inputs(it, inputs));
        }
        Expr::Chain(first, links) => {
            collect_inputs(first, inputs);
            return links.iter().for_each(|(_, operand)| collect_inputs(operand, inputs));
        }
    };
    parts.iter().for_each(|part| collect_inputs(part, inputs));
}

pub(super) fn describe(value: Peek) -> String {
    match value {
        Peek::Empty => "nothing".to_owned(),
        Peek::Bool(truth) => truth.to_string(),
        Peek::Int(number) => number.to_string(),
        Peek::UInt(number) => number.to_string(),
        // A `float32` field would otherwise show digits that it never had.
        Peek::Float(number) if f64::from(number as f32) == number => format!("{:?}", number as f32),
        Peek::Float(number) => format!("{number:?}"),
        Peek::Text(text) if text.len() <= MAX_QUOTED_BYTES => format!("'{text}'"),
        Peek::Text(text) => format!("'{}…'", &text[..floor_boundary(text, MAX_QUOTED_BYTES)]),
        Peek::List { len } => format!("a list of {len}"),
        Peek::Record => "a value with fields".to_owned(),
    }
}
