//! A runner whose driver is the test.

use std::cell::Cell;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::base::{Diagnostics, Source, State, Time};
use crate::goals::requests::Outgoing;
use crate::goals::{Answer, End, Event, GoalId, PeerId, Prefix, Request, ServerId};
use crate::manifest::Manifest;
use crate::run::{Effect, Now, Peer, PeerRole, Program, RunInput, RunState, Runner, Settings};
use crate::tree::{LoadOptions, Registry};

pub const NODES: &str = "
    topics: {stop: {type: a/Flag}}
    conditions: {IsEmergency: {when: stop.data}}
    actions: {Drive: {server: drive, type: a/Go}, Brake: {server: brake, type: a/Go}}";
pub const LADDER: &str = "<ReactiveFallback>
    <ReactiveSequence><IsEmergency/><Brake/></ReactiveSequence><Drive/></ReactiveFallback>";

thread_local! {
    /// Those of this test. Keyframes are too slow to make for all inputs of a long one.
    static INPUTS: Cell<u32> = const { Cell::new(0) };
}

pub struct RunnerBench {
    pub runner: Runner,
    pub now: Now,
    /// Every state that has been announced.
    pub states: Vec<(RunState, String)>,
    pub exit: Option<bool>,
    /// Those of the last input.
    pub effects: Vec<Effect>,
    names: IndexSet<String>,
    goals: Vec<(ServerId, GoalId)>,
}

impl RunnerBench {
    pub fn new(settings: Settings) -> Self {
        let now = Now { ros: Some(0), ..Now::default() };
        Self {
            runner: Runner::new(settings, Prefix::random(), now),
            now,
            states: Vec::new(),
            exit: None,
            effects: Vec::new(),
            names: IndexSet::new(),
            goals: Vec::new(),
        }
    }

    /// The ladder, with its drive accepted.
    pub fn driving(settings: Settings) -> Self {
        let mut bench = Self::new(settings);
        bench.load(NODES, LADDER);
        assert_eq!(bench.tick(), ["goal drive"]);
        bench.answer("drive", Answer::Accepted);
        bench
    }

    /// Puts a new process in this one's place. The peers keep their numbers.
    pub fn restart(&mut self, settings: Settings) {
        *self = Self { names: std::mem::take(&mut self.names), ..Self::new(settings) };
    }

    pub fn peer(&mut self, name: &str) -> PeerId {
        PeerId(self.names.insert_full(name.to_owned()).0)
    }

    /// Swaps to a tree whose servers are all there.
    pub fn load(&mut self, manifest: &str, body: &str) -> Vec<String> {
        let mut found = Diagnostics::default();
        let manifest =
            Manifest::from_sources([Source::from_text("nodes.yaml", manifest)], None, &mut found);
        let xml =
            format!(r#"<root BTCPP_format="4"><BehaviorTree ID="T">{body}</BehaviorTree></root>"#);
        let source = Source::from_text("tree.xml", xml).unwrap();
        let options = LoadOptions::default();
        let program =
            Program::load(&source, &manifest, Registry::new(), options, |_, _, _| {}, &mut found);
        let mut program =
            program.filter(|_| !found.has_errors()).unwrap_or_else(|| panic!("{found}"));
        self.connect(&mut program);
        self.apply(RunInput::Load(Box::new(program)))
    }

    /// Connects a program to servers that are all there.
    pub fn connect(&mut self, program: &mut Program) {
        let connected = program.connect(|role, endpoint| {
            let peer =
                Peer { number: self.peer(&endpoint.name).0, name: endpoint.name.as_str().into() };
            if role == PeerRole::Action {
                self.apply(RunInput::AddServer(ServerId(peer.number), Arc::clone(&peer.name)));
                self.apply(RunInput::Server(ServerId(peer.number), Event::Ready));
            }
            Ok::<_, Infallible>(peer)
        });
        connected.unwrap();
    }

    /// Goes on as a replay would from here, so that every test also tests the lists of state.
    fn pass_through_a_keyframe(&mut self) {
        let bytes = postcard::to_stdvec(&self.runner.save_state().unwrap()).unwrap();
        let programs = self.runner.programs().map(|(place, program)| {
            (place.clone(), program.recipe.make(&Registry::new()).unwrap())
        });
        let state = postcard::from_bytes(&bytes).unwrap();
        self.runner = Runner::restored(programs.collect(), &state).unwrap();
    }

    /// Gives the goals, cancels and messages that leave, such as `cancel drive`.
    pub fn apply(&mut self, input: RunInput) -> Vec<String> {
        self.effects.clear();
        let inputs = INPUTS.replace(INPUTS.get() + 1);
        if inputs.is_multiple_of(if inputs < 150 { 3 } else { 499 }) {
            self.pass_through_a_keyframe();
        }
        self.runner.apply(self.now, input, &mut self.effects);
        let mut sent = Vec::new();
        for effect in &self.effects {
            match effect {
                Effect::Send(Outgoing::Action(command, _)) if command.request == Request::Goal => {
                    self.goals.push((command.server, command.goal));
                    sent.push(format!("goal {}", self.names[command.server.0]));
                }
                Effect::Send(Outgoing::Action(command, _))
                    if command.request == Request::Cancel =>
                {
                    sent.push(format!("cancel {}", self.names[command.server.0]));
                }
                Effect::Send(Outgoing::Publish { publisher, .. }) => {
                    sent.push(format!("publish {}", self.names[publisher.0]));
                }
                Effect::State(state, reason) => self.states.push((*state, reason.clone())),
                Effect::Exit { success } => self.exit = Some(*success),
                _ => {}
            }
        }
        sent
    }

    pub fn tick(&mut self) -> Vec<String> {
        self.apply(RunInput::Tick)
    }

    /// Lets time pass, and ticks.
    pub fn after(&mut self, seconds: f64) -> Vec<String> {
        self.now.wall += Duration::from_secs_f64(seconds);
        self.now.tree += Duration::from_secs_f64(seconds);
        let mut sent = Vec::new();
        if self.runner.next_deadline().is_some_and(|due: Time| due <= self.now.wall) {
            sent = self.apply(RunInput::Advance);
        }
        sent.extend(self.tick());
        sent
    }

    pub fn publish(&mut self, topic: &str, message: Json) {
        let peer = self.peer(topic);
        assert!(self.apply(RunInput::Message(peer, (&message).into())).is_empty());
    }

    /// A reply about the latest goal on a server.
    pub fn answer(&mut self, server: &str, answer: Answer) {
        let server = ServerId(self.peer(server).0);
        let (_, goal) = *self.goals.iter().rfind(|(other, _)| *other == server).unwrap();
        assert!(self.apply(RunInput::Answer(server, goal, answer, None)).is_empty());
    }

    pub fn end(&mut self, server: &str, end: End) {
        self.answer(server, Answer::Result(end));
    }

    pub fn state(&self) -> RunState {
        self.states.last().map_or(RunState::Idle, |(state, _)| *state)
    }

    pub fn reason(&self) -> &str {
        self.states.last().map_or("", |(_, reason)| reason)
    }
}
