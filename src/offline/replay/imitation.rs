//! Model servers that take as long, and end in the same way, as the real ones did in a record.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::watched::WatchedRunner;
use crate::base::interface::Type;
use crate::base::{ErrorText, Time, Value};
use crate::goals::requests::{EndpointId, Outgoing, Requests, Ticket};
use crate::goals::{Answer, Command, End, Fate, GoalId, Request, ServerId};
use crate::report::record::{Deed, DeedKind};
use crate::run::{Effect, RunInput};

/// Of a goal's feedback, one message in so long is kept.
const FEEDBACK_PERIOD: Duration = Duration::from_millis(100);
/// Among how many goals before and after a new one its model is sought.
const NEIGHBOURS: usize = 200;

/// What became of one goal or request. Times count from its sending.
pub(super) struct Life {
    pub name: Arc<str>,
    pub sent_at: Time,
    pub message: Value,
    pub feedback: Vec<(Duration, Value)>,
    pub result: Option<Value>,
    /// There is none unless its server has ended it of its own accord.
    pub end: Option<(Duration, Fate)>,
}

/// The goals and requests of a record.
#[derive(Default)]
pub(super) struct Lives {
    /// By server, oldest first.
    pub by_server: BTreeMap<Arc<str>, Vec<Life>>,
    pub keeps_all_feedback: bool,
    open: HashMap<Ticket, (Arc<str>, usize)>,
}

fn ticket_of(deed: &Deed) -> Option<Ticket> {
    deed.goal.map(Ticket::Goal).or(deed.call.map(Ticket::Call))
}

impl Lives {
    /// Begins with the goals that are running.
    pub fn of(watched: &WatchedRunner) -> Self {
        let mut lives = Self::default();
        for open in &watched.scribe.goals {
            lives.begin(&open.sent, open.sent_at);
        }
        lives
    }

    fn begin(&mut self, sent: &Deed, sent_at: Time) {
        let lives = self.by_server.entry(Arc::clone(&sent.peer)).or_default();
        self.open
            .extend(ticket_of(sent).map(|ticket| (ticket, (Arc::clone(&sent.peer), lives.len()))));
        lives.push(Life {
            name: Arc::clone(&sent.name),
            sent_at,
            message: sent.value.clone(),
            feedback: Vec::new(),
            result: None,
            end: None,
        });
    }

    fn open(&mut self, ticket: Option<Ticket>) -> Option<&mut Life> {
        let (server, position) = self.open.get(&ticket?)?;
        self.by_server.get_mut(server)?.get_mut(*position)
    }

    /// Takes in the last step of a playback.
    pub fn note(&mut self, watched: &WatchedRunner) {
        let now = watched.runner.now().wall;
        let period = if self.keeps_all_feedback { Duration::ZERO } else { FEEDBACK_PERIOD };
        for effect in &watched.effects {
            if let Effect::Feedback(goal, feedback) = effect
                && let Some(life) = self.open(Some(Ticket::Goal(*goal)))
                && let age = now.since(life.sent_at)
                && life.feedback.last().is_none_or(|(last, _)| age >= *last + period)
            {
                life.feedback.push((age, feedback.clone()));
            }
        }
        for deed in &watched.deeds {
            if matches!(deed.kind, DeedKind::Goal | DeedKind::Request) {
                self.begin(deed, now);
            }
            let Some(life) = self.open(ticket_of(deed)) else { continue };
            if matches!(deed.kind, DeedKind::Result | DeedKind::Response) {
                life.result = Some(deed.value.clone()).filter(|result| !result.is_empty());
            }
            let own_ends = [Fate::Succeeded, Fate::Aborted, Fate::Rejected];
            let fate = match deed.kind {
                DeedKind::Ended => own_ends.into_iter().find(|fate| fate.as_str() == &*deed.word),
                DeedKind::Response if deed.reason.is_empty() => Some(Fate::Succeeded),
                DeedKind::Response => Some(Fate::Aborted),
                _ => continue,
            };
            life.end = fate.map(|fate| (now.since(life.sent_at), fate));
            self.open.retain(|ticket, _| Some(*ticket) != ticket_of(deed));
        }
    }

    /// One that has ended comes before one that has not, then one of the same content, then the
    /// nearest in time.
    fn most_like(&self, sent: &Deed, sent_at: Time) -> Option<&Life> {
        let lives = self.by_server.get(&sent.peer)?;
        let middle = lives.partition_point(|life| life.sent_at < sent_at);
        let near = lives.iter().skip(middle.saturating_sub(NEIGHBOURS)).take(2 * NEIGHBOURS);
        near.min_by_key(|life| {
            (life.end.is_none(), life.message != sent.value, life.sent_at.0.abs_diff(sent_at.0))
        })
    }
}

pub(super) struct ImitatedServers {
    lives: Lives,
    /// After how long a goal succeeds that has no model. Without it, it runs until it is cancelled.
    goal_time: Option<Duration>,
    /// What they will say, by when and in which order, and about which goal.
    coming: BTreeMap<(Time, u64), (Option<GoalId>, RunInput)>,
    count: u64,
    /// The server and the node of each goal that runs.
    running: HashMap<GoalId, (ServerId, Option<usize>)>,
}

impl ImitatedServers {
    pub fn new(lives: Lives, goal_time: Option<Duration>) -> Self {
        Self { lives, goal_time, coming: BTreeMap::new(), count: 0, running: HashMap::new() }
    }

    pub fn next_time(&self) -> Option<Time> {
        self.coming.keys().next().map(|(time, _)| *time)
    }

    pub fn take_due(&mut self, now: Time) -> Option<RunInput> {
        let (goal, input) =
            self.coming.first_entry().filter(|first| first.key().0 <= now)?.remove();
        if matches!(input, RunInput::Answer(_, _, Answer::Result(_) | Answer::Rejected, _)) {
            self.running.retain(|id, _| Some(*id) != goal);
        }
        Some(input)
    }

    fn say(&mut self, time: Time, goal: Option<GoalId>, input: RunInput) {
        self.count += 1;
        self.coming.insert((time, self.count), (goal, input));
    }

    /// Takes over the goals that real servers have had so far, and what has just been sent.
    pub fn take_over(&mut self, watched: &WatchedRunner) {
        let now = watched.runner.now().wall;
        let requests = watched.runner.requests();
        for (goal, route) in requests.ledger.live() {
            let open = watched.scribe.goals.iter().find(|open| open.sent.goal == Some(goal));
            match open.filter(|open| open.cancelled_at.is_none()) {
                Some(open) if open.sent_at < now => {
                    self.begin(&open.sent, open.sent_at, route.server, requests)
                }
                Some(_) => {}
                None => self.end(route.server, goal, End::Cancelled, now),
            }
        }
        self.receive(watched);
    }

    /// Takes what the last input of `watched` has led it to send.
    pub fn receive(&mut self, watched: &WatchedRunner) {
        let now = watched.runner.now().wall;
        let requests = watched.runner.requests();
        let deed = |ticket| watched.deeds.iter().find(|deed| ticket_of(deed) == Some(ticket));
        for effect in &watched.effects {
            match effect {
                Effect::Send(Outgoing::Action(Command { request, goal, server }, _)) => {
                    match (request, deed(Ticket::Goal(*goal))) {
                        (Request::Goal, Some(sent)) => self.begin(sent, now, *server, requests),
                        (Request::Cancel, _) => self.end(*server, *goal, End::Cancelled, now),
                        _ => {}
                    }
                }
                Effect::Send(Outgoing::Call { number, .. }) => {
                    let Some(sent) = deed(Ticket::Call(*number)) else { continue };
                    let life = self.lives.most_like(sent, now);
                    let (after, fate) =
                        life.and_then(|life| life.end).unwrap_or((Duration::ZERO, Fate::Succeeded));
                    let response = life.and_then(|life| life.result.clone());
                    let response = match fate {
                        Fate::Succeeded => {
                            Ok(response.unwrap_or_else(|| blank_reply(sent, requests)))
                        }
                        _ => Err(ErrorText::of("the call failed")),
                    };
                    self.say(now + after, None, RunInput::Response(*number, response));
                }
                Effect::Save(number, _) => self.say(now, None, RunInput::Saved(*number)),
                _ => {}
            }
        }
    }

    fn begin(&mut self, sent: &Deed, sent_at: Time, server: ServerId, requests: &Requests) {
        let Some(goal) = sent.goal else { return };
        // A goal that is sent again takes the place of the one before, as in Nav2.
        let replaced = self.running.iter().find(|(_, running)| **running == (server, sent.node));
        if let Some(replaced) = replaced.map(|(id, _)| *id) {
            self.end(server, replaced, End::Aborted, sent_at);
        }
        let life = self.lives.most_like(sent, sent_at);
        let end =
            life.and_then(|life| life.end).or(self.goal_time.map(|time| (time, Fate::Succeeded)));
        let result = life.filter(|life| life.end.is_some()).and_then(|life| life.result.clone());
        let result = result.unwrap_or_else(|| blank_reply(sent, requests));
        let answer = |answer, result| RunInput::Answer(server, goal, answer, result);
        let mut words = Vec::new();
        if !matches!(end, Some((_, Fate::Rejected))) {
            words.push((Duration::ZERO, answer(Answer::Accepted, None)));
        }
        let feedback = life.iter().flat_map(|life| &life.feedback);
        let feedback = feedback.filter(|(age, _)| end.is_none_or(|(last, _)| *age <= last));
        words.extend(
            feedback.map(|(age, value)| (*age, RunInput::Feedback(server, goal, value.clone()))),
        );
        words.extend(end.map(|(after, fate)| match fate {
            Fate::Rejected => (after, answer(Answer::Rejected, None)),
            Fate::Succeeded => (after, answer(Answer::Result(End::Succeeded), Some(result))),
            _ => (after, answer(Answer::Result(End::Aborted), Some(result))),
        }));
        for (after, input) in words {
            self.say(sent_at + after, Some(goal), input);
        }
        self.running.insert(goal, (server, sent.node));
    }

    fn end(&mut self, server: ServerId, goal: GoalId, end: End, now: Time) {
        self.coming.retain(|_, (about, _)| *about != Some(goal));
        self.running.remove(&goal);
        self.say(now, Some(goal), RunInput::Answer(server, goal, Answer::Accepted, None));
        self.say(now, Some(goal), RunInput::Answer(server, goal, Answer::Result(end), None));
    }
}

/// A result or a response with zero, false or nothing in each field.
fn blank_reply(sent: &Deed, requests: &Requests) -> Value {
    let mut connections = (0..).map_while(|index| requests.connection(EndpointId(index)));
    let of = connections.find(|connection| connection.name == sent.peer);
    let of = of.and_then(|connection| connection.reply_type.clone());
    of.map(|of| Type::Message(of).complete(&Value::Empty)).unwrap_or_default()
}
