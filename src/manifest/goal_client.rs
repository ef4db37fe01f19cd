//! Lets an action that is written in Rust send goals through the ledger.

use std::sync::Arc;
use std::time::Duration;

use super::bind::binder::check_name;
use super::bind::template::requests;
use super::{Binding, Endpoint};
use crate::base::interface::{Part, Sort, Type, TypeName};
use crate::base::{Diagnostic, State, StateVisitor, Value};
use crate::goals::requests::{EndpointId, Submission, Ticket};
use crate::tree::{Context, NodeBuilder, NodeError, NodeKind};

/// How long a goal waits for its server to be found, and again to be accepted.
const SERVER_TIMEOUT: Duration = Duration::from_secs(5);

/// One goal at a time on one action server, with the guarantees of a manifest's actions.
///
/// The goal is cancelled when its node finishes, is halted or meets an error, whatever the node does.
#[derive(Debug)]
pub struct GoalClient {
    endpoint: EndpointId,
    goal_type: Option<Type>,
    ticket: Option<Ticket>,
}

/// How the goal of a [`GoalClient`] stands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum GoalProgress {
    /// There is none, or its end has been told already.
    Idle,
    /// It is on its way or running. The feedback is the latest since the last look.
    Running(Option<Value>),
    /// It has succeeded, with this result.
    Succeeded(Value),
    /// It has ended in any other way.
    Failed {
        /// What happened.
        reason: String,
        /// Empty unless the server gave one.
        result: Value,
    },
}

impl NodeBuilder<'_, '_> {
    /// A client of the action `server`, of any installed type such as `nav2_msgs/action/Spin`.
    ///
    /// Its goals wait for halted goals on `resource`, which by default is the server.
    pub fn goal_client(
        &mut self,
        server: &str,
        type_name: &str,
        resource: Option<&str>,
    ) -> Result<GoalClient, Diagnostic> {
        let span = self.span();
        let refuse = |why| Diagnostic::error(why).at(&span);
        if self.kind() != NodeKind::Action {
            return Err(refuse("only an action can send goals"));
        }
        let binding = self.assembly.options.binding.as_ref().and_then(|any| any.downcast_ref());
        let Some(Binding { manifest, needs }) = binding else {
            return Err(refuse("this node sends goals, and needs the ROS executor or `bt`"));
        };
        check_name(server).map_err(|why| why.at(&span))?;
        let type_name = TypeName::parse(type_name, Sort::Action).map_err(|why| why.at(&span))?;
        let goal_type = manifest.describe.map(|describe| describe(&type_name, Part::Goal));
        let goal_type = goal_type.transpose().map_err(|why| why.at(&span))?.map(Type::Message);
        let endpoint = Endpoint {
            name: server.to_owned(),
            type_name,
            qos: None,
            resource: resource.map(str::to_owned),
            required: false,
        };
        let (index, _) = Arc::clone(needs).lock().endpoints.insert_full(endpoint, span);
        self.flow.waits = true;
        self.clean_up = Some(end_goals_of_node);
        Ok(GoalClient { endpoint: EndpointId(index), goal_type, ticket: None })
    }
}

fn end_goals_of_node(cx: &mut Context) {
    let node = cx.node().index();
    if let Ok(requests) = requests(cx) {
        requests.end_node(node);
    }
}

impl GoalClient {
    /// Cancels the goal before, and sends `goal` when the tick ends. Fields that it leaves out
    /// keep their defaults.
    pub fn send(&mut self, cx: &mut Context, goal: impl Into<Value>) -> Result<(), NodeError> {
        self.cancel(cx);
        let node = cx.node().index();
        let requests = requests(cx)?;
        let mut message = goal.into();
        if let Some(of) = &self.goal_type {
            let fitted = of.fit(&message, requests.ros_time);
            message = fitted.map_err(|why| NodeError::new(Diagnostic::from(why)))?;
        }
        self.ticket = requests.start(Submission {
            node,
            endpoint: self.endpoint,
            message,
            server_timeout: SERVER_TIMEOUT,
            replaces: None,
            resend_if_silent: None,
            is_once: false,
        });
        Ok(())
    }

    /// Looks at what has come back. The end of a goal brings a tick by itself.
    pub fn poll(&mut self, cx: &mut Context) -> GoalProgress {
        let (Some(ticket), Ok(requests)) = (self.ticket, requests(cx)) else {
            return GoalProgress::Idle;
        };
        let Some(inbox) = requests.inbox(ticket) else { return GoalProgress::Idle };
        let Some(outcome) = inbox.outcome.take() else {
            return GoalProgress::Running(inbox.feedback.take());
        };
        let result = inbox.reply.take().unwrap_or_default();
        self.cancel(cx);
        match outcome {
            Ok(()) => GoalProgress::Succeeded(result),
            Err(failure) => GoalProgress::Failed { reason: failure.to_string(), result },
        }
    }

    /// Cancels the goal, if there is one.
    pub fn cancel(&mut self, cx: &mut Context) {
        if let (Some(ticket), Ok(requests)) = (self.ticket.take(), requests(cx))
            && requests.is_pending(ticket)
        {
            requests.end(ticket, "its node cancelled it");
        }
    }
}

impl State for GoalClient {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.option(
            &mut self.ticket,
            || Ticket::Call(0),
            |visitor, ticket| visitor.field(ticket),
        );
    }
}
