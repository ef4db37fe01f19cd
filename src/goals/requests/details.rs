//! What reasons and rules are told of requests, results and responses.

use super::{Connection, Inbox, Requests, Target, Ticket};
use crate::base::Value;
use crate::goals::{GoalId, Route};

const MAX_FIELDS: usize = 4;
/// The fields whose names have one of these come first.
const TELLING_WORDS: [&str; 5] = ["error", "code", "msg", "message", "reason"];

impl Requests {
    /// The inboxes of the runs that were halted with their place kept and have ended since, each
    /// with its node.
    pub fn ended_kept_runs(&mut self) -> impl Iterator<Item = (usize, &mut Inbox)> {
        let runs = self.runs.values_mut();
        let ended = runs.filter(|run| run.kept.is_some() && run.inbox.outcome.is_some());
        ended.map(|run| (run.node, &mut run.inbox))
    }

    /// The goals that nodes wait for, each with its node.
    pub fn pending_goals(&self) -> impl Iterator<Item = (GoalId, usize)> {
        self.runs.iter().filter_map(|(ticket, run)| match ticket {
            Ticket::Goal(id) => Some((*id, run.node)),
            Ticket::Call(_) => None,
        })
    }
}

impl Connection {
    /// The reply's own scalars, as in ` (error_code = 208 NO_VALID_PATH, error_msg = "blocked")`.
    pub fn details(&self, reply: &Value) -> String {
        if reply.unknown().is_some() {
            return String::new();
        }
        let mut fields = reply.fields();
        fields.retain(|(_, value)| {
            value.as_f64().is_some() || value.as_str().is_some_and(|text| !text.is_empty())
        });
        fields.sort_by_key(|(name, _)| !TELLING_WORDS.iter().any(|word| name.contains(word)));
        let show = |(name, value): &(&str, Value)| match self
            .reply_type
            .as_ref()
            .and_then(|of| of.code_name(name, value))
        {
            Some(code) => format!("{name} = {value} {code}"),
            None => format!("{name} = {}", value.summary()),
        };
        let shown: Vec<_> = fields.iter().take(MAX_FIELDS).map(show).collect();
        if shown.is_empty() { String::new() } else { format!(" ({})", shown.join(", ")) }
    }
}

/// The details of the result of a goal on `route`.
pub(super) fn result_details(connections: &[Connection], route: &Route, result: &Value) -> String {
    let leads_there = |connection: &&Connection| matches!(&connection.target, Target::Action(own) if own == route);
    connections
        .iter()
        .find(leads_there)
        .map(|connection| connection.details(result))
        .unwrap_or_default()
}
