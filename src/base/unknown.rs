//! Values that a search has not chosen yet, such as a topic's message or a server's result.
//!
//! An unknown travels through the real blackboard and nodes like any message. Code that knows of
//! unknowns asks the [`oracle`] just what it needs: is it below 0.2, has it a third item? Any other
//! look at one is given a made-up answer and raises a doubt, after which nothing counts as proved.

mod domain;
pub(crate) mod oracle;
mod questions;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

pub(crate) use domain::Domain;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::interface::{Length, Type};
use super::{Message, PathError, Peek, Step, Value};

pub(crate) const REAL: Type = Type::Float { bits: 64 };
pub(crate) const TEXT: Type = Type::Text { bound: None, wide: false };

#[derive(Clone, Debug)]
pub(crate) struct Unknown {
    pub term: Term,
    pub of: Option<Type>,
    /// It is known to be no less than this.
    least: f64,
    /// The length of a list, which it is known to be less than.
    pub below: Option<Arc<Self>>,
    /// A hash of all but the serial number of its origin.
    shape: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Term {
    Part {
        origin: Origin,
        path: Vec<Step>,
        aspect: Aspect,
    },
    /// It lasts only for one run of a script.
    Derived {
        operation: Arc<dyn Operation>,
        operands: Vec<Value>,
    },
}

/// One value that has come from outside, or has been made of such values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub supplier: Supplier,
    /// Tells apart those of one supplier that exist at the same time.
    pub serial: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Supplier {
    /// A topic, a frame or a queue, by its number in the search.
    Input(u32),
    /// The server of the node with this number.
    Reply(u32),
    Feedback(u32),
    /// A client of the served action with this number.
    Client(u32),
    /// The entry with this number, whose counting is not followed.
    Tally(u32),
    /// How old the entry with this number is.
    Age(u32),
    /// Whether the nodes of a rule's atom have answered.
    Answer(u32),
    Clock,
    /// What a node has made of other unknowns.
    Node,
    /// The same for a rule.
    Rule,
    /// What an input's entry holds while no node is at work that names it.
    Parked,
}

/// What of a part an unknown stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Aspect {
    Value,
    /// Whether there is one.
    Presence,
    Length,
    /// The [number](oracle::text_number) of its text.
    Text,
}

/// A function without state.
pub(crate) trait Operation: Any + fmt::Debug + Send + Sync {
    /// Its result for operands that are known.
    fn apply(&self, operands: &[Value]) -> Option<Value>;

    /// The same for the same function.
    fn number(&self) -> u64;

    /// What its operands usually are.
    fn takes(&self) -> Operands;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operands {
    Scalars,
    Lists,
    Poses,
}

fn mixed(seed: u64, word: u64) -> u64 {
    xxh3_64_with_seed(&word.to_le_bytes(), seed)
}

impl Origin {
    /// The same for equal origins.
    pub fn number(self) -> u64 {
        mixed(self.supplier.number(), self.serial.into())
    }
}

impl Supplier {
    fn number(self) -> u64 {
        let (kind, index): (u64, u32) = match self {
            Self::Input(index) => (1, index),
            Self::Reply(index) => (2, index),
            Self::Feedback(index) => (3, index),
            Self::Client(index) => (4, index),
            Self::Tally(index) => (5, index),
            Self::Age(index) => (6, index),
            Self::Answer(index) => (7, index),
            Self::Clock => (8, 0),
            Self::Node => (9, 0),
            Self::Rule => (10, 0),
            Self::Parked => (11, 0),
        };
        kind << 32 | u64::from(index)
    }
}

impl Unknown {
    /// The whole of `origin`.
    pub fn new(origin: Origin, of: Option<Type>) -> Self {
        let seed = origin.supplier.number();
        let shape = match (&of, origin.supplier) {
            (Some(of), Supplier::Node | Supplier::Rule) => {
                xxh3_64_with_seed(of.to_string().as_bytes(), seed)
            }
            _ => mixed(seed, 0),
        };
        let term = Term::Part { origin, path: Vec::new(), aspect: Aspect::Value };
        Self { term, of, least: f64::NEG_INFINITY, below: None, shape }
    }

    /// One that has nothing to do with any other.
    pub fn fresh(of: Option<Type>) -> Self {
        Self::new(oracle::fresh(Supplier::Node), of)
    }

    pub fn derived(operation: impl Operation, operands: Vec<Value>, of: Type) -> Self {
        let shape = operands.iter().fold(operation.number(), |earlier, operand| {
            mixed(earlier, operand.unknown().map_or_else(|| operand.fingerprint(), Self::key))
        });
        let term = Term::Derived { operation: Arc::new(operation), operands };
        Self { term, of: Some(of), least: f64::NEG_INFINITY, below: None, shape }
    }

    pub fn at_least(self, least: f64) -> Self {
        Self { least, shape: mixed(self.shape, least.to_bits()), ..self }
    }

    /// The same for unknowns that stand for the same thing.
    pub fn key(&self) -> u64 {
        self.origin().map_or(self.shape, |origin| mixed(self.shape, origin.serial.into()))
    }

    pub fn shape(&self) -> u64 {
        self.shape
    }

    pub fn origin(&self) -> Option<Origin> {
        if let Term::Part { origin, .. } = self.term { Some(origin) } else { None }
    }

    /// The entry whose counting it depends on, although that is not followed.
    pub fn tally(&self) -> Option<Supplier> {
        match &self.term {
            Term::Part { origin, .. } => {
                matches!(origin.supplier, Supplier::Tally(_)).then_some(origin.supplier)
            }
            Term::Derived { operands, .. } => {
                operands.iter().find_map(|operand| operand.unknown()?.tally())
            }
        }
    }

    /// Itself, or for a derived one a part that can outlast the script and has forgotten its past.
    pub fn settled(&self) -> Self {
        if self.origin().is_some() {
            return self.clone();
        }
        let origin = oracle::fresh(self.tally().unwrap_or(Supplier::Node));
        oracle::note_made(origin, || oracle::Made::As(self.clone()));
        Self::new(origin, self.of.clone())
    }

    fn inner(&self, step: Option<&Step>, aspect: Aspect, of: Option<Type>) -> Self {
        let Term::Part { origin, path, .. } = &self.term else {
            return self.settled().inner(step, aspect, of);
        };
        let shape = match step {
            Some(Step::Field(name)) => xxh3_64_with_seed(name.as_bytes(), self.shape),
            Some(Step::Index(index)) => mixed(!self.shape, index.cast_unsigned()),
            None => mixed(self.shape.rotate_left(1), aspect as u64),
        };
        let path = path.iter().chain(step).cloned().collect();
        let term = Term::Part { origin: *origin, path, aspect };
        Self { term, of, least: f64::NEG_INFINITY, below: None, shape }
    }

    pub fn presence(&self) -> Self {
        self.inner(None, Aspect::Presence, Some(Type::Bool))
    }

    pub fn length(&self) -> Value {
        let most = match &self.of {
            Some(Type::List(_, Length::Exactly(len))) => return (*len as u64).into(),
            _ => Type::Integer { signed: false, bits: 32 },
        };
        self.inner(None, Aspect::Length, Some(most)).into()
    }

    pub fn item_type(&self) -> Option<Type> {
        if let Some(Type::List(item, _)) = &self.of { Some(Type::clone(item)) } else { None }
    }

    pub fn may_be_list(&self) -> bool {
        matches!(self.of, None | Some(Type::List(..)))
    }

    pub fn may_be_text(&self) -> bool {
        self.of.is_none() || self.is_text()
    }

    pub fn is_text(&self) -> bool {
        matches!(self.of, Some(Type::Text { .. }))
    }

    /// The part that `path` leads to. Whether a list is long enough is asked of the oracle.
    pub fn part(&self, path: &[Step]) -> Result<Self, PathError> {
        let [step, rest @ ..] = path else { return Ok(self.clone()) };
        oracle::check_parked(self);
        let of = match (step, &self.of) {
            (Step::Field(_), None) => None,
            (Step::Field(name), Some(of)) => {
                Some(of.field(name).map_err(|_| PathError::at(step))?.clone())
            }
            (Step::Index(index), None | Some(Type::List(..))) => {
                let before = if *index < 0 { -(index + 1) } else { *index };
                if !self.is_longer_than(before as usize) {
                    return Err(PathError::OutOfRange { index: *index, len: 0 });
                }
                self.item_type()
            }
            (Step::Index(_), Some(_)) => return Err(PathError::NotAList),
        };
        let part = self.inner(Some(step), Aspect::Value, of);
        oracle::note_touched(&part);
        if rest.is_empty() { Ok(part) } else { part.part(rest) }
    }

    /// All that it could be, before any question.
    pub fn first_domain(&self) -> Domain {
        match self.of {
            Some(Type::Bool) => Domain::between(0.0, 1.0),
            Some(Type::Integer { signed, bits }) => {
                let count = 2f64.powi(bits as i32);
                let low = if signed { -count / 2.0 } else { 0.0 };
                Domain::between(low.max(self.least), low + count - 1.0)
            }
            _ => Domain::between(self.least, f64::INFINITY).or_nan(),
        }
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.of, Some(Type::Bool | Type::Integer { .. }))
    }

    fn is_record(&self) -> bool {
        match (&self.of, &self.term) {
            (None, Term::Part { origin, path, .. }) => {
                let is_made = matches!(origin.supplier, Supplier::Node | Supplier::Rule);
                path.is_empty() && !is_made
            }
            (of, _) => matches!(of, Some(Type::Message(_))),
        }
    }
}

impl Value {
    /// The unknown that this is. There are none outside a search.
    #[inline]
    pub(crate) fn unknown(&self) -> Option<&Unknown> {
        let Self::Message(message) = self else { return None };
        (&**message as &dyn Any).downcast_ref()
    }

    /// `==` of two values, of which one at least is an unknown.
    #[cold]
    pub(super) fn equals_as_unknown(&self, other: &Self) -> bool {
        match self.unknown() {
            Some(unknown) => unknown.is_equal_to(other),
            None => other.unknown().is_some_and(|unknown| unknown.is_equal_to(self)),
        }
    }

    /// Whether it is NaN. Of an unknown, that is all that is asked.
    pub(crate) fn is_nan(&self) -> bool {
        self.unknown().map_or_else(|| self.as_f64().is_some_and(f64::is_nan), Unknown::is_nan)
    }

    /// Whether it is an unknown, or has one somewhere.
    pub(crate) fn has_unknown(&self) -> bool {
        match self {
            Self::List(items) => items.iter().any(Self::has_unknown),
            Self::Map(fields) => fields.values().any(Self::has_unknown),
            _ => self.unknown().is_some(),
        }
    }
}

impl From<Unknown> for Value {
    fn from(unknown: Unknown) -> Self {
        Self::Message(Arc::new(unknown))
    }
}

/// What code finds that takes an unknown for an ordinary message.
impl Message for Unknown {
    fn peek(&self, path: &[Step]) -> Result<Peek<'_>, PathError> {
        let part = self.part(path)?;
        oracle::check_parked(&part);
        if part.is_record() {
            return Ok(Peek::Record);
        }
        if matches!(part.of, Some(Type::Bool)) {
            return Ok(Peek::Bool(part.is_true()));
        }
        oracle::doubt_look_at(&part);
        Ok(match part.of {
            Some(Type::Text { .. }) => Peek::Text("a"),
            Some(Type::List(..)) => Peek::List { len: 0 },
            _ => Peek::Int(1),
        })
    }

    fn get(&self, path: &[Step]) -> Result<Value, PathError> {
        self.part(path).map(Value::from)
    }

    fn each_number(&self, _: &[Step], _: &mut dyn FnMut(f64)) -> Result<(), PathError> {
        oracle::doubt_look_at(self);
        Ok(())
    }

    fn field_names(&self) -> Vec<&str> {
        oracle::doubt_look_at(self);
        Vec::new()
    }

    fn type_name(&self) -> String {
        self.of.as_ref().map(Type::to_string).unwrap_or_default()
    }

    fn equals(&self, _: &dyn Message) -> bool {
        oracle::doubt_look_at(self);
        false
    }
}
