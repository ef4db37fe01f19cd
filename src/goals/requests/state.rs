//! The list of the state of the nodes' requests.

use std::time::Duration;

use super::{Call, Inbox, PendingRequest, Requests, Ticket};
use crate::base::{State, StateVisitor, Time, Value};
use crate::goals::state::{visit_map, visit_outcome};
use crate::goals::{GoalId, PeerId};

impl Default for Ticket {
    fn default() -> Self {
        Self::Call(0)
    }
}

impl State for Requests {
    /// The connections come with the tree. Times that are listed after this count from wall time.
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self {
            ledger,
            served,
            connections: _,
            why_halted: _,
            ros_time,
            now,
            runs,
            ended,
            calls,
            calls_made,
            published,
            has_outcome,
            gate,
        } = self;
        visitor.field(&mut **ledger);
        visitor.field(served);
        visitor.unhashed(|visitor| {
            visitor.field(ros_time);
            visitor.field(&mut now.0);
            visitor.field(calls_made);
            visitor.list(ended, Default::default, |visitor, (ticket, node)| {
                visitor.field(ticket);
                visitor.field(node);
            });
        });
        visit_map(visitor, runs, PendingRequest::default);
        visitor.list(calls, Call::blank, StateVisitor::field);
        visitor.list(
            published,
            || (PeerId(0), Value::Empty),
            |visitor, (publisher, message)| {
                visitor.field(&mut publisher.0);
                visitor.field(message);
            },
        );
        visitor.field(has_outcome);
        visitor.field(gate);
    }
}

impl State for Ticket {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.variant(self, [Self::Goal(GoalId::default()), Self::Call(0)]);
        match self {
            Self::Goal(id) => visitor.field(id),
            Self::Call(number) => visit_call_number(visitor, number),
        }
    }
}

impl State for PendingRequest {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { node, message, spare, inbox, kept } = self;
        let Inbox { accepted, feedback, reply, outcome, resend } = inbox;
        visitor.field(node);
        visitor.field(message);
        visitor.field(spare);
        visitor.field(kept);
        visitor.field(accepted);
        visitor.field(feedback);
        visitor.field(reply);
        visitor.option(outcome, || Ok(()), visit_outcome);
        visitor.field(resend);
    }
}

impl Call {
    fn blank() -> Self {
        Self { number: 0, service: PeerId(0), server_timeout: Duration::ZERO, deadline: Time::ZERO }
    }
}

impl State for Call {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { number, service, server_timeout, deadline } = self;
        visit_call_number(visitor, number);
        visitor.field(&mut service.0);
        visitor.field(server_timeout);
        visitor.deadline(deadline);
    }
}

fn visit_call_number(visitor: &mut StateVisitor, number: &mut u64) {
    let mut id = u128::from(*number);
    visitor.id(&mut id);
    *number = id as u64;
}
