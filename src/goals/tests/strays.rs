//! Ids of ours that a server lists although no node wants them.

use std::time::Duration;

use super::bench::{Bench, DOCK, DRIVE, count};
use crate::goals::ledger::MAX_WRITTEN_OFF;
use crate::goals::*;

#[test]
fn a_status_that_is_only_late_causes_no_cancel_and_other_clients_goals_are_left_alone() {
    let mut bench = Bench::new();
    let id = bench.running();
    let foreign = (Prefix::random().goal(1), Progress::Active);
    bench.hear(id, Answer::Result(End::Succeeded));
    assert_eq!(bench.status(&[(id, Progress::Active), foreign]), []);
    bench.hear(id, Answer::Feedback);
    bench.status(&[(id, Progress::Ended(End::Succeeded)), foreign]);
    assert_eq!(bench.after(60_000), []);
    assert!(bench.ledger.record().is_settled());
}

#[test]
fn a_stale_status_delays_no_goal_and_its_cancels_come_to_an_end() {
    for (repeats, most_cancels) in [(1, 3), (600, 13)] {
        let mut bench = Bench::new();
        let old = bench.running();
        bench.hear(old, Answer::Result(End::Succeeded));
        bench.status(&[(old, Progress::Active)]);
        let new = bench.order(DOCK, None);
        assert_eq!(bench.after(0), [(Request::Goal, new)]);
        bench.ledger.handle(DOCK, Event::Answer(new, Answer::Rejected));
        let mut cancels = 0;
        for round in 1..1000 {
            let mut sent = bench.after(100);
            if round < repeats {
                sent.extend(bench.status(&[(old, Progress::Active)]));
            }
            if !sent.is_empty() {
                cancels += sent.len();
                bench.hear(old, Answer::NotCancellable);
            }
        }
        assert!((1..=most_cancels).contains(&cancels), "{cancels}");
        assert_eq!(bench.ledger.next_deadline(), None);
        assert_eq!(bench.fates(old), [Fate::Succeeded]);
    }
}

#[test]
fn a_goal_that_a_second_server_drives_on_with_is_cancelled_by_name_alone() {
    let mut bench = Bench::new();
    let id = bench.listed();
    bench.event(Event::Status { publisher: 1, listed: &[(id, Progress::Ended(End::Aborted))] });
    bench.hear(id, Answer::Result(End::Aborted));
    assert!(!bench.ledger.is_settled());
    assert_eq!(bench.after(100), [(Request::Cancel, id)]);
    assert_eq!(bench.hear(id, Answer::CancelAccepted), []);
    bench.status(&[(id, Progress::Ended(End::Cancelled))]);
    assert_eq!(bench.fates(id), [Fate::Aborted, Fate::Cancelled]);
    assert_eq!(bench.after(60_000), []);
}

#[test]
fn memory_stays_bounded_and_goals_over_the_limit_are_not_lost() {
    let mut bench = Bench::new();
    bench.ledger.set_halt_timeout(Duration::ZERO);
    bench.ledger.set_gap(Duration::ZERO);
    let mut stuck = Vec::new();
    for round in 0..3000 {
        let id = bench.order(DRIVE, None);
        bench.after(0);
        bench.hear(id, Answer::Accepted);
        bench.halt(id);
        if round < 2700 {
            bench.hear(id, Answer::Result(End::Cancelled));
        } else {
            bench.hear(id, Answer::CancelRefused);
            stuck.push(id);
        }
        assert!(bench.ledger.remembered() <= MAX_WRITTEN_OFF + 24);
    }
    assert_eq!(bench.ledger.live().count(), MAX_WRITTEN_OFF);
    for id in &stuck[1..] {
        bench.hear(*id, Answer::Result(End::Cancelled));
    }
    assert!(!bench.ledger.record().is_settled() && bench.ledger.needs(DRIVE));
    bench.status(&[(stuck[0], Progress::Active)]);
    assert_eq!(count(&bench.after(100), Request::Cancel), 1);
    bench.status(&[(stuck[0], Progress::Ended(End::Cancelled))]);
    assert!(bench.ledger.record().is_settled() && !bench.ledger.needs(DRIVE));
}

#[test]
fn a_late_reply_to_a_cancel_gives_an_ended_goal_no_second_fate() {
    let mut bench = Bench::new();
    let id = bench.running();
    bench.halt(id);
    bench.hear(id, Answer::Result(End::Cancelled));
    bench.status(&[(id, Progress::Active)]);
    bench.hear(id, Answer::CancelAccepted);
    bench.status(&[(id, Progress::Ended(End::Cancelled))]);
    assert_eq!(bench.after(60_000), []);
    assert_eq!(bench.fates(id), [Fate::Cancelled]);
}
