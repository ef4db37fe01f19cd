//! Messages as a manifest writes them: constants, with `"{expression}"` where a value is computed.

use std::mem;
use std::time::Duration;

use super::binder::Binder;
use crate::base::interface::{Part, Type};
use crate::base::yaml::{Content, Node};
use crate::base::{Diagnostic, Map, Step, Value};
use crate::goals::requests::Requests;
use crate::manifest::format::spec::Peer;
use crate::tree::script::Script;
use crate::tree::{Context, Input, NodeError};

pub(crate) enum Template {
    Constant(Value),
    Key(Input),
    Expression(Script),
    /// Pieces of text, joined.
    Text(Vec<Template>),
    List(Vec<Template>),
    Map(Vec<(String, Template)>),
}

impl Template {
    pub fn evaluate(&self, context: &Context) -> Result<Value, NodeError> {
        let all = |parts: &[Self]| -> Result<Vec<_>, _> {
            parts.iter().map(|part| part.evaluate(context)).collect()
        };
        Ok(match self {
            Self::Constant(value) => value.clone(),
            Self::Key(input) => context.get(input)?,
            Self::Expression(script) => script.value(context.blackboard(), context.now())?,
            Self::Text(pieces) => {
                all(pieces)?.iter().map(Value::to_string).collect::<String>().into()
            }
            Self::List(items) => all(items)?.into(),
            Self::Map(fields) => {
                let fields =
                    fields.iter().map(|(name, it)| Ok((name.clone(), it.evaluate(context)?)));
                fields.collect::<Result<Map, NodeError>>()?.into()
            }
        })
    }

    pub fn seconds(&self, context: &Context) -> Result<Duration, NodeError> {
        self.evaluate(context)?.to_duration().map_err(NodeError::new)
    }

    /// The text, if it is known before the first tick.
    pub fn fixed_text(&self) -> Option<String> {
        match self {
            Self::Constant(value) => Some(value.to_string()),
            Self::Text(pieces) => pieces.iter().map(Self::fixed_text).collect(),
            _ => None,
        }
    }
}

/// A whole goal, request or message.
pub(crate) struct MessageTemplate {
    template: Template,
    of: Option<Type>,
}

impl MessageTemplate {
    /// The message for now, checked against its type.
    pub fn build(&self, context: &mut Context) -> Result<Value, NodeError> {
        let value = self.template.evaluate(context)?;
        let Some(of) = &self.of else { return Ok(value) };
        let fitted = of.fit(&value, requests(context)?.ros_time);
        fitted.map_err(|why| NodeError::new(Diagnostic::from(why)))
    }
}

pub(crate) fn requests<'c>(context: &'c mut Context) -> Result<&'c mut Requests, NodeError> {
    context.host().ok_or_else(|| NodeError::new("this node runs only in the ROS executor"))
}

impl Binder<'_, '_, '_> {
    pub fn message(&mut self, node: Option<&Node>, peer: &Peer, part: Part) -> MessageTemplate {
        let of = self.type_of(peer, part);
        let template =
            node.map_or(Template::Map(Vec::new()), |node| self.template(node, of.as_ref()));
        MessageTemplate { template, of }
    }

    /// A time, which may be computed.
    pub fn seconds(&mut self, node: &Node) -> Template {
        let template = self.template(node, None);
        if let Template::Constant(value) = &template {
            self.found.keep(value.to_duration().map_err(|why| node.error(why.to_string())));
        }
        template
    }

    /// Compiles `node`, and checks as much of it against `of` as is known before the first tick.
    pub fn template(&mut self, node: &Node, of: Option<&Type>) -> Template {
        match (&node.content, of) {
            (Content::Map(entries), None | Some(Type::Message(_))) => {
                let set = entries.iter().filter(|entry| !entry.value.is_null() || of.is_some());
                let fields = set.filter_map(|entry| {
                    let field = of.map(|of| of.field(&entry.key)).transpose();
                    let field = self.found.keep(field.map_err(|why| why.at(&entry.key_span)))?;
                    let beside = of.map(|of| of.constants_beside(&[Step::field(&entry.key)]));
                    let outer =
                        mem::replace(&mut self.target_constants, beside.unwrap_or_default());
                    let template =
                        (!entry.value.is_null()).then(|| self.template(&entry.value, field));
                    self.target_constants = outer;
                    Some((entry.key.to_string(), template?))
                });
                Template::Map(fields.collect())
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

    fn computed(&mut self, node: &Node, text: &str, of: Option<&Type>) -> Template {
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
    fn interpolate(&mut self, node: &Node, text: &str, of: Option<&Type>) -> Template {
        let (mut pieces, mut taken) = (Vec::new(), 0);
        for (open, _) in text.match_indices('{') {
            let rest = &text[open + 1..];
            let Some(end) = rest.find(['{', '}']).filter(|&end| rest[end..].starts_with('}'))
            else {
                continue;
            };
            let path = Step::parse_path(&rest[..end]).unwrap_or_default();
            let is_declared =
                matches!(path.first(), Some(Step::Field(root)) if self.is_declared(root));
            if is_declared || Script::is_call(&rest[..end]) {
                pieces.push(Template::Constant(text[taken..open].into()));
                pieces.push(self.reference(node, rest[..end].trim(), None));
                taken = open + end + 2;
            }
        }
        pieces.push(Template::Constant(text[taken..].into()));
        let joined = Template::Text(pieces);
        joined.fixed_text().map_or(joined, |text| self.fixed(text.into(), of, &node.span))
    }

    fn reference(&mut self, node: &Node, code: &str, of: Option<&Type>) -> Template {
        if let Some(value) = self.constant(code).filter(|_| !self.is_port(code)) {
            return self.fixed(value.clone(), of, &node.span);
        }
        if !self.is_port(code) {
            let script = self.expression(node, code, None);
            let key = self.reads.last().cloned().filter(|_| self.is_declared_path(code));
            if let (Some(mut key), Some(of), Some(path)) = (key, of, Step::parse_path(code)) {
                key.path = key.path.iter().chain(&path[1..]).cloned().collect();
                self.needs.fits.push((key, of.clone(), node.span.clone()));
            }
            return script.map_or(Template::Constant(Value::Empty), Template::Expression);
        }
        let span = self.builder.port_span(code);
        match self.raw_port(code) {
            Input::Literal(value) | Input::Default(value) => self.fixed(value, of, &span),
            Input::Key(key) => {
                self.needs.fits.extend(of.map(|of| (key.clone(), of.clone(), span)));
                Template::Key(Input::Key(key))
            }
            Input::Absent => Template::Constant(Value::Empty),
        }
    }

    /// Whether `code` is nothing but a path under a topic or an initial value.
    fn is_declared_path(&self, code: &str) -> bool {
        let is_plain = code.chars().all(|c| c.is_alphanumeric() || "_.[]".contains(c));
        let root = code.split(['.', '[']).next().unwrap_or_default();
        is_plain && self.is_declared(root) && !self.is_port(root)
    }

    fn fixed(&mut self, value: Value, of: Option<&Type>, span: &crate::base::Span) -> Template {
        let takes_names =
            matches!(of, Some(Type::Bool | Type::Integer { .. } | Type::Float { .. }));
        let name = value.as_str().filter(|_| takes_names).map(str::trim);
        let named = name.and_then(|name| self.constant(name).or(self.target_constants.get(name)));
        let value = named.unwrap_or(&value).clone();
        if let Some(misfit) = of.and_then(|of| of.fit(&value, 0).err()) {
            let mut error = Diagnostic::from(misfit).at(span);
            if let Some(name) = name.filter(|_| !self.target_constants.is_empty()) {
                let names: Vec<_> = self.target_constants.keys().map(String::as_str).collect();
                error = error.with_help(format!("the constants here are: {}", names.join(", ")));
                error = error.suggest(name, names);
            }
            self.found.push(error);
        }
        Template::Constant(value)
    }
}
