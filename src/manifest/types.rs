//! The interface types that loads have asked for, which a record keeps and a bag brings.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::base::Diagnostic;
use crate::base::interface::{MessageType, Part, TypeName};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct KnownTypes(IndexMap<(TypeName, Part), Arc<MessageType>>);

impl KnownTypes {
    pub fn add(&mut self, name: TypeName, part: Part, of: Arc<MessageType>) {
        self.0.insert((name, part), of);
    }

    /// Describes no type, for where there are only those that are known already.
    pub fn none(name: &TypeName, _: Part) -> Result<Arc<MessageType>, Diagnostic> {
        Err(Diagnostic::error(format!("unknown interface type `{name}`")))
    }
}

impl Manifest {
    /// A part of a type, if types can be known.
    pub(super) fn describe(
        &self,
        name: &TypeName,
        part: Part,
    ) -> Option<Result<Arc<MessageType>, Diagnostic>> {
        let mut types = self.types.lock();
        if let Some(known) = types.0.get(&(name.clone(), part)) {
            return Some(Ok(Arc::clone(known)));
        }
        let described = self.describe?(name, part);
        Some(described.inspect(|of| types.add(name.clone(), part, Arc::clone(of))))
    }

    pub(super) fn knows_type(&self, name: &TypeName, part: Part) -> bool {
        self.types.lock().0.contains_key(&(name.clone(), part))
    }

    pub fn known_types(&self) -> KnownTypes {
        self.types.lock().clone()
    }

    /// These come before the installed ones.
    pub fn add_types(&self, types: &KnownTypes) {
        self.types.lock().0.extend(types.0.clone());
    }
}
