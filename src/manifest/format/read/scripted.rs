//! Reads what a node keeps for itself, and the entries that are made of nothing but expressions.

use super::{ManifestReader, check_key_name, check_port_name, word};
use crate::base::Diagnostic;
use crate::base::interface::Sort;
use crate::base::yaml::{Fields, YamlEntry, YamlNode};
use crate::manifest::format::spec::{Chooser, EntryKind, OwnKeys, RequestHooks, Scripted, Topic};
use crate::manifest::format::{keys, queue};
use crate::tree::Status;

impl ManifestReader<'_> {
    pub(super) fn own_keys(&mut self, fields: Fields) -> OwnKeys {
        let no_value = fields.read("no_value", self.found, |node| word(node, &keys::NO_VALUE));
        let memory = self.ports(fields, "memory").to_vec();
        let topics = self.ports(fields, "topics");
        for entry in memory.iter().chain(topics) {
            self.found.keep(check_key_name(entry));
        }
        let topics =
            topics.iter().filter_map(|entry| Some((entry.clone(), self.own_topic(entry)?)));
        OwnKeys { takes_defaults: no_value == Some("default"), topics: topics.collect(), memory }
    }

    /// With the type of a service, the node offers that, and its requests are the messages.
    fn own_topic(&mut self, entry: &YamlEntry) -> Option<Topic> {
        let fields = self.fields(&entry.value, &entry.key_span, keys::OWN_TOPICS);
        let type_name = fields.get("type").and_then(|node| node.text().ok()).unwrap_or_default();
        let sort = if type_name.contains("/srv/") { Sort::Service } else { Sort::Message };
        self.cached_topic(entry, fields, sort)
    }

    /// Names, each with `@` before it if it is a root key, and the values that they get.
    pub(super) fn assignments(&mut self, fields: Fields, key: &str) -> Vec<YamlEntry> {
        let entries = self.ports(fields, key);
        for entry in entries {
            let name = entry.key.strip_prefix('@').unwrap_or(&entry.key);
            self.found.keep(check_key_name(&YamlEntry { key: name.into(), ..entry.clone() }));
        }
        entries.to_vec()
    }

    pub(super) fn scripted(&mut self, fields: Fields, has_child: bool) -> Option<EntryKind> {
        let outputs = self.ports(fields, "outputs").to_vec();
        for output in &outputs {
            self.found.keep(check_port_name(&output.key, &output.key_span));
        }
        Some(EntryKind::Scripted(Box::new(Scripted {
            has_child,
            on_start: self.assignments(fields, "on_start"),
            on_tick: self.assignments(fields, "on_tick"),
            running_if: self.expression(fields, "running_if"),
            proceed_if: self.expression(fields, if has_child { "tick_if" } else { "success_if" }),
            halt_if: self.expression(fields, "halt_if"),
            otherwise: self.otherwise(fields),
            outputs,
            on_success: self.assignments(fields, "on_success"),
            on_end: self.assignments(fields, "on_end"),
        })))
    }

    pub(super) fn control(&mut self, fields: Fields) -> Option<EntryKind> {
        Some(EntryKind::Chooser(Box::new(Chooser {
            on_start: self.assignments(fields, "on_start"),
            on_tick: self.assignments(fields, "on_tick"),
            otherwise: self.otherwise(fields),
            on_success: self.assignments(fields, "on_success"),
            on_end: self.assignments(fields, "on_end"),
            running_if: self.expression(fields, "running_if"),
            child: self.expression(fields, "child")?,
        })))
    }

    fn otherwise(&mut self, fields: Fields) -> Status {
        match fields.read("otherwise", self.found, |node| word(node, &keys::STATUSES)) {
            Some("success") => Status::Success,
            Some("running") => Status::Running,
            _ => Status::Failure,
        }
    }

    pub(super) fn cancel(&mut self, entry: &YamlEntry, fields: Fields) -> Option<EntryKind> {
        self.peer(entry, fields, Sort::Action).map(EntryKind::Cancel)
    }

    /// `reply` is the key that has the output ports of the result or the response.
    pub(super) fn request_hooks(&mut self, fields: Fields, reply: &str) -> RequestHooks {
        let outputs = fields.get(reply).and_then(|node| node.entries().ok()).unwrap_or_default();
        let success_only =
            fields.read("success_only", self.found, queue::names).unwrap_or_default();
        for (port, span) in &success_only {
            if outputs.iter().all(|output| *output.key != **port) {
                let error = Diagnostic::error(format!("`{reply}` has no output port `{port:.60}`"));
                self.found
                    .push(error.suggest(port, outputs.iter().map(|output| &output.key)).at(span));
            }
        }
        RequestHooks {
            on_send: self.assignments(fields, "on_send"),
            on_end: self.assignments(fields, "on_end"),
            succeed_anyway_if: self.expression(fields, "succeed_anyway_if"),
            success_only: success_only.into_iter().map(|(port, _)| port).collect(),
            poll: fields
                .read("poll", self.found, YamlNode::duration)
                .filter(|period| !period.is_zero()),
        }
    }
}
