//! The typed ports of built-in nodes. A literal is parsed once, at load.

use std::cell::{Ref, RefCell};
use std::time::Duration;

use super::builder::key_in;
use super::scripts::compile_late;
use super::{Context, NodeBuilder, Status};
use crate::base::{StateVisitor, Time, Value};
use crate::tree::blackboard::{EntryType, ScopeId};
use crate::tree::script::Script;
use crate::tree::{Blackboard, Input, NodeError};

/// A type that a built-in port can have.
pub(super) trait PortType: Copy {
    const TYPE: EntryType;
    const EXPECTED: &str;

    fn from_value(value: &Value) -> Option<Self>;
}

/// A port of a built-in node.
pub(super) enum Setting<T> {
    Fixed(T),
    Varying(&'static str, Input),
}

impl<T: PortType> Setting<T> {
    pub fn new(node: &mut NodeBuilder, port: &'static str) -> Self {
        let mut input = node.typed_input(port, Some(T::TYPE));
        if matches!(&input, Input::Literal(Value::Text(text)) if text.trim().is_empty()) {
            input = node.default_input(port, Some(T::TYPE)).unwrap_or(input);
        }
        if let Input::Literal(value) | Input::Default(value) = &input {
            let named = value.as_str().and_then(|name| node.assembly.blackboard.constant(name));
            match T::from_value(value).or_else(|| T::from_value(named?)) {
                Some(fixed) => return Self::Fixed(fixed),
                None => {
                    let message = format!("`{port}` cannot be {}", value.summary());
                    node.refuse(port, message, format!("give {}, or a `{{key}}`", T::EXPECTED));
                }
            }
        }
        Self::Varying(port, input)
    }

    /// The value, if the tree gives it as a literal.
    pub fn fixed(&self) -> Option<T> {
        if let Self::Fixed(value) = self { Some(*value) } else { None }
    }

    #[inline(always)]
    pub fn get(&self, cx: &Context) -> Result<T, NodeError> {
        match self {
            Self::Fixed(value) => Ok(*value),
            Self::Varying(port, input) => Self::read(port, input, cx),
        }
    }

    #[inline(never)]
    fn read(port: &str, input: &Input, cx: &Context) -> Result<T, NodeError> {
        let value = cx.get(input).map_err(|error| error.within(port))?;
        T::from_value(&value).ok_or_else(|| {
            let expected = T::EXPECTED;
            let found = value.summary();
            NodeError::new(format_args!("`{port}` needs {expected}, but is {found}"))
        })
    }
}

impl PortType for i32 {
    const TYPE: EntryType = EntryType::Int;
    const EXPECTED: &str = "a whole number of 32 bits";

    fn from_value(value: &Value) -> Option<Self> {
        let Value::Int(number) = Self::TYPE.convert(value)? else { return None };
        number.try_into().ok()
    }
}

impl PortType for Duration {
    const TYPE: EntryType = EntryType::Int;
    const EXPECTED: &str = "a whole number of milliseconds that is not negative";

    fn from_value(value: &Value) -> Option<Self> {
        let Value::Int(number) = Self::TYPE.convert(value)? else { return None };
        number.try_into().ok().map(Self::from_millis)
    }
}

impl PortType for bool {
    const TYPE: EntryType = EntryType::Bool;
    const EXPECTED: &str = "`true` or `false`";

    fn from_value(value: &Value) -> Option<Self> {
        Self::TYPE.convert(value).map(|truth| matches!(truth, Value::Bool(true)))
    }
}

impl PortType for Status {
    const TYPE: EntryType = EntryType::Status;
    const EXPECTED: &str = "SUCCESS, FAILURE, RUNNING or SKIPPED";

    fn from_value(value: &Value) -> Option<Self> {
        Self::parse(value.as_str()?)
    }
}

/// A port that holds a script.
pub(super) enum Code {
    Fixed(Script),
    /// `code="{key}"`: the entry holds the script, which is compiled whenever it changes.
    Varying(Box<VaryingCode>),
}

pub(super) struct VaryingCode {
    text: Input,
    scope: ScopeId,
    compiled: RefCell<Option<Script>>,
}

impl Code {
    pub fn new(node: &mut NodeBuilder, port: &str) -> Self {
        let is_key = node.port_text(port).is_some_and(|text| key_in(text, port).is_some());
        if !is_key && let Some(script) = node.script(port) {
            return Self::Fixed(script);
        }
        node.note_clock_read();
        node.assembly.mentions.has_late_script = true;
        let code =
            VaryingCode { text: node.input(port), scope: node.scope, compiled: RefCell::new(None) };
        Self::Varying(Box::new(code))
    }

    #[inline(always)]
    pub fn run(&self, cx: &mut Context) -> Result<(), NodeError> {
        match self {
            Self::Fixed(script) => script.run(cx.blackboard, cx.now),
            Self::Varying(code) => code.with(cx, Script::run),
        }
    }

    #[inline(always)]
    pub fn test(&self, cx: &mut Context) -> Result<bool, NodeError> {
        match self {
            Self::Fixed(script) => script.test(cx.blackboard, cx.now),
            Self::Varying(code) => code.with(cx, Script::test),
        }
    }

    pub fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        match self {
            Self::Fixed(script) => Some(script.explain(blackboard, now)),
            Self::Varying(code) => Ref::filter_map(code.compiled.borrow(), Option::as_ref)
                .ok()
                .map(|script| script.explain(blackboard, now)),
        }
    }

    /// A compiled script holds slots, which a restored blackboard may not have.
    pub fn state(&self, visitor: &StateVisitor) {
        if let Self::Varying(code) = self
            && visitor.is_restoring()
        {
            code.compiled.take();
        }
    }
}

impl VaryingCode {
    #[inline(never)]
    fn with<T>(
        &self,
        cx: &mut Context,
        work: fn(&Script, &mut Blackboard, Time) -> Result<T, NodeError>,
    ) -> Result<T, NodeError> {
        let value = cx.get_as_written(&self.text)?;
        let text = value.as_str().ok_or_else(|| NodeError::new("the script is not text"))?;
        let mut compiled = self.compiled.borrow_mut();
        let script = match compiled.take().filter(|script| script.text() == text) {
            Some(script) => script,
            None => {
                compile_late(text, cx.blackboard, self.scope).map_err(|error| error.within(text))?
            }
        };
        work(compiled.insert(script), cx.blackboard, cx.now)
    }
}
