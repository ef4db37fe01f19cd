//! A ledger, model servers, and a network between them that loses and reorders.
//!
//! Every step checks the ledger against what really runs.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use super::bench::{HALT_TIMEOUT, SERVER_TIMEOUT, new_ledger, prefix, routes};
use super::model::{ModelServer, Word};
use crate::base::{State, Time};
use crate::goals::*;

/// The nodes of the tree, each with a server. The first two share a resource.
pub(super) const DRIVE: usize = 0;
pub(super) const DOCK: usize = 1;
/// The model of a second server under the name of the first.
pub(super) const TWIN: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Packet {
    To(usize, u32, Request, GoalId),
    From(usize, Word),
}

impl Packet {
    fn model(&self) -> usize {
        let (Self::To(model, ..) | Self::From(model, _)) = self;
        *model
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    /// Halts the nodes on this node's resource, and starts it.
    Start(usize),
    Replace(usize),
    Halt(usize),
    Deliver(usize),
    Lose(usize),
    /// A model takes its nth running goal a step towards its end.
    Work(usize, usize, End),
    Refuse(usize),
    Reject(usize),
    Wait(Duration),
    NotReady(usize),
    CutOff(usize),
    Reconnect(usize),
    Restart(usize),
    /// The record reaches the disk.
    Write,
    /// The process is killed, and the next one starts from the disk.
    Kill,
}

#[derive(Clone, Debug)]
pub(super) struct World {
    pub ledger: Ledger,
    pub models: Vec<ModelServer>,
    pub network: Vec<Packet>,
    pub now: Time,
    /// Numbers the processes and the status publishers.
    births: u8,
    publishers: Vec<u8>,
    requests_made: u32,
    /// A client takes only the first reply to a request.
    unanswered: BTreeSet<u32>,
    pub disk: Record,
    wanted: [Option<GoalId>; 3],
    /// Until when each unwanted goal must keep new ones off its resource while it runs.
    holds: BTreeMap<GoalId, Time>,
    without_fate: BTreeSet<GoalId>,
}

fn stranger() -> GoalId {
    prefix(255).goal(1)
}

impl World {
    pub fn new(has_twin: bool) -> Self {
        let names = [0, 1, 2].into_iter().chain(has_twin.then_some(DRIVE));
        let mut models: Vec<_> = names.map(|name| ModelServer::new(ServerId(name))).collect();
        models[DRIVE].take(0, Request::Goal, stranger());
        let ledger = new_ledger(prefix(0), Time::ZERO);
        let mut world = Self {
            disk: ledger.record(),
            publishers: (0..).take(models.len()).collect(),
            ledger,
            models,
            network: Vec::new(),
            now: Time::ZERO,
            births: 4,
            requests_made: 0,
            unanswered: BTreeSet::new(),
            wanted: [None; 3],
            holds: BTreeMap::new(),
            without_fate: BTreeSet::new(),
        };
        for route in routes() {
            world.ledger.handle(route.server, Event::Ready);
        }
        world
    }

    /// Returns what the ledger has sent and reported in answer.
    pub fn take(&mut self, step: Step) -> (Vec<Command>, Vec<GoalReport>) {
        self.happen(step);
        self.ledger.advance();
        let reports = self.ledger.take_reports();
        for report in &reports {
            self.check_report(report);
        }
        let commands = self.ledger.take_commands();
        for command in &commands {
            self.check_command(command);
            self.requests_made += 1;
            self.unanswered.insert(self.requests_made);
            for model in self.models_named(command.server) {
                self.network.push(Packet::To(
                    model,
                    self.requests_made,
                    command.request,
                    command.goal,
                ));
            }
        }
        assert!(self.ledger.next_deadline().is_none_or(|next| next > self.now), "it spins");
        (commands, reports)
    }

    fn happen(&mut self, step: Step) {
        match step {
            Step::Start(node) => {
                let routes = routes();
                for other in (0..3).filter(|other| routes[*other].resource == routes[node].resource)
                {
                    self.happen(Step::Halt(other));
                }
                self.open(node);
            }
            Step::Replace(node) if self.wanted[node].is_some() => self.open(node),
            Step::Replace(_) => {}
            Step::Halt(node) => {
                if let Some(id) = self.wanted[node].take() {
                    self.ledger.release(id, "halted");
                    self.holds.insert(id, self.now + HALT_TIMEOUT);
                }
            }
            Step::Deliver(at) if self.can_deliver(at) => {
                let packet = self.network.remove(at);
                self.deliver(packet);
            }
            Step::Lose(at) if self.can_lose(at) => drop(self.network.remove(at)),
            Step::Deliver(_) | Step::Lose(_) => {}
            Step::Work(model, nth, end) => {
                if let Some((id, _)) = self.running(model).get(nth) {
                    let words = self.models[model].work(*id, end);
                    self.post(model, words);
                }
            }
            Step::Refuse(model) => self.models[model].refusals += 1,
            Step::Reject(model) => self.models[model].rejections += 1,
            Step::Wait(time) => {
                self.now += time;
                self.ledger.set_time(self.now);
            }
            Step::NotReady(name) => self.ledger.handle(ServerId(name), Event::NotReady),
            Step::CutOff(name) => {
                for (id, _) in self.ledger.live().filter(|(_, route)| route.server.0 == name) {
                    self.holds.remove(&id);
                }
                self.ledger.handle(ServerId(name), Event::Gone);
            }
            Step::Reconnect(name) => {
                self.ledger.handle(ServerId(name), Event::Ready);
                for model in self.models_named(ServerId(name)) {
                    self.post(model, self.models[model].status());
                }
            }
            Step::Restart(model) => {
                let name = self.models[model].name;
                self.models[model] = ModelServer::new(name);
                self.births += 1;
                self.publishers[model] = self.births;
                self.network.retain(|packet| packet.model() != model);
                self.ledger.handle(name, Event::Changed);
            }
            Step::Write => self.disk = self.ledger.record(),
            Step::Kill => self.kill(),
        }
    }

    fn open(&mut self, node: usize) {
        let order = Order::new(routes()[node].clone(), SERVER_TIMEOUT);
        self.wanted[node] = Some(self.ledger.open(Order { replaces: self.wanted[node], ..order }));
        self.without_fate.extend(self.wanted[node]);
    }

    fn kill(&mut self) {
        self.births += 1;
        self.ledger = new_ledger(prefix(self.births), self.now);
        self.ledger.inherit(&self.disk);
        let earlier = std::mem::take(&mut self.disk);
        self.disk.prefixes.push(prefix(self.births));
        self.disk.inherit(earlier);
        self.network.clear();
        self.wanted = [None; 3];
        self.holds.clear();
        self.without_fate.clear();
    }

    /// A topic keeps its order.
    pub fn can_deliver(&self, at: usize) -> bool {
        let is_status_of = |packet: &Packet, model: &usize| matches!(packet, Packet::From(other, Word::Status(_)) if other == model);
        match self.network.get(at) {
            Some(Packet::From(model, Word::Status(_))) => {
                !self.network[..at].iter().any(|packet| is_status_of(packet, model))
            }
            packet => packet.is_some(),
        }
    }

    /// The status topic is reliable.
    pub fn can_lose(&self, at: usize) -> bool {
        matches!(self.network.get(at), Some(Packet::To(..) | Packet::From(_, Word::Reply(..))))
    }

    fn deliver(&mut self, packet: Packet) {
        match packet {
            Packet::To(model, number, request, id) => {
                let words = self.models[model].take(number, request, id);
                self.post(model, words);
            }
            Packet::From(model, Word::Reply(number, id, answer)) => {
                if self.unanswered.remove(&number) {
                    self.ledger.handle(self.models[model].name, Event::Answer(id, answer));
                }
            }
            Packet::From(model, Word::Status(listed)) => {
                let publisher = self.publishers[model].into();
                self.ledger
                    .handle(self.models[model].name, Event::Status { publisher, listed: &listed });
            }
        }
    }

    pub fn deliver_all(&mut self) {
        while !self.network.is_empty() {
            self.take(Step::Deliver(0));
        }
    }

    /// Delivers all that goes to or comes from one model.
    pub fn deliver_all_of(&mut self, model: usize) {
        while let Some(at) = self.network.iter().position(|packet| packet.model() == model) {
            self.take(Step::Deliver(at));
        }
    }

    fn post(&mut self, model: usize, words: impl IntoIterator<Item = Word>) {
        self.network.extend(words.into_iter().map(|word| Packet::From(model, word)));
    }

    fn models_named(&self, name: ServerId) -> Vec<usize> {
        (0..self.models.len()).filter(|model| self.models[*model].name == name).collect()
    }

    /// Our goals that command the robot.
    pub fn running(&self, model: usize) -> Vec<(GoalId, Progress)> {
        self.models[model].running().filter(|(id, _)| *id != stranger()).collect()
    }

    fn check_report(&mut self, report: &GoalReport) {
        match &report.news {
            News::Outcome(outcome) => {
                let node = report.route.server.0;
                assert_eq!(self.wanted[node].take(), Some(report.goal), "told the wrong run");
                if matches!(outcome, Err(RequestFailure::NoAnswer(_))) {
                    self.holds.insert(report.goal, self.now + HALT_TIMEOUT);
                }
            }
            News::Ended(..) => drop(self.without_fate.remove(&report.goal)),
            News::Sent | News::Accepted | News::Silent { .. } => {}
        }
    }

    fn check_command(&self, command: &Command) {
        assert_ne!(command.goal, stranger());
        let is_wanted = self.wanted.contains(&Some(command.goal));
        match command.request {
            Request::Cancel => assert!(!is_wanted, "a wanted goal was cancelled"),
            Request::Result => {
                assert_eq!(
                    command.goal.prefix(),
                    self.disk.prefixes[0],
                    "asked for a stray's result"
                );
            }
            Request::Goal => self.check_handover(command.server),
        }
    }

    /// With two servers of one name, the ledger cannot know whose end it has heard of.
    fn check_handover(&self, to: ServerId) {
        let routes = routes();
        for (model, route) in routes.iter().enumerate() {
            if route.resource != routes[to.0].resource || self.models_named(route.server).len() > 1
            {
                continue;
            }
            for (id, _) in self.running(model) {
                let is_held = self.holds.get(&id).is_some_and(|until| self.now < *until);
                assert!(!is_held, "a goal left while a halted one commanded its resource");
            }
        }
    }

    /// The time until the ledger next wants to run.
    pub fn next_wait(&self) -> Option<Duration> {
        self.ledger.next_deadline().map(|next| Duration::from_nanos((next.0 - self.now.0) as u64))
    }

    /// The tree is halted and the faults stop. A goal ends only if it is cancelled.
    pub fn assert_nothing_is_left_behind(mut self) {
        for node in 0..3 {
            self.happen(Step::Halt(node));
            if !self.ledger.is_ready(ServerId(node)) {
                self.happen(Step::Reconnect(node));
            }
        }
        for model in &mut self.models {
            model.refusals = model.refusals.min(1);
        }
        self.take(Step::Wait(Duration::ZERO));
        for round in 0.. {
            assert!(round < 200, "the ledger never comes to rest");
            self.deliver_all();
            let stopping = (0..self.models.len()).find_map(|model| {
                let running = self.running(model);
                let nth = running.iter().position(|(_, progress)| *progress != Progress::Active)?;
                Some(Step::Work(model, nth, End::Cancelled))
            });
            let Some(step) = stopping.or_else(|| self.next_wait().map(Step::Wait)) else { break };
            self.take(step);
        }
        for model in 0..self.models.len() {
            assert_eq!(self.running(model), [], "left behind");
        }
        assert_eq!(self.without_fate, BTreeSet::new(), "no fate");
        assert!(self.ledger.is_settled() && self.ledger.record().is_settled(), "not settled");
    }

    /// Equal for worlds that act alike.
    pub fn fingerprint(&mut self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.ledger.hash_state(self.now, &mut hasher).unwrap();
        let is_status = |packet: &&Packet| matches!(packet, Packet::From(_, Word::Status(_)));
        let (statuses, mut others): (Vec<_>, Vec<_>) = self.network.iter().partition(is_status);
        others.sort();
        (statuses, others, &self.models, &self.unanswered).hash(&mut hasher);
        (self.now, self.wanted, &self.holds, &self.without_fate).hash(&mut hasher);
        hasher.finish()
    }
}
