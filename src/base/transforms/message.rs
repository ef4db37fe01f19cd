//! Reads the links out of a `tf2_msgs/msg/TFMessage`.

use std::sync::LazyLock;

use glam::{DQuat, DVec3};

use super::{FrameLink, Transform};
use crate::base::{Peek, Step, Value};

/// The fields of a `TFMessage`, and of each `TransformStamped` in it.
struct LinkPaths {
    links: Vec<Step>,
    frames: [Vec<Step>; 2],
    stamp: [Vec<Step>; 2],
    translation: [Vec<Step>; 3],
    rotation: [Vec<Step>; 4],
}

static PATHS: LazyLock<LinkPaths> = LazyLock::new(|| {
    let path = |text: &str| text.split('.').map(Step::field).collect();
    LinkPaths {
        links: path("transforms"),
        frames: ["header.frame_id", "child_frame_id"].map(path),
        stamp: ["header.stamp.sec", "header.stamp.nanosec"].map(path),
        translation: ["x", "y", "z"].map(|axis| path(&format!("transform.translation.{axis}"))),
        rotation: ["x", "y", "z", "w"].map(|axis| path(&format!("transform.rotation.{axis}"))),
    }
});

/// The list of the message's `TransformStamped`s.
pub(crate) fn links_of(message: &Value) -> Value {
    message.get(&PATHS.links).unwrap_or_default()
}

pub(crate) fn read_link(element: &Value, is_static: bool) -> Option<FrameLink<'_>> {
    let number =
        |path: &Vec<Step>| element.peek(path).ok().and_then(Peek::as_f64).unwrap_or(f64::NAN);
    let text = |path: &Vec<Step>| match element.peek(path) {
        Ok(Peek::Text(text)) => Some(text),
        _ => None,
    };
    let [seconds, nanoseconds] = PATHS.stamp.each_ref().map(|path| number(path) as i64);
    Some(FrameLink {
        parent: text(&PATHS.frames[0])?,
        child: text(&PATHS.frames[1])?,
        stamp: (!is_static)
            .then_some(seconds.saturating_mul(1_000_000_000).saturating_add(nanoseconds)),
        transform: Transform {
            translation: DVec3::from_array(PATHS.translation.each_ref().map(number)),
            rotation: DQuat::from_array(PATHS.rotation.each_ref().map(number)),
        },
    })
}
