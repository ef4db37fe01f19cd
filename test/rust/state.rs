//! Saving, restoring and hashing a tree, on random trees of all the built-in nodes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::time::Duration;

use bt_executor::{
    Condition, Context, LoadOptions, NodeError, NodeModel, NodeState, Registry, Source, State,
    StateError, StateVisitor, Status, Time, Tree,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{built, document, load, seeded};

const LEAVES: &[&str] = &[
    "AlwaysSuccess",
    "AlwaysFailure",
    "Sleep msec='20'",
    "Sleep msec='40' _while='b != 2'",
    "Sleep msec='10' _onHalted='b := 0'",
    "ScriptCondition code='a == 1'",
    "ScriptCondition code='b != 1' _skipIf='a == 2'",
    "Script code='b := b == 0 ? 1 : 0'",
    "SetBlackboard output_key='{name}' value='1'",
    "UnsetBlackboard key='{name}'",
    "WasEntryUpdated entry='a'",
    "WaitForMessage topic='{a}'",
    "Log message='{a}'",
    "ScriptCondition code='running(Sleep)'",
    "GoalUpdated goal='{a}'",
    "SubTree ID='Part' x='{point.x}'",
];
const DECORATORS: &[&str] = &[
    "Inverter",
    "KeepRunningUntilFailure",
    "Repeat num_cycles='3'",
    "Repeat num_cycles='-1'",
    "RetryUntilSuccessful num_attempts='3'",
    "ForEach in='[0, 1]' value='{each}'",
    "CatchError",
    "RunOnce",
    "RunOnce then_skip='false'",
    "Timeout msec='30'",
    "Delay delay_msec='20'",
    "RateController hz='40'",
    "LoopInt queue='0;1;2' value='{item}'",
    "Precondition if='a != 0'",
    "SkipUnlessUpdated entry='b'",
    "WaitValueUpdate entry='a'",
];
/// Each with the least and the most children that it is given.
const CONTROLS: &[(&str, usize, usize)] = &[
    ("Sequence", 1, 3),
    ("SequenceWithMemory", 2, 3),
    ("Fallback", 1, 3),
    ("AsyncFallback", 2, 3),
    ("ReactiveSequence", 2, 3),
    ("ReactiveFallback", 2, 3),
    ("Parallel success_count='2' failure_count='2'", 2, 3),
    ("ParallelAll", 2, 3),
    ("PipelineSequence", 2, 3),
    ("RoundRobin", 2, 3),
    ("RecoveryNode number_of_retries='2'", 2, 2),
    ("TryCatch catch_on_halt='true'", 2, 3),
    ("IfThenElse", 2, 3),
    ("WhileDoElse", 2, 3),
    ("Switch2 variable='{a}' case_1='1' case_2='2'", 3, 3),
];

fn element(opening: &str, children: &str) -> String {
    format!("<{opening}>{children}</{}>", opening.split(' ').next().unwrap())
}

fn file() -> impl Strategy<Value = String> {
    let leaf = select(LEAVES).prop_map(|leaf| format!("<{leaf}/>"));
    let body = leaf.prop_recursive(4, 16, 3, |node| {
        let decorated = (select(DECORATORS), node.clone());
        let control = select(CONTROLS).prop_flat_map(move |(opening, least, most)| {
            (Just(opening), vec(node.clone(), least..=most))
        });
        prop_oneof![
            decorated.prop_map(|(opening, child)| element(opening, &child)),
            control.prop_map(|(opening, children)| element(opening, &children.concat())),
        ]
    });
    (body, any::<bool>()).prop_map(|(body, recheck)| {
        format!(
            "<root BTCPP_format='4' main_tree_to_execute='Main' recheck_guards='{recheck}'>
               <BehaviorTree ID='Main'>{body}</BehaviorTree>
               <BehaviorTree ID='Part'><WasEntryUpdated entry='x'/></BehaviorTree>
             </root>"
        )
    })
}

#[derive(Clone, Copy, Debug)]
enum Event {
    TickAfter(u64),
    Set(&'static str, i64),
    /// Chooses the entry that `SetBlackboard` makes, which the load has not.
    Name(&'static str),
    MovePoint,
    Halt,
}

fn events(most: usize) -> impl Strategy<Value = Vec<Event>> {
    let event = prop_oneof![
        8 => select(&[0, 10, 10, 20][..]).prop_map(Event::TickAfter),
        3 => (select(&["a", "b"][..]), 0..3_i64).prop_map(|(key, value)| Event::Set(key, value)),
        1 => select(&["p", "q"][..]).prop_map(Event::Name),
        1 => select(&[Event::MovePoint, Event::Halt][..]),
    ];
    vec(event, 1..most)
}

struct Run {
    tree: Tree,
    now: Time,
}

/// What an event has led to. All that the robot would notice is in `behavior`.
#[derive(Debug, PartialEq)]
struct Seen {
    behavior: String,
    shown: Vec<(NodeState, Option<String>)>,
    reason: Option<String>,
}

impl Run {
    fn new(file: &str) -> Self {
        let mut options = LoadOptions::default();
        for key in ["a", "b", "item", "point"] {
            options.blackboard.insert(key.into(), 0.into());
        }
        options.blackboard.insert("name".into(), "p".into());
        let source = Source::from_text("t.xml", file).unwrap();
        Self { tree: Tree::load(&source, &Registry::new(), &options).unwrap().0, now: Time::ZERO }
    }

    fn set(&mut self, key: &str, value: serde_json::Value) {
        let slot = self.tree.blackboard_mut().ensure_root_slot(key);
        self.tree.blackboard_mut().set(slot, (&value).into(), self.now);
    }

    fn take(&mut self, event: Event) -> Seen {
        let mut status = None;
        match event {
            Event::TickAfter(millis) => {
                self.now += Duration::from_millis(millis);
                status = Some(self.tree.tick(self.now, &mut ()).unwrap());
            }
            Event::Set(key, value) => self.set(key, value.into()),
            Event::Name(name) => self.set("name", name.into()),
            Event::MovePoint => self.set("point", serde_json::json!({"x": 1})),
            Event::Halt => self.tree.halt(self.now, &mut ()).unwrap(),
        }
        let tree = &self.tree;
        let running: Vec<_> = tree.running_leaves().collect();
        let wait = tree.wake_up().map(|time| time.secs_since(self.now).max(0.0));
        let values = ["a", "b", "item", "p", "q"]
            .map(|key| tree.blackboard().root_slot(key).map(|slot| tree.blackboard().value(slot)));
        Seen {
            behavior: format!("{status:?} {running:?} {wait:?} {values:?}"),
            shown: tree
                .nodes()
                .map(|node| (tree.state(node.id()), tree.explain(node.id())))
                .collect(),
            reason: tree.failure_reason(),
        }
    }

    fn take_all(&mut self, events: &[Event]) -> Vec<Seen> {
        events.iter().map(|event| self.take(*event)).collect()
    }
}

fn hash(tree: &mut Tree, now: Time) -> u64 {
    let mut hasher = DefaultHasher::new();
    tree.hash_state(now, &mut hasher).unwrap();
    hasher.finish()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_restored_tree_runs_as_it_did(file in file(), before in events(15), after in events(25)) {
        let mut run = Run::new(&file);
        run.take_all(&before);
        let saved = run.tree.save_state().unwrap();
        let saved_at = run.now;
        let saved_hash = hash(&mut run.tree, saved_at);
        let expected = run.take_all(&after);

        for mut run in [run, Run::new(&file)] {
            run.tree.restore_state(&saved).unwrap();
            run.now = saved_at;
            prop_assert_eq!(&run.tree.save_state().unwrap(), &saved);
            prop_assert_eq!(hash(&mut run.tree, saved_at), saved_hash);
            prop_assert_eq!(&run.take_all(&after), &expected);
        }
    }

    #[test]
    fn states_of_one_hash_act_alike(file in file(), past in events(30), future in events(15)) {
        let mut run = Run::new(&file);
        let mut probe = Run::new(&file);
        let mut futures = HashMap::new();
        for event in past {
            run.take(event);
            probe.tree.restore_state(&run.tree.save_state().unwrap()).unwrap();
            probe.now = run.now;
            let seen = probe.take_all(&future).into_iter();
            let behavior: Vec<_> = seen.map(|seen| seen.behavior).collect();
            let earlier = futures.entry(hash(&mut run.tree, run.now)).or_insert(behavior.clone());
            prop_assert_eq!(&behavior, &*earlier);
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    /// No time or counter that only grows gets into the hash.
    #[test]
    fn a_tree_left_to_itself_comes_back_to_a_state(file in file(), start in events(10)) {
        let mut run = Run::new(&file);
        run.take_all(&start);
        let mut hashes = std::collections::HashSet::new();
        let comes_back = (0..3000).any(|_| {
            run.take(Event::TickAfter(10));
            !hashes.insert(hash(&mut run.tree, run.now))
        });
        prop_assert!(comes_back);
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    /// Only what hears of a halt, or starts again after it, can tell that there was one.
    #[test]
    fn a_resumable_goes_on_as_if_nothing_had_happened(file in file(), events in events(40)) {
        let file = file
            .replace("<BehaviorTree ID='Main'>", "<BehaviorTree ID='Main'><Resumable>")
            .replacen("</BehaviorTree>", "</Resumable></BehaviorTree>", 1)
            .replace(" _onHalted='b := 0'", "")
            .replace(" catch_on_halt='true'", "")
            .replace("WaitForMessage topic='{a}'", "Sleep msec='30'")
            .replace("GoalUpdated goal=", "WasEntryUpdated entry=")
            .replace("running(Sleep)", "true");
        let mut steady = Run::new(&file);
        let mut halted = Run::new(&file);
        for event in events {
            let Event::TickAfter(millis) = event else {
                if !matches!(event, Event::Halt) {
                    steady.take(event);
                    halted.take(event);
                }
                continue;
            };
            halted.now += Duration::from_millis(millis);
            if halted.tree.running_leaves().next().is_some() {
                halted.take(Event::Halt);
                halted.now += Duration::from_secs(60);
            }
            prop_assert_eq!(halted.take(Event::TickAfter(0)).behavior, steady.take(event).behavior);
        }
    }
}

#[test]
fn the_time_counts_once_a_script_reads_an_age() {
    for (code, is_same) in [("n := 1; n > 5", true), ("n := 1; age(n) > 5", false)] {
        let mut tree = built(&format!("<ScriptCondition code='{code}'/>"));
        tree.tick(Time::ZERO, &mut ()).unwrap();
        assert_eq!(hash(&mut tree, Time(1)) == hash(&mut tree, Time(2)), is_same);
    }
}

#[test]
fn the_state_of_another_tree_is_refused_and_changes_nothing() {
    let saved = built("<Sleep msec='5'/>").save_state().unwrap();
    let mut tree = built("<Sleep msec='6'/>");
    tree.tick(Time::ZERO, &mut ()).unwrap();
    let before = tree.save_state().unwrap();
    assert_eq!(tree.restore_state(&saved), Err(StateError::Foreign));
    assert_eq!(tree.save_state().unwrap(), before);
}

#[test]
fn a_node_of_ones_own_lists_its_state_or_is_named() {
    struct Toggle(bool);
    struct Secretive;

    impl Condition for Toggle {
        fn check(&mut self, _: &Context) -> Result<bool, NodeError> {
            self.0 = !self.0;
            Ok(self.0)
        }

        fn state(&mut self, _: &Context, visitor: &mut StateVisitor) {
            visitor.field(&mut self.0);
        }
    }

    impl Condition for Secretive {
        fn check(&mut self, _: &Context) -> Result<bool, NodeError> {
            Ok(true)
        }
    }

    let mut registry = Registry::new();
    registry.register_condition(NodeModel::new("Toggle"), |_| Ok(Toggle(false)));
    registry.register_condition(NodeModel::new("Secretive"), |_| Ok(Secretive));

    let (mut tree, _) = load(&document("<Toggle/>"), &registry).unwrap();
    let saved = tree.save_state().unwrap();
    for _ in 0..2 {
        assert_eq!(tree.tick(Time::ZERO, &mut ()).unwrap(), Status::Success);
        tree.restore_state(&saved).unwrap();
    }

    let (mut tree, _) = load(&document("<Secretive/>"), &registry).unwrap();
    let error = tree.save_state().unwrap_err().to_string();
    assert!(error.ends_with("Secretive` does not list its state"), "{error}");
}
