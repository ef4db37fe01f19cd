use super::Rig;
use crate::base::{Map, Value};
use crate::tree::Status;

const SILENCE: Option<f64> = None;

/// The answers, as `y` and `n`, when each reading comes 0.1 s after the one before.
fn answers(settings: &str, readings: &[Option<f64>]) -> String {
    let manifest = format!(
        "topics: {{in: {{type: a/Reading, max_age: 0.15}}}}\n\
         conditions: {{IsLow: {{when: in.level < 0.2, {settings}}}}}"
    );
    let mut rig = Rig::new(&manifest, "<IsLow/>");
    let answer = |reading: &Option<f64>| {
        reading
            .iter()
            .for_each(|&it| rig.put("in", Map::from([("level".into(), Value::from(it))]).into()));
        if rig.tick(0.1) == Status::Success { 'y' } else { 'n' }
    };
    readings.iter().map(answer).collect()
}

#[test]
fn missing_stale_and_nan_readings_all_get_the_no_data_answer() {
    let readings =
        [SILENCE, Some(0.1), Some(0.9), SILENCE, Some(f64::NAN), Some(0.9), Some(0.1), SILENCE];
    assert_eq!(answers("", &readings), "nynnnnyn");
    assert_eq!(answers("no_data: success", &readings), "yynyynyy");
}

#[test]
fn until_latches_also_across_a_gap_and_nan_does_not_release_it() {
    let readings = [0.5, 0.1, 0.5, f64::NAN, 0.5, 0.95, 0.5].map(Some);
    assert_eq!(answers("until: in.level > 0.9", &readings), "nyynynn");
    assert_eq!(answers("until: in.level > 0.9", &[Some(0.1), SILENCE, Some(0.5)]), "yny");
}

#[test]
fn debounce_waits_in_both_directions_and_starts_over_after_a_glitch() {
    let readings = [0.9, 0.1, 0.1, 0.9, 0.1, 0.1, 0.1, 0.9, 0.9, 0.9].map(Some);
    assert_eq!(answers("debounce: 0.2", &readings), "nnnnnnyyyn");
}

#[test]
fn debounce_does_not_hold_on_to_a_no_data_answer_that_was_never_given() {
    let settings = "debounce: 0.2, no_data: success";
    assert_eq!(answers(settings, &[Some(0.9); 2]), "nn");
    assert_eq!(answers(settings, &[Some(0.1); 2]), "yy");
    assert_eq!(answers(settings, &[SILENCE, Some(0.9), Some(0.9), Some(0.9), SILENCE]), "yyyny");
}

#[test]
fn debounce_takes_its_first_answer_from_the_data() {
    assert_eq!(answers("debounce: 0.2", &[Some(0.1); 3]), "yyy");
    assert_eq!(answers("debounce: 0.2", &[SILENCE, Some(0.1), Some(0.9)]), "nyy");
}

#[test]
fn only_the_topics_that_the_tree_reads_are_wired_or_need_a_type() {
    let manifest = "
        topics: {in: {type: a/Reading}, other: {type: a/NotInstalled}}
        conditions: {A: {when: in.level < 1}, B: {when: other.x}}
        actions: {Unused: {server: s, type: a/NotInstalled}}";
    let wiring = Rig::new(manifest, "<A/>").wiring;
    assert_eq!(wiring.topics.iter().map(|it| &*it.key).collect::<Vec<_>>(), ["in"]);
    assert!(wiring.endpoints.is_empty());
}

#[test]
fn a_subscriber_falls_back_while_its_field_is_missing_or_empty() {
    let manifest = "subscribers:
        Choose: {topic: choice, type: a/Reading, ports: {usual: null},
                 message: {chosen: note}, otherwise: {chosen: '{usual}'}}";
    let mut rig = Rig::new(manifest, r#"<Choose usual="grid" chosen="{planner}"/>"#);
    for (note, expected) in [(None, "grid"), (Some("smac"), "smac"), (Some(""), "grid")] {
        note.iter().for_each(|note| rig.set("topic:choice", serde_json::json!({"note": note})));
        assert_eq!((rig.tick(0.1), rig.get("planner")), (Status::Success, expected.into()));
    }
}
