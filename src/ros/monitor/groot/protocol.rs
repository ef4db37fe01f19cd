//! Groot2's requests and their replies.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use uuid::Uuid;

use super::socket::Frames;
use crate::report::groot::{self, uid};
use crate::report::structure::Structure;
use crate::report::wire::BlackboardView;
use crate::tree::NodeState;

const VERSION: u8 = 2;
const MAX_RECORDED: usize = 1000;
/// Added to the code of a node's last status once the node is idle again.
const IDLE_AFTER: u8 = 10;

/// What the server knows of the run.
#[derive(Default)]
pub(super) struct Mirror {
    structure: Arc<Structure>,
    pub statuses: Vec<NodeState>,
    pub values: BlackboardView,
    recording_since: Option<Instant>,
    recorded: VecDeque<[u8; 9]>,
}

impl Mirror {
    pub(super) fn begin(&mut self, structure: &Arc<Structure>) {
        *self = Self {
            structure: Arc::clone(structure),
            statuses: vec![NodeState::Idle; structure.nodes.len()],
            recording_since: self.recording_since,
            ..Self::default()
        };
    }

    pub(super) fn change(&mut self, when: Instant, node: usize, status: NodeState) {
        self.statuses[node] = status;
        let Some(since) = self.recording_since.filter(|&since| since <= when) else { return };
        let mut record = [0; 9];
        record[..6].copy_from_slice(&(when - since).as_micros().to_le_bytes()[..6]);
        record[6..8].copy_from_slice(&uid(node).to_le_bytes());
        record[8] = code(status);
        if self.recorded.len() == MAX_RECORDED {
            self.recorded.pop_front();
        }
        self.recorded.push_back(record);
    }

    pub(super) fn answer(&mut self, request: &[Vec<u8>]) -> Frames {
        self.reply(request).unwrap_or_else(|why| vec![b"error".to_vec(), why.into()])
    }

    fn reply(&mut self, request: &[Vec<u8>]) -> Result<Frames, &'static str> {
        let Some(&[_, kind, a, b, c, d]) = request.first().map(Vec::as_slice) else {
            return Err("the header must have 6 bytes");
        };
        let argument = request.get(1).map(Vec::as_slice).ok_or("the argument frame is missing");
        let payload = match kind {
            _ if self.statuses.is_empty() => return Err("no tree is loaded yet"),
            _ if self.statuses.len() > groot::MAX_NODES => {
                return Err("the protocol cannot number more than 65535 nodes");
            }
            b'T' => Some(groot::xml(&self.structure)),
            b'S' => Some(self.status_records()),
            b'B' => Some(self.blackboards(&String::from_utf8_lossy(argument?))?),
            b'r' => self.switch_recording(argument?)?,
            b't' => Some(self.recorded.drain(..).flatten().collect()),
            // There never is a hook, so listing, removing and disabling them all is no trouble.
            b'D' => Some(b"[]".to_vec()),
            b'A' | b'X' => None,
            b'I' | b'R' | b'U' => return Err("hooks and breakpoints are not supported"),
            _ => return Err("unknown request type"),
        };
        let tree_id = Uuid::try_parse(&self.structure.instance).unwrap_or_default();
        let header = [&[VERSION, kind, a, b, c, d][..], tree_id.as_bytes()].concat();
        Ok([header].into_iter().chain(payload).collect())
    }

    fn status_records(&self) -> Vec<u8> {
        let records = self.structure.nodes.iter().map(|node| {
            let is_reset = node.parent.is_none_or(|p| self.statuses[p] != NodeState::Running);
            let code = match self.statuses[node.id] {
                NodeState::Halted => IDLE_AFTER + code(NodeState::Running),
                status @ (NodeState::Success | NodeState::Failure) if is_reset => {
                    IDLE_AFTER + code(status)
                }
                status => code(status),
            };
            let [low, high] = uid(node.id).to_le_bytes();
            [low, high, code]
        });
        records.flatten().collect()
    }

    fn blackboards(&self, names: &str) -> Result<Vec<u8>, &'static str> {
        let paths = groot::instance_paths(&self.structure);
        let calls: BTreeMap<_, _> = paths.iter().map(|(call, path)| (&**path, call)).collect();
        let mut found = BTreeMap::new();
        for name in names.split(';') {
            let entries = match calls.get(name) {
                _ if name == groot::main_id(&self.structure) => Some(&self.values.values),
                Some(call) => {
                    found.insert("ROOT", Some(&self.values.values));
                    self.values.subtrees.get(call)
                }
                None => continue,
            };
            found.insert(name, entries);
        }
        found.values_mut().for_each(|entries| *entries = entries.filter(|e| !e.is_empty()));
        rmp_serde::to_vec(&Some(found).filter(|found| !found.is_empty()))
            .map_err(|_| "the blackboard cannot be encoded")
    }

    fn switch_recording(&mut self, argument: &[u8]) -> Result<Option<Vec<u8>>, &'static str> {
        match argument {
            b"start" => {
                self.recorded.clear();
                self.recording_since = Some(Instant::now());
                let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                Ok(Some(since_epoch.as_micros().to_string().into_bytes()))
            }
            b"stop" => {
                self.recording_since = None;
                Ok(None)
            }
            _ => Err("expected `start` or `stop`"),
        }
    }
}

fn code(status: NodeState) -> u8 {
    match status {
        NodeState::Idle | NodeState::Halted => 0,
        NodeState::Running => 1,
        NodeState::Success => 2,
        NodeState::Failure => 3,
        NodeState::Skipped => 4,
    }
}
