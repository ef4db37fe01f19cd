//! A subscriber node: it copies fields of a topic's latest message to its output ports.
//!
//! It succeeds at once if every output gets a value. Otherwise it writes nothing and fails.

use crate::base::interface::Part;
use crate::base::{Peek, StateVisitor, Step, Value};
use crate::manifest::bind::binder::Binder;
use crate::manifest::bind::template::Template;
use crate::manifest::bind::wiring::{CachedTopic, Endpoint};
use crate::manifest::format::spec::Job;
use crate::tree::{Action, Context, NodeError, Slot, Status};

pub(crate) struct SubscriberNode {
    message: Slot,
    outputs: Vec<Output>,
}

struct Output {
    slot: Option<Slot>,
    path: Vec<Step>,
    otherwise: Option<Template>,
    /// The value that is about to be written, or was written last.
    value: Value,
}

pub(crate) fn build(binder: &mut Binder) -> Option<SubscriberNode> {
    let Job::Subscriber(spec) = &binder.spec.job else { return None };
    let of = binder.type_of(&spec.peer, Part::Whole);
    let outputs = spec.outputs.iter().map(|output| {
        let otherwise = spec.otherwise.iter().find(|entry| *entry.key == *output.port);
        Output {
            slot: binder.output(output, of.as_ref()),
            path: output.path.clone(),
            otherwise: otherwise.map(|entry| binder.template(&entry.value, None)),
            value: Value::Empty,
        }
    });
    let outputs = outputs.collect();
    let name = binder.name_of(&spec.peer)?;
    let key = format!("topic:{name}");
    let message = binder.builder.write_root(&key);
    if binder.needs.topics.iter().all(|topic| topic.key != key) {
        let endpoint = Endpoint::of_topic(name, &spec.peer);
        let topic = CachedTopic::new(key, message, endpoint, &spec.peer);
        binder.needs.topics.push(CachedTopic { optional: !spec.otherwise.is_empty(), ..topic });
    }
    Some(SubscriberNode { message, outputs })
}

impl Output {
    fn update(&mut self, message: &Value, context: &Context) -> Result<(), NodeError> {
        match (message.peek(&self.path), &self.otherwise) {
            (Err(_) | Ok(Peek::Empty | Peek::Text("")), Some(otherwise)) => {
                let value = otherwise.evaluate(context)?;
                self.value = if value.as_str() == Some("") { Value::Empty } else { value };
            }
            // Text that has not changed is not copied again.
            (Ok(text @ Peek::Text(_)), _) if text == self.value.shallow() => {}
            _ => self.value = message.get(&self.path).unwrap_or_default(),
        }
        Ok(())
    }
}

impl Action for SubscriberNode {
    fn on_start(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        for output in &mut self.outputs {
            output.update(context.blackboard().value(self.message), context)?;
            if output.value.is_empty() {
                context.set_reason("the topic has no data");
                return Ok(Status::Failure);
            }
        }
        for Output { slot, value, .. } in &self.outputs {
            slot.iter().for_each(|&slot| context.set(slot, value.clone()));
        }
        Ok(Status::Success)
    }

    fn on_running(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        self.on_start(context)
    }

    fn on_halted(&mut self, _context: &mut Context) {}

    fn state(&mut self, _context: &Context, _visitor: &mut StateVisitor) {}
}
