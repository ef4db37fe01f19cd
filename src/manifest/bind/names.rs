//! Gives the names in an expression of a manifest their meaning.

use std::ops::Range;

use super::binder::{Binder, Local, Placement};
use crate::base::diagnostic::MAX_REPORTS;
use crate::base::interface::Type;
use crate::base::{Diagnostic, Map, Span, Step, Value};
use crate::manifest::RootKeyKind;
use crate::tree::engine::missing_field;
use crate::tree::script::{Fact, Name, Names, SyntaxError, Usage};
use crate::tree::{Input, Slot};

/// A name is a local one, or else a port, or else a root key.
pub(super) struct EntryNames<'n, 'a, 'b, 'o> {
    pub binder: &'n mut Binder<'a, 'b, 'o>,
    pub placement: Placement<'n>,
    pub local: Option<&'n Local<'n>>,
}

impl EntryNames<'_, '_, '_, '_> {
    fn local(&self, name: &str) -> Option<&Local<'_>> {
        self.local.into_iter().chain(&self.binder.locals).find(|local| local.name == name)
    }

    fn type_of(&self, name: &str) -> Option<Type> {
        match self.local(name) {
            Some(local) => local.of.clone(),
            None if self.binder.is_port(name) => None,
            None => self.binder.manifest.key_type(name.trim_start_matches('@')),
        }
    }

    /// Warns of a field that the value of a port lacks, if that is known at load.
    fn check_fields_of_port(&mut self, name: &Name, input: &Input, span: &Span) {
        let builder = &mut *self.binder.builder;
        match input {
            _ if name.steps.is_empty() => {}
            _ if name.usage == Usage::Optional => {}
            Input::Key(key) => {
                let path = [&key.path, name.steps].concat();
                builder.check_path(key.slot, &path, |_| span.clone());
                builder.check_first_value(key.slot, &path, |_| span.clone());
            }
            Input::Default(value) if self.binder.needs.stray_names <= MAX_REPORTS => {
                if let Some(warning) = missing_field(name.root, value, name.steps) {
                    self.binder.needs.stray_names += 1;
                    builder.report(warning.at(span));
                }
            }
            _ => {}
        }
    }

    fn root(&mut self, name: &Name, span: &Span) -> Slot {
        let binder = &mut *self.binder;
        let key = name.root.trim_start_matches('@');
        let declared = binder.manifest.roots.get(key).map(|(_, root)| root);
        if (declared.is_none() && name.usage == Usage::Constant) || name.usage == Usage::Optional {
            return binder.builder.read_root_if_any(key, name.steps);
        }
        let slot = binder.builder.assembly.blackboard.ensure_root_slot(key);
        let path = (name.usage != Usage::Age).then_some(name.steps);
        binder.builder.note_part_read(slot, path, |node| node.span());
        binder.builder.check_written_path(slot, name.steps, |_| span.clone());
        match (declared, name.steps) {
            (
                Some(RootKeyKind::Value { value, .. } | RootKeyKind::Constant(value)),
                [Step::Field(field)],
            ) => {
                if let Value::Map(fields) = value
                    && !fields.contains_key(&**field)
                    && binder.needs.unless_written.len() <= MAX_REPORTS
                {
                    let error =
                        Diagnostic::error(format!("in `{key}`, there is no field `{field}`"));
                    binder
                        .needs
                        .unless_written
                        .push((slot, error.at(span).suggest(field, fields.keys())));
                }
            }
            (Some(_), []) => {}
            (Some(_), steps) => binder.builder.check_first_value(slot, steps, |_| span.clone()),
            (None, _) if binder.needs.undeclared.contains_key(&slot) => {}
            (None, _) => {
                let ports = binder.spec.ports.iter().map(|port| &*port.key);
                let others = binder.manifest.roots.keys().chain(name.constants.keys());
                let may_be_shown = binder.needs.undeclared.len() < MAX_REPORTS;
                let error = Diagnostic::error(format!("unknown key `{key}`"))
                    .at(span)
                    .with_help("declare it under `ports`, `topics` or `blackboard`")
                    .suggest(
                        key,
                        ports.chain(others.map(String::as_str)).take_while(|_| may_be_shown),
                    );
                // Without ROS, the constants of messages are not known.
                let may_be_constant = binder.manifest.describe.is_none() && is_capitals(key);
                if !may_be_constant {
                    binder.needs.undeclared.insert(slot, error);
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
        let span = self.placement.span(name.bytes.clone());
        let input = match self.local(name.root) {
            Some(local) => local.slot.into(),
            None if self.binder.is_port(name.root) => {
                let input = self.binder.typed_port(name.root, name.constants);
                self.check_fields_of_port(&name, &input, &span);
                input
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
        Ok(Some(self.binder.builder.fact(fact, self.placement.span(bytes))))
    }

    fn constants_beside(&mut self, root: &str, steps: &[Step]) -> Map {
        if self.local(root).is_none() && self.binder.is_port(root) {
            let Input::Key(key) = self.binder.port_input(root) else { return Map::new() };
            return self.binder.builder.constants_beside(key.slot, &[&key.path, steps].concat());
        }
        if let Some(local) = self.local(root) {
            return local.of.as_ref().map(|of| of.constants_beside(steps)).unwrap_or_default();
        }
        let builder = &self.binder.builder;
        let slot = builder.assembly.blackboard.root_slot(root.trim_start_matches('@'));
        slot.map(|slot| builder.constants_beside(slot, steps)).unwrap_or_default()
    }

    fn constants_of_target(&self) -> Map {
        self.binder.target_constants.clone()
    }
}
