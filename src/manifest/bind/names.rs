//! Gives the names in an expression of a manifest their meaning.

use std::ops::Range;

use super::binder::{Binder, Local, span_within};
use crate::base::interface::Type;
use crate::base::yaml::Node;
use crate::base::{Diagnostic, Map, Span, Step, Value};
use crate::manifest::Root;
use crate::tree::script::{Fact, Name, Names, SyntaxError, Usage};
use crate::tree::{Input, Slot};

/// A name is a local one, or else a port, or else a root key.
pub(super) struct EntryNames<'n, 'a, 'b, 'o> {
    pub binder: &'n mut Binder<'a, 'b, 'o>,
    pub node: &'n Node,
    pub text: &'n str,
    pub local: Option<&'n Local<'n>>,
}

impl EntryNames<'_, '_, '_, '_> {
    fn local(&self, name: &str) -> Option<&Local<'_>> {
        self.local.filter(|local| local.name == name)
    }

    fn type_of(&self, name: &str) -> Option<Type> {
        match self.local(name) {
            Some(local) => local.of.cloned(),
            None if self.binder.is_port(name) => None,
            None => self.binder.manifest.topic_type(name.trim_start_matches('@')),
        }
    }

    fn root(&mut self, name: &Name, span: &Span) -> Slot {
        let binder = &mut *self.binder;
        let key = name.root.trim_start_matches('@');
        let declared = binder.manifest.roots.get(key).map(|(_, root)| root);
        if declared.is_none() && name.usage == Usage::Constant {
            return binder.builder.read_root_if_any(key);
        }
        let slot = binder.builder.read_root(key);
        match (declared, name.steps) {
            (Some(Root::Value { value, .. } | Root::Constant(value)), [Step::Field(field)]) => {
                if let Value::Map(fields) = value
                    && !fields.contains_key(&**field)
                {
                    let error =
                        Diagnostic::error(format!("in `{key}`, there is no field `{field}`"));
                    binder
                        .needs
                        .unless_written
                        .push((slot, error.at(span).suggest(field, fields.keys())));
                }
            }
            (Some(_), _) => {}
            (None, _) => {
                let ports = binder.spec.ports.iter().map(|port| &*port.key);
                let others = binder.manifest.roots.keys().chain(name.constants.keys());
                let error = Diagnostic::error(format!("unknown key `{key}`"))
                    .at(span)
                    .with_help("declare it under `ports`, `topics` or `blackboard`")
                    .suggest(key, ports.chain(others.map(String::as_str)));
                // Without ROS, the constants of messages are not known.
                let may_be_constant = binder.manifest.describe.is_none() && is_capitals(key);
                if !may_be_constant {
                    binder.needs.undeclared.push((slot, error));
                }
            }
        }
        slot
    }
}

fn is_capitals(name: &str) -> bool {
    name.len() > 1 && name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}

impl Names for EntryNames<'_, '_, '_, '_> {
    fn resolve(&mut self, name: Name) -> Input {
        let span = span_within(self.node, self.text, name.bytes.clone());
        let input = match self.local(name.root) {
            Some(local) => local.slot.into(),
            None if self.binder.is_port(name.root) => {
                self.binder.typed_port(name.root, name.constants)
            }
            None => self.root(&name, &span).into(),
        };
        if let Some(error) = self.type_of(name.root).and_then(|of| of.at(name.steps).err()) {
            self.binder.found.push(error.at(&span));
        }
        let is_needed = name.usage == Usage::Read
            || (name.usage == Usage::Constant && self.binder.is_declared(name.root));
        match &input {
            Input::Key(key) if is_needed => self.binder.reads.push(key.clone()),
            _ if name.usage == Usage::Age => self.binder.builder.note_clock_read(),
            _ => {}
        }
        input
    }

    fn fact(&mut self, fact: Fact, bytes: Range<usize>) -> Result<Option<Slot>, SyntaxError> {
        Ok(Some(self.binder.builder.fact(fact, span_within(self.node, self.text, bytes))))
    }

    fn constants_beside(&mut self, root: &str, steps: &[Step]) -> Map {
        if self.local(root).is_none() && self.binder.is_port(root) {
            return self.binder.builder.constants_beside_port(root, steps);
        }
        self.type_of(root).map(|of| of.constants_beside(steps)).unwrap_or_default()
    }

    fn constants_of_target(&self) -> Map {
        self.binder.target_constants.clone()
    }
}
