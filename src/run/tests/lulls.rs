//! A driver that lets ticks wait in a lull does all that a punctual one does, and at the same times.

use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::bench::{LADDER, RunnerBench};
use crate::base::{State, Time, Value};
use crate::goals::requests::Outgoing;
use crate::goals::{Answer, PeerId, Request};
use crate::run::{Clock, Effect, Lull, Now, OnFinish, RunInput, Runner, Settings, TickSchedule};

const NODES: &str = "
    topics: {stop: {type: a/Flag}, scan: {type: a/Flag, max_age: 0.7}}
    blackboard: {count: 0, seen: []}
    conditions:
      IsEmergency: {when: stop.data}
      IsBlocked: {when: scan.data, no_data: success}
      IsHeld: {when: stop.data, debounce: 0.6}
      IsOld: {when: age(stop) > 0.9}
    actions:
      Drive: {server: drive, type: a/Go}
      Brake: {server: brake, type: a/Go, timeout: 0.8}
    publishers: {Say: {topic: words, type: a/Flag}}";

const LEAVES: &[&str] = &[
    "<IsEmergency/>",
    "<IsBlocked/>",
    "<IsHeld/>",
    "<IsOld/>",
    "<Drive/>",
    "<Brake/>",
    "<Say/>",
    r#"<Sleep msec="555"/>"#,
    r#"<Script code="count := min(count + 1, 90)"/>"#,
    r#"<Script code="seen := len(seen) > 60 ? seen : append(seen, 1)"/>"#,
    r#"<ScriptCondition code="count > 80 || len(seen) > 50"/>"#,
    r#"<ScriptCondition code="now() > 1.5"/>"#,
];
const DECORATORS: &[&str] = &[
    "Inverter",
    "KeepRunningUntilFailure",
    "Resumable",
    r#"Repeat num_cycles="70""#,
    r#"Timeout msec="905""#,
    r#"Delay delay_msec="405""#,
    r#"RateController hz="1.3""#,
];
const CONTROLS: &[&str] =
    &["ReactiveFallback", "ReactiveSequence", "Sequence", "Fallback", "PipelineSequence"];

/// The node's loop, on a clock that jumps to the next alarm or message.
struct PacedRun {
    runner: Runner,
    schedule: TickSchedule,
    lull: Lull,
    may_rest: bool,
    now: Now,
    alarm: Time,
    replies: Vec<RunInput>,
    /// Each effect that others can see, with the real time at which it left.
    deeds: Vec<(Time, String)>,
    wake_ups: usize,
}

impl PacedRun {
    /// Runs for `seconds`, with `messages` by their milliseconds and topics.
    fn of(body: &str, messages: &[(i64, &str, bool)], seconds: f64, may_rest: bool) -> Self {
        let settings = Settings { on_finish: OnFinish::Repeat, ..Settings::default() };
        let mut bench = RunnerBench::new(settings);
        bench.load(NODES, body);
        let mut messages: Vec<(Time, PeerId, Value)> = (messages.iter())
            .map(|(at, topic, data)| {
                (Time(at * 1_000_000), bench.peer(topic), (&json!({"data": data})).into())
            })
            .collect();
        messages.sort_by_key(|(at, ..)| std::cmp::Reverse(*at));
        let mut run = Self {
            schedule: TickSchedule::new(&settings, bench.now),
            now: bench.now,
            runner: bench.runner,
            lull: Lull::default(),
            may_rest,
            alarm: Time::ZERO,
            replies: Vec::new(),
            deeds: Vec::new(),
            wake_ups: 0,
        };
        let end = Time::from_secs(seconds);
        while run.now.wall < end {
            let tick = run.schedule.next_deadline(run.now, &Clock::Real);
            let tick = tick.filter(|_| run.runner.is_ticking());
            run.alarm = tick.into_iter().chain(run.runner.next_deadline()).fold(end, Time::min);
            let time =
                messages.last().map_or(run.alarm, |(at, ..)| run.alarm.min(*at)).max(run.now.wall);
            let message = messages.pop_if(|(at, ..)| *at <= time);
            run.wake(time, message.map(|(_, topic, message)| RunInput::Message(topic, message)));
        }
        run
    }

    fn wake(&mut self, time: Time, input: Option<RunInput>) {
        self.wake_ups += 1;
        self.now = Clock::Real.at(time, time.0);
        let mut count = 0;
        while let Some(then) = self.schedule.take_owed(self.now, self.alarm) {
            self.apply(then, RunInput::Tick);
            count += 1;
        }
        self.lull.note_arrears(count, Duration::ZERO);
        if let Some(input) = input {
            self.apply(self.now, input);
        }
        match self.schedule.due(self.now).filter(|_| self.runner.is_ticking()) {
            Some(cause) => {
                self.apply(self.now, RunInput::Tick);
                self.schedule.ticked(
                    cause,
                    self.now,
                    self.now,
                    self.runner.wake_up(),
                    &Clock::Real,
                );
            }
            None => self.apply(self.now, RunInput::Advance),
        }
        while let Some(reply) = self.replies.pop() {
            self.apply(self.now, reply);
        }
        self.schedule.set_slack(if self.may_rest { self.lull.slack() } else { 0 }, &Clock::Real);
    }

    fn apply(&mut self, now: Now, input: RunInput) {
        let is_news = input.is_news();
        let mut effects = Vec::new();
        self.runner.apply(now, input, &mut effects);
        self.lull.note(is_news, &effects, &mut self.runner);
        for effect in effects {
            let deed = match effect {
                Effect::WantsTick(wish) => {
                    self.schedule.wish(wish, now);
                    continue;
                }
                Effect::Send(Outgoing::Action(command, _)) => {
                    if command.request == Request::Goal {
                        let reply =
                            RunInput::Answer(command.server, command.goal, Answer::Accepted, None);
                        self.replies.push(reply);
                    }
                    format!("{:?} {:?}", command.request, command.server)
                }
                Effect::Send(other) => format!("{other:?}"),
                Effect::State(state, _) => format!("{state:?}"),
                _ => continue,
            };
            self.deeds.push((self.now.wall, deed));
        }
    }

    /// The number of ticks, and a hash of the tree.
    fn outcome(&mut self) -> (u64, u64) {
        let tree = self.runner.tree_mut().unwrap();
        let mut hasher = std::hash::DefaultHasher::new();
        tree.hash_state(self.now.tree, &mut hasher).unwrap();
        (tree.ticks(), std::hash::Hasher::finish(&hasher))
    }
}

fn trees() -> impl Strategy<Value = String> {
    select(LEAVES).prop_map(str::to_owned).prop_recursive(3, 10, 3, |child| {
        let element = |(tag, body): (&str, String)| {
            format!("<{tag}>{body}</{}>", tag.split(' ').next().unwrap())
        };
        let children = vec(child.clone(), 1..4).prop_map(|children| children.concat());
        prop_oneof![
            (select(DECORATORS), child).prop_map(element),
            (select(CONTROLS), children).prop_map(element),
        ]
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(17),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_lull_delays_no_effect_and_loses_no_tick(
        body in trees(),
        messages in vec((0..4000_i64, select(&["stop", "scan"][..]), any::<bool>()), 0..6),
    ) {
        let [mut punctual, mut resting] =
            [false, true].map(|may_rest| PacedRun::of(&body, &messages, 4.0, may_rest));
        prop_assert_eq!(&resting.deeds, &punctual.deeds);
        prop_assert_eq!(resting.outcome(), punctual.outcome());
        prop_assert_eq!(resting.schedule.take_tally().overruns, 0);
    }
}

#[test]
fn a_waiting_tree_is_seldom_woken_and_still_reacts_at_once() {
    let mut run = PacedRun::of(LADDER, &[(0, "stop", false), (9_995, "stop", true)], 10.0, true);
    let cancel = run.deeds.iter().find(|(_, deed)| deed.starts_with("Cancel"));
    assert_eq!(cancel.map(|(at, _)| *at), Some(Time::from_secs(9.995)));
    assert_eq!(run.outcome().0, 1002);
    assert!(run.wake_ups < 100, "{}", run.wake_ups);
}

#[test]
fn a_tree_that_counts_or_reads_the_clock_has_no_lull() {
    for code in ["count += 1", "count := now() > 100", "count := age(stop) > 100"] {
        let body =
            format!(r#"<ReactiveSequence><Script code="{code}"/><Drive/></ReactiveSequence>"#);
        let run = PacedRun::of(&body, &[(0, "stop", false)], 2.0, true);
        assert!(run.wake_ups >= 200, "{code}: {}", run.wake_ups);
    }
}

#[test]
fn slow_ticks_are_not_let_pile_up() {
    let mut run = PacedRun::of(LADDER, &[(0, "stop", false)], 3.0, true);
    assert!(run.lull.slack() > 8);
    run.lull.note_arrears(8, Duration::from_millis(1));
    assert_eq!(run.lull.slack(), 4);
}

#[test]
fn a_thread_that_oversleeps_a_lull_counts_overruns() {
    let mut run = PacedRun::of(LADDER, &[(0, "stop", false)], 1.0, true);
    assert!(run.lull.slack() > 20);
    run.alarm = Time::from_secs(1.205);
    run.wake(Time::from_secs(1.5), None);
    assert_eq!((run.outcome().0, run.schedule.take_tally().overruns), (122, 29));
}
