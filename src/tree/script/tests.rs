//! What the language has beyond BehaviorTree.CPP's, whose rules the conformance cases cover.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{Dialect, Script};
use crate::base::{Time, Value};
use crate::tree::Blackboard;

fn compile(text: &str, dialect: Dialect) -> Result<(Script, Blackboard), String> {
    let values = json!({
        "i": 3, "d": 1.5, "yes": true, "text": "héllo", "spelt": "2.5", "big": 9007199254740993_i64,
        "list": [4, -1.5, 2], "empty": [], "pose": {"x": 3, "y": 4, "tags": ["a", "b"]},
    });
    let mut blackboard = Blackboard::new();
    let values = Value::from(&values);
    let with_nan = [("nan", f64::NAN.into()), ("scan", vec![f64::NAN.into(), 2.0.into()].into())];
    for (key, value) in values.fields().into_iter().chain(with_nan) {
        let slot = blackboard.ensure_root_slot(key);
        blackboard.initialize(slot, value);
    }
    let script =
        Script::compile(text, dialect, &mut |it| blackboard.ensure_root_slot(it.root).into());
    Ok((script.map_err(|error| error.message)?, blackboard))
}

fn value(text: &str) -> Result<String, String> {
    let (script, blackboard) = compile(text, Dialect::Tree)?;
    let value = script.value(&blackboard, Time::from_secs(2.0));
    value.map(|value| value.to_string()).map_err(|error| error.to_string())
}

fn decide(text: &str) -> Option<bool> {
    let (script, blackboard) = compile(text, Dialect::Manifest).unwrap();
    script.decide(&blackboard, Time::ZERO).unwrap()
}

#[test]
fn paths_and_functions() {
    for (text, expected) in [
        ("pose.x", "3"),
        ("pose.tags[1]", "b"),
        ("list[-1]", "2"),
        ("list[i - 2]", "-1.5"),
        ("min(list)", "-1.5"),
        ("max(list, 7, d)", "7.0"),
        ("min(scan)", "2.0"),
        ("max(empty)", "NaN"),
        ("abs(-d)", "1.5"),
        ("hypot(pose.x, pose.y)", "5.0"),
        ("len(list) .. '/' .. len(text) .. '/' .. len(pose)", "3/5/3"),
        ("age(i)", "2.0"),
        ("age(never)", "inf"),
        ("big == 9007199254740992", "0.0"),
    ] {
        assert_eq!(value(text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn errors_name_their_cause() {
    for (text, expected) in [
        ("pose.z", "cannot read `pose.z`: there is no field `z`"),
        ("list[3]", "cannot read `list[3]`: index 3 is outside a list of 3"),
        ("list[d]", "expected a whole number, but found 1.5"),
        ("min(pose.tags)", "the value is not a list of numbers"),
        ("spelt * 2", "expected a number, but found '2.5'"),
        ("never + 1", "`never` has no value"),
        ("sqrt(4)", "there is no function `sqrt`"),
        ("abs(1, 2)", "`abs` takes one argument"),
        ("pose.x = 1", "only a whole blackboard entry can be assigned to"),
        ("'open", "this text has no closing `'`"),
        ("(1", "expected `)` at the end of the script"),
    ] {
        assert_eq!(value(text).unwrap_err(), expected);
    }
}

#[test]
fn in_a_manifest_what_depends_on_nan_or_a_missing_element_is_unknown() {
    for text in ["nan < 1", "!(nan < 1)", "nan != 1", "list[9] > 0", "min(empty) < 1", "yes && nan"]
    {
        assert_eq!(decide(text), None, "{text}");
    }
    assert_eq!(decide("nan < 1 || yes"), Some(true));
    assert_eq!(decide("nan < 1 && !yes"), Some(false));
}

#[test]
fn a_manifest_takes_any_number_as_a_truth_and_cannot_assign() {
    assert_eq!(decide("i && -d && spelt * 2 == 5"), Some(true));
    let error = compile("i = 3", Dialect::Manifest).unwrap_err();
    assert_eq!(error, "an expression in a manifest cannot assign");
}

#[test]
fn the_first_alternative_that_holds_is_the_whole_reason() {
    for (text, expected) in [
        ("i == 1 || i == 3 || yes", "i = 3 == 3"),
        ("(i == 1 || yes) || d > 1", "(i = 3, not == 1 || yes = true)"),
        ("i == 1 || d > 1 && yes", "d = 1.5 > 1 && yes = true"),
        ("i == 1 || d > 2", "i = 3, not == 1 || d = 1.5, not > 2"),
        ("yes || 0 ? 1 : 0", "yes = true || 0 ? 1 : 0"),
    ] {
        let (script, blackboard) = compile(text, Dialect::Tree).unwrap();
        assert_eq!(script.explain(&blackboard, Time::ZERO), expected);
    }
}

fn expression() -> impl Strategy<Value = String> {
    let words = |text: &'static str| select(text.split(' ').collect::<Vec<_>>());
    let operand = words("i d yes nan big spelt never pose.x list[1] 0 1 2 0.5 1e999 3000000000");
    operand.prop_map(String::from).prop_recursive(3, 12, 2, move |inner| {
        let sign = words("+ - * / && || == != < > <= >=");
        prop_oneof![
            (words("- ! abs"), inner.clone()).prop_map(|(sign, it)| format!("{sign}({it})")),
            (sign, vec(inner, 2)).prop_map(|(sign, sides)| format!("({})", sides.join(sign))),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_short_way_agrees_with_the_evaluator(
        text in expression(),
        target in select(vec!["i =", "i +=", "d :=", "d /=", "yes =", "big -="]),
    ) {
        let now = Time::ZERO;
        for dialect in [Dialect::Tree, Dialect::Manifest] {
            let (script, blackboard) = compile(&text, dialect).unwrap();
            if let Some(truth) = script.decide_quickly(&blackboard) {
                prop_assert_eq!(script.decide(&blackboard, now).ok(), Some(Some(truth)));
            }
        }
        let [short, in_full] = [Script::run, Script::run_in_full].map(|run| {
            let (script, mut blackboard) = compile(&format!("{target} {text}"), Dialect::Tree).unwrap();
            let result = run(&script, &mut blackboard, now);
            (result.is_ok(), blackboard.entries().map(|it| it.value.clone()).collect::<Vec<_>>())
        });
        prop_assert_eq!(short, in_full);
    }
}
