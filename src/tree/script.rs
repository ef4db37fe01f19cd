//! BehaviorTree.CPP's script language, with field paths, indexing and a few functions.

mod eval;
mod explain;
mod expr;
mod functions;
mod lexer;
mod numeric;
mod operators;
mod parser;
#[cfg(test)]
mod tests;

use std::ops::Range;

use eval::{Evaluator, Store};
use expr::Expr;

use super::{Blackboard, Input, NodeError};
use crate::base::{Step, Time, Value};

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

/// A name that a script mentions.
#[derive(Clone, Debug)]
pub(crate) struct Name<'a> {
    pub root: &'a str,
    /// The path after the root. An index that is computed shows as 0.
    pub steps: &'a [Step],
    pub bytes: Range<usize>,
    pub usage: Usage,
}

/// What a script does with a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Read,
    /// `age(name)`, which needs no value.
    Age,
    /// `name = …`
    Assign,
    /// `name += …` and the like.
    Update,
    /// `name := …`
    Create,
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
    fn new(message: impl Into<String>, bytes: Range<usize>) -> Self {
        Self { message: message.into(), help: None, bytes }
    }

    fn with_help(self, help: impl Into<String>) -> Self {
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
    /// Parses `text`, asking `resolve` what each name stands for.
    pub fn compile(
        text: &str,
        dialect: Dialect,
        resolve: &mut dyn FnMut(Name) -> Input,
    ) -> Result<Self, SyntaxError> {
        Ok(Self { body: parser::parse(text, dialect, resolve)?, text: text.into(), dialect })
    }

    pub fn text(&self) -> &str {
        &self.text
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
        self.evaluator(Store::ReadOnly(blackboard), now).truth(&self.body)
    }

    /// The value of an expression. A bare path gives the stored value unchanged.
    pub fn value(&self, blackboard: &Blackboard, now: Time) -> Result<Value, NodeError> {
        self.evaluator(Store::ReadOnly(blackboard), now).value(&self.body)
    }

    fn evaluator<'b>(&self, store: Store<'b>, now: Time) -> Evaluator<'b> {
        Evaluator { store, now, dialect: self.dialect }
    }
}
