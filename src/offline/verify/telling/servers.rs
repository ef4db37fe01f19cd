//! Tells what the servers do, as the answers of their nodes and the time that a cancel takes.

use rustc_hash::FxHashMap;

use super::{Telling, seconds};
use crate::goals::requests::Ticket;
use crate::offline::verify::servers::{OpenRequest, ServerAct};
use crate::offline::verify::world::Move;

/// How long a cancel takes whose end the path does not come to.
const LONG_CANCEL: i64 = 1_000_000_000;

/// What a node's server has said since the node was last ticked.
#[derive(Default)]
struct Said {
    status: Option<&'static str>,
    keys: Vec<String>,
}

impl Said {
    fn answer(self) -> String {
        let status = self.status.unwrap_or("RUNNING");
        if self.keys.is_empty() {
            status.to_owned()
        } else {
            format!("{{status: {status}, {}}}", self.keys.join(", "))
        }
    }
}

impl Telling<'_> {
    pub(super) fn tell_servers(&mut self) {
        let times: Vec<_> = self.times().collect();
        let mut said = FxHashMap::<usize, Said>::default();
        // By node: the tick and the place of its last call.
        let mut last_calls = FxHashMap::<usize, (usize, usize)>::default();
        let mut sent = Vec::<OpenRequest>::new();
        // By goal: the tick that has cancelled it, and the last call of its node before that.
        let mut cancels = FxHashMap::<Ticket, (usize, Option<(usize, usize)>)>::default();
        let mut ends = FxHashMap::<Ticket, usize>::default();
        for (number, tick) in self.trace.ticks.iter().enumerate() {
            let calls_before = last_calls.clone();
            for made in &tick.moves {
                match made {
                    Move::Sent(work) => sent.push(*work),
                    Move::Server { work, act, message } => {
                        let message =
                            message.map(|origin| self.values.message(number, origin).to_string());
                        let own = self.hear(
                            number,
                            work,
                            *act,
                            message,
                            cancels.contains_key(&work.ticket),
                        );
                        match cancels.get(&work.ticket) {
                            Some((cancelled_at, call)) => {
                                ends.insert(work.ticket, number);
                                if let Some(call) = call.filter(|_| *act == ServerAct::Succeed) {
                                    self.finish_anyway(
                                        work,
                                        *cancelled_at,
                                        call,
                                        times[number] - times[call.0],
                                        own,
                                    );
                                }
                            }
                            None => {
                                let said = said.entry(work.node).or_default();
                                said.status = own.status.or(said.status);
                                said.keys.extend(own.keys);
                            }
                        }
                    }
                    Move::Call(node) => {
                        let name = self.name(*node).to_owned();
                        let calls = self.scenes[number].calls.entry(name).or_default();
                        calls.push(said.remove(node).unwrap_or_default().answer());
                        last_calls.insert(*node, (number, calls.len() - 1));
                    }
                    _ => {}
                }
            }
            // An answer that its node was halted before is lost.
            said.retain(|node, _| tick.running.iter().any(|running| running.index() == *node));
            for work in sent.iter().filter(|work| tick.cancelled.contains(&work.ticket)) {
                cancels
                    .entry(work.ticket)
                    .or_insert((number, calls_before.get(&work.node).copied()));
            }
        }
        let last_time = times.last().copied().unwrap_or_default();
        for work in &sent {
            let (Some((tick, _)), Some(plan)) =
                (cancels.get(&work.ticket), self.machine.plan.request(work.node))
            else {
                continue;
            };
            let end = ends.get(&work.ticket).map_or(last_time + LONG_CANCEL, |end| times[*end]);
            let entries = self.scenes[*tick].changes.entry("servers").or_default();
            let entry =
                format!("{{cancellable: true, cancel_after: {:?}}}", seconds(end - times[*tick]));
            entries.entry(super::quoted(&plan.server)).or_insert(entry);
        }
    }

    /// Adds a server's move to the story, and gives it in a scenario's words.
    fn hear(
        &mut self,
        tick: usize,
        work: &OpenRequest,
        act: ServerAct,
        message: Option<String>,
        is_cancelled: bool,
    ) -> Said {
        let (status, verb) = match act {
            ServerAct::Wait | ServerAct::Accept => return Said::default(),
            ServerAct::Feedback => (None, "gets feedback"),
            ServerAct::Succeed if is_cancelled => {
                (Some("SUCCESS"), "succeeds in spite of its cancel")
            }
            ServerAct::Succeed => (Some("SUCCESS"), "succeeds"),
            ServerAct::Abort => (Some("FAILURE"), "is aborted"),
            ServerAct::Reject => (Some("FAILURE"), "is rejected"),
            ServerAct::Fail => (Some("FAILURE"), "fails"),
            ServerAct::Stop => (Some("FAILURE"), "ends as cancelled"),
        };
        let noun = if matches!(work.ticket, Ticket::Goal(_)) { "goal" } else { "request" };
        let details = message
            .as_ref()
            .filter(|message| *message != "{}")
            .map(|message| format!(" with {message}"));
        let event =
            format!("the {noun} of {} {verb}{}", self.name(work.node), details.unwrap_or_default());
        self.scenes[tick].events.push(event);
        let key = if act == ServerAct::Feedback { "feedback" } else { "result" };
        Said {
            status,
            keys: message.map(|message| format!("{key}: {message}")).into_iter().collect(),
        }
    }

    /// A model server that cannot cancel gives the answer that was due when its node was halted.
    fn finish_anyway(
        &mut self,
        work: &OpenRequest,
        cancelled_at: usize,
        call: (usize, usize),
        after: i64,
        mut said: Said,
    ) {
        said.keys.push(format!("after: {:?}", seconds(after)));
        let name = self.name(work.node);
        self.scenes[call.0].calls[name][call.1] = said.answer();
        if let Some(plan) = self.machine.plan.request(work.node) {
            self.scenes[cancelled_at].set("servers", &plan.server, "{cancellable: false}");
        }
    }
}
