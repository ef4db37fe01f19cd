//! Served goals whose work keeps its place.

use serde_json::json;

use super::depot::Depot;
use super::jobs::{NODES, ladder, run_until_begun};
use crate::goals::GoalId;
use crate::goals::served::GoalStatus::{self, Aborted, Canceled, Executing, Succeeded};
use crate::run::{ClientWish, RunInput};

const SERVE: &str = "serve: {job: {type: a/Job, goal: {stops: stops}, on_new_goal: queue}}";
const WORK: &str = r#"<Resumable persist="true"><ForEach in="{stops}" value="{stop_at}">
    <Sequence><GoTo to="{stop_at}"/><Pick at="{stop_at}"/></Sequence></ForEach></Resumable>"#;
const FIRST: GoalId = GoalId([1; 16]);
const SECOND: GoalId = GoalId([2; 16]);

fn serving(work: &str) -> String {
    ladder(&format!(r#"<Serve action="job">{work}</Serve>"#))
}

/// With one goal that is served and one that waits, both of which are on the disk.
fn depot_with(tree: &str) -> Depot {
    let mut depot = Depot::new(&format!("{NODES}\n    {SERVE}"), tree);
    depot.ask(FIRST, ClientWish::Goal((&json!({"stops": ["a", "b"]})).into()));
    depot.ask(SECOND, ClientWish::Goal((&json!({"stops": ["c"]})).into()));
    depot.run_until(|depot| depot.disk.as_ref().is_some_and(|text| text.contains(r#"["c"]"#)));
    depot
}

fn statuses(depot: &Depot) -> [GoalStatus; 2] {
    [FIRST, SECOND].map(|id| depot.served[&id].0)
}

#[test]
fn a_crash_a_pause_or_an_emergency_at_any_point_loses_no_goal_and_repeats_no_step() {
    let crash = |depot: &mut Depot| depot.restart(depot.saves as u32 % 9);
    let pause = |depot: &mut Depot| {
        depot.apply(RunInput::Pause);
        depot.run(10);
        depot.restart(0);
        depot.apply(RunInput::Resume);
    };
    let emergency = |depot: &mut Depot| {
        depot.set_emergency(true);
        depot.run(4);
        depot.set_emergency(false);
    };
    let below = serving(WORK);
    let above = format!(r#"<Resumable persist="true">{below}</Resumable>"#);
    let cases: [(_, fn(&mut Depot)); 4] =
        [(&below, crash), (&above, crash), (&below, pause), (&below, emergency)];
    for (number, (tree, disturb)) in cases.into_iter().enumerate() {
        for point in 0..90 {
            let mut depot = depot_with(tree);
            depot.cancels_fail = point % 3 == 0;
            depot.run(point);
            disturb(&mut depot);
            depot.run_until(|depot| statuses(depot) == [Succeeded; 2]);
            depot.run(30);
            assert_eq!(depot.done, ["go a", "a", "go b", "b", "go c", "c"], "{number}, {point}");
            assert_eq!(statuses(&depot), [Succeeded; 2], "{number}, {point}");
        }
    }
}

#[test]
fn the_goal_after_a_canceled_one_starts_afresh_also_after_a_crash() {
    let mut depot = depot_with(&serving(WORK));
    run_until_begun(&mut depot, "go b");
    depot.set_emergency(true);
    depot.run(5);
    depot.ask(FIRST, ClientWish::Cancel(0));
    depot.run(10);
    depot.restart(0);
    depot.run_until(|depot| statuses(depot) == [Canceled, Succeeded]);
    assert_eq!(depot.done, ["go a", "a", "go c", "c"]);
}

#[test]
fn a_goal_whose_client_was_told_of_its_abort_does_not_come_back() {
    let stops: [fn(&mut Depot); 3] = [
        |depot| depot.apply(RunInput::Halt),
        |depot| depot.apply(RunInput::ShutDown("enough".into())),
        Depot::reload,
    ];
    for stop in stops {
        let mut depot = depot_with(&serving(WORK));
        run_until_begun(&mut depot, "go b");
        stop(&mut depot);
        depot.run(20);
        depot.restart(0);
        depot.apply(RunInput::Start);
        depot.run(100);
        assert_eq!((statuses(&depot), depot.begun.len()), ([Aborted; 2], 3));
    }
}

#[test]
fn a_goal_that_has_begun_and_has_no_place_is_aborted_and_the_next_is_served() {
    let tail = serving(&format!(r#"<Sequence>{WORK}<GoTo to="home"/></Sequence>"#));
    let changed = serving(&WORK.replace("<GoTo", "<AlwaysSuccess/><GoTo"));
    for (tree, step, next) in [(&tail, "go home", &tail), (&serving(WORK), "b", &changed)] {
        let mut depot = depot_with(tree);
        run_until_begun(&mut depot, step);
        depot.run(3);
        let begun = depot.begun.len();
        depot.tree.clone_from(next);
        depot.restart(0);
        depot.run_until(|depot| depot.begun.len() > begun);
        assert_eq!((statuses(&depot), &*depot.begun[begun]), ([Aborted, Executing], "go c"));
        assert!(depot.served[&FIRST].1.contains("no place"));
    }
}

#[test]
fn goals_whose_entry_has_changed_are_aborted() {
    let mut depot = depot_with(&serving(WORK));
    depot.manifest = depot.manifest.replace("{stops: stops}", "{stops: stops, job: .}");
    depot.restart(0);
    depot.run(100);
    assert_eq!(statuses(&depot), [Aborted; 2]);
}
