//! The tree of TF frames, stored and looked up by the rules of tf2.
//!
//! A clone shares nearly all of its memory, and a look-up allocates nothing. So one thread can feed
//! a buffer and hand out a snapshot after each message, which a tick reads with no lock.

mod history;
mod message;
mod news;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::sync::{Arc, LazyLock};

use glam::{DQuat, DVec3};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use self::history::{History, TransformSample};
pub(crate) use self::message::{links_of, read_link};
use super::pose::Pose;
use super::{Message, PathError, Peek, Step, Value};

/// A longer way up from a frame is taken for a loop.
const MAX_PATH: usize = 1000;
const MAX_FRAMES: usize = 10_000;

/// A turn, and then a shift.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Transform {
    pub translation: DVec3,
    pub rotation: DQuat,
}

impl Transform {
    /// The place in `frame` that this leads to.
    pub fn as_pose(self, frame: &str, stamp: Option<i64>) -> Pose<'_> {
        Pose {
            position: Some(self.translation),
            orientation: Some(self.rotation),
            frame,
            stamp: stamp.unwrap_or(0),
            ..Pose::default()
        }
    }

    /// `inner`, seen from the frame that this transform is given in.
    pub fn apply(self, inner: Self) -> Self {
        Self {
            translation: self.translation + self.rotation * inner.translation,
            rotation: self.rotation * inner.rotation,
        }
    }

    fn inverse(self) -> Self {
        let rotation = self.rotation.conjugate();
        Self { translation: -(rotation * self.translation), rotation }
    }
}

/// The pose of `child` in `parent`, as one element of a TF message gives it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FrameLink<'m> {
    pub parent: &'m str,
    pub child: &'m str,
    /// In nanoseconds of ROS time. A static link has none.
    pub stamp: Option<i64>,
    pub transform: Transform,
}

/// Why a link is not stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum LinkError {
    #[error("a frame has no name")]
    NoName,
    #[error("the frame is its own parent")]
    OwnParent,
    #[error("it holds a number that is not finite")]
    NotFinite,
    #[error("its quaternion is not of length 1")]
    NotNormalized,
    #[error("it is more than 10 s older than the frame's newest")]
    TooOld,
    #[error("there are more frames than the limit of {MAX_FRAMES}")]
    TooManyFrames,
}

/// Why TF cannot tell where one frame is in another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub(crate) enum LookupError {
    #[error("TF does not know the frame to transform from")]
    UnknownSource,
    #[error("TF does not know the frame to transform into")]
    UnknownTarget,
    #[error("TF does not connect the two frames")]
    NotConnected,
    #[error("TF's frames form a loop")]
    Loop,
    #[error("TF's data does not reach back to that time")]
    Past,
    #[error("TF's data has not reached that time yet")]
    Future,
    #[error("TF's latest pose is too old")]
    Stale,
}

/// The answer to a look-up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Located {
    pub transform: Transform,
    /// The time for which it holds. If every link on the way is static, that is any.
    pub stamp: Option<i64>,
}

#[derive(Clone, Debug)]
enum Link {
    /// The frame is known only as a parent.
    None,
    Static(TransformSample),
    Moving(Arc<History>),
}

/// Every frame, with the recent past of its link to its parent.
#[derive(Clone, Debug, Default)]
pub(crate) struct TransformBuffer {
    names: Arc<IndexSet<Box<str>, FxBuildHasher>>,
    /// In the order of `names`.
    links: Vec<Link>,
}

/// Where the way up from a frame ends.
struct Summit {
    frame: usize,
    steps: usize,
    /// Why the way goes no further, if the frame has a parent at other times.
    gap: Option<LookupError>,
}

/// A frame's name without the leading `/` of ROS 1.
pub(crate) fn frame_name(name: &str) -> &str {
    name.strip_prefix('/').unwrap_or(name)
}

impl TransformBuffer {
    pub fn insert(&mut self, link: FrameLink) -> Result<(), LinkError> {
        let (parent, child) = (frame_name(link.parent), frame_name(link.child));
        let Transform { translation, rotation } = link.transform;
        if parent.is_empty() || child.is_empty() {
            return Err(LinkError::NoName);
        } else if parent == child {
            return Err(LinkError::OwnParent);
        } else if !translation.is_finite() || !rotation.is_finite() {
            return Err(LinkError::NotFinite);
        } else if (rotation.length_squared() - 1.0).abs() >= 0.01 {
            return Err(LinkError::NotNormalized);
        }
        let sample = TransformSample {
            parent: self.add_frame(parent)?,
            stamp: link.stamp.unwrap_or(0),
            transform: Transform { translation, rotation: rotation.normalize() },
        };
        let child = self.add_frame(child)?;
        match (&mut self.links[child], link.stamp) {
            (Link::Moving(history), Some(_)) => return Arc::make_mut(history).insert(sample),
            (other, Some(_)) => *other = Link::Moving(Arc::new(History::new(sample))),
            (other, None) => *other = Link::Static(sample),
        }
        Ok(())
    }

    fn add_frame(&mut self, name: &str) -> Result<usize, LinkError> {
        if let Some(known) = self.names.get_index_of(name) {
            return Ok(known);
        }
        if self.links.len() == MAX_FRAMES {
            return Err(LinkError::TooManyFrames);
        }
        self.links.push(Link::None);
        Ok(Arc::make_mut(&mut self.names).insert_full(name.into()).0)
    }

    /// Forgets all but the static links, for a clock that has jumped back.
    pub fn clear_moving(&mut self) {
        for link in self.links.iter_mut().filter(|link| matches!(link, Link::Moving(_))) {
            *link = Link::None;
        }
    }

    /// Forgets the link of `frame` to its parent.
    pub fn forget(&mut self, frame: &str) {
        if let Some(index) = self.names.get_index_of(frame_name(frame)) {
            self.links[index] = Link::None;
        }
    }

    /// The pose of `source` in `target` at `time`, or else at the latest time that all the links
    /// between them have reached.
    pub fn locate(
        &self,
        source: &str,
        target: &str,
        time: Option<i64>,
    ) -> Result<Located, LookupError> {
        let (source, target) = (frame_name(source), frame_name(target));
        if source == target {
            return Ok(Located { transform: Transform::default(), stamp: time });
        }
        let ends = [
            self.names.get_index_of(source).ok_or(LookupError::UnknownSource)?,
            self.names.get_index_of(target).ok_or(LookupError::UnknownTarget)?,
        ];
        let mut stamp = time;
        if time.is_none() {
            self.each_link_between(ends, None, |_, frame, newest| {
                if matches!(self.links[frame], Link::Moving(_)) {
                    stamp = Some(stamp.map_or(newest.stamp, |other| other.min(newest.stamp)));
                }
            })?;
        }
        let mut in_ancestor = [Transform::default(); 2];
        self.each_link_between(ends, stamp, |end, _, sample| {
            in_ancestor[end] = sample.transform.apply(in_ancestor[end]);
        })?;
        Ok(Located { transform: in_ancestor[1].inverse().apply(in_ancestor[0]), stamp })
    }

    /// Goes up from both `ends` to their common ancestor. `visit` gets the index of the end, the
    /// frame that the way has reached, and its link.
    fn each_link_between(
        &self,
        mut ends: [usize; 2],
        time: Option<i64>,
        mut visit: impl FnMut(usize, usize, TransformSample),
    ) -> Result<(), LookupError> {
        let mut summits = [self.summit(ends[0], time)?, self.summit(ends[1], time)?];
        if summits[0].frame != summits[1].frame {
            return Err(summits[0].gap.or(summits[1].gap).unwrap_or(LookupError::NotConnected));
        }
        while ends[0] != ends[1] {
            let deeper = usize::from(summits[1].steps > summits[0].steps);
            let sample = self.link_at(ends[deeper], time)?.ok_or(LookupError::NotConnected)?;
            visit(deeper, ends[deeper], sample);
            ends[deeper] = sample.parent;
            summits[deeper].steps -= 1;
        }
        Ok(())
    }

    fn summit(&self, mut frame: usize, time: Option<i64>) -> Result<Summit, LookupError> {
        for steps in 0..=MAX_PATH {
            match self.link_at(frame, time) {
                Ok(Some(sample)) => frame = sample.parent,
                end => return Ok(Summit { frame, steps, gap: end.err() }),
            }
        }
        Err(LookupError::Loop)
    }

    fn link_at(
        &self,
        frame: usize,
        time: Option<i64>,
    ) -> Result<Option<TransformSample>, LookupError> {
        match (&self.links[frame], time) {
            (Link::None, _) => Ok(None),
            (Link::Static(sample), _) => Ok(Some(*sample)),
            (Link::Moving(history), None) => Ok(Some(history.newest())),
            (Link::Moving(history), Some(time)) => history.at(time).map(Some),
        }
    }

    /// Each frame's link to its parent, as it is last known.
    pub fn newest_links(&self) -> impl Iterator<Item = FrameLink<'_>> {
        self.links.iter().zip(&*self.names).filter_map(|(link, child)| {
            let (sample, stamp) = match link {
                Link::None => return None,
                Link::Static(sample) => (*sample, None),
                Link::Moving(history) => (history.newest(), Some(history.newest().stamp)),
            };
            let parent = self.names.get_index(sample.parent)?;
            Some(FrameLink { parent, child, stamp, transform: sample.transform })
        })
    }

    /// The buffer that `value` is, or else one without frames.
    pub fn in_value(value: &Value) -> &Self {
        static EMPTY: LazyLock<TransformBuffer> = LazyLock::new(TransformBuffer::default);
        let Value::Message(message) = value else { return &EMPTY };
        (&**message as &dyn Any).downcast_ref().unwrap_or_else(|| &*EMPTY)
    }

    /// A snapshot, as a value that a blackboard can hold.
    pub fn to_value(&self) -> Value {
        Value::Message(Arc::new(self.clone()))
    }
}

impl Value {
    pub(crate) fn is_transforms(&self) -> bool {
        matches!(self, Self::Message(message) if (&**message as &dyn Any).is::<TransformBuffer>())
    }
}

/// No script sees into it.
impl Message for TransformBuffer {
    fn peek(&self, path: &[Step]) -> Result<Peek<'_>, PathError> {
        path.first().map_or(Ok(Peek::Record), |step| Err(PathError::at(step)))
    }

    fn get(&self, path: &[Step]) -> Result<Value, PathError> {
        self.peek(path).map(|_| self.to_value())
    }

    fn each_number(&self, _: &[Step], _: &mut dyn FnMut(f64)) -> Result<(), PathError> {
        Err(PathError::NotAList)
    }

    fn field_names(&self) -> Vec<&str> {
        Vec::new()
    }

    fn type_name(&self) -> String {
        "TF".to_owned()
    }

    fn equals(&self, other: &dyn Message) -> bool {
        std::ptr::addr_eq(self, other)
    }
}
