//! An entry of `frames`: a root key that holds where one TF frame is in another.

use std::time::Duration;

use crate::base::transforms::frame_name;
use crate::base::yaml::{Fields, YamlNode};
use crate::base::{Diagnostic, Diagnostics, Span};

#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub source: FrameName,
    pub target: FrameName,
    pub max_age: Option<Duration>,
    pub required: bool,
}

/// The name of a frame, in which `{key}` stands for a root key such as a parameter.
#[derive(Clone, Debug)]
pub(crate) struct FrameName {
    pub text: String,
    pub span: Span,
}

impl Frame {
    pub(super) fn read(fields: Fields, found: &mut Diagnostics) -> Option<Self> {
        let source = fields.read("frame", found, FrameName::read);
        let target = fields.read("in", found, FrameName::read);
        let max_age = fields.read("max_age", found, max_age);
        let required = fields.read("required", found, YamlNode::boolean).unwrap_or(false);
        Some(Self { source: source?, target: target?, max_age, required })
    }
}

pub(super) fn max_age(node: &YamlNode) -> Result<Duration, Diagnostic> {
    match node.duration()? {
        Duration::ZERO => Err(node.expected("more than 0 seconds")),
        max_age => Ok(max_age),
    }
}

impl FrameName {
    fn read(node: &YamlNode) -> Result<Self, Diagnostic> {
        let text = node.text()?.trim();
        if frame_name(text).is_empty() {
            return Err(node.expected("the name of a frame"));
        }
        Ok(Self { text: text.to_owned(), span: node.span.clone() })
    }

    /// The keys that the name uses.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
    }
}
