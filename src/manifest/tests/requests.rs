use serde_json::{Value as Json, json};

use super::Rig;
use crate::base::{State, Time};
use crate::goals::requests::{Outgoing, Ticket};
use crate::goals::{Answer, End, Event, GoalId, Request};
use crate::tree::Status;

fn go(settings: &str, body: &str) -> Rig {
    let manifest = format!(
        "blackboard: {{home: {{x: 1, y: 2}}, x: 0}}\n\
         actions: {{Go: {{server: go, type: a/Go, ports: {{p: ''}}, {settings}}}}}"
    );
    Rig::new(&manifest, body)
}

impl Rig {
    /// The goals and cancels that leave now.
    fn sent(&mut self) -> Vec<(Request, GoalId, Json)> {
        let sent =
            self.requests.advance(|_| true).into_iter().filter_map(|outgoing| match outgoing {
                Outgoing::Action(it, goal) if it.request != Request::Result => {
                    Some((it.request, it.goal, goal.to_json()))
                }
                _ => None,
            });
        sent.collect()
    }

    fn kinds_sent(&mut self) -> Vec<Request> {
        self.sent().into_iter().map(|(request, ..)| request).collect()
    }

    fn answer(&mut self, goal: GoalId, answer: Answer) {
        self.requests.ledger.handle(self.route.server, Event::Answer(goal, answer));
    }

    fn start_accepted(&mut self) -> GoalId {
        assert_eq!(self.tick(0.0), Status::Running);
        let goal = self.sent()[0].1;
        self.answer(goal, Answer::Accepted);
        goal
    }
}

#[test]
fn goals_are_made_of_constants_ports_expressions_and_text() {
    for (goal, port, expected) in [
        ("{to: {point: '{home}'}}", "", json!({"to": {"point": {"x": 1.0, "y": 2.0}}})),
        ("{to: {point: '{p}'}}", "3;4", json!({"to": {"point": {"x": 3.0, "y": 4.0}}})),
        ("{to: {point: {x: '{p.y * 2}'}}}", "{home}", json!({"to": {"point": {"x": 4.0}}})),
        ("{limit: '{p}'}", "1.5", json!({"limit": {"sec": 1, "nanosec": 500_000_000}})),
        (
            "{to: {header: {stamp: now}}}",
            "",
            json!({"to": {"header": {"stamp": {"sec": 7, "nanosec": 0}}}}),
        ),
        ("{note: 007}", "", json!({"note": "007"})),
        ("{note: 'to {p} at {home.x}, {else}'}", "1.10", json!({"note": "to 1.10 at 1, {else}"})),
        ("{note: '{{p}}'}", "", json!({"note": "{p}"})),
        ("{note: '{p}'}", "a {x} b", json!({"note": "a {x} b"})),
    ] {
        let mut rig = go(&format!("goal: {goal}"), &format!(r#"<Go p="{port}"/>"#));
        rig.requests.ros_time = 7_000_000_000;
        rig.tick(0.0);
        assert_eq!(rig.sent()[0].2, expected, "{goal}");
    }
}

#[test]
fn a_goal_started_and_halted_in_one_tick_never_leaves() {
    let mut rig = go("", r#"<Parallel success_count="1"><Go/><AlwaysSuccess/></Parallel>"#);
    assert_eq!(rig.tick(0.0), Status::Success);
    assert_eq!(rig.kinds_sent(), []);
}

#[test]
fn a_failure_keeps_the_result_and_says_why() {
    for (end, reason) in [
        (End::Aborted, "Go: go: the server aborted the goal (code = 3)"),
        (End::Succeeded, "Go: `result.code == 0` does not hold (code = 3)"),
    ] {
        let mut rig =
            go("result: {error: code}, success_if: result.code == 0", r#"<Go error="{e}"/>"#);
        let goal = rig.start_accepted();
        rig.requests.inbox(Ticket::Goal(goal)).unwrap().reply = Some((&json!({"code": 3})).into());
        rig.answer(goal, Answer::Result(end));
        assert_eq!((rig.tick(0.1), rig.get("e")), (Status::Failure, json!(3)));
        assert_eq!(rig.tree.failure_reason().unwrap(), reason);
    }
}

#[test]
fn feedback_holds_off_its_timeout_which_cancels_the_goal() {
    let mut rig = go("feedback: {left: left}, feedback_timeout: 1", r#"<Go left="{left}"/>"#);
    let goal = rig.start_accepted();
    for left in 0..3 {
        rig.requests.inbox(Ticket::Goal(goal)).unwrap().feedback =
            Some((&json!({"left": left})).into());
        assert_eq!((rig.tick(0.9), rig.get("left")), (Status::Running, json!(left)));
    }
    assert_eq!(rig.tick(1.0), Status::Failure);
    assert!(rig.tree.failure_reason().unwrap().contains("`feedback_timeout` of 1 s"));
    assert_eq!(rig.kinds_sent(), [Request::Cancel]);
}

#[test]
fn resend_follows_changed_inputs_without_a_cancel_and_a_halt_cancels_both_goals() {
    let mut rig = go("goal: {to: {point: {x: '{p}'}}}, resend: x >= 0", r#"<Go p="{x}"/>"#);
    let first = rig.start_accepted();
    for (x, expected) in [(0, &[][..]), (-1, &[])] {
        rig.set("x", json!(x));
        rig.tick(0.1);
        assert_eq!(rig.kinds_sent(), expected);
    }
    rig.set("x", json!(5));
    rig.tick(0.1);
    let [(Request::Goal, second, _)] = rig.sent()[..] else { panic!("no second goal") };
    rig.answer(second, Answer::Accepted);

    rig.tree.halt(rig.now, &mut rig.requests).unwrap();
    let mut sent: Vec<_> =
        rig.sent().into_iter().map(|(request, goal, _)| (request, goal)).collect();
    sent.sort();
    assert_eq!(sent, [(Request::Cancel, first), (Request::Cancel, second)]);
}

#[test]
fn a_goal_that_stays_silent_after_anothers_end_is_sent_again_once_as_it_was() {
    let settings = "goal: {to: {point: {x: '{p}'}}}, resend_if_silent: 1";
    let mut rig = go(settings, r#"<Sequence><Go p="1"/><Go p="{x}"/></Sequence>"#);
    let first = rig.start_accepted();
    rig.answer(first, Answer::Result(End::Succeeded));
    rig.tick(0.0);
    let mut sent = Vec::new();
    for tenth in 1..100 {
        rig.requests.set_time(Time::from_secs(f64::from(tenth) / 10.0), 0);
        rig.set("x", json!(tenth));
        for (request, goal, message) in rig.sent() {
            if let Some((_, _, parked, _)) = sent.last() {
                rig.answer(*parked, Answer::Result(End::Aborted));
            }
            rig.answer(goal, Answer::Accepted);
            sent.push((tenth, request, goal, message));
        }
        assert_eq!(rig.tick(0.1), Status::Running);
    }
    let [(1, Request::Goal, _, parked), (12, Request::Goal, again, copy)] = &sent[..] else {
        panic!("{sent:?}")
    };
    assert_eq!(parked, copy);
    rig.answer(*again, Answer::Result(End::Succeeded));
    assert_eq!(rig.tick(0.1), Status::Success);
}

#[test]
fn restored_requests_send_and_answer_as_the_saved_ones() {
    let mut rig = go("goal: {note: hello}", "<Go/>");
    rig.tick(0.0);
    let saved = rig.requests.save_state().unwrap();
    let sent = rig.sent();
    rig.answer(sent[0].1, Answer::Rejected);
    rig.requests.take_reports();
    let rejected = rig.requests.save_state().unwrap();

    rig.requests.restore_state(&saved).unwrap();
    assert_eq!(rig.sent(), sent);
    assert_eq!(rig.tick(0.1), Status::Running);
    rig.requests.restore_state(&rejected).unwrap();
    assert_eq!(rig.tick(0.1), Status::Failure);
    assert_eq!(rig.tree.failure_reason().unwrap(), "Go: go: the server rejected the goal");
}

#[test]
fn a_steady_tick_allocates_nothing() {
    let manifest = "
        topics: {in: {type: a/Reading, max_age: 100}}
        conditions:
          IsNear: {when: min(in.all) < 0.5 || in.note == 'stop', debounce: 0.1}
          IsLow: {ports: {limit: 0.2}, when: in.level < limit, until: in.level > 0.9}
        actions: {Go: {server: go, type: a/Go, goal: {note: '{in.note}'}, resend: true, timeout: 100}}";
    let mut rig = Rig::new(manifest, "<ReactiveFallback><IsNear/><IsLow/><Go/></ReactiveFallback>");
    rig.set("in", json!({"level": 0.5, "note": "go", "all": [1.0, 2.0]}));
    rig.start_accepted();
    let mut tick = || (rig.tick(0.01), rig.sent().len());
    tick();
    let count = allocation_counter::measure(|| {
        (0..10).for_each(|_| assert_eq!(tick(), (Status::Running, 0)))
    });
    assert_eq!(count.count_total, 0);
}
