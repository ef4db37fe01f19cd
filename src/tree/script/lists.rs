//! What the functions that make lists do, and `[x * 2 for x in list if x > 0]`.

use super::eval::Evaluator;
use super::expr::Expr;
use super::operators::{mismatch, whole};
use crate::base::{Map, Peek, Step, Value};
use crate::tree::NodeError;

/// How many items one evaluation may make or go through. Nested loops could take for ever.
const MAX_STEPS: usize = 1_000_000;

impl Evaluator<'_> {
    fn spend(&mut self, steps: usize) -> Result<(), NodeError> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps <= MAX_STEPS {
            return Ok(());
        }
        Err(NodeError::new(format_args!("the lists outgrew the limit of {MAX_STEPS} items")))
    }

    pub fn finish_list(&mut self, items: Vec<Value>) -> Result<Value, NodeError> {
        let list = Value::from(items);
        self.spend(list.weight().map_err(NodeError::new)?)?;
        Ok(list)
    }

    fn list_of(&mut self, expr: &Expr) -> Result<Value, NodeError> {
        let list = self.value(expr)?;
        match list.shallow() {
            Peek::List { len } => self.spend(len).map(|()| list.clone()),
            other => Err(mismatch(other, "a list")),
        }
    }

    /// A place in a list of `len`, counted from its end if negative, and kept within it.
    pub fn bound(&mut self, expr: Option<&Expr>, len: usize) -> Result<Option<usize>, NodeError> {
        let Some(expr) = expr else { return Ok(None) };
        let index = whole(self.eval(expr)?.peek())?;
        let from_start = if index < 0 { index + len as i64 } else { index };
        Ok(Some(from_start.clamp(0, len as i64) as usize))
    }

    /// The arguments are the list, what each item becomes, and perhaps a test.
    pub fn each(&mut self, arguments: &[Expr]) -> Result<Value, NodeError> {
        let mut results = Vec::new();
        for item in self.list_of(&arguments[0])?.items() {
            self.items.push(item);
            let result = self.each_item(&arguments[1], arguments.get(2));
            self.items.pop();
            results.extend(result?);
        }
        self.finish_list(results)
    }

    fn each_item(&mut self, made: &Expr, test: Option<&Expr>) -> Result<Option<Value>, NodeError> {
        if let Some(test) = test
            && self.truth(test)? != Some(true)
        {
            return Ok(None);
        }
        let value = self.value(made)?;
        self.spend(value.weight().map_err(NodeError::new)?)?;
        Ok(Some(value))
    }

    pub fn range(&mut self, count: &Expr) -> Result<Value, NodeError> {
        let count = whole(self.eval(count)?.peek())?.max(0);
        self.spend(count as usize)?;
        self.finish_list((0..count).map(Value::from).collect())
    }

    pub fn slice(&mut self, arguments: &[Expr]) -> Result<Value, NodeError> {
        let list = self.list_of(&arguments[0])?;
        let len = list.items().len();
        let start = self.bound(arguments.get(1), len)?.unwrap_or(0);
        let end = self.bound(arguments.get(2), len)?.unwrap_or(len);
        let items = (start..end).filter_map(|index| list.get(&[Step::Index(index as i64)]).ok());
        self.finish_list(items.collect())
    }

    pub fn concat(&mut self, lists: &[Expr]) -> Result<Value, NodeError> {
        let mut items = Vec::new();
        for list in lists {
            items.extend(self.list_of(list)?.items());
        }
        self.finish_list(items)
    }

    pub fn numbers(&mut self, argument: &Expr) -> Result<Value, NodeError> {
        let value = self.value(argument)?;
        let Some(text) = value.as_str() else {
            return Ok(if value.as_f64().is_some() { vec![value].into() } else { value });
        };
        self.spend(text.len())?;
        let parts = text.split(';').filter(|part| !part.trim().is_empty());
        let number =
            |part| Value::parse_number(part).ok_or_else(|| mismatch(Peek::Text(part), "a number"));
        self.finish_list(parts.map(number).collect::<Result<_, _>>()?)
    }

    /// The arguments are a map or a message, and then names and values in turn.
    pub fn with(&mut self, arguments: &[Expr]) -> Result<Value, NodeError> {
        let whole = self.value(&arguments[0])?;
        if whole.shallow() != Peek::Record {
            return Err(mismatch(whole.shallow(), "a map or a message"));
        }
        let fields = whole.fields().into_iter();
        let mut fields: Map = fields.map(|(name, value)| (name.to_owned(), value)).collect();
        for pair in arguments[1..].chunks(2) {
            let [name, value] = pair else {
                return Err(NodeError::new("`with` needs a value after each name"));
            };
            fields.insert(self.value(name)?.to_string(), self.value(value)?);
        }
        let changed = Value::from(fields);
        changed.check_size().map_err(NodeError::new)?;
        Ok(changed)
    }

    pub fn mean(&mut self, list: &Expr) -> Result<f64, NodeError> {
        let list = self.eval(list)?;
        let mut sum = 0.0;
        let mut count = 0.0;
        let mut add = |number| {
            sum += number;
            count += 1.0;
        };
        list.value.each_number(list.path, &mut add).map_err(NodeError::new)?;
        Ok(sum / count)
    }
}
