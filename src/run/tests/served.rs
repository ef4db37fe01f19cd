//! Goals that a `Serve` node works for.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::clients::Clients;
use crate::base::State;
use crate::goals::served::GoalStatus::{
    Aborted, Accepted, Canceled, Canceling, Executing, Rejected, Succeeded,
};
use crate::goals::served::{CancelCode, ClientReply, MAX_WAITING};
use crate::goals::{End, GoalId};
use crate::run::{ClientWish, RunInput, RunPhase, RunState};

const STOPS: &str = r#"<Resumable><ForEach in="{stops}" value="{stop_at}" index="{i}">
    <Go to="{stop_at}"/></ForEach></Resumable>"#;

fn serving(more: &str, work: &str) -> Clients {
    let entry = format!(
        "{{job: {{type: a/Job, goal: {{stops: stops}}, accept_if: len(goal.stops) > 0,
            result: {{why: '{{reason()}}', ending: '{{ending}}', stops: '{{stops}}'}}, {more}}}}}"
    );
    let tree = format!(
        r#"<BehaviorTree ID="T"><ReactiveFallback>
            <ReactiveSequence><IsEmergency/><Brake/></ReactiveSequence>
            <Serve action="job">{work}</Serve>
        </ReactiveFallback></BehaviorTree>"#
    );
    Clients::new(&entry, &tree)
}

fn with_policy(policy: &str) -> Clients {
    serving(&format!("on_new_goal: {policy}, feedback: {{i: '{{i}}'}}"), STOPS)
}

#[test]
fn tf_may_wait_only_while_a_goal_runs_and_no_node_reads_it() {
    let feedback = "feedback: {here: \"{locate('base', 'map')}\"}";
    let reader = r#"<Sequence><Go to="a"/><Script code="at := locate('base', 'map')"/></Sequence>"#;
    for (work, may_wait) in [(r#"<Go to="a"/>"#, true), (reader, false)] {
        let mut clients = serving(feedback, work);
        let tf = clients.bench.peer("/tf");
        assert!(!clients.bench.runner.only_feeds_feedback(tf));
        clients.send(json!({"stops": ["a"]}));
        assert_eq!(clients.bench.runner.only_feeds_feedback(tf), may_wait);
        clients.end(End::Aborted);
        assert!(!clients.bench.runner.only_feeds_feedback(tf));
    }
}

#[test]
fn a_goal_runs_the_child_and_gets_feedback_and_a_result() {
    let mut clients = with_policy("replace");
    let goal = clients.send(json!({"stops": ["a", "b"]}));
    assert_eq!(clients.status(goal), Executing);
    clients.end(End::Succeeded);
    assert_eq!(clients.feedback, [json!({"i": 0}), json!({"i": 1})]);
    clients.wait(0.1);
    assert_eq!(clients.feedback.len(), 3);
    clients.end(End::Succeeded);
    assert_eq!(
        clients.result(goal),
        Some(json!({"why": "", "ending": "success", "stops": ["a", "b"]}))
    );
    assert_eq!(clients.status(goal), Succeeded);
    assert_eq!(clients.bench.states, [(RunState::Running, String::new())]);
}

#[test]
fn a_failure_or_an_error_aborts_the_goal_and_the_tree_lives_on() {
    let mut clients =
        serving("", r#"<Sequence><Script code="x := stops[1]"/><Go to="{x}"/></Sequence>"#);
    let erring = clients.send(json!({"stops": ["a"]}));
    assert_eq!(clients.result(erring).unwrap()["ending"], "error");
    let failing = clients.send(json!({"stops": ["a", "b"]}));
    clients.end(End::Aborted);
    assert_eq!(clients.status(failing), Aborted);
    assert!(clients.result(failing).unwrap()["why"].as_str().unwrap().starts_with("Go: go: "));
    assert_eq!(clients.bench.runner.phase(), RunPhase::Running);
}

#[test]
fn a_goal_that_does_not_fit_leaves_the_running_one_alone() {
    let mut clients = with_policy("replace");
    let running = clients.send(json!({"stops": ["a"]}));
    let empty = clients.send(json!({"stops": []}));
    assert_eq!(clients.status(empty), Rejected);
    assert!(clients.reasons[&empty].starts_with("`accept_if` does not hold"));
    let again = clients.ask(running, ClientWish::Goal((&json!({"stops": ["b"]})).into()));
    assert_eq!(again, Some(ClientReply::Rejected));
    assert_eq!((clients.status(running), clients.live[0].2), (Executing, false));
}

#[test]
fn a_canceled_goal_ends_only_after_the_goal_that_it_caused() {
    let mut clients = with_policy("replace");
    let goal = clients.send(json!({"stops": ["a"]}));
    assert!(
        matches!(clients.cancel(goal), ClientReply::Cancel(CancelCode::Done, list) if list.len() == 1)
    );
    assert_eq!((clients.status(goal), clients.result(goal)), (Canceling, None));
    assert_eq!(clients.cancel(goal), ClientReply::Cancel(CancelCode::Terminated, Vec::new()));
    assert_eq!(
        clients.cancel(GoalId([9; 16])),
        ClientReply::Cancel(CancelCode::UnknownGoal, Vec::new())
    );
    clients.confirm_cancels();
    assert_eq!(clients.status(goal), Canceled);

    let stubborn = clients.send(json!({"stops": ["b"]}));
    clients.cancel(stubborn);
    clients.wait(1.9);
    assert_eq!(clients.status(stubborn), Canceling);
    clients.wait(0.1);
    assert_eq!(clients.status(stubborn), Canceled);
}

#[test]
fn a_cancel_selects_by_stamp_or_takes_all() {
    let mut clients = with_policy("queue");
    let goals = [1.0; 3].map(|seconds| {
        clients.wait(seconds);
        clients.send(json!({"stops": ["a"]}))
    });
    clients.ask(GoalId::default(), ClientWish::Cancel(2_000_000_000));
    assert_eq!(goals.map(|goal| clients.status(goal)), [Canceling, Canceled, Accepted]);
    clients.cancel(GoalId::default());
    assert_eq!(clients.status(goals[2]), Canceled);
}

#[test]
fn a_preempted_goal_goes_on_from_its_place_and_the_next_one_starts_afresh() {
    let mut clients = with_policy("replace");
    let goal = clients.send(json!({"stops": ["a", "b", "c"]}));
    clients.end(End::Succeeded);
    for is_on in [true, false, true] {
        clients.set_emergency(is_on);
        clients.confirm_cancels();
        assert_eq!(clients.status(goal), Executing);
    }
    clients.cancel(goal);
    assert_eq!(clients.status(goal), Canceled);
    clients.send(json!({"stops": ["x", "y"]}));
    clients.set_emergency(false);
    assert_eq!(clients.sent, ["a", "b", "brake", "b", "brake", "x"]);
}

#[test]
fn each_goal_finds_the_nodes_without_memory() {
    let work = r#"<SequenceWithMemory><RunOnce><Go to="once"/></RunOnce><Go to="then"/></SequenceWithMemory>"#;
    let mut clients = serving("", work);
    for _ in 0..2 {
        clients.send(json!({"stops": [0]}));
        clients.end(End::Succeeded);
        clients.end(End::Aborted);
    }
    assert_eq!(clients.sent, ["once", "then", "once", "then"]);
}

#[test]
fn replace_halts_the_old_goal_whose_result_has_its_own_keys() {
    let mut clients = with_policy("replace");
    let old = clients.send(json!({"stops": ["a"]}));
    let new = clients.send(json!({"stops": ["b"]}));
    assert_eq!(clients.result(old), None);
    clients.confirm_cancels();
    assert_eq!([old, new].map(|goal| clients.status(goal)), [Aborted, Executing]);
    assert_eq!(clients.result(old).unwrap()["stops"], json!(["a"]));
    assert_eq!(clients.sent, ["a", "b"]);
}

#[test]
fn update_writes_the_keys_and_halts_nothing() {
    let mut clients = serving(
        "on_new_goal: update",
        r#"<Sequence><Go to="{stops[0]}"/><Go to="{stops[0]}"/></Sequence>"#,
    );
    let old = clients.send(json!({"stops": ["a"]}));
    let new = clients.send(json!({"stops": ["b"]}));
    assert_eq!(clients.result(old).unwrap()["ending"], "replaced");
    assert!(!clients.live[0].2);
    clients.end(End::Succeeded);
    clients.end(End::Succeeded);
    assert_eq!(clients.status(new), Succeeded);
    assert_eq!(clients.sent, ["a", "b"]);
}

#[test]
fn queue_keeps_the_order_up_to_its_limit_and_reject_takes_one() {
    let mut clients = with_policy("queue");
    let goals: Vec<_> =
        (0..MAX_WAITING + 2).map(|stop| clients.send(json!({"stops": [stop]}))).collect();
    assert_eq!(clients.status(goals[MAX_WAITING]), Accepted);
    assert_eq!(clients.status(goals[MAX_WAITING + 1]), Rejected);
    clients.cancel(goals[1]);
    assert_eq!(clients.result(goals[1]).unwrap()["stops"], json!([1]));
    clients.end(End::Succeeded);
    clients.end(End::Aborted);
    assert_eq!(clients.sent, ["0", "2", "3"]);

    let mut clients = with_policy("reject");
    let goals = [0, 1].map(|stop| clients.send(json!({"stops": [stop]})));
    assert_eq!(goals.map(|goal| clients.status(goal)), [Executing, Rejected]);
}

#[test]
fn whatever_stops_the_tree_aborts_all_goals_with_the_reason() {
    type Stopper = fn(&mut Clients);
    let stoppers: [(Stopper, &str); 4] = [
        (|clients| clients.step(RunInput::Halt), "halted through ~/halt"),
        (|clients| clients.step(RunInput::Deactivate), "the node was deactivated"),
        (|clients| clients.step(RunInput::ShutDown("bye".into())), "bye"),
        (Clients::reload, "the tree was replaced"),
    ];
    for (stop, reason) in stoppers {
        let mut clients = with_policy("queue");
        let goals = [0, 1].map(|stop| clients.send(json!({"stops": [stop]})));
        stop(&mut clients);
        let late = clients.send(json!({"stops": [2]}));
        assert_eq!(clients.status(late) == Rejected, reason != "the tree was replaced");
        clients.confirm_cancels();
        for goal in goals {
            assert_eq!(clients.status(goal), Aborted);
            assert_eq!(clients.result(goal).unwrap()["why"], reason);
        }
    }
}

#[test]
fn a_pause_keeps_the_goal_and_a_cancel_during_it_drops_the_place() {
    let mut clients = with_policy("queue");
    let goals = [["a", "b"], ["x", "y"]].map(|stops| clients.send(json!({"stops": stops})));
    clients.end(End::Succeeded);
    for is_canceled in [false, true] {
        clients.step(RunInput::Pause);
        clients.confirm_cancels();
        assert_eq!(clients.status(goals[0]), Executing);
        if is_canceled {
            clients.cancel(goals[0]);
            assert_eq!(clients.status(goals[0]), Canceled);
        }
        clients.step(RunInput::Resume);
    }
    assert_eq!(clients.sent, ["a", "b", "b", "x"]);
}

#[test]
fn a_result_is_kept_for_a_while_and_then_nothing_is() {
    let mut clients = serving("result_timeout: 5", "<AlwaysSuccess/>");
    let goal = clients.send(json!({"stops": [0]}));
    clients.wait(4.9);
    assert!(matches!(
        clients.ask(goal, ClientWish::Result),
        Some(ClientReply::Result(Succeeded, _))
    ));
    clients.wait(0.1);
    assert_eq!(clients.ask(goal, ClientWish::Result), Some(ClientReply::UnknownGoal));
}

#[test]
fn the_messages_of_a_topic_become_goals() {
    let mut clients = serving("goal_from: {stop: {stops: ['{stop.data}']}}", STOPS);
    assert_eq!(clients.sent, ["false"]);
    clients.end(End::Succeeded);
    assert_eq!(Vec::from_iter(clients.statuses.into_values()), [Succeeded]);
}

#[test]
fn nothing_but_an_activation_starts_an_inactive_node() {
    let mut clients = with_policy("replace");
    for input in [RunInput::Deactivate, RunInput::Start, RunInput::Halt, RunInput::Unload] {
        clients.step(input);
    }
    clients.reload();
    assert_eq!(clients.bench.runner.phase(), RunPhase::Held);
    clients.step(RunInput::Activate);
    assert_eq!(clients.bench.runner.phase(), RunPhase::Running);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The clients check each reply and each change of status as it comes.
    #[test]
    fn every_request_gets_one_reply_whatever_happens(
        policy in prop::sample::select(&["replace", "update", "queue", "reject"][..]),
        has_trees: bool,
        moves in prop::collection::vec((0..16_u8, any::<prop::sample::Index>()), 0..60),
    ) {
        let mut clients = if has_trees { super::served_trees::library(policy) } else { with_policy(policy) };
        let mut goals = vec![GoalId::default()];
        for (choice, index) in moves {
            match choice {
                0..=3 => goals.push(clients.send(json!({"stops": [1, 2], "tree": index.get(&["A", "B", "C"])}))),
                4 => drop(clients.cancel(*index.get(&goals))),
                5 | 6 if !clients.live.is_empty() => clients.end(*index.get(&[End::Succeeded, End::Aborted])),
                7 => clients.confirm_cancels(),
                8 => clients.set_emergency(index.index(2) == 0),
                9 => clients.wait(0.7),
                10 => clients.step(if index.index(2) == 0 { RunInput::Halt } else { RunInput::Pause }),
                11 | 12 => clients.step(RunInput::Start),
                13 if index.index(3) == 0 => clients.reload(),
                _ => clients.load_trees(),
            }
            let served = &mut clients.bench.runner.requests().served.clone();
            let saved = served.save_state().unwrap();
            let mut copy = crate::goals::served::ServedGoals::default();
            copy.restore_state(&saved).unwrap();
            prop_assert_eq!(copy.save_state().unwrap(), saved);
        }
        clients.step(RunInput::ShutDown(String::new()));
        clients.wait(2.0);
        prop_assert_eq!(clients.bench.exit, Some(true));
        prop_assert_eq!(clients.replies.len() as u64, clients.requests);
        prop_assert!(clients.statuses.values().all(|status| !status.is_live()));
        prop_assert!(clients.live.iter().all(|(.., is_cancelled)| *is_cancelled));
    }
}
