//! Models of the clients of served actions: a scenario's `goals` and `cancel`, and what comes back.

use std::sync::Arc;

use crate::base::yaml::YamlNode;
use crate::base::{Diagnostic, Span, Value};
use crate::goals::GoalId;
use crate::goals::served::{GoalStatus, RequestNumber, ServedNews, ServedNotice};
use crate::manifest::ServedAction;
use crate::offline::remote::message;
use crate::offline::scenario::{Changes, one_or_more};
use crate::run::{ClientRequest, ClientWish, Program, RunInput};

/// How many feedback messages of one goal are kept for a step to ask about.
const MAX_FEEDBACK: usize = 1000;

/// A goal, as its client knows it.
pub(in crate::offline) struct ClientGoal {
    /// The latest news of it.
    pub news: ServedNews,
    /// Since a step last asked about its action, and at least the latest.
    pub feedback: Vec<Value>,
    /// Whether it had ended when a step last asked about its action.
    pub is_settled: bool,
}

#[derive(Default)]
pub(in crate::offline) struct ModelClients {
    /// The actions that the main tree serves.
    actions: Vec<Arc<ServedAction>>,
    /// In the order of their arrival.
    goals: Vec<ClientGoal>,
    /// What has been heard in this tick, each with the number of its goal, from 1.
    pub news: Vec<(usize, ServedNews)>,
    requests: u64,
}

impl ModelClients {
    pub(super) fn of(program: &Program) -> Self {
        Self { actions: program.wiring.served.actions.clone(), ..Self::default() }
    }

    /// The action that has this name as an entry or in ROS.
    pub fn action(&self, name: &str, span: &Span) -> Result<&ServedAction, Diagnostic> {
        let name = name.trim();
        let named =
            self.actions.iter().find(|served| served.name == name || *served.offer.action == *name);
        named.map(|served| &**served).ok_or_else(|| {
            Diagnostic::error(format!("the tree does not serve `{name:.60}`"))
                .at(span)
                .with_help(
                    "use an entry of a manifest's `serve` that has a `Serve` node or a `tree`",
                )
                .suggest(name, self.actions.iter().map(|served| &served.name))
        })
    }

    /// The cancels and then the goals of a step, each with its action.
    pub(super) fn wishes(
        &self,
        changes: &Changes,
    ) -> Vec<Result<(Arc<str>, ClientWish), Diagnostic>> {
        let cancel = |name: &YamlNode| {
            let served = self.action(name.text()?, &name.span)?;
            Ok((Arc::clone(&served.offer.action), ClientWish::Cancel(0)))
        };
        let goals = changes.goals.iter().flat_map(|entry| {
            one_or_more(&entry.value).iter().map(|goal| {
                let served = self.action(&entry.key, &entry.key_span)?;
                goal.entries()
                    .map_err(|why| why.with_help("give the goal's fields: {order: 3}"))?;
                let goal = message(Some(goal), served.goal_type.as_ref())?.unwrap_or_default();
                Ok((Arc::clone(&served.offer.action), ClientWish::Goal(goal)))
            })
        });
        changes.cancels.iter().map(cancel).chain(goals).collect()
    }

    /// A cancel is for all goals of its action.
    pub(super) fn request(&mut self, action: Arc<str>, wish: ClientWish) -> RunInput {
        self.requests += 1;
        let id = match wish {
            ClientWish::Goal(_) => GoalId(u128::from(self.requests).to_be_bytes()),
            _ => GoalId::default(),
        };
        RunInput::Client(ClientRequest { number: RequestNumber(self.requests), action, id, wish })
    }

    pub(super) fn hear(&mut self, notice: ServedNotice) {
        match notice {
            ServedNotice::News(news) => {
                let known = self.goals.iter().rposition(|goal| goal.news.id == news.id);
                let index = known.unwrap_or(self.goals.len());
                self.news.push((index + 1, news.clone()));
                match self.goals.get_mut(index) {
                    Some(goal) => goal.news = news,
                    None => self.goals.push(ClientGoal {
                        news,
                        feedback: Vec::new(),
                        is_settled: false,
                    }),
                }
            }
            ServedNotice::Feedback(_, id, feedback) => {
                let Some(goal) = self.goals.iter_mut().rfind(|goal| goal.news.id == id) else {
                    return;
                };
                if goal.feedback.len() >= MAX_FEEDBACK {
                    goal.feedback.remove(0);
                }
                if goal.feedback.last() != Some(&feedback) {
                    goal.feedback.push(feedback);
                }
            }
            ServedNotice::Reply(..) | ServedNotice::Status(..) => {}
        }
    }

    pub fn goals_of(&self, served: &ServedAction) -> Vec<&ClientGoal> {
        self.goals.iter().filter(|goal| goal.news.action == served.offer.action).collect()
    }

    /// Begins afresh for an action that a step has asked about.
    pub fn settle(&mut self, action: &str) {
        for goal in self.goals.iter_mut().filter(|goal| *goal.news.action == *action) {
            goal.is_settled = !goal.news.status.is_live();
            goal.feedback.drain(..goal.feedback.len().saturating_sub(1));
        }
    }

    /// This tick's lines of a trace, about the goals that are live or about those that have ended.
    pub fn lines(&self, is_live: bool) -> impl Iterator<Item = String> {
        let news = self.news.iter().filter(move |(_, news)| news.status.is_live() == is_live);
        news.map(|(number, news)| {
            let mut line = format!("{}: goal {number} {}", news.action, news.status);
            let message =
                if news.status == GoalStatus::Executing { &news.goal } else { &news.result };
            if !message.is_empty() {
                line += &format!(" {}", message.summary());
            }
            if !news.reason.is_empty() {
                line += &format!(" ({})", news.reason);
            }
            line
        })
    }
}
