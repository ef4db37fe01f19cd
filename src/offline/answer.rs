//! The `leaves` of a scenario: what nodes answer, call by call.

use std::sync::Arc;
use std::time::Duration;

use super::scenario::{entries, one_or_more};
use crate::base::yaml::{Content, YamlEntry, YamlNode};
use crate::base::{Diagnostic, Diagnostics, Span};
use crate::tree::Status;

const KEYS: &[&str] = &["status", "after", "outputs", "result", "feedback"];

/// What the nodes of one ID or name do.
pub(super) struct LeafScript {
    pub leaf: Arc<str>,
    pub span: Span,
    pub answers: Vec<Arc<ScriptedAnswer>>,
    /// In place of answers: the built-in node that they act like.
    pub like: Option<YamlNode>,
}

pub(super) struct ScriptedAnswer {
    pub verdict: Verdict,
    pub span: Span,
    /// For how long the node is RUNNING first.
    pub after: Duration,
    /// The values of output ports.
    pub outputs: Vec<YamlEntry>,
    /// What the server answers. With it, the node judges the answer itself.
    pub result: Option<YamlNode>,
    pub feedback: Option<YamlNode>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Status(Status),
    /// The server does not take the goal.
    Rejected,
    /// A decorator ticks its child, and answers as that does.
    Child,
}

impl LeafScript {
    pub fn read(entry: &YamlEntry, found: &mut Diagnostics) -> Self {
        let mut script = Self {
            leaf: entry.key.clone(),
            span: entry.key_span.clone(),
            answers: Vec::new(),
            like: None,
        };
        if entry.value.entries().is_ok_and(|keys| keys.iter().any(|key| &*key.key == "like")) {
            script.like = entry.value.fields(&["like"], found).get("like").cloned();
            return script;
        }
        let items = one_or_more(&entry.value);
        if items.is_empty() {
            let error = entry.value.error("the list is empty");
            found.push(error.with_help("give at least one status"));
        }
        script.answers.extend(
            items.iter().filter_map(|item| ScriptedAnswer::read(item, found)).map(Arc::new),
        );
        script
    }
}

impl ScriptedAnswer {
    pub fn plain(verdict: Verdict, span: Span) -> Self {
        Self {
            verdict,
            span,
            after: Duration::ZERO,
            outputs: Vec::new(),
            result: None,
            feedback: None,
        }
    }

    fn read(node: &YamlNode, found: &mut Diagnostics) -> Option<Self> {
        if !matches!(node.content, Content::Map(_)) {
            return Some(Self::plain(found.keep(verdict(node))?, node.span.clone()));
        }
        let fields = node.fields(KEYS, found);
        let mut message =
            |key| fields.read(key, found, |node| node.entries().map(|_| node.clone()));
        let result = message("result");
        let feedback = message("feedback");
        let verdict = match fields.get("status") {
            None if result.is_some() => Verdict::Status(Status::Success),
            None if feedback.is_some() => Verdict::Status(Status::Running),
            status => found.keep(verdict(status.unwrap_or(node)))?,
        };
        let after = fields.read("after", found, YamlNode::duration).unwrap_or_default();
        let is_end = matches!(verdict, Verdict::Status(status) if status.is_finished());
        if let Some(result) = result.as_ref().filter(|_| !is_end) {
            found.push(result.error("only SUCCESS and FAILURE come with a `result`"));
        }
        if verdict == Verdict::Rejected && !after.is_zero() {
            found.push(node.error("a goal is REJECTED at once").with_help("remove `after`"));
        }
        let outputs = entries(fields, "outputs", found);
        Some(Self { verdict, span: node.span.clone(), after, outputs, result, feedback })
    }

    pub fn is_running(&self) -> bool {
        self.verdict == Verdict::Status(Status::Running)
    }

    /// The status of a leaf that gives this answer without a server.
    pub fn status(&self) -> Status {
        if let Verdict::Status(status) = self.verdict { status } else { Status::Failure }
    }
}

fn verdict(node: &YamlNode) -> Result<Verdict, Diagnostic> {
    match node.text().unwrap_or_default().trim().to_uppercase().as_str() {
        "REJECTED" => Ok(Verdict::Rejected),
        "CHILD" => Ok(Verdict::Child),
        word => Status::parse(word).map(Verdict::Status).ok_or_else(|| {
            node.expected("SUCCESS, FAILURE, RUNNING or SKIPPED").with_help(
                "an action may also be REJECTED, and a decorator may answer as its CHILD",
            )
        }),
    }
}
