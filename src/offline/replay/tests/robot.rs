//! A recorded runner whose driver is the test, with servers that accept and cancel at once.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::base::value::{FormKind, MessageForm, StoredMessage};
use crate::base::{Diagnostics, Source, Value};
use crate::goals::requests::Outgoing;
use crate::goals::{Answer, Command, End, Event, PeerId, Prefix, Progress, Request, ServerId};
use crate::manifest::Manifest;
use crate::offline::replay::Timeline;
use crate::offline::replay::watched::WatchedRunner;
use crate::report::record::{RecordSettings, RecordedRun, Recorder, Scribe};
use crate::run::{Effect, Now, Peer, PeerRole, Program, RunInput, Runner, Settings};
use crate::tree::{LoadOptions, Registry};

pub const NODES: &str = "
    parameters: {low: {default: 0.2}}
    topics: {battery: {type: a/Battery}}
    conditions: {IsLow: {when: battery.level < low}}
    actions:
      Drive: {server: drive, type: a/Go}
      Dock: {server: dock, type: a/Go, ports: {bay: 3}, goal: {bay: '{bay}'}}";
pub const LADDER: &str = "<ReactiveFallback>
    <ReactiveSequence name='charge'><IsLow/><Dock/></ReactiveSequence><Drive/></ReactiveFallback>";

const PERIOD: Duration = Duration::from_millis(10);
const DATE: i64 = 1_773_457_927_000_000_000;

pub fn document(body: &str) -> String {
    format!(r#"<root BTCPP_format="4"><BehaviorTree ID="T">{body}</BehaviorTree></root>"#)
}

/// A message of 20,000 bytes that differ from frame to frame.
pub fn camera(number: i64) -> Value {
    let form = |type_name: &str, kind| Arc::new(MessageForm { type_name: type_name.into(), kind });
    let pixels: Vec<_> =
        (0..20_000).map(|index: i64| Value::Int(index * index * number % 251)).collect();
    let data = StoredMessage::value(form("uint8[]", FormKind::List), pixels);
    let names = ["number", "name", "data"].map(Arc::from).into();
    let fields = FormKind::Fields { names, is_partial: false };
    StoredMessage::value(form("a/msg/Image", fields), [number.into(), "front".into(), data])
}

pub struct TestRobot {
    pub watched: WatchedRunner,
    pub registry: Registry,
    pub now: Now,
    pub folder: TempDir,
    names: IndexSet<String>,
    last_goal: Option<Command>,
}

impl TestRobot {
    pub fn new() -> Self {
        Self::with_limit(u64::MAX / 2)
    }

    pub fn with_limit(max_bytes: u64) -> Self {
        let now = Now { ros: Some(DATE), ..Now::default() };
        let folder = TempDir::new().unwrap();
        let runner = Runner::new(Settings::default(), Prefix::random(), now);
        let mut robot = Self {
            watched: WatchedRunner::new(runner, Scribe::default(), 0),
            registry: Registry::new(),
            now,
            folder,
            names: IndexSet::new(),
            last_goal: None,
        };
        robot.record_afresh(max_bytes);
        robot
    }

    /// Forgets what has been recorded, so that the record begins here.
    pub fn record_afresh(&mut self, max_bytes: u64) {
        let folder = self.folder.path().join("records");
        let WatchedRunner { runner, recorder, scribe, tick, .. } = &mut self.watched;
        if let Some(old) = recorder.take() {
            old.close();
            std::fs::remove_dir_all(&folder).unwrap();
        }
        let settings = RecordSettings {
            folder,
            max_bytes,
            node: "/robot".into(),
            run: "run".into(),
            is_live: false,
        };
        let new = recorder.insert(Recorder::start(settings, DATE, runner).unwrap());
        new.resume_from(scribe, *tick, runner);
    }

    /// Drives for a second, and then docks for one.
    pub fn low_battery() -> Self {
        let mut robot = Self::new();
        robot.apply(RunInput::Parameters(vec![("low".into(), 0.2.into())]));
        robot.load(NODES, LADDER);
        for level in [0.8, 0.15] {
            robot.publish("battery", json!({"level": level}));
            robot.pass(1.0);
        }
        robot
    }

    pub fn load(&mut self, nodes: &str, body: &str) {
        let mut found = Diagnostics::default();
        let manifest =
            Manifest::from_sources([Source::from_text("nodes.yaml", nodes)], None, &mut found);
        let source = Source::from_text("tree.xml", document(body)).unwrap();
        let registry = self.registry.clone();
        let program = Program::load(
            &source,
            &manifest,
            registry,
            LoadOptions::default(),
            |_, _, _| {},
            &mut found,
        );
        let mut program =
            program.filter(|_| !found.has_errors()).unwrap_or_else(|| panic!("{found}"));
        let connected = program.connect(|role, endpoint| {
            let number = self.names.insert_full(endpoint.name.clone()).0;
            let name = Arc::from(format!("/{}", endpoint.name));
            if role == PeerRole::Action {
                self.apply(RunInput::AddServer(ServerId(number), Arc::clone(&name)));
                self.apply(RunInput::Server(ServerId(number), Event::Ready));
            }
            Ok::<_, Infallible>(Peer { number, name })
        });
        connected.unwrap();
        self.apply(RunInput::Load(Box::new(program)));
    }

    pub fn apply(&mut self, input: RunInput) {
        self.watched.apply(self.now, input);
        let commands = self.watched.effects.iter().filter_map(|effect| match effect {
            Effect::Send(Outgoing::Action(command, _)) => Some(*command),
            _ => None,
        });
        for command in commands.collect::<Vec<_>>() {
            let answer = match command.request {
                Request::Goal => Answer::Accepted,
                Request::Cancel => Answer::Result(End::Cancelled),
                Request::Result => continue,
            };
            if answer == Answer::Accepted {
                self.last_goal = Some(command);
            }
            self.apply(RunInput::Answer(command.server, command.goal, answer, None));
        }
    }

    pub fn apply_message(&mut self, topic: &str, message: Value) {
        let peer = PeerId(self.names.get_index_of(topic).unwrap());
        self.apply(RunInput::Message(peer, message));
    }

    pub fn publish(&mut self, topic: &str, message: Json) {
        self.apply_message(topic, (&message).into());
    }

    /// Has the status topic of its server list the last goal as running.
    pub fn list_last_goal(&mut self) {
        let Command { server, goal, .. } = self.last_goal.unwrap();
        self.apply(RunInput::Status(server, 1, vec![(goal, Progress::Active)]));
    }

    pub fn end_last_goal(&mut self, end: End) {
        let Command { server, goal, .. } = self.last_goal.unwrap();
        self.apply(RunInput::Answer(server, goal, Answer::Result(end), None));
    }

    /// Ticks, and lets a period pass after each tick.
    pub fn pass(&mut self, seconds: f64) {
        for _ in 0..(seconds / PERIOD.as_secs_f64()).round() as u64 {
            self.apply(RunInput::Tick);
            let wall = self.now.wall + PERIOD;
            self.now = Now { wall, tree: wall, ros: Some(DATE + wall.0) };
        }
    }

    pub fn finish(mut self) -> (Timeline, TempDir) {
        assert_eq!(self.watched.recorder.take().unwrap().close(), None);
        let run = RecordedRun::all_in(self.folder.path()).unwrap().remove(0);
        (Timeline::new(run, self.registry), self.folder)
    }
}
