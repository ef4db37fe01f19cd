//! A scenario's reloads and crashes. The servers work on through both.

use std::sync::Arc;

use super::Simulation;
use crate::base::Diagnostics;
use crate::goals::GoalId;
use crate::run::{JobState, RunInput, Runner};
use crate::tree::{LogLevel, LogLine, NodeId};

#[derive(Default)]
pub(super) struct Restarts {
    /// What the runner has last saved. It saves only in a scenario with a crash.
    pub disk: Arc<JobState>,
    crashes: u64,
}

impl Simulation {
    /// Gives a new runner what the node would find on its disk.
    pub(super) fn open_disk(&mut self) {
        if self.scenario.changes().any(|changes| changes.crash) {
            self.feed(RunInput::InheritJobs(JobState::clone(&self.restarts.disk)));
        }
    }

    pub(super) fn reload(&mut self) {
        let Some(program) = self.maker.make(None, &mut Diagnostics::default()) else { return };
        self.apply(RunInput::Load(Box::new(program)));
    }

    pub(super) fn crash(&mut self) {
        let record = self.runner.requests().ledger.record();
        // The stand-ins have to let go of their answers. Nothing of this halt leaves the node.
        let now = self.runner.now();
        self.runner.apply(now, RunInput::Halt, &mut Vec::new());
        let mut stage = self.stage.lock();
        stage.calls.clear();
        let arrivals = stage.servers.meet_new_process();
        drop(stage);

        self.restarts.crashes += 1;
        let prefix = GoalId((u128::from(self.restarts.crashes) << 64).to_be_bytes()).prefix();
        self.runner = Runner::new(self.scenario.settings, prefix, now);
        let text = "The node is killed, and starts again".into();
        self.log.push(LogLine { node: NodeId::ROOT, level: LogLevel::Warn, text });
        self.open_disk();
        for input in arrivals {
            self.feed(input);
        }
        self.feed(RunInput::Inherit(record));
        self.feed(RunInput::Parameters(self.scenario.opening.parameter_values()));
        self.reload();
        self.hear_servers();
    }
}
