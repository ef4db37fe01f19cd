//! A subscriber node: it copies fields of a topic's latest message to its output ports.
//!
//! It succeeds at once if every output gets a value. Otherwise it writes nothing and fails.

use crate::base::interface::Part;
use crate::base::{Peek, StateVisitor, Value};
use crate::manifest::bind::binder::Binder;
use crate::manifest::bind::outputs::Extract;
use crate::manifest::bind::template::Template;
use crate::manifest::bind::wiring::CachedTopic;
use crate::manifest::format::spec::EntryKind;
use crate::tree::{Action, Context, NodeError, Slot, Status};

pub(crate) struct SubscriberNode {
    message: Slot,
    outputs: Vec<SubscriberOutput>,
}

struct SubscriberOutput {
    slot: Option<Slot>,
    extract: Extract,
    otherwise: Option<Template>,
    /// The value that is about to be written, or was written last.
    value: Value,
}

pub(crate) fn build(binder: &mut Binder) -> Option<SubscriberNode> {
    let EntryKind::Subscriber(spec) = &binder.spec.job else { return None };
    let of = binder.type_of(&spec.peer, Part::Whole);
    let outputs = spec.outputs.iter().filter_map(|output| {
        let otherwise = spec.otherwise.iter().find(|entry| *entry.key == *output.port);
        Some(SubscriberOutput {
            slot: binder.output(output, of.as_ref()),
            extract: binder.extract(output, of.as_ref())?,
            otherwise: otherwise.map(|entry| binder.template(&entry.value, None)),
            value: Value::Empty,
        })
    });
    let outputs: Vec<_> = outputs.collect();
    let name = binder.name_of(&spec.peer)?;
    let message = binder.subscribe(format!("topic:{name}"), name, &spec.peer, |topic| {
        CachedTopic { optional: !spec.otherwise.is_empty(), ..topic }
    });
    for output in &outputs {
        let path = if let Extract::Path(path) = &output.extract { &path[..] } else { &[] };
        binder.builder.assembly.mentions.note_part(message, Some(path));
    }
    Some(SubscriberNode { message, outputs })
}

impl SubscriberOutput {
    fn update(&mut self, message: &Value, context: &mut Context) -> Result<(), NodeError> {
        if message.unknown().is_some() {
            self.value = self.extract.of(message, context);
            if let Some(unknown) = self.value.unknown() {
                if self.otherwise.is_none() || !unknown.may_be_text() || !unknown.is_the_text("") {
                    return Ok(());
                }
                self.value = Value::Empty;
            }
            return self.fall_back(context);
        }
        // Text that has not changed is not copied again.
        let seen =
            if let Extract::Path(path) = &self.extract { message.peek(path).ok() } else { None };
        match seen {
            Some(Peek::Text("")) if self.otherwise.is_some() => self.value = Value::Empty,
            Some(text @ Peek::Text(_)) if text == self.value.shallow() => {}
            _ => self.value = self.extract.of(message, context),
        }
        self.fall_back(context)
    }

    #[inline(always)]
    fn fall_back(&mut self, context: &mut Context) -> Result<(), NodeError> {
        if let (Peek::Empty | Peek::Text(""), Some(otherwise)) =
            (self.value.shallow(), &self.otherwise)
        {
            let value = otherwise.evaluate(context)?;
            value.check_size().map_err(NodeError::new)?;
            self.value = if value.as_str() == Some("") { Value::Empty } else { value };
        }
        Ok(())
    }
}

impl Action for SubscriberNode {
    fn on_start(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        let message = context.blackboard().value(self.message).clone();
        for output in &mut self.outputs {
            output.update(&message, context)?;
            if output.value.is_empty() {
                context.set_reason("the topic has no data");
                return Ok(Status::Failure);
            }
        }
        for SubscriberOutput { slot, value, .. } in &self.outputs {
            if let Some(slot) = slot {
                context.set(*slot, value.clone());
            }
        }
        Ok(Status::Success)
    }

    fn on_running(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        self.on_start(context)
    }

    fn on_halted(&mut self, _context: &mut Context) {}

    fn state(&mut self, _context: &Context, _visitor: &mut StateVisitor) {}
}
