//! The nodes that answer as a scenario says, and note their calls.
//!
//! For a manifest's action, service or publisher, the stand-in wraps the real node, and the
//! answers are its server's. For any other node they are its own.

use std::sync::Arc;

use super::answer::{ScriptedAnswer, Verdict};
use super::remote::RemoteNode;
use super::stage::{Cue, LeafCall, SharedStage, Stage};
use crate::base::{Diagnostic, Diagnostics};
use crate::manifest::Manifest;
use crate::tree::engine::{ActionFactory, key_in};
use crate::tree::{
    Action, Context, Decorator, Direction, Input, NodeBuilder, NodeError, NodeId, NodeKind, Port,
    Slot, Status,
};

pub(super) struct StandIn {
    stage: SharedStage,
    /// The roles of its name and of its ID. The first that has answers is played.
    roles: Arc<[usize]>,
    kind: NodeKind,
    unscripted: Arc<ScriptedAnswer>,
    inputs: Vec<(String, Input)>,
    outputs: Vec<(String, Slot)>,
    /// Every entry that the real node might write.
    written: Vec<Slot>,
    remote: Option<RemoteNode>,
    /// For a decorator, whether it was RUNNING after its last call.
    is_running: bool,
    /// It has been resumed, and its real node may be waiting to hear how its last goal ended.
    is_resuming: bool,
}

impl StandIn {
    pub fn new(
        node: &mut NodeBuilder,
        original: Option<&ActionFactory>,
        manifest: &Manifest,
        stage: &SharedStage,
    ) -> Result<Self, Diagnostics> {
        let cast = &stage.lock().roles;
        let names = [node.name(), node.type_id()];
        let verdict = match node.kind() {
            NodeKind::Condition => Verdict::Status(Status::Failure),
            NodeKind::Decorator => Verdict::Child,
            _ if node.model.is_some_and(|model| model.long_running) => {
                Verdict::Status(Status::Running)
            }
            _ => Verdict::Status(Status::Success),
        };
        let mut stand_in = Self {
            stage: Arc::clone(stage),
            roles: names.into_iter().filter_map(|name| cast.get_index_of(name)).collect(),
            kind: node.kind(),
            unscripted: Arc::new(ScriptedAnswer::plain(verdict, node.span())),
            inputs: Vec::new(),
            outputs: Vec::new(),
            written: Vec::new(),
            remote: RemoteNode::new(node, original, manifest)?,
            is_running: false,
            is_resuming: false,
        };
        let ports = node.model.map_or(&[][..], |model| &model.ports);
        stand_in.bind(node, ports);
        for answer in Arc::clone(&stand_in.roles).iter().flat_map(|role| &cast[*role].all_answers) {
            if let Err(error) = stand_in.check(answer, node.type_id()) {
                node.report(error);
            }
            stand_in.bind_scripted_outputs(answer, node, ports);
        }
        Ok(stand_in)
    }

    fn bind(&mut self, node: &mut NodeBuilder, ports: &[Port]) {
        for port in ports {
            match port.direction {
                Direction::Input => self.inputs.push((port.name.clone(), node.input(&port.name))),
                Direction::Output => {
                    self.outputs
                        .extend(node.output(&port.name).map(|slot| (port.name.clone(), slot)));
                }
            }
        }
        self.written.extend(self.outputs.iter().map(|(_, slot)| *slot));
        // Only the tree says which ports a node without a model has.
        for attribute in
            node.element.attributes().filter(|attribute| ports.is_empty() && attribute.is_port())
        {
            if let Some(key) = key_in(attribute.value(), attribute.name()) {
                self.written.push(node.split_key(attribute.name(), key).slot);
            }
        }
    }

    fn bind_scripted_outputs(
        &mut self,
        answer: &ScriptedAnswer,
        node: &mut NodeBuilder,
        ports: &[Port],
    ) {
        let outputs = ports.iter().filter(|port| port.direction == Direction::Output);
        let known = outputs.map(|port| port.name.as_str());
        for entry in &answer.outputs {
            let port = &*entry.key;
            if known.clone().any(|name| name == port) || self.output(port).is_some() {
                continue;
            }
            if ports.is_empty() && node.attribute(port).is_some() {
                self.outputs.extend(node.output(port).map(|slot| (port.to_owned(), slot)));
            } else {
                let error =
                    Diagnostic::error(format!("`{}` has no output port `{port}`", node.type_id()));
                node.report(error.suggest(port, known.clone()).at(&entry.key_span));
            }
        }
    }

    fn output(&self, port: &str) -> Option<Slot> {
        self.outputs.iter().find(|(name, _)| name == port).map(|(_, slot)| *slot)
    }

    /// Refuses an answer that this node cannot give.
    fn check(&self, answer: &ScriptedAnswer, id: &str) -> Result<(), Diagnostic> {
        let refuse = |message: String| Diagnostic::error(message).at(&answer.span);
        if self.kind == NodeKind::Condition && (answer.is_running() || !answer.after.is_zero()) {
            return Err(refuse(format!("the condition `{id}` cannot be RUNNING")));
        }
        if answer.verdict == Verdict::Child && self.kind != NodeKind::Decorator {
            return Err(refuse(format!(
                "only a node with one child can answer as its CHILD, and `{id}` is none"
            ))
            .with_help("give a status, or for a control node `{like: Sequence}`"));
        }
        let needs_server = answer.verdict == Verdict::Rejected
            || answer.result.is_some()
            || answer.feedback.is_some();
        match &self.remote {
            Some(remote) => remote.check(answer, id),
            None if needs_server => Err(refuse(format!("`{id}` has no server"))
                .with_help("define it in a manifest, or set its ports with `outputs`")),
            None => Ok(()),
        }
    }

    /// Makes one call, and notes it. `None` is a decorator's wish to tick its child.
    #[inline(always)]
    fn call(&mut self, is_start: bool, cx: &mut Context) -> Result<Option<Status>, NodeError> {
        match self.bare_status(is_start, cx.node()) {
            Some(status) => Ok(Some(status)),
            None => self.call_in_full(is_start, cx),
        }
    }

    /// Makes the commonest call, which involves no server, no port and no waiting.
    #[inline(always)]
    fn bare_status(&self, is_start: bool, node: NodeId) -> Option<Status> {
        if self.remote.is_some() || !self.written.is_empty() {
            return None;
        }
        let mut stage = self.stage.lock();
        if stage.tells_inputs || !stage.waiting.is_empty() {
            return None;
        }
        let is_bare = |answer: &ScriptedAnswer| {
            answer.after.is_zero() && matches!(answer.verdict, Verdict::Status(_))
        };
        let status = Some(stage.take_answer(&self.roles, is_bare)?.status());
        let method = self.method(is_start);
        stage.calls.push(LeafCall { node, method, status, inputs: String::new() });
        status
    }

    fn method(&self, is_start: bool) -> &'static str {
        match self.kind {
            NodeKind::Condition => "tick",
            _ if is_start => "start",
            _ => "running",
        }
    }

    #[inline(never)]
    fn call_in_full(
        &mut self,
        is_start: bool,
        cx: &mut Context,
    ) -> Result<Option<Status>, NodeError> {
        let shared = Arc::clone(&self.stage);
        let mut stage = shared.lock();
        let inputs =
            if is_start && stage.tells_inputs { self.describe_inputs(cx) } else { String::new() };
        let answer = self.answer(is_start, &mut stage, cx);
        let status = match &answer {
            Ok(status) => *status,
            Err(error) => error.is_no_data().then_some(Status::Failure),
        };
        if status != Some(Status::Running) {
            stage.take_cue(cx.node());
            stage.servers.forget_request(cx.node());
        }
        if status.is_some() {
            let method = self.method(is_start);
            stage.calls.push(LeafCall { node: cx.node(), method, status, inputs });
        }
        answer
    }

    fn answer(
        &mut self,
        is_start: bool,
        stage: &mut Stage,
        cx: &mut Context,
    ) -> Result<Option<Status>, NodeError> {
        let node = cx.node();
        if let Some(remote) = &mut self.remote
            && is_start
        {
            let is_left_out =
                |slot| stage.left_out.contains(&slot) && cx.blackboard().value(slot).is_empty();
            let lacks_input = (self.inputs.iter())
                .any(|(_, input)| matches!(input, Input::Key(key) if is_left_out(key.slot)));
            if self.is_resuming && !lacks_input {
                let status = remote.resume(cx)?;
                if status != Status::Running {
                    return Ok(Some(status));
                }
            } else {
                remote.start(lacks_input, cx)?;
            }
        }
        // The next answer is for the next goal, and the last one may yet make that needless.
        if let Some(remote) = self.remote.as_mut().filter(|_| self.is_resuming) {
            let status = if is_start { Status::Running } else { remote.poll(cx)? };
            if status != Status::Running || stage.servers.is_winding_down(node) {
                return Ok(Some(status));
            }
        }
        self.is_resuming = false;
        let cue = stage.take_cue(node).unwrap_or_else(|| Cue {
            answer: stage.take_answer(&self.roles, |_| true).unwrap_or(&self.unscripted).clone(),
            taken_at: cx.now(),
            roles: Arc::clone(&self.roles),
        });
        let mut remote = self.remote.as_mut().filter(|remote| remote.is_in_use());
        let due = match &mut remote {
            Some(remote) => remote.answer_time(&cue, is_start, stage, cx)?,
            None => Some(cue.taken_at + cue.answer.after),
        };
        let Some(due) = due.filter(|due| *due <= cx.now()) else {
            stage.waiting.insert(node, cue);
            return remote.map_or(Ok(Status::Running), |remote| remote.poll(cx)).map(Some);
        };
        let status = match remote {
            Some(remote) => remote.take(&cue.answer, due, &mut stage.servers, cx)?,
            None => cue.answer.status(),
        };
        if cue.answer.result.is_none() {
            stage.left_out.extend(&self.written);
        }
        // A timeout may have come before the answer.
        if status == cue.answer.status() {
            for entry in &cue.answer.outputs {
                if let Some(slot) = self.output(&entry.key) {
                    cx.set(slot, entry.value.to_value());
                }
            }
        }
        // Timed answers follow each other without a gap.
        let is_timed = |answer: &ScriptedAnswer| !answer.after.is_zero();
        if status == Status::Running
            && is_timed(&cue.answer)
            && let Some(answer) = stage.take_answer(&self.roles, is_timed).cloned()
        {
            stage.waiting.insert(node, Cue { answer, taken_at: due, ..cue });
            return Ok(Some(status));
        }
        Ok(Some(status).filter(|_| cue.answer.verdict != Verdict::Child))
    }

    /// The ports that the tree gives, with their values.
    fn describe_inputs(&self, cx: &Context) -> String {
        let given = self
            .inputs
            .iter()
            .filter(|(_, input)| matches!(input, Input::Literal(_) | Input::Key(_)));
        let described = given.map(|(port, input)| match cx.get_as_written(input) {
            Ok(value) => format!("{port} = {value}"),
            Err(_) => format!("{port} = (no value)"),
        });
        described.collect::<Vec<_>>().join(", ")
    }

    fn halt(&mut self, cx: &mut Context) {
        let node = cx.node();
        let mut stage = self.stage.lock();
        let cue = stage.take_cue(node);
        if let Some(remote) = &mut self.remote {
            if let Some(own_end) = cue.and_then(|cue| remote.own_end(node, &cue, &stage)) {
                stage.servers.leave_running(node, own_end);
            }
            remote.halt(cx);
        }
        self.is_running = false;
        stage.servers.forget_request(node);
        stage.calls.push(LeafCall { node, method: "halt", status: None, inputs: String::new() });
    }
}

impl Action for StandIn {
    fn on_start(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        self.is_resuming = false;
        Ok(self.call(true, cx)?.unwrap_or(Status::Failure))
    }

    fn on_resumed(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        self.is_resuming = true;
        Ok(self.call(true, cx)?.unwrap_or(Status::Failure))
    }

    fn on_running(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        Ok(self.call(false, cx)?.unwrap_or(Status::Failure))
    }

    fn on_halted(&mut self, cx: &mut Context) {
        self.halt(cx);
    }
}

impl Decorator for StandIn {
    fn before_child(&mut self, cx: &mut Context) -> Result<Option<Status>, NodeError> {
        let status = self.call(!self.is_running, cx)?;
        self.is_running = status == Some(Status::Running);
        Ok(status)
    }

    fn after_child(&mut self, _cx: &mut Context, child: Status) -> Result<Status, NodeError> {
        self.is_running = child == Status::Running;
        Ok(child)
    }

    fn on_halted(&mut self, cx: &mut Context) {
        self.halt(cx);
    }
}
