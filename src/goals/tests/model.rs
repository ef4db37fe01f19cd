//! An action server as rclpy's behaves, which knows what really runs.

use std::collections::BTreeMap;

use crate::goals::{Answer, End, GoalId, Progress, Request, ServerId};

/// What a server says, with the number of the request that it answers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Word {
    Reply(u32, GoalId, Answer),
    Status(Vec<(GoalId, Progress)>),
}

#[derive(Clone, Debug, Hash)]
struct ModelGoal {
    progress: Progress,
    /// It commands the robot until its result is out, whatever the status says.
    is_running: bool,
    result_requests: Vec<u32>,
}

#[derive(Clone, Debug, Hash)]
pub(super) struct ModelServer {
    /// Two models may share one.
    pub name: ServerId,
    pub rejections: u8,
    pub refusals: u8,
    goals: BTreeMap<GoalId, ModelGoal>,
}

impl ModelServer {
    pub fn new(name: ServerId) -> Self {
        Self { name, rejections: 0, refusals: 0, goals: BTreeMap::new() }
    }

    pub fn running(&self) -> impl Iterator<Item = (GoalId, Progress)> {
        let running = self.goals.iter().filter(|(_, goal)| goal.is_running);
        running.map(|(id, goal)| (*id, goal.progress))
    }

    /// A server that has had no goal publishes none.
    pub fn status(&self) -> Option<Word> {
        let listed = self.goals.iter().map(|(id, goal)| (*id, goal.progress));
        (!self.goals.is_empty()).then(|| Word::Status(listed.collect()))
    }

    pub fn take(&mut self, number: u32, request: Request, id: GoalId) -> Vec<Word> {
        let before = self.status();
        let answer = match (request, self.goals.get_mut(&id)) {
            (Request::Goal, _) if self.rejections > 0 => {
                self.rejections -= 1;
                Answer::Rejected
            }
            (Request::Goal, known) => {
                assert!(known.is_none(), "a goal was sent twice");
                let progress = Progress::Active;
                self.goals
                    .insert(id, ModelGoal { progress, is_running: true, result_requests: vec![] });
                Answer::Accepted
            }
            (_, None) => Answer::NoSuchGoal,
            (Request::Cancel, Some(goal)) if goal.progress != Progress::Active => {
                Answer::NotCancellable
            }
            (Request::Cancel, Some(_)) if self.refusals > 0 => {
                self.refusals -= 1;
                Answer::CancelRefused
            }
            (Request::Cancel, Some(goal)) => {
                goal.progress = Progress::Cancelling;
                Answer::CancelAccepted
            }
            (Request::Result, Some(goal)) => match goal.progress {
                Progress::Ended(end) if !goal.is_running => Answer::Result(end),
                _ => {
                    goal.result_requests.push(number);
                    return Vec::new();
                }
            },
        };
        let status = self.status().filter(|status| Some(status) != before.as_ref());
        status.into_iter().chain([Word::Reply(number, id, answer)]).collect()
    }

    /// Takes a running goal one step on: first the status shows its end, and then it stops.
    pub fn work(&mut self, id: GoalId, end: End) -> Vec<Word> {
        let Some(goal) = self.goals.get_mut(&id) else { return Vec::new() };
        goal.progress = match goal.progress {
            Progress::Active => Progress::Ended(end),
            Progress::Cancelling => Progress::Ended(End::Cancelled),
            Progress::Ended(end) => {
                goal.is_running = false;
                let reply = |number| Word::Reply(number, id, Answer::Result(end));
                return goal.result_requests.drain(..).map(reply).collect();
            }
        };
        self.status().into_iter().collect()
    }
}
