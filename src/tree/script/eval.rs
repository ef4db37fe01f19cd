//! The evaluator, which defines what every script means.

use super::expr::{Assignment, Expr, MAX_COMPUTED_PATH, Operations, Path, Root};
use super::functions::Function;
use super::operators::{self, Comparison, from_truth};
use super::{Dialect, numeric};
use crate::base::{PathError, Peek, Step, Time, Value};
use crate::tree::{Blackboard, NodeError, Slot};

pub(super) enum Store<'b> {
    ReadOnly(&'b Blackboard),
    Writable(&'b mut Blackboard),
}

pub(super) struct Evaluator<'b> {
    pub store: Store<'b>,
    pub now: Time,
    pub dialect: Dialect,
}

/// A value, or a part of one that is left where it lies because taking it out would allocate.
struct Operand<'s> {
    value: Value,
    path: &'s [Step],
}

impl Operand<'_> {
    fn peek(&self) -> Peek<'_> {
        self.value.peek(self.path).unwrap_or(Peek::Empty)
    }

    fn into_value(self) -> Value {
        self.value.get(self.path).unwrap_or_default()
    }
}

impl<T: Into<Value>> From<T> for Operand<'_> {
    fn from(value: T) -> Self {
        Self { value: value.into(), path: &[] }
    }
}

type Evaluated<'s> = Result<Operand<'s>, NodeError>;

impl Evaluator<'_> {
    pub fn run(&mut self, expr: &Expr) -> Result<(), NodeError> {
        self.eval(expr).map(drop)
    }

    #[inline(never)]
    pub fn truth(&mut self, expr: &Expr) -> Result<Option<bool>, NodeError> {
        self.dialect.truth(self.eval(expr)?.peek())
    }

    pub fn value(&mut self, expr: &Expr) -> Result<Value, NodeError> {
        Ok(self.eval(expr)?.into_value())
    }

    fn blackboard(&self) -> &Blackboard {
        match &self.store {
            Store::ReadOnly(blackboard) => blackboard,
            Store::Writable(blackboard) => blackboard,
        }
    }

    fn eval<'s>(&mut self, expr: &'s Expr) -> Evaluated<'s> {
        let dialect = self.dialect;
        match expr {
            Expr::Float(number) => Ok((*number).into()),
            Expr::Int(number, _) => Ok((*number).into()),
            Expr::Literal(value) => Ok(Value::clone(value).into()),
            Expr::Key(slot, _) => self.blackboard().read(*slot).map(|value| value.clone().into()),
            Expr::Path(path, _) => self.path(path),
            Expr::Unary(sign, operand) => {
                self.eval(operand).and_then(|it| sign.apply(it.peek(), dialect)).map(Into::into)
            }
            Expr::Arithmetic(operations) => self.arithmetic(operations),
            Expr::Binary(sign, sides) => self.both(sides, |a, b| sign.apply(a, b, dialect)),
            Expr::Compare(sign, sides) => {
                self.both(sides, |a, b| Ok(from_truth(sign.apply(a, b, dialect)?).into()))
            }
            Expr::Chain(first, links) => self.chain(first, links),
            Expr::Choice(parts) => self.choice(parts),
            Expr::Call(Function::Len, _, arguments) => self.length(&arguments[0]),
            Expr::Call(function, _, arguments) => self.fold(*function, arguments),
            Expr::Age(slot, _) => Ok(self.age(*slot).into()),
            Expr::Assign(how, slot, value) => self.assign(*how, *slot, value),
            Expr::Statements(statements) => self.statements(statements),
        }
    }

    fn both<'s>(
        &mut self,
        [left, right]: &[Expr; 2],
        apply: impl FnOnce(Peek, Peek) -> Result<Value, NodeError>,
    ) -> Evaluated<'s> {
        let (left, right) = (self.eval(left)?, self.eval(right)?);
        apply(left.peek(), right.peek()).map(Into::into)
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
            match sign.apply(left.peek(), right.peek(), self.dialect)? {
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
            let (then, otherwise) = (self.eval(then)?, self.eval(otherwise)?);
            return Ok(if then.peek() == otherwise.peek() { then } else { f64::NAN.into() });
        }
        self.eval(if operators::coerced(condition.peek())? == 0.0 { otherwise } else { then })
    }

    fn length<'s>(&mut self, argument: &Expr) -> Evaluated<'s> {
        let argument = self.eval(argument)?;
        let length = match argument.peek() {
            Peek::List { len } => len,
            Peek::Text(text) => text.chars().count(),
            Peek::Record => match argument.into_value() {
                Value::Map(map) => map.len(),
                message => message.fields().len(),
            },
            other if self.dialect.is_unknown(other) => return Ok(argument.into_value().into()),
            other => return Err(operators::mismatch(other, "a list or text")),
        };
        Ok((length as u64).into())
    }

    fn fold<'s>(&mut self, function: Function, arguments: &[Expr]) -> Evaluated<'s> {
        let mut result = function.start();
        for argument in arguments {
            let argument = self.eval(argument)?;
            result = match argument.peek() {
                Peek::List { .. } if function != Function::Abs => function
                    .fold_list(result, &argument.value, argument.path)
                    .map_err(NodeError::new)?,
                other => function.fold(result, self.dialect.number(other)?),
            };
        }
        Ok(result.into())
    }

    fn age(&self, slot: Option<Slot>) -> f64 {
        let stamp = slot.and_then(|slot| self.blackboard().stamp(slot));
        stamp.map_or(f64::INFINITY, |stamp| self.now.secs_since(stamp).max(0.0))
    }

    fn path<'s>(&mut self, path: &'s Path) -> Evaluated<'s> {
        let root = match &path.root {
            Root::Entry(slot) => self.blackboard().read(*slot)?.clone(),
            Root::Constant(value) => value.clone(),
            Root::Absent(name) => {
                return Err(NodeError::new(format_args!("`{name}` has no value")));
            }
        };
        if !path.computed.is_empty() {
            return self.computed_path(path, &root);
        }
        match root.peek(&path.steps) {
            Ok(_) => Ok(Operand { value: root, path: &path.steps }),
            Err(error) => self.dead_end(&path.root, &path.steps, &error),
        }
    }

    fn computed_path<'s>(&mut self, path: &Path, root: &Value) -> Evaluated<'s> {
        let mut steps = [const { Step::Index(0) }; MAX_COMPUTED_PATH];
        let steps = &mut steps[..path.steps.len()];
        steps.clone_from_slice(&path.steps);
        for (position, index) in &path.computed {
            let index = self.eval(index)?;
            if self.dialect.is_unknown(index.peek()) {
                return Ok(f64::NAN.into());
            }
            steps[*position] = Step::Index(operators::whole(index.peek())?);
        }
        root.get(steps).map(Into::into).or_else(|error| self.dead_end(&path.root, steps, &error))
    }

    fn dead_end<'s>(&self, root: &Root, steps: &[Step], error: &PathError) -> Evaluated<'s> {
        match (error, root) {
            (PathError::OutOfRange { .. }, _) if self.dialect == Dialect::Manifest => {
                Ok(f64::NAN.into())
            }
            (_, Root::Entry(slot)) => Err(self.blackboard().path_error(*slot, steps, error)),
            _ => Err(NodeError::new(error)),
        }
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
        let Store::Writable(blackboard) = &mut self.store else {
            return Err(NodeError::new("nothing can be assigned here"));
        };
        blackboard.assign(slot, value, self.now)?;
        Ok(blackboard.value(slot).clone().into())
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
