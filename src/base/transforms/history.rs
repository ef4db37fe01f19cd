//! The last ten seconds of one moving link.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{LinkError, LookupError, Transform};

/// How far a history reaches back from its newest sample, in nanoseconds.
const SPAN: i64 = 10_000_000_000;
/// A change copies one block, and shares the others with earlier snapshots.
const BLOCK: usize = 32;
/// Past this the oldest samples go early. It takes a link of more than 3 kHz.
const MAX_BLOCKS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TransformSample {
    pub parent: usize,
    pub stamp: i64,
    pub transform: Transform,
}

/// Samples in the order of their stamps. There is always a block, and none is empty.
#[derive(Clone, Debug)]
pub(super) struct History(VecDeque<Arc<Vec<TransformSample>>>);

fn last(block: &[TransformSample]) -> TransformSample {
    block[block.len() - 1]
}

impl History {
    pub fn new(first: TransformSample) -> Self {
        Self([Arc::new(vec![first])].into())
    }

    pub fn newest(&self) -> TransformSample {
        last(&self.0[self.0.len() - 1])
    }

    /// The samples that have not expired.
    pub fn samples(&self) -> impl Iterator<Item = &TransformSample> {
        let earliest = self.earliest_time();
        self.0.iter().flat_map(|block| block.iter()).filter(move |sample| sample.stamp >= earliest)
    }

    /// The samples that have not expired, and that `other` lacks.
    pub fn beyond<'h>(&'h self, other: &'h Self) -> impl Iterator<Item = &'h TransformSample> {
        self.unshared(other).filter(|sample| other.with_stamp(sample.stamp) != Some(sample))
    }

    /// Whether this is `earlier` with samples added.
    pub fn continues(&self, earlier: &Self) -> bool {
        let mut kept = earlier.unshared(self).filter(|sample| sample.stamp >= self.earliest_time());
        kept.all(|sample| self.with_stamp(sample.stamp).is_some())
    }

    fn unshared<'h>(&'h self, other: &'h Self) -> impl Iterator<Item = &'h TransformSample> {
        let is_shared = |block: &Arc<Vec<TransformSample>>| {
            Arc::ptr_eq(block, &other.0[other.find(last(block).stamp).0])
        };
        let blocks = self.0.iter().filter(move |block| !is_shared(block));
        blocks.flat_map(|block| block.iter()).filter(|sample| sample.stamp >= self.earliest_time())
    }

    fn with_stamp(&self, stamp: i64) -> Option<&TransformSample> {
        let (block, index) = self.find(stamp);
        self.0[block].get(index).filter(|sample| sample.stamp == stamp)
    }

    fn earliest_time(&self) -> i64 {
        self.newest().stamp.saturating_sub(SPAN)
    }

    /// The block and the index of the first sample at or after `time`, or of the end.
    fn find(&self, time: i64) -> (usize, usize) {
        let block = self.0.partition_point(|block| last(block).stamp < time).min(self.0.len() - 1);
        (block, self.0[block].partition_point(|sample| sample.stamp < time))
    }

    pub fn insert(&mut self, sample: TransformSample) -> Result<(), LinkError> {
        if sample.stamp < self.earliest_time() {
            return Err(LinkError::TooOld);
        }
        let (block, index) = self.find(sample.stamp);
        let samples = Arc::make_mut(&mut self.0[block]);
        match samples.get_mut(index).filter(|known| known.stamp == sample.stamp) {
            Some(known) => *known = sample,
            None => samples.insert(index, sample),
        }
        if samples.len() > BLOCK {
            let later = samples.split_off(index.clamp(BLOCK / 2, BLOCK));
            samples.shrink_to_fit();
            self.0.insert(block + 1, Arc::new(later));
        }
        while last(&self.0[0]).stamp < self.earliest_time() || self.0.len() > MAX_BLOCKS {
            self.0.pop_front();
        }
        Ok(())
    }

    /// The link at `time`, which has to lie between two samples or on one.
    pub fn at(&self, time: i64) -> Result<TransformSample, LookupError> {
        let (block, index) = self.find(time);
        let after = *self.0[block].get(index).ok_or(LookupError::Future)?;
        let before = match (block, index) {
            _ if after.stamp == time => after,
            (0, 0) => return Err(LookupError::Past),
            (_, 0) => last(&self.0[block - 1]),
            _ => self.0[block][index - 1],
        };
        // The first block may still hold samples that have expired.
        if before.stamp < self.earliest_time() {
            return Err(LookupError::Past);
        }
        if before.stamp == time || before.parent != after.parent {
            return Ok(before);
        }
        let share = (time - before.stamp) as f64 / (after.stamp - before.stamp) as f64;
        let (from, to) = (before.transform, after.transform);
        let transform = Transform {
            translation: from.translation.lerp(to.translation, share),
            rotation: from.rotation.slerp(to.rotation, share),
        };
        Ok(TransformSample { parent: before.parent, stamp: time, transform })
    }
}
