//! Copies parts of a received message to output ports.

use super::binder::{Binder, Local};
use super::template::Template;
use crate::base::interface::Type;
use crate::base::yaml::YamlEntry;
use crate::base::{Step, Value};
use crate::manifest::format::spec::{self, OutputPart};
use crate::tree::engine::MessagePart;
use crate::tree::script::Script;
use crate::tree::{Context, Slot};

/// The root key that holds a message while an output's expression reads it. No tree can spell it.
const MESSAGE_KEY: &str = "(message)";

/// What an output port gets of a message.
pub(crate) enum Extract {
    Path(Vec<Step>),
    Computed(Script, Slot),
}

impl Extract {
    /// It is empty if `message` lacks the part, or the expression has no value.
    pub fn of(&self, message: &Value, context: &mut Context) -> Value {
        match self {
            Self::Path(path) => message.get(path).unwrap_or_default(),
            Self::Computed(script, slot) => {
                context.set_hidden(*slot, message.clone());
                let value = script.value(context.blackboard(), context.now()).unwrap_or_default();
                context.set_hidden(*slot, Value::Empty);
                if value.is_nan() { Value::Empty } else { value }
            }
        }
    }
}

/// The output ports that a tree has bound.
pub(crate) struct Outputs(Vec<(Slot, Extract)>);

impl Outputs {
    pub fn bind<'o>(
        binder: &mut Binder,
        outputs: impl IntoIterator<Item = &'o spec::OutputSpec>,
        of: Option<&Type>,
    ) -> Self {
        let bound = outputs.into_iter().filter_map(|output| {
            let extract = binder.extract(output, of);
            binder.output(output, of).zip(extract)
        });
        Self(bound.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Writes each port. One whose part `message` lacks is emptied, so that no old value
    /// passes for a new one.
    pub fn write(&self, message: &Value, context: &mut Context) {
        for (slot, extract) in &self.0 {
            let value = extract.of(message, context);
            context.set(*slot, value);
        }
    }
}

/// What the bound output ports get when their node is halted. `None` empties one.
pub(crate) struct HaltOutputs(Vec<(Slot, Option<Template>)>);

impl HaltOutputs {
    pub fn bind(binder: &mut Binder, entries: &[YamlEntry]) -> Self {
        let bound = entries.iter().filter_map(|YamlEntry { key, value, .. }| {
            let template = (!value.is_null()).then(|| binder.template(value, None));
            Some((binder.builder.output(key)?, template))
        });
        Self(bound.collect())
    }

    /// A halt cannot fail, so a port whose value cannot be computed is emptied.
    pub fn write(&self, context: &mut Context) {
        for (slot, template) in &self.0 {
            let value = template.as_ref().and_then(|template| template.evaluate(context).ok());
            context
                .set(*slot, value.filter(|value| value.check_size().is_ok()).unwrap_or_default());
        }
    }
}

impl Binder<'_, '_, '_> {
    /// The entry that gets `output` of a message of type `of`, if the tree binds the port.
    pub fn output(&mut self, output: &spec::OutputSpec, of: Option<&Type>) -> Option<Slot> {
        let slot = self.builder.output(&output.port);
        if let OutputPart::Path(path) = &output.part {
            self.builder.note_type(slot, of.map(|of| MessagePart::new(of, path)));
        }
        slot
    }

    /// Checks what `output` reads against the message's type.
    pub fn extract(&mut self, output: &spec::OutputSpec, of: Option<&Type>) -> Option<Extract> {
        match &output.part {
            OutputPart::Path(path) => {
                let error = of.and_then(|of| of.at(path).err());
                self.found.extend(error.map(|why| why.at(&output.span)));
                Some(Extract::Path(path.clone()))
            }
            OutputPart::Computed { node, code, message } => {
                let slot = self.builder.write_root(MESSAGE_KEY);
                let script = self.expression(
                    node,
                    code,
                    Some(&Local { name: message, slot, of: of.cloned() }),
                )?;
                Some(Extract::Computed(script, slot))
            }
        }
    }
}
