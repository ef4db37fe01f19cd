//! One test for each rule of the ledger.

use std::time::Duration;

use crate::base::Time;
use crate::goals::ledger::MAX_WRITTEN_OFF;
use crate::goals::*;

const BASE: Route = Route { server: ServerId(0), resource: ResourceId(0) };
/// Another server on the same resource.
const DOCK: Route = Route { server: ServerId(1), resource: ResourceId(0) };
const HORN: Route = Route { server: ServerId(2), resource: ResourceId(2) };

struct Bench {
    ledger: Ledger,
    now: Time,
    news: Vec<(GoalId, News)>,
}

impl Bench {
    fn without_servers() -> Self {
        let now = Time::ZERO;
        let mut ledger = Ledger::new(Prefix::random(), Duration::from_secs(2), now);
        let names = [(BASE, "base", "base"), (DOCK, "dock", "base"), (HORN, "horn", "horn")];
        for (route, server, resource) in names {
            assert_eq!(ledger.route(route.server, &Address::sample(server, resource)), route);
        }
        Self { ledger, now, news: Vec::new() }
    }

    fn new() -> Self {
        let mut bench = Self::without_servers();
        for route in [BASE, DOCK, HORN] {
            bench.ledger.handle(route.server, Event::Ready);
        }
        bench
    }

    fn order(&mut self, route: Route, replaces: Option<GoalId>) -> GoalId {
        self.ledger.open(Order { route, server_timeout: Duration::from_secs(5), replaces })
    }

    fn sent(&mut self) -> GoalId {
        let id = self.order(BASE, None);
        assert_eq!(self.after(0), [(Request::Goal, id)]);
        id
    }

    fn running(&mut self) -> GoalId {
        let id = self.sent();
        assert_eq!(self.hear(id, Answer::Accepted), [(Request::Result, id)]);
        id
    }

    fn halt(&mut self, id: GoalId) -> Vec<(Request, GoalId)> {
        self.ledger.release(id, "halted");
        self.after(0)
    }

    fn hear(&mut self, id: GoalId, answer: Answer) -> Vec<(Request, GoalId)> {
        self.event(Event::Answer(id, answer))
    }

    fn event(&mut self, event: Event) -> Vec<(Request, GoalId)> {
        self.ledger.handle(BASE.server, event);
        self.after(0)
    }

    /// The requests of the next `millis`. As in the node, the ledger runs only when it asks to.
    fn after(&mut self, millis: u64) -> Vec<(Request, GoalId)> {
        let end = self.now + Duration::from_millis(millis);
        let mut requests = Vec::new();
        loop {
            self.ledger.advance();
            requests.extend(self.ledger.take_commands().iter().map(|it| (it.request, it.goal)));
            self.news.extend(self.ledger.take_reports().into_iter().map(|it| (it.goal, it.news)));
            let next = self.ledger.next_deadline().filter(|&next| next <= end);
            self.now = next.unwrap_or(end);
            self.ledger.set_time(self.now);
            if next.is_none() {
                return requests;
            }
        }
    }

    fn fates(&self, id: GoalId) -> Vec<Fate> {
        let fate = |(goal, news): &(GoalId, News)| match news {
            News::Ended(fate, _) if *goal == id => Some(*fate),
            _ => None,
        };
        self.news.iter().filter_map(fate).collect()
    }

    fn outcome(&self, id: GoalId) -> Option<Result<(), String>> {
        self.news.iter().find_map(|(goal, news)| match news {
            News::Outcome(outcome) if *goal == id => Some(outcome.clone()),
            _ => None,
        })
    }

    fn failure(&self, id: GoalId) -> String {
        self.outcome(id).unwrap().unwrap_err()
    }
}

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
            bench.outcome(id).map(|it| it.is_ok()),
            (!halted).then_some(end == End::Succeeded)
        );
    }
}

#[test]
fn a_goal_halted_before_it_left_is_never_sent() {
    let mut bench = Bench::new();
    let id = bench.order(BASE, None);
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
        let sign =
            if by_status { Event::Status(&status) } else { Event::Answer(id, Answer::Accepted) };
        assert_eq!(bench.event(sign)[0], (Request::Cancel, id));
        assert_eq!(bench.halt(id), []);
    }
}

#[test]
fn a_goal_that_times_out_fails_its_node_and_is_cancelled_however_late_it_is_accepted() {
    let mut bench = Bench::new();
    let id = bench.sent();
    bench.after(5000);
    assert_eq!(bench.failure(id), "the server did not answer within the `server_timeout` of 5 s");
    bench.after(600_000);
    assert_eq!((bench.fates(id), bench.ledger.live().count()), (vec![Fate::Unconfirmed], 0));
    assert_eq!(bench.hear(id, Answer::Accepted)[0], (Request::Cancel, id));
}

#[test]
fn cancels_leave_first_and_only_the_same_resource_waits() {
    let mut bench = Bench::new();
    let old = bench.running();
    let (dock, horn) = (bench.order(DOCK, None), bench.order(HORN, None));
    assert_eq!(bench.halt(old), [(Request::Cancel, old), (Request::Goal, horn)]);
    assert_eq!(bench.hear(old, Answer::CancelAccepted), []);
    assert_eq!(bench.hear(old, Answer::Result(End::Cancelled)), [(Request::Goal, dock)]);
}

#[test]
fn a_handover_ends_at_halt_timeout_and_the_cancel_is_retried_with_back_off() {
    let mut bench = Bench::new();
    let old = bench.running();
    bench.halt(old);
    let new = bench.order(BASE, None);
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
    let id = bench.order(BASE, None);
    assert_eq!((bench.after(4999), bench.outcome(id)), (vec![], None));
    bench.after(1);
    assert_eq!(bench.failure(id), "the server was not found within the `server_timeout` of 5 s");
}

#[test]
fn a_quiet_goal_runs_for_a_day() {
    let mut bench = Bench::new();
    let id = bench.running();
    assert!(bench.after(86_400_000).iter().all(|(request, _)| *request == Request::Result));
    assert_eq!(bench.outcome(id), None);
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
    assert_eq!(bench.after(60_000), []);
    bench.order(BASE, None);
    assert_eq!(bench.event(Event::Ready), [(Request::Cancel, old), (Request::Result, old)]);
}

#[test]
fn a_lost_result_is_asked_for_again_and_at_last_the_status_decides() {
    let mut bench = Bench::new();
    let id = bench.running();
    bench.event(Event::Status(&[(id, Progress::Ended(End::Succeeded))]));
    assert_eq!((bench.after(250), bench.outcome(id)), (vec![(Request::Result, id)], None));
    bench.after(5000);
    assert_eq!(bench.outcome(id), Some(Ok(())));
}

#[test]
fn a_late_status_revives_nothing_and_other_clients_goals_are_left_alone() {
    let mut bench = Bench::new();
    let id = bench.running();
    bench.hear(id, Answer::Result(End::Succeeded));
    let status = [(id, Progress::Active), (Prefix::random().goal(1), Progress::Active)];
    assert_eq!(bench.event(Event::Status(&status)), []);
}

#[test]
fn a_replaced_goal_is_cancelled_only_if_it_outlives_its_use() {
    let replace = || {
        let mut bench = Bench::new();
        let old = bench.running();
        let new = bench.order(BASE, Some(old));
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
fn goals_of_a_dead_process_are_cancelled_first_even_if_it_never_listed_them() {
    for listed in [true, false] {
        let mut bench = Bench::without_servers();
        let dead = Prefix::random();
        let left = dead.goal(7);
        bench.ledger.inherit_prefix(dead);
        bench.ledger.inherit_route(BASE, Vec::new());
        if listed {
            bench.ledger.inherit_goal(left, BASE);
        }
        let new = bench.order(BASE, None);
        let mut requests = bench.after(3000);
        requests.extend(bench.event(Event::Ready));
        requests.extend(bench.event(Event::Status(&[(left, Progress::Active)])));
        assert_eq!(requests, [(Request::Cancel, left), (Request::Result, left)]);
        assert_eq!(bench.hear(left, Answer::Result(End::Cancelled)), [(Request::Goal, new)]);
    }
}

#[test]
fn a_goal_too_young_to_be_listed_is_cancelled_without_the_status() {
    let (mut bench, dead) = (Bench::without_servers(), Prefix::random());
    let (left, unused) = (dead.goal(1), dead.goal(2));
    bench.ledger.inherit_prefix(dead);
    bench.ledger.inherit_route(BASE, vec![left, unused]);
    let new = bench.order(BASE, None);
    assert_eq!(bench.event(Event::Ready), [(Request::Cancel, left), (Request::Cancel, unused)]);
    assert_eq!(bench.hear(unused, Answer::NotCancellable), []);
    bench.hear(left, Answer::CancelAccepted);
    assert!(!bench.after(1500).contains(&(Request::Goal, new)));
    assert_eq!(bench.hear(left, Answer::Result(End::Cancelled)), [(Request::Goal, new)]);
    assert_eq!((bench.fates(left), bench.fates(unused)), (vec![Fate::Cancelled], vec![]));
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
fn memory_stays_bounded_whether_goals_end_or_never_do() {
    let mut bench = Bench::new();
    bench.ledger.set_halt_timeout(Duration::ZERO);
    for round in 0..9000 {
        let id = bench.order(BASE, None);
        bench.after(0);
        bench.hear(id, Answer::Accepted);
        bench.halt(id);
        if round < 8500 {
            bench.hear(id, Answer::Result(End::Cancelled));
        }
        assert!(bench.ledger.remembered() <= 4096 + MAX_WRITTEN_OFF);
    }
    assert_eq!(bench.ledger.live().count(), MAX_WRITTEN_OFF);
}
