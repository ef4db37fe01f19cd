//! Starting, halting, swapping, finishing and shutting down.

use serde_json::json;

use super::bench::{LADDER, NODES, RunnerBench};
use crate::base::Time;
use crate::goals::{Answer, End};
use crate::run::{OnFinish, Presence, RunInput, RunPhase, RunState, Settings};

const NOTHING: [&str; 0] = [];

fn finishing(on_finish: OnFinish) -> Settings {
    Settings { on_finish, ..Settings::default() }
}

#[test]
fn an_emergency_cancels_before_it_brakes() {
    let mut bench = RunnerBench::driving(Settings::default());
    bench.publish("stop", json!({"data": true}));
    assert_eq!(bench.tick(), ["cancel drive", "goal brake"]);
}

#[test]
fn without_autostart_only_a_start_begins_a_run() {
    let mut bench = RunnerBench::new(Settings { autostart: false, ..Settings::default() });
    bench.load(NODES, LADDER);
    assert_eq!(bench.after(1.0), NOTHING);
    assert_eq!(bench.reason(), "waiting for ~/start");
    bench.apply(RunInput::Start);
    assert_eq!(bench.tick(), ["goal drive"]);
}

#[test]
fn a_halt_cancels_at_once_and_holds_over_a_swap() {
    let mut bench = RunnerBench::driving(Settings::default());
    assert_eq!(bench.apply(RunInput::Halt), ["cancel drive"]);
    assert_eq!(bench.state(), RunState::Halted);
    bench.end("drive", End::Cancelled);
    bench.load(NODES, LADDER);
    assert_eq!(bench.after(5.0), NOTHING);
    bench.apply(RunInput::Start);
    assert_eq!(bench.tick(), ["goal drive"]);
}

#[test]
fn a_halt_during_the_first_load_holds() {
    let mut bench = RunnerBench::new(Settings::default());
    bench.apply(RunInput::Halt);
    bench.load(NODES, LADDER);
    assert_eq!(bench.after(5.0), NOTHING);
}

#[test]
fn a_swap_hands_the_server_over() {
    let mut bench = RunnerBench::driving(Settings::default());
    assert_eq!(bench.load(NODES, "<Drive/>"), ["cancel drive"]);
    assert_eq!(bench.tick(), NOTHING);
    bench.end("drive", End::Cancelled);
    assert_eq!(bench.after(0.1), ["goal drive"]);
}

#[test]
fn a_message_outlives_a_tree_that_does_not_read_it() {
    let mut bench = RunnerBench::new(Settings::default());
    bench.load(NODES, "<Sleep msec='1000'/>");
    bench.publish("stop", json!({"data": true}));
    bench.load(NODES, LADDER);
    assert_eq!(bench.tick(), ["goal brake"]);
}

#[test]
fn no_start_is_debounced() {
    let nodes = NODES.replace("stop.data", "stop.data, debounce: 0.5");
    let mut bench = RunnerBench::new(Settings::default());
    bench.load(&nodes, LADDER);
    bench.publish("stop", json!({"data": false}));
    assert_eq!(bench.tick(), ["goal drive"]);
    bench.apply(RunInput::Halt);
    bench.end("drive", End::Cancelled);
    bench.publish("stop", json!({"data": true}));
    bench.apply(RunInput::Start);
    assert_eq!(bench.after(0.1), ["goal brake"]);
    bench.load(&nodes, LADDER);
    bench.end("brake", End::Cancelled);
    assert_eq!(bench.after(0.1), ["goal brake"]);
}

#[test]
fn only_an_unchanged_condition_keeps_its_latch() {
    let nodes = NODES.replace("stop.data", "stop.level < 20, until: stop.level > 80");
    for (next, expected) in
        [(nodes.clone(), "goal brake"), (nodes.replace("80", "90"), "goal drive")]
    {
        let mut bench = RunnerBench::new(Settings::default());
        bench.load(&nodes, LADDER);
        bench.publish("stop", json!({"level": 10}));
        assert_eq!(bench.tick(), ["goal brake"]);
        bench.publish("stop", json!({"level": 30}));
        bench.load(&next, LADDER);
        bench.end("brake", End::Cancelled);
        assert_eq!(bench.after(0.1), [expected]);
    }
}

#[test]
fn a_first_tick_waits_for_a_publisher_that_the_graph_shows_but_not_for_ever() {
    for (has_message, expected) in [(true, "goal brake"), (false, "goal drive")] {
        let mut bench = RunnerBench::new(Settings::default());
        let topic = bench.peer("stop");
        let shown = Presence { is_there: true, early_until: Time::from_secs(60.0), mismatch: None };
        bench.apply(RunInput::Presence(topic, shown));
        bench.load(NODES, LADDER);
        assert_eq!(bench.after(4.0), NOTHING);
        if has_message {
            bench.publish("stop", json!({"data": true}));
        }
        assert_eq!(bench.after(if has_message { 0.0 } else { 1.0 }), [expected]);
    }
}

#[test]
fn a_run_waits_for_all_that_is_required_and_says_for_what() {
    let nodes = "
        topics: {stop: {type: a/Flag, required: true}}
        conditions: {IsEmergency: {when: stop.data}}
        publishers: {Say: {topic: say, type: a/Flag, required: true}}";
    let mut bench = RunnerBench::new(Settings::default());
    bench.now.ros = None;
    bench.load(nodes, "<Fallback><IsEmergency/><Say/></Fallback>");
    assert_eq!(bench.after(60.0), NOTHING);
    assert_eq!(bench.reason(), "waiting for stop, a subscriber to say, /clock");
    bench.now.ros = Some(1);
    bench.publish("stop", json!({"data": false}));
    assert_eq!(bench.tick(), NOTHING);
    let publisher = bench.peer("say");
    bench.apply(RunInput::Presence(publisher, Presence { is_there: true, ..Presence::default() }));
    assert_eq!(bench.tick(), ["publish say"]);
}

#[test]
fn on_finish_stops_repeats_or_exits() {
    for (on_finish, end, sent, exit) in [
        (OnFinish::Stop, End::Succeeded, &NOTHING[..], None),
        (OnFinish::Repeat, End::Aborted, &["goal drive"], None),
        (OnFinish::Exit, End::Succeeded, &NOTHING, Some(true)),
        (OnFinish::Exit, End::Aborted, &NOTHING, Some(false)),
    ] {
        let mut bench = RunnerBench::driving(finishing(on_finish));
        bench.end("drive", end);
        bench.tick();
        let state = if end == End::Succeeded { RunState::Succeeded } else { RunState::Failed };
        assert_eq!(bench.state(), state);
        assert_eq!(bench.after(0.1), sent);
        assert_eq!(bench.exit, exit);
    }
}

#[test]
fn a_tree_that_fails_again_and_again_names_each_new_cause_once() {
    let mut bench = RunnerBench::new(finishing(OnFinish::Repeat));
    let nodes = "
        blackboard: {n: 0}
        conditions: {Left: {when: 'false'}, Right: {when: 'false'}}";
    // Once both have failed, a change between them is no change of any status.
    let body = r#"<Sequence>
        <Script code="n += 1; side := floor(n / 5) % 2 == 0 ? 'left' : 'right'"/>
        <Switch2 variable="{side}" case_1="left" case_2="right">
          <Left/><Right/><AlwaysSuccess/>
        </Switch2></Sequence>"#;
    bench.load(nodes, body);
    for tick in 1..=80 {
        bench.tick();
        let blamed = ["Left", "Right"][tick / 5 % 2];
        assert!(bench.reason().starts_with(blamed), "tick {tick}: {}", bench.reason());
    }
    assert_eq!(bench.states.iter().filter(|(state, _)| *state == RunState::Failed).count(), 17);
}

#[test]
fn a_restarting_message_begins_one_run() {
    let nodes = NODES.replace("a/Flag", "a/Flag, restarts: true");
    let body = "<Sequence><IsEmergency/><Brake/></Sequence>";
    let mut bench = RunnerBench::new(Settings::default());
    bench.load(&nodes, body);
    bench.tick();
    assert_eq!(bench.runner.phase(), RunPhase::Finished);
    bench.publish("stop", json!({"data": true}));
    assert_eq!(bench.tick(), ["goal brake"]);
    bench.end("brake", End::Succeeded);
    bench.tick();
    bench.load(&nodes, body);
    assert_eq!(bench.after(1.0), NOTHING);
}

#[test]
fn an_error_cancels_and_waits_for_a_start() {
    let body =
        r#"<Parallel><Drive/><Delay delay_msec="100"><Script code="a := b"/></Delay></Parallel>"#;
    let mut bench = RunnerBench::new(Settings::default());
    bench.load(NODES, body);
    bench.tick();
    bench.answer("drive", Answer::Accepted);
    assert_eq!(bench.after(0.1), ["cancel drive"]);
    assert_eq!((bench.runner.phase(), bench.state()), (RunPhase::Broken, RunState::Error));
    bench.end("drive", End::Cancelled);
    assert_eq!(bench.after(1.0), NOTHING);
    bench.apply(RunInput::Start);
    assert_eq!(bench.tick(), ["goal drive"]);
}

#[test]
fn every_way_out_cancels_and_exits_when_the_goal_has_ended() {
    for (input, success) in [
        (RunInput::ShutDown("a signal".into()), true),
        (RunInput::Fail("a lost thread".into()), false),
        (RunInput::Panicked, false),
    ] {
        let mut bench = RunnerBench::driving(Settings::default());
        let sent = [bench.apply(input), bench.apply(RunInput::Advance)].concat();
        assert_eq!(sent, ["cancel drive"]);
        bench.apply(RunInput::Start);
        bench.load(NODES, "<Brake/>");
        assert_eq!(bench.after(0.1), NOTHING);
        assert_eq!(bench.exit, None);
        bench.end("drive", End::Cancelled);
        bench.after(0.0);
        assert_eq!(bench.exit, Some(success));
    }
}

#[test]
fn a_silent_server_delays_the_exit_by_the_halt_timeout_and_no_more() {
    let mut bench = RunnerBench::driving(Settings::default());
    bench.apply(RunInput::ShutDown("a signal".into()));
    bench.after(1.9);
    assert_eq!(bench.exit, None);
    assert!(bench.after(0.1).contains(&"cancel drive".to_owned()), "a last cancel leaves");
    assert_eq!((bench.exit, bench.runner.next_deadline()), (Some(true), None));
    bench.apply(RunInput::Start);
    assert!(bench.effects.is_empty());
}
