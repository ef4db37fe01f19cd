//! The names that only one node knows: its `memory`, its `topics`, and what it assigns to.

use super::binder::{Binder, Local};
use super::template::Template;
use super::wiring::{CachedTopic, Endpoint};
use crate::base::interface::{Part, Sort};
use crate::base::yaml::YamlEntry;
use crate::base::{Diagnostic, Value};
use crate::manifest::format::spec::{EntryKind, PeerSpec, Topic};
use crate::tree::{Context, NodeError, Slot};

/// Values that are worked out and stored one after the other.
#[derive(Default)]
pub(crate) struct Assignments(Vec<OwnAssignment>);

struct OwnAssignment {
    slot: Slot,
    /// Whether nothing but the node sees the entry.
    is_own: bool,
    value: Template,
}

impl Assignments {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn run(&self, context: &mut Context) -> Result<(), NodeError> {
        self.0.iter().try_for_each(|assignment| assignment.run(context))
    }

    /// Goes on after an error, and leaves that name without a value. Gives the first error.
    pub fn run_all(&self, context: &mut Context) -> Result<(), NodeError> {
        let mut outcome = Ok(());
        for assignment in &self.0 {
            let ran = assignment.run(context);
            if ran.is_err() && assignment.is_own {
                context.set_hidden(assignment.slot, Value::Empty);
            }
            outcome = outcome.and(ran);
        }
        outcome
    }
}

impl OwnAssignment {
    fn run(&self, context: &mut Context) -> Result<(), NodeError> {
        let Self { slot, is_own, value } = self;
        let value = value.evaluate(context)?;
        // Only a template that nests values can make one larger than those that it reads.
        if matches!(value, Value::List(_) | Value::Map(_))
            && !value.is_same(context.blackboard().value(*slot))
        {
            value.check_size().map_err(NodeError::new)?;
        }
        if *is_own {
            context.set_hidden(*slot, value)
        } else {
            context.set(*slot, value)
        }
        Ok(())
    }
}

impl<'a> Binder<'a, '_, '_> {
    /// Makes the entries of the node's `memory` and `topics`.
    pub fn bind_own_keys(&mut self) {
        let own = &self.spec.own;
        for entry in &own.memory {
            self.check_is_free(entry);
            let slot = self.add_own(&entry.key);
            let first = self.template(&entry.value, None);
            let blackboard = &mut self.builder.assembly.blackboard;
            match first.evaluate_on(blackboard, Default::default()) {
                Ok(value) => drop(blackboard.set_hidden(slot, value)),
                Err(why) => self.found.push(entry.value.error(format!("at load, {why}"))),
            }
        }
        for (entry, topic) in &own.topics {
            self.check_is_free(entry);
            let is_service = topic.peer.type_name.sort == Sort::Service;
            let part = if is_service { Part::Request } else { Part::Whole };
            let of = self.type_of(&topic.peer, part).map(|of| topic.type_of_key(of));
            let Some(slot) = self.own_topic(topic) else { continue };
            self.builder.assembly.blackboard.mark_topic(slot);
            self.locals.push(Local { name: &entry.key, slot, of });
        }
        self.reads.clear();
    }

    fn check_is_free(&mut self, YamlEntry { key, key_span, .. }: &YamlEntry) {
        let is_topic = |slot| self.builder.assembly.blackboard.is_topic(slot);
        if self.is_port(key) || self.own_slot(key).is_some_and(is_topic) {
            let error = format!("`{key}` is the name of a port or a topic of this node");
            self.found.push(Diagnostic::error(error).with_help("choose another").at(key_span));
        }
    }

    fn own_slot(&self, name: &str) -> Option<Slot> {
        self.locals.iter().find(|local| local.name == name).map(|local| local.slot)
    }

    pub fn add_own(&mut self, name: &'a str) -> Slot {
        let slot = self.builder.assembly.blackboard.add_unnamed(self.builder.scope, name);
        self.locals.push(Local { name, slot, of: None });
        slot
    }

    /// Nodes share an entry if they keep the same of the same topic.
    fn own_topic(&mut self, topic: &Topic) -> Option<Slot> {
        let name = self.name_of(&topic.peer)?;
        let mut key = format!("topic:{name}");
        key.extend(topic.history.map(|count| format!(" (last {count})")));
        key.extend(topic.max_age.map(|age| format!(" (for {} s)", age.as_secs_f64())));
        key.extend(topic.peer.qos.filter(|qos| qos.is_batched()).map(|_| " (batched)"));
        let slot = self.subscribe(key, name, &topic.peer, |cached| cached.with_options(topic));
        self.builder.assembly.mentions.note_part(slot, Some(&[]));
        Some(slot)
    }

    /// The root entry `key`, which gets the messages of the topic `name`.
    pub fn subscribe(
        &mut self,
        key: String,
        name: String,
        peer: &PeerSpec,
        adjust: impl FnOnce(CachedTopic) -> CachedTopic,
    ) -> Slot {
        let slot = self.builder.write_root(&key);
        let topic = || adjust(CachedTopic::new(key, slot, Endpoint::of_topic(name, peer), peer));
        let first_use = || CachedTopic { is_for_serving: true, ..topic() };
        let cached = self.needs.topics.entry(slot).or_insert_with(first_use);
        cached.is_for_serving &= matches!(self.spec.job, EntryKind::Serve);
        slot
    }

    /// A name is the node's own from its first assignment on, unless it starts with `@`.
    pub fn assignments(&mut self, entries: &'a [YamlEntry]) -> Assignments {
        let bind = |entry: &'a YamlEntry| {
            let value = self.template(&entry.value, None);
            if let Some(key) = entry.key.strip_prefix('@') {
                return OwnAssignment { slot: self.builder.write_root(key), is_own: false, value };
            }
            self.check_is_free(entry);
            let known = self.own_slot(&entry.key);
            OwnAssignment {
                slot: known.unwrap_or_else(|| self.add_own(&entry.key)),
                is_own: true,
                value,
            }
        };
        Assignments(entries.iter().map(bind).collect())
    }

    /// The same for output ports. Those that the tree leaves unbound are not worked out.
    pub fn output_assignments(&mut self, entries: &[YamlEntry]) -> Assignments {
        let bind = |entry: &YamlEntry| {
            let value = self.template(&entry.value, None);
            Some(OwnAssignment { slot: self.builder.output(&entry.key)?, is_own: false, value })
        };
        Assignments(entries.iter().filter_map(bind).collect())
    }
}
