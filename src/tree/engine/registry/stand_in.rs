//! Node types that a scenario puts in the place of others, or of none.

use super::{ActionFactory, Registration, Registry};
use crate::base::Diagnostics;
use crate::tree::engine::custom::{action, decorator};
use crate::tree::{Action, Decorator, NodeBuilder, NodeKind, NodeModel};

impl Registry {
    /// Puts a scripted node in the place of the type `id`, which keeps its model if it has one.
    ///
    /// `factory` is given the means to make the action that it replaces.
    pub(crate) fn register_stand_in<T: Action + Decorator + 'static>(
        &mut self,
        id: &str,
        factory: impl Fn(&mut NodeBuilder, Option<&ActionFactory>) -> Result<T, Diagnostics>
        + Send
        + Sync
        + 'static,
    ) {
        let known = self.get(id);
        let original = known.and_then(|known| known.bare_action.clone());
        let is_open = known.is_none_or(|known| known.is_open);
        let model =
            known.map_or_else(|| NodeModel::new(id), |known| NodeModel::clone(&known.model));
        let keeps_result = is_open || model.long_running;
        let poll = model.poll;
        let model = NodeModel { is_built_in: false, is_stand_in: true, ..model };
        self.insert(model.kind, model, is_open, move |node| {
            let stand_in = factory(node, original.as_deref())?;
            Ok(match node.kind() {
                NodeKind::Action => action(stand_in, keeps_result, poll),
                NodeKind::Condition => action(stand_in, false, None),
                _ => decorator(stand_in),
            })
        });
    }

    /// Makes `id` another name of a built-in node with children, which takes any ports. Tells
    /// whether `original` is such a node.
    pub(crate) fn register_alias(&mut self, id: &str, original: &str) -> bool {
        let alias = self.get(original).filter(|known| {
            known.model.is_built_in
                && matches!(known.model.kind, NodeKind::Control | NodeKind::Decorator)
        });
        let Some(alias) = alias.cloned() else { return false };
        self.types.insert(id.to_owned(), Registration { is_open: true, ..alias });
        true
    }
}
