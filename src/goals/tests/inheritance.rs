//! What the ledger does with a dead process's record, and what it leaves in its own.

use std::time::Duration;

use super::bench::{Bench, DOCK, DRIVE, HORN, SERVER_TIMEOUT, count, prefix};
use crate::base::Time;
use crate::goals::*;

fn dead(number: u64) -> GoalId {
    prefix(9).goal(number)
}

/// The record of a process that drove, with these goals and upcoming ones.
fn record(goals: &[u64], upcoming: &[u64]) -> Record {
    let drive = Address::sample("/drive", "base");
    Record {
        prefixes: vec![prefix(9)],
        goals: goals.iter().map(|number| (dead(*number), drive.clone())).collect(),
        upcoming: upcoming.iter().copied().map(dead).collect(),
        routes: vec![drive],
        ..Record::default()
    }
}

fn heir(record: &Record) -> Bench {
    let mut bench = Bench::without_servers();
    bench.ledger.inherit(record);
    bench
}

#[test]
fn the_record_has_an_upcoming_id_for_each_goal_that_one_tick_can_send() {
    for (routes, upcoming) in [(2, 8), (36, 36), (500, 64)] {
        let mut ledger = Bench::without_servers().ledger;
        let route = |number| Address::sample(&format!("/s{number}"), "base");
        let routes = (0..routes).map(|number| ledger.route(ServerId(10 + number), &route(number)));
        let routes = routes.collect();
        ledger.begin_tree(routes);
        assert_eq!(ledger.record().upcoming.len(), upcoming);
    }
}

#[test]
fn goals_of_a_dead_process_are_cancelled_first_and_settled_by_the_status_alone() {
    for goals in [&[7][..], &[]] {
        let mut bench = heir(&record(goals, &[]));
        let new = bench.order(DRIVE, None);
        let mut requests = bench.after(3000);
        requests.extend(bench.event(Event::Ready));
        requests.extend(bench.status(&[(dead(7), Progress::Active)]));
        requests.extend(bench.after(1000));
        requests.dedup();
        assert_eq!(requests, [(Request::Cancel, dead(7))]);
        bench.status(&[(dead(7), Progress::Ended(End::Cancelled))]);
        assert_eq!(bench.after(10), [(Request::Goal, new)]);
        assert_eq!(bench.fates(dead(7)), [Fate::Cancelled]);
    }
}

#[test]
fn a_goal_too_young_to_be_listed_is_cancelled_without_the_status() {
    let mut bench = heir(&record(&[], &[1, 2]));
    let new = bench.order(DRIVE, None);
    let cancels = [(Request::Cancel, dead(1)), (Request::Cancel, dead(2))];
    assert_eq!(bench.event(Event::Ready), cancels);
    bench.hear(dead(2), Answer::NoSuchGoal);
    bench.hear(dead(1), Answer::CancelAccepted);
    assert_eq!(bench.after(250), [(Request::Cancel, dead(1))]);
    bench.hear(dead(1), Answer::NotCancellable);
    assert_eq!(bench.after(1749), []);
    assert_eq!(bench.after(1), [(Request::Goal, new)]);
    assert_eq!(bench.fates(dead(1)), [Fate::Unconfirmed]);
    assert_eq!(bench.fates(dead(2)), []);
}

#[test]
fn a_new_goal_waits_longer_for_a_status_that_is_sure_to_come() {
    for (has_published, millis) in [(false, 500), (true, 2000)] {
        let mut record = record(&[], &[]);
        record.with_status.extend(has_published.then(|| "/drive".into()));
        let mut bench = heir(&record);
        let new = bench.order(DRIVE, None);
        bench.event(Event::Ready);
        assert_eq!(bench.after(millis - 1), []);
        assert_eq!(bench.after(1), [(Request::Goal, new)]);
    }
}

#[test]
fn a_dead_process_holds_its_server_whatever_the_resource_is_called_now() {
    let mut bench = heir(&record(&[7], &[]));
    let renamed = [DRIVE, DOCK].map(|server| Route { server, resource: "wheels".into() });
    bench.ledger.begin_tree(renamed.to_vec());
    for route in renamed {
        bench.ledger.handle(route.server, Event::Ready);
        bench.ledger.open(Order::new(route, SERVER_TIMEOUT));
    }
    bench.status(&[(dead(7), Progress::Cancelling)]);
    assert_eq!(count(&bench.after(1000), Request::Goal), 0);
    bench.status(&[(dead(7), Progress::Ended(End::Cancelled))]);
    bench.after(10);
    assert_eq!(bench.ledger.live().count(), 2);
}

#[test]
fn a_goal_that_its_restarted_server_does_not_know_is_lost_and_holds_nothing() {
    let mut bench = heir(&record(&[7], &[]));
    bench.event(Event::Ready);
    bench.status(&[]);
    let new = bench.order(DRIVE, None);
    bench.hear(dead(7), Answer::NoSuchGoal);
    assert_eq!(bench.after(100), [(Request::Cancel, dead(7))]);
    assert!(bench.hear(dead(7), Answer::NoSuchGoal).contains(&(Request::Goal, new)));
    assert_eq!(bench.fates(dead(7)), [Fate::Lost]);
}

#[test]
fn an_exit_waits_for_an_inherited_server_to_be_found_but_not_for_ever() {
    let mut bench = heir(&record(&[7], &[8]));
    bench.ledger.set_halt_timeout(Duration::from_millis(500));
    assert_eq!(bench.ledger.exit_deadline(), Time::from_secs(5.5));
    bench.after(4999);
    assert!(!bench.ledger.is_settled());
    bench.after(1);
    assert!(bench.ledger.is_settled() && !bench.ledger.record().is_settled());
}

#[test]
fn all_that_is_unchecked_is_handed_on_and_nothing_else() {
    let mut second = heir(&record(&[], &[8]));
    second.ledger.begin_tree(Vec::new());
    second.after(60_000);
    let mut left = second.ledger.record();
    left.close(left.prefixes[0]);
    assert!(!left.is_settled() && left.prefixes.contains(&prefix(9)));
    assert_eq!(left.routes, record(&[], &[]).routes);

    let mut third = heir(&left);
    third.ledger.begin_tree(vec![Bench::order_for(HORN).route]);
    assert_eq!(third.event(Event::Ready), [(Request::Cancel, dead(8))]);
    third.hear(dead(8), Answer::NoSuchGoal);
    third.after(2000);
    let left = third.ledger.record();
    assert!(left.is_settled() && third.ledger.is_settled());
    assert_eq!(left.routes, [Address::sample("/horn", "horn")]);
    assert_eq!(left.prefixes.len(), 1);

    assert!(third.ledger.needs(DRIVE), "its last goal may yet be accepted");
    third.after(60_000);
    assert!(!third.ledger.needs(DRIVE));
}

#[test]
fn a_new_goal_waits_for_a_slow_server_to_deny_the_guessed_ids() {
    let mut bench = heir(&record(&[], &[1]));
    let new = bench.order(DRIVE, None);
    bench.event(Event::Ready);
    assert_eq!(count(&bench.after(1500), Request::Goal), 0);
    assert_eq!(bench.hear(dead(1), Answer::NoSuchGoal), [(Request::Goal, new)]);
}

#[test]
fn the_old_status_of_a_stalled_server_does_not_rule_out_a_guessed_id() {
    let mut bench = heir(&record(&[], &[1]));
    let new = bench.order(DRIVE, None);
    bench.event(Event::Ready);
    assert_eq!(count(&bench.status(&[]), Request::Goal), 0);
    assert_eq!(count(&bench.after(1000), Request::Goal), 0);
    assert_eq!(count(&bench.hear(dead(1), Answer::CancelAccepted), Request::Goal), 0);
    let listed = [(dead(1), Progress::Ended(End::Cancelled))];
    let mut sent = bench.status(&listed);
    sent.extend(bench.after(20));
    assert_eq!(sent, [(Request::Goal, new)]);
}

#[test]
fn a_server_with_a_status_is_not_asked_about_guessed_ids_for_ever() {
    let mut bench = heir(&record(&[], &[1]));
    bench.event(Event::Ready);
    bench.status(&[]);
    bench.after(3000);
    assert_eq!(bench.after(60_000), []);
    assert!(bench.ledger.record().unchecked.is_empty());
}

#[test]
fn a_stalled_server_has_all_of_halt_timeout_and_then_a_moment_for_its_status() {
    let mut bench = heir(&Record { with_status: ["/drive".into()].into(), ..record(&[], &[1]) });
    bench.ledger.set_halt_timeout(Duration::from_secs(10));
    let new = bench.order(DRIVE, None);
    bench.event(Event::Ready);
    assert_eq!(count(&bench.after(5000), Request::Goal), 0);
    assert_eq!(bench.hear(dead(1), Answer::NoSuchGoal), []);
    assert_eq!(bench.status(&[]), [(Request::Goal, new)]);
}
