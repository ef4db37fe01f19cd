//! Writes the manifest entry for an installed type, with a port for each of its fields.

use crate::base::interface::{MessageType, Part, Sort, Type, TypeName};
use crate::base::{Diagnostic, Step, Value};
use crate::cli::{installed_defaults, installed_types};
use crate::manifest::check_name;
use crate::tree::Registry;

const SORTS: [Sort; 3] = [Sort::Action, Sort::Service, Sort::Message];

pub(super) fn write(type_name: &str, server: &str) -> Result<String, Diagnostic> {
    let describe = installed_types().ok_or_else(|| {
        Diagnostic::error("there are no installed types")
            .with_help("source ROS 2, and use a `bt` that was built with it")
    })?;
    check_name(server)?;
    // In `package/Name`, the sort is the one that is installed.
    let names: Vec<_> =
        SORTS.iter().filter_map(|sort| TypeName::parse(type_name, *sort).ok()).collect();
    let is_installed = |name: &&TypeName| describe(name, sent_part(name.sort).0).is_ok();
    let name = match names.iter().find(is_installed).or(names.first()) {
        Some(name) => name.clone(),
        None => TypeName::parse(type_name, Sort::Action)?,
    };
    let (sent, sent_key) = sent_part(name.sort);
    let sent_type = describe(&name, sent)?;
    let last = server.rsplit('/').next().unwrap_or(server);
    let mut entry = EntryText::default();
    let (section, name_key, verb, replies): (_, _, _, &[_]) = match name.sort {
        Sort::Action => {
            ("actions", "server", "", &[(Part::Feedback, "feedback"), (Part::Result, "result")])
        }
        Sort::Service => ("services", "server", "", &[(Part::Response, "response")]),
        Sort::Message => {
            entry.lines.push(format!("topics:\n  {last}: {{topic: \"{server}\", type: {name}}}\n"));
            ("publishers", "topic", "Publish", &[])
        }
    };
    entry.lines.push(format!("{section}:\n  {}:", node_id(verb, last)));
    entry.lines.push(format!("    {name_key}: \"{server}\"\n    type: {name}"));
    entry.add_inputs(sent_key, &sent_type, &installed_defaults(&name, sent));
    for (part, key) in replies {
        entry.add_outputs(key, &*describe(&name, *part)?);
    }
    Ok(entry.lines.join("\n") + "\n")
}

fn sent_part(sort: Sort) -> (Part, &'static str) {
    match sort {
        Sort::Action => (Part::Goal, "goal"),
        Sort::Service => (Part::Request, "request"),
        Sort::Message => (Part::Whole, "message"),
    }
}

/// `navigate_to_pose` gives `NavigateToPose`, and `sleep` gives `CallSleep`.
fn node_id(verb: &str, server: &str) -> String {
    let mut id = verb.to_owned();
    for word in server.split('_').filter(|word| !word.is_empty()) {
        id += &word[..1].to_uppercase();
        id += &word[1..];
    }
    let is_taken =
        Registry::is_reserved(&id) || Registry::new().models().any(|model| model.id == id);
    if is_taken || !id.starts_with(char::is_alphabetic) { format!("Call{id}") } else { id }
}

#[derive(Default)]
struct EntryText {
    lines: Vec<String>,
    ports: Vec<String>,
}

impl EntryText {
    /// The field's name, or with the section's before it where that is taken.
    fn port(&mut self, section: &str, field: &str) -> String {
        let is_taken = field == "name" || self.ports.iter().any(|port| port == field);
        let port = if is_taken { format!("{section}_{field}") } else { field.to_owned() };
        self.ports.push(port.clone());
        port
    }

    /// A nested message is a required port. Any other has the type's own default.
    fn add_inputs(&mut self, section: &str, message: &MessageType, defaults: &Value) {
        let mut ports = Vec::new();
        let mut fields = Vec::new();
        for (field, of) in &message.fields {
            if matches!(of, Type::Message(header) if header.name == "std_msgs/msg/Header") {
                let port = self.port(field, "frame_id");
                ports.push(format!("{port}: \"\""));
                fields.push(format!("{field}: {{stamp: now, frame_id: \"{{{port}}}\"}}"));
                continue;
            }
            let port = self.port(section, field);
            let default = match of {
                Type::Message(_) if of.is_time() || of.is_duration() => 0.0.into(),
                Type::Message(_) => Value::Empty,
                _ => defaults.get(&[Step::field(field)]).unwrap_or_default(),
            };
            ports.push(format!("{port}: {}  # {of}", default.to_json()));
            fields.push(format!("{field}: \"{{{port}}}\""));
        }
        self.add_map("ports", &ports);
        self.add_map(section, &fields);
    }

    fn add_outputs(&mut self, section: &str, message: &MessageType) {
        let output = |(field, of): &(String, Type)| {
            format!("{}: {field}  # {of}", self.port(section, field))
        };
        let outputs: Vec<_> = message.fields.iter().map(output).collect();
        self.add_map(section, &outputs);
        let has_verdict = message
            .fields
            .iter()
            .any(|field| matches!(field, (name, Type::Bool) if name == "success"));
        if has_verdict && section != "feedback" {
            self.lines.push(format!("    success_if: {section}.success"));
        }
    }

    fn add_map(&mut self, key: &str, entries: &[String]) {
        if !entries.is_empty() {
            self.lines.push(format!("    {key}:"));
            self.lines.extend(entries.iter().map(|entry| format!("      {entry}")));
        }
    }
}
