//! Runs a script whose entries may hold unknowns, as they do in a search.
//!
//! Whatever is known goes to the real evaluator. An operation on an unknown gives a derived one,
//! which is [decided](decide) only when its truth is needed.

mod decide;
mod operation;
mod parts;

use std::cell::OnceCell;

use self::operation::ScriptOperation;
use super::eval::{Evaluator, Store};
use super::expr::{Assignment, Expr, Making, Path};
use super::functions::{Function, Maker};
use super::operators::{self, Binary, Comparison};
use super::{Fact, numeric};
use crate::base::transforms::LookupError;
use crate::base::unknown::{REAL, Supplier, TEXT, Unknown, oracle};
use crate::base::{Peek, Value};
use crate::tree::{NodeError, Slot};

type Found = Result<Value, NodeError>;

/// The body of a script that was compiled for a search.
#[derive(Clone, Debug)]
pub(super) struct OpenExpr {
    pub body: Expr,
    slots: Vec<Slot>,
    /// Whether it reads more of the world than its entries, once that is known.
    is_always_open: OnceCell<bool>,
}

impl Expr {
    /// Makes the whole of a script aware of unknowns, if this thread is searching.
    pub fn opened(self) -> Self {
        if !oracle::is_open() {
            return self;
        }
        let mut is_always_open = false;
        self.each_part(&mut |part| match part {
            Self::Age(..) => is_always_open = true,
            Self::Make(making, _) => {
                is_always_open |= making.transforms.is_some() || making.maker == Maker::Key;
            }
            Self::Assign(how, slot, value) => {
                let is_sum = matches!(**value, Self::Arithmetic(_));
                if matches!(how, Assignment::Update(_)) || (is_sum && value.slots().contains(slot))
                {
                    oracle::with(|oracle| oracle.counters.insert(slot.index() as u32));
                }
            }
            _ => {}
        });
        let mut slots = self.slots();
        slots.retain(|slot| *slot != Slot::NONE);
        if slots.is_empty() && !is_always_open {
            return self;
        }
        let is_always_open = if is_always_open { true.into() } else { OnceCell::new() };
        Self::Open(Box::new(OpenExpr { body: self, slots, is_always_open }))
    }

    /// The script as it is written.
    pub fn unopened(&self) -> &Self {
        if let Self::Open(open) = self { &open.body } else { self }
    }
}

fn literal(value: Value) -> Expr {
    Expr::Literal(Box::new(value))
}

impl Evaluator<'_> {
    fn has_unknowns(&self, open: &OpenExpr) -> bool {
        let blackboard = self.blackboard();
        let reads_fact = || open.slots.iter().any(|slot| self.world_fact(*slot).is_some());
        *open.is_always_open.get_or_init(reads_fact)
            || open.slots.iter().any(|slot| blackboard.value(*slot).has_unknown())
    }

    /// What the entry stands for, if that is the time or the text of a failure.
    fn world_fact(&self, slot: Slot) -> Option<Fact<'static>> {
        match self.blackboard().key(slot) {
            "now()" => Some(Fact::Now),
            "reason()" => Some(Fact::Reason),
            _ => None,
        }
    }

    pub(super) fn open_value(&mut self, open: &OpenExpr) -> Found {
        if !self.has_unknowns(open) {
            if let Store::Writable(blackboard) = &mut self.store
                && let Expr::Assign(_, slot, _) = &open.body
                && numeric::assign(&open.body, blackboard, self.now)
            {
                return Ok(blackboard.value(*slot).clone());
            }
            return self.value(&open.body);
        }
        self.lasting(&open.body)
    }

    pub(super) fn open_truth(&mut self, open: &OpenExpr) -> Result<Option<bool>, NodeError> {
        if !self.has_unknowns(open) {
            let quick = numeric::truth(&open.body, self.blackboard());
            return quick.map_or_else(|| self.truth(&open.body), |truth| Ok(Some(truth)));
        }
        let value = self.open(&open.body)?;
        self.truth_of(&value)
    }

    /// The value of `expr`, in a form that can be kept.
    fn lasting(&mut self, expr: &Expr) -> Found {
        let value = self.open(expr)?;
        self.settle(value)
    }

    fn settle(&mut self, value: Value) -> Found {
        let value = self.decide_if_test(value)?;
        Ok(match value.unknown() {
            Some(unknown) => {
                oracle::check_parked(unknown);
                unknown.settled().into()
            }
            None => value,
        })
    }

    fn open(&mut self, expr: &Expr) -> Found {
        match expr {
            Expr::Float(_) | Expr::Int(..) | Expr::Literal(_) => self.value(expr),
            Expr::Open(open) => self.open(&open.body),
            Expr::Key(slot, _) => Ok(match self.world_fact(*slot) {
                Some(Fact::Now) => {
                    Unknown::new(oracle::current(Supplier::Clock), Some(REAL)).into()
                }
                Some(_) => Unknown::fresh(Some(TEXT)).into(),
                None => self.blackboard().read(*slot)?.clone(),
            }),
            Expr::Age(None, _) => self.value(expr),
            Expr::Age(Some(slot), _) => {
                let origin = match self.blackboard().is_topic(*slot) {
                    true => oracle::current(Supplier::Age(slot.index() as u32)),
                    false => oracle::fresh(Supplier::Node),
                };
                Ok(Unknown::new(origin, Some(REAL)).at_least(0.0).into())
            }
            Expr::Path(path, _) => self.open_path(path),
            Expr::Unary(sign, operand) => {
                self.operate_on(ScriptOperation::Unary(*sign), std::slice::from_ref(operand))
            }
            Expr::Arithmetic(operations) => {
                let mut left = self.open(&operations.first)?;
                for (sign, right) in &operations.rest {
                    let operands = vec![left, self.open(right)?];
                    left = self.operate(ScriptOperation::Arithmetic(*sign), operands)?;
                }
                Ok(left)
            }
            Expr::Binary(sign, sides) => self.operate_on(ScriptOperation::Binary(*sign), &**sides),
            Expr::Compare(sign, sides) => {
                self.operate_on(ScriptOperation::Compare(*sign), &**sides)
            }
            Expr::Chain(first, links) => self.open_chain(first, links),
            Expr::Choice(parts) => self.open_choice(parts),
            Expr::Call(function, _, arguments) => self.open_call(*function, arguments),
            Expr::Make(making, _) => self.open_make(making),
            Expr::Assign(how, slot, value) => self.open_assign(*how, *slot, value),
            Expr::AssignPart(how, slot, sides) => {
                self.open_assign_part(*how, *slot, &sides.0, &sides.1)
            }
            Expr::Statements(statements) => {
                statements.iter().try_fold(Value::Empty, |_, statement| self.open(statement))
            }
        }
    }

    fn operate_on(&mut self, operation: ScriptOperation, operands: &[Expr]) -> Found {
        let operands = operands.iter().map(|operand| self.open(operand));
        let operands = operands.collect::<Result<_, _>>()?;
        self.operate(operation, operands)
    }

    fn operate(&mut self, operation: ScriptOperation, mut operands: Vec<Value>) -> Found {
        for operand in &mut operands {
            let value = std::mem::take(operand);
            *operand = match operation.is_logic() {
                true => self.check_truth(value)?,
                false => self.decide_if_test(value)?,
            };
        }
        if operands.iter().any(Value::has_unknown) {
            return Ok(operation.derive(operands).into());
        }
        self.value(&operation.on(&operands))
    }

    fn open_chain(&mut self, first: &Expr, links: &[(Comparison, Expr)]) -> Found {
        let mut left = self.open(first)?;
        let mut all = Some(true);
        for (sign, right) in links {
            let right = self.open(right)?;
            let holds = self.operate(ScriptOperation::Compare(*sign), vec![left, right.clone()])?;
            match self.truth_of(&holds)? {
                Some(false) => return Ok(0.0.into()),
                holds => all = all.and(holds),
            }
            left = right;
        }
        Ok(operators::from_truth(all).into())
    }

    fn open_choice(&mut self, [condition, then, otherwise]: &[Expr; 3]) -> Found {
        let condition = self.open(condition)?;
        let condition = self.like_in_truth(&condition)?;
        if !self.dialect.is_unknown(condition.shallow()) {
            let holds = operators::coerced(condition.shallow())? != 0.0;
            return self.open(if holds { then } else { otherwise });
        }
        let then = self.lasting(then)?;
        let otherwise = self.lasting(otherwise)?;
        let is_same = match then.has_unknown() || otherwise.has_unknown() {
            true => oracle::choose(2) == 0,
            false => then.shallow() == otherwise.shallow(),
        };
        Ok(if is_same { then } else { f64::NAN.into() })
    }

    fn open_call(&mut self, function: Function, arguments: &[Expr]) -> Found {
        match function {
            Function::Known => Ok(f64::from(self.open_attempt(&arguments[0]).is_some()).into()),
            Function::Same => {
                let is_same = self.lasting(&arguments[0])? == self.lasting(&arguments[1])?;
                Ok(f64::from(is_same).into())
            }
            Function::Len => {
                let whole = self.open(&arguments[0])?;
                match whole.unknown() {
                    Some(unknown) => Ok(unknown.length()),
                    None => self.value(&ScriptOperation::Call(function).on(&[whole])),
                }
            }
            Function::Has => self.open_has(&arguments[0], &arguments[1]),
            _ => self.operate_on(ScriptOperation::Call(function), arguments),
        }
    }

    fn open_attempt(&mut self, expr: &Expr) -> Option<Value> {
        let value = self.lasting(expr).ok()?;
        (!value.is_empty() && !value.is_nan()).then_some(value)
    }

    fn open_make(&mut self, making: &Making) -> Found {
        let arguments = &making.arguments;
        match making.maker {
            Maker::Default => {
                return self
                    .open_attempt(&arguments[0])
                    .map_or_else(|| self.open(&arguments[1]), Ok);
            }
            Maker::Each => return self.open_each(arguments),
            _ => {}
        }
        let operands = arguments.iter().map(|argument| self.lasting(argument));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        if making.transforms.is_some() {
            return match oracle::choose(2) {
                0 => Ok(Unknown::fresh(None).into()),
                _ => Err(LookupError::UnknownSource.into()),
            };
        }
        let is_known = match making.maker {
            Maker::List => true,
            Maker::Append => operands[0].unknown().is_none(),
            _ => !operands.iter().any(Value::has_unknown),
        };
        if is_known {
            let making = Making::new(making.maker, operands.into_iter().map(literal).collect());
            return self.make(&making).map(|made| made.into_value());
        }
        let is_text = matches!(making.maker, Maker::Text | Maker::Kind | Maker::Frame);
        Ok(Unknown::fresh(is_text.then_some(TEXT)).into())
    }

    fn open_each(&mut self, arguments: &[Expr]) -> Found {
        let list = self.lasting(&arguments[0])?;
        if list.unknown().is_some() {
            return Ok(Unknown::fresh(None).into());
        }
        if !matches!(list.shallow(), Peek::List { .. }) {
            return Err(operators::mismatch(list.shallow(), "a list"));
        }
        let mut results = Vec::new();
        for item in list.items() {
            self.items.push(item);
            let result = self.open_item(&arguments[1], arguments.get(2));
            self.items.pop();
            results.extend(result?);
        }
        self.finish_list(results)
    }

    fn open_item(&mut self, made: &Expr, test: Option<&Expr>) -> Result<Option<Value>, NodeError> {
        if let Some(test) = test {
            let holds = self.open(test)?;
            if self.truth_of(&holds)? != Some(true) {
                return Ok(None);
            }
        }
        self.lasting(made).map(Some)
    }

    fn open_assign(&mut self, how: Assignment, slot: Slot, value: &Expr) -> Found {
        if how != Assignment::Create && !self.blackboard().exists(slot) {
            return self.value(&Expr::Assign(how, slot, Box::new(Expr::Float(0.0))));
        }
        let mut value = self.open(value)?;
        if let Assignment::Update(sign) = how {
            let operands = vec![self.blackboard().read(slot)?.clone(), value];
            value = self.operate(ScriptOperation::Arithmetic(sign), operands)?;
        }
        if matches!(self.blackboard().value(slot), Value::Bool(_)) {
            value = self.like_in_truth(&value)?;
        }
        let value = self.settle(value)?;
        match &mut self.store {
            Store::Writable(blackboard) if value.unknown().is_some() => {
                blackboard.set(slot, value, self.now);
            }
            _ => self.store(slot, value)?,
        }
        Ok(self.blackboard().value(slot).clone())
    }

    fn open_assign_part(
        &mut self,
        how: Assignment,
        slot: Slot,
        path: &Path,
        value: &Expr,
    ) -> Found {
        let value = self.lasting(value)?;
        let held = self.blackboard().value(slot).unknown().map(|held| held.of.clone());
        if let (Some(of), Store::Writable(blackboard)) = (held, &mut self.store) {
            blackboard.set(slot, Unknown::fresh(of).into(), self.now);
            return Ok(value);
        }

        self.assign_part(how, slot, path, &literal(value)).map(|new| new.into_value())
    }
}

impl ScriptOperation {
    fn is_logic(self) -> bool {
        matches!(self, Self::Unary(operators::Unary::Not) | Self::Binary(Binary::And | Binary::Or))
    }
}
