//! Fills in the fields that a value leaves out, so that it reads as a received message does.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::{Length, Type};
use crate::base::{Map, Step, Value};

/// The values that an interface file gives its own fields, such as 1 for a quaternion's `w`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Map", into = "Map")]
pub(super) struct FieldDefaults(OnceLock<Map>);

impl From<Map> for FieldDefaults {
    fn from(fields: Map) -> Self {
        Self(fields.into())
    }
}

impl From<FieldDefaults> for Map {
    fn from(defaults: FieldDefaults) -> Self {
        defaults.0.into_inner().unwrap_or_default()
    }
}

#[cfg(feature = "ros")]
impl super::MessageType {
    /// Learns the defaults from a message that nobody has filled in.
    pub fn take_defaults_from(&self, blank: &Value) {
        let default = |(name, of): &(String, Type)| {
            let value = blank.get(&[Step::field(name)]).ok()?;
            let value = match of {
                Type::Message(_) => return None,
                Type::List(element, _) if matches!(**element, Type::Message(_)) => return None,
                Type::List(..) => Value::List(value.items().collect()),
                _ => value,
            };
            let is_zero = |part: &Value| part.as_f64() == Some(0.0) || part.as_str() == Some("");
            let is_list_of_zeros =
                matches!(&value, Value::List(items) if items.iter().all(is_zero));
            (!is_zero(&value) && !is_list_of_zeros).then(|| (name.clone(), value))
        };
        self.defaults.0.get_or_init(|| self.fields.iter().filter_map(default).collect());
    }
}

impl Type {
    /// `value` with the default, or else zero, false or nothing, in each field that it leaves out.
    pub fn complete(&self, value: &Value) -> Value {
        match (self, value) {
            (_, Value::Message(_)) => value.clone(),
            (Self::Message(message), _) => {
                let field = |(name, of): &(String, Type)| {
                    let given = value.get(&[Step::field(name)]).ok();
                    let default = || message.defaults.0.get()?.get(name).cloned();
                    let field = given.filter(|given| !given.is_empty()).or_else(default);
                    (name.clone(), of.complete(&field.unwrap_or_default()))
                };
                message.fields.iter().map(field).collect::<Map>().into()
            }
            (Self::List(element, Length::Exactly(len)), Value::Empty) => {
                vec![element.complete(value); *len].into()
            }
            (Self::List(element, _), _) => {
                value.items().map(|item| element.complete(&item)).collect::<Vec<_>>().into()
            }
            (Self::Bool, Value::Empty) => false.into(),
            (Self::Integer { .. }, Value::Empty) => 0.into(),
            (Self::Float { .. }, Value::Empty) => 0.0.into(),
            (Self::Text { .. }, Value::Empty) => "".into(),
            _ => value.clone(),
        }
    }
}
