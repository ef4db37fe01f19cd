//! A tick of the tree, and what follows from its answer.

use std::time::Duration;

use super::{RunPhase, Runner};
use crate::base::Time;
use crate::manifest::Wiring;
use crate::run::{Effect, Now, OnFinish, RunState};
use crate::tree::{NodeId, NodeState, Status, TickError};

impl Runner {
    /// Ticks the tree whose turn it is, if one runs.
    pub(super) fn take_turn(&mut self, effects: &mut Vec<Effect>) {
        if self.is_switch_due() {
            self.switch_tree(effects);
        }
        if self.phase == RunPhase::Running && !self.is_resting() {
            self.tick(effects);
        } else {
            self.advance(effects);
        }
    }

    fn tick(&mut self, effects: &mut Vec<Effect>) {
        let Some(program) = &mut self.program else { return };
        let now = self.now.tree;
        let stale_at = program.refresh(self.now).filter(|_| self.settings.tick_on_event);
        program.wiring.each_run.before_tick(&mut program.tree, now);
        let goal = self.requests.served.current_with_tree().map(|(_, job, _)| job.id);
        self.requests.served.tick_for(goal);
        let result = program.tree.tick(now, &mut self.requests).map_err(Box::new);
        self.conclude_tick(result, goal.is_some(), stale_at, effects);
    }

    /// Whether the tree runs with nothing around it: no topic, server, client, rule or disk.
    pub fn is_alone(&self) -> bool {
        self.phase == RunPhase::Running
            && !self.keeper.has_disk
            && self.requests.is_settled()
            && self.program().is_some_and(|program| {
                let Wiring { topics, frames, endpoints, served, rules, .. } = &program.wiring;
                program.tree.state(NodeId::ROOT) == NodeState::Running
                    && topics.is_empty()
                    && frames.is_empty()
                    && endpoints.is_empty()
                    && served.actions.is_empty()
                    && rules.all.is_empty()
            })
    }

    /// Ticks a tree that [is alone](Self::is_alone) once in each `period` from `first` on, until it
    /// ends, logs or has had `most` ticks. The others have no effects, so only the last is given
    /// any. Returns how many there were.
    pub fn tick_alone(
        &mut self,
        first: Now,
        period: Duration,
        most: u64,
        effects: &mut Vec<Effect>,
    ) -> u64 {
        let Some(program) = &mut self.program else { return 0 };
        program.refresh(first);
        let period = (Time::ZERO + period).0;
        let mut now = first.tree;
        let mut count = 1;
        let result = loop {
            let result = program.tree.tick(now, &mut self.requests);
            if !matches!(result, Ok(Status::Running)) || count >= most || program.tree.has_log() {
                break result.map_err(Box::new);
            }
            now = Time(now.0.saturating_add(period));
            count += 1;
        };
        let passed = now.since(first.tree);
        let ros = first.ros.map(|ros| (Time(ros) + passed).0);
        self.set_time(Now { wall: first.wall + passed, tree: now, ros });
        self.conclude_tick(result, false, None, effects);
        count
    }

    /// Acts on the tree's answer. `stale_at` is when more of its data will be stale.
    fn conclude_tick(
        &mut self,
        result: Result<Status, Box<TickError>>,
        is_for_goal: bool,
        stale_at: Option<Time>,
        effects: &mut Vec<Effect>,
    ) {
        let Some(program) = &mut self.program else { return };
        let serves = program.wiring.served.has_nodes();
        if let Some(preemptors) = program.tree.take_preemptors() {
            self.requests.hurry(&preemptors);
        }
        self.wake_up = program.tree.wake_up().into_iter().chain(stale_at).min();
        effects.push(Effect::Ticked(result.clone()));
        match result {
            Ok(Status::Running) => {
                if self.answer.0 != Status::Running {
                    self.answer = (Status::Running, None);
                    effects.push(Effect::State(RunState::Running, String::new()));
                }
                self.flush(effects);
            }
            answer if is_for_goal => self.finish_goal_tree(answer),
            // A tree with `Serve` never finishes. Its goals' results tell how its work ends.
            Ok(_) if serves => self.flush(effects),
            Ok(status) => self.finish_run(status, effects),
            Err(error) => {
                self.halt_tree("the tree met an error", effects);
                self.abort_served(&error.to_string(), effects);
                effects.push(Effect::State(RunState::Error, error.to_string()));
                self.phase = RunPhase::Broken;
                if self.settings.on_finish == OnFinish::Exit {
                    self.close(false);
                }
            }
        }
        self.judge_rules(effects);
        self.send_feedback();
    }

    /// A tree that is skipped as a whole has done all that it had to, but has not succeeded.
    fn finish_run(&mut self, status: Status, effects: &mut Vec<Effect>) {
        self.flush(effects);
        let Some(program) = &self.program else { return };
        if self.settings.on_finish != OnFinish::Repeat {
            // The messages that this run has acted on must not start another tree.
            for (_, peer) in program.topics().filter(|(topic, _)| topic.restarts) {
                self.peers.entry(peer.id()).latest = None;
            }
        }
        let answer = (status, program.tree.last_failure().filter(|_| status == Status::Failure));
        if self.answer != answer {
            self.answer = answer;
            let (state, reason) = match status {
                Status::Success => (RunState::Succeeded, String::new()),
                Status::Skipped => (RunState::Failed, "the whole tree was skipped".into()),
                _ => (RunState::Failed, program.tree.failure_reason().unwrap_or_default()),
            };
            effects.push(Effect::State(state, reason));
        }
        match self.settings.on_finish {
            OnFinish::Repeat => {}
            OnFinish::Exit => self.close(status == Status::Success),
            OnFinish::Stop => {
                self.halt_tree("the tree finished", effects);
                self.phase =
                    if self.has_work_left() { RunPhase::Starting } else { RunPhase::Finished };
            }
        }
    }
}
