//! The queues and the persisted keys that a tree uses.

use super::binder::topic_name;
use super::wiring::Endpoint;
use crate::base::interface::Part;
use crate::base::{Diagnostic, Span, Value};
use crate::manifest::{Manifest, RootKeyKind};
use crate::tree::{Slot, Tree};

/// A root key that holds the waiting messages of a topic, as a list.
#[derive(Debug)]
pub(crate) struct TopicQueue {
    pub key: String,
    pub slot: Slot,
    pub endpoint: Endpoint,
    pub span: Span,
    pub capacity: usize,
    pub restarts: bool,
}

/// A root key that outlives the tree.
#[derive(Debug)]
pub(crate) struct PersistedKey {
    pub key: String,
    pub slot: Slot,
    pub initial: Value,
}

#[derive(Debug, Default)]
pub(crate) struct JobKeys {
    pub queues: Vec<TopicQueue>,
    pub persisted: Vec<PersistedKey>,
}

impl JobKeys {
    pub(super) fn of(manifest: &Manifest, tree: &Tree, found: &mut Vec<Diagnostic>) -> Self {
        let blackboard = tree.blackboard();
        let used =
            |key| blackboard.root_slot(key).filter(|slot| tree.reads(*slot) || tree.writes(*slot));
        let mut keys = Self::default();
        for (key, (_, root)) in &manifest.roots {
            let (RootKeyKind::Queue(queue), Some(slot)) = (root, used(key)) else { continue };
            let span = queue.peer.name.span.clone();
            let name = topic_name(&queue.peer, tree).map_err(|why| found.push(why));
            found.extend(manifest.type_of(&queue.peer, Part::Whole).err());
            keys.queues.push(TopicQueue {
                key: key.clone(),
                slot,
                endpoint: Endpoint::of_topic(name.unwrap_or_default(), &queue.peer),
                span,
                capacity: queue.capacity,
                restarts: queue.restarts,
            });
        }
        for (key, span) in &manifest.persisted {
            found.extend(check_persisted(key, manifest, tree).err().map(|why| why.at(span)));
            // A plain key may be there only for those who set and read it from outside.
            let is_plain = matches!(manifest.roots.get(key), Some((_, RootKeyKind::Value { .. })));
            if let Some(slot) = if is_plain { blackboard.root_slot(key) } else { used(key) } {
                let initial = blackboard.value(slot).clone();
                keys.persisted.push(PersistedKey { key: key.clone(), slot, initial });
            }
        }
        keys
    }

    pub fn queue_at(&self, slot: Slot) -> Option<&TopicQueue> {
        self.queues.iter().find(|queue| queue.slot == slot)
    }

    pub fn persists(&self, slot: Slot) -> bool {
        self.persisted.iter().any(|key| key.slot == slot)
    }
}

fn check_persisted(key: &str, manifest: &Manifest, tree: &Tree) -> Result<(), Diagnostic> {
    let (what, help) = match manifest.roots.get(key).map(|(_, root)| root) {
        Some(
            RootKeyKind::Value { each_run: false, .. }
            | RootKeyKind::Queue(_)
            | RootKeyKind::Broken,
        ) => return Ok(()),
        Some(RootKeyKind::Value { .. }) => ("is set anew for each run", "move it to `blackboard`"),
        Some(RootKeyKind::Topic(_)) => {
            ("holds only a topic's latest message", "give the topic a `queue`")
        }
        Some(_) => ("is read-only", "copy it to another key, and persist that"),
        None if tree.blackboard().root_slot(key).is_some() => return Ok(()),
        None => {
            let warning =
                Diagnostic::warning(format!("there is no root key `{key:.60}` to persist"));
            let warning = warning.with_help("give it a first value under `blackboard`");
            return Err(warning.suggest(key, manifest.roots.keys()));
        }
    };
    Err(Diagnostic::error(format!("`{key}` {what}, and cannot be persisted")).with_help(help))
}
