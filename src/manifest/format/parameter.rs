//! An entry of `parameters`: a ROS parameter of the node, which trees see as a root key.

use std::fmt;

use crate::base::yaml::{Fields, YamlEntry, YamlNode};
use crate::base::{Diagnostic, Diagnostics, Span, Value};

/// What stands for the node's namespace in a default.
const NAMESPACE: &str = "{namespace}";

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: String,
    pub span: Span,
    pub description: String,
    pub kind: ParameterKind,
    /// Of a list, these bound each element.
    pub min: Option<f64>,
    pub max: Option<f64>,
    default: Value,
}

/// The type of a parameter, which is that of its default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ParameterKind {
    pub element: ElementKind,
    pub is_list: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ElementKind {
    Bool,
    Integer,
    Double,
    Text,
}

/// Why a parameter cannot have a value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum ParameterMisfit {
    #[error("`{name}` takes {kind}, not {found}")]
    Kind { name: String, kind: ParameterKind, found: String },
    #[error("`{name}` must be at least {min}, not {found}")]
    Low { name: String, min: f64, found: f64 },
    #[error("`{name}` must be at most {max}, not {found}")]
    High { name: String, max: f64, found: f64 },
}

impl fmt::Display for ParameterKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (one, many) = match self.element {
            ElementKind::Bool => ("true or false", "a list of true and false"),
            ElementKind::Integer => ("a whole number", "a list of whole numbers"),
            ElementKind::Double => ("a number", "a list of numbers"),
            ElementKind::Text => ("text", "a list of texts"),
        };
        f.write_str(if self.is_list { many } else { one })
    }
}

impl ElementKind {
    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(_) => Some(Self::Bool),
            Value::Int(_) => Some(Self::Integer),
            Value::Float(_) => Some(Self::Double),
            Value::Text(_) => Some(Self::Text),
            _ => None,
        }
    }
}

impl ParameterKind {
    /// An empty list is one of texts. One real number makes a list one of real numbers.
    fn of(default: &YamlNode) -> Result<Self, Diagnostic> {
        let value = default.to_value();
        let element = match &value {
            Value::List(items) if items.iter().any(|item| matches!(item, Value::Float(_))) => {
                Some(ElementKind::Double)
            }
            Value::List(items) => items.first().map_or(Some(ElementKind::Text), ElementKind::of),
            Value::Map(fields) if fields.len() == 1 && fields.contains_key("namespace") => {
                let error = default.error("YAML reads these braces as a map");
                return Err(error.with_help(format!("put it in quotes: \"{NAMESPACE}\"")));
            }
            scalar => ElementKind::of(scalar),
        };
        let refuse =
            || default.expected("a number, text, `true`, `false` or a list of one of them");
        Ok(Self { element: element.ok_or_else(refuse)?, is_list: matches!(value, Value::List(_)) })
    }
}

impl Parameter {
    /// The parameters that the node has by itself.
    pub const TAKEN: &[&str] = &[
        "tree_file",
        "tree_xml",
        "tree_id",
        "tree_dirs",
        "node_files",
        "tick_rate",
        "tick_on_event",
        "autostart",
        "on_finish",
        "halt_timeout",
        "remember_halt",
        "state_dir",
        "lifecycle",
        "autostart_node",
        "bond_heartbeat_period",
        "behavior_tree_log",
        "record_dir",
        "record_max_mb",
        "groot_port",
        "groot_address",
        "use_sim_time",
    ];

    pub(super) fn read(entry: &YamlEntry, fields: Fields, found: &mut Diagnostics) -> Option<Self> {
        if Self::TAKEN.contains(&&*entry.key) {
            let error =
                Diagnostic::error(format!("the node has a parameter `{}` already", entry.key));
            found.push(error.at(&entry.key_span).with_help("choose another name"));
        }
        let default = fields.get("default")?;
        let kind = found.keep(ParameterKind::of(default))?;
        let mut bound = |key| {
            fields.read(key, found, |node| match (node.to_value(), kind.element) {
                (_, ElementKind::Bool | ElementKind::Text) => {
                    Err(node.error(format!("`{key}` is for numbers, but the default is {kind}")))
                }
                (Value::Int(bound), _) => Ok(bound as f64),
                (Value::Float(bound), ElementKind::Double) if !bound.is_nan() => Ok(bound),
                (Value::Float(_), ElementKind::Integer) => Err(node
                    .expected("a whole number, as the default is")
                    .with_help("for real numbers, write the default with a point, as in `1.0`")),
                _ => Err(node.expected("a number")),
            })
        };
        let parameter = Self {
            name: entry.key.to_string(),
            span: entry.key_span.clone(),
            min: bound("min"),
            max: bound("max"),
            description: fields
                .read("description", found, YamlNode::text)
                .unwrap_or("")
                .trim()
                .into(),
            kind,
            default: Value::Empty,
        };
        let fitted = parameter.fit(&default.to_value());
        let default = found.keep(fitted.map_err(|why| default.error(why.to_string())))?;
        Some(Self { default, ..parameter })
    }

    /// The default for a node in `namespace`, which is put in without its leading slash.
    pub fn default_in(&self, namespace: &str) -> Value {
        let fill_in = |value: &Value| match value.as_str() {
            Some(text) => text.replace(NAMESPACE, namespace.trim_start_matches('/')).into(),
            None => value.clone(),
        };
        match &self.default {
            Value::List(items) => Value::List(items.iter().map(fill_in).collect()),
            scalar => fill_in(scalar),
        }
    }

    /// `value` as the parameter holds it. A whole number will do for a real one.
    pub fn fit(&self, value: &Value) -> Result<Value, ParameterMisfit> {
        match (value, self.kind.is_list) {
            (Value::List(items), true) => items
                .iter()
                .map(|item| self.fit_element(item))
                .collect::<Result<_, _>>()
                .map(Value::List),
            (scalar, false) => self.fit_element(scalar),
            (scalar, true) => Err(self.wrong_kind(scalar)),
        }
    }

    fn fit_element(&self, value: &Value) -> Result<Value, ParameterMisfit> {
        let value = match (value, self.kind.element) {
            (Value::Int(whole), ElementKind::Double) => Value::Float(*whole as f64),
            (Value::Float(number), _) if number.is_nan() => return Err(self.wrong_kind(value)),
            (_, kind) if ElementKind::of(value) == Some(kind) => value.clone(),
            _ => return Err(self.wrong_kind(value)),
        };
        let name = self.name.clone();
        match (value.as_f64(), self.min, self.max) {
            (Some(found), Some(min), _) if found < min => {
                Err(ParameterMisfit::Low { name, min, found })
            }
            (Some(found), _, Some(max)) if found > max => {
                Err(ParameterMisfit::High { name, max, found })
            }
            _ => Ok(value),
        }
    }

    fn wrong_kind(&self, value: &Value) -> ParameterMisfit {
        let found = value.summary().to_string();
        ParameterMisfit::Kind { name: self.name.clone(), kind: self.kind, found }
    }
}
