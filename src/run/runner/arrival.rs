//! How the runner takes in clients' requests, and gives each new goal its place.
//!
//! All this happens between ticks, so a cancel works while a higher branch has taken over, while
//! the tree is paused, and while simulated time stands still.

use std::sync::Arc;

use super::{LONGEST_DISCOVERY, RunPhase, Runner};
use crate::base::{Time, Value};
use crate::goals::served::{ClientReply, Ending, GoalTree, Rejection, RequestNumber, ServedJob};
use crate::goals::{GoalId, PeerId};
use crate::manifest::ServedAction;
use crate::run::{ClientRequest, ClientWish, Effect};
use crate::tree::{LogLevel, NodeId};

impl Runner {
    pub(super) fn hear_client(&mut self, request: ClientRequest, effects: &mut Vec<Effect>) {
        let ClientRequest { number, action, id, wish } = request;
        match wish {
            ClientWish::Goal(goal) => self.take_goal(Some(number), &action, id, goal, effects),
            ClientWish::Cancel(stamp) => self.requests.served.cancel(number, &action, id, stamp),
            ClientWish::Result => self.requests.served.ask_result(number, &action, id),
        }
    }

    /// Makes goals of a topic's new message, where an entry's `goal_from` says so.
    pub(super) fn take_topic_goals(&mut self, topic: PeerId, effects: &mut Vec<Effect>) {
        let Some(program) = &mut self.program else { return };
        if !program.wiring.served.takes_topics() {
            return;
        }
        let slots = program.topics().filter(|(_, peer)| peer.id() == topic);
        let slots: Vec<_> = slots.map(|(topic, _)| topic.slot).collect();
        let mut goals = Vec::new();
        program.tree.between_ticks(self.now.tree, &mut self.requests, |cx| {
            for served in &program.wiring.served.actions {
                let built = slots.iter().filter_map(|slot| served.goal_from(*slot, cx));
                goals.extend(built.map(|goal| (Arc::clone(&served.offer.action), goal)));
            }
        });
        for (action, goal) in goals {
            let id = self.requests.served.own_id(self.requests.ledger.prefix());
            match goal {
                Ok(goal) => self.take_goal(None, &action, id, goal, effects),
                Err(why) => {
                    let text = format!("A message cannot become a goal of {action}: {why}");
                    effects.push(Effect::remark(NodeId::ROOT, LogLevel::Warn, text));
                }
            }
        }
    }

    fn take_goal(
        &mut self,
        request: Option<RequestNumber>,
        action: &Arc<str>,
        id: GoalId,
        message: Value,
        effects: &mut Vec<Effect>,
    ) {
        let stamp = self.now.ros.unwrap_or(0);
        let verdict = self.judge_goal(action, id, &message);
        let goals = &mut self.requests.served;
        if let Some(request) = request {
            let reply = if verdict.is_ok() {
                ClientReply::Accepted { stamp }
            } else {
                ClientReply::Rejected
            };
            goals.reply(request, reply);
        }
        let served = match verdict {
            Ok(served) => served,
            Err(why) => return goals.note_rejection(action, id, message, &why),
        };
        let job =
            ServedJob { id, stamp, message, has_client: request.is_some(), ..ServedJob::default() };
        goals.accept(&served.offer, job.clone());
        let deadline = self.data_deadline(&served);
        self.place_goal(&served, job, deadline, effects);
    }

    /// A goal that may wait for data at all also waits for publishers to be discovered.
    fn data_deadline(&mut self, served: &ServedAction) -> Time {
        let now = self.now.wall;
        let Some(program) = &mut self.program else { return now };
        let timeout =
            program.tree.between_ticks(self.now.tree, &mut (), |cx| served.data_timeout(cx));
        let Some(timeout) = timeout else { return now };
        let early = program.topics().map(|(_, peer)| self.peers.presence(peer.id()).early_until);
        early.map(|until| until.min(now + LONGEST_DISCOVERY)).fold(now + timeout, Time::max)
    }

    /// Works out an accepted goal, and has it wait for what it lacks, or else for its turn.
    fn place_goal(
        &mut self,
        served: &ServedAction,
        mut job: ServedJob,
        deadline: Time,
        effects: &mut Vec<Effect>,
    ) {
        let Some(program) = &mut self.program else { return };
        program.refresh(&self.now);
        let (fit, reloads) = program.tree.between_ticks(self.now.tree, &mut self.requests, |cx| {
            (served.work_out(&mut job, cx), served.reloads(cx))
        });
        let is_missing = |tree: &GoalTree| !self.has_tree(tree) || (reloads && !self.runs(tree));
        let missing_tree = job.tree.clone().filter(is_missing);
        let id = job.id;
        let goals = &mut self.requests.served;
        goals.revise(job);
        // These goals have been accepted, since a rejection could not carry the reason.
        if let Some(conflict) = goals.conflict(id) {
            return goals.stop(id, Ending::Refused, &conflict.to_string());
        }
        match (fit, missing_tree) {
            (Err(why), _) if why.lacks_data() && self.now.wall < deadline => {
                goals.await_data(id, deadline);
            }
            (Err(why), _) => goals.stop(id, why.ending(), &why.to_string()),
            (Ok(()), Some(tree)) => {
                if goals.loading(&tree) == [id] {
                    effects.push(Effect::PrepareTree(tree));
                }
            }
            (Ok(()), None) => goals.make_ready(id),
        }
    }

    pub(super) fn place_lacking_goals(&mut self, effects: &mut Vec<Effect>) {
        let Some(program) = &self.program else { return };
        let lacking = self.requests.served.lacking().filter_map(|(action, job, deadline)| {
            Some((Arc::clone(program.wiring.served.find(action)?), job.clone(), deadline))
        });
        for (served, job, deadline) in lacking.collect::<Vec<_>>() {
            self.place_goal(&served, job, deadline, effects);
        }
    }

    fn judge_goal(
        &mut self,
        action: &str,
        id: GoalId,
        goal: &Value,
    ) -> Result<Arc<ServedAction>, Rejection> {
        if self.is_inactive {
            return Err(Rejection::Inactive);
        }
        let program = self.program.as_mut().ok_or(Rejection::NotServed)?;
        let served = Arc::clone(program.wiring.served.find(action).ok_or(Rejection::NotServed)?);
        match self.phase {
            RunPhase::Held => return Err(Rejection::Halted),
            RunPhase::Broken if served.node.is_some() => return Err(Rejection::Broken),
            phase if phase.is_ending() => return Err(Rejection::Closing),
            _ => {}
        }
        self.requests.served.admit(&served.offer, id)?;
        program.refresh(&self.now);
        program
            .tree
            .between_ticks(self.now.tree, &mut self.requests, |cx| served.judge(goal, cx))?;
        Ok(served)
    }
}
