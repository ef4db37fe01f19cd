//! The rules of one goal's life, and of the handover.

use super::bench::{Bench, DOCK, DRIVE, HORN, SERVER_TIMEOUT, count};
use crate::goals::*;

#[test]
fn each_end_has_its_fate_with_and_without_a_halt() {
    for (end, halted, fate) in [
        (End::Succeeded, false, Fate::Succeeded),
        (End::Aborted, false, Fate::Aborted),
        (End::Cancelled, false, Fate::Cancelled),
        (End::Succeeded, true, Fate::FinishedBeforeCancel),
        (End::Aborted, true, Fate::FinishedBeforeCancel),
        (End::Cancelled, true, Fate::Cancelled),
    ] {
        let mut bench = Bench::new();
        let id = bench.running();
        if halted {
            assert_eq!(bench.halt(id), [(Request::Cancel, id)]);
        }
        bench.hear(id, Answer::Result(end));
        assert_eq!(bench.fates(id), [fate]);
        assert_eq!(
            bench.outcome(id).map(|outcome| outcome.is_ok()),
            (!halted).then_some(end == End::Succeeded)
        );
    }
}

#[test]
fn a_goal_halted_before_it_left_is_never_sent() {
    let mut bench = Bench::new();
    let id = bench.order(DRIVE, None);
    assert_eq!(bench.halt(id), []);
    assert_eq!(bench.fates(id), [Fate::NotSent]);
}

#[test]
fn a_goal_halted_before_acceptance_is_cancelled_at_the_first_sign_of_life() {
    for by_status in [false, true] {
        let mut bench = Bench::new();
        let id = bench.sent();
        assert_eq!(bench.halt(id), []);
        let status = [(id, Progress::Active)];
        let sent = if by_status { bench.status(&status) } else { bench.hear(id, Answer::Accepted) };
        assert_eq!(sent[0], (Request::Cancel, id));
        assert_eq!(bench.halt(id), []);
    }
}

#[test]
fn a_goal_that_times_out_fails_its_node_and_is_cancelled_however_late_it_is_accepted() {
    let mut bench = Bench::new();
    let id = bench.sent();
    bench.after(5000);
    assert_eq!(bench.failure(id), "the server did not answer within the `server_timeout` of 5 s");
    bench.after(60_000);
    assert!(!bench.ledger.record().is_settled(), "a frozen server may yet accept it");
    bench.hear(id, Answer::NoSuchGoal);
    bench.after(60_000);
    assert_eq!((bench.fates(id), bench.ledger.live().count()), (vec![Fate::Unconfirmed], 0));
    assert_eq!(bench.hear(id, Answer::Accepted)[0], (Request::Cancel, id));
}

#[test]
fn cancels_leave_first_and_only_the_same_resource_waits() {
    let mut bench = Bench::new();
    let old = bench.running();
    let dock = bench.order(DOCK, None);
    let horn = bench.order(HORN, None);
    assert_eq!(bench.halt(old), [(Request::Cancel, old), (Request::Goal, horn)]);
    assert_eq!(bench.hear(old, Answer::CancelAccepted), []);
    assert_eq!(bench.hear(old, Answer::Result(End::Cancelled)), [(Request::Goal, dock)]);
}

#[test]
fn a_handover_ends_at_halt_timeout_and_the_cancel_is_retried_with_back_off() {
    let mut bench = Bench::new();
    let old = bench.running();
    bench.halt(old);
    let new = bench.order(DRIVE, None);
    assert_eq!(bench.after(1999), [(Request::Cancel, old); 3]);
    assert!(bench.after(1).contains(&(Request::Goal, new)));
    assert_eq!(bench.fates(old), [Fate::Unconfirmed]);
    bench.hear(old, Answer::Result(End::Cancelled));
    assert_eq!(bench.fates(old), [Fate::Unconfirmed, Fate::Cancelled]);
}

#[test]
fn a_refusal_is_reported_unless_the_goal_was_just_ending() {
    for (millis, fate) in [(10, Fate::FinishedBeforeCancel), (200, Fate::CancelRefused)] {
        let mut bench = Bench::new();
        let id = bench.running();
        bench.halt(id);
        bench.hear(id, Answer::CancelRefused);
        bench.after(millis);
        bench.hear(id, Answer::Result(End::Succeeded));
        assert_eq!(bench.fates(id)[0], fate);
    }
}

#[test]
fn an_absent_server_fails_the_node_after_server_timeout() {
    let mut bench = Bench::without_servers();
    let id = bench.order(DRIVE, None);
    assert_eq!((bench.after(4999), bench.outcome(id)), (vec![], None));
    bench.after(1);
    assert_eq!(bench.failure(id), "the server was not found within the `server_timeout` of 5 s");
}

#[test]
fn a_restart_is_believed_at_the_second_denial() {
    let mut bench = Bench::new();
    let id = bench.running();
    assert_eq!(bench.event(Event::Changed), [(Request::Result, id)]);
    bench.hear(id, Answer::NoSuchGoal);
    bench.hear(id, Answer::NoSuchGoal);
    assert_eq!((bench.after(100), bench.outcome(id)), (vec![(Request::Result, id)], None));
    bench.hear(id, Answer::NoSuchGoal);
    assert!(bench.failure(id).contains("restarted"));
    assert_eq!(bench.fates(id), [Fate::Lost]);
}

#[test]
fn a_goal_on_a_server_that_was_cut_off_is_cancelled_before_any_new_one() {
    let mut bench = Bench::new();
    let old = bench.running();
    bench.event(Event::Gone);
    assert!(bench.failure(old).contains("died"));
    assert!(bench.after(600_000).contains(&(Request::Cancel, old)));
    assert_eq!(bench.ledger.next_deadline(), None);
    bench.order(DRIVE, None);
    assert_eq!(bench.event(Event::Ready), [(Request::Cancel, old), (Request::Result, old)]);
}

#[test]
fn a_replaced_goal_is_cancelled_only_if_it_outlives_its_use() {
    let replace = || {
        let mut bench = Bench::new();
        let old = bench.running();
        let new = bench.order(DRIVE, Some(old));
        assert_eq!(bench.after(0), [(Request::Goal, new)]);
        (bench, old, new)
    };
    let (mut bench, old, _) = replace();
    bench.hear(old, Answer::Result(End::Aborted));
    assert_eq!((bench.fates(old), bench.outcome(old)), (vec![Fate::Replaced], None));

    let (mut bench, old, new) = replace();
    assert_eq!(bench.hear(new, Answer::Rejected), [(Request::Cancel, old)]);

    let (mut bench, old, new) = replace();
    assert_eq!(bench.halt(new), [(Request::Cancel, old)]);

    let (mut bench, old, new) = replace();
    bench.hear(new, Answer::Accepted);
    assert!(!bench.after(1999).contains(&(Request::Cancel, old)));
    assert!(bench.after(1).contains(&(Request::Cancel, old)));
}

#[test]
fn shutdown_sends_a_last_cancel_for_a_goal_that_is_still_unanswered() {
    let mut bench = Bench::new();
    let id = bench.sent();
    bench.halt(id);
    assert!(!bench.ledger.is_settled());
    bench.ledger.abandon();
    assert_eq!(bench.after(0), [(Request::Cancel, id)]);
    assert_eq!(bench.fates(id), [Fate::Unconfirmed]);
}

#[test]
fn only_new_goals_wait_for_a_server_to_be_ready() {
    let mut bench = Bench::new();
    let old = bench.listed();
    bench.event(Event::NotReady);
    let new = bench.order(DRIVE, None);
    assert_eq!(bench.halt(old), [(Request::Cancel, old)]);
    assert_eq!(bench.after(250), [(Request::Cancel, old)]);
    bench.hear(old, Answer::Result(End::Cancelled));
    bench.status(&[(old, Progress::Ended(End::Cancelled))]);
    assert_eq!(bench.after(1000), []);
    assert_eq!(bench.event(Event::Ready), [(Request::Goal, new)]);
}

#[test]
fn the_result_of_a_listed_goal_is_asked_for_once_in_a_day() {
    let mut bench = Bench::new();
    let id = bench.listed();
    assert_eq!(bench.after(86_400_000), []);
    assert_eq!(bench.outcome(id), None);
}

#[test]
fn without_a_status_the_result_is_asked_for_again() {
    let mut bench = Bench::new();
    let id = bench.running();
    assert_eq!(bench.after(6000), [(Request::Result, id); 2]);
}

#[test]
fn the_result_ends_a_goal_and_the_status_stands_in_when_it_is_overdue() {
    for result_comes in [true, false] {
        let mut bench = Bench::new();
        let id = bench.listed();
        bench.status(&[(id, Progress::Ended(End::Succeeded))]);
        assert_eq!(bench.after(7000), [(Request::Result, id); 3]);
        assert_eq!(bench.outcome(id), None);
        if result_comes {
            bench.hear(id, Answer::Result(End::Succeeded));
        } else {
            assert_eq!(bench.after(3000), []);
        }
        assert_eq!(bench.outcome(id), Some(Ok(())));
    }
}

#[test]
fn a_server_that_brakes_after_its_status_holds_the_resource_until_the_result_or_halt_timeout() {
    for result_comes in [true, false] {
        let mut bench = Bench::new();
        let old = bench.listed();
        let new = bench.order(DOCK, None);
        bench.halt(old);
        bench.status(&[(old, Progress::Ended(End::Cancelled))]);
        assert_eq!(count(&bench.after(1000), Request::Goal), 0);
        let sent = match result_comes {
            true => bench.hear(old, Answer::Result(End::Cancelled)),
            false => bench.after(1000),
        };
        assert!(sent.contains(&(Request::Goal, new)));
        assert_eq!(bench.fates(old), [Fate::Cancelled]);
    }
}

#[test]
fn only_a_goal_of_an_earlier_tree_holds_its_server_under_any_name_of_the_resource() {
    for is_reloaded in [true, false] {
        let mut bench = Bench::new();
        let old = bench.running();
        bench.halt(old);
        let renamed = [DRIVE, DOCK].map(|server| Route { server, resource: "wheels".into() });
        if is_reloaded {
            bench.ledger.begin_tree(renamed.to_vec());
        }
        for route in renamed {
            bench.ledger.open(Order::new(route, SERVER_TIMEOUT));
        }
        bench.order(HORN, None);
        assert_eq!(count(&bench.after(100), Request::Goal), if is_reloaded { 1 } else { 3 });
        bench.hear(old, Answer::Result(End::Cancelled));
        bench.after(10);
        assert_eq!(bench.ledger.live().count(), 3);
    }
}
