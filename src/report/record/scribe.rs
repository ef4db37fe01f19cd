//! Turns a runner's inputs and effects into deeds, alike in the node and in a replay.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Deed, DeedKind};
use crate::base::{Time, Value};
use crate::goals::requests::{Outgoing, Ticket};
use crate::goals::served::{ClientReply, GoalStatus, ServedNews, ServedNotice};
use crate::goals::{Command, Event, GoalId, PeerId, Request, Route, ServerId};
use crate::run::{Effect, GoalNews, GoalPhase, RunInput, RunState, Runner, Settings};
use crate::tree::NodeId;

/// It keeps what is still the case, each with the wall time since which it has been.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scribe {
    pub state: Option<(Time, RunState, String)>,
    pub loaded_at: Time,
    /// The goals that were sent and have not ended.
    pub goals: Vec<OpenGoal>,
    pub jobs: Vec<(Time, ServedNews)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OpenGoal {
    pub sent: Deed,
    pub sent_at: Time,
    pub is_accepted: bool,
    pub cancelled_at: Option<Time>,
    /// Whether it is of the tree that the runner has.
    is_current: bool,
}

impl Scribe {
    /// Notes what `input` brings from outside. It is due before the runner gets it.
    #[inline]
    pub fn note_input(&self, input: &RunInput, runner: &Runner, deeds: &mut Vec<Deed>) {
        if !matches!(input, RunInput::Tick | RunInput::Advance | RunInput::Message(..)) {
            self.note_rare_input(input, runner, deeds);
        }
    }

    fn note_rare_input(&self, input: &RunInput, runner: &Runner, deeds: &mut Vec<Deed>) {
        let command = |word, reason: &str| Deed::said(DeedKind::Command, word, reason);
        let peer = |number, word| Deed {
            peer: peer_name(runner, number),
            ..Deed::said(DeedKind::Peer, word, "")
        };
        let deed = match input {
            RunInput::Start => command("start", ""),
            RunInput::Halt => command("halt", ""),
            RunInput::Pause => command("pause", ""),
            RunInput::Resume => command("resume", ""),
            RunInput::Activate => command("activate", ""),
            RunInput::Deactivate => command("deactivate", ""),
            RunInput::Unload => command("clean up", ""),
            RunInput::Reset => command("reset", ""),
            RunInput::ShutDown(reason) => command("shut down", reason),
            RunInput::Fail(reason) => command("give up", reason),
            RunInput::Panicked => command("give up", "the node panicked"),
            RunInput::Configure(settings) => {
                return note_settings(runner.settings(), settings, deeds);
            }
            RunInput::Parameters(values) => {
                for (name, value) in values {
                    let before = runner.parameters().get(name);
                    if before.is_some_and(|before| before != value) {
                        deeds.push(parameter(name, value.clone(), before));
                    }
                }
                return;
            }
            RunInput::Queued(queue, queued) => Deed {
                peer: peer_name(runner, queue.0),
                value: queued.message.clone(),
                ..Deed::new(DeedKind::Queued)
            },
            RunInput::Answer(_, goal, _, Some(result)) if !result.fields().is_empty() => {
                Deed { value: result.clone(), ..self.about(*goal, DeedKind::Result) }
            }
            RunInput::Response(number, response) => {
                let node = runner.requests().node_of(Ticket::Call(*number));
                Deed {
                    call: Some(*number),
                    value: response.clone().unwrap_or_default(),
                    reason: response.as_ref().err().map(ToString::to_string).unwrap_or_default(),
                    ..by_node(DeedKind::Response, node, runner)
                }
            }
            RunInput::Server(server, Event::Gone) => peer(server.0, "has left"),
            RunInput::Server(server, Event::Changed) => peer(server.0, "may have restarted"),
            RunInput::Presence(id, now)
                if runner.peers().presence(*id).is_there && !now.is_there =>
            {
                peer(id.0, "has nobody on the other side")
            }
            _ => return,
        };
        deeds.push(deed);
    }

    /// Notes the effects of an input, and gives a hash of its changes of status, or 0 for none.
    /// It is due before anything is sent or reported.
    #[inline]
    pub fn note_effects(
        &mut self,
        effects: &[Effect],
        runner: &Runner,
        deeds: &mut Vec<Deed>,
    ) -> u32 {
        for effect in effects {
            match effect {
                Effect::WantsTick(_)
                | Effect::Ticked(_)
                | Effect::Observe
                | Effect::Feedback(..)
                | Effect::DropTree(_)
                | Effect::Discard(_) => {}
                _ => self.note_effect(effect, runner, deeds),
            }
        }
        let changes = runner.program().map_or(&[][..], |program| program.tree.changes());
        changes.iter().fold(0, |hash: u32, change| {
            let change = (change.node.index() as u32) << 3 | change.to as u32;
            (hash ^ change).wrapping_mul(0x9E37_79B1).rotate_left(13).max(1)
        })
    }

    fn note_effect(&mut self, effect: &Effect, runner: &Runner, deeds: &mut Vec<Deed>) {
        let now = runner.now().wall;
        let deed = match effect {
            Effect::Send(outgoing) => self.note_sent(outgoing, runner),
            Effect::State(state, reason) => {
                if self.state.as_ref().is_some_and(|(_, old, why)| (old, why) == (state, reason)) {
                    return;
                }
                self.state = Some((now, *state, reason.clone()));
                Deed::said(DeedKind::State, state, reason)
            }
            Effect::Goal(news) => self.note_news(news, runner),
            Effect::Served(notice) => self.note_served(notice, now),
            Effect::Log(line) => Deed::said(DeedKind::Log, line.level, &line.text),
            Effect::Breach(breach) => Deed {
                name: Arc::clone(&breach.rule),
                ..Deed::said(DeedKind::Breach, "", breach.to_string())
            },
            Effect::Loaded(_) => {
                self.loaded_at = now;
                for goal in &mut self.goals {
                    goal.is_current = false;
                }
                let Some(recipe) = runner.program().map(|program| &program.recipe) else { return };
                Deed {
                    name: (*recipe.tree).into(),
                    ..Deed::said(DeedKind::Loaded, "", recipe.main.name())
                }
            }
            Effect::KeysSet(outcomes) => {
                return deeds.extend(outcomes.iter().map(|outcome| {
                    let deed = match &outcome.result {
                        Ok(write) => Deed {
                            value: write.value.clone(),
                            ..Deed::said(DeedKind::Key, "set", "")
                        },
                        Err(why) => Deed::said(DeedKind::Key, "not set", why.to_string()),
                    };
                    Deed { name: (*outcome.key).into(), ..deed }
                }));
            }
            Effect::Exit { success } => {
                Deed::said(DeedKind::Exit, if *success { "success" } else { "failure" }, "")
            }
            Effect::Save(number, _) => {
                Deed::said(DeedKind::Detail, format_args!("Save {number}"), "")
            }
            Effect::PrepareTree(tree) => {
                Deed::said(DeedKind::Detail, "Asks for a tree", &*tree.name)
            }
            Effect::WantsTick(_)
            | Effect::Ticked(_)
            | Effect::Observe
            | Effect::Feedback(..)
            | Effect::DropTree(_)
            | Effect::Discard(_) => return,
        };
        deeds.push(deed);
    }

    fn note_sent(&mut self, outgoing: &Outgoing, runner: &Runner) -> Deed {
        let now = runner.now().wall;
        let sender = |kind, ticket| by_node(kind, runner.requests().node_of(ticket), runner);
        match outgoing {
            Outgoing::Action(Command { request: Request::Goal, goal, server }, message) => {
                let sent = Deed {
                    peer: peer_name(runner, server.0),
                    goal: Some(*goal),
                    value: message.clone(),
                    ..sender(DeedKind::Goal, Ticket::Goal(*goal))
                };
                self.goals.push(OpenGoal {
                    sent: sent.clone(),
                    sent_at: now,
                    is_accepted: false,
                    cancelled_at: None,
                    is_current: true,
                });
                sent
            }
            Outgoing::Action(Command { request, goal, server }, _) => {
                let mut kind = DeedKind::Detail;
                // A cancel is repeated until it is answered, and only the first is news.
                if *request == Request::Cancel
                    && self
                        .open(*goal)
                        .is_none_or(|open| *open.cancelled_at.get_or_insert(now) == now)
                {
                    kind = DeedKind::Cancel;
                }
                Deed { peer: peer_name(runner, server.0), ..self.about(*goal, kind) }
            }
            Outgoing::Call { service, number, request } => Deed {
                peer: peer_name(runner, service.0),
                call: Some(*number),
                value: request.clone(),
                ..sender(DeedKind::Request, Ticket::Call(*number))
            },
            Outgoing::Publish { publisher: PeerId(number), message } => Deed {
                peer: peer_name(runner, *number),
                value: message.clone(),
                ..Deed::new(DeedKind::Message)
            },
        }
    }

    fn note_news(&mut self, news: &GoalNews, runner: &Runner) -> Deed {
        let mut deed = match self.open(news.id) {
            Some(_) => self.about(news.id, DeedKind::Detail),
            None => Deed { goal: Some(news.id), ..by_node(DeedKind::Detail, news.node, runner) },
        };
        deed.peer = Arc::clone(&news.server);
        match &news.phase {
            GoalPhase::Sent => {}
            GoalPhase::Accepted => {
                deed.kind = DeedKind::Accepted;
                if let Some(open) = self.open(news.id) {
                    open.is_accepted = true;
                }
            }
            GoalPhase::Ended { fate, reason } => {
                deed.kind = DeedKind::Ended;
                deed.word = fate.as_str().into();
                deed.reason.clone_from(reason);
                self.goals.retain(|open| open.sent.goal != Some(news.id));
            }
        }
        deed
    }

    fn note_served(&mut self, notice: &ServedNotice, now: Time) -> Deed {
        let detail = |words: String, value: &Value| Deed {
            value: value.clone(),
            ..Deed::said(DeedKind::Detail, words, "")
        };
        let news = match notice {
            ServedNotice::News(news) => news,
            ServedNotice::Feedback(action, _, message) => {
                return detail(format!("Feedback on {action}"), message);
            }
            ServedNotice::Reply(request, ClientReply::Result(status, result)) => {
                return detail(format!("{request:?} {status}"), result);
            }
            ServedNotice::Reply(request, reply) => {
                return detail(format!("{request:?} {reply:?}"), &Value::Empty);
            }
            ServedNotice::Status(action, listed) => {
                return detail(format!("Lists {} goals on {action}", listed.len()), &Value::Empty);
            }
        };
        let known = self.jobs.iter().position(|(_, job)| job.id == news.id);
        let since = known.map_or(now, |known| self.jobs.remove(known).0);
        if news.status.is_live() {
            self.jobs.push((since, news.clone()));
        }
        let is_first = known.is_none() || news.status == GoalStatus::Rejected;
        Deed {
            peer: Arc::clone(&news.action),
            goal: Some(news.id),
            value: if is_first { news.goal.clone() } else { news.result.clone() },
            ..Deed::said(DeedKind::Served, news.status, &news.reason)
        }
    }

    fn open(&mut self, goal: GoalId) -> Option<&mut OpenGoal> {
        self.goals.iter_mut().find(|open| open.sent.goal == Some(goal))
    }

    fn about(&self, goal: GoalId, kind: DeedKind) -> Deed {
        let open = self.goals.iter().find(|open| open.sent.goal == Some(goal));
        let sent = open.map(|open| open.sent.clone()).unwrap_or_default();
        Deed { kind, goal: Some(goal), value: Value::Empty, ..sent }
    }

    /// The effects that tell a monitor which joins now what is still the case.
    pub fn standing_effects(&self, runner: &Runner) -> Vec<Effect> {
        let mut effects = Vec::new();
        effects.extend(self.state.clone().map(|(_, state, reason)| Effect::State(state, reason)));
        for (id, route) in runner.requests().ledger.live() {
            let Some(open) = self.goals.iter().find(|open| open.sent.goal == Some(id)) else {
                continue;
            };
            effects.push(Effect::Goal(GoalNews {
                id,
                node: open.sent.node.filter(|_| open.is_current),
                server: Arc::clone(&open.sent.peer),
                resource: Arc::clone(&route.resource),
                phase: if open.is_accepted { GoalPhase::Accepted } else { GoalPhase::Sent },
            }));
        }
        let jobs = self.jobs.iter().map(|(_, job)| Effect::Served(ServedNotice::News(job.clone())));
        effects.extend(jobs);
        effects
    }
}

fn by_node(kind: DeedKind, node: Option<usize>, runner: &Runner) -> Deed {
    let tree = runner.program().map(|program| &program.tree);
    let known = tree.zip(node).filter(|(tree, node)| *node < tree.nodes().len());
    let name = known.map(|(tree, node)| tree.node(NodeId(node as u32)).name().into());
    Deed { node, name: name.unwrap_or_default(), ..Deed::new(kind) }
}

/// Servers, topics and services share one range of numbers.
fn peer_name(runner: &Runner, number: usize) -> Arc<str> {
    let mut peers = runner.program().into_iter().flat_map(|program| &program.recipe.peers);
    let own =
        peers.find(|(.., peer)| peer.number == number).map(|(.., peer)| Arc::clone(&peer.name));
    own.unwrap_or_else(|| {
        let route = Route { server: ServerId(number), resource: Arc::default() };
        runner.requests().ledger.address(&route).server
    })
}

fn parameter(name: &str, value: Value, before: Option<&Value>) -> Deed {
    let reason = before.map(|before| format!("it was {before}")).unwrap_or_default();
    Deed { name: name.into(), value, reason, ..Deed::new(DeedKind::Parameter) }
}

fn note_settings(before: &Settings, after: &Settings, deeds: &mut Vec<Deed>) {
    for ((name, before), (_, after)) in
        before.as_parameters().into_iter().zip(after.as_parameters())
    {
        if before != after {
            deeds.push(parameter(name, after, Some(&before)));
        }
    }
}
