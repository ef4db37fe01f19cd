use std::time::Instant;

use serde_json::{Value as Json, from_value, json};

use super::*;
use crate::report::wire::Phase;
use crate::ros::monitor::listener::Update;
use crate::tree::NodeState::{self, Halted, Idle, Running};

struct Watcher {
    live: Live,
    past: HeardPast,
}

impl Watcher {
    /// Has heard of a root with two branches, each of which is a node with one leaf.
    fn new() -> Self {
        let node = |(id, parent): (usize, Option<usize>)| {
            json!({"id": id, "parent": parent, "kind": "action", "type": "T", "name": "N",
                   "path": "", "file": "", "line": 1, "ports": []})
        };
        let parents = [None, Some(0), Some(1), Some(0), Some(3)];
        let nodes: Vec<_> = parents.into_iter().enumerate().map(node).collect();
        let tree = from_value(json!({"instance": "a", "tree": "Main", "nodes": nodes})).unwrap();
        let mut watcher = Self { live: Live::new(None), past: HeardPast::default() };
        watcher.hear(Update::Tree(tree));
        watcher
    }

    fn hear(&mut self, update: Update) -> Option<i64> {
        self.live.advance(vec![update], Instant::now());
        self.past.note(&self.live)
    }

    fn at(&self, stamp: f64) -> Picture {
        self.past.view(microseconds(stamp)).unwrap().picture
    }
}

fn event(seq: u64, stamp: f64, mut fields: Json) -> EventView {
    let common = json!({"seq": seq, "stamp": stamp, "instance": "a", "tick": seq});
    fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    from_value(fields).unwrap()
}

fn snapshot(seq: u64, stamp: f64, statuses: [NodeState; 5], history: Vec<EventView>) -> Update {
    let instance = "a".to_owned();
    let statuses = statuses.to_vec();
    Update::Snapshot(Snapshot { instance, seq, stamp, statuses, history, ..Snapshot::default() })
}

fn change(node: usize, to: NodeState) -> Json {
    json!({"kind": "change", "changes": [{"node": node, "name": "N", "from": Idle, "to": to}]})
}

fn goal(phase: &str) -> Json {
    json!({"kind": "goal", "phase": phase, "node": 2, "name": "N", "goal_id": "g",
           "server": "/drive", "resource": ""})
}

#[test]
fn what_came_and_went_between_two_snapshots_is_seen_at_its_time() {
    let mut watcher = Watcher::new();
    watcher.hear(snapshot(1, 10.0, [Idle; 5], Vec::new()));
    // The later snapshot has overtaken the events.
    watcher.hear(snapshot(5, 10.03, [Idle, Idle, Halted, Idle, Idle], Vec::new()));
    let story = [
        (10.01, goal("sent")),
        (10.01, change(2, Running)),
        (10.02, change(2, Halted)),
        (10.03, goal("ended")),
    ];
    for (seq, (stamp, fields)) in (2..).zip(story) {
        watcher.hear(Update::Event(event(seq, stamp, fields)));
    }
    let seen = [10.0, 10.01, 10.025, 10.03].map(|stamp| {
        let snapshot = watcher.at(stamp).snapshot;
        (snapshot.statuses[2], snapshot.goals.first().map(|goal| goal.phase))
    });
    let cancelling = Some(Phase::Cancelling);
    assert_eq!(
        seen,
        [(Idle, None), (Running, Some(Phase::Sent)), (Halted, cancelling), (Halted, None)]
    );
    assert_eq!(watcher.at(10.01).snapshot.active, [2]);
}

#[test]
fn a_past_time_never_has_later_values_and_owns_up_to_lost_events() {
    let mut watcher = Watcher::new();
    watcher.hear(snapshot(1, 10.0, [Idle; 5], Vec::new()));
    for (stamp, laps) in [(11.0, 1), (12.0, 2)] {
        let values = from_value(json!({"laps": laps})).unwrap();
        let instance = "a".to_owned();
        watcher.hear(Update::Blackboard(BlackboardView {
            instance,
            stamp,
            values,
            ..BlackboardView::default()
        }));
    }
    watcher.hear(Update::Event(event(7, 12.5, change(2, Running))));
    assert!(watcher.at(10.5).blackboard.values.is_empty());
    assert_eq!(watcher.at(11.9).blackboard.values["laps"], 1);
    let caveat = |stamp| watcher.past.view(microseconds(stamp)).unwrap().caveat.unwrap();
    assert!(!caveat(12.4).contains("events were not heard"));
    assert!(caveat(12.5).contains("events were not heard"));
}

#[test]
fn an_old_switch_of_a_very_large_tree_has_its_ancestors_running() {
    let switch = json!({"kind": "switch", "preempted": true, "summary": "", "reason": "",
        "from": null, "to": null, "causes": [], "statuses": "",
        "halted": [{"node": 4, "name": "N"}], "started": [{"node": 2, "name": "N"}]});
    let mut watcher = Watcher::new();
    watcher.hear(snapshot(9, 20.0, [Idle; 5], vec![event(3, 5.0, switch)]));
    assert_eq!(watcher.at(5.0).snapshot.statuses, [Running, Running, Running, Halted, Halted]);
}

#[test]
fn a_bag_that_loops_forgets_what_is_yet_to_come() {
    let mut watcher = Watcher::new();
    watcher.hear(snapshot(1, 10.0, [Idle; 5], Vec::new()));
    assert_eq!(watcher.hear(snapshot(2, 10.5, [Running; 5], Vec::new())), None);
    assert_eq!(watcher.hear(snapshot(1, 10.0, [Idle; 5], Vec::new())), Some(10_000_000));
    assert_eq!(watcher.past.span().unwrap().end, 10_000_000);
}

#[test]
fn a_topic_keeps_only_its_newest_messages() {
    let mut reel = Reel::default();
    for stamp in 0..100 {
        reel.push(stamp.into(), MAX_BYTES / 4, stamp);
    }
    assert_eq!(reel.iter().map(|(_, stamp)| *stamp).collect::<Vec<_>>(), [96, 97, 98, 99]);
}
