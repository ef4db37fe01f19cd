//! The operators and functions of scripts, as what a derived unknown is the result of.

use std::any::Any;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::literal;
use crate::base::interface::Type;
use crate::base::unknown::{Operands, Operation, REAL, TEXT, Term, Unknown};
use crate::base::{Time, Value};
use crate::tree::Blackboard;
use crate::tree::script::expr::{Expr, ScriptExtent};
use crate::tree::script::functions::Function;
use crate::tree::script::operators::{Arithmetic, Binary, Comparison, Unary};
use crate::tree::script::{Dialect, Script};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ScriptOperation {
    Unary(Unary),
    Arithmetic(Arithmetic),
    Binary(Binary),
    Compare(Comparison),
    Call(Function),
}

impl ScriptOperation {
    /// The operation that `unknown` is the result of, and its operands.
    pub fn behind(unknown: &Unknown) -> Option<(Self, &[Value])> {
        let Term::Derived { operation, operands } = &unknown.term else { return None };
        Some((*(&**operation as &dyn Any).downcast_ref()?, operands))
    }

    /// An expression that applies it to these operands.
    pub fn on(self, operands: &[Value]) -> Expr {
        let operand = |index: usize| literal(operands[index].clone());
        match self {
            Self::Unary(sign) => Expr::Unary(sign, Box::new(operand(0))),
            Self::Arithmetic(sign) => operand(0).then(sign, operand(1)),
            Self::Binary(sign) => Expr::Binary(sign, Box::new([0, 1].map(operand))),
            Self::Compare(sign) => Expr::Compare(sign, Box::new([0, 1].map(operand))),
            Self::Call(function) => Expr::Call(
                function,
                ScriptExtent::new(0..0),
                (0..operands.len()).map(operand).collect(),
            ),
        }
    }

    pub fn derive(self, operands: Vec<Value>) -> Unknown {
        let is_text = |operand: &Value| {
            operand.as_str().is_some() || operand.unknown().is_some_and(Unknown::is_text)
        };
        let is_joined = match self {
            Self::Binary(Binary::Join) => true,
            Self::Arithmetic(Arithmetic::Add) => operands.iter().all(is_text),
            _ => false,
        };
        let of = match self {
            _ if is_joined => TEXT,
            Self::Call(Function::Has) => Type::Bool,
            _ => REAL,
        };
        let derived = Unknown::derived(self, operands, of);
        match self {
            Self::Call(Function::Hypot | Function::Sqrt | Function::Abs)
            | Self::Call(Function::Distance | Function::DistanceXy) => derived.at_least(0.0),
            _ => derived,
        }
    }
}

impl Operation for ScriptOperation {
    fn apply(&self, operands: &[Value]) -> Option<Value> {
        let script =
            Script { body: self.on(operands), text: "".into(), dialect: Dialect::Manifest };
        script.value(&Blackboard::new(), Time::ZERO).ok()
    }

    fn number(&self) -> u64 {
        FxBuildHasher.hash_one(match *self {
            Self::Unary(sign) => (0, sign as u8),
            Self::Arithmetic(sign) => (1, sign as u8),
            Self::Binary(sign) => (2, sign as u8),
            Self::Compare(sign) => (3, sign as u8),
            Self::Call(function) => (4, function as u8),
        })
    }

    fn takes(&self) -> Operands {
        match self {
            Self::Call(Function::Min | Function::Max | Function::Mean) => Operands::Lists,
            Self::Call(Function::Distance | Function::DistanceXy | Function::Inside) => {
                Operands::Poses
            }
            _ => Operands::Scalars,
        }
    }
}
