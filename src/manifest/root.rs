//! The keys of the root blackboard that a manifest declares.

use super::format::frame::Frame;
use super::format::parameter::Parameter;
use super::format::queue::Queue;
use super::format::spec::Topic;
use crate::base::Value;
use crate::tree::LoadOptions;
use crate::tree::blackboard::ReadOnly;
use crate::tree::engine::TopicKey;

pub(super) enum RootKeyKind {
    Value {
        value: Value,
        each_run: bool,
    },
    Constant(Value),
    Parameter(Parameter),
    Topic(Topic),
    Queue(Queue),
    Frame(Frame),
    /// An entry whose errors have been reported.
    Broken,
}

impl RootKeyKind {
    /// Makes the key known to a load.
    pub fn add_to(&self, key: &str, options: &mut LoadOptions) {
        let mut give = |value| _ = options.blackboard.insert(key.to_owned(), value);
        let mut follow =
            |has_max_age| options.topics.push(TopicKey { key: key.to_owned(), has_max_age });
        match self {
            Self::Value { value, .. } | Self::Constant(value) => give(value.clone()),
            Self::Parameter(parameter) => {
                let given = options.parameters.iter().find(|(name, _)| name == key);
                let given = given.and_then(|(_, value)| parameter.fit(value).ok());
                give(given.unwrap_or_else(|| parameter.default_in("")));
            }
            Self::Topic(Topic { max_age, .. }) | Self::Frame(Frame { max_age, .. }) => {
                follow(max_age.is_some());
            }
            Self::Queue(_) => give(Vec::new().into()),
            Self::Broken => follow(true),
        }
        let kind = match self {
            Self::Constant(_) => ReadOnly::Constant,
            Self::Parameter(_) => ReadOnly::Parameter,
            Self::Frame(_) => {
                options.has_frames = true;
                ReadOnly::Frame
            }
            _ => return,
        };
        options.read_only.push((key.to_owned(), kind));
    }
}
