//! Makes the snapshot of a time between two published ones, from the earlier and the events since.

use std::sync::Arc;

use super::HeardPast;
use crate::cli::watch::live::WatchedRun;
use crate::report::structure::Structure;
use crate::report::wire::{
    BranchSwitch, EventKind, EventView, GoalStatus, Phase, RunState, Snapshot,
};
use crate::tree::NodeState;

impl HeardPast {
    /// The tree and its snapshot at `at`, with what is in doubt about them.
    pub(super) fn rebuild(&self, at: i64) -> Option<(WatchedRun, Vec<String>)> {
        let Some((began, base)) = self.runs.before(at).next() else {
            return self.before_listening(at);
        };
        let follows = |(time, event): &(i64, &Arc<EventView>)| {
            *time > began
                || (event.seq > base.snapshot.seq && event.instance == base.snapshot.instance)
        };
        let mut events: Vec<_> = self.events.before(at).filter(follows).collect();
        events.sort_by_key(|(time, event)| (*time, event.seq));

        let mut structure = &base.structure;
        let mut snapshot = Snapshot::clone(&base.snapshot);
        let mut has_gap = false;
        for (_, event) in events {
            if matches!(event.what, EventKind::Tree { .. }) {
                let Some(next) = self.structure(&event.instance) else { break };
                structure = next;
                begin_tree(&mut snapshot, structure, event);
            }
            has_gap |= event.seq > snapshot.seq.saturating_add(1);
            apply(&mut snapshot, event);
        }
        snapshot.active = active(structure, &snapshot.statuses);
        let mut later = self.runs.iter().filter(|(time, _)| *time >= at).map(|(_, run)| run);
        let fault = snapshot.fault.or_else(|| later.next()?.snapshot.fault);
        snapshot.fault = fault.filter(|_| snapshot.state == RunState::Error);
        let gap = "Some events were not heard, so a status may be out of date";
        let run = WatchedRun { structure: Arc::clone(structure), snapshot: Arc::new(snapshot) };
        Some((run, has_gap.then(|| gap.to_owned()).into_iter().collect()))
    }

    /// Before the first snapshot, all that is known are the switches of its history.
    fn before_listening(&self, at: i64) -> Option<(WatchedRun, Vec<String>)> {
        let (began, first) = self.runs.iter().next()?;
        let switches: Vec<_> = (self.events.iter())
            .filter(|(time, _)| *time < began)
            .filter_map(|(time, event)| match &event.what {
                EventKind::Switch(switch) => {
                    Some((time, event, switch, self.structure(&event.instance)?))
                }
                _ => None,
            })
            .collect();
        let nearest = switches.iter().rfind(|(time, ..)| *time <= at).or(switches.first());
        let Some(&(_, event, switch, structure)) = nearest else {
            return Some((first.clone(), Vec::new()));
        };
        let statuses = statuses_after(switch, structure);
        let mut snapshot = Snapshot {
            instance: event.instance.clone(),
            state: RunState::Running,
            active: active(structure, &statuses),
            statuses,
            ..Snapshot::default()
        };
        apply(&mut snapshot, event);
        let mut caveats = vec!["Only this switch is known of that time, and no goal".to_owned()];
        if switch.statuses.is_empty() {
            caveats.push("Nodes that took no part in it are drawn idle".to_owned());
        }
        Some((
            WatchedRun { structure: Arc::clone(structure), snapshot: Arc::new(snapshot) },
            caveats,
        ))
    }
}

fn begin_tree(snapshot: &mut Snapshot, structure: &Structure, event: &EventView) {
    let is_new_process = event.seq <= snapshot.seq;
    if is_new_process {
        *snapshot = Snapshot { seq: event.seq, ..Snapshot::default() };
    }
    snapshot.instance.clone_from(&structure.instance);
    snapshot.statuses = vec![NodeState::Idle; structure.nodes.len()];
    snapshot.explanations.clear();
    snapshot.history.clear();
    for goal in &mut snapshot.goals {
        goal.node = None;
    }
}

/// Does to a snapshot what the executor's monitor has done to its own.
fn apply(snapshot: &mut Snapshot, event: &EventView) {
    snapshot.seq = event.seq;
    snapshot.stamp = event.stamp;
    snapshot.tick = event.tick;
    let is_of_this_tree = event.instance == snapshot.instance;
    match &event.what {
        EventKind::State { state, reason } => {
            snapshot.state = *state;
            snapshot.reason.clone_from(reason);
        }
        EventKind::Change { changes } if is_of_this_tree => {
            for change in changes {
                if let Some(status) = snapshot.statuses.get_mut(change.node) {
                    *status = change.to;
                }
                snapshot.explanations.remove(&change.node);
            }
            for goal in &mut snapshot.goals {
                let status = goal.node.and_then(|node| snapshot.statuses.get(node));
                if status == Some(&NodeState::Halted) {
                    goal.phase = Phase::Cancelling;
                }
            }
        }
        EventKind::Switch(switch) if is_of_this_tree => {
            let causes = switch.causes.iter().map(|cause| (cause.node, cause.detail.clone()));
            snapshot.explanations.extend(causes);
            snapshot.history = vec![event.clone()];
            if snapshot.state == RunState::Running {
                snapshot.reason.clone_from(&switch.reason);
            }
        }
        EventKind::Goal(goal) => {
            match snapshot.goals.iter_mut().find(|known| known.goal_id == goal.goal_id) {
                Some(known) if known.phase == Phase::Cancelling && goal.phase != Phase::Ended => {}
                Some(known) => known.phase = goal.phase,
                None => snapshot.goals.push(goal.clone()),
            }
            snapshot.goals.retain(|goal| goal.phase != Phase::Ended);
        }
        EventKind::Served(goal) if goal.status != GoalStatus::Rejected => {
            match snapshot.served.iter_mut().find(|known| known.goal_id == goal.goal_id) {
                Some(known) => known.status = goal.status,
                None => snapshot.served.push(goal.clone()),
            }
            snapshot.served.retain(|goal| goal.status.is_live());
        }
        _ => {}
    }
}

/// The running leaves or, if there are none, the lowest nodes that run.
fn active(structure: &Structure, statuses: &[NodeState]) -> Vec<usize> {
    let ends = structure.ends();
    let runs = |node: &usize| statuses[*node] == NodeState::Running;
    let lowest: Vec<_> = (0..statuses.len())
        .filter(|node| runs(node) && !(node + 1..ends[*node]).any(|below| runs(&below)))
        .collect();
    let leaves: Vec<_> = lowest.iter().copied().filter(|node| ends[*node] == node + 1).collect();
    if leaves.is_empty() { lowest } else { leaves }
}

/// The switch of a very large tree has no letters, but names the nodes that took part.
fn statuses_after(switch: &BranchSwitch, structure: &Structure) -> Vec<NodeState> {
    let mut statuses = vec![NodeState::Idle; structure.nodes.len()];
    if switch.statuses.is_empty() {
        let count = statuses.len();
        let parts = [(&switch.halted, NodeState::Halted), (&switch.started, NodeState::Running)];
        for (leaves, status) in parts {
            let known = leaves.iter().filter(|leaf| leaf.node < count);
            for node in known.flat_map(|leaf| structure.lineage(leaf.node)) {
                statuses[node] = status;
            }
        }
        for cause in switch.causes.iter().filter(|cause| cause.node < count) {
            statuses[cause.node] = cause.status;
        }
    }
    for (status, letter) in statuses.iter_mut().zip(switch.statuses.chars()) {
        *status = match letter {
            'R' => NodeState::Running,
            'S' => NodeState::Success,
            'F' => NodeState::Failure,
            'K' => NodeState::Skipped,
            'H' => NodeState::Halted,
            _ => NodeState::Idle,
        };
    }
    statuses
}
