//! How the runner takes in what topics and servers say.

use std::time::Duration;

use super::{RunPhase, Runner};
use crate::base::Value;
use crate::goals::{Address, Event, News, PeerId};
use crate::run::{Effect, GoalNews, GoalPhase, RunInput, TickWish};

impl Runner {
    /// Takes in an input that is news from outside, and no command.
    pub(super) fn hear(&mut self, news: RunInput, effects: &mut Vec<Effect>) {
        let requests = &mut self.requests;
        match news {
            RunInput::Message(peer, message) => return self.cache(peer, message, effects),
            RunInput::Queued(peer, queued) => return self.enqueue(peer, queued, effects),
            RunInput::Client(request) => return self.hear_client(request, effects),
            RunInput::TreePrepared(tree, loaded) => return self.shelve(tree, loaded, effects),
            RunInput::Presence(peer, presence) => self.peers.entry(peer).presence = presence,
            RunInput::ForgetPeer(peer) => {
                self.queues.forget(peer, effects);
                let latest = self.peers.forget(peer).and_then(|known| known.latest);
                effects.extend(latest.map(|(message, _)| Effect::Discard(message)));
            }
            RunInput::Response(number, response) => requests.answer_call(number, response),
            RunInput::AddServer(server, name) => requests.ledger.add_server(server, &name),
            RunInput::ForgetServer(server) => requests.ledger.remove_server(server),
            RunInput::Inherit(record) => requests.ledger.inherit(&record),
            RunInput::Server(server, event) => requests.ledger.handle(server, event),
            RunInput::Status(server, publisher, listed) => {
                requests.ledger.handle(server, Event::Status { publisher, listed: &listed });
            }
            RunInput::Answer(server, goal, answer, result) => {
                requests.hear_answer(server, goal, answer, result);
            }
            RunInput::Feedback(server, goal, feedback) => {
                let is_awaited = requests.hear_feedback(server, goal, &feedback);
                effects.extend(is_awaited.then_some(Effect::Feedback(goal, feedback)));
            }
            RunInput::SendFailed(goal, why) => requests.ledger.fail(goal, &why),
            RunInput::Withdrawn(goal) => requests.ledger.withdraw(goal),
            _ => {}
        }
        self.collect_news(effects);
    }

    /// Keeps a topic's message, for this tree and for later ones.
    fn cache(&mut self, peer: PeerId, message: Value, effects: &mut Vec<Effect>) {
        if let Some(program) = &mut self.program {
            let (tree, readers) = program.readers(peer);
            let mut is_read = false;
            for topic in readers {
                is_read |= !topic.is_for_rules && !topic.is_for_serving;
                topic.store(message.clone(), tree.blackboard_mut(), self.now.tree);
                if topic.restarts && self.phase == RunPhase::Finished {
                    self.phase = RunPhase::Starting;
                }
            }
            if is_read {
                effects.push(Effect::WantsTick(TickWish::Message(peer)));
                self.take_topic_goals(peer, effects);
            }
        }
        let before = self.peers.entry(peer).latest.replace((message, self.now.tree));
        effects.extend(before.map(|(message, _)| Effect::Discard(message)));
    }

    pub(super) fn amend(&mut self, topic: PeerId, message: Value) {
        if let Some((latest, _)) = &mut self.peers.entry(topic).latest {
            *latest = message;
        }
    }

    /// Passes the ledger's news on to the nodes, and reports it.
    pub(super) fn collect_news(&mut self, effects: &mut Vec<Effect>) {
        for (report, node) in self.requests.take_reports() {
            let Address { server, resource, .. } = self.requests.ledger.address(&report.route);
            let phase = match report.news {
                News::Sent => GoalPhase::Sent,
                News::Accepted => GoalPhase::Accepted,
                News::Ended(fate, reason) => GoalPhase::Ended { fate, reason },
                News::Silent { after, is_resent } => {
                    warn_of_silence(&server, after, is_resent);
                    continue;
                }
                News::Outcome(_) => continue,
            };
            effects.push(Effect::Goal(GoalNews { id: report.goal, node, server, resource, phase }));
        }
        if self.requests.take_has_outcome() {
            effects.push(Effect::WantsTick(TickWish::Event));
        }
    }
}

fn warn_of_silence(server: &str, after: Duration, is_resent: bool) {
    let sequel = if is_resent {
        "so it is sent again"
    } else {
        "so it may never have started; `resend_if_silent` would send it again"
    };
    tracing::warn!(
        "{server} accepted a goal right after another's end. It has been silent for {} s, {sequel}",
        after.as_secs_f64()
    );
}
