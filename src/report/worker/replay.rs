//! What a replay needs of the monitor's worker, which it calls with no thread.

use std::sync::Arc;

use super::Worker;
use crate::report::queue::Gauges;
use crate::report::structure::Structure;
use crate::report::{Picture, Sink};
use crate::tree::Outline;

impl Worker {
    pub(in crate::report) fn for_replay(sink: Box<dyn Sink>, gauges: Arc<Gauges>) -> Self {
        let mut worker = Self::new(sink, gauges);
        worker.events.is_replay = true;
        worker
    }

    /// In replays, one tree is always the same instance, from whichever keyframe they begin.
    pub(super) fn describe(&self, outline: &Outline) -> Structure {
        let mut structure = Structure::of(outline);
        if self.events.is_replay {
            let content = serde_json::to_vec(&(&structure.tree, &structure.nodes));
            structure.instance = format!("{:08x}", crc32fast::hash(&content.unwrap_or_default()));
        }
        structure
    }

    pub(in crate::report) fn structure(&self) -> &Arc<Structure> {
        &self.run.structure
    }

    pub(in crate::report) fn picture(&mut self) -> Picture {
        self.values.collect();
        self.at = self.present();
        Picture {
            structure: Arc::clone(&self.run.structure),
            snapshot: self.snapshot(false),
            blackboard: self.values.summary.clone(),
        }
    }
}
