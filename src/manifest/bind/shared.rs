//! The constants that the nodes of one tree share, so that a large one is made and checked once.

use std::ptr;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::Value;
use crate::base::interface::{Misfit, Type};
use crate::base::yaml::{Content, YamlNode};
use crate::manifest::format::spec::NodeSpec;

/// A shorter text costs no more to compile for each use than to look up.
const LONG_TEXT: usize = 100;

#[derive(Default)]
pub(crate) struct SharedConstants {
    /// The parts of entries that are the same for every node.
    pub(super) parts: FxHashMap<PartOfEntry, Value>,
    /// By the address of a value and the name of a type. The value keeps its address its own.
    fitted: FxHashMap<(usize, String), (Value, Option<Value>)>,
}

/// A piece of a manifest entry's YAML, and the type that it is compiled for.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct PartOfEntry {
    entry: usize,
    content: usize,
    of: Option<String>,
}

impl PartOfEntry {
    pub fn new(entry: &NodeSpec, node: &YamlNode, of: Option<&Type>) -> Option<Self> {
        let content = match &node.content {
            Content::Scalar { text, .. } if text.len() < LONG_TEXT => return None,
            Content::Scalar { text, .. } => Arc::as_ptr(text).addr(),
            Content::List(items) => Arc::as_ptr(items).addr(),
            Content::Map(entries) => Arc::as_ptr(entries).addr(),
        };
        Some(Self { entry: ptr::from_ref(entry).addr(), content, of: of.map(Type::to_string) })
    }
}

impl SharedConstants {
    /// `value` in the form of its type, or `None` if that has the time of sending in it.
    pub(super) fn fit(&mut self, value: &Value, of: &Type) -> Result<Option<Value>, Misfit> {
        let fit = || {
            let fitted = of.fit(value, 0)?;
            Ok(fitted.eq(&of.fit(value, 1)?).then_some(fitted))
        };
        let Some(key) = Self::key(value, of) else { return fit() };
        if let Some((_, fitted)) = self.fitted.get(&key) {
            return Ok(fitted.clone());
        }
        let fitted = fit()?;
        self.fitted.insert(key, (value.clone(), fitted.clone()));
        Ok(fitted)
    }

    pub(super) fn has_fitted(&self, value: &Value, of: &Type) -> bool {
        Self::key(value, of).is_some_and(|key| self.fitted.contains_key(&key))
    }

    fn key(value: &Value, of: &Type) -> Option<(usize, String)> {
        let address = match value {
            Value::Text(text) if text.len() >= LONG_TEXT => Arc::as_ptr(text).addr(),
            Value::List(items) => Arc::as_ptr(items).addr(),
            Value::Map(fields) => Arc::as_ptr(fields).addr(),
            _ => return None,
        };
        Some((address, of.to_string()))
    }
}
