//! What the transitions of a managed node do to its run.

use super::{RunPhase, Runner};
use crate::run::job_state::Hold;
use crate::run::{Effect, RunState};

const INACTIVE: &str = "the node is not active";

impl Runner {
    /// Whether a managed node keeps the tree from running, whoever asks.
    pub fn is_inactive(&self) -> bool {
        self.is_inactive
    }

    pub(super) fn deactivate(&mut self, effects: &mut Vec<Effect>) {
        if self.is_inactive || self.phase.is_ending() {
            return;
        }
        if self.program.is_some() {
            self.interrupt("the node was deactivated", "the node was deactivated", effects);
        }
        self.is_inactive = true;
        self.phase = RunPhase::Held;
        effects.push(inactive_state());
    }

    /// A halt or a pause holds over an inactive time as it does over a restart.
    pub(super) fn activate(&mut self, effects: &mut Vec<Effect>) {
        if !self.is_inactive || self.phase.is_ending() {
            return;
        }
        self.is_inactive = false;
        if !self.settings.remember_halt.unwrap_or(self.keeper.persists()) {
            self.set_hold(None);
        }
        self.phase = match self.keeper.hold {
            None if self.settings.autostart => return self.start(),
            Some(Hold::Paused) => RunPhase::Paused,
            None | Some(Hold::Halted) => RunPhase::Held,
        };
        effects.push(self.held_state());
    }

    /// Lets go of the tree of a node that is inactive. Its jobs are kept as over a reload.
    pub(super) fn unload(&mut self, effects: &mut Vec<Effect>) {
        if self.is_inactive {
            self.clear_shelf(effects);
            self.put_jobs_aside();
            self.requests.connect(Vec::new());
            effects.extend(self.program.take().map(Effect::DropTree));
        }
    }
}

pub(super) fn inactive_state() -> Effect {
    Effect::State(RunState::Idle, INACTIVE.into())
}
