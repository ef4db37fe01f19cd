//! A runner with clients, which hold it to the action protocol.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value as Json;

use super::bench::RunnerBench;
use crate::base::{Diagnostics, ErrorText, Source};
use crate::goals::requests::Outgoing;
use crate::goals::served::{ClientReply, GoalStatus, GoalTree, RequestNumber, ServedNotice};
use crate::goals::{Answer, End, GoalId, Request, ServerId};
use crate::manifest::Manifest;
use crate::run::{ClientRequest, ClientWish, Effect, ProgramFiles, RunInput, Settings};
use crate::tree::{LoadOptions, Registry};

const NODES: &str = "
topics: {stop: {type: a/Flag}}
conditions: {IsEmergency: {when: stop.data}}
actions:
  Go: {server: go, type: a/Go, ports: {to: null}, goal: {to: '{to}'}}
  Brake: {server: brake, type: a/Go, goal: {to: brake}}";

pub struct Clients {
    pub bench: RunnerBench,
    pub files: ProgramFiles,
    /// The `to` of each goal that the tree has sent.
    pub sent: Vec<String>,
    /// Those that have not ended, each with whether it is being cancelled.
    pub live: Vec<(ServerId, GoalId, bool)>,
    pub feedback: Vec<Json>,
    pub statuses: BTreeMap<GoalId, GoalStatus>,
    pub reasons: BTreeMap<GoalId, String>,
    pub wanted_trees: Vec<GoalTree>,
    pub replies: BTreeMap<u64, ClientReply>,
    pub requests: u64,
    /// The request for each accepted goal's result.
    asked: BTreeMap<GoalId, u64>,
}

impl Clients {
    /// `entries` are those of `serve`, and `trees` the elements of a file.
    pub fn new(entries: &str, trees: &str) -> Self {
        Self::with_options(entries, trees, LoadOptions::default())
    }

    pub fn with_options(entries: &str, trees: &str, options: LoadOptions) -> Self {
        let mut found = Diagnostics::default();
        let source = Source::from_text("nodes.yaml", format!("{NODES}\nserve: {entries}"));
        let manifest = Manifest::from_sources([source], None, &mut found);
        assert!(!found.has_errors(), "{found}");
        let xml = format!(r#"<root BTCPP_format="4">{trees}</root>"#);
        let main = Some(Source::from_text("tree.xml", xml).unwrap());
        let mut clients = Self {
            bench: RunnerBench::new(Settings { goal_gap: Duration::ZERO, ..Settings::default() }),
            files: ProgramFiles { manifest, registry: Registry::new(), options, main },
            sent: Vec::new(),
            live: Vec::new(),
            feedback: Vec::new(),
            statuses: BTreeMap::new(),
            reasons: BTreeMap::new(),
            wanted_trees: Vec::new(),
            replies: BTreeMap::new(),
            requests: 0,
            asked: BTreeMap::new(),
        };
        clients.reload();
        clients.set_emergency(false);
        clients
    }

    pub fn reload(&mut self) {
        let mut found = Diagnostics::default();
        let program = self.files.load_main(|_, _, _| {}, &mut found);
        let mut program =
            program.filter(|_| !found.has_errors()).unwrap_or_else(|| panic!("{found}"));
        self.bench.connect(&mut program);
        self.step(RunInput::Load(Box::new(program)));
    }

    /// Loads the trees that the runner has asked for.
    pub fn load_trees(&mut self) {
        for tree in std::mem::take(&mut self.wanted_trees) {
            let mut found = Diagnostics::default();
            let program = self.files.load_for_goals(&tree, |_, _, _| {}, &mut found);
            let mut loaded =
                program.filter(|_| !found.has_errors()).map(Box::new).ok_or(ErrorText::of(found));
            if let Ok(program) = &mut loaded {
                self.bench.connect(program);
            }
            self.step(RunInput::TreePrepared(tree, loaded));
        }
    }

    /// Applies an input, and ticks twice.
    pub fn step(&mut self, input: RunInput) {
        self.apply(input);
        self.apply(RunInput::Tick);
        self.apply(RunInput::Tick);
    }

    pub fn wait(&mut self, seconds: f64) {
        self.bench.now.wall += Duration::from_secs_f64(seconds);
        self.bench.now.tree += Duration::from_secs_f64(seconds);
        self.bench.now.ros = Some(self.bench.now.wall.0);
        self.step(RunInput::Advance);
    }

    pub fn set_emergency(&mut self, is_on: bool) {
        let peer = self.bench.peer("stop");
        self.step(RunInput::Message(peer, (&serde_json::json!({"data": is_on})).into()));
    }

    /// Makes a request of the action `job`, and gives its reply if that has come.
    pub fn ask(&mut self, id: GoalId, wish: ClientWish) -> Option<ClientReply> {
        self.requests += 1;
        let number = RequestNumber(self.requests);
        self.step(RunInput::Client(ClientRequest { number, action: "job".into(), id, wish }));
        self.replies.get(&number.0).cloned()
    }

    /// Sends a goal and, if that is accepted, asks for its result.
    pub fn send(&mut self, goal: Json) -> GoalId {
        let id = GoalId(u128::from(self.requests + 1).to_be_bytes());
        match self.ask(id, ClientWish::Goal((&goal).into())) {
            Some(ClientReply::Accepted { .. }) => {
                self.ask(id, ClientWish::Result);
                self.asked.insert(id, self.requests);
            }
            reply => assert_eq!(reply, Some(ClientReply::Rejected)),
        }
        id
    }

    pub fn cancel(&mut self, id: GoalId) -> ClientReply {
        self.ask(id, ClientWish::Cancel(0)).expect("a cancel is answered at once")
    }

    pub fn status(&self, id: GoalId) -> GoalStatus {
        self.statuses.get(&id).copied().unwrap_or(GoalStatus::Rejected)
    }

    pub fn result(&self, id: GoalId) -> Option<Json> {
        match self.replies.get(self.asked.get(&id)?)? {
            ClientReply::Result(status, result) => {
                assert_eq!(*status, self.status(id));
                Some(result.to_json())
            }
            other => panic!("{other:?}"),
        }
    }

    /// Ends the oldest goal that the tree has sent.
    pub fn end(&mut self, end: End) {
        let (server, goal, _) = self.live.remove(0);
        self.step(RunInput::Answer(server, goal, Answer::Result(end), None));
    }

    /// Ends the goals that the tree has cancelled.
    pub fn confirm_cancels(&mut self) {
        for (server, goal, _) in self.live.extract_if(.., |live| live.2).collect::<Vec<_>>() {
            self.step(RunInput::Answer(server, goal, Answer::Result(End::Cancelled), None));
        }
    }

    pub fn apply(&mut self, input: RunInput) {
        self.bench.apply(input);
        let mut answers = Vec::new();
        for effect in std::mem::take(&mut self.bench.effects) {
            match effect {
                Effect::Send(Outgoing::Action(command, goal))
                    if command.request == Request::Goal =>
                {
                    let to = goal.to_json()["to"].clone();
                    self.sent.push(to.as_str().map_or(to.to_string(), str::to_owned));
                    self.live.push((command.server, command.goal, false));
                    answers.push(RunInput::Answer(
                        command.server,
                        command.goal,
                        Answer::Accepted,
                        None,
                    ));
                }
                Effect::Send(Outgoing::Action(command, _))
                    if command.request == Request::Cancel =>
                {
                    for (_, goal, is_cancelled) in &mut self.live {
                        *is_cancelled |= *goal == command.goal;
                    }
                }
                Effect::PrepareTree(tree) => self.wanted_trees.push(tree),
                Effect::Served(notice) => self.hear(notice),
                _ => {}
            }
        }
        for answer in answers {
            self.apply(answer);
        }
    }

    fn hear(&mut self, notice: ServedNotice) {
        use GoalStatus::{Aborted, Accepted, Canceled, Canceling, Executing, Succeeded};
        match notice {
            ServedNotice::Reply(number, reply) => {
                assert!(self.replies.insert(number.0, reply).is_none(), "a second reply");
            }
            ServedNotice::Status(_, goals) => {
                assert!(!goals.is_empty());
                for goal in goals {
                    let before = self.statuses.insert(goal.id, goal.status);
                    let is_legal = matches!(
                        (before, goal.status),
                        (None | Some(Accepted), Accepted | Executing | Canceling)
                            | (Some(Executing), Canceling | Succeeded | Aborted)
                            | (Some(Canceling), Canceled | Succeeded | Aborted)
                    );
                    assert!(
                        is_legal || before == Some(goal.status),
                        "{before:?} to {}",
                        goal.status
                    );
                }
            }
            ServedNotice::Feedback(_, _, feedback) => self.feedback.push(feedback.to_json()),
            ServedNotice::News(news) => drop(self.reasons.insert(news.id, news.reason)),
        }
    }
}
