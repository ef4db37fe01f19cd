//! On random trees, every started action finishes or is halted exactly once.

use std::collections::BTreeSet;

use bt_executor::{
    Action, Context, NodeError, NodeId, NodeModel, NodeState, Registry, Status, Time, Tree,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{load, seeded};

/// The host: which actions are live, and the dice that decide their answers.
struct World {
    live: BTreeSet<NodeId>,
    dice: Vec<u8>,
    throws: usize,
}

struct Work;

impl Work {
    fn answer(is_start: bool, cx: &mut Context) -> Result<Status, NodeError> {
        let node = cx.node();
        let world = cx.host::<World>().unwrap();
        assert_eq!(world.live.contains(&node), !is_start, "the wrong call for {node:?}");
        world.throws += 1;
        let status = match world.dice[world.throws % world.dice.len()] {
            0 => return Err(NodeError::new("bad luck")),
            1..=5 => Status::Skipped,
            6..=30 => Status::Success,
            31..=50 => Status::Failure,
            _ => Status::Running,
        };
        _ = if status == Status::Running {
            world.live.insert(node)
        } else {
            world.live.remove(&node)
        };
        Ok(status)
    }
}

impl Action for Work {
    fn on_start(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        Self::answer(true, cx)
    }

    fn on_running(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        Self::answer(false, cx)
    }

    fn on_halted(&mut self, cx: &mut Context) {
        let node = cx.node();
        assert!(cx.host::<World>().unwrap().live.remove(&node), "{node:?} was not running");
    }
}

const LEAVES: &[&str] = &[
    "Work",
    "Work",
    "Work",
    "Work",
    "SubTree ID='Other' _autoremap='true'",
    "ScriptCondition code='n != 1'",
    "Sleep msec='20'",
    "GoalUpdated goal='{n}'",
];
/// Each parent, with the fewest and the most children that it takes.
const PARENTS: &[(&str, usize, usize)] = &[
    ("Sequence", 1, 3),
    ("AsyncSequence", 1, 3),
    ("SequenceWithMemory", 1, 3),
    ("ReactiveSequence", 1, 3),
    ("Fallback", 1, 3),
    ("AsyncFallback", 1, 3),
    ("ReactiveFallback", 1, 3),
    ("Parallel", 1, 3),
    ("Parallel success_count='{n}' failure_count='-1'", 2, 3),
    ("ParallelAll", 1, 3),
    ("IfThenElse", 2, 3),
    ("WhileDoElse", 2, 3),
    ("Switch2 variable='{n}' case_1='0' case_2='1'", 3, 3),
    ("TryCatch", 2, 3),
    ("TryCatch catch_on_halt='true'", 2, 3),
    ("PipelineSequence", 1, 3),
    ("RecoveryNode number_of_retries='{n}'", 2, 2),
    ("RoundRobin", 1, 3),
    ("Inverter", 1, 1),
    ("ForceSuccess", 1, 1),
    ("ForceFailure", 1, 1),
    ("KeepRunningUntilFailure", 1, 1),
    ("Repeat num_cycles='{n}'", 1, 1),
    ("RetryUntilSuccessful num_attempts='{n}'", 1, 1),
    ("RunOnce", 1, 1),
    ("Precondition if='n != 2' else='RUNNING'", 1, 1),
    ("LoopInt queue='1;2'", 1, 1),
    ("Timeout msec='30'", 1, 1),
    ("Delay delay_msec='10'", 1, 1),
    ("SkipUnlessUpdated entry='n'", 1, 1),
    ("WaitValueUpdate entry='n'", 1, 1),
    ("RateController hz='50'", 1, 1),
];
const HOOKS: &[&str] = &[
    "_while='n != 2'",
    "_skipIf='n == 1'",
    "_successIf='n == 0'",
    "_failureIf='n == 2'",
    "_post='n = n == 3 ? missing : n'",
    "_onHalted='n = n == 3 ? missing : n'",
];

fn node() -> impl Strategy<Value = String> {
    let hook = || prop_oneof![4 => Just(""), 1 => select(HOOKS)];
    let leaf = (select(LEAVES), hook()).prop_map(|(leaf, hook)| format!("<{leaf} {hook}/>"));
    leaf.prop_recursive(5, 200, 2, move |child| {
        let parts = (select(PARENTS), hook(), vec(child, 3), 1..=3_usize);
        parts.prop_map(|((start, fewest, most), hook, children, count)| {
            let id = start.split(' ').next().unwrap();
            format!("<{start} {hook}>{}</{id}>", children[..count.clamp(fewest, most)].concat())
        })
    })
}

fn check_what_runs(tree: &Tree, world: &World) {
    let is_running = |id: &NodeId| tree.state(*id) == NodeState::Running;
    let work = || tree.nodes().filter(|node| node.type_id() == "Work").map(|node| node.id());
    assert_eq!(work().filter(is_running).collect::<BTreeSet<_>>(), world.live);
    for node in tree.nodes().filter(|node| is_running(&node.id())) {
        assert!(node.parent().as_ref().is_none_or(is_running), "{node:?} is left running");
    }
    let leaves: BTreeSet<_> = tree.running_leaves().collect();
    assert!(leaves.is_superset(&world.live));
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_action_is_left_running_or_halted_twice(
        body in node(),
        rechecks_guards: bool,
        dice in vec(0..100_u8, 50),
        plan in vec((0..8_i64, prop::bool::weighted(0.1)), 20),
    ) {
        let mut registry = Registry::new();
        registry.register_action(NodeModel::new("Work").long_running(), |_| Ok(Work));
        let text = format!(
            "<root BTCPP_format='4' main_tree_to_execute='Main' recheck_guards='{rechecks_guards}'>
               <BehaviorTree ID='Main'>{body}</BehaviorTree>
               <BehaviorTree ID='Other'><ReactiveFallback>
                 <Sequence><ScriptCondition code='n == 0'/><Work/><Work/></Sequence><Work/>
               </ReactiveFallback></BehaviorTree>
             </root>"
        );
        let loaded = load(&text, &registry);
        prop_assume!(loaded.as_ref().is_ok() || !body.contains("AsyncSequence"), "two in a row");
        let mut tree = loaded.unwrap().0;
        let mut world = World { live: BTreeSet::new(), dice, throws: 0 };
        let slot = tree.blackboard_mut().ensure_root_slot("n");
        tree.blackboard_mut().set(slot, 1.into(), Time::ZERO);

        for (tick, (n, halts)) in (0..).zip(plan.into_iter().chain([(0, true)])) {
            let now = Time(tick * 10_000_000);
            if n < 4 {
                tree.blackboard_mut().set(slot, n.into(), now);
            }
            let answer = tree.tick(now, &mut world);
            if let Ok(status) = answer {
                check_what_runs(&tree, &world);
                prop_assert!(status == Status::Running || world.live.is_empty());
            }
            if halts || answer.is_err() {
                _ = tree.halt(now, &mut world);
                check_what_runs(&tree, &world);
                prop_assert!(world.live.is_empty());
            }
        }
    }
}
