//! Follows the types of messages from topics and outputs through the entries that get their parts.

use super::NodeBuilder;
use crate::base::diagnostic::MAX_REPORTS;
use crate::base::interface::Type;
use crate::base::{Map, Severity, Span, Step};
use crate::tree::{Input, Slot};

/// A place in a message whose type is known.
#[derive(Clone)]
pub(crate) struct MessagePart {
    message: Type,
    path: Vec<Step>,
}

/// What the nodes that have been built so far write to an entry.
pub(crate) struct WrittenType {
    latest: MessagePart,
    /// How many writers in a row have given it this type.
    pub writers: usize,
}

impl MessagePart {
    pub fn new(message: &Type, path: &[Step]) -> Self {
        Self { message: message.clone(), path: path.into() }
    }

    fn at(&self, path: &[Step]) -> Self {
        Self::new(&self.message, &[&self.path, path].concat())
    }

    fn type_name(&self) -> Option<String> {
        self.message.at(&self.path).ok().map(Type::to_string)
    }
}

impl NodeBuilder<'_, '_> {
    /// The type of the root entry of a topic, a queue or a frame, if types are known.
    fn declared_type(&self, slot: Slot) -> Option<Type> {
        let blackboard = &self.assembly.blackboard;
        let key = blackboard.key(slot);
        let type_of = self.assembly.options.topic_type.as_ref()?;
        type_of(key).filter(|_| blackboard.root_slot(key) == Some(slot))
    }

    /// Where in a message `path` leads from an entry.
    pub(crate) fn message_part(&self, slot: Slot, path: &[Step]) -> Option<MessagePart> {
        let written = || Some(self.assembly.mentions.types.get(&slot)?.latest.at(path));
        self.declared_type(slot).map(|of| MessagePart::new(&of, path)).or_else(written)
    }

    /// Says that this node writes `part` to an entry.
    pub(crate) fn note_type(&mut self, slot: Option<Slot>, part: Option<MessagePart>) {
        let (Some(slot), Some(latest)) = (slot, part) else { return };
        let Some(name) = latest.type_name() else { return };
        let types = &mut self.assembly.mentions.types;
        let alike = types.get(&slot).filter(|old| old.latest.type_name().as_ref() == Some(&name));
        let writers = alike.map_or(0, |old| old.writers) + 1;
        types.insert(slot, WrittenType { latest, writers });
    }

    /// The entry of the output `port`, which gets the items of `list`.
    pub(crate) fn item_output(&mut self, port: &str, list: &Input) -> Option<Slot> {
        let slot = self.output(port);
        if let Input::Key(key) = list {
            let list = self.message_part(key.slot, &key.path);
            self.note_type(slot, list.map(|list| list.at(&[Step::Index(0)])));
        }
        slot
    }

    /// The constants beside a field of the message that an entry holds, or has a part of.
    pub(crate) fn constants_beside(&self, slot: Slot, path: &[Step]) -> Map {
        let part = self.message_part(slot, path);
        part.map(|part| part.message.constants_beside(&part.path)).unwrap_or_default()
    }

    /// Checks that the type of an entry has `path`.
    pub(crate) fn check_path(
        &mut self,
        slot: Slot,
        path: &[Step],
        span: impl FnOnce(&Self) -> Span,
    ) {
        match self.declared_type(slot).map(|of| of.at(path).map(drop)) {
            Some(Ok(())) => {}
            Some(Err(error)) => self.report(error.at(&span(self))),
            None => self.check_written_path(slot, path, span),
        }
    }

    /// The same for what nodes write. It is only a warning, since another value may be set later.
    pub(crate) fn check_written_path(
        &mut self,
        slot: Slot,
        path: &[Step],
        span: impl FnOnce(&Self) -> Span,
    ) {
        let mentions = &self.assembly.mentions;
        let part = mentions.types.get(&slot).map(|written| written.latest.at(path));
        if mentions.unless_retyped.len() <= MAX_REPORTS
            && let Some(mut warning) = part.and_then(|part| part.message.at(&part.path).err())
        {
            warning.severity = Severity::Warning;
            let warning = warning.at(&span(self));
            self.assembly.mentions.unless_retyped.push((slot, warning));
        }
    }
}
