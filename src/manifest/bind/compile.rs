//! Compiles the message of a manifest entry for one node of a tree.

use std::mem;

use super::binder::{Binder, Placement};
use super::shared::PartOfEntry;
use super::template::{MessageTemplate, Template};
use crate::base::diagnostic::MAX_REPORTS;
use crate::base::interface::{Part, Type};
use crate::base::yaml::{Content, YamlEntry, YamlNode};
use crate::base::{Diagnostic, Peek, Span, Step, Time, Value};
use crate::manifest::format::spec::PeerSpec;
use crate::tree::blackboard::ScopeId;
use crate::tree::script::Script;
use crate::tree::{Input, Key};

/// How many bytes of script take as much memory as one part of a template.
const BYTES_PER_PART: usize = 4;

impl Binder<'_, '_, '_> {
    pub fn message(
        &mut self,
        node: Option<&YamlNode>,
        peer: &PeerSpec,
        part: Part,
    ) -> MessageTemplate {
        let of = self.type_of(peer, part);
        let template =
            node.map_or(Template::Map(Vec::new()), |node| self.template(node, of.as_ref()));
        MessageTemplate { template, of }
    }

    /// A time, which may be computed.
    pub fn seconds(&mut self, node: &YamlNode) -> Template {
        let template = self.template(node, None);
        if let Template::Constant(value) = &template {
            self.found.keep(value.to_duration().map_err(|why| node.error(why.to_string())));
        }
        template
    }

    /// Compiles `node`, and checks as much of it against `of` as is known before the first tick.
    pub fn template(&mut self, node: &YamlNode, of: Option<&Type>) -> Template {
        if !self.builder.may_compile(BYTES_PER_PART) {
            return Template::Constant(Value::Empty);
        }
        let part = PartOfEntry::new(self.spec, node, of);
        if let Some(value) = part.as_ref().and_then(|part| self.needs.shared.parts.get(part)) {
            return Template::Constant(value.clone());
        }
        let varying_before = self.varying_parts;
        let template = self.compile_part(node, of);
        let Some(part) = part.filter(|_| self.varying_parts == varying_before) else {
            return template;
        };
        let blackboard = &self.builder.assembly.blackboard;
        let Ok(value) = template.evaluate_on(blackboard, Time::ZERO) else { return template };
        self.needs.shared.parts.insert(part, value.clone());
        Template::Constant(value)
    }

    fn compile_part(&mut self, node: &YamlNode, of: Option<&Type>) -> Template {
        match (&node.content, of) {
            (Content::Map(entries), None | Some(Type::Message(_))) => {
                Template::Map(entries.iter().filter_map(|entry| self.field(entry, of)).collect())
            }
            (Content::List(items), None | Some(Type::List(..))) => {
                let mut element = None;
                if let Some(list @ Type::List(inner, length)) = of {
                    let fits = list.check_length(*length, items.len());
                    self.found.keep(fits.map_err(|why| Diagnostic::from(why).at(&node.span)));
                    element = Some(&**inner);
                }
                Template::List(items.iter().map(|item| self.template(item, element)).collect())
            }
            (Content::Scalar { text, .. }, _) if text.contains('{') => {
                self.computed(node, text, of)
            }
            // `007` and `1.10` are meant as they are written where text is wanted.
            (Content::Scalar { text, .. }, Some(Type::Text { .. })) => {
                self.fixed(Value::Text(text.clone()), of, &node.span)
            }
            (Content::Map(entries), Some(_)) if matches!(&entries[..], [only] if only.value.is_null()) =>
            {
                let quote = format!("put it in quotes: \"{{{}}}\"", entries[0].key);
                self.found.push(node.error("YAML reads these braces as a map").with_help(quote));
                Template::Constant(Value::Empty)
            }
            _ => self.fixed(node.to_value(), of, &node.span),
        }
    }

    /// A field of a message of type `of`, unless it is null or unknown.
    fn field(&mut self, entry: &YamlEntry, of: Option<&Type>) -> Option<(String, Template)> {
        let field = of.map(|of| of.field(&entry.key)).transpose();
        let field = self.found.keep(field.map_err(|why| why.at(&entry.key_span)))?;
        if entry.value.is_null() || !self.builder.may_keep_text(&entry.key) {
            return None;
        }
        let beside = of.map(|of| of.constants_beside(&[Step::field(&entry.key)]));
        let outer = mem::replace(&mut self.target_constants, beside.unwrap_or_default());
        let template = self.template(&entry.value, field);
        self.target_constants = outer;
        Some((entry.key.to_string(), template))
    }

    fn computed(&mut self, node: &YamlNode, text: &str, of: Option<&Type>) -> Template {
        if !self.builder.may_compile(text.len()) {
            return Template::Constant(Value::Empty);
        }
        let inside = text.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        match inside {
            Some(escaped) if escaped.starts_with('{') && escaped.ends_with('}') => {
                self.fixed(escaped.into(), of, &node.span)
            }
            // Anything else in braces, such as JSON, is text.
            Some(code) if !code.contains(['{', '}', '"']) && !code.trim().is_empty() => {
                self.reference(node, code.trim(), of)
            }
            _ => self.interpolate(node, text, of),
        }
    }

    /// Replaces each `{name}` or `{name.field}` whose name is declared, and each `{function(…)}`.
    /// Other braces are text.
    fn interpolate(&mut self, node: &YamlNode, text: &str, of: Option<&Type>) -> Template {
        let mut pieces = Vec::new();
        let mut taken = 0;
        for (open, _) in text.match_indices('{') {
            let rest = &text[open + 1..];
            let Some(end) = rest.find(['{', '}']).filter(|&end| rest[end..].starts_with('}'))
            else {
                continue;
            };
            let code = &rest[..end];
            let path = Step::parse_path(code).unwrap_or_default();
            let root = if let Some(Step::Field(root)) = path.first() { &**root } else { "" };
            if self.is_declared(root) || Script::is_call(code) {
                pieces.push(Template::Constant(text[taken..open].into()));
                pieces.push(self.reference(node, code.trim(), None));
                taken = open + end + 2;
            } else if !text[..open].ends_with(['{', '$']) {
                self.warn_if_meant_as_key(node, code, root);
            }
        }
        pieces.push(Template::Constant(text[taken..].into()));
        let Some(constants) = pieces.iter().map(Template::as_constant).collect::<Option<Vec<_>>>()
        else {
            return Template::Text(pieces);
        };
        let mut joined = String::new();
        for piece in constants.into_iter().map(Value::to_string) {
            if !self.builder.may_keep_text(&piece) {
                break;
            }
            joined += &piece;
        }
        self.fixed(joined.into(), of, &node.span)
    }

    /// Warns of `{code}` in a text, whose `root` is not declared, if it looks like a key all the same.
    fn warn_if_meant_as_key(&mut self, node: &YamlNode, code: &str, root: &str) {
        let is_name = root.starts_with(char::is_alphabetic)
            && root.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        if !is_name || self.needs.stray_names > MAX_REPORTS {
            return;
        }
        self.needs.stray_names += 1;
        let ports = self.spec.ports.iter().map(|port| &*port.key);
        let warning = Diagnostic::warning(format!("`{{{code}}}` is sent as it is written"))
            .with_help(format!(
                "to put its value in, declare `{root}` under `ports` or `blackboard`"
            ))
            .suggest(root, ports.chain(self.manifest.roots.keys().map(String::as_str)));
        let is_key_of_tree = self.builder.assembly.blackboard.root_slot(root).is_some();
        if warning.has_suggestion() || is_key_of_tree || code.trim() != root {
            self.builder.report(warning.at(&Placement::of(node, code).span(0..code.len())));
        }
    }

    fn reference(&mut self, node: &YamlNode, code: &str, of: Option<&Type>) -> Template {
        if let Some(value) = self.constant(code).filter(|_| !self.is_inner(code)) {
            return self.fixed(value.clone(), of, &node.span);
        }
        if !self.is_port(code) {
            self.varying_parts += 1;
            let script = self.expression(node, code, None);
            let key = self.reads.last().cloned().filter(|_| self.is_declared_path(code));
            if let (Some(mut key), Some(of), Some(path)) = (key, of, Step::parse_path(code)) {
                key.path = key.path.iter().chain(&path[1..]).cloned().collect();
                self.check_later(key, of, node.span.clone());
            }
            let template = script.map_or(Template::Constant(Value::Empty), Template::Expression);
            return self.with_names(template, of);
        }
        let can_be_blank = match of {
            Some(of) => of.fit(&"".into(), 0).is_ok(),
            None => self.builder.default_of(code).is_none_or(|default| default.as_f64().is_none()),
        };
        self.port(code, of, can_be_blank)
    }

    /// The value of a port. Empty text, as Groot2 saves it, leaves it out unless it `can_be_blank`.
    pub(super) fn port(&mut self, port: &str, of: Option<&Type>, can_be_blank: bool) -> Template {
        self.varying_parts += 1;
        let input = self.port_input(port);
        let blackboard = &self.builder.assembly.blackboard;
        let is_blank = match &input {
            Input::Literal(text) => text.as_str().is_some_and(|text| text.trim().is_empty()),
            Input::Key(Key { slot, .. }) => {
                blackboard.owner(*slot) != ScopeId::ROOT
                    && blackboard.value(*slot).as_str() == Some("")
            }
            Input::Default(_) | Input::Absent => false,
        };
        let span = self.builder.port_span(port);
        let default = (is_blank && !can_be_blank).then(|| self.builder.default_input(port, None));
        match (default.flatten(), &input) {
            (None, _) => self.input(input, of, span),
            (Some(default), Input::Key(key)) => {
                self.reads.push(key.clone());
                Template::KeyOr(input, Box::new(self.input(default, of, span)))
            }
            (Some(default), _) => self.input(default, of, span),
        }
    }

    fn input(&mut self, input: Input, of: Option<&Type>, span: Span) -> Template {
        match input {
            Input::Literal(value)
                if !self.builder.may_keep_text(value.as_str().unwrap_or_default()) =>
            {
                Template::Constant(Value::Empty)
            }
            Input::Literal(value) | Input::Default(value) => self.fixed(value, of, &span),
            Input::Key(key) => {
                self.reads.push(key.clone());
                if let Some(of) = of {
                    self.check_later(key.clone(), of, span);
                }
                self.with_names(Template::Key(Input::Key(key)), of)
            }
            Input::Absent => Template::Constant(Value::Empty),
        }
    }

    /// Has the entry checked against its field when the load ends, unless it names a constant.
    fn check_later(&mut self, key: Key, of: &Type, span: Span) {
        let value = self.builder.assembly.blackboard.value(key.slot).peek(&key.path);
        if !matches!(value, Ok(Peek::Text(name)) if self.named(name, Some(of)).is_some()) {
            self.needs.fits.push((key, of.clone(), span));
        }
    }

    fn with_names(&self, template: Template, of: Option<&Type>) -> Template {
        if takes_names(of) && self.builder.assembly.blackboard.has_constants() {
            return Template::Named(Box::new(template));
        }
        template
    }

    /// The constant that `name` stands for in a field of type `of`.
    fn named(&self, name: &str, of: Option<&Type>) -> Option<&Value> {
        self.constant(name).or(self.target_constants.get(name.trim())).filter(|_| takes_names(of))
    }

    /// Whether `code` is nothing but a path under a topic or an initial value.
    fn is_declared_path(&self, code: &str) -> bool {
        let is_plain = code.chars().all(|c| c.is_alphanumeric() || "_.[]".contains(c));
        let root = code.split(['.', '[']).next().unwrap_or_default();
        is_plain && self.is_declared(root) && !self.is_inner(root)
    }

    fn fixed(&mut self, value: Value, of: Option<&Type>, span: &Span) -> Template {
        let name = value.as_str().filter(|_| takes_names(of)).map(str::trim);
        let named = name.and_then(|name| self.named(name, of));
        let value = named.unwrap_or(&value).clone();
        let Some(of) = of else { return Template::Constant(value) };
        let is_parsed = matches!(of, Type::List(..) | Type::Message(_));
        if let Some(text) = value.as_str().filter(|_| is_parsed)
            && !self.needs.shared.has_fitted(&value, of)
            && !self.builder.may_compile(text.len())
        {
            return Template::Constant(Value::Empty);
        }
        match self.needs.shared.fit(&value, of) {
            Ok(Some(fitted)) => return Template::Constant(fitted),
            Ok(None) => self.varying_parts += 1,
            Err(misfit) => {
                let mut error = Diagnostic::from(misfit).at(span);
                if let Some(name) = name.filter(|_| !self.target_constants.is_empty()) {
                    let names: Vec<_> = self.target_constants.keys().map(String::as_str).collect();
                    error =
                        error.with_help(format!("the constants here are: {}", names.join(", ")));
                    error = error.suggest(name, names);
                }
                self.found.push(error);
            }
        }
        Template::Constant(value)
    }
}

/// Whether text in a field of this type can only be the name of a constant, or spell a value.
fn takes_names(of: Option<&Type>) -> bool {
    matches!(of, Some(Type::Bool | Type::Integer { .. } | Type::Float { .. }))
}
