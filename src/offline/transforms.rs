//! The `transforms` of a scenario, which stand for `/tf` and `/tf_static`.

use std::sync::Arc;

use glam::{DQuat, DVec3, EulerRot};
use indexmap::IndexMap;

use crate::base::transforms::{FrameLink, Transform, TransformBuffer};
use crate::base::yaml::{YamlEntry, YamlNode};
use crate::base::{Diagnostic, Diagnostics, Time, Value};

const KEYS: &[&str] = &["in", "x", "y", "z", "roll", "pitch", "yaw", "static"];

/// A frame's new place, or without one the end of its publisher.
pub(super) struct TransformChange {
    child: Arc<str>,
    link: Option<ScriptedLink>,
}

#[derive(Clone)]
struct ScriptedLink {
    parent: String,
    transform: Transform,
    is_static: bool,
}

impl ScriptedLink {
    fn read(entry: &YamlEntry, found: &mut Diagnostics) -> Option<Self> {
        let fields = entry.value.fields(KEYS, found);
        let [x, y, z, roll, pitch, yaw] = ["x", "y", "z", "roll", "pitch", "yaw"].map(|key| {
            let number =
                |node: &YamlNode| node.to_value().as_f64().ok_or_else(|| node.expected("a number"));
            fields.read(key, found, number).unwrap_or(0.0)
        });
        if fields.get("in").is_none() {
            let error = Diagnostic::error("`in` is missing").with_help("name the parent frame");
            found.push(error.at(&entry.key_span));
        }
        let link = Self {
            parent: fields.read("in", found, YamlNode::text)?.trim().to_owned(),
            transform: Transform {
                translation: DVec3::new(x, y, z),
                rotation: DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll),
            },
            is_static: fields.read("static", found, YamlNode::boolean).unwrap_or(false),
        };
        let trial = TransformBuffer::default().insert(link.at(&entry.key, Time::ZERO));
        found
            .keep(trial.map_err(|why| entry.value.error(format!("TF refuses this link: {why}"))))?;
        Some(link)
    }

    fn at<'l>(&'l self, child: &'l str, now: Time) -> FrameLink<'l> {
        let stamp = (!self.is_static).then_some(now.0);
        FrameLink { parent: &self.parent, child, stamp, transform: self.transform }
    }
}

impl TransformChange {
    pub fn read(entry: &YamlEntry, found: &mut Diagnostics) -> Self {
        let link = if entry.value.is_null() { None } else { ScriptedLink::read(entry, found) };
        Self { child: Arc::clone(&entry.key), link }
    }
}

/// Publishes each link before every tick.
#[derive(Default)]
pub(super) struct ModelBroadcaster {
    links: IndexMap<Arc<str>, ScriptedLink>,
    buffer: TransformBuffer,
}

impl ModelBroadcaster {
    pub fn change(&mut self, change: &TransformChange) {
        match &change.link {
            Some(link) => self.links.insert(Arc::clone(&change.child), link.clone()),
            None => self.links.shift_remove(&change.child),
        };
    }

    pub fn has_links(&self) -> bool {
        !self.links.is_empty()
    }

    /// All frames as a listener has them at `now`, unless nothing is published.
    pub fn snapshot(&mut self, now: Time) -> Option<Value> {
        for (child, link) in &self.links {
            // Each link was tried when it was read.
            _ = self.buffer.insert(link.at(child, now));
        }
        let has_news = self.has_links();
        self.links.retain(|_, link| !link.is_static);
        has_news.then(|| self.buffer.to_value())
    }
}
