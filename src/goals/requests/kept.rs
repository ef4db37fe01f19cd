//! The runs of nodes that were halted with their place kept.
//!
//! Such a run's goal is cancelled as ever, but its inbox stays, and gets one of three ends: the
//! goal's own, [`RequestFailure::Stopped`] or [`RequestFailure::Untold`]. A node has at most one.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Inbox, PendingRequest, Requests, Target, Ticket};
use crate::base::value::Exact;
use crate::base::{State, StateVisitor, Time};
use crate::goals::{Fate, GoalId, News, RequestFailure};

/// How often a goal that goes on in spite of its cancel is looked at again.
const RECHECK: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
pub(super) struct Kept {
    /// Its node runs again, and waits until then to hear what became of it.
    patience: Option<Time>,
    /// It comes from a saved state, so an abort may have come before any cancel.
    is_recalled: bool,
}

/// How a run stands, in words that mean the same to another tree or process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub(crate) enum StepRecord {
    /// Its goal may have left.
    Started {
        goal: GoalId,
        server: Arc<str>,
    },
    Succeeded {
        reply: Exact,
    },
    Failed {
        reason: String,
        reply: Exact,
    },
    Stopped,
    Untold,
}

impl Kept {
    /// What the ledger's news means for the run, if it is an end.
    pub fn outcome(self, news: &News) -> Option<Result<(), RequestFailure>> {
        use RequestFailure::{Aborted, Cancelled, Rejected, Stopped, Unsendable, Untold};
        Some(match news {
            News::Outcome(Ok(())) => Ok(()),
            News::Outcome(Err(Aborted)) if self.is_recalled => Err(Aborted),
            News::Outcome(Err(Aborted | Cancelled | Rejected | Unsendable(_))) => Err(Stopped),
            News::Outcome(Err(_)) => Err(Untold),
            News::Ended(Fate::NotSent, _) => Err(Stopped),
            _ => return None,
        })
    }
}

impl State for Kept {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.option(&mut self.patience, Time::default, StateVisitor::deadline);
        visitor.field(&mut self.is_recalled);
    }
}

impl Requests {
    /// As [`Self::end`], but the node can [ask](Self::resume) what became of the run.
    pub fn suspend(&mut self, ticket: Ticket, why: &str) {
        let Some(run) = self.runs.get_mut(&ticket) else { return };
        run.kept.get_or_insert_default().patience = None;
        run.spare = None;
        run.inbox.resend = None;
        let has_left = run.message.take().is_none();
        self.drop_hold(ticket);
        match ticket {
            Ticket::Goal(id) => {
                self.ledger.follow(id);
                self.ledger.release(id, why);
            }
            Ticket::Call(_) if has_left => {}
            Ticket::Call(number) => self.conclude_call(number, Err(RequestFailure::Stopped)),
        }
    }

    /// The run that the node had when it was halted. Its end is awaited for `patience`, and for as
    /// long as its server says that it goes on.
    pub fn resume(&mut self, node: usize, patience: Duration) -> Option<Ticket> {
        let (ticket, run) = self.runs.iter_mut().find(|(_, run)| run.node == node)?;
        run.kept.as_mut()?.patience = Some(self.now + patience);
        self.ledger.stir();
        Some(*ticket)
    }

    /// Drops the kept runs of these nodes, except those that a node waits for again.
    pub fn forget_kept(&mut self, nodes: Range<usize>) {
        let is_idle = |run: &PendingRequest| run.kept.is_some_and(|kept| kept.patience.is_none());
        self.runs.retain(|_, run| !(nodes.contains(&run.node) && is_idle(run)));
        self.calls.retain(|call| self.runs.contains_key(&Ticket::Call(call.number)));
    }

    /// Ends what a node has under way, so that its halt finds nothing to interrupt.
    pub fn end_runs_of(&mut self, node: usize) {
        let runs = self.runs.iter().filter(|(_, run)| run.node == node);
        for ticket in runs.map(|(ticket, _)| *ticket).collect::<Vec<_>>() {
            self.end(ticket, self.why_halted);
        }
    }

    /// The runs of these nodes, each with the distance of its node from the first.
    pub fn step_records(&self, nodes: &Range<usize>) -> Vec<(usize, StepRecord)> {
        let runs = self.runs.iter().filter(|(_, run)| nodes.contains(&run.node));
        runs.map(|(ticket, run)| (run.node - nodes.start, self.record_of(*ticket, run))).collect()
    }

    fn record_of(&self, ticket: Ticket, run: &PendingRequest) -> StepRecord {
        let reply = Exact(run.inbox.reply.clone().unwrap_or_default());
        match (&run.inbox.outcome, ticket) {
            (Some(Ok(())), _) => StepRecord::Succeeded { reply },
            (Some(Err(RequestFailure::Stopped)), _) => StepRecord::Stopped,
            (Some(Err(RequestFailure::Untold)), _) | (None, Ticket::Call(_)) => StepRecord::Untold,
            (Some(Err(failure)), _) => StepRecord::Failed { reason: failure.to_string(), reply },
            (None, Ticket::Goal(goal)) => match self.ledger.route_of(goal) {
                Some(route) => {
                    StepRecord::Started { goal, server: self.ledger.address(route).server }
                }
                None => StepRecord::Untold,
            },
        }
    }

    /// Gives a node the run that it had in an earlier tree or process.
    pub fn recall(&mut self, node: usize, record: &StepRecord) {
        let ended = |outcome, reply: Option<&Exact>| Inbox {
            outcome: Some(outcome),
            reply: reply.map(|reply| reply.0.clone()),
            ..Inbox::default()
        };
        let inbox = match record {
            StepRecord::Started { goal, server } if self.ask_about(*goal, server) => {
                return self.keep(Ticket::Goal(*goal), node, Inbox::default());
            }
            StepRecord::Succeeded { reply } => ended(Ok(()), Some(reply)),
            StepRecord::Failed { reason, reply } => {
                ended(Err(RequestFailure::NoResponse(reason.clone())), Some(reply))
            }
            StepRecord::Stopped => ended(Err(RequestFailure::Stopped), None),
            StepRecord::Started { .. } | StepRecord::Untold => {
                ended(Err(RequestFailure::Untold), None)
            }
        };
        // A run that has ended needs a ticket, and nothing of the ledger.
        self.calls_made += 1;
        self.keep(Ticket::Call(self.calls_made), node, inbox);
    }

    /// Has the ledger ask `server` about the goal, unless this tree has no such server.
    fn ask_about(&mut self, goal: GoalId, server: &str) -> bool {
        let route = self.connections.iter().find_map(|connection| match &connection.target {
            Target::Action(route) if *connection.name == *server => Some(route.clone()),
            _ => None,
        });
        route.map(|route| self.ledger.recall(goal, route)).is_some()
    }

    fn keep(&mut self, ticket: Ticket, node: usize, inbox: Inbox) {
        let kept = Some(Kept { patience: None, is_recalled: true });
        self.runs.insert(ticket, PendingRequest { node, inbox, kept, ..PendingRequest::default() });
    }

    /// Ends the kept runs of which nothing more will be heard.
    pub(super) fn give_up_on_kept(&mut self) {
        for (ticket, run) in self.runs.iter_mut().filter(|(_, run)| run.inbox.outcome.is_none()) {
            let (Ticket::Goal(id), Some(kept)) = (*ticket, &mut run.kept) else { continue };
            let is_overdue = kept.patience.is_some_and(|until| until <= self.now);
            if is_overdue && self.ledger.is_seen_active(id) {
                kept.patience = Some(self.now + RECHECK);
            } else if is_overdue || self.ledger.route_of(id).is_none() {
                run.inbox.outcome = Some(Err(RequestFailure::Untold));
                self.has_outcome = true;
            }
        }
    }

    pub(super) fn patience_ends(&self) -> Option<Time> {
        let goals = self.runs.iter().filter(|(ticket, _)| matches!(ticket, Ticket::Goal(_)));
        let open = goals.filter(|(_, run)| run.inbox.outcome.is_none());
        open.filter_map(|(_, run)| run.kept?.patience).min()
    }
}
