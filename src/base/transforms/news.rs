//! What one snapshot of the frames has that an earlier one has not.

use std::sync::Arc;

use glam::{DQuat, DVec3};
use serde::{Deserialize, Serialize};

use super::history::{History, TransformSample};
use super::{Link, MAX_FRAMES, Transform, TransformBuffer};

#[derive(Serialize, Deserialize)]
pub(crate) struct TransformNews {
    /// Whether the earlier snapshot is of no use, as after a change of listener.
    is_whole: bool,
    names: Vec<Box<str>>,
    links: Vec<(usize, LinkNews)>,
}

#[derive(Serialize, Deserialize)]
enum LinkNews {
    None,
    Static(PlainSample),
    Moving(Vec<PlainSample>),
    /// These join the samples that the link had.
    More(Vec<PlainSample>),
}

/// The parent, the stamp, the translation and the rotation.
#[derive(Serialize, Deserialize)]
struct PlainSample(usize, i64, [f64; 3], [f64; 4]);

impl From<&TransformSample> for PlainSample {
    fn from(TransformSample { parent, stamp, transform }: &TransformSample) -> Self {
        Self(*parent, *stamp, transform.translation.to_array(), transform.rotation.to_array())
    }
}

impl PlainSample {
    fn among(self, frames: usize) -> Option<TransformSample> {
        let Self(parent, stamp, translation, rotation) = self;
        let transform = Transform {
            translation: DVec3::from_array(translation),
            rotation: DQuat::from_array(rotation),
        };
        (parent < frames).then_some(TransformSample { parent, stamp, transform })
    }
}

impl TransformBuffer {
    pub fn news_since(&self, earlier: &Self) -> TransformNews {
        let is_whole = !Arc::ptr_eq(&self.names, &earlier.names)
            && !self.names.iter().take(earlier.names.len()).eq(earlier.names.iter());
        let known = if is_whole { &[] } else { &earlier.links[..] };
        let news = |(frame, link): (usize, &Link)| {
            Some((frame, link.news_since(known.get(frame).unwrap_or(&Link::None))?))
        };
        TransformNews {
            is_whole,
            names: self.names.iter().skip(known.len()).cloned().collect(),
            links: self.links.iter().enumerate().filter_map(news).collect(),
        }
    }

    /// The later snapshot, unless `news` cannot be news of this one.
    pub fn with_news(&self, news: TransformNews) -> Option<Self> {
        let mut buffer = if news.is_whole { Self::default() } else { self.clone() };
        for name in news.names.iter().take(MAX_FRAMES) {
            buffer.add_frame(name).ok()?;
        }
        let frames = buffer.links.len();
        for (frame, news) in news.links {
            let link = buffer.links.get_mut(frame)?;
            let samples = match news {
                LinkNews::None => {
                    *link = Link::None;
                    continue;
                }
                LinkNews::Static(sample) => {
                    *link = Link::Static(sample.among(frames)?);
                    continue;
                }
                LinkNews::Moving(samples) => {
                    *link = Link::None;
                    samples
                }
                LinkNews::More(samples) => samples,
            };
            for sample in samples {
                let sample = sample.among(frames)?;
                match link {
                    Link::Moving(history) => Arc::make_mut(history).insert(sample).ok()?,
                    _ => *link = Link::Moving(Arc::new(History::new(sample))),
                }
            }
        }
        Some(buffer)
    }
}

impl Link {
    fn news_since(&self, earlier: &Self) -> Option<LinkNews> {
        let plain =
            |samples: Vec<&TransformSample>| samples.into_iter().map(PlainSample::from).collect();
        match (self, earlier) {
            (Self::None, Self::None) => None,
            (Self::None, _) => Some(LinkNews::None),
            (Self::Static(sample), Self::Static(old)) if sample == old => None,
            (Self::Static(sample), _) => Some(LinkNews::Static(sample.into())),
            (Self::Moving(history), Self::Moving(old)) if Arc::ptr_eq(history, old) => None,
            (Self::Moving(history), Self::Moving(old)) if history.continues(old) => {
                Some(LinkNews::More(plain(history.beyond(old).collect())))
            }
            (Self::Moving(history), _) => {
                Some(LinkNews::Moving(plain(history.samples().collect())))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::FrameLink;
    use super::*;

    #[test]
    fn news_rebuild_every_snapshot() {
        let mut buffer = TransformBuffer::default();
        let mut copy = buffer.clone();
        let mut largest = 0;
        for round in 0..700_i64 {
            let earlier = buffer.clone();
            // Out of order, and with a clock that jumps back once.
            let stamp = (round % 600 + round * 7 % 5) * 50_000_000;
            let transform =
                Transform { translation: DVec3::X * round as f64, ..Transform::default() };
            if round == 600 {
                buffer.clear_moving();
            }
            let link = FrameLink { parent: "map", child: "base", stamp: Some(stamp), transform };
            buffer.insert(link).unwrap();
            if round % 100 == 50 {
                buffer
                    .insert(FrameLink { parent: "base", child: "arm", stamp: None, ..link })
                    .unwrap();
            }
            let news = buffer.news_since(&earlier);
            largest = largest.max(postcard::to_stdvec(&news).unwrap().len());
            copy = copy.with_news(news).unwrap();
            for time in [None, Some(stamp - 70_000_000), Some(stamp - 9_900_000_000)] {
                assert_eq!(copy.locate("arm", "map", time), buffer.locate("arm", "map", time));
            }
        }
        assert!(largest < 150, "{largest}");
        let whole = TransformBuffer::default().with_news(buffer.news_since(&Default::default()));
        assert_eq!(whole.unwrap().locate("arm", "map", None), buffer.locate("arm", "map", None));
    }
}
