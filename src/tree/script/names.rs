//! The names that a script mentions, and who says what they stand for.

use std::fmt;
use std::ops::Range;

use super::{Dialect, SyntaxError, parser};
use crate::base::{Map, Step, Value};
use crate::tree::{Input, Slot};

/// Gives the names of one script their meaning.
pub(crate) trait Names {
    fn resolve(&mut self, name: Name) -> Input;

    /// The entry in which the tree keeps `fact`.
    fn fact(&mut self, fact: Fact, bytes: Range<usize>) -> Result<Option<Slot>, SyntaxError>;

    /// Whether `name` is known to be a key.
    fn is_key(&self, _name: &str) -> bool {
        false
    }

    /// Whether the script is a rule's, which may ask more about nodes than a tree's can.
    fn is_rule(&self) -> bool {
        false
    }

    /// The constants of the message whose field this is, if its type is known.
    fn constants_beside(&mut self, _root: &str, _steps: &[Step]) -> Map {
        Map::new()
    }

    /// The constants beside the field that the script's value goes into.
    fn constants_of_target(&self) -> Map {
        Map::new()
    }
}

/// A name that a script mentions.
#[derive(Clone, Debug)]
pub(crate) struct Name<'a> {
    pub root: &'a str,
    /// The path after the root. A step that is computed shows as index 0.
    pub steps: &'a [Step],
    pub bytes: Range<usize>,
    pub usage: Usage,
    /// The message constants that make sense here.
    pub constants: &'a Map,
}

/// What a script does with a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Read,
    /// It reads a key of this name if there is one, and otherwise `pi` or a message's constant.
    Constant,
    /// `default(name, 0)` or `known(name)`, which need no value.
    Optional,
    /// `age(name)`, which needs no value.
    Age,
    /// `name = …`
    Assign,
    /// `name += …`, `name.field = …` and the like.
    Update,
    /// `name := …` or `name.field := …`
    Create,
}

impl Usage {
    pub fn writes(self) -> bool {
        matches!(self, Self::Assign | Self::Update | Self::Create)
    }
}

/// What a function needs from outside the blackboard. The tree keeps it in a hidden root entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fact<'a> {
    Now,
    Reason,
    Running(&'a str),
    /// This and the next two are only for rules.
    Succeeded(&'a str),
    Failed(&'a str),
    Live(&'a str),
    Transforms,
}

/// The key of the entry, which no tree can spell.
impl fmt::Display for Fact<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Now => f.write_str("now()"),
            Self::Reason => f.write_str("reason()"),
            Self::Running(name) => write!(f, "running({name})"),
            Self::Succeeded(name) => write!(f, "succeeded({name})"),
            Self::Failed(name) => write!(f, "failed({name})"),
            Self::Live(name) => write!(f, "live({name})"),
            Self::Transforms => f.write_str("transform()"),
        }
    }
}

/// Gives no name a meaning, and lists the paths that are read.
#[derive(Default)]
pub(crate) struct SyntaxOnly {
    paths: Vec<(String, Vec<Step>, Range<usize>)>,
}

impl Names for SyntaxOnly {
    fn resolve(&mut self, name: Name) -> Input {
        self.paths.push((name.root.to_owned(), name.steps.to_vec(), name.bytes));
        Slot::NONE.into()
    }

    fn fact(&mut self, _: Fact, _: Range<usize>) -> Result<Option<Slot>, SyntaxError> {
        Ok(None)
    }
}

/// The message constants that one script can use.
#[derive(Default)]
pub(super) struct Constants {
    /// Those of each field that the script reads, with its place in the text.
    fields: Vec<(Range<usize>, Map)>,
    /// Those that mean the same beside any of the fields.
    shared: Map,
}

impl Constants {
    pub fn of(text: &str, dialect: Dialect, names: &mut dyn Names) -> Self {
        let mut found = SyntaxOnly::default();
        // A constant's name has capitals. In a manifest it may also come through a port.
        if dialect == Dialect::Manifest || text.contains(char::is_uppercase) {
            _ = parser::parse(text, dialect, &mut found, &Self::default());
        }
        let mut fields = Vec::new();
        for (root, steps, bytes) in found.paths {
            let constants = names.constants_beside(&root, &steps);
            if !constants.is_empty() {
                fields.push((bytes, constants));
            }
        }
        let mut shared = Map::new();
        for (name, value) in fields.iter().flat_map(|(_, constants)| constants) {
            let earlier = shared.entry(name.clone()).or_insert_with(|| value.clone());
            if earlier != value {
                *earlier = Value::Empty;
            }
        }
        shared.retain(|_, value| !value.is_empty());
        shared.extend(names.constants_of_target());
        Self { fields, shared }
    }

    /// The constants of the field that `bytes` of `text` are compared with, or masked with.
    pub fn beside(&self, text: &str, bytes: &Range<usize>) -> Option<&Map> {
        let is_joined = |field: &Range<usize>| {
            let between = text.get(field.end..bytes.start).or(text.get(bytes.end..field.start));
            let sign = between.unwrap_or("").trim_matches([' ', '\t', '\r', '\n', '(', ')']);
            matches!(sign, "==" | "!=" | "<" | ">" | "<=" | ">=" | "&" | "|" | "^" | "=" | ":=")
        };
        self.fields.iter().find(|(field, _)| is_joined(field)).map(|(_, constants)| constants)
    }

    pub fn shared(&self) -> &Map {
        &self.shared
    }
}
