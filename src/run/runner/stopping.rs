//! How the runner halts a run, and how it shuts down.

use super::{RunPhase, Runner};
use crate::base::Time;
use crate::goals::requests::HALTED;
use crate::run::{Effect, RunState};
use crate::tree::TickError;

impl Runner {
    /// Halts a run that is under way. Its goals are given `why_halted`, and its state `reason`.
    pub(super) fn interrupt(
        &mut self,
        why_halted: &'static str,
        reason: &str,
        effects: &mut Vec<Effect>,
    ) {
        if self.phase.is_active() || self.phase == RunPhase::Paused {
            let state = match self.halt_tree(why_halted, effects) {
                Some(error) => Effect::State(RunState::Error, error.to_string()),
                None => Effect::State(RunState::Halted, reason.to_owned()),
            };
            effects.push(state);
        }
        self.abort_served(reason, effects);
    }

    pub(super) fn halt_tree(
        &mut self,
        why_halted: &'static str,
        effects: &mut Vec<Effect>,
    ) -> Option<TickError> {
        let tree = &mut self.program.as_mut()?.tree;
        self.requests.why_halted = why_halted;
        let error = tree.halt(self.now.tree, &mut self.requests).err();
        self.requests.why_halted = HALTED;
        self.requests.end_all(why_halted);
        self.flush(effects);
        error
    }

    /// The ledger knows every goal, whatever state the tree is in.
    pub(super) fn fail(&mut self, reason: String, effects: &mut Vec<Effect>) {
        self.requests.end_all(&reason);
        effects.push(Effect::State(RunState::Error, reason));
        self.close(false);
    }

    pub(super) fn close(&mut self, success: bool) {
        if !self.phase.is_ending() {
            self.abandon_served("the node is shutting down");
            let deadline = self.requests.ledger.exit_deadline();
            self.phase = RunPhase::Closing { deadline, success };
        }
    }

    pub(super) fn exit_if_due(&mut self, effects: &mut Vec<Effect>) {
        if let RunPhase::Closing { deadline, success } = self.phase
            && self.now.wall >= self.exit_time(deadline)
        {
            self.requests.ledger.abandon();
            self.flush(effects);
            self.requests.served.advance(|_| false);
            effects.extend(self.requests.served.take_notices().map(Effect::Served));
            self.phase = RunPhase::Closed;
            effects.push(Effect::Exit { success });
        }
    }

    /// When a runner that is closing may exit, as things stand. Clients get their results first.
    pub(super) fn exit_time(&self, deadline: Time) -> Time {
        if !self.requests.ledger.is_settled() {
            return deadline;
        }
        self.requests.served.needed_until(None).unwrap_or(self.now.wall).min(deadline)
    }
}
