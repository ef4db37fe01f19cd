//! A manifest's real action, service or publisher node, whose server gives a scenario's answers.

use super::answer::{ScriptedAnswer, Verdict};
use super::servers::{ModelServers, OwnEnd};
use super::stage::{Cue, Stage};
use crate::base::interface::{Part, Sort, Type};
use crate::base::yaml::YamlNode;
use crate::base::{Diagnostic, Diagnostics, Map, Time, Value};
use crate::goals::End;
use crate::goals::requests::Requests;
use crate::manifest::Manifest;
use crate::tree::engine::ActionFactory;
use crate::tree::{Action, Context, NodeBuilder, NodeError, NodeId, Status};

pub(super) struct RemoteNode {
    node: Box<dyn Action>,
    sort: Sort,
    reply_type: Option<Type>,
    feedback_type: Option<Type>,
    /// False for a run whose message needs a value that the scenario has left out.
    is_in_use: bool,
}

impl RemoteNode {
    /// Gives `None` for a node that does not talk to ROS.
    pub fn new(
        builder: &mut NodeBuilder,
        original: Option<&ActionFactory>,
        manifest: &Manifest,
    ) -> Result<Option<Self>, Diagnostics> {
        let id = builder.type_id();
        let (Some(original), Some(sort)) = (original, manifest.remote_sort(id)) else {
            return Ok(None);
        };
        let (reply_type, feedback_type) = match sort {
            Sort::Action => {
                (manifest.remote_type(id, Part::Result), manifest.remote_type(id, Part::Feedback))
            }
            Sort::Service => (manifest.remote_type(id, Part::Response), None),
            Sort::Message => (None, None),
        };
        Ok(Some(Self {
            node: original(builder)?,
            sort,
            reply_type,
            feedback_type,
            is_in_use: false,
        }))
    }

    /// Refuses an answer that this node's server cannot give.
    pub fn check(&self, answer: &ScriptedAnswer, id: &str) -> Result<(), Diagnostic> {
        let refuse = |why| Err(Diagnostic::error(format!("`{id}` {why}")).at(&answer.span));
        if self.sort != Sort::Action
            && (answer.feedback.is_some() || answer.verdict == Verdict::Rejected)
        {
            return refuse("is no action, and so has no goal to reject or give feedback on");
        }
        match (self.sort, &answer.result) {
            (Sort::Message, Some(_)) => return refuse("is a publisher, and gets no `result`"),
            (Sort::Service, Some(_)) if answer.status() == Status::Failure => {
                return refuse("is a service, which gives a `result` only with SUCCESS");
            }
            _ => {}
        }
        message(answer.result.as_ref(), self.reply_type.as_ref())?;
        message(answer.feedback.as_ref(), self.feedback_type.as_ref())?;
        Ok(())
    }

    /// Has the real node build its goal or request. A publisher's turn comes with its SUCCESS.
    pub fn start(&mut self, lacks_input: bool, cx: &mut Context) -> Result<(), NodeError> {
        self.is_in_use = !lacks_input;
        if self.is_in_use && self.sort != Sort::Message {
            self.node.on_start(cx)?;
        }
        Ok(())
    }

    /// As [`Self::start`], for a node that first asks what became of its last goal.
    pub fn resume(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        self.is_in_use = true;
        if self.sort == Sort::Message { Ok(Status::Running) } else { self.node.on_resumed(cx) }
    }

    /// How the goal that waits for `cue` would end if it went on.
    pub fn own_end(&self, node: NodeId, cue: &Cue, stage: &Stage) -> Option<OwnEnd> {
        let end = match cue.answer.status() {
            Status::Success => End::Succeeded,
            Status::Failure => End::Aborted,
            _ => return None,
        };
        let given = message(cue.answer.result.as_ref(), self.reply_type.as_ref()).ok()?;
        let zeros = || self.reply_type.as_ref().map(|of| of.complete(&Value::Empty));
        let result = given.or_else(zeros).unwrap_or(Map::new().into());
        Some(OwnEnd { at: stage.answer_time(node, cue)?, end, result })
    }

    pub fn is_in_use(&self) -> bool {
        self.is_in_use
    }

    /// When the answer is due. That is open while the goal waits for its resource or its server.
    pub fn answer_time(
        &self,
        cue: &Cue,
        is_start: bool,
        stage: &mut Stage,
        cx: &mut Context,
    ) -> Result<Option<Time>, NodeError> {
        let answer = &cue.answer;
        let is_idle = answer.is_running() && answer.feedback.is_none() && answer.after.is_zero();
        stage.servers.set_rejects(cx.node(), answer.verdict == Verdict::Rejected);
        if self.sort == Sort::Message || is_idle {
            return Ok(Some(cue.taken_at + answer.after));
        }
        if answer.after.is_zero() {
            exchange(&mut stage.servers, cx)?;
        } else if is_start {
            return Ok(None);
        }
        Ok(stage.answer_time(cx.node(), cue))
    }

    /// Lets the real node look at its replies and its time limits.
    pub fn poll(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        if self.sort == Sort::Message { Ok(Status::Running) } else { self.node.on_running(cx) }
    }

    /// Has the server give `answer` at the time `due`, and gives the node's status after that.
    pub fn take(
        &mut self,
        answer: &ScriptedAnswer,
        due: Time,
        servers: &mut ModelServers,
        cx: &mut Context,
    ) -> Result<Status, NodeError> {
        let node = cx.node();
        let status = answer.status();
        if self.sort == Sort::Message {
            if status == Status::Success {
                self.node.on_start(cx)?;
                servers.publishers.push_back(node);
            }
            return Ok(status);
        }
        if answer.is_running() && answer.feedback.is_none() {
            return self.poll(cx);
        }
        // The real executor would have woken for a time limit that ran out before the answer.
        let before = cx.as_of(Time(due.0 - 1), |cx| self.poll(cx))?;
        if before != Status::Running {
            return Ok(before);
        }
        exchange(servers, cx)?;
        let fitted = |node: &Option<YamlNode>, of: &Option<Type>| {
            message(node.as_ref(), of.as_ref()).map_err(NodeError::new)
        };
        let result = fitted(&answer.result, &self.reply_type)?;
        if let Some(feedback) = fitted(&answer.feedback, &self.feedback_type)? {
            servers.give_feedback(node, feedback);
            exchange(servers, cx)?;
            let after = cx.as_of(due, |cx| self.poll(cx))?;
            if after != Status::Running || status == Status::Running {
                return Ok(after);
            }
        }
        if status.is_finished() {
            servers.finish(node, status == Status::Success, result);
            exchange(servers, cx)?;
        }
        if answer.result.is_some() {
            return self.poll(cx);
        }
        // There is nothing for `success_if` to read, or for the outputs to take.
        if let Some(requests) = cx.host::<Requests>() {
            requests.end_runs_of(node.index());
        }
        self.node.on_halted(cx);
        Ok(status)
    }

    pub fn halt(&mut self, cx: &mut Context) {
        self.node.on_halted(cx);
    }
}

fn exchange(servers: &mut ModelServers, cx: &mut Context) -> Result<(), NodeError> {
    let now = cx.now();
    let requests = cx.host::<Requests>().ok_or_else(|| NodeError::new("there is no runner"))?;
    servers.exchange(requests, now);
    Ok(())
}

/// What a scenario gives of a message. Where the type is known, it is checked and completed.
pub(super) fn message(
    node: Option<&YamlNode>,
    of: Option<&Type>,
) -> Result<Option<Value>, Diagnostic> {
    let (Some(node), Some(of)) = (node, of) else { return Ok(node.map(YamlNode::to_value)) };
    let fitted = of.fit(&node.to_value(), 0).map_err(|why| Diagnostic::from(why).at(&node.span))?;
    Ok(Some(of.complete(&fitted)))
}
