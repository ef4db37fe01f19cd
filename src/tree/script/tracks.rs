//! What the functions of paths do. All of them see a path from above.

use std::cell::RefMut;
use std::sync::LazyLock;

use glam::DVec2;

use super::eval::Evaluator;
use super::expr::{Expr, Making};
use super::operators::mismatch;
use crate::base::pose::{Pose, ValueCursor};
use crate::base::{Peek, Step, Value};
use crate::tree::NodeError;

/// The fields of `stamp;frame;x;y;z;qx;qy;qz;qw`, and of the `stamp;frame` before those of a path.
const POSE_PARTS: usize = 9;
const HEADER_PARTS: usize = 2;

/// The fields that hold the poses of a `Path` or a `PoseArray`, and of `Goals`.
static LISTS: LazyLock<[Step; 2]> = LazyLock::new(|| ["poses", "goals"].map(Step::field));

/// The path that a call has last seen. A robot asks about the same long path many times a second.
#[derive(Clone, Debug, Default)]
pub(super) struct Track {
    whole: Value,
    part: Vec<Step>,
    poses: Value,
    points: Vec<DVec2>,
    /// The way from the start to each point.
    lengths: Vec<f64>,
}

impl Track {
    fn read(whole: &Value, part: &[Step]) -> Result<Self, NodeError> {
        let poses = poses_of(whole.get(part).unwrap_or_default())?;
        let mut track = Self { whole: whole.clone(), part: part.to_vec(), ..Self::default() };
        // Most paths hold `PoseStamped`s, which are read without a search for their shape.
        let mut usual = ["x", "y"].map(|axis| {
            [Step::Index(0), Step::field("pose"), Step::field("position"), Step::field(axis)]
        });
        for index in 0..poses.items().len() {
            let coordinate = |steps: &mut [Step; 4]| {
                steps[0] = Step::Index(index as i64);
                poses.peek(steps).ok()?.as_f64()
            };
            let point = match usual.each_mut().map(coordinate) {
                [Some(x), Some(y)] => DVec2::new(x, y),
                _ => pose_at(&poses, index)?.position.unwrap_or_default().truncate(),
            };
            let before = track.points.last().zip(track.lengths.last());
            track.lengths.push(before.map_or(0.0, |(last, way)| way + last.distance(point)));
            track.points.push(point);
        }
        Ok(Self { poses, ..track })
    }
}

fn pose_at(poses: &Value, index: usize) -> Result<Pose<'_>, NodeError> {
    let cursor = ValueCursor::new(poses, &[Step::Index(index as i64)]);
    let peek = cursor.as_ref().map_or(Peek::Empty, ValueCursor::peek);
    cursor.as_ref().and_then(Pose::read).ok_or_else(|| mismatch(peek, "a point or a pose"))
}

/// The list of poses in a path, a list of goals, one pose, or the text form of any of them.
pub(super) fn poses_of(value: Value) -> Result<Value, NodeError> {
    match value.shallow() {
        Peek::List { .. } => Ok(value),
        Peek::Record => {
            let list = LISTS.iter().find_map(|field| value.get(std::slice::from_ref(field)).ok());
            Ok(list.unwrap_or_else(|| vec![value].into()))
        }
        Peek::Text(text) => match Value::from_marked_json(text) {
            Some(Ok(read)) if read.as_str().is_none() => poses_of(read),
            _ => parse_poses(text).ok_or_else(|| mismatch(Peek::Text(text), "poses")),
        },
        other => Err(mismatch(other, "a path or a list of poses")),
    }
}

fn parse_poses(text: &str) -> Option<Value> {
    let parts: Vec<_> = text.trim().split_terminator(';').collect();
    let header = Some(parts.len() % POSE_PARTS).filter(|rest| [0, HEADER_PARTS].contains(rest))?;
    let pose = |parts: &[&str]| {
        let mut value = Value::Empty;
        Pose::parse(&parts.join(";"))?.write_stamped(&mut value);
        Some(value)
    };
    parts[header..].chunks(POSE_PARTS).map(pose).collect::<Option<_>>().map(Value::List)
}

impl Evaluator<'_> {
    fn track<'m>(&mut self, making: &'m Making) -> Result<RefMut<'m, Track>, NodeError> {
        let path = self.eval(&making.arguments[0])?;
        let mut track = making.track.borrow_mut();
        if !track.whole.is_same(&path.value) || track.part != path.path {
            *track = Track::read(&path.value, path.path)?;
        }
        Ok(track)
    }

    /// The index that `expr` gives, kept within the track.
    fn index(&mut self, expr: Option<&Expr>, track: &Track) -> Result<Option<usize>, NodeError> {
        let len = track.points.len();
        Ok(self.bound(expr, len)?.map(|index| index.min(len.saturating_sub(1))))
    }

    pub fn path_length(&mut self, making: &Making) -> Result<Value, NodeError> {
        let track = self.track(making)?;
        let start = self.index(making.arguments.get(1), &track)?.unwrap_or(0);
        let ends = track.lengths.get(start).zip(track.lengths.last());
        Ok(ends.map_or(0.0, |(start, end)| end - start).into())
    }

    /// The furthest index that is within so many metres of another, or behind it if negative.
    pub fn along(&mut self, making: &Making) -> Result<Value, NodeError> {
        let track = self.track(making)?;
        let start = self.index(making.arguments.get(1), &track)?.unwrap_or(0);
        let metres = self.number(&making.arguments[2])?;
        let limit = track.lengths.get(start).unwrap_or(&0.0) + metres;
        let index = if metres.is_sign_negative() {
            track.lengths.partition_point(|way| *way < limit)
        } else {
            track.lengths.partition_point(|way| *way <= limit).saturating_sub(1)
        };
        Ok((index as u64).into())
    }

    /// Of poses that are equally near, the one that the search meets first wins.
    pub fn nearest(&mut self, making: &Making) -> Result<Value, NodeError> {
        let arguments = &making.arguments;
        let track = self.track(making)?;
        let Some(last) = track.points.len().checked_sub(1) else { return Ok(0.into()) };
        let from = self.index(arguments.get(2), &track)?.unwrap_or(0);
        let to = self.index(arguments.get(3), &track)?.unwrap_or(last);
        let weight = arguments.get(4).map_or(Ok(0.0), |weight| self.number(weight))?;
        let operand = self.eval(&arguments[1])?;
        let pose = self.read_pose(&operand.cursor()?)?;
        let point = pose.position.unwrap_or_default().truncate();
        let mut best = (f64::INFINITY, from);
        for step in 0..=from.abs_diff(to) {
            let index = if from <= to { from + step } else { from - step };
            let mut measure = track.points[index].distance_squared(point);
            if weight != 0.0 {
                let turns = pose_at(&track.poses, index)?.orientation.zip(pose.orientation);
                measure += (weight * turns.map_or(0.0, |(a, b)| a.angle_between(b))).powi(2);
            }
            if measure < best.0 {
                best = (measure, index);
            }
        }
        Ok((best.1 as u64).into())
    }
}
