//! The interface types that loads have asked for, which a record keeps and a bag brings.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::base::Diagnostic;
use crate::base::interface::{MessageType, Part, TypeName};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct KnownTypes {
    described: IndexMap<(TypeName, Part), Arc<MessageType>>,
    /// Those that a load has done without, as a later load of the same files has to.
    pub(super) excused: IndexSet<TypeName>,
}

impl KnownTypes {
    pub fn add(&mut self, name: TypeName, part: Part, of: Arc<MessageType>) {
        self.described.insert((name, part), of);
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
        if let Some(known) = types.described.get(&(name.clone(), part)) {
            return Some(Ok(Arc::clone(known)));
        }
        let described = self.describe?(name, part);
        Some(described.inspect(|of| types.add(name.clone(), part, Arc::clone(of))))
    }

    pub(super) fn knows_type(&self, name: &TypeName, part: Part) -> bool {
        self.types.lock().described.contains_key(&(name.clone(), part))
    }

    pub fn has_types(&self) -> bool {
        self.describe.is_some()
    }

    pub fn known_types(&self) -> KnownTypes {
        self.types.lock().clone()
    }

    /// These come before the installed ones.
    pub fn add_types(&self, types: &KnownTypes) {
        let mut own = self.types.lock();
        own.described.extend(types.described.clone());
        own.excused.extend(types.excused.clone());
    }
}
