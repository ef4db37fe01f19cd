//! Fills in the fields that a value leaves out, so that it reads as a received message does.

use super::{Length, Type};
use crate::base::{Map, Step, Value};

impl Type {
    /// `value` with zero, false or nothing in each field that it leaves out.
    pub fn complete(&self, value: &Value) -> Value {
        match (self, value) {
            (_, Value::Message(_)) => value.clone(),
            (Self::Message(message), _) => {
                let field = |(name, of): &(String, Type)| {
                    (
                        name.clone(),
                        of.complete(&value.get(&[Step::field(name)]).unwrap_or_default()),
                    )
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
