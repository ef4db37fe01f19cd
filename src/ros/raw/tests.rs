//! Builds, reads and copies every type of field. These tests also run under valgrind, which
//! shows that nothing leaks or is freed twice.

mod transport;

use serde_json::{Value as Json, json};

use super::layout::{ElementType, MemberForm};
use super::place::Place;
use super::{MessageSupport, RawMessage};
use crate::base::interface::{Length, Sort, Type, TypeName};
use crate::base::value::FieldSet;
use crate::base::{Peek, Step, Value};

const TYPES: [&str; 10] = [
    "Arrays",
    "BasicTypes",
    "BoundedPlainSequences",
    "BoundedSequences",
    "Builtins",
    "Empty",
    "MultiNested",
    "Strings",
    "UnboundedSequences",
    "WStrings",
];

fn support(name: &str) -> MessageSupport {
    let name = TypeName::parse(&format!("test_msgs/{name}"), Sort::Message).unwrap();
    MessageSupport::load(&name, "").unwrap()
}

fn build(support: &MessageSupport, value: &Value) -> Value {
    let fitted = Type::Message(support.description()).fit(value, 0).unwrap();
    RawMessage::build(support, &fitted).unwrap().into_value()
}

/// A value in which neighbouring fields differ, and integers are at the edge of their range.
fn filled(of: &Type, count: &mut u32) -> Json {
    *count += 1;
    let small = *count % 100;
    match of {
        Type::Bool => json!(small.is_multiple_of(2)),
        Type::Integer { signed: true, bits } => json!((i64::MIN >> (64 - bits)) + i64::from(small)),
        Type::Integer { bits, .. } => json!((u64::MAX >> (64 - bits)) - u64::from(small)),
        Type::Float { .. } => json!(f64::from(small) + 0.5),
        Type::Text { .. } => json!(format!("é𝄞{small}")),
        Type::Message(message) => {
            message.fields.iter().map(|(name, of)| (name.clone(), filled(of, count))).collect()
        }
        Type::List(element, Length::Exactly(len)) => {
            (0..*len).map(|_| filled(element, count)).collect()
        }
        Type::List(element, _) => (0..small % 3).map(|_| filled(element, count)).collect(),
    }
}

#[test]
fn a_message_is_stored_alike_whatever_was_stored_before_it() {
    for name in TYPES {
        let support = support(name);
        let of = Type::Message(support.description());
        let messages =
            [0, 1, 2].map(|mut count| build(&support, &(&filled(&of, &mut count)).into()));
        let mut some = FieldSet::NONE;
        for (name, _) in support.description().fields.iter().step_by(2) {
            some.add(&[Step::field(name)]);
        }
        for fields in [&some, &FieldSet::WHOLE] {
            let mut last = Value::Empty;
            for message in messages.iter().chain(&messages) {
                last = message.stored_like(fields, &last);
                assert_eq!(last, message.trimmed(fields).stored(), "{name}");
            }
        }
        assert_eq!(messages[0].stored().to_json(), messages[0].to_json(), "{name}");
    }
}

#[test]
fn every_type_reads_back_what_was_written_also_through_a_copy() {
    for name in TYPES {
        let support = support(name);
        let expected = filled(&Type::Message(support.description()), &mut 0);
        let original = build(&support, &(&expected).into());
        let copy = build(&support, &original);
        assert_eq!(copy, original, "{name}");
        drop(original);
        assert_eq!(copy.to_json(), expected, "{name}");
    }
}

#[test]
fn fields_left_out_keep_their_defaults() {
    let message = build(&support("Defaults"), &(&json!({"int8_value": 1})).into());
    assert_eq!(message.peek(&[Step::field("int8_value")]), Ok(Peek::Int(1)));
    assert_eq!(message.peek(&[Step::field("int16_value")]), Ok(Peek::Int(-1000)));
}

#[test]
fn a_field_is_found_only_by_its_very_name() {
    let name = TypeName::parse("nav_msgs/Odometry", Sort::Message).unwrap();
    let support = MessageSupport::load(&name, "").unwrap();
    let message = build(&support, &(&filled(&Type::Message(support.description()), &mut 0)).into());
    for path in
        ["child_frame_id", "header.stamp.sec", "twist.twist.angular.z", "pose.covariance[3]"]
    {
        let steps = Step::parse_path(path).unwrap();
        assert_eq!(message.peek(&steps), Ok(message.get(&steps).unwrap().shallow()));
        for (position, _) in path.match_indices(char::is_alphabetic) {
            let wrong = format!("{}Q{}", &path[..position], &path[position + 1..]);
            assert!(message.peek(&Step::parse_path(&wrong).unwrap()).is_err(), "{wrong}");
        }
    }
}

#[test]
fn a_part_keeps_its_message_alive() {
    let fields = json!({"basic_types_values": [{}, {"float32_value": 2.5}]});
    let message = build(&support("UnboundedSequences"), &(&fields).into());
    let part = message.get(&Step::parse_path("basic_types_values[-1]").unwrap()).unwrap();
    drop(message);
    assert_eq!(part.peek(&[Step::field("float32_value")]), Ok(Peek::Float(2.5)));
}

#[test]
fn messages_that_differ_deep_inside_are_not_equal() {
    let with = |text: &str| {
        let fields = json!({"unbounded_sequence_of_arrays": [{"string_values": ["a", "b", text]}]});
        build(&support("MultiNested"), &(&fields).into())
    };
    assert_eq!(with("c"), with("c"));
    assert_ne!(with("c"), with("d"));
}

#[test]
fn a_value_of_the_wrong_shape_is_refused_without_harm() {
    for wrong in [json!({"string_values": ["a"]}), json!({"int8_values": 1}), json!([1]), json!(1)]
    {
        assert!(RawMessage::build(&support("Arrays"), &(&wrong).into()).is_err());
    }
}

#[test]
fn a_byte_that_is_not_utf_8_is_replaced_and_the_text_goes_on() {
    let fields =
        json!({"unbounded_sequence_of_arrays": [{"string_values": ["a", "go? away", "c"]}]});
    let path = Step::parse_path("unbounded_sequence_of_arrays[0].string_values[1]").unwrap();
    let mut message = RawMessage::build(&support("MultiNested"), &(&fields).into()).unwrap();
    let form = MemberForm::One(ElementType::Message(message.layout));
    // SAFETY: The message is built, and a `string` starts with the address of its bytes.
    unsafe {
        let text = Place::new(message.words.as_mut_ptr().cast(), form).at(&path).unwrap();
        text.address.cast::<*mut u8>().read().add(2).write(0xff);
    }
    assert_eq!(message.into_value().peek(&path), Ok(Peek::Text("go� away")));
}

#[test]
fn a_zeroed_struct_is_an_empty_message() {
    let layout = support("MultiNested").layout;
    // SAFETY: A zeroed struct, as the middleware is given, owns nothing.
    let message = unsafe { RawMessage::adopt(layout, &vec![0; layout.size]) }.into_value();
    let text = Step::parse_path("array_of_arrays[0].string_values[0]").unwrap();
    assert_eq!(message.peek(&text), Ok(Peek::Text("")));
}
