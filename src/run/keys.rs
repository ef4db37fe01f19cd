//! Writes to root entries from outside the tree, and refuses those that would break it.

use crate::base::{Diagnostic, PathError, Peek, Step, Time, Value};
use crate::tree::Tree;
use crate::tree::blackboard::ReadOnlyError;

/// How deeply a value may nest, and how many root entries outsiders may add to a tree's own.
const MAX_DEPTH: usize = 64;
const MAX_NEW_KEYS: usize = 1000;

/// What became of one write.
#[derive(Debug)]
pub(crate) struct KeyOutcome {
    pub key: String,
    pub result: Result<KeyWrite, KeyError>,
}

#[derive(Debug)]
pub(crate) struct KeyWrite {
    pub value: Value,
    /// Why the write may not do what was meant.
    pub warning: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum KeyError {
    #[error("this is not a key")]
    Malformed,
    #[error("it holds a topic's messages; publish on the topic instead")]
    Topic,
    #[error("{0}; {fix}", fix = .0.fix())]
    ReadOnly(#[from] ReadOnlyError),
    #[error(transparent)]
    Path(#[from] PathError),
    #[error("it holds {0}, and cannot be {1}")]
    Kind(&'static str, String),
    #[error("values may nest {MAX_DEPTH} levels deep at most")]
    TooDeep,
    #[error("the limit of {MAX_NEW_KEYS} keys that the tree does not know has been reached")]
    TooMany,
}

pub(super) fn set_all(
    tree: &mut Tree,
    entries: Vec<(String, Value)>,
    now: Time,
) -> Vec<KeyOutcome> {
    let write = |(key, value): (String, Value)| {
        let result = set(tree, key.trim().trim_start_matches('@'), value, now);
        KeyOutcome { key, result }
    };
    entries.into_iter().map(write).collect()
}

/// Writes a root entry, or with a dotted key a field of one.
fn set(tree: &mut Tree, key: &str, value: Value, now: Time) -> Result<KeyWrite, KeyError> {
    let blackboard = tree.blackboard();
    let steps = Step::parse_path(key).ok_or(KeyError::Malformed)?;
    let (root, path) = match &steps[..] {
        [Step::Field(root), rest @ ..] if blackboard.root_slot(key).is_none() => (&**root, rest),
        _ => (key, &[][..]),
    };
    let known = blackboard.root_slot(root);
    if let Some(slot) = known {
        blackboard.check_writable(slot)?;
    }
    match known {
        Some(slot) if blackboard.is_topic(slot) => return Err(KeyError::Topic),
        None if unused_keys(tree) >= MAX_NEW_KEYS => return Err(KeyError::TooMany),
        _ => {}
    }
    if path.len() > MAX_DEPTH || is_deeper(&value, MAX_DEPTH - path.len()) {
        return Err(KeyError::TooDeep);
    }
    let old = known.map(|slot| blackboard.value(slot).clone()).unwrap_or_default();
    let like = match known.and_then(|slot| blackboard.declared_sample(slot)) {
        Some(sample) if path.is_empty() && old.is_empty() => sample,
        _ => old.get(path)?,
    };
    let is_read = known.is_some_and(|slot| tree.reads(slot));
    let value = if is_read { keep_kind(&like, value)? } else { value };
    let whole = old.with(path, value.clone())?;
    let warning = (!is_read).then(|| {
        let read = blackboard.entries().filter(|entry| entry.scope.is_empty());
        let read = read.filter(|entry| tree.reads(entry.slot)).map(|entry| entry.key);
        let warning = Diagnostic::warning(format!("set, but the tree does not read `{root:.100}`"));
        warning.suggest(root, read).to_string()
    });
    let slot = tree.blackboard_mut().ensure_root_slot(root);
    tree.blackboard_mut().set(slot, whole, now);
    Ok(KeyWrite { value, warning })
}

fn unused_keys(tree: &Tree) -> usize {
    tree.blackboard().slots().filter(|&slot| !tree.reads(slot) && !tree.writes(slot)).count()
}

fn is_deeper(value: &Value, levels: usize) -> bool {
    match value {
        Value::List(_) | Value::Map(_) if levels == 0 => true,
        Value::List(items) => items.iter().any(|item| is_deeper(item, levels - 1)),
        Value::Map(fields) => fields.values().any(|field| is_deeper(field, levels - 1)),
        _ => false,
    }
}

/// `new` as the same kind of value as `old`, at any depth. Text that spells such a value will do.
fn keep_kind(old: &Value, new: Value) -> Result<Value, KeyError> {
    let refuse = |kind| KeyError::Kind(kind, new.summary().to_string());
    let truth = |text| Value::parse_truth(text).map(Value::Bool);
    match (old.shallow(), &new) {
        (Peek::Empty | Peek::Text(_), _) | (_, Value::Empty) => Ok(new),
        (Peek::Record, Value::Map(fields)) => {
            let mut kept = (**fields).clone();
            for (name, field) in &mut kept {
                let like = old.get(&[Step::field(name)]).unwrap_or_default();
                *field = keep_kind(&like, std::mem::take(field))?;
            }
            Ok(kept.into())
        }
        (Peek::List { .. }, Value::List(items)) => {
            let like = common_item(old).unwrap_or_default();
            items
                .iter()
                .map(|item| keep_kind(&like, item.clone()))
                .collect::<Result<_, _>>()
                .map(Value::List)
        }
        // Messages and lists have a text form, such as `1;2;0`.
        (Peek::Record | Peek::List { .. }, Value::Text(_) | Value::Message(_)) => Ok(new),
        (Peek::Record, _) => Err(refuse("a map")),
        (Peek::List { .. }, _) => Err(refuse("a list")),
        (Peek::Bool(_), Value::Text(text)) => truth(text).ok_or_else(|| refuse("true or false")),
        // A script keeps a truth value as a number.
        (_, Value::Text(text)) => {
            Value::parse_number(text).or_else(|| truth(text)).ok_or_else(|| refuse("a number"))
        }
        (Peek::Bool(_), _) if new.as_f64().is_none() => Err(refuse("true or false")),
        _ if new.as_f64().is_none() => Err(refuse("a number")),
        _ => Ok(new),
    }
}

/// An item of a list whose items are all numbers, or all maps.
fn common_item(list: &Value) -> Option<Value> {
    let are_numbers = list.items().all(|item| item.as_f64().is_some());
    let are_maps = list.items().all(|item| item.shallow() == Peek::Record);
    list.items().next().filter(|_| are_numbers || are_maps)
}
