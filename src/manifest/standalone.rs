//! Manifests for a tree that its owner ticks, with no runner around it.

use std::sync::Arc;

use super::Manifest;
use crate::base::{Diagnostics, Source};
use crate::tree::{LoadOptions, Registry, Tree};

impl Manifest {
    /// Has every [`Tree::load`] with `options` know the entries.
    pub fn serve_loads(self: Arc<Self>, options: &mut LoadOptions) {
        options.loader = Some(Arc::new(move |source, registry, options| {
            self.load_tree(
                source,
                registry.clone(),
                LoadOptions { loader: None, ..options.clone() },
            )
        }));
    }

    fn load_tree(
        self: &Arc<Self>,
        source: &Arc<Source>,
        mut registry: Registry,
        mut options: LoadOptions,
    ) -> Result<(Tree, Diagnostics), Diagnostics> {
        let binding = self.bind(&mut registry, &mut options);
        let (mut tree, mut found) = Tree::load(source, &registry, &options)?;
        let wiring = binding.finish(Some(&tree), &mut found);
        if found.has_errors() {
            return Err(found);
        }
        let (topics, each_run) = (wiring.topics, wiring.each_run);
        tree.upkeep = Some(Arc::new(move |tree, now| {
            for topic in &topics {
                topic.expire(tree.blackboard_mut(), now);
            }
            each_run.before_tick(tree, now);
        }));
        Ok((tree, found))
    }
}
