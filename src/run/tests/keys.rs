//! Writes to the blackboard from outside.

use serde_json::{Value as Json, json};

use super::bench::RunnerBench;
use crate::run::{Effect, RunInput, Settings};

fn bench() -> RunnerBench {
    let mut bench = RunnerBench::new(Settings::default());
    let nodes = "
        blackboard: {limit: 0.5, armed: true, home: {x: 1, frame: map}, stops: [1, 2], note: a}
        topics: {stop: {type: a/Flag}}";
    let body = r#"<Sequence><Sleep msec="{pause}"/>
        <Script code="a := limit; b := armed; c := home; d := stops; e := note; f := stop"/></Sequence>"#;
    bench.load(nodes, body);
    bench
}

/// The value that the key's root entry then has, or the refusal.
fn set(bench: &mut RunnerBench, key: &str, value: Json) -> Result<Json, String> {
    let read = |bench: &RunnerBench| {
        let blackboard = bench.runner.program().unwrap().tree.blackboard();
        let slot = blackboard.root_slot(key.split('.').next().unwrap());
        slot.map(|slot| blackboard.value(slot).to_json())
    };
    let before = read(bench);
    bench.apply(RunInput::SetKeys(vec![(key.into(), (&value).into())]));
    let refusal = bench.effects.iter().find_map(|effect| match effect {
        Effect::KeysSet(outcomes) => outcomes[0].result.as_ref().err().map(ToString::to_string),
        _ => None,
    });
    assert!(refusal.is_none() || read(bench) == before, "a refusal has changed `{key}`");
    refusal.map_or_else(|| Ok(read(bench).unwrap()), Err)
}

#[test]
fn a_key_keeps_its_kind_at_any_depth() {
    let bench = &mut bench();
    for (key, value) in [
        ("limit", json!("high")),
        ("limit", json!([1])),
        ("armed", json!("maybe")),
        ("pause", json!("long")),
        ("home", json!(3)),
        ("home", json!({"x": "far"})),
        ("home.x", json!("far")),
        ("stops", json!([1, "two"])),
    ] {
        assert!(set(bench, key, value).unwrap_err().starts_with("it holds"), "{key}");
    }
    assert_eq!(set(bench, "limit", json!("0.25")), Ok(json!(0.25)));
    assert_eq!(set(bench, "armed", json!("false")), Ok(json!(false)));
    assert_eq!(set(bench, "home.x", json!(2.5)), Ok(json!({"x": 2.5, "frame": "map"})));
    assert_eq!(set(bench, "note", json!(7)), Ok(json!(7)));
    assert!(set(bench, "stop", json!({})).unwrap_err().contains("publish on the topic"));
}

#[test]
fn nesting_by_dotted_names_has_a_limit() {
    let bench = &mut bench();
    let mut key = String::from("deep");
    let refusal = (0..100).find_map(|_| {
        let outcome = set(bench, &key, json!({"a": null}));
        key += ".a";
        outcome.err()
    });
    assert!(refusal.unwrap().contains("64 levels"));
}

#[test]
fn new_keys_have_a_limit_and_known_ones_can_still_be_set() {
    let bench = &mut bench();
    let added = (0..2000).filter(|number| set(bench, &format!("k{number}"), json!(1)).is_ok());
    assert_eq!(added.count(), 1000);
    assert!(set(bench, "k0", json!(2)).is_ok() && set(bench, "limit", json!(2)).is_ok());
}
