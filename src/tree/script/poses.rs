//! What the functions of points and poses do.

use glam::{DQuat, DVec2, DVec3};

use super::calls::set_text;
use super::eval::{Evaluator, Operand};
use super::expr::{Expr, Making};
use super::operators::mismatch;
use crate::base::pose::{Pose, ValueCursor, write_axes};
use crate::base::transforms::{Located, LookupError, Transform, TransformBuffer, frame_name};
use crate::base::{Peek, Value};
use crate::tree::NodeError;

/// How near to the edge of a polygon a point is on it, in metres.
const ON_EDGE: f64 = 1e-9;

impl Evaluator<'_> {
    /// An operand that is unknown gives a pose of NaN.
    pub fn read_pose<'v>(&self, cursor: &ValueCursor<'v>) -> Result<Pose<'v>, NodeError> {
        if self.dialect.is_unknown(cursor.peek()) {
            let orientation = Some(DQuat::NAN);
            return Ok(Pose { position: Some(DVec3::NAN), orientation, ..Pose::default() });
        }
        Pose::read(cursor).ok_or_else(|| mismatch(cursor.peek(), "a point or a pose"))
    }

    pub fn yaw(&mut self, pose: &Expr) -> Result<f64, NodeError> {
        let pose = self.eval(pose)?;
        let yaw = self.read_pose(&pose.cursor()?)?.yaw();
        yaw.ok_or_else(|| NodeError::new("`yaw` needs a quaternion or a pose, not a point"))
    }

    pub fn distance(&mut self, from: &Expr, to: &Expr) -> Result<f64, NodeError> {
        let (way, is_in_space) = self.way(from, to)?;
        Ok(if is_in_space { way.length() } else { way.truncate().length() })
    }

    /// The straight way between two places, and whether both give a height.
    pub fn way(&mut self, from: &Expr, to: &Expr) -> Result<(DVec3, bool), NodeError> {
        let from = self.eval(from)?;
        let to = self.eval(to)?;
        let from = self.read_pose(&from.cursor()?)?;
        let to = self.read_pose(&to.cursor()?)?;
        check_same_frame(from.frame, to.frame)?;
        Ok((position(&to)? - position(&from)?, from.has_height && to.has_height))
    }

    /// Of a time, a duration, or the stamp in a message's header.
    pub fn seconds(&mut self, time: &Expr) -> Result<f64, NodeError> {
        let time = self.eval(time)?;
        if self.dialect.is_unknown(time.peek()) {
            return Ok(f64::NAN);
        }
        let nanoseconds = time.cursor()?.time().ok_or_else(|| mismatch(time.peek(), "a time"))?;
        Ok(nanoseconds as f64 / 1e9)
    }

    pub fn frame(&mut self, stamped: &Expr, value: &mut Value) -> Result<(), NodeError> {
        let stamped = self.eval(stamped)?;
        set_text(value, header_of(&stamped.cursor()?).frame);
        Ok(())
    }

    pub fn header(&mut self, stamped: &Expr) -> Result<Value, NodeError> {
        let stamped = self.eval(stamped)?;
        let mut header = Value::Empty;
        header_of(&stamped.cursor()?).write_header(&mut header);
        Ok(header)
    }

    pub fn locate(&mut self, making: &Making, value: &mut Value) -> Result<(), NodeError> {
        let source = self.eval(&making.arguments[0])?;
        let target = self.eval(&making.arguments[1])?;
        let max_age = making.arguments.get(2).map(|limit| self.number(limit)).transpose()?;
        let frame = frame_name(frame_of(&target)?);
        let Located { transform, stamp } =
            self.buffer(making).locate(frame_of(&source)?, frame, None)?;
        let now = making.clock.and_then(|slot| self.blackboard().value(slot).as_f64());
        let age = now.zip(stamp).map(|(now, stamp)| now - stamp as f64 / 1e9);
        if age.zip(max_age).is_some_and(|(age, max_age)| max_age > 0.0 && age > max_age) {
            return Err(LookupError::Stale.into());
        }
        transform.as_pose(frame, stamp).write_stamped(value);
        Ok(())
    }

    fn buffer(&self, making: &Making) -> &TransformBuffer {
        let entry = making.transforms.map(|slot| self.blackboard().value(slot));
        TransformBuffer::in_value(entry.unwrap_or(&Value::Empty))
    }

    /// Whether a point is within a polygon or on its edge, seen from above.
    pub fn inside(&mut self, point: &Expr, polygon: &Expr) -> Result<Option<bool>, NodeError> {
        let point = self.eval(point)?;
        let polygon = self.eval(polygon)?;
        let pose = self.read_pose(&point.cursor()?)?;
        let point = position(&pose)?.truncate();
        if self.dialect.is_unknown(polygon.peek()) {
            return Ok(None);
        }
        check_same_frame(pose.frame, polygon.cursor()?.frame())?;
        let corners = polygon.cursor()?.corners();
        let Peek::List { len } = corners.peek() else {
            return Err(mismatch(corners.peek(), "a polygon or a list of points"));
        };
        // Each corner is taken relative to the point, so an edge counts if it crosses the x axis.
        let corner = |index: usize| -> Result<DVec2, NodeError> {
            let corner = self.read_pose(&corners.item(index % len))?;
            check_same_frame(pose.frame, corner.frame)?;
            Ok(position(&corner)?.truncate() - point)
        };
        let mut is_inside = false;
        for index in 0..len {
            let (start, end) = (corner(index)?, corner(index + 1)?);
            let turn = start.perp_dot(end);
            if turn.is_nan() {
                return Ok(None);
            }
            if turn.abs() <= ON_EDGE * start.distance(end) && start.dot(end) <= 0.0 {
                return Ok(Some(true));
            }
            is_inside ^= (start.y > 0.0) != (end.y > 0.0) && (turn > 0.0) == (end.y > start.y);
        }
        Ok(Some(is_inside))
    }

    pub fn quaternion(&mut self, yaw: &Expr, value: &mut Value) -> Result<(), NodeError> {
        write_axes(value, &DQuat::from_rotation_z(self.number(yaw)?).to_array());
        Ok(())
    }

    pub fn pose(&mut self, arguments: &[Expr], value: &mut Value) -> Result<(), NodeError> {
        let pose = Pose {
            position: Some(DVec3::new(
                self.number(&arguments[0])?,
                self.number(&arguments[1])?,
                0.0,
            )),
            orientation: Some(DQuat::from_rotation_z(self.number(&arguments[2])?)),
            ..Pose::default()
        };
        match arguments.get(3) {
            Some(frame) => {
                Pose { frame: frame_of(&self.eval(frame)?)?, ..pose }.write_stamped(value)
            }
            None => pose.write_bare(value),
        }
        Ok(())
    }

    pub fn transform(&mut self, making: &Making, value: &mut Value) -> Result<(), NodeError> {
        let operand = self.eval(&making.arguments[0])?;
        let target = self.eval(&making.arguments[1])?;
        let seconds = making.arguments.get(2).map(|time| self.number(time)).transpose()?;
        let pose = self.read_pose(&operand.cursor()?)?;
        let frame = frame_name(frame_of(&target)?);
        if self.dialect.is_unknown(operand.peek()) {
            Pose { frame, ..pose }.write_stamped(value);
            return Ok(());
        }
        if pose.frame.is_empty() {
            return Err(NodeError::new("`transform` needs a pose that has a `header.frame_id`"));
        }
        let stamp = seconds.map_or(pose.stamp, |seconds| (seconds * 1e9).round() as i64);
        let located =
            self.buffer(making).locate(pose.frame, frame, (stamp != 0).then_some(stamp))?;
        let moved = located.transform.apply(Transform {
            translation: pose.position.unwrap_or_default(),
            rotation: pose.orientation.unwrap_or_default(),
        });
        let is_stamped_point = pose.is_stamped_point;
        Pose { is_stamped_point, ..moved.as_pose(frame, located.stamp) }.write_stamped(value);
        Ok(())
    }
}

/// The stamp and the frame of a message, or of Nav2's text form, which begins with them.
fn header_of<'v>(stamped: &ValueCursor<'v>) -> Pose<'v> {
    let (stamp, frame) = match stamped.peek() {
        Peek::Text(text) => {
            let mut parts = text.split(';').map(str::trim);
            (parts.next().and_then(|stamp| stamp.parse().ok()), parts.next().unwrap_or_default())
        }
        _ => (stamped.time(), stamped.frame()),
    };
    Pose { stamp: stamp.unwrap_or(0), frame, ..Pose::default() }
}

fn position(pose: &Pose) -> Result<DVec3, NodeError> {
    pose.position
        .ok_or_else(|| NodeError::new("expected a point or a pose, but found a quaternion"))
}

fn frame_of<'o>(operand: &'o Operand) -> Result<&'o str, NodeError> {
    match operand.peek() {
        Peek::Text(frame) => Ok(frame),
        other => Err(mismatch(other, "the name of a frame")),
    }
}

fn check_same_frame(one: &str, other: &str) -> Result<(), NodeError> {
    if one.is_empty() || other.is_empty() || frame_name(one) == frame_name(other) {
        return Ok(());
    }
    Err(NodeError::new(format_args!(
        "one place is in the frame `{one:.60}` and the other in `{other:.60}`; use `transform`"
    )))
}
