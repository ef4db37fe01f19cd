//! Servers that may do anything that the protocol allows, at any time after a request has left.

use super::plan::RequestPlan;
use super::world::{Approach, Move, World};
use crate::base::interface::Type;
use crate::base::unknown::{Origin, Supplier, Unknown, oracle};
use crate::base::{ErrorText, State, StateVisitor, Value};
use crate::goals::requests::{Inbox, Outgoing, Requests, Ticket};
use crate::goals::{Answer, Command, End, Request, RequestFailure, ServerId};
use crate::run::{Effect, RunInput};

/// A goal or a request that a server has, and has not ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct OpenRequest {
    pub ticket: Ticket,
    pub node: usize,
    server: usize,
    is_accepted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ServerAct {
    Wait,
    Accept,
    Reject,
    Feedback,
    Succeed,
    Abort,
    /// It fails with no result, as when it is lost.
    Fail,
    /// It ends as cancelled.
    Stop,
}

impl State for OpenRequest {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { ticket, node, server, is_accepted } = self;
        visitor.field(ticket);
        visitor.field(node);
        visitor.field(server);
        visitor.field(is_accepted);
    }
}

impl OpenRequest {
    pub fn is_wanted(&self, requests: &Requests) -> bool {
        match self.ticket {
            Ticket::Goal(id) => requests.ledger.wants(id),
            call => requests.is_pending(call),
        }
    }

    /// What its server can do next that makes a difference. The most usual come first.
    fn options(&self, plan: &RequestPlan, is_put_off: bool, requests: &Requests) -> Vec<ServerAct> {
        use ServerAct::{Abort, Accept, Fail, Reject, Stop, Succeed, Wait};
        let habits = plan.habits;
        let options: &[_] = match self.is_wanted(requests) {
            _ if !plan.is_action => &[(Wait, true), (Succeed, true), (Fail, true)],
            true => &[
                (Wait, true),
                (Accept, !self.is_accepted),
                (Succeed, true),
                (Abort, true),
                (Fail, habits.reads_reply || habits.reads_outcome),
                (Reject, habits.reads_outcome && !self.is_accepted),
                (Stop, habits.reads_outcome),
            ],
            false => {
                let is_kept = requests.is_pending(self.ticket) && !is_put_off;
                &[(Stop, true), (Wait, true), (Succeed, is_kept), (Fail, is_kept)]
            }
        };
        options.iter().filter(|(_, is_open)| *is_open).map(|(act, _)| *act).collect()
    }
}

impl World {
    /// Gives the servers what the runner has sent.
    pub fn receive(&mut self, effects: &[Effect], requests: &Requests) {
        for effect in effects {
            let (ticket, server) = match effect {
                Effect::Send(Outgoing::Action(
                    Command { request: Request::Goal, goal, server },
                    _,
                )) => (Ticket::Goal(*goal), server.0),
                Effect::Send(Outgoing::Call { number, .. }) => (Ticket::Call(*number), 0),
                _ => continue,
            };
            let sender = |effect: &Effect| match effect {
                Effect::Goal(news) if Ticket::Goal(news.id) == ticket => news.node,
                _ => None,
            };
            let node = requests.node_of(ticket).or_else(|| effects.iter().find_map(sender));
            let work = OpenRequest {
                ticket,
                node: node.unwrap_or(usize::MAX),
                server,
                is_accepted: false,
            };
            self.works.push(work);
            self.moves.push(Move::Sent(work));
        }
    }

    /// The replies whose timing nothing can tell, and which therefore come at once.
    pub fn prompt_replies(&mut self, requests: &Requests) -> Vec<RunInput> {
        let mut replies = Vec::new();
        let plan = &self.plan;
        let is_plain = self.approach.is_plain();
        let is_steady = self.approach == Approach::Steady;
        self.works.retain_mut(|work| {
            let Ticket::Goal(goal) = work.ticket else { return requests.is_pending(work.ticket) };
            let mut reply =
                |answer| replies.push(RunInput::Answer(ServerId(work.server), goal, answer, None));
            let request = plan.request(work.node);
            let is_tracked = request.is_some_and(|request| request.is_tracked) && !is_steady;
            let end = match work.is_wanted(requests) {
                false if !is_tracked => Some(End::Cancelled),
                // A newer goal has taken its place.
                true if !requests.is_pending(work.ticket) => Some(End::Aborted),
                _ => None,
            };
            if let Some(end) = end {
                reply(Answer::Result(end));
                return false;
            }
            let can_wait = request.is_some_and(|request| {
                request.habits.minds_acceptance || request.habits.reads_outcome
            }) && !is_plain;
            if !work.is_accepted && !can_wait {
                work.is_accepted = true;
                reply(Answer::Accepted);
            }
            true
        });
        replies
    }

    /// Whether the server's move is chosen before the tick, and not only when its node looks.
    pub fn moves_early(&self, work: &OpenRequest, requests: &Requests) -> bool {
        let is_tracked = self.plan.request(work.node).is_some_and(|request| request.is_tracked);
        is_tracked && !(self.approach.is_plain() && work.is_wanted(requests))
    }

    /// Chooses what the server of `work` has done since the last tick, and gives its replies.
    pub fn server_move(&mut self, work: OpenRequest, requests: &Requests) -> Vec<RunInput> {
        let plan = std::sync::Arc::clone(&self.plan);
        let Some(request) = plan.request(work.node) else { return Vec::new() };
        let is_wanted = work.is_wanted(requests);
        let mut acts = Vec::new();
        if self.approach == Approach::Steady {
            acts.push(if self.is_finishing { ServerAct::Succeed } else { ServerAct::Wait });
        } else {
            if is_wanted && request.habits.reads_feedback && oracle::choose(2) == 1 {
                acts.push(ServerAct::Feedback);
            }
            let is_accepted = work.is_accepted || !acts.is_empty();
            let options = OpenRequest { is_accepted, ..work }.options(
                request,
                self.puts_off_end_of(work.node),
                requests,
            );
            acts.push(options[oracle::choose(options.len())]);
        }
        let mut replies = Vec::new();
        for act in acts {
            if let (ServerAct::Fail, Ticket::Goal(goal)) = (act, work.ticket) {
                // The node fails as it does for any goal that is lost, and then the goal is gone.
                replies.push(RunInput::SendFailed(goal, "it was lost".into()));
            }
            replies.extend(self.act(work, act, request));
        }
        if self.works.iter().any(|other| other.ticket == work.ticket) {
            self.stalls.push((work.ticket, is_wanted));
        }
        replies
    }

    fn act(&mut self, work: OpenRequest, act: ServerAct, plan: &RequestPlan) -> Option<RunInput> {
        let fresh = |supplier: Supplier, of: &Option<Type>| {
            Unknown::new(oracle::fresh(supplier), of.clone())
        };
        let message = match act {
            ServerAct::Wait => return None,
            ServerAct::Feedback => {
                Some(fresh(Supplier::Feedback(work.node as u32), &plan.feedback_type))
            }
            ServerAct::Succeed | ServerAct::Abort if plan.habits.reads_reply => {
                Some(fresh(Supplier::Reply(work.node as u32), &plan.reply_type))
            }
            _ => None,
        };
        let origin: Option<Origin> = message.as_ref().and_then(Unknown::origin);
        self.moves.push(Move::Server { work, act, message: origin });
        let place = self.works.iter().position(|other| other.ticket == work.ticket)?;
        match act {
            ServerAct::Accept | ServerAct::Feedback => self.works[place].is_accepted = true,
            _ => _ = self.works.remove(place),
        }
        let message = message.map(Value::from);
        let server = ServerId(work.server);
        let goal = match (work.ticket, act) {
            (Ticket::Goal(goal), _) => goal,
            (Ticket::Call(number), ServerAct::Succeed) => {
                return Some(RunInput::Response(number, Ok(message.unwrap_or_default())));
            }
            (Ticket::Call(number), _) => {
                return Some(RunInput::Response(number, Err(ErrorText::of("the call failed"))));
            }
        };
        let answer = match act {
            ServerAct::Feedback => return Some(RunInput::Feedback(server, goal, message?)),
            ServerAct::Wait | ServerAct::Accept => Answer::Accepted,
            ServerAct::Reject => Answer::Rejected,
            ServerAct::Succeed => Answer::Result(End::Succeeded),
            ServerAct::Abort => Answer::Result(End::Aborted),
            ServerAct::Stop | ServerAct::Fail => Answer::Result(End::Cancelled),
        };
        Some(RunInput::Answer(server, goal, answer, message))
    }

    /// Whether the way in which the node's halted goal has ended is chosen only as the node asks.
    fn puts_off_end_of(&self, node: usize) -> bool {
        let is_plain = |plan: &RequestPlan| plan.is_action && !plan.habits.reads_feedback;
        self.approach == Approach::Coarse && self.plan.request(node).is_some_and(is_plain)
    }

    /// Makes all such ends alike, so that they make no states of their own.
    pub fn forget_kept_ends(&self, requests: &mut Requests) {
        for (node, inbox) in requests.ended_kept_runs() {
            if self.puts_off_end_of(node) {
                *inbox = Inbox { outcome: Some(Err(RequestFailure::Stopped)), ..Inbox::default() };
            }
        }
    }

    /// Chooses among all ends that the halted goal of `node` can have had.
    fn choose_kept_end(&mut self, node: usize, requests: &mut Requests) {
        use RequestFailure::{Aborted, Cancelled, Rejected, Stopped, Untold};
        let Some(plan) = self.plan.request(node).filter(|_| self.puts_off_end_of(node)) else {
            return;
        };
        let Some((_, inbox)) = requests.ended_kept_runs().find(|(owner, _)| *owner == node) else {
            return;
        };
        let mut ends = vec![Err(Stopped), Ok(()), Err(Aborted)];
        if plan.habits.reads_reply || plan.habits.reads_outcome {
            ends.extend([Untold, Cancelled, Rejected, RequestFailure::ServerGone].map(Err));
        }
        let end = ends.swap_remove(oracle::choose(ends.len()));
        let has_reply = plan.habits.reads_reply && matches!(end, Ok(()) | Err(Aborted));
        let origin = has_reply.then(|| oracle::fresh(Supplier::Reply(node as u32)));
        inbox.reply = origin.map(|origin| Unknown::new(origin, plan.reply_type.clone()).into());
        self.moves.extend(end.is_ok().then_some(Move::KeptSuccess(node)));
        inbox.outcome = Some(end);
    }

    /// Lets the servers of `node` move, as that is about to look at its replies.
    pub fn late_moves(&mut self, node: usize, requests: &mut Requests) {
        self.choose_kept_end(node, requests);
        let is_due = |work: &&OpenRequest| {
            work.node == node
                && requests.is_pending(work.ticket)
                && !self.moves_early(work, requests)
                && self.stalls.iter().all(|(ticket, _)| *ticket != work.ticket)
        };
        let Some(work) = self.works.iter().find(is_due).copied() else { return };
        for reply in self.server_move(work, requests) {
            hand_over(reply, requests);
        }
        requests.take_reports();
    }
}

/// Does with a reply what the runner does.
fn hand_over(reply: RunInput, requests: &mut Requests) {
    match reply {
        RunInput::Answer(server, goal, answer, result) => {
            requests.hear_answer(server, goal, answer, result)
        }
        RunInput::Feedback(server, goal, feedback) => {
            _ = requests.hear_feedback(server, goal, &feedback)
        }
        RunInput::Response(number, response) => requests.answer_call(number, response),
        RunInput::SendFailed(goal, why) => requests.ledger.fail(goal, &why),
        _ => {}
    }
}
