//! The names of the functions, and what each takes.

use std::ops::{Range, RangeInclusive};

use super::SyntaxError;
use crate::base::diagnostic::near_match;

/// A function that gives a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Min,
    Max,
    Hypot,
    Abs,
    Sin,
    Cos,
    Tan,
    Atan2,
    Sqrt,
    Floor,
    Ceil,
    Round,
    Clamp,
    Len,
    Has,
    Yaw,
    Distance,
    Inside,
    DistanceXy,
    Mean,
    Seconds,
    Same,
    Known,
}

/// A function that makes a value which needs memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Maker {
    /// `[a, b]`
    List,
    Append,
    Text,
    Kind,
    Quaternion,
    Pose,
    Transform,
    Locate,
    Frame,
    Header,
    /// `[x * 2 for x in list]`
    Each,
    Range,
    Slice,
    Concat,
    Numbers,
    With,
    Default,
    Key,
    Poses,
    PathLength,
    Nearest,
    Along,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Callee {
    Number(Function),
    Maker(Maker),
    Age,
    Now,
    Reason,
    Running,
}

pub(super) struct Signature {
    /// A call as the manual writes it.
    usage: &'static str,
    pub callee: Callee,
    counts: RangeInclusive<usize>,
}

const fn number(usage: &'static str, function: Function, least: usize, most: usize) -> Signature {
    Signature { usage, callee: Callee::Number(function), counts: least..=most }
}

const fn maker(usage: &'static str, maker: Maker, least: usize, most: usize) -> Signature {
    Signature { usage, callee: Callee::Maker(maker), counts: least..=most }
}

static SIGNATURES: [Signature; 47] = [
    number("min(a, b)", Function::Min, 1, usize::MAX),
    number("max(a, b)", Function::Max, 1, usize::MAX),
    number("hypot(x, y)", Function::Hypot, 1, usize::MAX),
    number("abs(x)", Function::Abs, 1, 1),
    number("sin(radians)", Function::Sin, 1, 1),
    number("cos(radians)", Function::Cos, 1, 1),
    number("tan(radians)", Function::Tan, 1, 1),
    number("atan2(y, x)", Function::Atan2, 2, 2),
    number("sqrt(x)", Function::Sqrt, 1, 1),
    number("floor(x)", Function::Floor, 1, 1),
    number("ceil(x)", Function::Ceil, 1, 1),
    number("round(x)", Function::Round, 1, 1),
    number("clamp(x, low, high)", Function::Clamp, 3, 3),
    number("len(list)", Function::Len, 1, 1),
    number("has(map, key)", Function::Has, 2, 2),
    maker("append(list, item)", Maker::Append, 2, 2),
    maker("text(x, decimals)", Maker::Text, 1, 2),
    maker("kind(x)", Maker::Kind, 1, 1),
    number("yaw(pose)", Function::Yaw, 1, 1),
    maker("quaternion(yaw)", Maker::Quaternion, 1, 1),
    maker("pose(x, y, yaw, 'frame')", Maker::Pose, 3, 4),
    number("distance(a, b)", Function::Distance, 2, 2),
    number("inside(point, polygon)", Function::Inside, 2, 2),
    maker("transform(pose, 'frame')", Maker::Transform, 2, 3),
    maker("locate('frame', 'in', max_age)", Maker::Locate, 2, 3),
    maker("frame(pose)", Maker::Frame, 1, 1),
    maker("header(pose)", Maker::Header, 1, 1),
    number("distance_xy(a, b)", Function::DistanceXy, 2, 2),
    maker("poses(path)", Maker::Poses, 1, 1),
    maker("path_length(path, from)", Maker::PathLength, 1, 2),
    maker("nearest(path, pose, from, to, weight)", Maker::Nearest, 2, 5),
    maker("along(path, index, metres)", Maker::Along, 3, 3),
    maker("range(count)", Maker::Range, 1, 1),
    maker("slice(list, from, to)", Maker::Slice, 2, 3),
    maker("concat(list, list)", Maker::Concat, 1, usize::MAX),
    maker("numbers(text)", Maker::Numbers, 1, 1),
    number("mean(list)", Function::Mean, 1, 1),
    maker("with(map, 'field', value)", Maker::With, 3, usize::MAX),
    number("seconds(stamp)", Function::Seconds, 1, 1),
    number("same(a, b)", Function::Same, 2, 2),
    number("known(x)", Function::Known, 1, 1),
    maker("default(x, otherwise)", Maker::Default, 2, 2),
    maker("key(name)", Maker::Key, 1, 1),
    Signature { usage: "age(key)", callee: Callee::Age, counts: 1..=1 },
    Signature { usage: "now()", callee: Callee::Now, counts: 0..=0 },
    Signature { usage: "reason()", callee: Callee::Reason, counts: 0..=0 },
    Signature { usage: "running(Name)", callee: Callee::Running, counts: 1..=1 },
];

impl Signature {
    pub fn named(name: &str) -> Option<&'static Self> {
        SIGNATURES.iter().find(|signature| signature.name() == name)
    }

    fn name(&self) -> &'static str {
        self.usage.split_once('(').map_or(self.usage, |(name, _)| name)
    }

    /// Whether a key of this name can stand before a statement that starts with a bracket.
    pub fn yields_to_a_key(&self) -> bool {
        !matches!(self.name(), "min" | "max" | "hypot" | "abs" | "len" | "age")
    }

    pub fn unknown(name: &str, bytes: Range<usize>) -> SyntaxError {
        let names: Vec<_> = SIGNATURES.iter().map(Self::name).collect();
        let help = match near_match(name, &names) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the functions are: {}", names.join(", ")),
        };
        SyntaxError::new(format!("there is no function `{name}`"), bytes).with_help(help)
    }

    pub fn check_count(&self, count: usize, bytes: Range<usize>) -> Result<(), SyntaxError> {
        if self.counts.contains(&count) {
            return Ok(());
        }
        let needed = match (*self.counts.start(), *self.counts.end()) {
            (0, 0) => "no arguments".to_owned(),
            (1, 1) => "one argument".to_owned(),
            (1, usize::MAX) => "one or more arguments".to_owned(),
            (least, usize::MAX) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) if least + 1 == most => format!("{least} or {most} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        let error = SyntaxError::new(format!("`{}` takes {needed}", self.name()), bytes);
        Err(error.with_help(format!("write `{}`", self.usage)))
    }
}
