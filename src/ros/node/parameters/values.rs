//! Parameter values as messages.

use super::ParameterError;
use crate::base::Value;
use crate::ros::messages::ParameterValue;
use crate::ros::without_nul;

// The constants of `rcl_interfaces/msg/ParameterType`.
const NOT_SET: u8 = 0;
const BOOL: u8 = 1;
const INTEGER: u8 = 2;
const DOUBLE: u8 = 3;
const STRING: u8 = 4;
const BYTE_ARRAY: u8 = 5;
const BOOL_ARRAY: u8 = 6;
const INTEGER_ARRAY: u8 = 7;
const DOUBLE_ARRAY: u8 = 8;
const STRING_ARRAY: u8 = 9;

pub(in crate::ros::node) fn read_value(message: ParameterValue) -> Result<Value, ParameterError> {
    fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
        Value::List(items.into_iter().map(Into::into).collect())
    }
    Ok(match message.type_ {
        NOT_SET => Value::Empty,
        BOOL => message.bool_value.into(),
        INTEGER => message.integer_value.into(),
        DOUBLE => message.double_value.into(),
        STRING => message.string_value.into(),
        BYTE_ARRAY => list(message.byte_array_value.into_iter().map(i64::from)),
        BOOL_ARRAY => list(message.bool_array_value),
        INTEGER_ARRAY => list(message.integer_array_value),
        DOUBLE_ARRAY => list(message.double_array_value),
        STRING_ARRAY => list(message.string_array_value),
        other => return Err(ParameterError::Type(other)),
    })
}

/// A list takes the type that fits all its items. An empty one is a list of strings.
pub(super) fn write_value(value: &Value) -> ParameterValue {
    fn all<T>(items: &[Value], read: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
        items.iter().map(read).collect::<Option<Vec<_>>>().filter(|items| !items.is_empty())
    }
    let truth = |item: &Value| if let Value::Bool(truth) = item { Some(*truth) } else { None };
    let whole = |item: &Value| if let Value::Int(whole) = item { Some(*whole) } else { None };
    let text = |item: &Value| without_nul(&item.to_string());
    let of = |type_| ParameterValue { type_, ..ParameterValue::default() };
    match value {
        Value::Empty => of(NOT_SET),
        Value::Bool(truth) => ParameterValue { bool_value: *truth, ..of(BOOL) },
        Value::Int(whole) => ParameterValue { integer_value: *whole, ..of(INTEGER) },
        Value::Float(real) => ParameterValue { double_value: *real, ..of(DOUBLE) },
        Value::List(items) => {
            if let Some(bool_array_value) = all(items, truth) {
                ParameterValue { bool_array_value, ..of(BOOL_ARRAY) }
            } else if let Some(integer_array_value) = all(items, whole) {
                ParameterValue { integer_array_value, ..of(INTEGER_ARRAY) }
            } else if let Some(double_array_value) = all(items, Value::as_f64) {
                ParameterValue { double_array_value, ..of(DOUBLE_ARRAY) }
            } else {
                let string_array_value = items.iter().map(text).collect();
                ParameterValue { string_array_value, ..of(STRING_ARRAY) }
            }
        }
        other => ParameterValue { string_value: text(other), ..of(STRING) },
    }
}
