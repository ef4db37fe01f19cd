use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Rig;

const GOOD: &str = r#"version: 1
blackboard: {home: {x: 1.0}}
topics:
  in: {topic: reading, type: a/msg/Reading, max_age: 1.0, qos: sensor_data}
conditions:
  IsLow: {ports: {limit: 0.2}, when: in.level < limit + home.x, no_data: success}
actions:
  Go:
    server: go
    type: a/action/Go
    ports: {x: null}
    goal: {to: {point: {x: "{x}", y: "{in.level}"}}}
    result: {error: code}
    success_if: result.code == 0
    timeout: 5
"#;
const TREE: &str = r#"<Sequence><IsLow/><Go x="1"/></Sequence>"#;

#[test]
fn each_mistake_is_reported_once_with_its_line_and_a_fix() {
    for (good, bad, line, parts) in [
        ("version: 1", "version: 2", 1, &["version 1"][..]),
        ("blackboard:", "parameters: {tick_rate: {default: 1}}\nblackboard:", 2, &["already"]),
        ("max_age", "maxage", 4, &["did you mean `max_age`"]),
        ("max_age: 1.0", "max_age: .nan", 4, &["seconds"]),
        ("sensor_data", "sensordata", 4, &["did you mean `sensor_data`"]),
        ("sensor_data", "{batch: 0.6}", 4, &["at most 0.5 seconds"]),
        (
            "actions:",
            "publishers: {P: {topic: p, type: a/Reading, qos: {batch: 0.1}}}\nactions:",
            7,
            &["only a subscription"],
        ),
        ("topic: reading", "topic: 2nd", 4, &["not a valid ROS name"]),
        ("a/msg/Reading", "a/msg/Other", 4, &["unknown interface type"]),
        ("in.level <", "in.levl <", 6, &["did you mean `level`"]),
        ("< limit", "< limt", 6, &["unknown key `limt`", "did you mean `limit`"]),
        ("home.x", "home.z", 6, &["no field `z`"]),
        ("limit + home.x", "limit +", 6, &[]),
        ("no_data: success", "no_data: maybe", 6, &["failure, success"]),
        ("    server: go\n", "", 8, &["`server` is missing"]),
        ("a/action/Go", "a/srv/Go", 10, &["a/action/Go"]),
        ("point:", "piont:", 12, &["did you mean `point`"]),
        ("\"{x}\"", "{x}", 12, &["put it in quotes"]),
        ("\"{x}\"", "far", 12, &["`far` does not fit `float64`"]),
        ("{in.level}", "{in.all}", 12, &["`float64[]` does not fit `float64`"]),
        ("error: code", "error: cod", 13, &["did you mean `code`"]),
        ("error: code", "x: code", 13, &["both an input and an output"]),
        ("result.code", "result.cod", 14, &["did you mean `code`"]),
        ("timeout: 5", "timeout: -5", 15, &["seconds"]),
    ] {
        let found = Rig::load(&[&GOOD.replacen(good, bad, 1)], TREE).err().expect(bad);
        let own: Vec<_> =
            found.iter().map(ToString::to_string).filter(|it| it.starts_with("0.yaml")).collect();
        let is_right = |text: &String| {
            text.starts_with(&format!("0.yaml:{line}:"))
                && parts.iter().all(|part| text.contains(part))
        };
        assert!(own.len() == 1 && is_right(&own[0]), "{bad}: {found}");
    }
}

#[test]
fn a_literal_that_does_not_fit_is_reported_in_the_tree() {
    for (body, part) in
        [(r#"<Go x="far"/>"#, "float64"), (r#"<IsLow limit="high"/>"#, "write `{high}`")]
    {
        let found = Rig::load(&[GOOD], body).err().unwrap().to_string();
        assert!(found.starts_with("tree.xml:1:") && found.contains(part), "{found}");
    }
}

#[test]
fn a_later_file_replaces_an_entry_with_no_warning() {
    let (rig, found) =
        Rig::load(&[GOOD, "actions: {Go: {server: other, type: a/Go}}"], "<Go/>").unwrap();
    assert_eq!(rig.wiring.endpoints.keys().next().unwrap().name, "other");
    assert!(found.is_empty(), "{found}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_damage_to_a_manifest_panics(
        edits in prop::collection::vec((0..GOOD.len(), 0..6usize, "[\\[\\]{}\"'.:,&*é\n x0-]{0,3}"), 1..4),
    ) {
        let mut text: Vec<char> = GOOD.chars().collect();
        for (at, length, new) in edits {
            text.splice(at.min(text.len())..(at + length).min(text.len()), new.chars());
        }
        if let Err(found) = Rig::load(&[&text.into_iter().collect::<String>()], TREE) {
            prop_assert!(found.has_errors() && found.iter().all(|it| !it.render(false).is_empty()));
        }
    }
}
