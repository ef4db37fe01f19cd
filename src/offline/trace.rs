//! The readable account of a run. It has lines only for the ticks in which something changed.

use std::io::{self, Write};

use super::Simulation;
use crate::base::Value;
use crate::base::printable::printable;
use crate::tree::{Change, NodeKind, NodeState, Status};

pub(crate) struct Trace {
    status: &'static str,
    watched: Vec<Value>,
}

impl Trace {
    pub fn begin(run: &mut Simulation, out: &mut dyn Write) -> io::Result<Self> {
        run.stage.tells_inputs = true;
        writeln!(out, " tick      time  tree     changes")?;
        Ok(Self { status: "", watched: vec![Value::Empty; run.scenario.watch.len()] })
    }

    pub fn write_tick(&mut self, run: &mut Simulation, out: &mut dyn Write) -> io::Result<()> {
        let changes: Vec<_> = run.tree.drain_changes().collect();
        let mut lines: Vec<_> = changes.iter().filter_map(|change| describe(change, run)).collect();
        for (key, shown) in run.scenario.watch.iter().zip(&mut self.watched) {
            let value = run.read(key);
            if value != *shown {
                lines.push(format!("{key} = {}", value.summary()));
                *shown = value;
            }
        }
        if std::mem::replace(&mut self.status, run.status()) != run.status() && lines.is_empty() {
            lines.push(String::new());
        }
        let seconds = run.now.secs_since(crate::base::Time::ZERO);
        let head = format!("{:>5} {seconds:>7.2} s  {:<7}", run.ticks, run.status());
        for (index, line) in lines.iter().enumerate() {
            let head = if index == 0 { head.clone() } else { " ".repeat(head.len()) };
            writeln!(out, "{}", format!("{head}  {}", printable(line)).trim_end())?;
        }
        Ok(())
    }

    /// What is still running, or where the failure began.
    pub fn reason_for_status(run: &Simulation) -> Option<String> {
        let reason = match run.status? {
            Status::Running => run.running().collect::<Vec<_>>().join(", "),
            Status::Failure => match run.tree.node(run.tree.last_failure()?) {
                node if node.is_stand_in() => format!("{} failed", node.name()),
                _ => run.tree.failure_reason()?,
            },
            Status::Success | Status::Skipped => return None,
        };
        Some(printable(&reason))
    }
}

/// A change of a leaf, or of another node that has a reason of its own, as a timeout has.
fn describe(change: &Change, run: &Simulation) -> Option<String> {
    let node = run.tree.node(change.node);
    // A stand-in's reason is the inputs that it started with.
    let is_news = match change.to {
        NodeState::Halted => false,
        _ => !node.is_stand_in() || change.from != NodeState::Running,
    };
    let reason = run.tree.explain(change.node).filter(|_| is_news);
    let is_leaf = matches!(node.kind(), NodeKind::Action | NodeKind::Condition);
    match reason {
        Some(reason) => Some(format!("{} {} ({reason})", node.name(), change.to)),
        None => is_leaf.then(|| format!("{} {}", node.name(), change.to)),
    }
}
