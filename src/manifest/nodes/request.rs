//! An action or service node: it sends a goal or request on start, and runs until the reply.
//!
//! A succeeded goal or any response is SUCCESS, unless `success_if` disagrees. Every other end is
//! FAILURE, with the reason. A halt hands the goal to the ledger, which cancels it.

use std::time::Duration;

use crate::base::interface::{Part, Sort};
use crate::base::{State, StateVisitor, Time, Value};
use crate::goals::requests::{EndpointId, Ticket};
use crate::manifest::bind::binder::{Binder, Local};
use crate::manifest::bind::outputs::Outputs;
use crate::manifest::bind::template::{MessageTemplate, Template, requests};
use crate::manifest::format::spec::Job;
use crate::tree::script::Script;
use crate::tree::{Action, Context, Key, NodeError, Slot, Status};

const DEFAULT_SERVER_TIMEOUT: f64 = 5.0;
/// The root key that holds a reply while `success_if` reads it. No tree can spell it.
const REPLY_KEY: &str = "(reply)";

pub(crate) struct RequestNode {
    endpoint: EndpointId,
    message: MessageTemplate,
    feedback: Outputs,
    reply: Outputs,
    success_if: Option<(Script, Slot)>,
    server_timeout: Template,
    timeout: Option<Template>,
    feedback_timeout: Option<Template>,
    resend: Option<Resend>,
    run: Option<Run>,
}

struct Resend {
    allowed: Script,
    /// What the goal is made from, each with its value when the last goal was sent.
    inputs: Vec<(Key, Value, u64)>,
}

struct Run {
    ticket: Ticket,
    timeout: Option<Limit>,
    /// It starts at the acceptance, and again at each feedback.
    feedback_timeout: Option<Limit>,
}

#[derive(Default)]
struct Limit {
    length: Duration,
    since: Option<Time>,
}

impl State for Limit {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.field(&mut self.length);
        visitor.option(&mut self.since, Time::default, |visitor, since| {
            visitor.since(since, self.length);
        });
    }
}

impl Limit {
    /// The length in seconds, if that much time has passed.
    fn exceeded(&self, context: &Context) -> Option<f64> {
        let deadline = self.since? + self.length;
        if context.now() < deadline {
            context.wake_at(deadline);
            return None;
        }
        Some(self.length.as_secs_f64())
    }
}

pub(crate) fn build(binder: &mut Binder) -> Option<RequestNode> {
    let Job::Request(spec) = &binder.spec.job else { return None };
    let (sent, received, reply_name) = match spec.peer.type_name.sort {
        Sort::Action => (Part::Goal, Part::Result, "result"),
        _ => (Part::Request, Part::Response, "response"),
    };
    let message = binder.message(spec.message.as_ref(), &spec.peer, sent);
    let inputs = binder.reads.drain(..).map(|key| (key, Value::Empty, 0)).collect();
    let reply_type = binder.type_of(&spec.peer, received);
    let has_feedback = !spec.feedback.is_empty();
    let feedback_type = has_feedback.then(|| binder.type_of(&spec.peer, Part::Feedback)).flatten();
    let success_if = spec.success_if.as_ref().and_then(|node| {
        let slot = binder.builder.write_root(REPLY_KEY);
        let local = Local { name: reply_name, slot, of: reply_type.as_ref() };
        Some((binder.expression(node, node.text().ok()?, Some(&local))?, slot))
    });
    let [server_timeout, timeout, feedback_timeout] =
        [&spec.server_timeout, &spec.timeout, &spec.feedback_timeout]
            .map(|node| node.as_ref().map(|node| binder.seconds(node)));
    let resend = spec.resend.as_ref().and_then(|node| binder.test(node));
    Some(RequestNode {
        message,
        feedback: Outputs::bind(binder, &spec.feedback, feedback_type.as_ref()),
        reply: Outputs::bind(binder, &spec.reply, reply_type.as_ref()),
        success_if,
        server_timeout: server_timeout.unwrap_or(Template::Constant(DEFAULT_SERVER_TIMEOUT.into())),
        timeout,
        feedback_timeout,
        resend: resend.map(|allowed| Resend { allowed, inputs }),
        run: None,
        endpoint: binder.endpoint(&spec.peer, spec.resource.as_ref())?,
    })
}

impl Resend {
    /// Whether an input differs from when this last said so. Unwritten ones are not looked at.
    fn take_change(&mut self, context: &Context) -> bool {
        let (blackboard, mut changed) = (context.blackboard(), false);
        for (key, sent, writes) in &mut self.inputs {
            if std::mem::replace(writes, blackboard.writes(key.slot)) != *writes {
                let value = blackboard.value(key.slot).get(&key.path).unwrap_or_default();
                changed |= value != *sent;
                *sent = value;
            }
        }
        changed
    }

    /// A running goal is never traded for one that cannot be built.
    fn is_due(&mut self, context: &Context) -> Result<bool, NodeError> {
        let blackboard = context.blackboard();
        let inputs = || self.inputs.iter();
        Ok(inputs().any(|(key, _, writes)| blackboard.writes(key.slot) != *writes)
            && inputs().all(|(key, ..)| !blackboard.value(key.slot).is_empty())
            && self.allowed.decide(blackboard, context.now())? == Some(true)
            && self.take_change(context))
    }
}

impl RequestNode {
    fn send(&self, replaces: Option<Ticket>, context: &mut Context) -> Result<Ticket, NodeError> {
        let message = self.message.build(context)?;
        let (node, server_timeout) =
            (context.node().index(), self.server_timeout.seconds(context)?);
        let ticket =
            requests(context)?.start(node, self.endpoint, message, server_timeout, replaces);
        ticket.ok_or_else(|| NodeError::new("the node is not connected to a server"))
    }

    /// The outcome of the run, once it has one.
    fn poll(
        &mut self,
        run: &mut Run,
        context: &mut Context,
    ) -> Result<Option<Result<(), String>>, NodeError> {
        let Some(inbox) = requests(context)?.inbox(run.ticket) else {
            return Ok(Some(Err("the goal was withdrawn".into())));
        };
        let (accepted, feedback) = (inbox.accepted, inbox.feedback.take());
        let end = inbox.outcome.take().map(|outcome| (outcome, inbox.reply.take()));
        if let Some(feedback) = &feedback {
            self.feedback.write(feedback, context);
        }
        if let Some((outcome, reply)) = end {
            return self.judge(outcome, reply, context).map(Some);
        }
        if let Some(limit) = &mut run.feedback_timeout
            && (feedback.is_some() || (accepted && limit.since.is_none()))
        {
            limit.since = Some(context.now());
        }
        let exceeded = |limit: &Option<Limit>| limit.as_ref().and_then(|it| it.exceeded(context));
        let late =
            exceeded(&run.timeout).map(|limit| format!("the `timeout` of {limit} s ran out"));
        let silent = exceeded(&run.feedback_timeout)
            .map(|limit| format!("no feedback within the `feedback_timeout` of {limit} s"));
        if let Some(reason) = late.or(silent) {
            return self.judge(Err(reason), None, context).map(Some);
        }
        if let Some(resend) = self.resend.as_mut().filter(|_| accepted)
            && resend.is_due(context)?
        {
            run.ticket = self.send(Some(run.ticket), context)?;
        }
        Ok(None)
    }

    fn judge(
        &self,
        outcome: Result<(), String>,
        reply: Option<Value>,
        context: &mut Context,
    ) -> Result<Result<(), String>, NodeError> {
        let reply = reply.unwrap_or_default();
        self.reply.write(&reply, context);
        let needs_reply = !self.reply.is_empty() || self.success_if.is_some();
        Ok(match (outcome, &self.success_if) {
            (Err(reason), _) => Err(reason + &details(&reply)),
            (Ok(()), _) if reply.is_empty() && needs_reply => {
                Err("the goal succeeded, but its result never arrived".into())
            }
            (Ok(()), None) => Ok(()),
            (Ok(()), Some((test, slot))) => {
                context.set(*slot, reply.clone());
                let holds = test.decide(context.blackboard(), context.now());
                context.set(*slot, Value::Empty);
                let refusal = || format!("`{}` does not hold{}", test.text(), details(&reply));
                if holds? == Some(true) { Ok(()) } else { Err(refusal()) }
            }
        })
    }
}

/// The reply's own scalars, such as an error code and message, for the reason of a failure.
fn details(reply: &Value) -> String {
    let fields = reply.fields();
    let telling = fields
        .iter()
        .filter(|(_, it)| it.as_f64().is_some() || it.as_str().is_some_and(|it| !it.is_empty()));
    let shown: Vec<_> =
        telling.take(4).map(|(name, it)| format!("{name} = {}", it.summary())).collect();
    if shown.is_empty() { String::new() } else { format!(" ({})", shown.join(", ")) }
}

impl Action for RequestNode {
    fn on_start(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        let limit = |template: &Option<Template>, since| {
            let length = template.as_ref().map(|it| it.seconds(context)).transpose()?;
            Ok::<_, NodeError>(
                length.filter(|it| !it.is_zero()).map(|length| Limit { length, since }),
            )
        };
        let timeout = limit(&self.timeout, Some(context.now()))?;
        let feedback_timeout = limit(&self.feedback_timeout, None)?;
        self.run = Some(Run { ticket: self.send(None, context)?, timeout, feedback_timeout });
        if let Some(resend) = &mut self.resend {
            resend.take_change(context);
        }
        self.on_running(context)
    }

    fn on_running(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        let Some(mut run) = self.run.take() else { return Ok(Status::Failure) };
        let Some(outcome) = self.poll(&mut run, context).transpose() else {
            self.run = Some(run);
            return Ok(Status::Running);
        };
        let why = if let Ok(Err(reason)) = &outcome { reason } else { "its node met an error" };
        requests(context)?.end(run.ticket, why);
        let Err(reason) = outcome? else { return Ok(Status::Success) };
        context.set_reason(reason);
        Ok(Status::Failure)
    }

    fn on_halted(&mut self, context: &mut Context) {
        if let (Some(run), Ok(requests)) = (self.run.take(), requests(context)) {
            requests.end(run.ticket, requests.why_halted);
        }
    }

    fn state(&mut self, context: &Context, visitor: &mut StateVisitor) {
        let blank = || Run { ticket: Ticket::Call(0), timeout: None, feedback_timeout: None };
        visitor.option(&mut self.run, blank, |visitor, run| {
            visitor.field(&mut run.ticket);
            visitor.field(&mut run.timeout);
            visitor.field(&mut run.feedback_timeout);
        });
        let Some(resend) = &mut self.resend else { return };
        visitor.hashed_if(self.run.is_some(), |visitor| {
            for (key, sent, writes) in &mut resend.inputs {
                visitor.field(sent);
                visitor.seen(writes, context.blackboard().writes(key.slot));
            }
        });
    }
}
