//! How the runner queues work, pauses it, and has it saved.

use super::lifecycle::inactive_state;
use super::{RunPhase, Runner};
use crate::base::Time;
use crate::goals::PeerId;
use crate::goals::requests::HALTED;
use crate::goals::served::ServedNotice;
use crate::run::job_state::{Hold, JobState};
use crate::run::{Effect, Program, QueuedMessage, Queues, RunInput, RunState, TickWish};

impl RunInput {
    /// News is saved with the tick that acts on it. An operator's word is saved at once, so that
    /// the driver can hold its response back until then.
    pub(super) fn may_save(&self) -> bool {
        let is_operators =
            matches!(self, Self::Start | Self::Halt | Self::Pause | Self::Resume | Self::Reset);
        is_operators || matches!(self, Self::Advance)
    }
}

impl Runner {
    pub fn queues(&self) -> &Queues {
        &self.queues
    }

    pub(super) fn enqueue(
        &mut self,
        peer: PeerId,
        queued: QueuedMessage,
        effects: &mut Vec<Effect>,
    ) {
        let restarts =
            self.queues.push(peer, queued, self.program.as_deref_mut(), self.now, effects);
        if restarts && self.phase == RunPhase::Finished {
            self.phase = RunPhase::Starting;
        }
        self.keeper.is_urgent = true;
        effects.push(Effect::WantsTick(TickWish::Message(peer)));
    }

    /// Takes up what was paused, as a run begins.
    pub(super) fn go_on(&mut self) {
        self.queue_writes = self.count_queue_writes();
        if let Some(program) = &mut self.program {
            program.tree.resume(self.now.tree);
        }
    }

    fn count_queue_writes(&self) -> u64 {
        let Some(program) = &self.program else { return 0 };
        program.queues().map(|(queue, _)| program.tree.blackboard().writes(queue.slot)).sum()
    }

    /// Whether the run has left a message in a queue that `restarts`. A run that has neither taken
    /// nor got one would only end the same way again.
    pub(super) fn has_work_left(&self) -> bool {
        let has_moved = self.count_queue_writes() != self.queue_writes;
        self.program.as_ref().filter(|_| has_moved).is_some_and(|program| {
            let mut queues = program.queues().filter(|(queue, _)| queue.restarts);
            queues.any(|(queue, _)| program.tree.blackboard().value(queue.slot).items().len() > 0)
        })
    }

    pub(super) fn pause(&mut self, effects: &mut Vec<Effect>) {
        if !self.phase.is_active() {
            return;
        }
        self.phase = RunPhase::Paused;
        self.set_hold(Some(Hold::Paused));
        let mut state = Effect::State(RunState::Paused, "paused through ~/pause".into());
        if let Some(program) = &mut self.program {
            self.requests.why_halted = "the tree was paused";
            let paused = program.tree.pause(self.now.tree, &mut self.requests);
            self.requests.why_halted = HALTED;
            self.requests.release_messages();
            self.flush(effects);
            if let Err(error) = paused {
                state = Effect::State(RunState::Paused, format!("paused, with an error: {error}"));
            }
        }
        effects.push(state);
    }

    /// Begins a run, or goes on with one that is paused.
    pub(super) fn start(&mut self) {
        self.phase = RunPhase::Starting;
        self.set_hold(None);
    }

    pub(super) fn set_hold(&mut self, hold: Option<Hold>) {
        self.keeper.hold = hold;
        self.keeper.is_urgent = true;
    }

    /// Clears all that is kept. What is running goes on.
    pub(super) fn reset(&mut self, effects: &mut Vec<Effect>) {
        self.keeper.clear();
        self.queues.clear_backlogs();
        self.requests.forget_kept(0..usize::MAX);
        let Some(program) = &mut self.program else { return };
        program.tree.forget_places();
        let blackboard = program.tree.blackboard_mut();
        for key in &program.wiring.jobs.persisted {
            blackboard.set(key.slot, key.initial.clone(), self.now.tree);
        }
        for queue in &program.wiring.jobs.queues {
            blackboard.set(queue.slot, Vec::new().into(), self.now.tree);
        }
        effects.push(Effect::WantsTick(TickWish::Event));
    }

    /// Takes what the driver has found on its disk. A hold counts only ahead of the first tree.
    pub(super) fn inherit_jobs(&mut self, state: JobState) {
        if self.keeper.has_disk {
            return;
        }
        let hold = self.keeper.inherit(state);
        if self.program.is_none() && self.settings.remember_halt != Some(false) {
            self.keeper.hold = self.keeper.hold.or(hold);
            match self.keeper.hold {
                _ if self.phase.is_ending() => {}
                Some(Hold::Halted) => self.phase = RunPhase::Held,
                Some(Hold::Paused) => self.phase = RunPhase::Paused,
                None => {}
            }
        }
    }

    /// What the state of the run is while it waits for an operator, after a load.
    pub(super) fn held_state(&self) -> Effect {
        let is_remembered = self.settings.remember_halt.unwrap_or(self.keeper.persists());
        match self.keeper.hold {
            _ if self.is_inactive => inactive_state(),
            Some(Hold::Paused) => Effect::State(RunState::Paused, "waiting for ~/resume".into()),
            Some(Hold::Halted) if is_remembered => {
                Effect::State(RunState::Halted, "waiting for ~/start".into())
            }
            _ => Effect::State(RunState::Idle, "waiting for ~/start".into()),
        }
    }

    /// Takes the work of the present tree, which has been halted and is about to be replaced.
    pub(super) fn put_jobs_aside(&mut self) {
        self.take_state();
        self.requests.forget_kept(0..usize::MAX);
        if let Some(program) = &mut self.program {
            program.tree.forget_places();
            self.queues.take_back(program);
        }
    }

    /// Gives the work to the tree that comes next, once the requests are connected to it.
    pub(super) fn hand_jobs_to(&mut self, program: &mut Program) -> Vec<Effect> {
        let mut remarks = Vec::new();
        let (requests, queues) = (&mut self.requests, &mut self.queues);
        self.keeper.restore(program, requests, queues, self.now.tree, &mut remarks);
        self.queues.hand_over(program, self.now, &mut remarks);
        remarks
    }

    fn take_state(&mut self) {
        let Some(program) = &mut self.program else { return };
        let remembers_hold = self.settings.remember_halt.unwrap_or(self.keeper.persists());
        self.keeper.take_state(program, &self.requests, &self.queues, remembers_hold, self.now);
    }

    /// The wall time at which the state is next to be looked at.
    pub(super) fn save_due(&self) -> Option<Time> {
        let program = self.program.as_ref().filter(|_| self.keeper.has_disk)?;
        self.keeper.due(program, self.wake_up.is_some())
    }

    /// Notes what the `effects` of an input say of the state, and asks for a save if `may_save`.
    pub(super) fn keep_up(&mut self, may_save: bool, effects: &mut Vec<Effect>, first: usize) {
        let Some(program) = &self.program else { return };
        let is_step = |effect: &Effect| {
            matches!(
                effect,
                Effect::WantsTick(TickWish::Event)
                    | Effect::Served(ServedNotice::News(_))
                    | Effect::Exit { .. }
            )
        };
        self.keeper.is_urgent |= self.requests.needs_save()
            || (self.keeper.persists() && program.tree.has_changes())
            || effects[first..].iter().any(is_step);
        if !may_save || self.save_due().is_none_or(|due| due > self.now.wall) {
            return;
        }
        self.take_state();
        effects.extend(self.keeper.next_save());
        self.requests.await_save(self.keeper.saves_asked);
        if self.requests.note_saved(self.keeper.saves_done) {
            self.flush(effects);
        }
    }

    pub(super) fn note_saved(&mut self, number: u64) {
        self.keeper.saves_done = self.keeper.saves_done.max(number);
        self.requests.note_saved(number);
    }
}
