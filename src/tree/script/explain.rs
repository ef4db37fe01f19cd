//! A script's text with the present values written into it.

use std::ops::Range;

use super::Script;
use super::eval::{Evaluator, Store};
use super::expr::{Expr, PathRoot};
use super::lexer::{Lexer, Token};
use super::operators::Binary;
use crate::base::{Peek, Time, Value};
use crate::tree::{Blackboard, NodeError};

/// Longer texts are cut.
const MAX_QUOTED_BYTES: usize = 80;

impl Script {
    /// Shows why the script gives what it gives: `battery.percentage = 0.18 < 0.2`, or where a
    /// comparison does not hold, `battery.percentage = 0.9, not < 0.2`.
    pub fn explain(&self, blackboard: &Blackboard, now: Time) -> String {
        // To look at the values would be to choose them.
        if matches!(self.body, Expr::Open(_)) {
            return String::new();
        }
        let evaluator = self.evaluator(Store::ReadOnly(blackboard), now);
        let mut writer = Writer { evaluator, source: &self.text, copied: 0, text: String::new() };
        // Of alternatives, the first that holds is reason enough.
        let holds = |(expr, _): &(&Expr, _)| matches!(writer.evaluator.truth(expr), Ok(Some(true)));
        let decisive = self.alternatives().into_iter().find(holds);
        let (expr, bytes) = decisive.unwrap_or((&self.body, 0..self.text.len()));
        writer.copied = bytes.start;
        writer.expression(expr, ReadingStyle::Bare);
        writer.copy_to(bytes.end);
        writer.text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }

    /// The operands of the `||` signs outside all brackets, each with its place in the text.
    fn alternatives(&self) -> Vec<(&Expr, Range<usize>)> {
        let mut lexer = Lexer::new(&self.text);
        let mut depth = 0;
        let mut signs = Vec::new();
        while let Ok((token, bytes)) = lexer.next()
            && token != Token::End
        {
            match token {
                Token::Mark(b'(' | b'[') => depth += 1,
                Token::Mark(b')' | b']') => depth -= 1,
                Token::Binary(Binary::Or) if depth == 0 => signs.push(bytes),
                _ => {}
            }
        }
        let mut alternatives = Vec::new();
        let mut rest = &self.body;
        let mut end = self.text.len();
        while let (Expr::Binary(Binary::Or, sides), Some(sign)) = (rest, signs.pop()) {
            alternatives.push((&sides[1], sign.end..end));
            rest = &sides[0];
            end = sign.start;
        }
        if !alternatives.is_empty() {
            alternatives.push((rest, 0..end));
        }
        alternatives.reverse();
        alternatives
    }
}

/// How a name is joined to its value: `x = 1`, or `(x = 1)` where the first would be misread.
#[derive(Clone, Copy)]
enum ReadingStyle {
    Bare,
    Bracketed,
}

/// Copies the source from left to right.
struct Writer<'a> {
    evaluator: Evaluator<'a>,
    source: &'a str,
    copied: usize,
    text: String,
}

impl Writer<'_> {
    fn copy_to(&mut self, end: usize) {
        self.text.push_str(&self.source[self.copied..end]);
        self.copied = end;
    }

    fn all(&mut self, parts: &[Expr], form: ReadingStyle) {
        for part in parts {
            self.expression(part, form);
        }
    }

    fn expression(&mut self, expr: &Expr, form: ReadingStyle) {
        match expr {
            Expr::Float(_) | Expr::Int(..) | Expr::Literal(_) | Expr::Open(_) => {}
            Expr::Key(..) | Expr::Path(..) | Expr::Call(..) | Expr::Make(..) | Expr::Age(..) => {
                let value = self.evaluator.value(expr);
                self.operand(expr, &describe_outcome(&value), form);
            }
            Expr::Unary(_, operand) | Expr::Assign(_, _, operand) => {
                self.expression(operand, ReadingStyle::Bracketed);
            }
            Expr::AssignPart(_, _, sides) => self.expression(&sides.1, ReadingStyle::Bracketed),
            Expr::Binary(Binary::And | Binary::Or, sides) => self.all(&**sides, ReadingStyle::Bare),
            Expr::Binary(_, sides) => self.all(&**sides, ReadingStyle::Bracketed),
            Expr::Choice(parts) => self.all(&**parts, ReadingStyle::Bracketed),
            Expr::Statements(statements) => self.all(statements, ReadingStyle::Bare),
            Expr::Arithmetic(operations) => {
                self.expression(&operations.first, ReadingStyle::Bracketed);
                for (_, operand) in &operations.rest {
                    self.expression(operand, ReadingStyle::Bracketed);
                }
            }
            Expr::Compare(_, sides) => self.comparison(&sides[0], [&sides[1]]),
            Expr::Chain(first, links) => self.comparison(first, links.iter().map(|link| &link.1)),
        }
    }

    /// Writes an expression whose value is known, so that no call is evaluated twice.
    fn operand(&mut self, expr: &Expr, value: &str, form: ReadingStyle) {
        let (Expr::Key(_, at)
        | Expr::Path(_, at)
        | Expr::Call(_, at, _)
        | Expr::Make(_, at)
        | Expr::Age(_, at)) = expr
        else {
            return self.expression(expr, form);
        };
        self.copy_to(at.bytes().start);
        self.copied = at.bytes().end;
        let name = &self.source[at.bytes()];
        match (expr, form) {
            (Expr::Path(path, _), _) if matches!(path.root, PathRoot::Constant(_)) => {
                self.text.push_str(value);
            }
            (_, ReadingStyle::Bare) => self.text.extend([name, " = ", value]),
            (_, ReadingStyle::Bracketed) => self.text.extend(["(", name, " = ", value, ")"]),
        }
    }

    fn comparison<'e>(&mut self, first: &'e Expr, rest: impl IntoIterator<Item = &'e Expr>) {
        let operands: Vec<_> = [first].into_iter().chain(rest).collect();
        let values: Vec<_> = operands.iter().map(|operand| self.evaluator.value(operand)).collect();
        let mut texts: Vec<_> = values.iter().map(describe_outcome).collect();
        // As a `float32`, 0.9 is less than 0.9, which only all of its digits can show.
        for right in 1..values.len() {
            if let (Ok(Value::Float(a)), Ok(Value::Float(b))) = (&values[right - 1], &values[right])
                && texts[right - 1] == texts[right]
                && a != b
            {
                (texts[right - 1], texts[right]) = (format!("{a:?}"), format!("{b:?}"));
            }
        }
        self.operand(first, &texts[0], ReadingStyle::Bare);
        for right in 1..values.len() {
            self.sign(values[right - 1].as_ref().ok().zip(values[right].as_ref().ok()));
            self.operand(operands[right], &texts[right], ReadingStyle::Bracketed);
        }
    }

    /// Copies the next sign of comparison, and marks it if it does not hold between `sides`.
    fn sign(&mut self, sides: Option<(&Value, &Value)>) {
        let start = self.copied;
        let mut lexer = Lexer::new(&self.source[start..]);
        let mut end_of_operand = start;
        while let Ok((token, bytes)) = lexer.next()
            && token != Token::End
        {
            if let Token::Compare(sign) = token {
                let holds = |(a, b): (&Value, &Value)| {
                    self.evaluator.compare(sign, a.shallow(), b.shallow())
                };
                if matches!(sides.map(holds), Some(Ok(Some(false) | None))) {
                    self.copy_to(end_of_operand);
                    self.text.push_str(", not ");
                    self.copied = start + bytes.start;
                }
                return self.copy_to(start + bytes.end);
            }
            end_of_operand = start + bytes.end;
        }
    }
}

fn describe_outcome(outcome: &Result<Value, NodeError>) -> String {
    match outcome {
        Ok(value) => describe(value.shallow()),
        Err(error) => describe_error(error),
    }
}

pub(super) fn describe_error(error: &NodeError) -> String {
    match error.missing_transform() {
        Some(why) => format!("(no data: {why})"),
        None if error.is_no_data() => "(no data)".to_owned(),
        None => "(no value)".to_owned(),
    }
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
        Peek::Text(text) => format!("'{}…'", &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)]),
        Peek::List { len } => format!("a list of {len}"),
        Peek::Record => "a value with fields".to_owned(),
    }
}
