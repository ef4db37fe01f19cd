//! Points, orientations and poses, read from a value of any usual shape and written into one.

use std::sync::{Arc, LazyLock};

use glam::{DQuat, DVec3};
use smallvec::SmallVec;

use super::{Map, Peek, Step, Value};

/// The longest path that a [`ValueCursor`] can follow.
const MAX_STEPS: usize = 24;
const NANOS: i64 = 1_000_000_000;

/// The names of fields, as steps that are made only once.
struct PoseFields {
    axes: [Step; 4],
    header: Step,
    frame_id: Step,
    stamp: Step,
    sec: Step,
    nanosec: Step,
    /// What holds a whole pose, as in `PoseStamped` and `Odometry`.
    wrappers: [Step; 2],
    point: Step,
    positions: [Step; 3],
    orientations: [Step; 3],
    headings: [Step; 2],
    /// What holds the corners of a polygon.
    outlines: [Step; 3],
}

static FIELDS: LazyLock<PoseFields> = LazyLock::new(|| PoseFields {
    axes: ["x", "y", "z", "w"].map(Step::field),
    header: Step::field("header"),
    frame_id: Step::field("frame_id"),
    stamp: Step::field("stamp"),
    sec: Step::field("sec"),
    nanosec: Step::field("nanosec"),
    wrappers: ["pose", "transform"].map(Step::field),
    point: Step::field("point"),
    positions: ["position", "point", "translation"].map(Step::field),
    orientations: ["orientation", "quaternion", "rotation"].map(Step::field),
    headings: ["yaw", "theta"].map(Step::field),
    outlines: ["polygon", "points", "poses"].map(Step::field),
});

/// A part of a value, from which one can go deeper without allocating.
#[derive(Clone)]
pub(crate) struct ValueCursor<'v> {
    value: &'v Value,
    steps: SmallVec<[Step; MAX_STEPS]>,
}

impl<'v> ValueCursor<'v> {
    pub fn new(value: &'v Value, path: &[Step]) -> Option<Self> {
        (path.len() <= MAX_STEPS).then(|| Self { value, steps: path.into() })
    }

    pub fn peek(&self) -> Peek<'v> {
        self.value.peek(&self.steps).unwrap_or(Peek::Empty)
    }

    /// The part at `step`, if there is one.
    pub fn at(&self, step: &Step) -> Option<Self> {
        let mut inner = (self.steps.len() < MAX_STEPS).then(|| self.clone())?;
        inner.steps.push(step.clone());
        (inner.peek() != Peek::Empty).then_some(inner)
    }

    /// The element `index` of this list.
    pub fn item(&self, index: usize) -> Self {
        self.at(&Step::Index(index as i64)).unwrap_or_else(|| self.clone())
    }

    /// The frame that the header names, which is empty if there is none.
    pub fn frame(&self) -> &'v str {
        let id = self.at(&FIELDS.header).and_then(|header| header.at(&FIELDS.frame_id));
        if let Some(Peek::Text(frame)) = id.map(|id| id.peek()) { frame } else { "" }
    }

    fn any(&self, steps: &[Step]) -> Option<Self> {
        steps.iter().find_map(|step| self.at(step))
    }

    /// The list of corners, in this polygon or path.
    pub fn corners(mut self) -> Self {
        while let Some(inner) = self.any(&FIELDS.outlines) {
            self = inner;
        }
        self
    }

    fn number(&self) -> Option<f64> {
        match self.peek() {
            Peek::Text(text) => text.trim().parse().ok(),
            other => other.as_f64(),
        }
    }

    /// The number at `step`, or `default` if it is left out, as a file may do.
    fn number_or(&self, step: &Step, default: f64) -> Option<f64> {
        self.at(step).map_or(Some(default), |part| part.number())
    }

    fn vector(&self) -> Option<(DVec3, bool)> {
        let indices = [Step::Index(0), Step::Index(1), Step::Index(2)];
        let axes = match self.peek() {
            Peek::List { len: 2 | 3 } => &indices,
            Peek::Record => &FIELDS.axes[..3],
            _ => return None,
        };
        let [x, y, z] = [0, 1, 2].map(|axis| self.number_or(&axes[axis], 0.0));
        Some((DVec3::new(x?, y?, z?), self.at(&axes[2]).is_some()))
    }

    fn quaternion(&self) -> Option<DQuat> {
        let [x, y, z] = [0, 1, 2].map(|axis| self.number_or(&FIELDS.axes[axis], 0.0));
        let w = self.number_or(&FIELDS.axes[3], 1.0);
        (self.peek() == Peek::Record).then_some(DQuat::from_xyzw(x?, y?, z?, w?))
    }

    /// This time or duration in nanoseconds, or else that of this message's header.
    pub fn time(&self) -> Option<i64> {
        match self.at(&FIELDS.header) {
            Some(header) => header.at(&FIELDS.stamp).map_or(Some(0), |stamp| stamp.nanoseconds()),
            None if self.peek() == Peek::Record => {
                self.at(&FIELDS.sec).or(self.at(&FIELDS.nanosec)).and(self.nanoseconds())
            }
            None => self.nanoseconds(),
        }
    }

    /// A time in nanoseconds, from its two fields or from seconds.
    fn nanoseconds(&self) -> Option<i64> {
        if self.peek() != Peek::Record {
            return Some((self.number()? * 1e9).round() as i64);
        }
        let seconds = self.number_or(&FIELDS.sec, 0.0)? as i64;
        let rest = self.number_or(&FIELDS.nanosec, 0.0)? as i64;
        Some(seconds.saturating_mul(NANOS).saturating_add(rest))
    }
}

/// All that a value says about a place. A point has no orientation, and a quaternion no position.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pose<'v> {
    pub position: Option<DVec3>,
    /// Whether the position gives `z`.
    pub has_height: bool,
    pub orientation: Option<DQuat>,
    /// Empty if there is no header.
    pub frame: &'v str,
    /// In nanoseconds of ROS time.
    pub stamp: i64,
    /// Whether it has the shape of a `PointStamped`.
    pub is_stamped_point: bool,
}

impl<'v> Pose<'v> {
    pub fn read(whole: &ValueCursor<'v>) -> Option<Self> {
        if let Peek::Text(text) = whole.peek() {
            return Self::parse(text);
        }
        let mut pose = Self::default();
        if let Some(header) = whole.at(&FIELDS.header) {
            pose.frame = whole.frame();
            pose.stamp = header.at(&FIELDS.stamp).and_then(|at| at.nanoseconds()).unwrap_or(0);
            pose.is_stamped_point = whole.at(&FIELDS.point).is_some();
        }
        let mut inner = whole.clone();
        while let Some(wrapped) = inner.any(&FIELDS.wrappers) {
            inner = wrapped;
        }
        let is_quaternion = inner.at(&FIELDS.axes[3]).is_some();
        let is_vector =
            matches!(inner.peek(), Peek::List { .. }) || inner.any(&FIELDS.axes[..3]).is_some();
        let own = |applies: bool| applies.then(|| inner.clone());
        if let Some(position) = inner.any(&FIELDS.positions).or(own(is_vector && !is_quaternion)) {
            let (position, has_height) = position.vector()?;
            pose.position = Some(position);
            pose.has_height = has_height;
        }
        if let Some(orientation) = inner.any(&FIELDS.orientations).or(own(is_quaternion)) {
            pose.orientation = Some(orientation.quaternion()?);
        } else if let Some(heading) = inner.any(&FIELDS.headings) {
            pose.orientation = Some(DQuat::from_rotation_z(heading.number()?));
        }
        // A pose that a file gives may leave out the half that has its default.
        if inner.steps.len() > whole.steps.len() || inner.at(&FIELDS.positions[0]).is_some() {
            pose.position.get_or_insert_default();
            pose.orientation.get_or_insert_default();
        }
        (pose.position.is_some() || pose.orientation.is_some()).then_some(pose)
    }

    /// Reads `x;y`, `x;y;z`, or Nav2's `stamp;frame;x;y;z;qx;qy;qz;qw`.
    pub fn parse(text: &'v str) -> Option<Self> {
        let count = text.split(';').count();
        let mut parts = text.split(';').map(str::trim);
        let mut pose = Self { has_height: count > 2, ..Self::default() };
        match count {
            2 | 3 => {}
            9 => {
                pose.stamp = parts.next()?.parse().ok()?;
                pose.frame = parts.next()?;
            }
            _ => return None,
        }
        let mut number = || parts.next().map_or(Some(0.0), |part| part.parse().ok());
        pose.position = Some(DVec3::new(number()?, number()?, number()?));
        if count == 9 {
            pose.orientation = Some(DQuat::from_xyzw(number()?, number()?, number()?, number()?));
        }
        Some(pose)
    }

    /// The angle about the vertical axis, from -π to π.
    pub fn yaw(&self) -> Option<f64> {
        let [x, y, z, w] = self.orientation?.to_array();
        Some((2.0 * (w * z + x * y)).atan2(w * w + x * x - y * y - z * z))
    }

    /// Makes `value` a `PoseStamped` or a `PointStamped`, in place if it is one and is not shared.
    pub fn write_stamped(&self, value: &mut Value) {
        let body = if self.is_stamped_point { "point" } else { "pose" };
        if !matches!(value, Value::Map(fields) if fields.contains_key(body)) {
            *value = Value::Empty;
        }
        self.write_header(field(value, "header"));
        if self.is_stamped_point {
            write_axes(field(value, body), &self.position.unwrap_or_default().to_array());
        } else {
            self.write_bare(field(value, body));
        }
    }

    /// Makes `header` a `std_msgs/msg/Header`.
    pub fn write_header(&self, header: &mut Value) {
        let stamp = field(header, "stamp");
        *field(stamp, "sec") = self.stamp.div_euclid(NANOS).into();
        *field(stamp, "nanosec") = self.stamp.rem_euclid(NANOS).into();
        let frame = field(header, "frame_id");
        if frame.as_str() != Some(self.frame) {
            *frame = self.frame.into();
        }
    }

    /// Makes `value` a `geometry_msgs/msg/Pose`.
    pub fn write_bare(&self, value: &mut Value) {
        write_axes(field(value, "position"), &self.position.unwrap_or_default().to_array());
        write_axes(field(value, "orientation"), &self.orientation.unwrap_or_default().to_array());
    }
}

/// Makes `value` a point or a quaternion.
pub(crate) fn write_axes(value: &mut Value, numbers: &[f64]) {
    for (name, number) in ["x", "y", "z", "w"].into_iter().zip(numbers) {
        *field(value, name) = Value::Float(*number);
    }
}

/// The field `name` of `value`. Both are made if need be.
fn field<'v>(value: &'v mut Value, name: &str) -> &'v mut Value {
    if !matches!(value, Value::Map(_)) {
        *value = Map::new().into();
    }
    let Value::Map(fields) = value else { return value };
    let fields = Arc::make_mut(fields);
    let index = fields.get_index_of(name);
    let index = index.unwrap_or_else(|| fields.insert_full(name.to_owned(), Value::Empty).0);
    &mut fields[index]
}
