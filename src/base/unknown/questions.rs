//! The questions that nodes ask of an unknown, in place of a look at it.

use super::oracle::{self, Made};
use super::{Aspect, Domain, Operands, Operation, Supplier, Unknown};
use crate::base::interface::{Length, Type};
use crate::base::{Step, Value};

/// Whether two values of any kind are equal.
#[derive(Debug)]
struct Sameness;

impl Operation for Sameness {
    fn apply(&self, operands: &[Value]) -> Option<Value> {
        Some((operands.first()? == operands.get(1)?).into())
    }

    fn number(&self) -> u64 {
        u64::MAX
    }

    fn takes(&self) -> Operands {
        Operands::Poses
    }
}

impl Unknown {
    pub fn is_true(&self) -> bool {
        let zero = Domain::point(0.0);
        oracle::ask(self, &[zero.others(), zero]) == 0
    }

    pub fn is_nan(&self) -> bool {
        matches!(self.of, None | Some(Type::Float { .. }))
            && oracle::ask(self, &[Domain::from(f64::NEG_INFINITY), Domain::nan()]) == 1
    }

    pub fn is_longer_than(&self, count: usize) -> bool {
        if matches!(self.of, Some(Type::List(_, Length::AtMost(most))) if most <= count) {
            return false;
        }
        let length = self.length();
        let Some(length) = length.unknown() else { return length.as_f64() > Some(count as f64) };
        let longer = Domain::from(count as f64 + 1.0);
        oracle::ask(length, &[longer.clone(), longer.others()]) == 0
    }

    pub fn is_the_text(&self, text: &str) -> bool {
        let that = Domain::point(oracle::text_number(text));
        oracle::ask(&self.inner(None, Aspect::Text, None), &[that.others(), that]) == 1
    }

    /// Whether it is `number`. A real one that is within `slack` of that may count as either.
    pub fn is_about(&self, number: f64, slack: f64) -> bool {
        let near = Domain::between(number - slack, number + slack);
        oracle::ask(self, &[near, Domain::point(number).others().or_nan()]) == 0
    }

    /// The first of `cases` that it turns out to be, or else a value that is like none.
    pub fn like_one_of(&self, cases: impl Iterator<Item = Value>) -> Value {
        /// A `Switch` rounds to six decimals.
        const SLACK: f64 = 1e-6;
        for case in cases {
            let text = case.as_str().unwrap_or_default();
            let number = case.as_f64().or_else(|| Value::parse_number(text)?.as_f64());
            let is_it = match (number, Value::parse_truth(text)) {
                _ if self.is_text() => self.is_the_text(&case.to_string()),
                (Some(number), _) => self.is_about(number, SLACK),
                (None, Some(truth)) if matches!(self.of, None | Some(Type::Bool)) => {
                    self.is_true() == truth
                }
                (None, _) => self.of.is_none() && self.is_the_text(text),
            };
            if is_it {
                return case;
            }
        }
        Vec::new().into()
    }

    /// As `==` of values.
    pub fn is_equal_to(&self, other: &Value) -> bool {
        let mut operands = vec![Value::from(self.clone()), other.clone()];
        match (other.unknown(), other) {
            (_, Value::Empty) => return false,
            (Some(other), _) if other.key() == self.key() => return true,
            (Some(other), _) if other.key() < self.key() => operands.reverse(),
            _ => {}
        }
        Self::derived(Sameness, operands, Type::Bool).is_true()
    }

    /// The item of this list that a loop comes to at `position`, with its index.
    ///
    /// Only the first few are told apart. At the later ones `position` stops growing.
    pub fn item_at(&self, position: &mut usize) -> Option<(Value, Value)> {
        let closeness = oracle::with(|oracle| oracle.closeness);
        if *position <= closeness.last_item {
            let item = self.part(&[Step::Index(*position as i64)]).ok()?;
            oracle::with(|oracle| oracle.course.renews_list |= *position == closeness.last_item);
            return Some((item.into(), (*position as u64).into()));
        }
        let is_first_past = *position == closeness.last_item + 1;
        *position = closeness.last_item + 2;
        let has_more = match is_first_past {
            true => self.is_longer_than(closeness.last_item + 1),
            false => !closeness.is_plain && oracle::with(oracle::Oracle::extend_list),
        };
        has_more.then(|| {
            let index = Self::fresh(Some(Type::Integer { signed: false, bits: 32 }));
            let below = self.length().unknown().cloned().map(Into::into);
            let index = Self { below, ..index.at_least(closeness.last_item as f64 + 1.0) };
            (Self::fresh(self.item_type()).into(), index.into())
        })
    }

    /// The first item of this list, and a list of the others.
    pub fn split_first(&self) -> Option<(Value, Value)> {
        let first = self.part(&[Step::Index(0)]).ok()?;
        let origin = oracle::fresh(Supplier::Node);
        oracle::note_made(origin, || Made::Rest(self.clone()));
        let of = self.item_type().map(|item| Type::List(Box::new(item), Length::Any));
        Some((first.into(), Self::new(origin, of).into()))
    }
}
