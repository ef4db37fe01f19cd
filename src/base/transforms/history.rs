//! The last ten seconds of one moving link.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{LinkError, LookupError, Transform};

/// How far a history reaches back from its newest sample, in nanoseconds.
const SPAN: i64 = 10_000_000_000;
/// A change copies one block, and shares the others with earlier snapshots.
const BLOCK: usize = 16;
/// Past this the oldest samples go early. It takes a link of more than 3 kHz.
const MAX_BLOCKS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TransformSample {
    pub parent: usize,
    pub stamp: i64,
    pub transform: Transform,
}

/// Samples in the order of their stamps. It is never empty.
type SampleBlock = Arc<Vec<TransformSample>>;

/// The newest block stands apart, so that the usual sample leaves the list of the others shared.
#[derive(Clone, Debug)]
pub(super) struct History {
    older: Arc<VecDeque<SampleBlock>>,
    newest: SampleBlock,
}

fn last(block: &[TransformSample]) -> TransformSample {
    block[block.len() - 1]
}

impl History {
    pub fn new(first: TransformSample) -> Self {
        Self { older: Arc::default(), newest: Arc::new(vec![first]) }
    }

    pub fn newest(&self) -> TransformSample {
        last(&self.newest)
    }

    fn block(&self, place: usize) -> &SampleBlock {
        self.older.get(place).unwrap_or(&self.newest)
    }

    /// The samples that have not expired.
    pub fn samples(&self) -> impl Iterator<Item = &TransformSample> {
        let earliest = self.earliest_time();
        let blocks = self.older.iter().chain([&self.newest]);
        blocks.flat_map(|block| block.iter()).filter(move |sample| sample.stamp >= earliest)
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
        // Shared blocks mostly follow each other, which spares a search for each.
        let mut next = 0;
        let mut is_shared = move |block: &SampleBlock| {
            if !Arc::ptr_eq(block, other.block(next)) {
                next = other.find(last(block).stamp).0;
            }
            next += 1;
            Arc::ptr_eq(block, other.block(next - 1))
        };
        let first = if Arc::ptr_eq(&self.older, &other.older) { self.older.len() } else { 0 };
        let blocks = self.older.range(first..).chain([&self.newest]);
        let blocks = blocks.filter(move |block| !is_shared(block));
        blocks.flat_map(|block| block.iter()).filter(|sample| sample.stamp >= self.earliest_time())
    }

    fn with_stamp(&self, stamp: i64) -> Option<&TransformSample> {
        let (block, index) = self.find(stamp);
        self.block(block).get(index).filter(|sample| sample.stamp == stamp)
    }

    fn earliest_time(&self) -> i64 {
        self.newest().stamp.saturating_sub(SPAN)
    }

    /// The block and the index of the first sample at or after `time`, or of the end.
    fn find(&self, time: i64) -> (usize, usize) {
        let block = match time >= self.newest[0].stamp {
            true => self.older.len(),
            false => self.older.partition_point(|block| last(block).stamp < time),
        };
        (block, self.block(block).partition_point(|sample| sample.stamp < time))
    }

    pub fn insert(&mut self, sample: TransformSample) -> Result<(), LinkError> {
        if sample.stamp < self.earliest_time() {
            return Err(LinkError::TooOld);
        }
        let (block, index) = self.find(sample.stamp);
        let samples = Arc::make_mut(match block < self.older.len() {
            true => &mut Arc::make_mut(&mut self.older)[block],
            false => &mut self.newest,
        });
        match samples.get_mut(index).filter(|known| known.stamp == sample.stamp) {
            Some(known) => *known = sample,
            None => samples.insert(index, sample),
        }
        if samples.len() > BLOCK {
            let later = samples.split_off(index.clamp(BLOCK / 2, BLOCK));
            let mut earlier = std::mem::replace(samples, later);
            earlier.shrink_to_fit();
            Arc::make_mut(&mut self.older).insert(block, Arc::new(earlier));
        }
        while last(self.block(0)).stamp < self.earliest_time() || self.older.len() >= MAX_BLOCKS {
            Arc::make_mut(&mut self.older).pop_front();
        }
        Ok(())
    }

    /// The link at `time`, which has to lie between two samples or on one.
    pub fn at(&self, time: i64) -> Result<TransformSample, LookupError> {
        let (block, index) = self.find(time);
        let after = *self.block(block).get(index).ok_or(LookupError::Future)?;
        let before = match (block, index) {
            _ if after.stamp == time => after,
            (0, 0) => return Err(LookupError::Past),
            (_, 0) => last(self.block(block - 1)),
            _ => self.block(block)[index - 1],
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
