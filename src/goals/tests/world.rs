//! Many goals against a model server, over a network that loses, delays and repeats.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::base::Time;
use crate::goals::*;

const ROUTE: Route = Route { server: ServerId(0), resource: ResourceId(0) };

#[derive(Clone, Debug)]
enum Packet {
    Request(Request, GoalId),
    Answer(GoalId, Answer),
    Status(Vec<(GoalId, Progress)>),
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Start,
    Replace,
    Halt,
    Deliver(usize),
    Lose(usize),
    Repeat(usize),
    Finish(usize),
    Wait(u64),
    CutOff,
    Reconnect,
    Restart,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => Just(Step::Start),
        1 => Just(Step::Replace),
        3 => Just(Step::Halt),
        12 => (0..4_usize).prop_map(Step::Deliver),
        2 => (0..4_usize).prop_map(Step::Lose),
        2 => (0..4_usize).prop_map(Step::Repeat),
        2 => (0..4_usize).prop_map(Step::Finish),
        3 => prop_oneof![0..200_u64, 0..6000_u64].prop_map(Step::Wait),
        2 => prop::sample::select(&[Step::CutOff, Step::Reconnect, Step::Restart][..]),
    ]
}

struct World {
    ledger: Ledger,
    now: Time,
    network: Vec<Packet>,
    /// The goals that the server knows, a stranger's among them.
    server: BTreeMap<GoalId, Progress>,
    stranger: GoalId,
    wanted: Option<GoalId>,
    without_fate: BTreeSet<GoalId>,
}

impl World {
    fn new() -> Self {
        let now = Time::ZERO;
        let mut ledger = Ledger::new(Prefix::random(), Duration::from_secs(2), now);
        ledger.route(ROUTE.server, &Address::sample("base", "base"));
        ledger.handle(ROUTE.server, Event::Ready);
        let stranger = Prefix::random().goal(1);
        let server = BTreeMap::from([(stranger, Progress::Active)]);
        let without_fate = BTreeSet::new();
        Self { ledger, now, network: vec![], server, stranger, wanted: None, without_fate }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Start | Step::Replace => {
                let replaces = self.wanted.filter(|_| matches!(step, Step::Replace));
                if replaces.is_none() {
                    self.take(Step::Halt);
                }
                let server_timeout = Duration::from_secs(5);
                self.wanted =
                    Some(self.ledger.open(Order { route: ROUTE, server_timeout, replaces }));
                self.without_fate.extend(self.wanted);
            }
            Step::Halt => {
                self.wanted.take().into_iter().for_each(|id| self.ledger.release(id, "halted"))
            }
            Step::Deliver(at) | Step::Lose(at) | Step::Repeat(at) if at >= self.network.len() => {}
            Step::Deliver(at) => {
                let packet = self.network.remove(at);
                self.deliver(packet);
            }
            Step::Lose(at) => drop(self.network.remove(at)),
            Step::Repeat(at) => self.network.push(self.network[at].clone()),
            Step::Finish(nth) => {
                self.running().get(nth).into_iter().for_each(|&id| self.finish(id))
            }
            Step::Wait(millis) => {
                self.now += Duration::from_millis(millis);
                self.ledger.set_time(self.now);
            }
            Step::CutOff => self.ledger.handle(ROUTE.server, Event::Gone),
            Step::Reconnect => self.ledger.handle(ROUTE.server, Event::Ready),
            Step::Restart => {
                self.server.retain(|id, _| *id == self.stranger);
                self.network.retain(|packet| !matches!(packet, Packet::Request(..)));
                self.ledger.handle(ROUTE.server, Event::Changed);
            }
        }
        self.ledger.advance();
        for Report { goal, news, .. } in self.ledger.take_reports() {
            match news {
                News::Outcome(_) => assert_eq!(self.wanted.take(), Some(goal), "the wrong run"),
                News::Ended(..) => drop(self.without_fate.remove(&goal)),
                News::Sent | News::Accepted => {}
            }
        }
        for Command { request, goal, .. } in self.ledger.take_commands() {
            assert_ne!(goal, self.stranger);
            assert!(request != Request::Cancel || Some(goal) != self.wanted);
            self.network.push(Packet::Request(request, goal));
        }
    }

    fn deliver(&mut self, packet: Packet) {
        let (request, id) = match packet {
            Packet::Request(request, id) => (request, id),
            Packet::Answer(id, it) => {
                return self.ledger.handle(ROUTE.server, Event::Answer(id, it));
            }
            Packet::Status(list) => return self.ledger.handle(ROUTE.server, Event::Status(&list)),
        };
        let answer = match (request, self.server.get(&id)) {
            (Request::Goal, None) if id.0[15].is_multiple_of(5) => Answer::Rejected,
            (Request::Goal, None) => {
                self.set(id, Progress::Active);
                Answer::Accepted
            }
            (Request::Cancel, Some(Progress::Active)) => {
                self.set(id, Progress::Cancelling);
                Answer::CancelAccepted
            }
            (Request::Cancel, _) => Answer::NotCancellable,
            (Request::Result, None) => Answer::NoSuchGoal,
            (Request::Result, Some(Progress::Ended(end))) => Answer::Result(*end),
            (Request::Goal | Request::Result, Some(_)) => return,
        };
        self.network.push(Packet::Answer(id, answer));
    }

    fn running(&self) -> Vec<GoalId> {
        let running = self.server.iter().filter(|(_, it)| !matches!(it, Progress::Ended(_)));
        running.map(|(id, _)| *id).filter(|id| *id != self.stranger).collect()
    }

    fn finish(&mut self, id: GoalId) {
        let end =
            if self.server[&id] == Progress::Cancelling { End::Cancelled } else { End::Succeeded };
        self.set(id, Progress::Ended(end));
        self.network.push(Packet::Answer(id, Answer::Result(end)));
    }

    fn set(&mut self, id: GoalId, progress: Progress) {
        self.server.insert(id, progress);
        self.publish_status();
    }

    fn publish_status(&mut self) {
        self.network.push(Packet::Status(self.server.iter().map(|(id, it)| (*id, *it)).collect()));
    }

    /// The faults stop. The status topic is reliable, so its last message does arrive.
    fn heal(&mut self) {
        self.take(Step::Halt);
        self.take(Step::Reconnect);
        for round in 0..40 {
            if round == 1 {
                self.publish_status();
            }
            while !self.network.is_empty() {
                self.take(Step::Deliver(0));
            }
            for id in self.running() {
                if self.server[&id] == Progress::Cancelling {
                    self.finish(id);
                }
            }
            self.take(Step::Wait(8000));
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_goal_is_left_behind(steps in prop::collection::vec(step(), 0..80)) {
        let mut world = World::new();
        steps.into_iter().for_each(|step| world.take(step));
        world.heal();
        prop_assert_eq!(world.running(), []);
        prop_assert_eq!(world.ledger.live().count(), 0);
        prop_assert_eq!(world.without_fate, BTreeSet::new());
    }
}
