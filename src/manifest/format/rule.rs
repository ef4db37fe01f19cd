//! An entry of `rules`.

use std::ops::Range;
use std::time::Duration;

use crate::base::yaml::{Fields, YamlEntry, YamlNode};
use crate::base::{Diagnostic, Diagnostics};
use crate::manifest::bind::binder::compile;
use crate::tree::script::{Fact, Name, Names, SyntaxError};
use crate::tree::{Input, Slot};

/// What a rule asks for, of expressions that are `T`s.
#[derive(Debug)]
pub(crate) enum Demand<T> {
    Never(T),
    Always(T),
    /// Without `within`, it is sooner or later.
    Response {
        whenever: T,
        then: T,
        within: Option<Duration>,
    },
}

#[derive(Debug)]
pub(crate) struct RuleSpec {
    pub demand: Demand<YamlNode>,
    pub assume: Option<YamlNode>,
    pub mentions: Mentioned,
}

/// The names in some expressions, before they have a meaning.
#[derive(Debug, Default)]
pub(crate) struct Mentioned {
    /// Those that may be of a key or of a condition.
    pub bare: Vec<String>,
    /// Those in `succeeded` and `failed`.
    pub answering: Vec<String>,
    /// How many names and calls there are.
    pub count: usize,
}

impl Mentioned {
    /// Checks the syntax of an expression, and adds its names.
    pub fn add(&mut self, node: &YamlNode) -> Result<YamlNode, Diagnostic> {
        compile(node, node.text()?, self).map(|_| node.clone())
    }
}

impl Names for Mentioned {
    fn resolve(&mut self, name: Name) -> Input {
        self.count += 1;
        self.bare.push(name.root.to_owned());
        Slot::NONE.into()
    }

    fn fact(&mut self, fact: Fact, _: Range<usize>) -> Result<Option<Slot>, SyntaxError> {
        self.count += 1;
        if let Fact::Succeeded(name) | Fact::Failed(name) = fact {
            self.answering.push(name.to_owned());
        }
        Ok(None)
    }

    fn is_rule(&self) -> bool {
        true
    }
}

impl RuleSpec {
    pub fn read(entry: &YamlEntry, fields: Fields, found: &mut Diagnostics) -> Option<Self> {
        let keys = ["never", "always", "whenever", "then", "within"];
        let misfit = match keys.map(|key| fields.get(key).is_some()) {
            [true, false, false, false, false]
            | [false, true, false, false, false]
            | [false, false, true, true, _] => None,
            [false, false, true, false, _] => Some("`then` is missing"),
            [false, false, false, true, _] => Some("`whenever` is missing"),
            [false, false, false, false, _] => Some("this rule asks for nothing"),
            [_, _, false, false, true] => Some("only `whenever` takes `within`"),
            _ => Some("a rule asks for one thing"),
        };
        if let Some(misfit) = misfit {
            let help = "give `never`, or `always`, or `whenever` with `then`";
            found.push(Diagnostic::error(misfit).at(&entry.key_span).with_help(help));
            return None;
        }
        let errors = found.len();
        let mut mentions = Mentioned::default();
        let [never, always, whenever, then, assume] =
            ["never", "always", "whenever", "then", "assume"]
                .map(|key| fields.read(key, found, |node| mentions.add(node)));
        let within = fields.read("within", found, YamlNode::duration);
        let demand = match (never, always) {
            (Some(never), _) => Demand::Never(never),
            (_, Some(always)) => Demand::Always(always),
            _ => Demand::Response { whenever: whenever?, then: then?, within },
        };
        (found.len() == errors).then_some(Self { demand, assume, mentions })
    }
}
