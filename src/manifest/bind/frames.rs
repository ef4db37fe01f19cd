//! Keeps the keys of `frames` up to date with the TF buffer that a tree has been given.

use std::fmt;

use super::wiring::{CachedTopic, Endpoint};
use crate::base::interface::{Sort, TypeName};
use crate::base::pose::Pose;
use crate::base::transforms::{Located, LookupError, Transform, TransformBuffer, frame_name};
use crate::base::yaml::{Content, YamlNode};
use crate::base::{Diagnostic, Span, State, StateVisitor, Time, Value};
use crate::manifest::format::frame::{Frame, FrameName};
use crate::manifest::format::spec::PeerSpec;
use crate::tree::script::Fact;
use crate::tree::{Blackboard, Slot, Tree};

const TF_TOPIC: &str = "/tf";
const TF_MESSAGE: &str = "tf2_msgs/msg/TFMessage";

/// A key of `frames` that a tree reads.
#[derive(Debug)]
pub(crate) struct FrameKey {
    pub key: String,
    pub slot: Slot,
    pub spec: Frame,
    /// The entry of the TF buffer, and those that the names of the frames use.
    inputs: Vec<Slot>,
    /// The sum of their counts of writes at the last look-up.
    seen: Option<u64>,
    /// The two frames, with those entries filled in.
    source: String,
    target: String,
    located: Result<Located, LookupError>,
}

impl FrameKey {
    pub(super) fn new(
        key: &str,
        slot: Slot,
        spec: &Frame,
        buffer: Slot,
        blackboard: &Blackboard,
    ) -> Self {
        let keys = spec.source.keys().chain(spec.target.keys());
        let named = keys.filter_map(|key| blackboard.root_slot(key));
        Self {
            key: key.to_owned(),
            slot,
            spec: spec.clone(),
            inputs: std::iter::once(buffer).chain(named).collect(),
            seen: None,
            source: String::new(),
            target: String::new(),
            located: Err(LookupError::UnknownSource),
        }
    }

    /// Looks the pose up if TF has news, and takes it away if it is too old. Returns when it will be.
    pub fn update(&mut self, blackboard: &mut Blackboard, now: Time, ros: i64) -> Option<Time> {
        let writes = self.inputs.iter().map(|slot| blackboard.writes(*slot)).sum();
        if self.seen.replace(writes) != Some(writes) {
            self.look_up(blackboard, now, ros);
        }
        let is_static = self.located.is_ok_and(|located| located.stamp.is_none());
        blackboard.expire(self.slot, self.spec.max_age.filter(|_| !is_static)?, now)
    }

    fn look_up(&mut self, blackboard: &mut Blackboard, now: Time, ros: i64) {
        let is_renamed = fill_in(&self.spec.source, blackboard, &mut self.source)
            | fill_in(&self.spec.target, blackboard, &mut self.target);
        let buffer = TransformBuffer::in_value(blackboard.value(self.inputs[0]));
        let located = buffer.locate(&self.source, &self.target, None);
        if std::mem::replace(&mut self.located, located) == located && !is_renamed {
            return;
        }
        let mut value = blackboard.clear(self.slot);
        let Ok(Located { transform, stamp }) = located else { return };
        let pose = Pose {
            position: Some(transform.translation),
            orientation: Some(transform.rotation),
            frame: frame_name(&self.target),
            stamp: stamp.unwrap_or(0),
            ..Pose::default()
        };
        pose.write_stamped(&mut value);
        // The entry is as old as the pose, and not as the message that brought it.
        let age = stamp.map_or(0, |stamp| ros.saturating_sub(stamp));
        blackboard.set(self.slot, value, Time(now.0.saturating_sub(age)));
    }

    /// Why the key has no value, if it has none.
    pub fn fault(&self, blackboard: &Blackboard) -> Option<FrameFault> {
        match self.located {
            Err(LookupError::UnknownSource) => Some(FrameFault::Unknown(self.source.clone())),
            Err(LookupError::UnknownTarget) => Some(FrameFault::Unknown(self.target.clone())),
            Err(why) => Some(FrameFault::Lookup(why)),
            Ok(_) => blackboard.value(self.slot).is_empty().then_some(FrameFault::Stale),
        }
    }
}

impl State for FrameKey {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.field(&mut self.seen);
        visitor.field(&mut self.source);
        visitor.field(&mut self.target);
        let blank = Located { transform: Transform::default(), stamp: None };
        visitor.variant(&mut self.located, [Ok(blank), Err(LookupError::UnknownSource)]);
        match &mut self.located {
            Ok(Located { transform: Transform { translation, rotation }, stamp }) => {
                let turn = [&mut rotation.x, &mut rotation.y, &mut rotation.z, &mut rotation.w];
                for number in translation.as_mut().iter_mut().chain(turn) {
                    visitor.field(number);
                }
                visitor.field(stamp);
            }
            Err(why) => visitor.as_json(why),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum FrameFault {
    #[error("TF has no frame `{0}`")]
    Unknown(String),
    #[error(transparent)]
    Lookup(LookupError),
    #[error("it is older than `max_age`")]
    Stale,
}

impl FrameFault {
    pub fn is_stale(&self) -> bool {
        matches!(self, Self::Stale)
    }
}

impl fmt::Display for FrameKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the pose of `{}` in `{}`", frame_name(&self.source), frame_name(&self.target))
    }
}

/// The entry of the TF buffer, if the tree has one.
pub(super) fn transforms_slot(tree: &Tree) -> Option<Slot> {
    tree.blackboard().root_slot(&Fact::Transforms.to_string())
}

/// TF as a topic whose every message is the whole buffer, if the tree or what it serves uses it.
pub(super) fn transforms_topic(
    tree: &Tree,
    frames: &[FrameKey],
    served_call: Option<&Span>,
) -> Option<CachedTopic> {
    let first_frame = frames.first().map(|frame| &frame.spec.source.span);
    let span = first_frame.or(tree.transform_call()).or(served_call)?.clone();
    let type_name = TypeName::parse(TF_MESSAGE, Sort::Message).ok()?;
    let name = YamlNode {
        span: span.clone(),
        content: Content::Scalar { text: TF_TOPIC.into(), plain: false },
    };
    let peer = PeerSpec { name, type_name, type_span: span, qos: None };
    let endpoint = Endpoint::of_topic(TF_TOPIC.to_owned(), &peer);
    Some(CachedTopic::new(Fact::Transforms.to_string(), transforms_slot(tree)?, endpoint, &peer))
}

impl CachedTopic {
    pub fn is_transforms(&self) -> bool {
        self.key == Fact::Transforms.to_string()
    }
}

pub(super) fn check_names(frame: &Frame, blackboard: &Blackboard) -> Vec<Diagnostic> {
    let is_text = |key: &str| {
        blackboard.root_slot(key).is_some_and(|slot| blackboard.value(slot).as_str().is_some())
    };
    let mut errors = Vec::new();
    for name in [&frame.source, &frame.target] {
        for key in name.keys().filter(|key| !is_text(key)) {
            let error = Diagnostic::error(format!("`{key}` is not a root key that holds text"));
            let help = format!(
                "declare it, as in `parameters: {{{key}: {{default: \"{{namespace}}\"}}}}`"
            );
            errors.push(error.at(&name.span).with_help(help));
        }
    }
    errors
}

/// Makes `filled` the name with its keys' values put in, and tells whether that changed it.
fn fill_in(name: &FrameName, blackboard: &Blackboard, filled: &mut String) -> bool {
    let pieces = || {
        name.text.split(['{', '}']).enumerate().map(|(index, piece)| {
            let value = || blackboard.root_slot(piece).map(|slot| blackboard.value(slot));
            if index % 2 == 0 { piece } else { value().and_then(Value::as_str).unwrap_or("") }
        })
    };
    let is_changed = !pieces().flat_map(str::bytes).eq(filled.bytes());
    if is_changed {
        *filled = pieces().collect();
    }
    is_changed
}
