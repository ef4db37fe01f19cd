//! A runner with servers and a disk that outlive it, all of which move one small step at a time.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::bench::RunnerBench;
use crate::base::{Step, Value};
use crate::goals::requests::Outgoing;
use crate::goals::served::{GoalStatus, RequestNumber, ServedNotice};
use crate::goals::{Answer, Command, End, GoalId, Progress, Request, ServerId};
use crate::run::{ClientRequest, ClientWish, Effect, JobState, QueuedMessage, RunInput, Settings};

/// How many steps of the depot a goal takes.
const WORK: u32 = 6;

struct ModelGoal {
    server: ServerId,
    what: String,
    steps_left: u32,
    end: Option<End>,
}

pub struct Depot {
    pub bench: RunnerBench,
    pub manifest: String,
    pub tree: String,
    /// As text, so that it takes the way through the file's format.
    pub disk: Option<String>,
    pub disk_hangs: bool,
    /// How many steps a save takes.
    pub disk_delay: u32,
    /// Whether a cancel comes too late, and the goal succeeds all the same.
    pub cancels_fail: bool,
    /// The `what` of each goal that has arrived, and of each that has succeeded.
    pub begun: Vec<String>,
    pub done: Vec<String>,
    pub published: Vec<String>,
    pub remarks: Vec<String>,
    pub saves: usize,
    /// The last that any process has said of each served goal, with the reason.
    pub served: BTreeMap<GoalId, (GoalStatus, String)>,
    goals: BTreeMap<GoalId, ModelGoal>,
    writing: VecDeque<(u64, String, u32)>,
    requests: VecDeque<(Command, Value)>,
    replies: VecDeque<RunInput>,
}

fn what(message: &Value) -> String {
    message.get(&[Step::field("what")]).unwrap_or_default().to_string()
}

impl Depot {
    pub fn new(manifest: &str, tree: &str) -> Self {
        let mut depot = Self {
            bench: RunnerBench::new(Settings::default()),
            manifest: manifest.into(),
            tree: tree.into(),
            disk: None,
            disk_hangs: false,
            disk_delay: 1,
            cancels_fail: false,
            begun: Vec::new(),
            done: Vec::new(),
            published: Vec::new(),
            remarks: Vec::new(),
            saves: 0,
            served: BTreeMap::new(),
            goals: BTreeMap::new(),
            writing: VecDeque::new(),
            requests: VecDeque::new(),
            replies: VecDeque::new(),
        };
        depot.restart(0);
        depot
    }

    /// Kills the runner, lets the servers work on for `downtime` steps, and starts another. What
    /// it has sent arrives, and what it was writing is lost.
    pub fn restart(&mut self, downtime: u32) {
        let record = self.bench.runner.requests().ledger.record();
        while let Some((command, goal)) = self.requests.pop_front() {
            self.serve(command, &goal);
        }
        for _ in 0..downtime {
            self.work();
        }
        self.writing.clear();
        self.replies.clear();
        self.bench.restart(Settings { goal_gap: Duration::ZERO, ..Settings::default() });
        let state: Option<JobState> =
            self.disk.as_ref().map(|text| serde_json::from_str(text).unwrap());
        self.apply(RunInput::InheritJobs(state.unwrap_or_default()));
        for address in &record.routes {
            let server = ServerId(self.bench.peer(&address.server).0);
            self.apply(RunInput::AddServer(server, address.server.clone()));
            self.publish_status(server);
        }
        self.apply(RunInput::Inherit(record));
        self.reload();
    }

    pub fn reload(&mut self) {
        self.bench.load(&self.manifest, &self.tree);
        self.carry_out();
    }

    /// The servers are restarted, and forget all goals.
    pub fn restart_servers(&mut self) {
        self.goals.clear();
    }

    pub fn apply(&mut self, input: RunInput) {
        self.bench.apply(input);
        self.carry_out();
    }

    pub fn queue(&mut self, message: Json, sent_at: Option<i64>) {
        let peer = self.bench.peer("orders");
        self.apply(RunInput::Queued(peer, QueuedMessage { message: (&message).into(), sent_at }));
    }

    /// A client's request of the action `job`.
    pub fn ask(&mut self, id: GoalId, wish: ClientWish) {
        let request = ClientRequest { number: RequestNumber(0), action: "job".into(), id, wish };
        self.apply(RunInput::Client(request));
    }

    pub fn set_emergency(&mut self, is_on: bool) {
        self.bench.publish("stop", json!({"data": is_on}));
    }

    pub fn key(&self, key: &str) -> Json {
        let blackboard = self.bench.runner.program().unwrap().tree.blackboard();
        blackboard.value(blackboard.root_slot(key).unwrap()).to_json()
    }

    pub fn live_goals(&self) -> Vec<&str> {
        self.goals.values().filter(|goal| goal.end.is_none()).map(|goal| &*goal.what).collect()
    }

    /// 10 ms, in which one request, one reply and one tick happen.
    pub fn step(&mut self) {
        self.bench.now.wall += Duration::from_millis(10);
        self.bench.now.tree += Duration::from_millis(10);
        self.work();
        if let Some((command, goal)) = self.requests.pop_front() {
            self.serve(command, &goal);
        }
        if let Some(reply) = self.replies.pop_front() {
            self.apply(reply);
        }
        self.write();
        self.apply(RunInput::Tick);
    }

    pub fn run(&mut self, steps: usize) {
        for _ in 0..steps {
            self.step();
        }
    }

    #[track_caller]
    pub fn run_until(&mut self, holds: impl Fn(&Self) -> bool) {
        for _ in 0..3000 {
            if holds(self) {
                return;
            }
            self.step();
        }
        panic!(
            "stuck with {:?} begun and {:?} done: {:?}",
            self.begun, self.done, self.bench.states
        );
    }

    /// The file is replaced a step before the runner hears of it.
    fn write(&mut self) {
        let Some((number, text, steps)) = self.writing.front_mut().filter(|_| !self.disk_hangs)
        else {
            return;
        };
        *steps += 1;
        if *steps == self.disk_delay {
            self.disk = Some(text.clone());
        } else if *steps > self.disk_delay {
            let saved = RunInput::Saved(*number);
            self.writing.drain(..self.writing.len().max(2) - 1);
            self.apply(saved);
        }
    }

    fn carry_out(&mut self) {
        for effect in std::mem::take(&mut self.bench.effects) {
            match effect {
                Effect::Send(Outgoing::Action(command, goal)) => {
                    self.requests.push_back((command, goal))
                }
                Effect::Send(Outgoing::Publish { message, .. }) => {
                    self.published.push(what(&message))
                }
                Effect::Save(number, state) => {
                    self.saves += 1;
                    self.writing.push_back((number, serde_json::to_string(&state).unwrap(), 0));
                }
                Effect::Served(ServedNotice::News(news)) => {
                    self.served.insert(news.id, (news.status, news.reason));
                }
                Effect::Log(line) => self.remarks.push(line.text),
                _ => {}
            }
        }
    }

    fn serve(&mut self, Command { request, goal: id, server }: Command, message: &Value) {
        let known = self.goals.get_mut(&id).filter(|goal| goal.server == server);
        let answer = match (request, known) {
            (Request::Goal, _) => {
                let what = what(message);
                let steps_left = if what == "brake" { u32::MAX } else { WORK };
                self.begun.push(what.clone());
                self.goals.insert(id, ModelGoal { server, what, steps_left, end: None });
                self.publish_status(server);
                Answer::Accepted
            }
            (_, None) => Answer::NoSuchGoal,
            (Request::Cancel, Some(ModelGoal { end: Some(_), .. })) => Answer::NotCancellable,
            (Request::Cancel, Some(goal)) => {
                if !self.cancels_fail || goal.what == "brake" {
                    self.end(id, End::Cancelled);
                }
                Answer::CancelAccepted
            }
            (Request::Result, Some(ModelGoal { end: Some(_), .. })) => return self.give_result(id),
            (Request::Result, Some(_)) => return,
        };
        self.replies.push_back(RunInput::Answer(server, id, answer, None));
    }

    fn work(&mut self) {
        let mut finished = Vec::new();
        for (id, goal) in self.goals.iter_mut().filter(|(_, goal)| goal.end.is_none()) {
            goal.steps_left -= 1;
            finished.extend((goal.steps_left == 0).then_some(*id));
        }
        for id in finished {
            let what = self.goals[&id].what.clone();
            if what == "jam" {
                self.end(id, End::Aborted);
            } else {
                self.done.push(what);
                self.end(id, End::Succeeded);
            }
        }
    }

    fn end(&mut self, id: GoalId, end: End) {
        self.goals.get_mut(&id).unwrap().end = Some(end);
        self.publish_status(self.goals[&id].server);
        self.give_result(id);
    }

    fn give_result(&mut self, id: GoalId) {
        let ModelGoal { server, what, end: Some(end), .. } = &self.goals[&id] else { return };
        let result = Value::from(&json!({"did": what}));
        self.replies.push_back(RunInput::Answer(*server, id, Answer::Result(*end), Some(result)));
    }

    fn publish_status(&mut self, server: ServerId) {
        let goals = self.goals.iter().filter(|(_, goal)| goal.server == server);
        let listed =
            goals.map(|(id, goal)| (*id, goal.end.map_or(Progress::Active, Progress::Ended)));
        self.replies.push_back(RunInput::Status(server, 0, listed.collect()));
    }
}
