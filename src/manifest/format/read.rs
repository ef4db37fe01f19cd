//! Reads a manifest's YAML, and reports all that is wrong with its form.

mod scripted;
mod serve;

use std::sync::Arc;
use std::time::Duration;

use super::frame::{self, Frame};
use super::keys::{self, ManifestKey};
use super::parameter::Parameter;
use super::queue::{self, Queue};
use super::rule::RuleSpec;
use super::spec::{
    ConditionSpec, EntryKind, NodeSpec, OutputPart, OutputSpec, PeerSpec, PublisherSpec, Qos,
    RequestSpec, Subscriber, Topic,
};
use crate::base::interface::{Sort, TypeName};
use crate::base::yaml::{Content, Fields, YamlEntry, YamlNode};
use crate::base::{Diagnostic, Diagnostics, Span, Step};
use crate::manifest::bind::binder::compile;
use crate::manifest::{Declared, Manifest, RootKeyKind};
use crate::tree::Registry;
use crate::tree::script::SyntaxOnly;

/// The most ports that an entry may have under one of its keys.
const MAX_PORTS: usize = 1000;
const MAX_HISTORY: u64 = 1000;
/// An exit may have to wait for a batch.
const MAX_BATCH: Duration = Duration::from_millis(500);

type ReadJob = fn(&mut ManifestReader, &YamlEntry, Fields) -> Option<EntryKind>;

const NODE_SECTIONS: [(&str, &[ManifestKey], ReadJob); 9] = [
    ("conditions", keys::CONDITIONS, |reader, _, fields| reader.condition(fields)),
    ("actions", keys::ACTIONS, |reader, entry, fields| reader.request(entry, fields, Sort::Action)),
    ("services", keys::SERVICES, |reader, entry, fields| {
        reader.request(entry, fields, Sort::Service)
    }),
    ("publishers", keys::PUBLISHERS, |reader, entry, fields| reader.publisher(entry, fields)),
    ("subscribers", keys::SUBSCRIBERS, |reader, entry, fields| reader.subscriber(entry, fields)),
    ("cancels", keys::CANCELS, |reader, entry, fields| reader.cancel(entry, fields)),
    ("scripts", keys::SCRIPTS, |reader, _, fields| reader.scripted(fields, false)),
    ("decorators", keys::DECORATORS, |reader, _, fields| reader.scripted(fields, true)),
    ("controls", keys::CONTROLS, |reader, _, fields| reader.control(fields)),
];

/// Adds the entries of `document` to `manifest`.
pub(crate) fn read(document: &YamlNode, manifest: &mut Manifest, found: &mut Diagnostics) {
    let sections = document.entries().unwrap_or_default();
    if let Some(version) = sections.iter().find(|section| &*section.key == "version")
        && version.value.count().ok() != Some(keys::VERSION)
    {
        let expected = format!("version {}, which this release reads", keys::VERSION);
        found.push(version.value.expected(&expected));
        manifest.is_partial = true;
        return;
    }
    let mut faults = Diagnostics::default();
    let file = ManifestReader { found: &mut faults }.fields(document, &document.span, keys::FILE);
    manifest.is_partial |= faults.has_errors();
    found.extend(faults);
    let mut reader = ManifestReader { found };
    for (section, each_run) in [("blackboard", false), ("each_run", true)] {
        for entry in reader.entries(file, section) {
            let value = entry.value.to_value();
            reader.declare(&mut manifest.roots, entry, RootKeyKind::Value { value, each_run });
        }
    }
    for entry in reader.entries(file, "constants") {
        reader.found.keep(check_key_name(entry));
        if entry.value.is_null() {
            reader.found.push(Diagnostic::error("a constant needs a value").at(&entry.key_span));
        }
        reader.declare(&mut manifest.roots, entry, RootKeyKind::Constant(entry.value.to_value()));
    }
    for entry in reader.entries(file, "parameters") {
        let parameter = reader.parameter(entry).map_or(RootKeyKind::Broken, RootKeyKind::Parameter);
        reader.declare(&mut manifest.roots, entry, parameter);
    }
    for entry in reader.entries(file, "frames") {
        reader.found.keep(check_key_name(entry));
        let fields = reader.fields(&entry.value, &entry.key_span, keys::FRAMES);
        let frame =
            Frame::read(fields, reader.found).map_or(RootKeyKind::Broken, RootKeyKind::Frame);
        reader.declare(&mut manifest.roots, entry, frame);
    }
    for entry in reader.entries(file, "topics") {
        let topic = reader.topic(entry).unwrap_or(RootKeyKind::Broken);
        reader.declare(&mut manifest.roots, entry, topic);
    }
    manifest.persisted.extend(file.read("persist", reader.found, queue::names).unwrap_or_default());
    for entry in reader.entries(file, "serve") {
        if entry.value.is_null() && manifest.definitions.remove("serve", &entry.key) {
            manifest.served.shift_remove(&*entry.key);
            continue;
        }
        let whole = reader.found.keep(manifest.definitions.complete("serve", entry));
        let served = whole.and_then(|whole| reader.served_action(&whole));
        reader.declare(&mut manifest.served, entry, served);
    }
    for entry in reader.entries(file, "rules") {
        let errors = reader.found.len();
        let fields = reader.fields(&entry.value, &entry.key_span, keys::RULES);
        if reader.found.len() == errors
            && let Some(rule) = RuleSpec::read(entry, fields, reader.found)
        {
            reader.declare(&mut manifest.rules, entry, rule);
        }
    }
    for (section, keys, read_job) in NODE_SECTIONS {
        for entry in reader.entries(file, section) {
            if Registry::is_reserved(&entry.key) {
                let taken = Diagnostic::error(format!("`{}` is a built-in node", entry.key));
                reader.found.push(taken.at(&entry.key_span).with_help("choose another name"));
            } else if entry.value.is_null() && manifest.definitions.remove(section, &entry.key) {
                manifest.nodes.shift_remove(&*entry.key);
            } else if let Some(whole) =
                reader.found.keep(manifest.definitions.complete(section, entry))
            {
                let node = reader.node(&whole, section, keys, read_job);
                reader.declare(&mut manifest.nodes, entry, node);
            } else {
                manifest.is_partial = true;
            }
        }
    }
    file.read("include", reader.found, queue::names);
    for node in reader.entries(file, "port_defaults") {
        let ports = reader.found.keep(node.value.entries()).unwrap_or_default();
        manifest.port_defaults.extend(ports.iter().map(|port| (node.clone(), port.clone())));
    }
}

struct ManifestReader<'a> {
    found: &'a mut Diagnostics,
}

impl ManifestReader<'_> {
    fn fields<'n>(&mut self, node: &'n YamlNode, owner: &Span, keys: &[ManifestKey]) -> Fields<'n> {
        let before = self.found.len();
        let fields = node.fields(&keys.iter().map(|key| key.name).collect::<Vec<_>>(), self.found);
        // A key that is misspelt is not also missing.
        if self.found.len() == before {
            let missing = keys.iter().filter(|key| key.required && fields.get(key.name).is_none());
            let error = |key: &ManifestKey| {
                Diagnostic::error(format!("`{}` is missing", key.name)).at(owner)
            };
            self.found.extend(missing.map(error));
        }
        fields
    }

    fn entries<'n>(&mut self, fields: Fields<'n>, key: &str) -> &'n [YamlEntry] {
        fields.read(key, self.found, YamlNode::entries).unwrap_or_default()
    }

    fn ports<'n>(&mut self, fields: Fields<'n>, key: &str) -> &'n [YamlEntry] {
        let ports = self.entries(fields, key);
        if let Some(excess) = ports.get(MAX_PORTS) {
            let message = format!("there are more than {MAX_PORTS} ports here");
            self.found.push(Diagnostic::error(message).at(&excess.key_span));
            return &[];
        }
        ports
    }

    /// A later file replaces an earlier one's entry. One file cannot mean both.
    fn declare<T>(&mut self, declared: &mut Declared<T>, entry: &YamlEntry, what: T) {
        let span = &entry.key_span;
        if let Some((earlier, _)) = declared.insert(entry.key.to_string(), (span.clone(), what))
            && Arc::ptr_eq(earlier.source(), span.source())
            && !self.found.is_full()
        {
            let message = format!("`{}` is already defined at {earlier}", entry.key);
            self.found.push(Diagnostic::error(message).at(span));
        }
    }

    fn parameter(&mut self, entry: &YamlEntry) -> Option<Parameter> {
        self.found.keep(check_key_name(entry));
        if !matches!(entry.value.content, Content::Map(_)) {
            let help = format!("write `{}: {{default: {}}}`", entry.key, entry.value.to_value());
            self.found.push(entry.value.expected("a map with a `default`").with_help(help));
            return None;
        }
        let fields = self.fields(&entry.value, &entry.key_span, keys::PARAMETERS);
        Parameter::read(entry, fields, self.found)
    }

    fn topic(&mut self, entry: &YamlEntry) -> Option<RootKeyKind> {
        let fields = self.fields(&entry.value, &entry.key_span, keys::TOPICS);
        let topic = self.cached_topic(entry, fields, Sort::Message)?;
        if fields.get("queue").is_some() {
            return Queue::read(fields, topic.peer, topic.restarts, self.found)
                .map(RootKeyKind::Queue);
        }
        Some(RootKeyKind::Topic(topic))
    }

    fn cached_topic(&mut self, entry: &YamlEntry, fields: Fields, sort: Sort) -> Option<Topic> {
        let history = fields.read("history", self.found, |node| match node.count()? {
            count @ 1..=MAX_HISTORY => Ok(count as usize),
            _ => Err(node.expected(&format!("a count from 1 to {MAX_HISTORY}"))),
        });
        let mut flag = |key| fields.read(key, self.found, YamlNode::boolean).unwrap_or(false);
        Some(Topic {
            required: flag("required"),
            restarts: flag("restarts"),
            optional: flag("optional"),
            max_age: fields.read("max_age", self.found, frame::max_age),
            history,
            peer: self.peer(entry, fields, sort)?,
        })
    }

    fn peer(&mut self, entry: &YamlEntry, fields: Fields, sort: Sort) -> Option<PeerSpec> {
        let qos = fields.get("qos").and_then(|node| self.qos(node));
        let name = fields.get("topic").or(fields.get("server"));
        let name = name.cloned().unwrap_or_else(|| key_as_text(entry));
        let (type_name, type_span) = fields.read("type", self.found, |node| {
            let name = TypeName::parse(node.text()?, sort).map_err(|why| why.at(&node.span))?;
            Ok((name, node.span.clone()))
        })?;
        self.found.keep(name.text().map(drop))?;
        Some(PeerSpec { name, type_name, type_span, qos })
    }

    fn qos(&mut self, node: &YamlNode) -> Option<Qos> {
        if !matches!(node.content, Content::Map(_)) {
            return Some(match self.found.keep(word(node, &keys::PRESETS))? {
                "sensor_data" | "best_effort" => Qos::BEST_EFFORT,
                "latched" | "transient_local" => Qos::LATCHED,
                _ => Qos::RELIABLE,
            });
        }
        let fields = self.fields(node, &node.span, keys::QOS_MAP);
        let mut choice = |key, words| fields.read(key, self.found, |node| word(node, words));
        let reliable = choice("reliability", &keys::RELIABILITIES) != Some("best_effort");
        let latched = choice("durability", &keys::DURABILITIES) == Some("transient_local");
        choice("history", &["keep_last"]);
        let depth = fields.read("depth", self.found, |node| match node.count()? {
            depth @ 1..=5000 => Ok(depth as u32),
            _ => Err(node.expected("a depth from 1 to 5000")),
        });
        let batch = fields.read("batch", self.found, |node| match node.duration()? {
            batch if batch <= MAX_BATCH => Ok(batch),
            _ => Err(node.expected(&format!("at most {} seconds", MAX_BATCH.as_secs_f64()))),
        });
        let preset = if latched { Qos::LATCHED } else { Qos::RELIABLE };
        Some(Qos {
            reliable,
            latched,
            depth: depth.unwrap_or(preset.depth),
            batch: batch.unwrap_or_default(),
        })
    }

    fn node(
        &mut self,
        entry: &YamlEntry,
        section: &str,
        keys: &[ManifestKey],
        read_job: ReadJob,
    ) -> NodeSpec {
        let fields = self.fields(&entry.value, &entry.key_span, keys);
        let description =
            fields.read("description", self.found, YamlNode::text).unwrap_or_default();
        let node = NodeSpec {
            description: description.trim().to_owned(),
            ports: self.ports(fields, "ports").to_vec(),
            own: self.own_keys(fields),
            job: read_job(self, entry, fields)
                .unwrap_or(EntryKind::Broken { is_condition: section == "conditions" }),
        };
        for port in &node.ports {
            self.found.keep(check_port_name(&port.key, &port.key_span));
        }
        for (port, span) in node.outputs() {
            if node.ports.iter().any(|input| *input.key == *port) {
                let both =
                    Diagnostic::error(format!("`{port}` is both an input and an output port"));
                self.found.push(both.at(span).with_help("rename one of them"));
            }
        }
        node
    }

    /// Checks the syntax. Names get their meaning when a tree uses the entry.
    fn expression(&mut self, fields: Fields, key: &str) -> Option<YamlNode> {
        fields.read(key, self.found, |node| {
            compile(node, node.text()?, &mut SyntaxOnly::default()).map(|_| node.clone())
        })
    }

    fn condition(&mut self, fields: Fields) -> Option<EntryKind> {
        let no_data = fields.read("no_data", self.found, |node| word(node, &keys::ANSWERS));
        let debounce = fields.read("debounce", self.found, YamlNode::duration).unwrap_or_default();
        Some(EntryKind::Condition(ConditionSpec {
            until: self.expression(fields, "until"),
            when: self.expression(fields, "when")?,
            no_data: no_data.map(|answer| answer == "success"),
            debounce,
        }))
    }

    fn request(&mut self, entry: &YamlEntry, fields: Fields, sort: Sort) -> Option<EntryKind> {
        let (message, reply) =
            if sort == Sort::Action { ("goal", "result") } else { ("request", "response") };
        let get = |key| fields.get(key).cloned();
        let hooks = self.request_hooks(fields, reply);
        let feedback = self.outputs(fields, "feedback");
        let reply = self.outputs(fields, reply);
        Some(EntryKind::Request(Box::new(RequestSpec {
            message: get(message),
            on_halt: self.port_values(fields, "on_halt", feedback.iter().chain(&reply)),
            hooks,
            feedback,
            reply,
            once: fields.read("once", self.found, YamlNode::boolean).unwrap_or(false),
            success_if: self.expression(fields, "success_if"),
            resource: get("resource"),
            server_timeout: get("server_timeout"),
            timeout: get("timeout"),
            feedback_timeout: get("feedback_timeout"),
            resend: self.expression(fields, "resend"),
            resend_if_silent: fields.read("resend_if_silent", self.found, YamlNode::duration),
            peer: self.peer(entry, fields, sort)?,
        })))
    }

    fn publisher(&mut self, entry: &YamlEntry, fields: Fields) -> Option<EntryKind> {
        let peer = self.peer(entry, fields, Sort::Message)?;
        if let Some(qos) =
            fields.get("qos").filter(|_| peer.qos.is_some_and(|qos| qos.is_batched()))
        {
            self.found.push(qos.error("only a subscription can have a `batch`"));
        }
        let required = fields.read("required", self.found, YamlNode::boolean).unwrap_or(false);
        Some(EntryKind::Publisher(PublisherSpec {
            peer,
            required,
            message: fields.get("message").cloned(),
        }))
    }

    fn subscriber(&mut self, entry: &YamlEntry, fields: Fields) -> Option<EntryKind> {
        let outputs = self.outputs(fields, "message");
        let otherwise = self.port_values(fields, "otherwise", outputs.iter());
        let peer = self.peer(entry, fields, Sort::Message)?;
        Some(EntryKind::Subscriber(Subscriber { peer, outputs, otherwise }))
    }

    /// The values that `key` gives to some of the ports of `outputs`.
    fn port_values<'o>(
        &mut self,
        fields: Fields,
        key: &str,
        outputs: impl Iterator<Item = &'o OutputSpec>,
    ) -> Vec<YamlEntry> {
        if let Some(node @ YamlNode { content: Content::Map(_), .. }) = fields.get(key) {
            node.fields(&outputs.map(|output| &*output.port).collect::<Vec<_>>(), self.found);
        }
        self.ports(fields, key).to_vec()
    }

    fn outputs(&mut self, fields: Fields, key: &'static str) -> Vec<OutputSpec> {
        let entries = self.ports(fields, key).iter();
        entries.filter_map(|entry| self.found.keep(output(entry, key))).collect()
    }
}

/// `message` is what an expression calls the message that the output is taken from.
fn output(
    YamlEntry { key, key_span, value }: &YamlEntry,
    message: &'static str,
) -> Result<OutputSpec, Diagnostic> {
    check_port_name(key, key_span)?;
    Ok(OutputSpec {
        port: key.to_string(),
        part: output_part(value, message)?,
        span: value.span.clone(),
    })
}

fn output_part(value: &YamlNode, message: &'static str) -> Result<OutputPart, Diagnostic> {
    let text = value.text()?.trim();
    Ok(match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        Some(code) => {
            compile(value, code, &mut SyntaxOnly::default())?;
            OutputPart::Computed { node: value.clone(), code: code.to_owned(), message }
        }
        None if text == "." => OutputPart::Path(Vec::new()),
        None => OutputPart::Path(Step::parse_path(text).ok_or_else(|| {
            value.expected("a field path, `.` for the whole message, or an \"{expression}\"")
        })?),
    })
}

fn key_as_text(entry: &YamlEntry) -> YamlNode {
    let content = Content::Scalar { text: Arc::clone(&entry.key), plain: false };
    YamlNode { span: entry.key_span.clone(), content }
}

/// A key that only scripts and ports can reach needs a name that they can spell.
fn check_key_name(YamlEntry { key, key_span, .. }: &YamlEntry) -> Result<(), Diagnostic> {
    let is_word = key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word && !matches!(&**key, "true" | "false") {
        return Ok(());
    }
    let error = Diagnostic::error(format!("no script can spell the name `{key:.60}`")).at(key_span);
    Err(error.with_help("use letters, digits and `_`, starting with a letter"))
}

fn check_port_name(name: &str, span: &Span) -> Result<(), Diagnostic> {
    let is_word = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word && name != "name" && name != "ID" {
        return Ok(());
    }
    let help = "use letters, digits and `_`, starting with a letter; `name` and `ID` are taken";
    Err(Diagnostic::error(format!("a port cannot be called `{name}`")).at(span).with_help(help))
}

/// One of `words`, in any case.
fn word(node: &YamlNode, words: &[&'static str]) -> Result<&'static str, Diagnostic> {
    let text = node.text()?.trim();
    let word = words.iter().copied().find(|word| word.eq_ignore_ascii_case(text));
    word.ok_or_else(|| node.expected(&format!("one of {}", words.join(", "))).suggest(text, words))
}
