//! The text form of a message or list: its scalars in order, separated by `;`.
//!
//! A time is one number of nanoseconds and a sequence takes all that is left, so that a pose is
//! `stamp;frame;x;y;z;qx;qy;qz;qw`, as in Nav2's trees.

use std::iter::Peekable;

use super::fit::time_fields;
use super::{Length, Misfit, Type};
use crate::base::{Map, Value};

/// Arranges the parts of `text` in the shape of `whole`. The scalars stay text.
pub(super) fn read(whole: &Type, text: &str) -> Result<Value, Misfit> {
    let mut parts = text.trim().split_terminator(';').map(str::trim).peekable();
    let amount = match take(whole, &mut parts) {
        Some(value) if parts.peek().is_none() => return Ok(value),
        Some(_) => "many",
        None => "few",
    };
    Err(Misfit::new(format!("`{text:.60}` has too {amount} `;`-separated parts for `{whole}`")))
}

fn take<'a>(part: &Type, parts: &mut Peekable<impl Iterator<Item = &'a str>>) -> Option<Value> {
    match part {
        _ if part.is_time() => {
            parts.next().map(|text| text.parse().map_or(text.into(), time_fields))
        }
        Type::Message(message) if !part.is_duration() && !message.fields.is_empty() => {
            let fields = message.fields.iter();
            let fields = fields.map(|(name, field)| Some((name.clone(), take(field, parts)?)));
            fields.collect::<Option<Map>>().map(Value::from)
        }
        Type::List(element, Length::Exactly(len)) => {
            (0..*len).map(|_| take(element, parts)).collect::<Option<_>>().map(Value::List)
        }
        Type::List(element, _) => {
            let mut items = Vec::new();
            while parts.peek().is_some() {
                items.push(take(element, parts)?);
            }
            Some(items.into())
        }
        _ => parts.next().map(Value::from),
    }
}
