//! `expect.served`: how the goals of served actions stand, and what their clients were told.

use super::Difference;
use super::sent::{check_field, mismatch};
use crate::base::interface::{Part, Type};
use crate::base::yaml::{Content, YamlEntry, YamlNode};
use crate::base::{Diagnostic, Diagnostics, Span, Value};
use crate::goals::served::GoalStatus;
use crate::manifest::Manifest;
use crate::offline::scenario::one_or_more;
use crate::offline::simulation::{ClientGoal, ModelClients};

/// What is expected of one action.
pub(in crate::offline) struct ServedExpectation {
    entry: YamlEntry,
    /// One, unless the entry is a list.
    goals: Vec<GoalExpectation>,
}

#[derive(Default)]
struct GoalExpectation {
    status: Option<(Span, GoalStatus)>,
    /// A part of the reason.
    reason: Option<(Span, String)>,
    result: Option<YamlNode>,
    feedback: Option<YamlNode>,
}

impl ServedExpectation {
    pub fn read(entry: &YamlEntry, found: &mut Diagnostics) -> Self {
        let goals = one_or_more(&entry.value).iter().map(|node| GoalExpectation::read(node, found));
        Self { goals: goals.collect(), entry: entry.clone() }
    }

    /// Refuses an action that is not served and, where types are known, fields that do not exist.
    pub fn check(&self, clients: &ModelClients, manifest: &Manifest, found: &mut Diagnostics) {
        let Some(served) = found.keep(clients.action(&self.entry.key, &self.entry.key_span)) else {
            return;
        };
        for goal in &self.goals {
            for (node, part) in [(&goal.result, Part::Result), (&goal.feedback, Part::Feedback)] {
                let of = manifest.served_type(&served.name, part);
                let fields = node.as_ref().and_then(|node| found.keep(node.entries()));
                for field in fields.unwrap_or_default() {
                    found.keep(check_field(field, of.as_ref()));
                }
            }
        }
    }

    /// A list has to match all goals, in order. Anything else has to match the latest goal, or one
    /// that had not ended when a step last asked.
    pub(super) fn difference(
        &self,
        clients: &ModelClients,
        manifest: &Manifest,
    ) -> Option<Difference> {
        let YamlEntry { key: name, key_span, value } = &self.entry;
        let served = clients.action(name, key_span).ok()?;
        let goals = clients.goals_of(served);
        let differs = |goal: &ClientGoal, expected: &GoalExpectation| {
            let type_of = |part| manifest.served_type(&served.name, part);
            let Difference { span, text } = expected.difference(goal, type_of)?;
            Some(Difference { span, text: format!("the goal of `{name}` {text}") })
        };
        let whole = |text| Some(Difference { span: value.span.clone(), text });
        if matches!(value.content, Content::List(_)) {
            if goals.len() != self.goals.len() {
                return whole(format!(
                    "`{name}` has had {} goals, not {}",
                    goals.len(),
                    self.goals.len()
                ));
            }
            return goals
                .iter()
                .zip(&self.goals)
                .find_map(|(goal, expected)| differs(goal, expected));
        }
        let Some(latest) = goals.last() else { return whole(format!("`{name}` has had no goal")) };
        let expected = self.goals.first()?;
        let mut open = goals.iter().filter(|goal| !goal.is_settled);
        differs(latest, expected).filter(|_| open.all(|goal| differs(goal, expected).is_some()))
    }

    /// Begins afresh, after the step that has asked.
    pub fn settle(&self, clients: &mut ModelClients) {
        if let Ok(served) = clients.action(&self.entry.key, &self.entry.key_span) {
            let action = served.offer.action.clone();
            clients.settle(&action);
        }
    }
}

impl GoalExpectation {
    fn read(node: &YamlNode, found: &mut Diagnostics) -> Self {
        if !matches!(node.content, Content::Map(_)) {
            return Self { status: found.keep(status(node)), ..Self::default() };
        }
        let fields = node.fields(&["status", "reason", "result", "feedback"], found);
        Self {
            status: fields.read("status", found, status),
            reason: fields
                .read("reason", found, |node| Ok((node.span.clone(), node.text()?.to_owned()))),
            result: fields.get("result").cloned(),
            feedback: fields.get("feedback").cloned(),
        }
    }

    fn difference(
        &self,
        goal: &ClientGoal,
        type_of: impl Fn(Part) -> Option<Type>,
    ) -> Option<Difference> {
        let news = &goal.news;
        let differs = |span: &Span, text| Some(Difference { span: span.clone(), text });
        let mismatch = |found: &Value, expected: &YamlNode, part, what: &str| {
            let of = type_of(part);
            let whole = of.as_ref().map_or(found.clone(), |of| of.complete(found));
            let Difference { span, text } = mismatch(&whole, expected, of.as_ref(), "")?;
            differs(&span, format!("has {what} with {text}"))
        };
        if let Some((span, status)) =
            self.status.as_ref().filter(|(_, status)| *status != news.status)
        {
            let why =
                if news.reason.is_empty() { String::new() } else { format!(" ({})", news.reason) };
            return differs(span, format!("is {}{why}, not {status}", news.status));
        }
        if let Some((span, part)) =
            self.reason.as_ref().filter(|(_, part)| !news.reason.contains(part))
        {
            return differs(
                span,
                format!("has the reason \"{}\", without \"{part}\"", news.reason),
            );
        }
        if let Some(expected) = &self.result {
            if news.status.is_live() || news.status == GoalStatus::Rejected {
                return differs(&expected.span, format!("is {}, and has no result", news.status));
            }
            if let Some(difference) = mismatch(&news.result, expected, Part::Result, "a result") {
                return Some(difference);
            }
        }
        let expected = self.feedback.as_ref()?;
        let Some(latest) = goal.feedback.last() else {
            return differs(&expected.span, "has had no feedback".into());
        };
        let mismatch = |feedback| mismatch(feedback, expected, Part::Feedback, "feedback");
        mismatch(latest)
            .filter(|_| goal.feedback.iter().all(|feedback| mismatch(feedback).is_some()))
    }
}

fn status(node: &YamlNode) -> Result<(Span, GoalStatus), Diagnostic> {
    let word = node.text()?.trim().to_lowercase().replace("cancell", "cancel");
    let names = GoalStatus::ALL.map(|status| status.to_string());
    match names.iter().position(|name| *name == word) {
        Some(index) => Ok((node.span.clone(), GoalStatus::ALL[index])),
        None => Err(node.expected(&format!("one of {}", names.join(", "))).suggest(&word, &names)),
    }
}
