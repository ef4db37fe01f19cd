//! A tick of the tree, and what follows from its answer.

use super::{RunPhase, Runner, push_in_place};
use crate::base::Time;
use crate::goals::GoalId;
use crate::run::{Effect, OnFinish, RunState};
use crate::tree::{Status, TickError, Tree};

impl Runner {
    /// Ticks the tree whose turn it is, if one runs.
    #[inline(always)]
    pub(super) fn take_turn(&mut self, effects: &mut Vec<Effect>) {
        if self.is_switch_due() {
            self.switch_tree(effects);
        }
        let goal = self.requests.served.current_with_tree().map(|(_, job, _)| job.id);
        if self.phase == RunPhase::Running && !self.is_resting() {
            self.tick(goal, effects);
        } else {
            self.advance(effects);
        }
    }

    #[inline(always)]
    fn tick(&mut self, goal: Option<GoalId>, effects: &mut Vec<Effect>) {
        let Some(program) = self.program.as_deref_mut() else { return };
        self.requests.served.tick_for(goal);
        let now = self.now.tree;
        let stale_at = program.refresh(&self.now);
        program.wiring.each_run.before_tick(&mut program.tree, now);
        let status = program.tree.tick_bare(now, &mut self.requests);
        if let Some(preemptors) = program.tree.take_preemptors() {
            self.requests.hurry(&preemptors);
        }
        self.wake_up = program.tree.wake_up();
        if stale_at.is_some() && self.settings.tick_on_event {
            self.wake_up = Time::earlier(self.wake_up, stale_at);
        }
        if program.tree.has_error() || (status != Status::Running && goal.is_some()) {
            let answer = program.tree.take_error().map(Box::new).map_or(Ok(status), Err);
            self.end_work(answer, goal.is_some(), effects);
        } else if status == Status::Running {
            push_in_place(effects, || Effect::Ticked(Ok(status)));
            if self.answer.0 != Status::Running {
                self.answer = (Status::Running, None);
                effects.push(Effect::State(RunState::Running, String::new()));
            }
            self.flush(effects);
        } else {
            push_in_place(effects, || Effect::Ticked(Ok(status)));
            let is_repeat = self.settings.on_finish == OnFinish::Repeat
                && self.answer.0 == status
                && program.tree.answers_as_before();
            self.flush(effects);
            if !is_repeat {
                self.finish_run(status, effects);
            }
        }
        self.judge_rules(effects);
        if self.requests.served.has_live_goals() {
            self.send_feedback();
        }
    }

    /// Ends the goal whose tree has answered, or else the run that has met an error.
    #[inline(never)]
    fn end_work(
        &mut self,
        answer: Result<Status, Box<TickError>>,
        is_for_goal: bool,
        effects: &mut Vec<Effect>,
    ) {
        effects.push(Effect::Ticked(answer.clone()));
        if is_for_goal {
            return self.finish_goal_tree(answer);
        }
        let Err(error) = answer else { return };
        self.halt_tree("the tree met an error", effects);
        self.abort_served(&error.to_string(), effects);
        effects.push(Effect::State(RunState::Error, error.to_string()));
        self.phase = RunPhase::Broken;
        if self.settings.on_finish == OnFinish::Exit {
            self.close(false);
        }
    }

    #[inline(never)]
    fn finish_run(&mut self, status: Status, effects: &mut Vec<Effect>) {
        // A tree with `Serve` never finishes. Its goals' results tell how its work ends.
        let program = self.program.as_deref().filter(|program| !program.wiring.served.has_nodes());
        let Some(program) = program else { return };
        let blamed = if status == Status::Failure { program.tree.last_failure() } else { None };
        if self.answer != (status, blamed) {
            self.answer = (status, blamed);
            effects.push(final_state(status, &program.tree));
        }
        if self.settings.on_finish == OnFinish::Repeat {
            return;
        }
        // The messages that this run has acted on must not start another tree.
        for (_, peer) in program.topics().filter(|(topic, _)| topic.restarts) {
            self.peers.entry(peer.id()).latest = None;
        }
        if self.settings.on_finish == OnFinish::Exit {
            return self.close(status == Status::Success);
        }
        self.halt_tree("the tree finished", effects);
        self.phase = if self.has_work_left() { RunPhase::Starting } else { RunPhase::Finished };
    }
}

/// A tree that is skipped as a whole has done all that it had to, but has not succeeded.
fn final_state(status: Status, tree: &Tree) -> Effect {
    match status {
        Status::Success => Effect::State(RunState::Succeeded, String::new()),
        Status::Skipped => Effect::State(RunState::Failed, "the whole tree was skipped".into()),
        _ => Effect::State(RunState::Failed, tree.failure_reason().unwrap_or_default()),
    }
}
