//! An action or service node: it sends a goal or request on start, and runs until the reply.
//!
//! A succeeded goal or any response is SUCCESS, unless `success_if` disagrees. Every other end is
//! FAILURE, with the reason. A halt hands the goal to the ledger, which cancels it.

mod end;
mod limit;

use std::sync::Arc;
use std::time::Duration;

use self::end::{RequestEnd, SUCCEEDED, TIMED_OUT, outcome_of};
use self::limit::TimeLimit;
use crate::base::interface::{Part, Sort};
use crate::base::{StateVisitor, Value};
use crate::goals::RequestFailure;
use crate::goals::requests::{EndpointId, Submission, Ticket};
use crate::manifest::bind::binder::{Binder, Local};
use crate::manifest::bind::outputs::{HaltOutputs, Outputs};
use crate::manifest::bind::own::Assignments;
use crate::manifest::bind::template::{MessageTemplate, Template, requests};
use crate::manifest::format::spec::EntryKind;
use crate::tree::script::Script;
use crate::tree::{Action, Context, Key, NodeError, Slot, Status};

const DEFAULT_SERVER_TIMEOUT: f64 = 5.0;
/// The root key that holds a reply while `success_if` reads it. No tree can spell it.
const REPLY_KEY: &str = "(reply)";

pub(crate) struct RequestNode {
    endpoint: EndpointId,
    message: MessageTemplate,
    feedback: Outputs,
    on_send: Assignments,
    end: RequestEnd,
    success_if: Option<(Script, Slot)>,
    server_timeout: Template,
    timeout: Option<Template>,
    feedback_timeout: Option<Template>,
    resend: Option<Resend>,
    resend_if_silent: Option<Duration>,
    is_once: bool,
    on_halt: HaltOutputs,
    run: Option<RequestRun>,
}

struct Resend {
    allowed: Script,
    inputs: Vec<GoalInput>,
}

/// A key that the goal is made from, as it was when the last goal was sent.
struct GoalInput {
    key: Key,
    sent: Value,
    writes: u64,
}

/// Why a node fails.
#[derive(Debug, thiserror::Error)]
enum Setback {
    #[error("{server}: {failure}")]
    Request { server: Arc<str>, failure: RequestFailure },
    #[error("{server}: {}, and `once` forbids sending it again", RequestFailure::Untold)]
    Untold { server: Arc<str> },
    #[error("the goal was withdrawn, or cancelled by another node")]
    Withdrawn,
    #[error("the `timeout` of {0} s ran out")]
    Late(f64),
    #[error("no feedback within the `feedback_timeout` of {0} s")]
    NoFeedback(f64),
    #[error("the goal succeeded, but its result never arrived")]
    NoResult,
    #[error("`{0}` does not hold")]
    Refuted(String),
}

/// How a run stands after a tick.
enum RequestVerdict {
    Running,
    Success,
    /// An interrupted run has ended without a result, and the work starts again.
    Again,
    /// With the reply, if there was one.
    Failure(Setback, Value),
}

struct RequestRun {
    ticket: Ticket,
    /// It was halted, and the node only waits to hear how it ended.
    is_interrupted: bool,
    timeout: Option<TimeLimit>,
    /// It starts at the acceptance, and again at each feedback.
    feedback_timeout: Option<TimeLimit>,
}

pub(crate) fn build(binder: &mut Binder) -> Option<RequestNode> {
    let EntryKind::Request(spec) = &binder.spec.job else { return None };
    let (sent, received, reply_name) = match spec.peer.type_name.sort {
        Sort::Action => (Part::Goal, Part::Result, "result"),
        _ => (Part::Request, Part::Response, "response"),
    };
    let message = binder.message(spec.message.as_ref(), &spec.peer, sent);
    let inputs = binder.reads.drain(..).map(|key| GoalInput { key, sent: Value::Empty, writes: 0 });
    let inputs = inputs.collect();
    let on_send = binder.assignments(&spec.hooks.on_send);
    let reply_type = binder.type_of(&spec.peer, received);
    let has_feedback = !spec.feedback.is_empty();
    let feedback_type = has_feedback.then(|| binder.type_of(&spec.peer, Part::Feedback)).flatten();
    let success_if = spec.success_if.as_ref().and_then(|node| {
        let slot = binder.builder.write_root(REPLY_KEY);
        let local = Local { name: reply_name, slot, of: reply_type.clone() };
        Some((binder.expression(node, node.text().ok()?, Some(&local))?, slot))
    });
    let [server_timeout, timeout, feedback_timeout] =
        [&spec.server_timeout, &spec.timeout, &spec.feedback_timeout]
            .map(|node| node.as_ref().map(|node| binder.seconds(node)));
    let resend = spec.resend.as_ref().and_then(|node| binder.test(node));
    Some(RequestNode {
        message,
        feedback: Outputs::bind(binder, &spec.feedback, feedback_type.as_ref()),
        on_send,
        success_if,
        server_timeout: server_timeout.unwrap_or(Template::Constant(DEFAULT_SERVER_TIMEOUT.into())),
        timeout,
        feedback_timeout,
        resend: resend.map(|allowed| Resend { allowed, inputs }),
        resend_if_silent: spec.resend_if_silent.filter(|limit| !limit.is_zero()),
        is_once: spec.once,
        on_halt: HaltOutputs::bind(binder, &spec.on_halt),
        run: None,
        endpoint: binder.endpoint(&spec.peer, spec.resource.as_ref())?,
        // Only what is bound from here on knows the name `outcome`.
        end: RequestEnd::bind(binder, spec, reply_type.as_ref()),
    })
}

impl Resend {
    /// Whether an input differs from when this last said so. Unwritten ones are not looked at.
    fn take_change(&mut self, context: &Context) -> bool {
        let blackboard = context.blackboard();
        let mut is_changed = false;
        for GoalInput { key, sent, writes } in &mut self.inputs {
            if *writes != blackboard.writes(key.slot) {
                let value = blackboard.value(key.slot).get(&key.path).unwrap_or_default();
                is_changed |= value != *sent;
                *sent = value;
                *writes = blackboard.writes(key.slot);
            }
        }
        is_changed
    }

    /// Whether an input has been written, and a new goal is allowed and can be built.
    fn is_possible(&self, context: &Context) -> Result<bool, NodeError> {
        let blackboard = context.blackboard();
        let inputs = || self.inputs.iter();
        Ok(inputs().any(|input| blackboard.writes(input.key.slot) != input.writes)
            && inputs().all(|input| !blackboard.value(input.key.slot).is_empty())
            && self.allowed.decide(blackboard, context.now())? == Some(true))
    }
}

impl RequestNode {
    /// Sends a goal or request that is built from the inputs as they are now.
    fn send(&self, replaces: Option<Ticket>, context: &mut Context) -> Result<Ticket, NodeError> {
        let message = self.message.build(context)?;
        self.on_send.run(context)?;
        self.submit(message, replaces, self.resend_if_silent, context)
    }

    fn submit(
        &self,
        message: Value,
        replaces: Option<Ticket>,
        resend_if_silent: Option<Duration>,
        context: &mut Context,
    ) -> Result<Ticket, NodeError> {
        let submission = Submission {
            node: context.node().index(),
            endpoint: self.endpoint,
            message,
            server_timeout: self.server_timeout.seconds(context)?,
            replaces,
            resend_if_silent,
            is_once: self.is_once,
        };
        let ticket = requests(context)?.start(submission);
        ticket.ok_or_else(|| NodeError::new("the node is not connected to a server"))
    }

    fn poll(
        &mut self,
        run: &mut RequestRun,
        context: &mut Context,
    ) -> Result<RequestVerdict, NodeError> {
        let Some(inbox) = requests(context)?.inbox(run.ticket) else {
            self.on_halt.write(context);
            return Ok(RequestVerdict::Failure(Setback::Withdrawn, Value::Empty));
        };
        let is_accepted = inbox.accepted;
        let feedback = inbox.feedback.take();
        let silent_goal = inbox.resend.take();
        let end = inbox.outcome.take().map(|outcome| (outcome, inbox.reply.take()));
        if let Some(feedback) = &feedback {
            self.feedback.write(feedback, context);
        }
        if let Some((outcome, reply)) = end {
            let is_repeatable = outcome == Err(RequestFailure::Untold) && !self.is_once;
            if is_repeatable || outcome == Err(RequestFailure::Stopped) {
                return Ok(RequestVerdict::Again);
            }
            return self.judge(outcome, reply.unwrap_or_default(), context);
        }
        if let Some(limit) = &mut run.feedback_timeout
            && (feedback.is_some() || (is_accepted && limit.since.is_none()))
        {
            limit.since = Some(context.now());
        }
        let exceeded = |limit: &Option<TimeLimit>| limit.as_ref()?.exceeded(context);
        let late = exceeded(&run.timeout).map(Setback::Late);
        if let Some(setback) = late.or(exceeded(&run.feedback_timeout).map(Setback::NoFeedback)) {
            if self.end.take(TIMED_OUT, &Value::Empty, context)? {
                return Ok(RequestVerdict::Success);
            }
            return Ok(RequestVerdict::Failure(setback, Value::Empty));
        }
        if let Some(resend) = self.resend.as_mut().filter(|_| is_accepted && !run.is_interrupted)
            && resend.is_possible(context)?
            && resend.take_change(context)
        {
            run.ticket = self.send(Some(run.ticket), context)?;
        } else if let Some(goal) = silent_goal.filter(|_| feedback.is_none()) {
            // The copy is not sent a third time, so that a slow server can finish.
            run.ticket = self.submit(goal, Some(run.ticket), None, context)?;
        }
        Ok(RequestVerdict::Running)
    }

    /// Writes the reply to the ports, and says what it means.
    fn judge(
        &self,
        outcome: Result<(), RequestFailure>,
        reply: Value,
        context: &mut Context,
    ) -> Result<RequestVerdict, NodeError> {
        if self.end.take(outcome.as_ref().err().map_or(SUCCEEDED, outcome_of), &reply, context)? {
            return Ok(RequestVerdict::Success);
        }
        if let Err(failure) = outcome {
            let connection = requests(context)?.connection(self.endpoint);
            let server = connection.map(|to| Arc::clone(&to.name)).unwrap_or_default();
            let setback = match failure {
                RequestFailure::Untold => Setback::Untold { server },
                failure => Setback::Request { server, failure },
            };
            return Ok(RequestVerdict::Failure(setback, reply));
        }
        if reply.is_empty() && (self.end.has_outputs() || self.success_if.is_some()) {
            return Ok(RequestVerdict::Failure(Setback::NoResult, reply));
        }
        let Some((test, slot)) = &self.success_if else { return Ok(RequestVerdict::Success) };
        context.set(*slot, reply.clone());
        let holds = test.decide(context.blackboard(), context.now());
        context.set(*slot, Value::Empty);
        if holds? == Some(true) {
            return Ok(RequestVerdict::Success);
        }
        Ok(RequestVerdict::Failure(Setback::Refuted(test.text().to_owned()), reply))
    }
}

impl Action for RequestNode {
    fn on_start(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        let timeout = TimeLimit::of(self.timeout.as_ref(), Some(context.now()), context)?;
        let feedback_timeout = TimeLimit::of(self.feedback_timeout.as_ref(), None, context)?;
        let ticket = self.send(None, context)?;
        self.run = Some(RequestRun { ticket, is_interrupted: false, timeout, feedback_timeout });
        if let Some(resend) = &mut self.resend {
            resend.take_change(context);
        }
        self.on_running(context)
    }

    fn on_resumed(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        let node = context.node().index();
        let patience = self.server_timeout.seconds(context)?;
        let timeout = TimeLimit::of(self.timeout.as_ref(), Some(context.now()), context)?;
        let Some(ticket) = requests(context)?.resume(node, patience) else {
            return self.on_start(context);
        };
        self.run =
            Some(RequestRun { ticket, is_interrupted: true, timeout, feedback_timeout: None });
        self.on_running(context)
    }

    fn on_running(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        let Some(mut run) = self.run.take() else { return Ok(Status::Failure) };
        match self.poll(&mut run, context) {
            Ok(RequestVerdict::Running) => {
                self.run = Some(run);
                Ok(Status::Running)
            }
            Ok(RequestVerdict::Again) => {
                requests(context)?.end(run.ticket, "its node starts again");
                self.on_start(context)
            }
            Ok(RequestVerdict::Success) => {
                requests(context)?.end(run.ticket, "its node succeeded");
                Ok(Status::Success)
            }
            Ok(RequestVerdict::Failure(setback, reply)) => {
                let connection = requests(context)?.connection(self.endpoint);
                let details = connection.map(|connection| connection.details(&reply));
                let reason = format!("{setback}{}", details.unwrap_or_default());
                requests(context)?.end(run.ticket, &reason);
                context.set_reason(reason);
                Ok(Status::Failure)
            }
            Err(error) => {
                requests(context)?.end(run.ticket, "its node met an error");
                Err(error)
            }
        }
    }

    fn on_halted(&mut self, context: &mut Context) {
        let keeps_place = context.keeps_place();
        let (Some(run), Ok(requests)) = (self.run.take(), requests(context)) else { return };
        if !requests.is_pending(run.ticket) {
            return;
        }
        if keeps_place {
            requests.suspend(run.ticket, requests.why_halted);
        } else {
            requests.end(run.ticket, requests.why_halted);
        }
        self.on_halt.write(context);
    }

    fn state(&mut self, context: &Context, visitor: &mut StateVisitor) {
        let blank = || RequestRun {
            ticket: Ticket::Call(0),
            is_interrupted: false,
            timeout: None,
            feedback_timeout: None,
        };
        visitor.option(&mut self.run, blank, |visitor, run| {
            visitor.field(&mut run.ticket);
            visitor.field(&mut run.is_interrupted);
            visitor.field(&mut run.timeout);
            visitor.field(&mut run.feedback_timeout);
        });
        let Some(resend) = &mut self.resend else { return };
        visitor.hashed_if(self.run.is_some(), |visitor| {
            for GoalInput { key, sent, writes } in &mut resend.inputs {
                visitor.field(sent);
                visitor.seen(writes, context.blackboard().writes(key.slot));
            }
        });
    }
}
