//! Reads the parts of unknowns, and the parts that an unknown names.

use super::Found;
use super::operation::ScriptOperation;
use crate::base::unknown::{Unknown, oracle};
use crate::base::{PathError, Peek, Step, Value};
use crate::tree::script::eval::Evaluator;
use crate::tree::script::expr::{Expr, Path, PathRoot};
use crate::tree::script::functions::Function;
use crate::tree::script::{Dialect, operators};

impl Evaluator<'_> {
    pub(super) fn open_path(&mut self, path: &Path) -> Found {
        let mut whole = match &path.root {
            PathRoot::Computed(expr) => self.lasting(expr)?,
            root => self.root(root)?,
        };
        let mut steps = path.steps.to_vec();
        let mut done = 0;
        for (position, key) in &path.computed {
            let key = self.open(key)?;
            let key = self.decide_if_test(key)?;
            whole = match whole.get(&steps[done..*position]) {
                Ok(outer) => outer,
                Err(error) => return self.missing(path, &steps, &error),
            };
            done = *position;
            let step = match (key.unknown(), whole.unknown()) {
                (None, _) if self.dialect.is_unknown(key.shallow()) => return Ok(f64::NAN.into()),
                (None, None) if !matches!(whole.shallow(), Peek::List { .. }) => {
                    Some(self.field_step(key.into())?)
                }
                (None, Some(_)) if key.as_str().is_some() => Some(self.field_step(key.into())?),
                (None, _) => Some(Step::Index(operators::whole(key.shallow())?)),
                (Some(key), None) => step_named_by(key, &whole),
                (Some(key), Some(list)) => {
                    let length = list.length().unknown().map(Unknown::key);
                    let is_within =
                        key.below.as_ref().is_some_and(|most| Some(most.key()) == length);
                    if is_within || oracle::choose(2) == 0 {
                        whole = Unknown::fresh(list.item_type()).into();
                        done += 1;
                        continue;
                    }
                    None
                }
            };
            match step {
                Some(step) => steps[*position] = step,
                None => {
                    return self.missing(path, &steps, &PathError::OutOfRange { index: 0, len: 0 });
                }
            }
        }
        whole.get(&steps[done..]).or_else(|error| self.missing(path, &steps, &error))
    }

    fn missing(&self, path: &Path, steps: &[Step], error: &PathError) -> Found {
        self.dead_end(path, steps, error).map(|nan| nan.into_value())
    }

    /// Agrees with a look-up of the same key.
    pub(super) fn open_has(&mut self, whole: &Expr, part: &Expr) -> Found {
        let whole = self.lasting(whole)?;
        let part = self.lasting(part)?;
        match (&whole, part.unknown()) {
            (Value::Map(_), Some(key)) => {
                if self.dialect == Dialect::Manifest && key.of.is_some() && key.is_nan() {
                    return Ok(f64::NAN.into());
                }
                Ok(step_named_by(key, &whole).is_some().into())
            }
            (Value::List(items), Some(key)) if items.iter().all(|item| item.as_str().is_some()) => {
                Ok(items.iter().filter_map(Value::as_str).any(|item| key.is_the_text(item)).into())
            }
            _ => self.operate(ScriptOperation::Call(Function::Has), vec![whole, part]),
        }
    }
}

/// The step into a known list or map that `key` turns out to name, if any.
fn step_named_by(key: &Unknown, whole: &Value) -> Option<Step> {
    if let Peek::List { len } = whole.shallow() {
        let mut indices = (0..len as i64).chain(-(len as i64)..0);
        return indices.find(|index| key.is_about(*index as f64, 0.0)).map(Step::Index);
    }
    let is_named = |name: &&str| match name.parse::<i64>() {
        Ok(number) if !key.is_text() => key.is_about(number as f64, 0.0),
        _ => (key.is_text() || key.of.is_none()) && key.is_the_text(name),
    };
    whole.fields().into_iter().map(|(name, _)| name).find(is_named).map(Step::field)
}
