//! What the language has beyond BehaviorTree.CPP's, whose rules the conformance cases cover.

use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::eval::Store;
use super::{Dialect, Script, SyntaxError};
use crate::base::{Time, Value};
use crate::tree::script::{Fact, Name, Names};
use crate::tree::{Blackboard, Input, Slot};

impl Names for Blackboard {
    fn resolve(&mut self, name: Name) -> Input {
        self.ensure_root_slot(name.root).into()
    }

    fn fact(&mut self, fact: Fact, _: Range<usize>) -> Result<Option<Slot>, SyntaxError> {
        Ok(Some(self.ensure_root_slot(&fact.to_string())))
    }

    fn is_key(&self, name: &str) -> bool {
        self.root_slot(name).is_some()
    }
}

fn compile(text: &str, dialect: Dialect) -> Result<(Script, Blackboard), SyntaxError> {
    let values = json!({
        "i": 3, "d": 1.5, "yes": true, "text": "héllo", "spelt": "2.5", "big": 9007199254740993_i64,
        "list": [4, -1.5, 2], "empty": [], "pose": {"x": 3, "y": 4, "tags": ["a", "b"]},
        "lists": {"some": [1, -1.5, true, 3000000000_i64], "none": []},
    });
    let mut blackboard = Blackboard::new();
    let values = Value::from(&values);
    let with_nan = [("nan", f64::NAN.into()), ("scan", vec![f64::NAN.into(), 2.0.into()].into())];
    for (key, value) in values.fields().into_iter().chain(with_nan) {
        let slot = blackboard.ensure_root_slot(key);
        blackboard.initialize(slot, value);
    }
    Ok((Script::compile(text, dialect, &mut blackboard)?, blackboard))
}

fn value(text: &str) -> Result<String, Box<dyn std::error::Error>> {
    let (script, mut blackboard) = compile(text, Dialect::Tree)?;
    let mut evaluator = script.evaluator(Store::Writable(&mut blackboard), Time::from_secs(2.0));
    Ok(evaluator.value(&script.body)?.to_string())
}

#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(value(text).unwrap_or_else(|error| error.to_string()), *expected, "{text}");
    }
}

fn decide(text: &str) -> Option<bool> {
    let (script, blackboard) = compile(text, Dialect::Manifest).unwrap();
    script.decide(&blackboard, Time::ZERO).unwrap()
}

#[test]
fn lists_are_made_from_lists() {
    assert_values(&[
        ("[x * 2 for x in list if x > 0]", "[8.0,4.0]"),
        ("[[i + j for j in range(i)] for i in range(3)][2]", "[2.0,3.0]"),
        ("[list for list in slice(list, 1)]", "[-1.5,2]"),
        ("slice(list, -2, 99)", "[-1.5,2]"),
        ("slice(list, 2, 1)", "[]"),
        ("concat(empty, list, [i])", "[4,-1.5,2,3]"),
        ("numbers('104; 105;')", "[104,105]"),
        ("mean(list)", "1.5"),
        ("with(pose, 'x', 7, 'z', 1).x + pose.x", "10.0"),
        ("key('po' .. 'se').y", "4"),
        ("[x for x of list]", "expected `in` here"),
        ("range(1e18)", "the lists outgrew the limit of 1000000 items"),
        (
            "[[0 for y in range(9999) if false] for x in range(9999)]",
            "the lists outgrew the limit of 1000000 items",
        ),
    ]);
}

#[test]
fn what_has_no_value_can_be_given_one() {
    assert_values(&[
        ("[default(unset, 1), default(pose.z, 2), default(nan, 3), default(d, 4)]", "[1,2,3,1.5]"),
        ("[known(list[3]), known(list[2])]", "[0.0,1.0]"),
        ("[same(list, [4, -1.5, 2]), same(pose, 0)]", "[1.0,0.0]"),
    ]);
}

#[test]
fn paths_are_measured_from_above() {
    let square = "way := [[0, 0, 9], [3, 0], [3, 4], [0, 4], [0, 0]]";
    let cases = [
        ("[path_length(way), path_length(way, 2), path_length(empty)]", "[14.0,7.0,0.0]"),
        (
            "[nearest(way, [0, 1]), nearest(way, [0, 1], -1, 0), nearest(way, [0, 1], 1, 3)]",
            "[0,4,3]",
        ),
        (
            "[along(way, 0, 6.9), along(way, 0, 7), along(way, 3, -3), along(way, 1, 99)]",
            "[1,2,2,4]",
        ),
        ("nearest([pose(0, 0, 3), pose(1, 0, 0)], pose(0, 0, 0), 0, 1, 1)", "1"),
        ("distance_xy(way[0], [3, 4, 0])", "5.0"),
        ("path_length('0;map;0;map;0;0;0;0;0;0;1;0;map;3;4;0;0;0;0;1')", "5.0"),
        ("seconds(poses('1500000000;map;3;4;0;0;0;0;1')[0])", "1.5"),
        ("frame(pose(0, 0, 0, 'map')) .. header('0;odom').frame_id .. frame(pose)", "mapodom"),
    ];
    for (code, expected) in cases {
        assert_values(&[(&format!("{square}; {code}"), expected)]);
    }
}

#[test]
fn paths_and_functions() {
    assert_values(&[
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
    ]);
}

#[test]
fn arithmetic_and_text() {
    assert_values(&[
        ("text(sin(pi / 6) + cos(pi) + tan(pi / 4), 3)", "0.500"),
        ("atan2(1, -1) == 3 * pi / 4", "1.0"),
        ("[sqrt (16), floor(-d), ceil(d), round(2.5), clamp(i, 0, 2)]", "[4.0,-2.0,2.0,3.0,2.0]"),
        ("[7 % 3, -1 % 3, 5.5 % -2, -6 % 3, 1 + 7 % 4 * 2]", "[1.0,2.0,-0.5,0.0,7.0]"),
        ("1 % 0", "NaN"),
        ("text(i * 2) .. text(d) .. text(yes) .. text(list)", "61.5true[4,-1.5,2]"),
        ("text(1700000000.25)", "1700000000.25"),
        ("kind(i) .. kind(d) .. kind(list)", "integerdoublelist"),
        (r#""it's" == 'it' + "'s""#, "1.0"),
    ]);
}

#[test]
fn a_key_keeps_its_name() {
    assert_values(&[
        ("pi := 3; pi * 2", "6.0"),
        ("sin := 2; sin(0) + sin", "2.0"),
        ("copy := text (i + 1)", "4.0"),
        ("pose.x + pose(1, 2, 0).position.y", "5.0"),
    ]);
}

#[test]
fn lists_and_maps() {
    assert_values(&[
        ("[]", "[]"),
        ("[i, [d, 'a'], -1,][1][-1]", "a"),
        ("append(append(empty, 1), pose.tags)", r#"[1,["a","b"]]"#),
        ("key := 'y'; pose[key] + pose['x']", "7.0"),
        (
            "[has(pose, 'x'), has(pose, 'z'), has(list, 2.0), has(list, 'a'), has(text, 'll')]",
            "[true,false,true,false,true]",
        ),
        (
            "pose.x += 2; pose.tags[i - 3] = 'c'; pose.y = d; pose",
            r#"{"x":5,"y":1.5,"tags":["c","b"]}"#,
        ),
        ("before := pose; pose.x = 9; before.x", "3"),
        ("seen.dock.count := 1; seen[i] := 2; seen", r#"{"dock":{"count":1},"3":2}"#),
    ]);
}

#[test]
fn no_script_builds_a_value_without_bounds() {
    let repeated =
        |step: &str, times| format!("a := [1]; m.x := 1; s := 'x'; {}", step.repeat(times));
    assert_values(&[
        (&repeated("a = [a];", 70), "the value is nested deeper than the limit of 64"),
        (&repeated("m.x = m;", 70), "the value is nested deeper than the limit of 64"),
        (&repeated("a = append(a, a);", 40), "the value has more parts than the limit of 100000"),
        (
            &(repeated("s += s;", 20) + &"a = append(a, s);".repeat(70)),
            "the value outgrew the limit of 64 MiB",
        ),
    ]);
}

#[test]
fn poses_of_every_shape() {
    assert_values(&[
        ("text(yaw(quaternion(3 * pi / 2)), 4)", "-1.5708"),
        ("yaw(pose(1, 2, 0.5, 'map')) == 0.5 && yaw(pose(1, 2, 0.5)) == 0.5", "1.0"),
        ("odom.pose.pose := pose(6, 8, 1); distance(odom, pose)", "5.0"),
        ("distance([0, 0, 0], [2, 3, 6]) .. '/' .. distance([0, 0], [3, 4, 9])", "7.000000/5.000000"),
        ("distance('0;map;3;4;0;0;0;0;1', pose(0, 0, 0, '/map'))", "5.0"),
        ("pose(1, 2, 0, 'map').header", r#"{"stamp":{"sec":0,"nanosec":0},"frame_id":"map"}"#),
        ("transform(pose(1, 2, 0, 'map'), 'map').pose.position.y", "2.0"),
        (
            "u := [[0, 0], [6, 0], [6, 6], [4, 6], [4, 2], [2, 2], [2, 6], [0, 6]];
             [inside([1, 2], u), inside(pose, u), inside([6, 3], u), inside([-1, 2], u), inside(pose, [])]",
            "[true,false,true,false,false]",
        ),
        ("zone.polygon.points := [[0, 0], [0, 9], [9, 0]]; inside(pose, zone)", "true"),
    ]);
}

#[test]
fn errors_name_their_cause() {
    assert_values(&[
        ("pose.z", "cannot read `pose.z`: there is no field `z`"),
        ("list[3]", "cannot read `list[3]`: index 3 is outside a list of 3"),
        ("list[d]", "expected a whole number, but found 1.5"),
        ("min(pose.tags)", "the value is not a list of numbers"),
        ("spelt * 2", "expected a number, but found '2.5'"),
        ("never + 1", "`never` has no value"),
        ("log(4)", "there is no function `log`"),
        ("clamp(1, 2)", "`clamp` takes 3 arguments"),
        ("clamp(1, 3, 2)", "`clamp` has 3 as low, and 2 as high"),
        ("append(i, 1)", "expected a list, but found 3"),
        ("yaw(pose)", "`yaw` needs a quaternion or a pose, not a point"),
        ("distance(i, pose)", "expected a point or a pose, but found 3"),
        (
            "distance(pose(0, 0, 0, 'a'), pose(0, 0, 0, 'b'))",
            "one place is in the frame `a` and the other in `b`; use `transform`",
        ),
        ("transform(pose, 'map')", "`transform` needs a pose that has a `header.frame_id`"),
        ("pose.z = 1", "cannot assign to `pose.z`: there is no field `z`; `:=` creates one"),
        ("list[3] := 1", "cannot assign to `list[3]`: index 3 is outside a list of 3"),
        ("abs(1, 2)", "`abs` takes one argument"),
        ("i + 1 = 1", "only a blackboard entry or a part of one can be assigned to"),
        ("'open", "this text has no closing `'`"),
        ("(1", "expected `)` at the end of the script"),
    ]);
}

#[test]
fn in_a_manifest_what_depends_on_nan_or_a_missing_element_is_unknown() {
    for text in [
        "nan < 1",
        "!(nan < 1)",
        "nan != 1",
        "list[9] > 0",
        "min(empty) < 1",
        "yes && nan",
        "pose[text] > 0",
        "distance(list[9], pose) < 1",
        "!inside([nan, 0], [pose])",
        "yaw(transform(pose(0, 0, 0, 'a'), 'b')) < 1",
    ] {
        assert_eq!(decide(text), None, "{text}");
    }
    assert_eq!(decide("nan < 1 || yes"), Some(true));
    assert_eq!(decide("nan < 1 && !yes"), Some(false));
}

#[test]
fn a_manifest_takes_any_number_as_a_truth_and_cannot_assign() {
    assert_eq!(decide("i && -d && spelt * 2 == 5"), Some(true));
    let error = compile("i = 3", Dialect::Manifest).unwrap_err();
    assert_eq!(error.message, "an expression in a manifest cannot assign");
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
    let operand = words(
        "i d yes nan big pi spelt never pose.x list[1] 0 1 2 0.5 1e999 3000000000 \
         min(lists.some) max(lists.some) min(lists.none) max(pose.tags) min(pose.x)",
    );
    operand.prop_map(String::from).prop_recursive(3, 12, 2, move |inner| {
        let sign = words("+ - * / % && || == != < > <= >=");
        prop_oneof![
            (words("- ! abs"), inner.clone())
                .prop_map(|(sign, operand)| format!("{sign}({operand})")),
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
            (result.is_ok(), blackboard.entries().map(|entry| entry.value.clone()).collect::<Vec<_>>())
        });
        prop_assert_eq!(short, in_full);
    }
}
