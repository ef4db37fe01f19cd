//! How the runner stops served goals, and tells of their progress.

use super::Runner;
use crate::base::Value;
use crate::goals::PeerId;
use crate::goals::requests::HALTED;
use crate::goals::served::{Ending, StoppedGoal};
use crate::manifest::ServedAction;
use crate::run::{Effect, RunState, TickWish};
use crate::tree::LogLevel;

impl Runner {
    /// Aborts every goal that is served or waiting. It is due once the tree has been halted.
    pub(super) fn abort_served(&mut self, reason: &str, effects: &mut Vec<Effect>) {
        self.shelf.main_is_over = false;
        self.requests.served.stop_all(Ending::Interrupted, reason);
        self.stop_served(effects);
    }

    /// The same without a word to the tree, and so with default results.
    pub(super) fn abandon_served(&mut self, reason: &str) {
        let goals = &mut self.requests.served;
        goals.tick_for(None);
        goals.stop_all(Ending::Interrupted, reason);
        while let Some(StoppedGoal { job, ending, reason, .. }) = goals.next_stop() {
            goals.conclude(job.id, ending, reason, Value::Empty);
        }
    }

    /// Does all that follows for served goals from an input.
    #[inline(never)]
    pub(super) fn settle_served(&mut self, effects: &mut Vec<Effect>) {
        self.place_lacking_goals(effects);
        let has_stopped = self.stop_served(effects);
        let ledger = &self.requests.ledger;
        let may_run = |sent| ledger.wants(sent) || ledger.live().any(|(id, _)| id == sent);
        let has_turned = self.requests.served.advance(may_run);
        effects.extend(self.requests.served.take_notices().map(Effect::Served));
        if has_turned && !self.is_for_goals() && self.is_resting() {
            self.halt_tree("a goal's tree took over", effects);
        }
        if self.is_switch_due() {
            effects.push(Effect::WantsTick(TickWish::First));
        } else if has_stopped || has_turned {
            effects.push(Effect::WantsTick(TickWish::Event));
        }
    }

    /// Halts the nodes of the goals that are over, and gives those their results. Tells whether
    /// any of them had begun.
    fn stop_served(&mut self, effects: &mut Vec<Effect>) -> bool {
        let mut has_stopped = false;
        while let Some(stop) = self.requests.served.next_stop() {
            let served =
                self.program.as_ref().and_then(|program| program.wiring.served.find(&stop.action));
            let result = served.cloned().map(|served| {
                if stop.has_begun && stop.successor.is_none() {
                    self.halt_work(&served, &stop, effects);
                }
                self.final_result(&served, &stop)
            });
            has_stopped |= stop.has_begun;
            let StoppedGoal { job, ending, reason, .. } = stop;
            self.requests.served.conclude(job.id, ending, reason, result.unwrap_or_default());
        }
        has_stopped
    }

    fn halt_work(&mut self, served: &ServedAction, stop: &StoppedGoal, effects: &mut Vec<Effect>) {
        let why_halted = match stop.ending {
            Ending::Canceled => "the served goal was canceled",
            Ending::Replaced => "the served goal was replaced",
            _ => "the served goal ended",
        };
        let Some(program) = &mut self.program else { return };
        let top = program.worker_of(served);
        self.requests.why_halted = why_halted;
        let halted = program.tree.start_afresh(top, self.now.tree, &mut self.requests);
        self.requests.why_halted = HALTED;
        if served.offer.runs_trees {
            program.tree.forget_places();
        }
        self.flush(effects);
        if let Err(error) = halted {
            effects.push(Effect::remark(error.node, LogLevel::Error, error.to_string()));
        }
        if served.offer.runs_trees && self.phase.is_active() {
            effects.extend(state_after(stop));
        }
    }

    /// Builds the result, and only then writes the keys of a goal that takes over.
    fn final_result(&mut self, served: &ServedAction, stop: &StoppedGoal) -> Value {
        let Some(program) = &mut self.program else { return Value::Empty };
        // What the tree has written is about another goal, unless this one has begun.
        let of_others = served.result_reads().into_iter().filter(|slot| program.tree.writes(*slot));
        let unset: Option<Vec<_>> = (!stop.has_begun).then(|| of_others.collect());
        program.tree.between_ticks(self.now.tree, &mut self.requests, |cx| {
            let result = served.result(&stop.job, stop.ending, &stop.reason, unset.as_deref(), cx);
            if let Some(successor) = &stop.successor {
                served.write_keys(successor, cx);
            }
            result
        })
    }

    /// Whether a goal is under way, and nothing but what is served reads `topic`.
    pub fn only_feeds_feedback(&self, topic: PeerId) -> bool {
        self.requests.served.all_have_begun()
            && self.program().is_some_and(|program| {
                program.topics().all(|(cached, peer)| peer.id() != topic || cached.is_for_serving)
            })
    }

    /// Sends the feedback that is due after a tick.
    #[inline(never)]
    pub(super) fn send_feedback(&mut self) {
        let Some(program) = &mut self.program else { return };
        for served in &program.wiring.served.actions {
            let Some(writes) = served.feedback_writes(program.tree.blackboard()) else { continue };
            let due = self.requests.served.due_for_feedback(&served.offer.action, writes);
            let Some(job) = due.cloned() else { continue };
            let message = program
                .tree
                .between_ticks(self.now.tree, &mut self.requests, |cx| served.feedback(&job, cx));
            self.requests.served.offer_feedback(job.id, writes, message);
        }
    }
}

/// The state in which a goal leaves the tree that ran for it, unless something else tells that.
fn state_after(stop: &StoppedGoal) -> Option<Effect> {
    let state = match stop.ending {
        Ending::Success => RunState::Succeeded,
        Ending::Failure | Ending::Skipped => RunState::Failed,
        Ending::Error => RunState::Error,
        Ending::Canceled => RunState::Idle,
        _ => return None,
    };
    Some(Effect::State(state, stop.reason.clone()))
}
