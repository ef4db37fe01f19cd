//! What conditions with `until` or `debounce` keep from one run or tree to the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use indexmap::IndexMap;

/// The part of one condition's memory that its tree's owner can reach.
#[derive(Debug, Default)]
pub(crate) struct Latch {
    /// Whether the condition stays true until its `until` holds.
    pub is_set: AtomicBool,
    /// Whether it has looked at the data in this run. Older answers are not to be held on to.
    pub has_looked: AtomicBool,
    /// What the condition answers in this tick.
    pub answer: AtomicBool,
}

/// The latches of one tree, by the text that defines their conditions.
#[derive(Debug, Default)]
pub(crate) struct Latches(IndexMap<String, Vec<Arc<Latch>>>);

impl Latches {
    pub(super) fn add(&mut self, definition: String) -> Arc<Latch> {
        let latch = Arc::<Latch>::default();
        self.0.entry(definition).or_default().push(Arc::clone(&latch));
        latch
    }

    /// Sets each latch that was set in the tree before, unless its condition has changed.
    pub fn take_over(&self, before: &Self) {
        for (definition, latches) in &self.0 {
            let earlier = before.0.get(definition).map_or(&[][..], Vec::as_slice);
            // Where uses were added or removed, nothing tells which is which.
            let any_was_set = earlier.iter().any(|old| old.is_set.load(Relaxed));
            for (index, latch) in latches.iter().enumerate() {
                let is_same_use = earlier.len() == latches.len();
                let is_set =
                    if is_same_use { earlier[index].is_set.load(Relaxed) } else { any_was_set };
                latch.is_set.store(is_set, Relaxed);
            }
        }
    }

    /// Has every condition take its next answer from the data, with no debounce.
    pub fn begin_run(&self) {
        for latch in self.0.values().flatten() {
            latch.has_looked.store(false, Relaxed);
        }
    }
}
