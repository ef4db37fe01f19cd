//! Trees whose topics hold real messages without a node, to measure their ticks.

use std::sync::Arc;

use super::installed_types;
use super::{MessageSupport, RawMessage};
use crate::base::{Diagnostic, Diagnostics, Map, Source, Time};
use crate::manifest::Manifest;
use crate::run::Program;
use crate::tree::{LoadOptions, Registry, Tree};

/// Loads a tree, and gives each topic that it reads a message of default values.
pub fn tree_with_messages(tree: &Arc<Source>, manifest: Arc<Source>) -> Result<Tree, Diagnostics> {
    let mut found = Diagnostics::default();
    let manifest = Manifest::from_sources([Ok(manifest)], installed_types(), &mut found);
    let options = LoadOptions::default();
    let program =
        Program::load(tree, &manifest, Registry::new(), options, |_, _, _| {}, &mut found);
    let Some(Program { mut tree, wiring, .. }) = program else { return Err(found) };
    for topic in wiring.topics {
        let message = MessageSupport::load(&topic.endpoint.type_name, "")
            .and_then(|support| RawMessage::build(&support, &Map::new().into()))
            .map_err(|why| Diagnostic::error(why.to_string()))?;
        tree.blackboard_mut().set(topic.slot, message.into_value(), Time::ZERO);
    }
    if found.has_errors() { Err(found) } else { Ok(tree) }
}
