//! Values as bytes that read back as the same value, each written as its change from another.
//!
//! A value is a tag and its content. A part that is as it was before takes one byte, and a whole
//! number is the difference. Numbers and texts are as `postcard` writes them.

use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Map, StoredMessage, Value};
use crate::base::transforms::TransformBuffer;

/// Twice what a value may have, since messages nest too.
const MAX_DEPTH: usize = 128;

/// Bytes that are not what was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its content is damaged")]
pub(crate) struct Damaged;

#[derive(Serialize, Deserialize)]
enum PackTag {
    Same,
    Empty,
    False,
    True,
    Int,
    UInt,
    Float32,
    Float64,
    Text,
    List,
    Map,
    Message,
    /// One of the same form as before.
    SimilarMessage,
    Transforms,
}

/// Appends `item` to `bytes`.
pub(crate) fn put<T: Serialize + ?Sized>(bytes: &mut Vec<u8>, item: &T) {
    // Writing to memory fails only for what has no length, and no such thing is packed.
    drop(postcard::to_io(item, bytes));
}

/// Takes an item from the start of `bytes`.
#[inline]
pub(crate) fn take<'b, T: Deserialize<'b>>(bytes: &mut &'b [u8]) -> Result<T, Damaged> {
    let (item, rest) = postcard::take_from_bytes(bytes).map_err(|_| Damaged)?;
    *bytes = rest;
    Ok(item)
}

impl Value {
    /// Appends this value, and tells whether it is the same as `before`. Both are
    /// [stored](Self::stored).
    pub(crate) fn pack(&self, before: &Self, bytes: &mut Vec<u8>) -> bool {
        let start = bytes.len();
        let is_same = self.is_same(before) || self.pack_anew(before, bytes);
        if is_same {
            bytes.truncate(start);
            bytes.push(PackTag::Same as u8);
        }
        is_same
    }

    fn pack_anew(&self, before: &Self, bytes: &mut Vec<u8>) -> bool {
        match self {
            Self::Empty => put(bytes, &PackTag::Empty),
            Self::Bool(false) => put(bytes, &PackTag::False),
            Self::Bool(true) => put(bytes, &PackTag::True),
            Self::Int(number) => put(bytes, &(PackTag::Int, number.wrapping_sub(whole(before)))),
            Self::UInt(number) => put(bytes, &(PackTag::UInt, number)),
            Self::Float(number) if f64::from(*number as f32).to_bits() == number.to_bits() => {
                put(bytes, &(PackTag::Float32, *number as f32));
            }
            Self::Float(number) => put(bytes, &(PackTag::Float64, number)),
            Self::Text(text) => put(bytes, &(PackTag::Text, text)),
            Self::List(items) => {
                put(bytes, &PackTag::List);
                return pack_parts(items, parts_of(before), bytes)
                    && matches!(before, Self::List(_));
            }
            Self::Map(fields) => {
                put(bytes, &(PackTag::Map, fields.len()));
                let mut is_same = matches!(before, Self::Map(old) if old.keys().eq(fields.keys()));
                for (name, value) in &**fields {
                    put(bytes, name);
                    is_same &= value.pack(field_of(before, name), bytes);
                }
                return is_same;
            }
            Self::Message(_) => return self.pack_message(before, bytes),
        }
        false
    }

    fn pack_message(&self, before: &Self, bytes: &mut Vec<u8>) -> bool {
        let Some(message) = StoredMessage::in_value(self) else {
            let news =
                TransformBuffer::in_value(self).news_since(TransformBuffer::in_value(before));
            put(bytes, &(PackTag::Transforms, news));
            return false;
        };
        let is_similar =
            StoredMessage::in_value(before).is_some_and(|old| old.form == message.form);
        match is_similar {
            true => put(bytes, &PackTag::SimilarMessage),
            false => put(bytes, &(PackTag::Message, &message.form)),
        }
        pack_parts(&message.parts, parts_of(before), bytes) && is_similar
    }

    /// Takes a value that was packed after `before` from the start of `bytes`.
    pub(crate) fn unpack(bytes: &mut &[u8], before: &Self) -> Result<Self, Damaged> {
        unpack(bytes, before, 0)
    }
}

fn whole(value: &Value) -> i64 {
    if let Value::Int(number) = value { *number } else { 0 }
}

fn field_of<'v>(value: &'v Value, name: &str) -> &'v Value {
    let field = if let Value::Map(fields) = value { fields.get(name) } else { None };
    field.unwrap_or(&Value::Empty)
}

fn parts_of(value: &Value) -> &[Value] {
    match value {
        Value::List(items) => items,
        _ => StoredMessage::in_value(value).map_or(&[], |message| &message.parts),
    }
}

/// What the part after `done` is compared with: the one in its place before, or else its neighbour.
fn forerunner<'v>(done: &'v [Value], before: &'v [Value]) -> &'v Value {
    before.get(done.len()).or(done.last()).unwrap_or(&Value::Empty)
}

fn pack_parts(parts: &[Value], before: &[Value], bytes: &mut Vec<u8>) -> bool {
    put(bytes, &parts.len());
    let mut is_same = parts.len() == before.len();
    for (index, part) in parts.iter().enumerate() {
        is_same &= part.pack(forerunner(&parts[..index], before), bytes);
    }
    is_same
}

fn unpack(bytes: &mut &[u8], before: &Value, depth: usize) -> Result<Value, Damaged> {
    Ok(match take(bytes)? {
        _ if depth > MAX_DEPTH => return Err(Damaged),
        PackTag::Same => before.clone(),
        PackTag::Empty => Value::Empty,
        PackTag::False => Value::Bool(false),
        PackTag::True => Value::Bool(true),
        PackTag::Int => Value::Int(whole(before).wrapping_add(take(bytes)?)),
        PackTag::UInt => Value::UInt(take(bytes)?),
        PackTag::Float32 => Value::Float(take::<f32>(bytes)?.into()),
        PackTag::Float64 => Value::Float(take(bytes)?),
        PackTag::Text => take::<&str>(bytes)?.into(),
        PackTag::List => unpack_parts(bytes, before, depth)?.into(),
        PackTag::Map => {
            let mut fields = Map::new();
            for _ in 0..take::<usize>(bytes)? {
                let name: &str = take(bytes)?;
                fields.insert(name.to_owned(), unpack(bytes, field_of(before, name), depth + 1)?);
            }
            fields.into()
        }
        PackTag::Message => StoredMessage::value(take(bytes)?, unpack_parts(bytes, before, depth)?),
        PackTag::SimilarMessage => {
            let form = Arc::clone(&StoredMessage::in_value(before).ok_or(Damaged)?.form);
            StoredMessage::value(form, unpack_parts(bytes, before, depth)?)
        }
        PackTag::Transforms => {
            let buffer = TransformBuffer::in_value(before).with_news(take(bytes)?);
            Value::Message(Arc::new(buffer.ok_or(Damaged)?))
        }
    })
}

fn unpack_parts(bytes: &mut &[u8], before: &Value, depth: usize) -> Result<Vec<Value>, Damaged> {
    let count: usize = take(bytes)?;
    let before = parts_of(before);
    let mut parts = Vec::with_capacity(count.min(bytes.len()));
    for _ in 0..count {
        parts.push(unpack(bytes, forerunner(&parts, before), depth + 1)?);
    }
    Ok(parts)
}

/// For binary formats. JSON is [`Value::to_json`].
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        if !self.is_empty() {
            self.stored().pack(&Self::Empty, &mut bytes);
        }
        serializer.serialize_bytes(&bytes)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match <&[u8]>::deserialize(deserializer)? {
            [] => Ok(Self::Empty),
            mut bytes => Self::unpack(&mut bytes, &Self::Empty).map_err(D::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::super::{FormKind, MessageForm};
    use super::*;

    fn values() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            Just(Value::Empty),
            any::<bool>().prop_map(Value::from),
            prop_oneof![any::<i64>(), 0..2_i64].prop_map(Value::from),
            any::<u64>().prop_map(Value::from),
            any::<u64>().prop_map(|bits| f64::from_bits(bits).into()),
            any::<f32>().prop_map(|number| f64::from(number).into()),
            "[aé]{0,2}".prop_map(Value::from),
        ];
        scalar.prop_recursive(3, 20, 3, |part| {
            let message = |(parts, type_name): (Vec<Value>, String)| {
                StoredMessage::value(
                    Arc::new(MessageForm { type_name, kind: FormKind::List }),
                    parts,
                )
            };
            prop_oneof![
                vec(part.clone(), 0..3).prop_map(Value::from),
                vec(("[ab]", part.clone()), 0..3).prop_map(|fields| Map::from_iter(fields).into()),
                (vec(part, 0..3), "[ab]").prop_map(message),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(15),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_value_comes_back_whatever_came_before(value in values(), before in values()) {
            for before in [before, value.stored()] {
                let mut bytes = Vec::new();
                value.pack(&before, &mut bytes);
                let mut rest = &bytes[..];
                let unpacked = Value::unpack(&mut rest, &before).unwrap();
                prop_assert_eq!(format!("{unpacked:?}"), format!("{value:?}"));
                prop_assert!(rest.is_empty());
            }
        }

        #[test]
        fn any_bytes_give_a_value_or_an_error(bytes in vec(0..16_u8, 0..40), before in values()) {
            if let Ok(value) = Value::unpack(&mut &bytes[..], &before) {
                prop_assert_eq!(value.summary(), value.stored().summary());
            }
        }
    }

    #[test]
    fn endless_nesting_is_refused() {
        let bytes = [PackTag::List as u8, 1].repeat(100_000);
        assert_eq!(Value::unpack(&mut &bytes[..], &Value::Empty), Err(Damaged));
    }
}
