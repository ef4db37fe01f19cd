//! Queues, kept places, pauses and persistence.

use serde_json::json;

use super::depot::Depot;
use crate::run::{RunInput, RunPhase, RunState};

pub const NODES: &str = "
    blackboard: {picks: 0, report: ''}
    persist: [orders, picks, report]
    topics: {stop: {type: a/Flag}, orders: {type: a/Job, queue: 3}}
    conditions: {IsEmergency: {when: stop.data}}
    publishers: {Say: {topic: say, type: a/Text, ports: {what: null}, message: {what: '{what}'}}}
    actions:
      Brake: {server: brake, type: a/Go, goal: {what: brake}}
      GoTo: {server: drive, type: a/Go, ports: {to: null}, goal: {what: 'go {to}'}}
      Pick: {server: pick, type: a/Go, ports: {at: null}, goal: {what: '{at}'}, result: {did: did}}";
const JOB: &str = r#"<Resumable persist="true"><Sequence>
    <Pop from="{orders}" value="{job}"/>
    <ForEach in="{job.stops}" value="{stop_at}"><Sequence>
      <GoTo to="{stop_at}"/>
      <Pick at="{stop_at}" did="{did}" _onSuccess="picks += 1; report = report .. did"/>
    </Sequence></ForEach></Sequence></Resumable>"#;
const STEPS: [&str; 6] = ["go a", "a", "go b", "b", "go c", "c"];

pub fn ladder(job: &str) -> String {
    format!(
        r#"<ReactiveFallback><ReactiveSequence><IsEmergency/><Brake/></ReactiveSequence>
        <KeepRunningUntilFailure><ForceSuccess>{job}</ForceSuccess></KeepRunningUntilFailure>
        </ReactiveFallback>"#
    )
}

/// With two jobs on the disk, neither of which has begun.
fn depot_with(nodes: &str, tree: &str) -> Depot {
    let mut depot = Depot::new(nodes, tree);
    depot.apply(RunInput::Pause);
    depot.queue(json!({"stops": ["a", "b"]}), None);
    depot.queue(json!({"stops": ["c"]}), None);
    depot.run(10);
    depot.apply(RunInput::Resume);
    depot
        .run_until(|depot| depot.disk.as_ref().is_some_and(|text| text.contains(r#""hold":null"#)));
    depot
}

fn depot() -> Depot {
    depot_with(NODES, &ladder(JOB))
}

pub fn run_until_begun(depot: &mut Depot, what: &str) {
    depot.run_until(|depot| depot.begun.last().is_some_and(|last| last == what));
}

#[track_caller]
fn assert_all_done_once(depot: &mut Depot, case: &str) {
    depot.run_until(|depot| depot.done.last().is_some_and(|last| last == "c"));
    depot.run(120);
    assert_eq!(depot.done, STEPS, "{case}");
    assert_eq!(depot.key("picks").as_f64(), Some(3.0), "{case}");
    assert_eq!(depot.key("report"), "abc", "{case}");
    assert!(depot.live_goals().is_empty(), "{case}");
}

/// Calls `disturb` after each number of steps that the jobs take, each time in a new depot.
fn at_every_point(disturb: impl Fn(&mut Depot)) {
    for (cancels_fail, disk_delay) in [(false, 1), (true, 1), (false, 4)] {
        for point in 0.. {
            let mut depot = depot();
            depot.cancels_fail = cancels_fail;
            depot.disk_delay = disk_delay;
            depot.run(point);
            let is_over = depot.key("report") == "abc";
            disturb(&mut depot);
            assert_all_done_once(&mut depot, &format!("{point}, {cancels_fail}, {disk_delay}"));
            if is_over {
                assert!(point > 50, "{point}");
                break;
            }
        }
    }
}

#[test]
fn a_crash_at_any_point_loses_no_step_and_repeats_none() {
    at_every_point(|depot| depot.restart(0));
}

#[test]
fn neither_does_a_crash_that_the_goal_outlasts_or_one_amid_the_recovery() {
    at_every_point(|depot| {
        depot.restart(20);
        depot.run(depot.saves % 23);
        depot.restart(1);
    });
}

#[test]
fn neither_does_a_reload() {
    at_every_point(Depot::reload);
}

#[test]
fn neither_does_a_short_or_a_long_pause() {
    at_every_point(|depot| {
        for steps in [1, 30] {
            depot.apply(RunInput::Pause);
            assert_eq!(depot.bench.state(), RunState::Paused);
            depot.run(steps);
            assert!(steps == 1 || depot.live_goals().is_empty());
            depot.apply(RunInput::Resume);
            depot.run(2);
        }
    });
}

#[test]
fn neither_does_an_emergency_with_a_pause_and_a_crash_in_it() {
    at_every_point(|depot| {
        depot.set_emergency(true);
        depot.run(3);
        depot.apply(RunInput::Pause);
        depot.apply(RunInput::Resume);
        depot.run(depot.saves % 9);
        depot.restart(2);
        // The pause may have reached the disk, and its end not.
        depot.apply(RunInput::Resume);
    });
}

#[test]
fn a_goal_waits_for_its_record_but_an_emergency_and_a_halt_do_not() {
    for tree in [ladder(JOB), format!(r#"<Resumable persist="true">{}</Resumable>"#, ladder(JOB))] {
        let mut depot = depot_with(NODES, &tree);
        run_until_begun(&mut depot, "go a");
        depot.disk_hangs = true;
        depot.run(100);
        assert_eq!(depot.begun, ["go a"]);
        depot.set_emergency(true);
        depot.run(5);
        assert_eq!(depot.live_goals(), ["brake"]);
        depot.apply(RunInput::ShutDown("enough".into()));
        depot.run(10);
        assert!(depot.live_goals().is_empty());
        assert_eq!(depot.bench.exit, Some(true));
    }
}

#[test]
fn a_message_is_published_only_once_its_step_is_on_record() {
    let job = r#"<Resumable persist="true"><Sequence><Pop from="{orders}" value="{job}"/>
        <Say what="{job.stops[0]}"/><Sleep msec="500"/></Sequence></Resumable>"#;
    let mut depot = depot_with(NODES, &ladder(job));
    depot.run(20);
    depot.disk_hangs = true;
    depot.run(100);
    assert_eq!(depot.published, ["a"]);
    depot.disk_hangs = false;
    depot.restart(0);
    depot.run(200);
    assert_eq!(depot.published, ["a", "c"]);
}

#[test]
fn where_nobody_can_tell_only_an_action_with_once_is_not_sent_again() {
    for (once, picks_begun) in [(true, 1), (false, 2)] {
        let nodes =
            NODES.replace("result: {did: did}", &format!("result: {{did: did}}, once: {once}"));
        let mut depot = depot_with(&nodes, JOB);
        run_until_begun(&mut depot, "a");
        depot.restart_servers();
        depot.restart(0);
        depot.run(300);
        assert_eq!(depot.begun.iter().filter(|what| *what == "a").count(), picks_begun);
        assert_eq!(depot.bench.state() == RunState::Failed, once);
        assert_eq!(depot.bench.reason().contains("nobody can tell"), once);
    }
}

#[test]
fn a_goal_that_aborted_while_the_executor_was_dead_fails_its_node() {
    let mut depot = Depot::new(NODES, r#"<Resumable persist="true"><Pick at="jam"/></Resumable>"#);
    run_until_begun(&mut depot, "jam");
    depot.restart(20);
    depot.run(100);
    assert_eq!(depot.begun, ["jam"]);
    assert!(
        depot.bench.reason().contains("the server aborted the goal"),
        "{}",
        depot.bench.reason()
    );
}

#[test]
fn a_halt_and_a_pause_hold_across_a_restart_and_a_reload() {
    for (hold, state) in [(RunInput::Halt, RunState::Halted), (RunInput::Pause, RunState::Paused)] {
        let mut depot = depot();
        run_until_begun(&mut depot, "a");
        depot.apply(hold);
        depot.run(10);
        depot.restart(0);
        depot.reload();
        depot.run(100);
        assert_eq!((depot.bench.state(), depot.begun.len()), (state, 2));
        depot.apply(RunInput::Start);
        assert_all_done_once(&mut depot, "held");
    }
}

#[test]
fn a_tree_that_persists_nothing_forgets_a_halt() {
    let mut depot = Depot::new(&NODES.replace(", picks, report]", "]"), r#"<GoTo to="a"/>"#);
    depot.apply(RunInput::Halt);
    depot.run(10);
    depot.restart(0);
    assert_eq!((depot.bench.runner.phase(), depot.saves), (RunPhase::Running, 0));
}

#[test]
fn a_key_that_only_outsiders_use_is_persisted_too() {
    let mut depot = Depot::new(NODES, r#"<GoTo to="a"/>"#);
    depot.apply(RunInput::SetKeys(vec![("picks".into(), 7.into())]));
    depot.apply(RunInput::Halt);
    depot.run(10);
    depot.restart(0);
    assert_eq!((depot.bench.runner.phase(), depot.key("picks")), (RunPhase::Held, json!(7)));
}

#[test]
fn a_place_outlives_changes_around_it_but_none_below_it() {
    let mut depot = depot();
    run_until_begun(&mut depot, "go b");
    depot.tree = r#"<Sleep msec="1000"/>"#.into();
    depot.reload();
    depot.run(20);
    assert!(depot.remarks.last().unwrap().contains("kept but not used"));
    let renamed = JOB.replace("<GoTo ", r#"<GoTo name="Drive" "#);
    depot.tree = format!(r#"<Sequence><Sleep msec="10"/>{}</Sequence>"#, ladder(&renamed));
    depot.restart(0);
    run_until_begun(&mut depot, "b");
    assert_eq!(depot.done, STEPS[..3]);

    depot.tree = ladder(&JOB.replace("<Pop", "<AlwaysSuccess/><Pop"));
    depot.restart(0);
    run_until_begun(&mut depot, "go c");
    assert_eq!(
        depot.remarks.last().unwrap(),
        "`T/Resumable` starts afresh: the nodes below it have changed"
    );
}

#[test]
fn a_place_whose_fields_do_not_fit_is_refused() {
    let mut depot = depot();
    run_until_begun(&mut depot, "a");
    depot.disk = depot.disk.map(|text| text.replace(r#""places":[[0,["#, r#""places":[[0,[1,"#));
    depot.restart(0);
    run_until_begun(&mut depot, "go c");
    assert!(depot.remarks.last().unwrap().contains("starts afresh"));
}

#[test]
fn a_reset_clears_places_queues_and_keys_for_good() {
    let mut depot = depot();
    run_until_begun(&mut depot, "go b");
    depot.set_emergency(true);
    depot.run(10);
    depot.apply(RunInput::Reset);
    depot.run(10);
    assert_eq!(depot.live_goals(), ["brake"]);
    depot.restart(0);
    depot.run(100);
    assert_eq!(depot.done, STEPS[..2]);
    assert_eq!((depot.key("picks"), depot.key("orders")), (json!(0), json!([])));
}

#[test]
fn the_remaining_time_and_the_count_go_on_after_a_crash() {
    let job = r#"<Resumable persist="true"><Repeat num_cycles="2">
        <Sequence><Sleep msec="5000"/><Say what="up"/></Sequence></Repeat></Resumable>"#;
    let mut depot = Depot::new(NODES, job);
    depot.run(850);
    depot.restart(0);
    depot.run(140);
    assert_eq!(depot.published.len(), 1);
    depot.run(110);
    assert_eq!((depot.published.len(), depot.bench.state()), (2, RunState::Succeeded));
}

#[test]
fn an_idle_tree_saves_nothing() {
    let mut depot = depot();
    assert_all_done_once(&mut depot, "undisturbed");
    let saves = depot.saves;
    depot.run(500);
    assert_eq!(depot.saves, saves);
}

#[test]
fn a_full_queue_drops_the_newest_aloud_and_a_reload_drops_none() {
    let nodes = NODES.replace("persist: [orders, ", "persist: [");
    let mut depot = Depot::new(&nodes, &ladder(JOB));
    for number in 0..4 {
        depot.queue(json!({"stops": [number]}), None);
    }
    depot.reload();
    assert_eq!(depot.key("orders"), json!([{"stops": [0]}, {"stops": [1]}, {"stops": [2]}]));
    let dropped =
        r#"The queue `orders` is full with 3 messages, so the newest is dropped: {"stops":[3]}"#;
    assert_eq!(depot.remarks, [dropped]);
    depot.restart(0);
    assert_eq!(depot.key("orders"), json!([]));
}

#[test]
fn what_a_latched_publisher_hands_over_again_is_not_queued_again() {
    let mut depot = Depot::new(&NODES.replace("queue: 3", "queue: 3, qos: latched"), &ladder(JOB));
    for number in 1..=300 {
        depot.queue(json!({"stops": []}), Some(number));
        depot.step();
    }
    depot.run(500);
    depot.restart(0);
    for number in 1..=301 {
        depot.queue(json!({"stops": [number]}), Some(number));
    }
    assert_eq!(depot.key("orders"), json!([{"stops": [301]}]));
}

#[test]
fn a_queue_that_restarts_gets_a_run_for_each_message() {
    let mut depot = depot_with(&NODES.replace("queue: 3", "queue: 3, restarts: true"), JOB);
    assert_all_done_once(&mut depot, "restarts");
    assert_eq!(depot.bench.runner.phase(), RunPhase::Finished);
    depot.queue(json!({"stops": ["d"]}), None);
    run_until_begun(&mut depot, "d");
}

#[test]
fn each_run_leaves_the_keys_of_a_kept_place_alone() {
    let job = r#"<Resumable persist="true"><Sequence><Script code="n += 5"/><GoTo to="a"/></Sequence></Resumable>"#;
    let mut depot = Depot::new(&format!("{NODES}\n    each_run: {{n: 1}}"), job);
    run_until_begun(&mut depot, "go a");
    depot.restart(0);
    depot.run(5);
    assert_eq!(depot.key("n").as_f64(), Some(6.0));
}

#[test]
fn a_goal_waits_for_a_halted_one_on_any_of_its_resources() {
    for (resources, waits) in [("[arm, base]", true), ("[arm, lift]", false)] {
        let nodes = NODES
            .replace("server: pick,", &format!("server: pick, resource: {resources},"))
            .replace("server: brake,", "server: brake, resource: [horn, base],");
        let mut depot = Depot::new(&nodes, &ladder(r#"<Pick at="a"/>"#));
        depot.cancels_fail = true;
        run_until_begun(&mut depot, "a");
        depot.set_emergency(true);
        run_until_begun(&mut depot, "brake");
        assert_eq!(depot.live_goals() == ["brake"], waits);
    }
}

#[test]
fn a_halt_writes_the_outputs_that_the_manifest_gives_for_it() {
    let outputs = "result: {did: did, all: .}, on_halt: {did: 'not {at}', all: null}";
    let nodes = NODES.replace("result: {did: did}", outputs);
    let mut depot = Depot::new(&nodes, &ladder(r#"<Pick at="a" did="{report}" all="{picks}"/>"#));
    run_until_begun(&mut depot, "a");
    depot.apply(RunInput::Halt);
    assert_eq!((depot.key("report"), depot.key("picks")), (json!("not a"), json!(null)));
}
