//! The readable account of a run. It has lines only for the ticks in which something changed.

use std::io::{self, Write};

use super::Simulation;
use super::servers::{Delivery, DeliveryKind};
use super::simulation::TreeStatus;
use super::stage::LeafCall;
use crate::base::printable::printable;
use crate::base::{Time, Value};
use crate::tree::{Change, NodeKind, NodeState, Status, Tree};

pub(crate) struct Trace {
    status: Option<TreeStatus>,
    watched: Vec<Value>,
    shows_sent: bool,
}

impl Trace {
    pub fn begin(run: &mut Simulation, shows_sent: bool, out: &mut dyn Write) -> io::Result<Self> {
        run.stage.lock().tells_inputs = true;
        writeln!(out, " tick      time  tree     changes")?;
        Ok(Self { status: None, watched: vec![Value::Empty; run.scenario.watch.len()], shows_sent })
    }

    pub fn write_tick(
        &mut self,
        run: &Simulation,
        changes: &[Change],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let stage = run.stage.lock();
        // A served goal begins ahead of what it causes, and ends after that.
        let mut lines: Vec<_> = run.clients.lines(true).collect();
        lines
            .extend(changes.iter().filter_map(|change| describe(change, &stage.calls, run.tree())));
        lines.extend(run.log.iter().map(|line| format!("[{}] {}", line.level, line.text)));
        if self.shows_sent {
            lines.extend(
                stage.servers.deliveries.iter().map(|sent| describe_sent(sent, run.tree())),
            );
        }
        lines.extend(run.clients.lines(false));
        for (key, shown) in run.scenario.watch.iter().zip(&mut self.watched) {
            let value = run.read(key);
            if value != *shown {
                lines.push(format!("{key} = {}", value.summary()));
                *shown = value;
            }
        }
        if self.status.replace(run.status()) != Some(run.status()) {
            if run.status() == TreeStatus::Idle {
                lines.extend(run.reason());
            } else if lines.is_empty() {
                lines.push(String::new());
            }
        }
        let seconds = run.now.secs_since(Time::ZERO);
        let head = format!("{:>5} {seconds:>7.2} s  {:<7}", run.ticks(), run.status());
        for (index, line) in lines.iter().enumerate() {
            let head = if index == 0 { head.clone() } else { " ".repeat(head.len()) };
            writeln!(out, "{}", format!("{head}  {}", printable(line)).trim_end())?;
        }
        Ok(())
    }

    /// What is still running, what the tree waits for, or where the failure began.
    pub fn reason_for_status(run: &Simulation) -> Option<String> {
        let reason = match run.status() {
            TreeStatus::Answered(Status::Running) => run.running().collect::<Vec<_>>().join(", "),
            TreeStatus::Answered(Status::Failure) | TreeStatus::Idle => run.reason()?,
            TreeStatus::Answered(Status::Success | Status::Skipped)
            | TreeStatus::Paused
            | TreeStatus::Error => return None,
        };
        Some(printable(&reason))
    }
}

/// A change of a leaf, or of another node that has a reason of its own, as a timeout has.
fn describe(change: &Change, calls: &[LeafCall], tree: &Tree) -> Option<String> {
    let node = tree.node(change.node);
    let inputs = || {
        let start = calls.iter().rfind(|call| call.node == change.node && !call.inputs.is_empty());
        start.filter(|_| change.from != NodeState::Running).map(|call| call.inputs.clone())
    };
    // A `Log` has a line of its own.
    let is_leaf = matches!(node.kind(), NodeKind::Action | NodeKind::Condition)
        && node.built_in() != Some("Log");
    match tree.explain(change.node).or_else(inputs).filter(|_| change.to != NodeState::Halted) {
        Some(reason) => Some(format!("{} {} ({reason})", node.name(), change.to)),
        None => is_leaf.then(|| format!("{} {}", node.name(), change.to)),
    }
}

fn describe_sent(sent: &Delivery, tree: &Tree) -> String {
    let name = tree.node(sent.node).name();
    match sent.kind {
        DeliveryKind::Cancel => format!("{name} -> {}: cancel", sent.to),
        _ => format!("{name} -> {}: {}", sent.to, sent.message.summary()),
    }
}
