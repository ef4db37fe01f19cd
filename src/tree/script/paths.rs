//! Reading and writing the parts of a value.

use super::Dialect;
use super::eval::{Evaluated, Evaluator, Operand};
use super::expr::{Assignment, Expr, MAX_COMPUTED_PATH, Path, PathRoot};
use super::operators;
use crate::base::{Map, PathError, Peek, Step, Value};
use crate::tree::blackboard::EntryType;
use crate::tree::{NodeError, Slot};

type Steps = [Step; MAX_COMPUTED_PATH];

impl Evaluator<'_> {
    #[inline(always)]
    pub fn root(&mut self, root: &PathRoot) -> Result<Value, NodeError> {
        Ok(match root {
            PathRoot::EntryOr(slot, value) if !self.blackboard().exists(*slot) => value.clone(),
            PathRoot::Entry(slot) | PathRoot::EntryOr(slot, _) => {
                self.blackboard().read(*slot)?.clone()
            }
            PathRoot::Constant(value) => value.clone(),
            PathRoot::Computed(expr) => self.value(expr)?,
            PathRoot::Item(depth) => self.items.get(*depth).cloned().unwrap_or_default(),
            PathRoot::Absent(name) => {
                return Err(NodeError::new(format_args!("`{name}` has no value")));
            }
        })
    }

    pub fn path<'s>(&mut self, path: &'s Path) -> Evaluated<'s> {
        let root = self.root(&path.root)?;
        if path.computed.is_empty() {
            return match root.peek(&path.steps) {
                Ok(_) => Ok(Operand { value: root, path: &path.steps }),
                Err(error) => self.dead_end(path, &path.steps, &error),
            };
        }
        let Some(steps) = self.fill_in(path, &root)? else { return Ok(f64::NAN.into()) };
        let steps = &steps[..path.steps.len()];
        root.get(steps).map(Into::into).or_else(|error| self.dead_end(path, steps, &error))
    }

    /// The value of `expr`, unless it cannot be worked out or is NaN.
    pub fn attempt<'s>(&mut self, expr: &'s Expr) -> Option<Operand<'s>> {
        // The usual reason is found without the making of an error, which would allocate.
        let entry = match expr {
            Expr::Key(slot, _) => Some(*slot),
            Expr::Path(path, _) => match path.root {
                PathRoot::Entry(slot) => Some(slot),
                PathRoot::Absent(_) => return None,
                _ => None,
            },
            _ => None,
        };
        if entry.is_some_and(|slot| self.blackboard().value(slot).is_empty()) {
            return None;
        }
        self.eval(expr).ok().filter(|operand| match operand.peek() {
            Peek::Float(number) => !number.is_nan(),
            other => other != Peek::Empty,
        })
    }

    /// The steps of `path` with its computed ones filled in, unless one of those is unknown.
    fn fill_in(&mut self, path: &Path, root: &Value) -> Result<Option<Steps>, NodeError> {
        let mut steps = [const { Step::Index(0) }; MAX_COMPUTED_PATH];
        steps[..path.steps.len()].clone_from_slice(&path.steps);
        for (position, expr) in &path.computed {
            let key = self.eval(expr)?;
            steps[*position] = match (root.peek(&steps[..*position]), key.peek()) {
                (_, unknown) if self.dialect.is_unknown(unknown) => return Ok(None),
                (Ok(Peek::List { .. }), index) => Step::Index(operators::whole(index)?),
                (_, Peek::Int(_)) => {
                    let key = self.as_written(expr)?;
                    self.field_step(key)?
                }
                _ => self.field_step(key)?,
            };
        }
        Ok(Some(steps))
    }

    /// The step to the field that `key` names. YAML writes the key `3` as a number.
    pub fn field_step(&self, key: Operand) -> Result<Step, NodeError> {
        match key.into_value() {
            Value::Text(name) => Ok(Step::Field(name)),
            number => Ok(Step::field(&operators::whole(number.shallow())?.to_string())),
        }
    }

    pub fn dead_end<'s>(&self, path: &Path, steps: &[Step], error: &PathError) -> Evaluated<'s> {
        let is_computed = |name| {
            path.computed
                .iter()
                .any(|(at, _)| matches!(&steps[*at], Step::Field(key) if key == name))
        };
        let is_missing_element = match error {
            PathError::OutOfRange { .. } => true,
            PathError::NoField(name) => is_computed(name),
            _ => false,
        };
        match path.root {
            _ if is_missing_element && self.dialect == Dialect::Manifest => Ok(f64::NAN.into()),
            PathRoot::Entry(slot) => Err(self.blackboard().path_error(slot, steps, error)),
            _ => Err(NodeError::new(error)),
        }
    }

    /// Assigns to a part of the entry `slot`. Only `:=` creates a field, or the entry.
    pub fn assign_part<'s>(
        &mut self,
        how: Assignment,
        slot: Slot,
        path: &Path,
        value: &Expr,
    ) -> Evaluated<'s> {
        let operand = self.eval(value)?;
        let creates = how == Assignment::Create;
        let whole = match self.blackboard().read(slot) {
            Err(error) if creates && !error.is_no_data() => Map::new().into(),
            whole => whole?.clone(),
        };
        let steps = self.fill_in(path, &whole)?.unwrap_or([const { Step::Index(0) }; _]);
        let steps = &steps[..path.steps.len()];
        let refuse = |error: PathError| {
            let key = self.blackboard().key(slot);
            let part: String = steps.iter().map(Step::to_string).collect();
            let is_new = matches!(error, PathError::NoField(_)) && !creates;
            let fix = if is_new { "; `:=` creates one" } else { "" };
            NodeError::new(format_args!("cannot assign to `{key}{part}`: {error}{fix}"))
        };
        let old = match whole.get(steps) {
            Err(PathError::NoField(_)) if creates => Value::Empty,
            old => old.map_err(refuse)?,
        };
        let new = match how {
            Assignment::Create | Assignment::Set => operand.into_value(),
            Assignment::Update(sign) => sign.apply(old.shallow(), operand.peek(), self.dialect)?,
        };
        // Scripts compute with real numbers, which should not turn a count or a flag into one.
        let kept =
            EntryType::of(&old).filter(|_| new.unknown().is_none() && new.as_f64().is_some());
        let new = kept.and_then(|kind| kind.convert(&new)).unwrap_or(new);
        let whole = with_part(&whole, steps, new.clone()).map_err(refuse)?;
        whole.check_size().map_err(NodeError::new)?;
        self.store(slot, whole)?;
        Ok(new.into())
    }
}

/// A copy of `whole` with `new` at `steps`. Only a map gains a field, and never a message.
fn with_part(whole: &Value, steps: &[Step], new: Value) -> Result<Value, PathError> {
    let [step, rest @ ..] = steps else { return Ok(new) };
    match (whole, step) {
        (Value::Map(fields), Step::Field(name)) => {
            let old = fields.get(&**name).cloned().unwrap_or_else(|| Map::new().into());
            let mut fields = Map::clone(fields);
            fields.insert(name.to_string(), with_part(&old, rest, new)?);
            Ok(fields.into())
        }
        (Value::Map(_), Step::Index(key)) => {
            with_part(whole, &[&[Step::field(&key.to_string())], rest].concat(), new)
        }
        _ => whole.with(&steps[..1], with_part(&whole.get(&steps[..1])?, rest, new)?),
    }
}
