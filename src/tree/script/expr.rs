//! The compiled form of a script.

use std::cell::RefCell;
use std::ops::Range;

use super::functions::{Function, Maker};
use super::operators::{Arithmetic, Binary, Comparison, Unary};
use super::tracks::Track;
use super::unknown::OpenExpr;
use crate::base::{Step, Value};
use crate::tree::{NodeError, Slot};

/// The longest path that has a computed index. It is assembled on the stack.
pub(super) const MAX_COMPUTED_PATH: usize = 16;

/// Where an expression is in the script's text.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScriptExtent(u16, u16);

impl ScriptExtent {
    pub fn new(bytes: Range<usize>) -> Self {
        Self(bytes.start as u16, bytes.end as u16)
    }

    pub fn bytes(self) -> Range<usize> {
        self.0.into()..self.1.into()
    }
}

#[derive(Clone, Debug)]
#[repr(u8)]
pub(super) enum Expr {
    Float(f64),
    /// A whole number, and the same as a real one.
    Int(i32, f64),
    /// Text, a list, or a whole number too large for `Int`.
    Literal(Box<Value>),
    /// A whole blackboard entry.
    Key(Slot, ScriptExtent),
    Path(Box<Path>, ScriptExtent),
    Unary(Unary, Box<Expr>),
    /// A first operand, and the operations on it from left to right: `(a + b) * c - d`.
    Arithmetic(Box<Operations>),
    Binary(Binary, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// `a < b < c`
    Chain(Box<Expr>, Box<[(Comparison, Expr)]>),
    /// `condition ? a : b`
    Choice(Box<[Expr; 3]>),
    Call(Function, ScriptExtent, Box<[Expr]>),
    Make(Box<Making>, ScriptExtent),
    /// `age(key)`, or of a name that is no entry.
    Age(Option<Slot>, ScriptExtent),
    Assign(Assignment, Slot, Box<Expr>),
    /// The part of the entry, and its new value.
    AssignPart(Assignment, Slot, Box<(Path, Expr)>),
    Statements(Box<[Expr]>),
    /// The whole of a script in a search, where entries may hold unknowns.
    Open(Box<OpenExpr>),
}

#[derive(Clone, Debug)]
pub(super) struct Operations {
    pub first: Expr,
    pub rest: Vec<(Arithmetic, Expr)>,
}

/// A call that makes a value, with the memory that it can use again.
#[derive(Clone, Debug)]
pub(super) struct Making {
    pub maker: Maker,
    pub arguments: Box<[Expr]>,
    /// The entry that holds TF's frames.
    pub transforms: Option<Slot>,
    /// The entry that holds the ROS time.
    pub clock: Option<Slot>,
    /// The last two results. An entry may still hold the newer, but the older is mostly free.
    spares: RefCell<[Value; 2]>,
    pub scratch: RefCell<String>,
    pub track: RefCell<Track>,
}

impl Making {
    pub fn new(maker: Maker, arguments: Vec<Expr>) -> Self {
        Self {
            maker,
            arguments: arguments.into(),
            transforms: None,
            clock: None,
            spares: RefCell::default(),
            scratch: RefCell::default(),
            track: RefCell::default(),
        }
    }

    /// Has `fill` make the next result out of an old one.
    pub fn refill(
        &self,
        fill: impl FnOnce(&mut Value) -> Result<(), NodeError>,
    ) -> Result<Value, NodeError> {
        let mut spares = self.spares.borrow_mut();
        spares.swap(0, 1);
        fill(&mut spares[0]).map(|()| spares[0].clone())
    }
}

/// A named constant, or a part of one, of an entry or of a result.
#[derive(Clone, Debug)]
pub(super) struct Path {
    pub root: PathRoot,
    pub steps: Box<[Step]>,
    /// The positions in `steps` that are filled in on each evaluation.
    pub computed: Box<[(usize, Expr)]>,
}

#[derive(Clone, Debug)]
pub(super) enum PathRoot {
    Entry(Slot),
    /// The entry if it exists, and otherwise `pi` or a message's constant.
    EntryOr(Slot, Value),
    Constant(Value),
    Computed(Expr),
    /// The item of a `for`, by how many others are around that one.
    Item(usize),
    /// A port that was given no value.
    Absent(Box<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Assignment {
    Create,
    Set,
    Update(Arithmetic),
}

impl Expr {
    /// `self`, with one more operation on its result.
    pub fn then(self, sign: Arithmetic, operand: Self) -> Self {
        let mut operations = match self {
            Self::Arithmetic(operations) => operations,
            first => Box::new(Operations { first, rest: Vec::with_capacity(1) }),
        };
        operations.rest.push((sign, operand));
        Self::Arithmetic(operations)
    }

    pub fn whole(number: i64) -> Self {
        match i32::try_from(number) {
            Ok(small) => Self::Int(small, small.into()),
            Err(_) => Self::Literal(Box::new(number.into())),
        }
    }
}
