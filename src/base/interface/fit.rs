//! Turns a blackboard value into exactly what a field holds, or says why it cannot.

use super::{Length, Type, flat};
use crate::base::value::JSON_MARK;
use crate::base::{Diagnostic, Map, Peek, Step, Value};

const NANOS: i128 = 1_000_000_000;

/// Why a value does not fit, and in which of its parts.
#[derive(Debug)]
pub(crate) struct Misfit {
    path: Vec<Step>,
    cause: Box<Diagnostic>,
}

impl Misfit {
    pub(super) fn new(message: String) -> Self {
        Diagnostic::error(message).into()
    }

    /// The same misfit, seen from one step further out.
    pub fn within(mut self, step: Step) -> Self {
        self.path.insert(0, step);
        self
    }
}

impl From<Diagnostic> for Misfit {
    fn from(cause: Diagnostic) -> Self {
        Self { path: Vec::new(), cause: Box::new(cause) }
    }
}

impl From<Misfit> for Diagnostic {
    fn from(Misfit { path, mut cause }: Misfit) -> Self {
        if !path.is_empty() {
            let path: String = path.iter().map(Step::to_string).collect();
            cause.message = format!("field `{}`: {}", path.trim_start_matches('.'), cause.message);
        }
        *cause
    }
}

impl Type {
    /// `value` with every part in the form of its field and within its range. A received
    /// message of this very type passes untouched, whatever its size. `now` is ROS time.
    pub fn fit(&self, value: &Value, now: i64) -> Result<Value, Misfit> {
        if value.unknown().is_some() {
            return Ok(value.clone());
        }
        let refuse = || match value {
            Value::Empty => Misfit::new(format!("there is no value for `{self}`")),
            _ => Misfit::new(format!("`{:.60}` does not fit `{self}`", value.to_string())),
        };
        match (self, value.shallow()) {
            (Self::Bool, peek) => truth(peek).map(Value::Bool).ok_or_else(refuse),
            (&Self::Integer { signed, bits }, _) => integer(value, signed, bits).ok_or_else(refuse),
            (&Self::Float { bits }, _) => {
                let fits = |x: &f64| bits == 64 || (*x as f32).is_finite() == x.is_finite();
                let real = number(value).and_then(|number| number.as_f64());
                real.filter(fits).map(Value::Float).ok_or_else(refuse)
            }
            (&Self::Text { bound, wide }, peek) => {
                let text: Value = match peek {
                    Peek::Text(_) => value.clone(),
                    Peek::Float(number) => number.to_string().into(),
                    Peek::Bool(_) | Peek::Int(_) | Peek::UInt(_) => value.to_string().into(),
                    _ => return Err(refuse()),
                };
                let units =
                    |text: &str| if wide { text.encode_utf16().count() } else { text.len() };
                let fits = text.as_str().is_some_and(|text| {
                    !text.contains('\0') && bound.is_none_or(|bound| units(text) <= bound)
                });
                fits.then_some(text).ok_or_else(refuse)
            }
            (Self::Message(message), Peek::Record) if has_type(value, &message.name) => {
                Ok(value.clone())
            }
            (Self::Message(_), Peek::Record) => self.fit_fields(value, now),
            (Self::List(element, length), Peek::List { len }) => {
                self.check_length(*length, len)?;
                if has_type(value, &format!("{element}[]")) {
                    return Ok(value.clone());
                }
                let items = value.items().enumerate().map(|(index, item)| {
                    element.fit(&item, now).map_err(|why| why.within(Step::Index(index as i64)))
                });
                Ok(shared_if_same(value, Value::List(items.collect::<Result<_, _>>()?)))
            }
            (_, Peek::Text(text)) if text.starts_with(JSON_MARK) => {
                match Value::from_marked_json(text) {
                    Some(Err(why)) => Err(Misfit::new(why.to_string())),
                    Some(Ok(Value::Text(_))) | None => Err(refuse()),
                    Some(Ok(read)) => self.fit(&read, now),
                }
            }
            _ if self.is_time() || self.is_duration() => {
                let nanos = match value.as_str().map(str::trim) {
                    Some("now") if self.is_time() => Some(now.into()),
                    _ => seconds_to_nanos(value),
                };
                self.fit_fields(&time_fields(nanos.ok_or_else(refuse)?), now)
            }
            (_, Peek::Text(text)) => self.fit(&flat::read(self, text)?, now),
            _ => Err(refuse()),
        }
    }

    fn fit_fields(&self, value: &Value, now: i64) -> Result<Value, Misfit> {
        let mut fitted = Map::new();
        // BehaviorTree.CPP's JSON form names the type beside the fields.
        for (name, field) in value.fields().into_iter().filter(|(name, _)| *name != "__type") {
            let of = self.field(name)?;
            let named = match self {
                Self::Message(message) => message.named_value(of, &field),
                _ => None,
            };
            let field = of.fit(&named.unwrap_or(field), now);
            fitted.insert(name.to_owned(), field.map_err(|why| why.within(Step::field(name)))?);
        }
        Ok(shared_if_same(value, fitted.into()))
    }

    /// Checks the length of a list for this list type.
    pub fn check_length(&self, length: Length, len: usize) -> Result<(), Misfit> {
        match length {
            Length::Exactly(exactly) if len == exactly => Ok(()),
            Length::AtMost(most) if len <= most => Ok(()),
            Length::Any => Ok(()),
            _ => Err(Misfit::new(format!("a list of {len} does not fit `{self}`"))),
        }
    }

    pub fn is_time(&self) -> bool {
        matches!(self, Self::Message(message) if message.name == "builtin_interfaces/msg/Time")
    }

    pub fn is_duration(&self) -> bool {
        matches!(self, Self::Message(message) if message.name == "builtin_interfaces/msg/Duration")
    }
}

/// `original` if fitting has changed nothing, so that all uses of a large constant share it.
fn shared_if_same(original: &Value, fitted: Value) -> Value {
    let is_same = match (original, &fitted) {
        (Value::List(old), Value::List(new)) => old.iter().zip(&**new).all(|(a, b)| a.is_same(b)),
        (Value::Map(old), Value::Map(new)) => {
            old.len() == new.len() && old.values().zip(new.values()).all(|(a, b)| a.is_same(b))
        }
        _ => false,
    };
    if is_same { original.clone() } else { fitted }
}

/// The `sec` and `nanosec` of a time or a duration.
pub(super) fn time_fields(nanos: i128) -> Value {
    let sec = i64::try_from(nanos.div_euclid(NANOS)).unwrap_or(i64::MAX);
    let nanosec = nanos.rem_euclid(NANOS) as i64;
    Map::from([("sec".to_owned(), sec.into()), ("nanosec".to_owned(), nanosec.into())]).into()
}

fn seconds_to_nanos(value: &Value) -> Option<i128> {
    let seconds = number(value)?.as_f64().filter(|seconds| seconds.abs() < 1e18)?;
    Some(seconds.trunc() as i128 * NANOS + (seconds.fract() * 1e9).round() as i128)
}

fn has_type(value: &Value, name: &str) -> bool {
    matches!(value, Value::Message(message) if message.type_name() == name)
}

fn number(value: &Value) -> Option<Value> {
    match value {
        Value::Int(_) | Value::UInt(_) | Value::Float(_) => Some(value.clone()),
        Value::Text(text) => Value::parse_number(text),
        _ => None,
    }
}

fn integer(value: &Value, signed: bool, bits: u32) -> Option<Value> {
    let whole = match number(value)? {
        Value::Int(whole) => i128::from(whole),
        Value::UInt(whole) => i128::from(whole),
        Value::Float(real) if real.fract() == 0.0 => real as i128,
        _ => return None,
    };
    let range = if signed { -(1 << (bits - 1))..1 << (bits - 1) } else { 0..1 << bits };
    let whole = Some(whole).filter(|whole| range.contains(whole))?;
    Some(i64::try_from(whole).map_or(Value::UInt(whole as u64), Value::Int))
}

/// Scripts compute truth as the numbers 1 and 0.
fn truth(peek: Peek) -> Option<bool> {
    match peek {
        Peek::Text(text) => Value::parse_truth(text),
        _ => peek.as_f64().filter(|&x| x == 0.0 || x == 1.0).map(|x| x == 1.0),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::super::samples::*;
    use super::*;

    fn fit(into: &Type, value: Json) -> Result<Json, String> {
        let fitted = into.fit(&(&value).into(), 7_000_000_005);
        fitted.map(|value| value.to_json()).map_err(|why| Diagnostic::from(why).to_string())
    }

    #[test]
    fn integers_fit_up_to_their_edges_and_no_further() {
        let of = |signed, bits| Type::Integer { signed, bits };
        assert_eq!(fit(&of(true, 8), json!(-128)), Ok(json!(-128)));
        assert_eq!(fit(&of(false, 8), json!(255.0)), Ok(json!(255)));
        assert_eq!(fit(&of(false, 64), json!("18446744073709551615")), Ok(json!(u64::MAX)));
        assert_eq!(fit(&of(true, 8), json!(128)), Err("`128` does not fit `int8`".into()));
        for wrong in [json!(-1), json!(0.5), json!("x"), json!(true), json!(1e300), json!("nan")] {
            assert!(fit(&of(false, 64), wrong).is_err());
        }
    }

    #[test]
    fn a_float32_takes_infinity_but_no_overflow() {
        assert_eq!(fit(&Type::Float { bits: 32 }, json!("inf")), Ok(json!("inf")));
        assert!(fit(&Type::Float { bits: 32 }, json!(1e39)).is_err());
    }

    #[test]
    fn text_stays_as_written_and_keeps_its_bound() {
        assert_eq!(fit(&TEXT, json!("007")), Ok(json!("007")));
        assert_eq!(fit(&TEXT, json!("json:now")), Ok(json!("json:now")));
        assert!(fit(&Type::Text { bound: Some(3), wide: false }, json!("été")).is_err());
        assert!(fit(&Type::Text { bound: Some(3), wide: true }, json!("été")).is_ok());
    }

    #[test]
    fn times_take_now_and_durations_take_seconds() {
        assert_eq!(fit(&time("Time"), json!("now")), Ok(json!({"sec": 7, "nanosec": 5})));
        let duration = time("Duration");
        assert_eq!(fit(&duration, json!(-1.25)), Ok(json!({"sec": -2, "nanosec": 750_000_000})));
        assert!(fit(&duration, json!("now")).is_err());
        assert!(fit(&duration, json!(1e10)).is_err());
    }

    #[test]
    fn a_misfit_names_its_field_and_a_near_match() {
        let error = fit(&stamped_point(), json!({"header": {"frame": "a", "stmp": 1}}));
        assert!(
            error.unwrap_err().starts_with("field `header`: `std_msgs/msg/Header` has no field")
        );
        let error = fit(&stamped_point(), json!({"piont": {}})).unwrap_err();
        assert!(error.ends_with("(did you mean `point`?)"), "{error}");
    }

    #[test]
    fn messages_and_lists_have_text_forms() {
        let point = json!({
            "header": {"stamp": {"sec": 1, "nanosec": 2}, "frame_id": "map"},
            "point": {"x": 3.0, "y": 4.5},
        });
        assert_eq!(fit(&stamped_point(), json!("1000000002; map;3;4.5")), Ok(point.clone()));
        assert_eq!(fit(&stamped_point(), json!(format!("json:{point}"))), Ok(point.clone()));
        let list = Type::List(Box::new(stamped_point()), Length::Any);
        let twice = json!("1000000002;map;3;4.5;1000000002;map;3;4.5");
        assert_eq!(fit(&list, twice), Ok(json!([point, point])));
        assert_eq!(fit(&list, json!("")), Ok(json!([])));
        assert!(fit(&list, json!("0;map;3")).unwrap_err().contains("too few"));
        assert!(fit(&stamped_point(), json!("0;map;3;4;5")).unwrap_err().contains("too many"));
    }
}
