//! Reads ROS messages from CDR, the form that they have on the wire and in bags.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::interface::{Length, MessageType, Type};
use crate::base::value::{FormKind, MessageForm, StoredMessage};
use crate::base::{Message, PathError, Peek, Step, Value};

const HEADER_BYTES: usize = 4;
/// How many values a message may have, besides the elements of lists of numbers.
const MAX_VALUES: usize = 4_000_000;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum CdrError {
    #[error("it is not plain CDR")]
    Encoding,
    #[error("it does not fit its type")]
    Misfit,
    #[error("it has more parts than the limit of {MAX_VALUES}")]
    TooLarge,
}

/// Reads the messages of one type.
pub(super) struct CdrDecoder {
    of: Type,
    /// By the address of their type, which `of` keeps in place.
    forms: FxHashMap<usize, Arc<MessageForm>>,
}

impl CdrDecoder {
    pub fn new(of: Arc<MessageType>) -> Self {
        Self { of: Type::Message(of), forms: FxHashMap::default() }
    }

    pub fn decode(&mut self, bytes: &[u8]) -> Result<Value, CdrError> {
        let Some(([0, order @ (0 | 1), ..], body)) = bytes.split_first_chunk::<HEADER_BYTES>()
        else {
            return Err(CdrError::Encoding);
        };
        let mut read = |wide_unit| {
            let is_big_endian = *order == 0;
            let forms = &mut self.forms;
            let mut cursor = CdrCursor { body, at: 0, is_big_endian, wide_unit, values: 0, forms };
            // Any number of bytes may be left: Fast DDS serialises into a buffer of a guessed size.
            cursor.value(&self.of)
        };
        // Middlewares differ in the size of a wide character, and a bag does not say which it was.
        read(4).or_else(|_| read(2))
    }
}

struct CdrCursor<'c> {
    body: &'c [u8],
    at: usize,
    is_big_endian: bool,
    wide_unit: usize,
    values: usize,
    forms: &'c mut FxHashMap<usize, Arc<MessageForm>>,
}

impl<'c> CdrCursor<'c> {
    /// The bytes of `count` things of `size`, to which they are aligned.
    fn take(&mut self, count: usize, size: usize) -> Result<&'c [u8], CdrError> {
        let start = if count == 0 { self.at } else { self.at.next_multiple_of(size) };
        let bytes = self.body.get(start..).and_then(|rest| rest.get(..count.checked_mul(size)?));
        let bytes = bytes.ok_or(CdrError::Misfit)?;
        self.at = start + bytes.len();
        Ok(bytes)
    }

    fn count(&mut self) -> Result<usize, CdrError> {
        Ok(word(self.take(1, 4)?, self.is_big_endian) as usize)
    }

    fn value(&mut self, of: &Type) -> Result<Value, CdrError> {
        self.values += 1;
        match of {
            _ if self.values > MAX_VALUES => Err(CdrError::TooLarge),
            Type::Text { wide: false, .. } => {
                let count = self.count()?;
                let bytes = self.take(count, 1)?;
                Ok((&*String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap_or(bytes))).into())
            }
            Type::Text { wide: true, .. } => {
                let count = self.count()?;
                let units = self.take(count, self.wide_unit)?.chunks(self.wide_unit);
                let units = units.map(|unit| u16::try_from(word(unit, self.is_big_endian)));
                let units: Vec<_> =
                    units.collect::<Result<_, _>>().map_err(|_| CdrError::Misfit)?;
                Ok(String::from_utf16_lossy(&units).into())
            }
            Type::Message(message) => {
                self.take(usize::from(message.fields.is_empty()), 1)?;
                let fields = message.fields.iter().map(|(_, of)| self.value(of));
                let fields: Vec<_> = fields.collect::<Result<_, _>>()?;
                Ok(StoredMessage::value(self.form(of), fields))
            }
            Type::List(element, length) => self.list(of, element, *length),
            _ => {
                let bytes = self.take(1, size_of_number(of))?;
                Ok(number(of, bytes, self.is_big_endian).to_scalar().unwrap_or_default())
            }
        }
    }

    fn list(&mut self, of: &Type, element: &Type, length: Length) -> Result<Value, CdrError> {
        let count = if let Length::Exactly(count) = length { count } else { self.count()? };
        if let Type::Bool | Type::Integer { .. } | Type::Float { .. } = element {
            let bytes = self.take(count, size_of_number(element))?.into();
            let list = CdrNumbers { of: element.clone(), bytes, is_big_endian: self.is_big_endian };
            return Ok(Value::Message(Arc::new(list)));
        }
        let elements: Vec<_> = (0..count).map(|_| self.value(element)).collect::<Result<_, _>>()?;
        Ok(StoredMessage::value(self.form(of), elements))
    }

    fn form(&mut self, of: &Type) -> Arc<MessageForm> {
        let form = self.forms.entry(std::ptr::from_ref(of).addr()).or_insert_with(|| {
            let (type_name, kind) = match of {
                Type::Message(message) => {
                    let names =
                        message.fields.iter().map(|(name, _)| name.as_str().into()).collect();
                    (message.name.clone(), FormKind::Fields { names, is_partial: false })
                }
                Type::List(element, _) => (format!("{element}[]"), FormKind::List),
                _ => (of.to_string(), FormKind::List),
            };
            Arc::new(MessageForm { type_name, kind })
        });
        Arc::clone(form)
    }
}

fn size_of_number(of: &Type) -> usize {
    match of {
        Type::Integer { bits, .. } | Type::Float { bits } => *bits as usize / 8,
        _ => 1,
    }
}

fn word(bytes: &[u8], is_big_endian: bool) -> u64 {
    let append = |word: u64, byte: &u8| word << 8 | u64::from(*byte);
    if is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
}

fn number(of: &Type, bytes: &[u8], is_big_endian: bool) -> Peek<'static> {
    let word = word(bytes, is_big_endian);
    match *of {
        Type::Float { bits: 32 } => Peek::Float(f32::from_bits(word as u32).into()),
        Type::Float { .. } => Peek::Float(f64::from_bits(word)),
        Type::Integer { signed: true, bits } => {
            Peek::Int((word << (64 - bits)).cast_signed() >> (64 - bits))
        }
        Type::Integer { .. } => i64::try_from(word).map_or(Peek::UInt(word), Peek::Int),
        _ => Peek::Bool(word != 0),
    }
}

/// A list of numbers, which stay bytes until they are read.
#[derive(Clone, Debug)]
struct CdrNumbers {
    of: Type,
    bytes: Arc<[u8]>,
    is_big_endian: bool,
}

impl Message for CdrNumbers {
    fn peek(&self, path: &[Step]) -> Result<Peek<'_>, PathError> {
        let size = size_of_number(&self.of);
        let len = self.bytes.len() / size;
        match path {
            [] => Ok(Peek::List { len }),
            [Step::Index(index)] => {
                let bytes = &self.bytes[Step::position(*index, len)? * size..][..size];
                Ok(number(&self.of, bytes, self.is_big_endian))
            }
            [Step::Index(_), step, ..] | [step, ..] => Err(PathError::at(step)),
        }
    }

    fn get(&self, path: &[Step]) -> Result<Value, PathError> {
        Ok(self.peek(path)?.to_scalar().unwrap_or_else(|| Value::Message(Arc::new(self.clone()))))
    }

    fn each_number(&self, path: &[Step], visit: &mut dyn FnMut(f64)) -> Result<(), PathError> {
        if !path.is_empty() {
            return Err(PathError::NotAList);
        }
        for bytes in self.bytes.chunks(size_of_number(&self.of)) {
            visit(number(&self.of, bytes, self.is_big_endian).as_f64().unwrap_or(f64::NAN));
        }
        Ok(())
    }

    fn field_names(&self) -> Vec<&str> {
        Vec::new()
    }

    fn type_name(&self) -> String {
        format!("{}[]", self.of)
    }

    fn equals(&self, other: &dyn Message) -> bool {
        (other as &dyn Any)
            .downcast_ref::<Self>()
            .is_some_and(|other| self.bytes == other.bytes && self.type_name() == other.type_name())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::super::definition;
    use super::*;

    fn decode(definition: &str, bytes: &[u8]) -> Result<serde_json::Value, CdrError> {
        let of = definition::parse("a/A", "ros2msg", definition).unwrap();
        CdrDecoder::new(of).decode(bytes).map(|message| message.to_json())
    }

    #[test]
    fn either_byte_order_and_either_wide_character_are_read() {
        let definition = "int8 a\nint16[] b\nwstring c";
        let expected = Ok(json!({"a": -1, "b": [-2], "c": "éa"}));
        let little =
            [0, 1, 0, 0, 255, 0, 0, 0, 1, 0, 0, 0, 254, 255, 0, 0, 2, 0, 0, 0, 233, 0, 97, 0];
        assert_eq!(decode(definition, &little), expected);
        let big = [0, 0, 0, 0, 255, 0, 0, 0, 0, 0, 0, 1, 255, 254, 0, 0, 0, 0, 0, 2];
        assert_eq!(
            decode(definition, &[&big[..], &[0, 0, 0, 233, 0, 0, 0, 97]].concat()),
            expected
        );
    }

    #[test]
    fn a_count_that_the_bytes_cannot_hold_is_refused() {
        let bytes = [0, 1, 0, 0, 255, 255, 255, 255];
        for definition in ["float64[] x", "string x", "B[] x\nMSG: a/B"] {
            assert_eq!(decode(definition, &bytes), Err(CdrError::Misfit));
        }
        assert_eq!(decode("int8 x", &[0, 7, 0, 0, 1]), Err(CdrError::Encoding));
    }

    const WORDS: &[&str] = &[
        "int8 a\n",
        "uint64[] b\n",
        "float32[2] c\n",
        "string<=2 d\n",
        "wstring[] e\n",
        "B[] f\n",
        "bool g\n",
        "MSG: a/B\n",
        "int8 K=1\n",
        "[",
        "]",
        "<=",
        "=",
        "#",
        " ",
        "é",
        "\n",
        "struct A {\n",
        "module a {\nmodule msg {\n",
        "};\n",
        "sequence<octet, 2> h;\n",
        "typedef float x[2];\n",
        "x y;\n",
    ];

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(15),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn any_definition_and_any_bytes_give_a_message_or_an_error(
            words in vec(select(WORDS), 0..8),
            body in vec(select(&[0, 0, 0, 0, 1, 2, 255][..]), 0..24),
        ) {
            for encoding in ["ros2msg", "ros2idl"] {
                let Ok(of) = definition::parse("a/A", encoding, &words.concat()) else { continue };
                if let Ok(message) = CdrDecoder::new(of).decode(&[&[0, 1, 0, 0], &body[..]].concat()) {
                    prop_assert_eq!(message.to_json(), message.stored().to_json());
                }
            }
        }
    }
}
