//! Real trees through the tick thread's end of the monitor, with the test as the other thread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;

use super::queue::Report;
use super::statuses::RunStatuses;
use super::structure::Structure;
use super::values::Values;
use super::wire::{BranchSwitch, EventKind};
use super::{At, Reporter};
use crate::base::{Source, Time, Value};
use crate::goals::GoalId;
use crate::tree::{LoadOptions, NodeId, NodeState, Registry, Tree};

struct Bench {
    tree: Tree,
    monitor: Reporter,
    reports: Receiver<Report>,
    run: RunStatuses,
    values: Values,
    now: Time,
}

impl Bench {
    /// Loads `body` with the root keys `a` and `b` at 0. `<work NAME/>` runs for ever.
    fn new(body: &str) -> Self {
        let body = body.replace("<work ", r#"<Sleep msec="1000000" name="#);
        let xml =
            format!(r#"<root BTCPP_format="4"><BehaviorTree ID="M">{body}</BehaviorTree></root>"#);
        let blackboard = ["a", "b"].map(|key| (key.to_owned(), Value::Int(0))).into();
        let options = LoadOptions { blackboard, ..LoadOptions::default() };
        let source = Source::from_text("test.xml", xml).unwrap();
        let (mut tree, _) = Tree::load(&source, &Registry::new(), &options).unwrap();
        let (mut monitor, reports) = Reporter::unconnected();
        monitor.tree_loaded(At::default(), &mut tree);
        let Ok(Report::Tree(_, outline, sample)) = reports.try_recv() else { panic!("no tree") };
        let structure = Structure::of(&outline);
        let values = Values::new(&structure, sample);
        Self { tree, monitor, reports, run: RunStatuses::new(structure), values, now: Time::ZERO }
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        let slot = self.tree.blackboard_mut().ensure_root_slot(key);
        self.tree.blackboard_mut().set(slot, value.into(), self.now);
        self
    }

    fn tick(&mut self) {
        self.tree.tick(self.now, &mut ()).unwrap();
        self.monitor.observe(At::default(), &mut self.tree);
    }

    fn switch(&mut self) -> Option<BranchSwitch> {
        self.tick();
        match self.reports.try_recv() {
            Ok(Report::Changes(_, _, transitions)) => self.run.apply(&transitions),
            _ => None,
        }
    }

    /// The log line of the next tick's switch, or nothing.
    fn line(&mut self) -> String {
        self.switch().map(|switch| EventKind::Switch(switch).to_string()).unwrap_or_default()
    }

    fn after(&mut self, seconds: f64) -> &mut Self {
        self.now = Time::from_secs(seconds);
        self
    }
}

const LADDER: &str = r#"<ReactiveFallback>
    <ReactiveSequence name="alarm"><ScriptCondition name="A" code="a > 0"/><work "Stop"/></ReactiveSequence>
    <ReactiveSequence><ScriptCondition name="B" code="b > 0"/><work "Dock"/></ReactiveSequence>
    <work "Patrol"/>
</ReactiveFallback>"#;

#[test]
fn a_preemption_names_both_branches_and_the_values_read() {
    let mut bench = Bench::new(LADDER);
    assert_eq!(bench.line(), "Patrol starts");
    let switch = bench.set("a", 3).switch().unwrap();
    assert!(switch.preempted);
    assert_eq!(switch.summary, "alarm (Stop) preempts Patrol");
    assert_eq!(switch.reason, "A: a = 3 > 0");
    assert_eq!((switch.to.unwrap().node, switch.from.unwrap().node), (1, 7));
    assert_eq!(switch.statuses, "RRSRFF.H");
}

#[test]
fn a_guard_that_stops_holding_hands_back() {
    let mut bench = Bench::new(LADDER);
    assert_eq!(bench.set("a", 1).line(), "alarm (Stop) starts, because A: a = 1 > 0");
    assert_eq!(
        bench.set("a", 0).line(),
        "Patrol takes over from alarm (Stop), because A is false: a = 0, not > 0"
    );
}

#[test]
fn namesakes_are_not_taken_for_a_restart() {
    let mut bench = Bench::new(&LADDER.replace("Dock", "Patrol"));
    bench.set("b", 1).line();
    assert_eq!(bench.set("b", 0).switch().unwrap().summary, "Patrol takes over from Patrol");
}

#[test]
fn every_condition_that_changed_is_a_cause() {
    let mut bench = Bench::new(LADDER);
    bench.line();
    bench.set("a", 1).line();
    assert_eq!(
        bench.set("a", 0).set("b", 2).line(),
        "Dock takes over from alarm (Stop), because A is false: a = 0, not > 0; B: b = 2 > 0"
    );
}

#[test]
fn a_reason_has_the_value_read_even_if_the_tick_overwrites_it() {
    let mut bench = Bench::new(
        r#"<ReactiveFallback>
          <Sequence><ScriptCondition name="A" code="a > 0"/><Script code="a := 0"/><work "Go"/></Sequence>
          <work "Rest"/>
        </ReactiveFallback>"#,
    );
    bench.line();
    assert_eq!(bench.set("a", 5).line(), "Go preempts Rest, because A: a = 5 > 0");
}

#[test]
fn a_reason_reads_as_a_true_statement() {
    for (a, code, expected) in [
        (4.0, "a<0.5", "a = 4.0, not <0.5"),
        (f64::NAN, "a > 1", "a = NaN, not > 1"),
        (0.9_f32.into(), "a < 0.9", "a = 0.8999999761581421 < 0.9"),
        (0.18_f32.into(), "a * 100 < 20", "(a = 0.18) * 100 < 20"),
        (1.0, "!(a < 2)", "!(a = 1.0 < 2)"),
        (1.0, "!a", "!(a = 1.0)"),
        (1.0, "a > 0 && b > a", "a = 1.0 > 0 && b = 0, not > (a = 1.0)"),
        (7.0, "0 < a < 5", "0 < (a = 7.0), not < 5"),
        (1.0, "'<' == 'é' || (a + 1) >= 3", "'<', not == 'é' || ((a = 1.0) + 1), not >= 3"),
        (1.0, "abs(a < 0) == (1 > 2)", "abs(a < 0) = 0.0 == (1, not > 2)"),
    ] {
        let escaped = quick_xml::escape::escape(code);
        let mut bench = Bench::new(&format!(r#"<ScriptCondition code="{escaped}"/>"#));
        assert_eq!(bench.set("a", a).tree.explain(NodeId::ROOT).unwrap(), expected);
    }
}

#[test]
fn first_answers_neither_pass_for_causes_nor_crowd_them_out() {
    let branch = |n| {
        format!(
            r#"<ReactiveSequence><ScriptCondition name="In{n}" code="a == {n}"/><AlwaysSuccess/>
            <Fallback><ScriptCondition code="b > 0"/><work "Go{n}"/></Fallback></ReactiveSequence>"#
        )
    };
    let branches: String = (0..100).map(branch).collect();
    let mut bench = Bench::new(&format!("<ReactiveFallback>{branches}</ReactiveFallback>"));
    bench.line();
    let reason = bench.set("a", 99).switch().unwrap().reason;
    assert_eq!(reason, "In0 is false: a = 99, not == 0; In99: a = 99 == 99");
    assert_eq!(bench.set("a", 50).switch().unwrap().reason, "In50: a = 50 == 50");
}

#[test]
fn a_branch_that_succeeds_at_once_preempts_too() {
    let mut bench = Bench::new(
        r#"<ReactiveFallback><ScriptCondition name="Done" code="a > 0"/><work "Go"/></ReactiveFallback>"#,
    );
    bench.line();
    assert_eq!(bench.set("a", 1).line(), "Done preempts Go, because Done: a = 1 > 0");
}

#[test]
fn a_halt_with_no_successor_has_its_reason() {
    let mut bench = Bench::new(
        r#"<ReactiveSequence><ScriptCondition name="Safe" code="a == 0"/><work "Go"/></ReactiveSequence>"#,
    );
    bench.line();
    assert_eq!(bench.set("a", 1).line(), "Go is halted, because Safe is false: a = 1, not == 0");
}

#[test]
fn a_timeout_is_named_as_the_cause() {
    let mut bench = Bench::new(
        r#"<Fallback><Timeout msec="500"><work "Go"/></Timeout><work "Wait"/></Fallback>"#,
    );
    bench.line();
    let line = bench.after(1.0).line();
    assert!(line.starts_with("Wait takes over from Go, because Timeout failed"), "{line}");
}

#[test]
fn only_a_loss_of_priority_is_a_preemption() {
    let beside = r#"<Parallel success_count="1"><Sleep name="Drive" msec="5"/>
        <KeepRunningUntilFailure><Delay delay_msec="9000"><AlwaysSuccess/></Delay></KeepRunningUntilFailure>
      </Parallel>"#;
    let timed = r#"<Fallback><Timeout msec="5"><work "Go"/></Timeout><work "Wait"/></Fallback>"#;
    let chosen = r#"<Switch2 variable="{a}" case_1="0" case_2="1"><work "Go"/><work "Wait"/><AlwaysFailure/></Switch2>"#;
    for (body, preempted, summary) in [
        (beside, false, "Delay is halted"),
        (
            &format!(r#"<Sequence>{beside}<work "Park"/></Sequence>"#),
            false,
            "Park starts after Drive",
        ),
        (timed, false, "Wait takes over from Go"),
        (chosen, true, "Wait takes over from Go"),
        (
            r#"<Sequence><work "Go" _while="a == 0"/><work "Wait"/></Sequence>"#,
            true,
            "Wait takes over from Go",
        ),
    ] {
        let mut bench = Bench::new(body);
        bench.line();
        let switch = bench.after(1.0).set("a", 1).switch().unwrap();
        assert_eq!((switch.preempted, &*switch.summary), (preempted, summary));
    }
}

#[test]
fn a_recovery_under_a_ladder_knows_what_it_recovers_from() {
    for rest in [
        r#"<Fallback><Timeout msec="5"><work "Go"/></Timeout><work "Wait"/></Fallback>"#,
        r#"<Sequence><ForceSuccess><Timeout msec="5"><work "Go"/></Timeout></ForceSuccess><work "Wait"/></Sequence>"#,
    ] {
        let mut bench = Bench::new(&LADDER.replace(r#"<work "Patrol"/>"#, rest));
        for second in 0..3 {
            bench.after(second.into()).tick();
        }
        assert_eq!(bench.tree.failure_reason().unwrap(), "Timeout: timed out after 5 ms");
    }
}

#[test]
fn a_while_attribute_is_named_as_the_cause() {
    let mut bench =
        Bench::new(r#"<Sequence><work "Go" _while="a == 0"/><work "Next"/></Sequence>"#);
    bench.line();
    let line = bench.set("a", 1).line();
    assert!(line.starts_with("Next takes over from Go, because Go"), "{line}");
    assert!(line.contains("a = 1, not == 0"), "{line}");
}

#[test]
fn moving_on_is_a_switch_but_no_preemption() {
    let mut bench = Bench::new(r#"<Sequence><Sleep name="One" msec="5"/><work "Two"/></Sequence>"#);
    bench.line();
    let switch = bench.after(1.0).switch().unwrap();
    assert!(!switch.preempted);
    assert_eq!(
        EventKind::Switch(switch).to_string(),
        "Two starts after One, because One succeeded"
    );
}

#[test]
fn a_loop_around_one_action_is_no_switch() {
    let mut bench =
        Bench::new(r#"<KeepRunningUntilFailure><Sleep msec="5"/></KeepRunningUntilFailure>"#);
    assert_eq!(bench.line(), "Sleep starts");
    for second in 1..6 {
        assert_eq!(bench.after(second.into()).line(), "");
    }
}

#[test]
fn replanning_beside_the_drive_is_no_switch() {
    let mut bench = Bench::new(
        r#"<PipelineSequence>
          <RateController hz="1"><Sleep name="Plan" msec="50"/></RateController><work "Follow"/>
        </PipelineSequence>"#,
    );
    let mut lines: Vec<_> = (0..50).map(|n| bench.after(f64::from(n) / 10.0).line()).collect();
    lines.retain(|line| !line.is_empty());
    assert_eq!(lines, ["Plan starts", "Follow starts after Plan, because Plan succeeded"]);
    assert_eq!((bench.run.statuses[1], bench.run.active()), (NodeState::Running, vec![3]));
}

#[test]
fn a_node_that_only_waits_is_active_while_nothing_else_is() {
    let mut bench = Bench::new(r#"<Delay delay_msec="500"><work "Go"/></Delay>"#);
    assert_eq!((bench.line(), bench.run.active()), ("Delay starts".into(), vec![0]));
    assert_eq!((bench.after(1.0).line(), bench.run.active()), ("Go starts".into(), vec![1]));
}

#[test]
fn a_change_in_a_parallel_branch_is_not_blamed() {
    let other = r#"<ReactiveSequence><ForceSuccess><ScriptCondition name="X" code="a > 0"/></ForceSuccess>
        <work "Blink"/></ReactiveSequence>"#;
    let mut bench = Bench::new(&format!("<Parallel>{other}{LADDER}</Parallel>"));
    bench.line();
    assert_eq!(bench.set("a", 1).line(), "alarm (Stop) preempts Patrol, because A: a = 1 > 0");
}

#[test]
fn halting_the_tree_is_no_switch() {
    let mut bench = Bench::new(LADDER);
    bench.line();
    bench.tree.halt(Time::ZERO, &mut ()).unwrap();
    bench.monitor.observe(At::default(), &mut bench.tree);
    let Ok(Report::Changes(_, _, transitions)) = bench.reports.try_recv() else { panic!() };
    assert!(bench.run.apply(&transitions).is_none());
    assert!(bench.run.active().is_empty());
    assert_eq!(bench.line(), "Patrol starts");
}

#[test]
fn a_steady_tick_allocates_nothing_and_reports_nothing() {
    let counting =
        format!(r#"<ReactiveSequence><Script code="b -= 1"/>{LADDER}</ReactiveSequence>"#);
    let mut bench = Bench::new(&counting);
    bench.monitor.feedback(GoalId([7; 16]), Value::Int(1));
    bench.line();
    let allocations = allocation_counter::measure(|| {
        for round in 0..100 {
            bench.monitor.gauges.wants_sample.store(true, Relaxed);
            bench.monitor.feedback(GoalId([7; 16]), Value::Int(round));
            bench.tick();
        }
    });
    assert_eq!(allocations.count_total, 0);
    assert!(bench.reports.try_recv().is_err());
    assert!(bench.values.collect());
    assert_eq!(bench.values.summary.values["b"].as_f64(), Some(-101.0));
    assert_eq!(bench.values.summary.feedback[&"07".repeat(16)], 99);
}

#[test]
fn rewriting_a_value_is_no_news() {
    let mut bench = Bench::new(LADDER);
    bench.values.collect();
    bench.set("a", 0).tick();
    assert!(!bench.values.collect());
}

#[test]
fn an_entry_that_is_unset_leaves_the_summary() {
    let mut bench = Bench::new(r#"<UnsetBlackboard key="a"/>"#);
    bench.values.collect();
    bench.tick();
    assert!(bench.values.collect());
    assert!(bench.values.summary.values.keys().eq(["b"]));
}

#[test]
fn a_stalled_thread_costs_bounded_memory_and_catches_up() {
    let mut bench = Bench::new(LADDER);
    for round in 0..20_000 {
        bench.set("a", round % 2).tick();
    }
    let queued = bench.reports.try_iter().count() as u64;
    assert!(queued < 10_000);
    assert_eq!(queued + bench.monitor.gauges.dropped.load(Relaxed), 20_000);

    bench.monitor.gauges.backlog.store(0, Relaxed);
    bench.tick();
    let Ok(Report::Statuses(_, statuses)) = bench.reports.try_recv() else { panic!() };
    assert_eq!((statuses[3], statuses[7]), (NodeState::Running, NodeState::Halted));
}
