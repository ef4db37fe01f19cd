//! BehaviorTree.CPP's script language, with field paths, lists, poses and functions.

mod calls;
mod eval;
mod explain;
mod expr;
mod functions;
mod lexer;
mod lists;
mod logic;
mod names;
mod numeric;
mod operands;
mod operators;
mod parser;
mod paths;
mod poses;
#[cfg(test)]
mod tests;
mod tracks;
mod unknown;

use std::ops::Range;

use eval::{Evaluator, Store};
use expr::Expr;
use functions::Maker;
pub(crate) use logic::Logic;
use names::Constants;
pub(crate) use names::{Fact, Name, Names, SyntaxOnly, Usage};

use super::{Blackboard, NodeError};
use crate::base::{Time, Value};

/// The longest script, in bytes.
const MAX_LENGTH: usize = u16::MAX as usize;
/// How deeply operators and brackets may nest.
const MAX_DEPTH: usize = 200;

/// Where a script is written, which decides what it may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Statements, with BehaviorTree.CPP's rules.
    Tree,
    /// One expression that assigns nothing. What depends on NaN or a missing element is unknown.
    Manifest,
}

/// Why a text is not a script.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct SyntaxError {
    pub message: String,
    pub help: Option<String>,
    pub bytes: Range<usize>,
}

impl SyntaxError {
    pub fn new(message: impl Into<String>, bytes: Range<usize>) -> Self {
        Self { message: message.into(), help: None, bytes }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// A script whose names are resolved.
#[derive(Clone, Debug)]
pub(crate) struct Script {
    body: Expr,
    text: Box<str>,
    dialect: Dialect,
}

impl Script {
    /// Parses `text`, asking `names` what each name stands for.
    pub fn compile(
        text: &str,
        dialect: Dialect,
        names: &mut dyn Names,
    ) -> Result<Self, SyntaxError> {
        let constants = Constants::of(text, dialect, names);
        let body = parser::parse(text, dialect, names, &constants)?.opened();
        Ok(Self { body, text: text.into(), dialect })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The value, if the script only writes one out.
    pub fn literal(&self) -> Option<Value> {
        operands::literal(&self.body)
    }

    /// Whether `text` has the form of a call of one of the functions.
    pub fn is_call(text: &str) -> bool {
        let name = text.trim().split_once('(').map(|(name, _)| name);
        name.and_then(functions::Signature::named).is_some()
            && Self::compile(text, Dialect::Manifest, &mut SyntaxOnly::default()).is_ok()
    }

    pub fn assigns(&self) -> bool {
        matches!(self.body.unopened(), Expr::Assign(..) | Expr::AssignPart(..))
    }

    /// Where a statement is nothing but a call of `append`.
    pub fn unused_append(&self) -> Option<Range<usize>> {
        let statements = match self.body.unopened() {
            Expr::Statements(statements) => statements,
            only => std::slice::from_ref(only),
        };
        statements.iter().find_map(|statement| match statement {
            Expr::Make(making, extent) if making.maker == Maker::Append => Some(extent.bytes()),
            _ => None,
        })
    }

    /// Runs the statements for their effects.
    #[inline(always)]
    pub fn run(&self, blackboard: &mut Blackboard, now: Time) -> Result<(), NodeError> {
        if numeric::assign(&self.body, blackboard, now) {
            return Ok(());
        }
        self.run_in_full(blackboard, now)
    }

    #[inline(never)]
    fn run_in_full(&self, blackboard: &mut Blackboard, now: Time) -> Result<(), NodeError> {
        self.evaluator(Store::Writable(blackboard), now).run(&self.body)
    }

    /// Runs the statements and takes the last one as a condition of a tree.
    #[inline(always)]
    pub fn test(&self, blackboard: &mut Blackboard, now: Time) -> Result<bool, NodeError> {
        match numeric::plain_truth(&self.body, blackboard) {
            Some(truth) => Ok(truth),
            None => self.test_in_full(blackboard, now),
        }
    }

    #[inline(never)]
    fn test_in_full(&self, blackboard: &mut Blackboard, now: Time) -> Result<bool, NodeError> {
        if let Some(truth) = self.decide_quickly(blackboard) {
            return Ok(truth);
        }
        Ok(self.evaluator(Store::Writable(blackboard), now).truth(&self.body)? == Some(true))
    }

    /// Whether an expression holds, if it is a simple one and all that it reads are numbers.
    #[inline(always)]
    pub fn decide_quickly(&self, blackboard: &Blackboard) -> Option<bool> {
        numeric::truth(&self.body, blackboard)
    }

    /// Whether an expression holds, or `None` if that is unknown.
    pub fn decide(&self, blackboard: &Blackboard, now: Time) -> Result<Option<bool>, NodeError> {
        match self.evaluator(Store::ReadOnly(blackboard), now).truth(&self.body) {
            Err(error) if error.missing_transform().is_some() => Ok(None),
            outcome => outcome,
        }
    }

    /// The value of an expression. A bare path gives the stored value unchanged.
    pub fn value(&self, blackboard: &Blackboard, now: Time) -> Result<Value, NodeError> {
        self.evaluator(Store::ReadOnly(blackboard), now).value(&self.body)
    }

    /// Adds the value of an expression to `text`, or else why there is none.
    pub fn write_value(&self, blackboard: &Blackboard, now: Time, text: &mut String) {
        // Nobody reads the log of a search.
        if matches!(self.body, Expr::Open(_)) {
            return;
        }
        match self.evaluator(Store::ReadOnly(blackboard), now).as_written(&self.body) {
            Ok(operand) => calls::write_plainly(operand, text),
            Err(error) => text.push_str(&explain::describe_error(&error)),
        }
    }

    fn evaluator<'b>(&self, store: Store<'b>, now: Time) -> Evaluator<'b> {
        Evaluator { store, now, dialect: self.dialect, items: Vec::new(), steps: 0 }
    }
}
