//! Values as JSON. Numbers that JSON lacks become the texts `NaN`, `inf` and `-inf`.

use serde_json::Value as Json;

use crate::base::{Peek, Value};

/// What starts a text that stands for a list or a map, as in BehaviorTree.CPP.
pub(crate) const JSON_MARK: &str = "json:";

/// A text that starts with [`JSON_MARK`], and does not go on as JSON.
#[derive(Debug, thiserror::Error)]
#[error("malformed JSON: {0}")]
pub(crate) struct MalformedJson(serde_json::Error);

/// How much of a value is written out.
struct JsonBudget {
    list_items: usize,
    text_bytes: usize,
    values: usize,
}

impl Value {
    /// The whole value as JSON.
    pub fn to_json(&self) -> Json {
        let all = usize::MAX;
        self.json(&mut JsonBudget { list_items: all, text_bytes: all, values: all })
    }

    /// What `text` stands for, if it starts with [`JSON_MARK`].
    pub(crate) fn from_marked_json(text: &str) -> Option<Result<Self, MalformedJson>> {
        let json = serde_json::from_str::<Json>(text.strip_prefix(JSON_MARK)?);
        Some(json.map(|json| Self::from(&json)).map_err(MalformedJson))
    }

    /// The value as JSON of bounded size. A list or map that is cut ends in `… N more`.
    pub(crate) fn summary(&self) -> Json {
        self.json(&mut JsonBudget { list_items: 8, text_bytes: 256, values: 200 })
    }

    fn json(&self, budget: &mut JsonBudget) -> Json {
        budget.values = budget.values.saturating_sub(1);
        match self.shallow() {
            Peek::Empty => Json::Null,
            Peek::Bool(value) => value.into(),
            Peek::Int(value) => value.into(),
            Peek::UInt(value) => value.into(),
            Peek::Float(value) if value.is_finite() => value.into(),
            Peek::Float(value) => value.to_string().into(),
            Peek::Text(text) if text.len() <= budget.text_bytes => text.into(),
            Peek::Text(text) => {
                let kept = text.floor_char_boundary(budget.text_bytes);
                format!("{}… {} more bytes", &text[..kept], text.len() - kept).into()
            }
            Peek::List { len } => {
                let mut items = Vec::new();
                for item in self.items() {
                    if items.len() == budget.list_items || budget.values == 0 {
                        items.push(format!("… {} more", len - items.len()).into());
                        break;
                    }
                    items.push(item.json(budget));
                }
                items.into()
            }
            Peek::Record => {
                let fields = self.fields();
                let mut object = serde_json::Map::new();
                for (name, value) in &fields {
                    if budget.values == 0 {
                        let more = format!("… {} more", fields.len() - object.len());
                        object.insert("…".into(), more.into());
                        break;
                    }
                    object.insert((*name).into(), value.json(budget));
                }
                object.into()
            }
        }
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Empty,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => (number.as_i64().map(Self::Int))
                .or(number.as_u64().map(Self::UInt))
                .or(number.as_f64().map(Self::Float))
                .unwrap_or_default(),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Json::Object(fields) => {
                let fields = fields.iter().map(|(name, value)| (name.clone(), value.into()));
                fields.collect::<super::Map>().into()
            }
        }
    }
}
