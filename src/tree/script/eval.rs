//! The evaluator, which defines what every script means.

use super::expr::{Assignment, Expr, Operations};
use super::operators::{self, Comparison, from_truth};
use super::{Dialect, calls, numeric};
use crate::base::pose::ValueCursor;
use crate::base::{Peek, Step, Time, Value};
use crate::tree::{Blackboard, NodeError, Slot};

pub(super) enum Store<'b> {
    ReadOnly(&'b Blackboard),
    Writable(&'b mut Blackboard),
}

pub(super) struct Evaluator<'b> {
    pub store: Store<'b>,
    pub now: Time,
    pub dialect: Dialect,
    /// The present item of each `for` that is under way, outermost first.
    pub items: Vec<Value>,
    /// How many items of lists have been made or gone through.
    pub steps: usize,
}

/// A value, or a part of one that is left where it lies because taking it out would allocate.
pub(super) struct Operand<'s> {
    pub value: Value,
    pub path: &'s [Step],
}

impl Operand<'_> {
    pub fn peek(&self) -> Peek<'_> {
        self.value.peek(self.path).unwrap_or(Peek::Empty)
    }

    pub fn cursor(&self) -> Result<ValueCursor<'_>, NodeError> {
        ValueCursor::new(&self.value, self.path)
            .ok_or_else(|| NodeError::new("the path is too long"))
    }

    pub fn items(&self) -> Result<impl Iterator<Item = ValueCursor<'_>>, NodeError> {
        let len = if let Peek::List { len } = self.peek() { len } else { 0 };
        let list = self.cursor()?;
        Ok((0..len).map(move |index| list.item(index)))
    }

    pub fn into_value(self) -> Value {
        self.value.get(self.path).unwrap_or_default()
    }
}

impl<T: Into<Value>> From<T> for Operand<'_> {
    fn from(value: T) -> Self {
        Self { value: value.into(), path: &[] }
    }
}

pub(super) type Evaluated<'s> = Result<Operand<'s>, NodeError>;

/// `==` and `!=` of two lists or two maps.
#[cold]
fn compare_wholes<'s>(sign: Comparison, left: Operand, right: Operand) -> Option<Operand<'s>> {
    let is_whole = |side: &Operand| side.peek().to_scalar().is_none();
    let is_equality = matches!(sign, Comparison::Equal | Comparison::NotEqual);
    if !(is_equality && is_whole(&left) && is_whole(&right)) {
        return None;
    }
    let is_equal = are_equal(&left.into_value(), &right.into_value());
    Some(f64::from(is_equal == (sign == Comparison::Equal)).into())
}

fn are_equal(left: &Value, right: &Value) -> bool {
    match (left.shallow(), right.shallow()) {
        (Peek::List { len }, Peek::List { len: other }) => {
            len == other && left.items().zip(right.items()).all(|(a, b)| are_equal(&a, &b))
        }
        (Peek::Record, Peek::Record) => {
            let fields = left.fields();
            let is_in_right = |(name, field): &(&str, Value)| {
                right.get(&[Step::field(name)]).is_ok_and(|other| are_equal(field, &other))
            };
            fields.len() == right.fields().len() && fields.iter().all(is_in_right)
        }
        (left, right) => calls::is_equal(left, right),
    }
}

impl Evaluator<'_> {
    pub fn run(&mut self, expr: &Expr) -> Result<(), NodeError> {
        self.eval(expr).map(drop)
    }

    #[inline(never)]
    pub fn truth(&mut self, expr: &Expr) -> Result<Option<bool>, NodeError> {
        if let Expr::Open(open) = expr {
            return self.open_truth(open);
        }
        self.dialect.truth(self.eval(expr)?.peek())
    }

    pub fn value(&mut self, expr: &Expr) -> Result<Value, NodeError> {
        Ok(self.eval(expr)?.into_value())
    }

    pub fn blackboard(&self) -> &Blackboard {
        match &self.store {
            Store::ReadOnly(blackboard) => blackboard,
            Store::Writable(blackboard) => blackboard,
        }
    }

    pub fn eval<'s>(&mut self, expr: &'s Expr) -> Evaluated<'s> {
        let dialect = self.dialect;
        match expr {
            Expr::Float(number) => Ok((*number).into()),
            Expr::Int(number, _) => Ok((*number).into()),
            Expr::Literal(value) => Ok(Value::clone(value).into()),
            Expr::Key(slot, _) => self.blackboard().read(*slot).map(|value| value.clone().into()),
            Expr::Path(path, _) => self.path(path),
            Expr::Unary(sign, operand) => {
                sign.apply(self.eval(operand)?.peek(), dialect).map(Into::into)
            }
            Expr::Arithmetic(operations) => self.arithmetic(operations),
            Expr::Binary(sign, sides) => self.both(sides, |a, b| sign.apply(a, b, dialect)),
            Expr::Compare(sign, sides) => {
                let left = self.eval(&sides[0])?;
                let right = self.eval(&sides[1])?;
                match self.compare(*sign, left.peek(), right.peek()) {
                    Ok(holds) => Ok(from_truth(holds).into()),
                    Err(error) => compare_wholes(*sign, left, right).ok_or(error),
                }
            }
            Expr::Chain(first, links) => self.chain(first, links),
            Expr::Choice(parts) => self.choice(parts),
            Expr::Call(function, _, arguments) => self.call(*function, arguments),
            Expr::Make(making, _) => self.make(making),
            Expr::Age(slot, _) => Ok(self.age(*slot).into()),
            Expr::Assign(how, slot, value) => self.assign(*how, *slot, value),
            Expr::AssignPart(how, slot, sides) => self.assign_part(*how, *slot, &sides.0, &sides.1),
            Expr::Statements(statements) => self.statements(statements),
            Expr::Open(open) => self.open_value(open).map(Into::into),
        }
    }

    /// As [`Self::eval`], but the literal of a subtree's call is the text that was written.
    pub fn as_written<'s>(&mut self, expr: &'s Expr) -> Evaluated<'s> {
        if let Expr::Key(slot, _) = expr
            && let Some(text) = self.blackboard().spelling(*slot)
        {
            return Ok(text.clone().into());
        }
        self.eval(expr)
    }

    fn both<'s>(
        &mut self,
        [left, right]: &[Expr; 2],
        apply: impl FnOnce(Peek, Peek) -> Result<Value, NodeError>,
    ) -> Evaluated<'s> {
        let left = self.eval(left)?;
        let right = self.eval(right)?;
        apply(left.peek(), right.peek()).map(Into::into)
    }

    /// Text that is compared with a number may name a constant.
    #[inline]
    pub fn compare(
        &self,
        sign: Comparison,
        left: Peek,
        right: Peek,
    ) -> Result<Option<bool>, NodeError> {
        if matches!(left, Peek::Text(_)) == matches!(right, Peek::Text(_)) {
            return sign.apply(left, right, self.dialect);
        }
        let blackboard = self.blackboard();
        sign.apply(blackboard.or_constant(left), blackboard.or_constant(right), self.dialect)
    }

    fn arithmetic<'s>(&mut self, Operations { first, rest }: &'s Operations) -> Evaluated<'s> {
        rest.iter().try_fold(self.eval(first)?, |left, (sign, right)| {
            sign.apply(left.peek(), self.eval(right)?.peek(), self.dialect).map(Into::into)
        })
    }

    fn chain<'s>(&mut self, first: &Expr, links: &[(Comparison, Expr)]) -> Evaluated<'s> {
        let mut left = self.eval(first)?;
        let mut all = Some(true);
        for (sign, right) in links {
            let right = self.eval(right)?;
            match self.compare(*sign, left.peek(), right.peek())? {
                Some(false) => return Ok(0.0.into()),
                holds => all = all.and(holds),
            }
            left = right;
        }
        Ok(from_truth(all).into())
    }

    fn choice<'s>(&mut self, [condition, then, otherwise]: &'s [Expr; 3]) -> Evaluated<'s> {
        let condition = self.eval(condition)?;
        if self.dialect.is_unknown(condition.peek()) {
            let then = self.eval(then)?;
            let otherwise = self.eval(otherwise)?;
            return Ok(if then.peek() == otherwise.peek() { then } else { f64::NAN.into() });
        }
        self.eval(if operators::coerced(condition.peek())? == 0.0 { otherwise } else { then })
    }

    fn age(&self, slot: Option<Slot>) -> f64 {
        let stamp = slot.and_then(|slot| self.blackboard().stamp(slot));
        stamp.map_or(f64::INFINITY, |stamp| self.now.secs_since(stamp).max(0.0))
    }

    fn assign<'s>(&mut self, how: Assignment, slot: Slot, value: &Expr) -> Evaluated<'s> {
        if how != Assignment::Create && !self.blackboard().exists(slot) {
            let key = self.blackboard().key(slot);
            return Err(NodeError::new(format_args!("`{key}` does not exist; `:=` creates it")));
        }
        let operand = self.eval(value)?;
        let value = match how {
            Assignment::Create | Assignment::Set => operand.into_value(),
            Assignment::Update(sign) => {
                sign.apply(self.blackboard().read(slot)?.shallow(), operand.peek(), self.dialect)?
            }
        };
        self.store(slot, value)?;
        Ok(self.blackboard().value(slot).clone().into())
    }

    pub fn store(&mut self, slot: Slot, value: Value) -> Result<(), NodeError> {
        let Store::Writable(blackboard) = &mut self.store else {
            return Err(NodeError::new("nothing can be assigned here"));
        };
        blackboard.assign(slot, value, self.now)
    }

    fn statements<'s>(&mut self, statements: &'s [Expr]) -> Evaluated<'s> {
        let Some((last, others)) = statements.split_last() else { return Ok(Value::Empty.into()) };
        for statement in others {
            let is_done = match &mut self.store {
                Store::Writable(blackboard) => numeric::assign(statement, blackboard, self.now),
                Store::ReadOnly(_) => false,
            };
            if !is_done {
                self.eval(statement)?;
            }
        }
        self.eval(last)
    }
}
