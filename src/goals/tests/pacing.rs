//! Bursts of requests, the gap after a goal's end, and goals that stay silent.

use std::collections::VecDeque;
use std::time::Duration;

use super::bench::{Bench, DOCK, DRIVE, Requested, count};
use crate::goals::server::WINDOW;
use crate::goals::*;

/// Plays a server that takes one request of each kind in a turn, from queues of ten.
/// Returns the requests that it has taken. No time passes, so nothing is repeated.
fn serve(bench: &mut Bench, mut arriving: Requested) -> Requested {
    let mut queues = [const { VecDeque::new() }; 3];
    let mut taken = Vec::new();
    loop {
        for (request, id) in arriving.drain(..) {
            queues[request as usize].push_back((request, id));
            assert!(queues[request as usize].len() <= 10, "a request was dropped");
        }
        let turn: Requested = queues.iter_mut().filter_map(VecDeque::pop_front).collect();
        if turn.is_empty() {
            return taken;
        }
        for (request, id) in &turn {
            match request {
                Request::Goal => arriving.extend(bench.hear(*id, Answer::Accepted)),
                Request::Cancel => arriving.extend(bench.hear(*id, Answer::CancelAccepted)),
                Request::Result => {}
            }
        }
        taken.extend(turn);
    }
}

#[test]
fn fifty_goals_their_result_requests_and_their_cancels_all_arrive() {
    let mut bench = Bench::new();
    for _ in 0..50 {
        bench.order(DRIVE, None);
    }
    let burst = bench.after(0);
    let taken = serve(&mut bench, burst);
    assert_eq!(count(&taken, Request::Goal), 50);
    assert_eq!(count(&taken, Request::Result), 50);

    bench.ledger.release_all("halted");
    let burst = bench.after(0);
    assert_eq!(count(&serve(&mut bench, burst), Request::Cancel), 50);
    assert_eq!(count(&bench.event(Event::Changed), Request::Result), WINDOW);
}

#[test]
fn repeated_cancels_never_delay_a_first_one() {
    let mut bench = Bench::new();
    let ids: Vec<_> = (0..=WINDOW).map(|_| bench.running()).collect();
    for id in &ids[1..] {
        bench.halt(*id);
    }
    assert_eq!(count(&bench.after(250), Request::Cancel), WINDOW);
    assert_eq!(bench.halt(ids[0]), [(Request::Cancel, ids[0])]);
}

#[test]
fn the_gap_after_an_end_delays_only_goals_for_the_same_server() {
    let mut bench = Bench::new();
    let ended = bench.running();
    let halted = bench.running();
    bench.hear(ended, Answer::Result(End::Succeeded));
    let same = bench.order(DRIVE, None);
    let other = bench.order(DOCK, None);
    assert_eq!(bench.after(0), [(Request::Goal, other)]);
    assert_eq!(bench.halt(halted), [(Request::Cancel, halted)]);
    bench.hear(halted, Answer::Result(End::Cancelled));
    assert_eq!(bench.after(9), []);
    assert_eq!(bench.after(1), [(Request::Goal, same)]);
}

/// Starts a goal `millis` after another's end.
fn follower(bench: &mut Bench, millis: u64, resend_if_silent: Option<Duration>) -> GoalId {
    let first = bench.running();
    bench.hear(first, Answer::Result(End::Succeeded));
    bench.after(millis);
    let id = bench.ledger.open(Order { resend_if_silent, ..Bench::order_for(DRIVE) });
    assert_eq!(bench.after(0), [(Request::Goal, id)]);
    bench.hear(id, Answer::Accepted);
    id
}

fn silences(bench: &Bench) -> Vec<News> {
    let news = bench.news.iter().map(|(_, news)| news.clone());
    news.filter(|news| matches!(news, News::Silent { .. })).collect()
}

#[test]
fn a_goal_that_follows_an_end_and_stays_silent_is_reported_once() {
    for (limit, seconds) in [(None, 5), (Some(Duration::from_secs(1)), 1)] {
        let mut bench = Bench::new();
        follower(&mut bench, 10, limit);
        bench.after(seconds * 1000 - 1);
        assert!(silences(&bench).is_empty() && bench.ledger.warnings().is_empty());
        bench.after(30_000);
        let after = Duration::from_secs(seconds);
        assert_eq!(silences(&bench), [News::Silent { after, is_resent: limit.is_some() }]);
        assert!(bench.ledger.warnings()[0].starts_with("/drive accepted a goal"));
    }
}

#[test]
fn silence_is_no_news_after_feedback_after_a_rest_or_without_a_gap() {
    for (has_feedback, millis, gap) in [(true, 10, 10), (false, 500, 10), (false, 0, 0)] {
        let mut bench = Bench::new();
        bench.ledger.set_gap(Duration::from_millis(gap));
        let id = follower(&mut bench, millis, Some(Duration::from_secs(1)));
        if has_feedback {
            bench.hear(id, Answer::Feedback);
        }
        bench.after(60_000);
        assert_eq!(silences(&bench), []);
    }
}

#[test]
fn a_server_whose_silent_goal_succeeded_is_not_reported_again() {
    let mut bench = Bench::new();
    for _ in 0..2 {
        let id = follower(&mut bench, 10, None);
        bench.after(6000);
        bench.hear(id, Answer::Result(End::Succeeded));
        bench.after(1000);
    }
    assert_eq!(silences(&bench).len(), 1);
    assert!(bench.ledger.warnings().is_empty());
}

#[test]
fn a_replacement_that_crosses_the_end_of_the_old_goal_is_watched_too() {
    let mut bench = Bench::new();
    let old = bench.running();
    let resend_if_silent = Some(Duration::from_secs(1));
    let order = Order { replaces: Some(old), resend_if_silent, ..Bench::order_for(DRIVE) };
    let new = bench.ledger.open(order);
    bench.after(1);
    bench.hear(old, Answer::Result(End::Succeeded));
    bench.hear(new, Answer::Accepted);
    bench.after(1000);
    assert_eq!(silences(&bench).len(), 1);
}
