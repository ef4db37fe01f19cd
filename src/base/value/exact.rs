//! Values as JSON that reads back as the same value, for what is saved.
//!
//! A number that JSON lacks is `{"$float": "NaN"}`, and a field whose name starts with `$` gets a
//! second one. A message comes back as a map of the same fields.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::{Map, Peek, Value};

const FLOAT: &str = "$float";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Exact(pub Value);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return self.0.serialize(serializer);
        }
        write(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Value::deserialize(deserializer).map(Self);
        }
        Json::deserialize(deserializer).map(|json| Self(read(&json)))
    }
}

fn write(value: &Value) -> Json {
    match value.shallow() {
        Peek::Float(number) if !number.is_finite() => json!({FLOAT: number.to_string()}),
        Peek::List { .. } => value.items().map(|item| write(&item)).collect(),
        Peek::Record => {
            let mark = |name: &str| if name.starts_with('$') { "$" } else { "" };
            let field =
                |(name, value): (&str, Value)| (format!("{}{name}", mark(name)), write(&value));
            value.fields().into_iter().map(field).collect()
        }
        _ => value.to_json(),
    }
}

fn read(json: &Json) -> Value {
    if let Some(number) = json[FLOAT].as_str().and_then(|text| text.parse().ok()) {
        return Value::Float(number);
    }
    match json {
        Json::Array(items) => Value::List(items.iter().map(read).collect()),
        Json::Object(fields) => {
            let plain = |name: &str| name.strip_prefix('$').unwrap_or(name).to_owned();
            fields.iter().map(|(name, value)| (plain(name), read(value))).collect::<Map>().into()
        }
        scalar => scalar.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_comes_back() {
        let mut items = vec![f64::NAN.into(), f64::NEG_INFINITY.into(), u64::MAX.into()];
        items.push((&json!({"$float": "NaN", "$$": [1, 1.0, "inf", null, {}]})).into());
        let value = Exact(items.into());
        let text = serde_json::to_string(&value).unwrap();
        assert_eq!(serde_json::from_str::<Exact>(&text).unwrap(), value);
    }
}
