//! YAML (and so JSON) documents whose every part knows its position.

mod parse;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use parse::parse;

use super::{Diagnostic, Diagnostics, Map, Span, Value};

/// A scalar, list or map. Clones share their content, as aliases do.
#[derive(Clone, Debug)]
pub(crate) struct YamlNode {
    pub span: Span,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    /// Only a `plain` scalar, one without quotes, can be a number, a truth value or null.
    Scalar {
        text: Arc<str>,
        plain: bool,
    },
    List(Arc<[YamlNode]>),
    Map(Arc<[YamlEntry]>),
}

/// A key of a map and its value. Keys are unique.
#[derive(Clone, Debug)]
pub(crate) struct YamlEntry {
    pub key: Arc<str>,
    pub key_span: Span,
    pub value: YamlNode,
}

impl YamlNode {
    /// An error at this node.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.span)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar { .. }) && self.to_value().is_empty()
    }

    /// The node as a blackboard value, by the rules of YAML 1.2.
    pub fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar { text, plain: true } => plain_value(text),
            Content::Scalar { text, .. } => Value::Text(Arc::clone(text)),
            Content::List(items) => Value::List(items.iter().map(Self::to_value).collect()),
            Content::Map(entries) => {
                let fields =
                    entries.iter().map(|entry| (entry.key.to_string(), entry.value.to_value()));
                fields.collect::<Map>().into()
            }
        }
    }

    /// Any scalar but null, as it is written.
    pub fn text(&self) -> Result<&str, Diagnostic> {
        match &self.content {
            Content::Scalar { text, .. } if !self.is_null() => Ok(text),
            _ => Err(self.expected("text")),
        }
    }

    /// The value of a scalar where text makes no sense, so that quotes change nothing.
    fn unquoted(&self) -> Value {
        self.text().map(|text| plain_value(&text.into())).unwrap_or_default()
    }

    pub fn boolean(&self) -> Result<bool, Diagnostic> {
        match self.unquoted() {
            Value::Bool(value) => Ok(value),
            _ => Err(self.expected("`true` or `false`")),
        }
    }

    /// A whole number that is not negative.
    pub fn count(&self) -> Result<u64, Diagnostic> {
        match self.unquoted() {
            Value::Int(count @ 0..) => Ok(count.unsigned_abs()),
            _ => Err(self.expected("a whole number, 0 or more")),
        }
    }

    /// A number of seconds.
    pub fn duration(&self) -> Result<Duration, Diagnostic> {
        self.to_value().to_duration().map_err(|why| self.error(why.to_string()))
    }

    /// The elements of a list. Null is an empty list.
    pub fn items(&self) -> Result<&[YamlNode], Diagnostic> {
        match &self.content {
            Content::List(items) => Ok(items),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.expected("a list")),
        }
    }

    /// The entries of a map. Null is an empty map.
    pub fn entries(&self) -> Result<&[YamlEntry], Diagnostic> {
        match &self.content {
            Content::Map(entries) => Ok(entries),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.expected("a map of `key: value`")),
        }
    }

    /// The entries of a map whose keys are fixed. Reports each key that is not `known`.
    pub fn fields(&self, known: &[&str], diagnostics: &mut Diagnostics) -> Fields<'_> {
        let entries = diagnostics.keep(self.entries()).unwrap_or_default();
        for entry in entries.iter().filter(|entry| !known.contains(&&*entry.key)) {
            if diagnostics.is_full() {
                break;
            }
            diagnostics.push(
                Diagnostic::error(format!("unknown key `{}`", entry.key))
                    .at(&entry.key_span)
                    .with_help(format!("the keys here are: {}", known.join(", ")))
                    .suggest(&entry.key, known),
            );
        }
        Fields(entries)
    }

    /// The error for a node that is not `what` it should be.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = match &self.content {
            _ if self.is_null() => "nothing".to_owned(),
            Content::Scalar { text, .. } => format!("`{text:.60}`"),
            Content::List(_) => "a list".to_owned(),
            Content::Map(_) => "a map".to_owned(),
        };
        self.error(format!("expected {what}, found {found}"))
    }
}

/// A map whose keys have been checked.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(&'a [YamlEntry]);

impl<'a> Fields<'a> {
    /// The value of `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&'a YamlNode> {
        let entry = self.0.iter().find(|entry| *entry.key == *key)?;
        Some(&entry.value).filter(|value| !value.is_null())
    }

    /// Reads the value of `key`, if there is one, and reports what is wrong with it.
    pub fn read<T>(
        &self,
        key: &str,
        diagnostics: &mut Diagnostics,
        read: impl FnOnce(&'a YamlNode) -> Result<T, Diagnostic>,
    ) -> Option<T> {
        diagnostics.keep(read(self.get(key)?))
    }
}

fn plain_value(text: &Arc<str>) -> Value {
    match &**text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Empty,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        ".inf" | "+.inf" | ".Inf" | ".INF" => f64::INFINITY.into(),
        "-.inf" | "-.Inf" | "-.INF" => f64::NEG_INFINITY.into(),
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        // `inf` and `nan` without their dot are words.
        _ if !text.contains(|c: char| c.is_ascii_digit()) => Value::Text(Arc::clone(text)),
        _ => Value::parse_number(text).unwrap_or_else(|| Value::Text(Arc::clone(text))),
    }
}
