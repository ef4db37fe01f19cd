//! Copies parts of a received message to output ports.

use super::binder::Binder;
use crate::base::interface::Type;
use crate::base::{Step, Value};
use crate::manifest::format::spec;
use crate::tree::{Context, Slot};

/// The output ports that a tree has bound.
pub(crate) struct Outputs(Vec<(Slot, Vec<Step>)>);

impl Outputs {
    pub fn bind(binder: &mut Binder, outputs: &[spec::Output], of: Option<&Type>) -> Self {
        let bound = outputs
            .iter()
            .filter_map(|output| Some((binder.output(output, of)?, output.path.clone())));
        Self(bound.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Writes each port. One whose part `message` lacks is emptied, so that no old value
    /// passes for a new one.
    pub fn write(&self, message: &Value, context: &mut Context) {
        for (slot, path) in &self.0 {
            context.set(*slot, message.get(path).unwrap_or_default());
        }
    }
}

impl Binder<'_, '_, '_> {
    /// Checks the path of `output` against the message's type, and returns where it is bound.
    pub fn output(&mut self, output: &spec::Output, of: Option<&Type>) -> Option<Slot> {
        let error = of.and_then(|of| of.at(&output.path).err());
        self.found.extend(error.map(|why| why.at(&output.span)));
        self.builder.output(&output.port)
    }
}
