//! Parses what starts with a name or a square bracket: calls, paths, lists and assignments.

use std::f64::consts::PI;
use std::ops::Range;

use super::expr::{Assignment, Expr, MAX_COMPUTED_PATH, Making, Path, PathRoot, ScriptExtent};
use super::functions::{Callee, Function, Maker, Signature};
use super::lexer::Token;
use super::operators::Unary;
use super::parser::{Parsed, Parser, Precedence};
use super::{Dialect, Fact, Name, SyntaxError, Usage};
use crate::base::{Map, Step, Value};
use crate::tree::{Input, Key};

/// The fields and indices after a name or a call.
#[derive(Default)]
struct Suffix {
    steps: Vec<Step>,
    computed: Vec<(usize, Expr)>,
}

impl Suffix {
    fn into_path(self, root: PathRoot, bytes: Range<usize>) -> Parsed<Path> {
        if !self.computed.is_empty() && self.steps.len() > MAX_COMPUTED_PATH {
            return Err(too_long("a computed index", bytes));
        }
        Ok(Path { root, steps: self.steps.into(), computed: self.computed.into() })
    }
}

impl<'t> Parser<'t, '_> {
    pub fn named(&mut self, name: &'t str, outer: Precedence) -> Parsed {
        let bytes = self.bytes.clone();
        self.advance()?;
        if self.token == Token::Mark(b'(') && self.is_call(name) {
            let call = self.call(name, bytes.clone())?;
            return self.part_of(call, bytes.start);
        }
        let suffix = self.suffix()?;
        let bytes = bytes.start..self.end;
        if let Some(depth) = self.items.iter().rposition(|item| *item == name) {
            let path = suffix.into_path(PathRoot::Item(depth), bytes.clone())?;
            return Ok(Expr::Path(Box::new(path), ScriptExtent::new(bytes)));
        }
        match self.token {
            Token::Assign(how)
                if outer == Precedence::Statement && self.dialect == Dialect::Tree =>
            {
                self.assignment(name, suffix, how, bytes)
            }
            _ => self.read(name, suffix, bytes),
        }
    }

    /// Since `;` is optional, `key (…)` is two statements.
    fn is_call(&self, name: &str) -> bool {
        let is_function = |function: &Signature| {
            self.dialect == Dialect::Manifest
                || !(function.yields_to_a_key() && self.names.is_key(name))
        };
        self.bytes.start == self.end || Signature::named(name).is_some_and(is_function)
    }

    fn call(&mut self, name: &str, bytes: Range<usize>) -> Parsed {
        let start = bytes.start;
        if let Some(fact) = rule_fact(name) {
            if !self.names.is_rule() {
                let error = SyntaxError::new(format!("only a rule can use `{name}`"), bytes);
                return Err(
                    error.with_help("a tree has `running(Name)`, `_onSuccess` and `_onFailure`")
                );
            }
            self.advance()?;
            return self.about_node(fact, start);
        }
        let signature = Signature::named(name).ok_or_else(|| Signature::unknown(name, bytes))?;
        self.advance()?;
        match signature.callee {
            Callee::Age => return self.age(start),
            Callee::Running => return self.about_node(Fact::Running, start),
            _ => {}
        }
        let is_attempt = matches!(
            signature.callee,
            Callee::Maker(Maker::Default) | Callee::Number(Function::Known)
        );
        let arguments = self.items(b')', is_attempt)?;
        let bytes = start..self.end;
        signature.check_count(arguments.len(), bytes.clone())?;
        match signature.callee {
            Callee::Number(function) => {
                Ok(Expr::Call(function, ScriptExtent::new(bytes), arguments.into()))
            }
            Callee::Maker(maker) => {
                let mut making = Making::new(maker, arguments);
                if maker == Maker::Locate && making.arguments.len() > 2 {
                    making.clock = self.names.fact(Fact::Now, bytes.clone())?;
                }
                if matches!(maker, Maker::Transform | Maker::Locate) {
                    making.transforms = self.names.fact(Fact::Transforms, bytes.clone())?;
                }
                Ok(Expr::Make(Box::new(making), ScriptExtent::new(bytes)))
            }
            Callee::Now => self.fact(Fact::Now, bytes),
            _ => self.fact(Fact::Reason, bytes),
        }
    }

    fn fact(&mut self, fact: Fact, bytes: Range<usize>) -> Parsed {
        let slot = self.names.fact(fact, bytes.clone())?;
        Ok(slot.map_or(Expr::Float(f64::NAN), |slot| Expr::Key(slot, ScriptExtent::new(bytes))))
    }

    fn about_node(&mut self, fact: fn(&'t str) -> Fact<'t>, start: usize) -> Parsed {
        let (Token::Name(name) | Token::Text(name)) = self.token else {
            return Err(self.expected("the `name` or ID of a node"));
        };
        self.advance()?;
        self.expect(b')')?;
        self.fact(fact(name), start..self.end)
    }

    fn age(&mut self, start: usize) -> Parsed {
        let Token::Name(root) = self.token else { return Err(self.expected("a blackboard key")) };
        let bytes = self.bytes.clone();
        let name = Name { root, steps: &[], bytes, usage: Usage::Age, constants: &Map::new() };
        let slot =
            if let Input::Key(key) = self.names.resolve(name) { Some(key.slot) } else { None };
        self.advance()?;
        self.expect(b')')?;
        Ok(Expr::Age(slot, ScriptExtent::new(start..self.end)))
    }

    /// Parses expressions with commas between them, up to and including `closing`.
    fn items(&mut self, closing: u8, first_is_optional: bool) -> Parsed<Vec<Expr>> {
        let mut items = Vec::new();
        let was_optional = self.is_optional;
        while !self.take(closing)? {
            self.is_optional |= first_is_optional && items.is_empty();
            items.push(self.sibling(Precedence::Statement)?);
            self.is_optional = was_optional;
            if !self.take(b',')? {
                self.expect(closing)?;
                break;
            }
        }
        Ok(items)
    }

    pub fn list(&mut self) -> Parsed {
        let start = self.bytes.start;
        self.advance()?;
        if let Some(item) = self.item_name() {
            let each = Making::new(Maker::Each, self.each(item)?);
            return self
                .part_of(Expr::Make(Box::new(each), ScriptExtent::new(start..self.end)), start);
        }
        let items = self.items(b']', false)?;
        let list = match items.iter().map(literal).collect() {
            Some(values) => Expr::Literal(Box::new(Value::List(values))),
            None => Expr::Make(
                Box::new(Making::new(Maker::List, items)),
                ScriptExtent::new(start..self.end),
            ),
        };
        self.part_of(list, start)
    }

    /// The `x` of `[… for x in …]`, which is used before it is named.
    fn item_name(&self) -> Option<&'t str> {
        let mut lexer = self.lexer.clone();
        let mut next = || lexer.next().map_or(Token::End, |(token, _)| token);
        let mut depth = 0;
        let mut token = self.token;
        loop {
            match token {
                Token::End => return None,
                Token::Mark(b',' | b')' | b']') if depth == 0 => return None,
                Token::Mark(b'(' | b'[') => depth += 1,
                Token::Mark(b')' | b']') => depth -= 1,
                Token::Name("for") if depth == 0 => {
                    return if let Token::Name(name) = next() { Some(name) } else { None };
                }
                _ => {}
            }
            token = next();
        }
    }

    /// Parses the rest of `[made for item in list if test]`, and gives the list, `made` and `test`.
    fn each(&mut self, item: &'t str) -> Parsed<Vec<Expr>> {
        let made = self.with_item(item)?;
        for word in ["for", item, "in"] {
            if self.token != Token::Name(word) {
                return Err(self.expected(&format!("`{word}`")));
            }
            self.advance()?;
        }
        let mut arguments = vec![self.sibling(Precedence::Assignment)?, made];
        if self.token == Token::Name("if") {
            self.advance()?;
            arguments.push(self.with_item(item)?);
        }
        self.expect(b']')?;
        Ok(arguments)
    }

    fn with_item(&mut self, item: &'t str) -> Parsed {
        self.items.push(item);
        let expr = self.sibling(Precedence::Assignment);
        self.items.pop();
        expr
    }

    fn part_of(&mut self, whole: Expr, start: usize) -> Parsed {
        let suffix = self.suffix()?;
        if suffix.steps.is_empty() {
            return Ok(whole);
        }
        let path = suffix.into_path(PathRoot::Computed(whole), start..self.end)?;
        Ok(Expr::Path(Box::new(path), ScriptExtent::new(start..self.end)))
    }

    fn suffix(&mut self) -> Parsed<Suffix> {
        let mut suffix = Suffix::default();
        loop {
            let step = if self.take(b'.')? {
                let Token::Name(field) = self.token else { return Err(self.expected("a field")) };
                self.advance()?;
                Step::field(field)
            } else if self.take(b'[')? {
                let index = self.sibling(Precedence::Statement)?;
                self.expect(b']')?;
                match literal(&index) {
                    Some(Value::Int(index)) => Step::Index(index),
                    Some(Value::Text(key)) => Step::Field(key),
                    _ => {
                        suffix.computed.push((suffix.steps.len(), index));
                        Step::Index(0)
                    }
                }
            } else {
                return Ok(suffix);
            };
            suffix.steps.push(step);
        }
    }

    fn assignment(
        &mut self,
        root: &str,
        suffix: Suffix,
        how: Assignment,
        bytes: Range<usize>,
    ) -> Parsed {
        let usage = match how {
            Assignment::Create => Usage::Create,
            Assignment::Set if suffix.steps.is_empty() => Usage::Assign,
            _ => Usage::Update,
        };
        self.advance()?;
        let steps = &suffix.steps;
        let name = Name { root, steps, bytes: bytes.clone(), usage, constants: &Map::new() };
        let slot = match self.names.resolve(name) {
            Input::Key(Key { slot, path }) if path.is_empty() => slot,
            _ => return Err(self.misplaced_assignment(bytes)),
        };
        let value = self.sibling(Precedence::Statement)?;
        if suffix.steps.is_empty() {
            return Ok(Expr::Assign(how, slot, Box::new(value)));
        }
        if suffix.steps.len() > MAX_COMPUTED_PATH {
            return Err(too_long("an assignment", bytes));
        }
        // A key in brackets is data, which need not be there yet. A field after a dot is a name.
        let sets_a_key = how == Assignment::Set && self.text[bytes.clone()].ends_with(']');
        let how = if sets_a_key { Assignment::Create } else { how };
        let path = suffix.into_path(PathRoot::Entry(slot), bytes)?;
        Ok(Expr::AssignPart(how, slot, Box::new((path, value))))
    }

    fn read(&mut self, name: &str, mut suffix: Suffix, bytes: Range<usize>) -> Parsed {
        let extent = ScriptExtent::new(bytes.clone());
        let beside = self.constants.beside(self.text, &bytes);
        let constants = beside.unwrap_or(self.constants.shared());
        let constant = match name {
            _ if !suffix.steps.is_empty() => None,
            "pi" => Some(Value::Float(PI)),
            _ => constants.get(name).or(self.constants.shared().get(name)).cloned(),
        };
        let usage = match constant {
            Some(_) => Usage::Constant,
            None if self.is_optional => Usage::Optional,
            None => Usage::Read,
        };
        let mention = Name { root: name, steps: &suffix.steps, bytes, usage, constants };
        let root = match self.names.resolve(mention) {
            Input::Key(Key { slot, path }) if path.is_empty() && suffix.steps.is_empty() => {
                let Some(constant) = constant else { return Ok(Expr::Key(slot, extent)) };
                PathRoot::EntryOr(slot, constant)
            }
            Input::Key(Key { slot, path }) => {
                for (position, _) in &mut suffix.computed {
                    *position += path.len();
                }
                suffix.steps.splice(..0, path);
                PathRoot::Entry(slot)
            }
            Input::Literal(Value::Empty) | Input::Default(Value::Empty) | Input::Absent => {
                PathRoot::Absent(name.into())
            }
            Input::Literal(value) | Input::Default(value) => {
                // A port may name a constant of the field that it is compared with.
                let named = value.as_str().and_then(|name| beside?.get(name.trim()));
                PathRoot::Constant(
                    named.filter(|named| named.as_f64().is_some()).unwrap_or(&value).clone(),
                )
            }
        };
        Ok(Expr::Path(Box::new(suffix.into_path(root, extent.bytes())?), extent))
    }
}

fn rule_fact<'t>(function: &str) -> Option<fn(&'t str) -> Fact<'t>> {
    match function {
        "succeeded" => Some(Fact::Succeeded),
        "failed" => Some(Fact::Failed),
        "live" => Some(Fact::Live),
        _ => None,
    }
}

fn too_long(what: &str, bytes: Range<usize>) -> SyntaxError {
    SyntaxError::new(format!("{what} needs a path of {MAX_COMPUTED_PATH} steps or fewer"), bytes)
}

/// The value of an expression that is written out.
pub(super) fn literal(expr: &Expr) -> Option<Value> {
    match expr {
        Expr::Int(number, _) => Some((*number).into()),
        Expr::Float(number) => Some((*number).into()),
        Expr::Literal(value) => Some(Value::clone(value)),
        Expr::Unary(Unary::Negate, operand) => match literal(operand)? {
            Value::Int(number) => number.checked_neg().map(Value::Int),
            Value::Float(number) => Some(Value::Float(-number)),
            _ => None,
        },
        _ => None,
    }
}
