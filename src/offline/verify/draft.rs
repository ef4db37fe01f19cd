//! A message that is put together part by part, and written as YAML.

use std::fmt;

use indexmap::IndexMap;

use crate::base::interface::Type;
use crate::base::{Map, Step, Value};

/// No list of a scenario is made longer than this.
const LONGEST_LIST: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum MessageDraft {
    #[default]
    Blank,
    Scalar(Value),
    List(Vec<Self>),
    Map(IndexMap<String, Self>),
}

impl MessageDraft {
    /// The part that `path` leads to, which is made if need be.
    pub fn at(&mut self, path: &[Step]) -> &mut Self {
        let [step, rest @ ..] = path else { return self };
        let part = match step {
            Step::Field(name) => self.fields().entry(name.to_string()).or_default(),
            Step::Index(index) => {
                let items = self.items();
                let needed =
                    if *index < 0 { index.unsigned_abs() } else { index.unsigned_abs() + 1 };
                items.resize(items.len().max((needed as usize).min(LONGEST_LIST)), Self::Blank);
                let position = Step::position(*index, items.len()).unwrap_or(0);
                &mut items[position]
            }
        };
        part.at(rest)
    }

    /// New items are like the first, so that they change no least or greatest one.
    pub fn set_length(&mut self, length: usize) {
        let items = self.items();
        items.resize(length.min(LONGEST_LIST), Self::Blank);
        let model = items.iter().find(|item| **item != Self::Blank).cloned().unwrap_or_default();
        for item in items.iter_mut().filter(|item| **item == Self::Blank) {
            item.clone_from(&model);
        }
    }

    /// Gives the part that `path` leads to a value if it has none. An index stands for every item.
    pub fn provide(&mut self, path: &[Step], of: Option<&Type>) {
        match (path, &*self) {
            ([], Self::Blank) => {
                *self = match of {
                    Some(Type::Message(_)) => Self::Map(IndexMap::new()),
                    Some(Type::List(..)) => Self::List(Vec::new()),
                    of => Self::Scalar(of.map_or(0.into(), |of| of.complete(&Value::Empty))),
                };
            }
            ([], _) | (_, Self::Scalar(_)) => {}
            ([Step::Field(name), rest @ ..], _) => {
                self.fields().entry(name.to_string()).or_default().provide(rest, of);
            }
            ([Step::Index(_), rest @ ..], _) => {
                for item in self.items() {
                    item.provide(rest, of);
                }
            }
        }
    }

    fn fields(&mut self) -> &mut IndexMap<String, Self> {
        loop {
            if let Self::Map(fields) = self {
                return fields;
            }
            *self = Self::Map(IndexMap::new());
        }
    }

    pub fn items(&mut self) -> &mut Vec<Self> {
        loop {
            if let Self::List(items) = self {
                return items;
            }
            *self = Self::List(Vec::new());
        }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Blank => Map::new().into(),
            Self::Scalar(value) => value.clone(),
            Self::List(items) => Value::List(items.iter().map(Self::to_value).collect()),
            Self::Map(fields) => fields
                .iter()
                .map(|(name, field)| (name.clone(), field.to_value()))
                .collect::<Map>()
                .into(),
        }
    }
}

/// `text` as a YAML scalar that is read as that text.
pub(crate) fn quoted(text: &str) -> String {
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_/.-".contains(letter))
        && !["true", "false", "null", "yes", "no", "on", "off"].contains(&&*text.to_lowercase());
    if is_word { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

impl fmt::Display for MessageDraft {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Blank => f.write_str("{}"),
            Self::Scalar(Value::Text(text)) => write!(f, "{}", serde_json::Value::from(&**text)),
            Self::Scalar(Value::Float(number)) if number.is_nan() => f.write_str(".nan"),
            Self::Scalar(Value::Float(number)) if number.is_infinite() => {
                f.write_str(if *number < 0.0 { "-.inf" } else { ".inf" })
            }
            Self::Scalar(value) => write!(f, "{}", value.to_json()),
            Self::List(items) => {
                write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Map(fields) => {
                let fields =
                    fields.iter().map(|(name, field)| format!("{}: {field}", quoted(name)));
                write!(f, "{{{}}}", fields.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
