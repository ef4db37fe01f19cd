//! What a search has to know of the manifest's entries, to leave out what makes no difference.

use super::Manifest;
use super::format::spec::{EntryKind, OutputPart};
use crate::base::interface::{Part, Type, TypeName};

/// What an action or a service node makes of its server's moves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RequestHabits {
    pub reads_reply: bool,
    pub reads_feedback: bool,
    /// It tells the ways of failing apart.
    pub reads_outcome: bool,
    pub minds_acceptance: bool,
    pub resends: bool,
}

impl Manifest {
    /// There are none unless the node `id` is an action or a service.
    pub fn request_habits(&self, id: &str) -> Option<RequestHabits> {
        let EntryKind::Request(request) = &self.nodes.get(id)?.1.job else { return None };
        let hooks = &request.hooks;
        let is_computed =
            request.reply.iter().any(|output| matches!(output.part, OutputPart::Computed { .. }));
        let reads_outcome =
            !hooks.on_end.is_empty() || hooks.succeed_anyway_if.is_some() || is_computed;
        Some(RequestHabits {
            reads_reply: !request.reply.is_empty() || request.success_if.is_some(),
            reads_feedback: !request.feedback.is_empty() || request.feedback_timeout.is_some(),
            reads_outcome,
            minds_acceptance: request.feedback_timeout.is_some() || request.resend.is_some(),
            resends: request.resend.is_some(),
        })
    }

    pub fn is_condition(&self, id: &str) -> bool {
        self.nodes.get(id).is_some_and(|(_, spec)| matches!(spec.job, EntryKind::Condition(_)))
    }

    pub fn is_cancel(&self, id: &str) -> bool {
        self.nodes.get(id).is_some_and(|(_, spec)| matches!(spec.job, EntryKind::Cancel(_)))
    }

    /// Whether it has this root key.
    pub fn declares(&self, key: &str) -> bool {
        self.roots.contains_key(key)
    }

    /// The type of a topic's messages, if that can be known.
    pub fn message_type(&self, name: &TypeName) -> Option<Type> {
        self.describe(name, Part::Whole)?.ok().map(Type::Message)
    }
}
