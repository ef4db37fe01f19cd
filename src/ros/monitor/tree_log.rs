//! Nav2's `behavior_tree_log`: the changes of each tick, as its tools expect them.

use std::cell::RefCell;
use std::sync::Arc;

use rclrs::Node;

use crate::base::interface::{Sort, Type, TypeName};
use crate::base::{Map, Value};
use crate::manifest::Qos;
use crate::report::Sink;
use crate::report::structure::Structure;
use crate::report::wire::{EventKind, EventView};
use crate::ros::clients::protocol::record;
use crate::ros::error::RosError;
use crate::ros::raw::{MessageSupport, Publisher};
use crate::ros::topics::profile;
use crate::ros::without_nul;
use crate::tree::NodeState;

const IDLE: &str = "IDLE";
const RUNNING: &str = "RUNNING";

pub(in crate::ros) struct TreeLog {
    publisher: Publisher,
    /// Humble's messages lack it.
    has_uid: bool,
    /// Each node's name, and the status that was last told of it.
    nodes: RefCell<Vec<(Value, &'static str)>>,
}

impl TreeLog {
    pub fn new(node: &Node) -> Result<Self, RosError> {
        let load = |name: &str| {
            let name =
                TypeName { package: "nav2_msgs".into(), sort: Sort::Message, name: name.into() };
            MessageSupport::load(&name, "")
        };
        let change = Type::Message(load("BehaviorTreeStatusChange")?.description());
        let log = load("BehaviorTreeLog")?;
        Ok(Self {
            publisher: Publisher::new(node, "behavior_tree_log", log, profile(Qos::RELIABLE))?,
            has_uid: change.field("uid").is_ok(),
            nodes: RefCell::default(),
        })
    }

    fn publish(&self, stamp: f64, changes: &[(usize, &str, &str)]) {
        let nanoseconds = (stamp.fract() * 1e9) as u64;
        let stamp = record([("sec", (stamp as u64).into()), ("nanosec", nanoseconds.into())]);
        let nodes = self.nodes.borrow();
        let entry = |&(node, from, to): &(usize, &str, &str)| {
            let fields = [
                ("timestamp", stamp.clone()),
                ("node_name", nodes[node].0.clone()),
                ("previous_status", from.into()),
                ("current_status", to.into()),
            ];
            let uid = u16::try_from(node + 1).ok().filter(|_| self.has_uid);
            let fields = fields.into_iter().chain(uid.map(|uid| ("uid", i32::from(uid).into())));
            fields.map(|(name, value)| (name.to_owned(), value)).collect::<Map>().into()
        };
        let entries: Vec<Value> = changes.iter().map(entry).collect();
        let message = record([("timestamp", stamp.clone()), ("event_log", entries.into())]);
        if let Err(why) = self.publisher.publish(&message) {
            tracing::warn!("A message on behavior_tree_log was not sent: {why}");
        }
    }
}

fn word(state: NodeState) -> &'static str {
    match state {
        NodeState::Idle | NodeState::Halted | NodeState::Skipped => IDLE,
        NodeState::Running => RUNNING,
        NodeState::Success => "SUCCESS",
        NodeState::Failure => "FAILURE",
    }
}

impl Sink for TreeLog {
    fn tree(&self, structure: &Arc<Structure>) {
        let nodes = structure.nodes.iter().map(|node| (without_nul(&node.name).into(), IDLE));
        self.nodes.replace(nodes.collect());
    }

    /// A result stays shown here until the next one. In Nav2 a node is idle in between, and after
    /// the run.
    fn event(&self, event: &EventView) {
        let EventKind::Change { changes } = &event.what else { return };
        let mut told = Vec::new();
        let mut nodes = self.nodes.borrow_mut();
        let count = nodes.len();
        let mut tell = |node: usize, to: &'static str| {
            let Some((_, status)) = nodes.get_mut(node) else { return };
            let steps = if *status == RUNNING { &[to][..] } else { &[IDLE, to] };
            for step in steps {
                if status != step {
                    told.push((node, std::mem::replace(status, step), *step));
                }
            }
        };
        for change in changes {
            tell(change.node, word(change.to));
        }
        if changes.iter().any(|change| change.node == 0 && change.to != NodeState::Running) {
            (0..count).rev().for_each(|node| tell(node, IDLE));
        }
        drop(nodes);
        if !told.is_empty() && self.publisher.subscribers() > 0 {
            self.publish(event.stamp, &told);
        }
    }
}
