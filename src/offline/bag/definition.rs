//! Reads the definitions that a bag holds of its types, as `.msg` or IDL text.

use std::collections::HashMap;
use std::sync::Arc;

use crate::base::interface::{Length, MessageType, Type};
use crate::base::{Map, Value};

const MAX_DEPTH: usize = 32;
/// Of one type, with the types in it written out.
const MAX_FIELDS: usize = 100_000;
const MAX_TEXT_BYTES: usize = 4 << 20;
/// Of a name or a type in IDL, which an alias or a scope would repeat.
const MAX_WORD_BYTES: usize = 500;
/// What the generator gives a message without fields.
const PLACEHOLDER: &str = "structure_needs_at_least_one_member";

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum DefinitionError {
    #[error("the bag does not define `{0:.100}`")]
    Missing(String),
    #[error("`{0:.100}` is not a field")]
    Malformed(String),
    #[error("types nest deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    #[error("its type has more than the limit of {MAX_FIELDS} fields, or of 4 MiB of text")]
    TooLarge,
    #[error("definitions in `{0:.40}` are not known")]
    Encoding(String),
}

/// A message whose fields name their types as a `.msg` file does.
#[derive(Default)]
struct Declaration {
    /// The type and the name of each.
    fields: Vec<(String, String)>,
    constants: Map,
}

#[derive(Default)]
struct MessageDeclarations {
    by_name: HashMap<String, Declaration>,
    built: HashMap<String, (Arc<MessageType>, Extent)>,
}

/// How large a type is, with the types in it written out.
#[derive(Clone, Copy, Default)]
struct Extent {
    levels: usize,
    fields: usize,
}

/// The type `name`, from a `text` that also defines all that it uses.
pub(super) fn parse(
    name: &str,
    encoding: &str,
    text: &str,
) -> Result<Arc<MessageType>, DefinitionError> {
    let name = full_name(name, "");
    let mut declarations = MessageDeclarations::default();
    match encoding {
        _ if text.len() > MAX_TEXT_BYTES => return Err(DefinitionError::TooLarge),
        "ros2msg" => declarations.read_msg(&name, text)?,
        "ros2idl" => declarations.read_idl(text)?,
        _ => return Err(DefinitionError::Encoding(encoding.to_owned())),
    }
    Ok(declarations.build(&name, 0)?.0)
}

/// `package/msg/Name`, for a name that is written in a file of `package`.
fn full_name(name: &str, package: &str) -> String {
    match name.trim().split('/').collect::<Vec<_>>()[..] {
        [name] => format!("{package}/msg/{name}"),
        [package, name] => format!("{package}/msg/{name}"),
        _ => name.trim().to_owned(),
    }
}

fn constant(of: &str, text: &str) -> Value {
    let text = text.trim();
    match of {
        "bool" => Value::parse_truth(text).map(Value::Bool),
        _ if of.contains("string") => Some(text.trim_matches(['"', '\'']).into()),
        _ => Value::parse_number(text),
    }
    .unwrap_or_default()
}

impl MessageDeclarations {
    fn read_msg(&mut self, name: &str, text: &str) -> Result<(), DefinitionError> {
        let mut current = self.by_name.entry(name.to_owned()).or_default();
        for line in text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()) {
            if let Some(name) = line.strip_prefix("MSG:") {
                current =
                    self.by_name.entry(full_name(name, "")).insert_entry(<_>::default()).into_mut();
            } else if !line.chars().all(|letter| letter == '=') {
                let malformed = || DefinitionError::Malformed(line.to_owned());
                let (of, rest) = line.split_once(char::is_whitespace).ok_or_else(malformed)?;
                let rest = rest.trim_start();
                let end = rest.find(|letter: char| letter == '=' || letter.is_whitespace());
                let (name, rest) = rest.split_at(end.unwrap_or(rest.len()));
                match rest.trim_start().strip_prefix('=') {
                    Some(value) => _ = current.constants.insert(name.into(), constant(of, value)),
                    None => current.fields.push((of.to_owned(), name.to_owned())),
                }
            }
        }
        Ok(())
    }

    /// Reads IDL as ROS writes it, with one statement on a line.
    fn read_idl(&mut self, text: &str) -> Result<(), DefinitionError> {
        let mut scopes: Vec<&str> = Vec::new();
        let mut aliases = HashMap::new();
        for line in text.lines().map(str::trim) {
            let malformed = || DefinitionError::Malformed(line.to_owned());
            if let Some(opening) = line.strip_suffix('{').filter(|_| !line.starts_with(['@', '"']))
            {
                scopes.push(opening.split_whitespace().last().ok_or_else(malformed)?);
                if scopes.iter().map(|scope| scope.len()).sum::<usize>() > MAX_WORD_BYTES {
                    return Err(malformed());
                }
            } else if line == "};" {
                scopes.pop();
            } else if let Some(statement) =
                line.strip_suffix(';').filter(|_| !line.starts_with("//"))
            {
                let owner = scopes.join("/");
                let owner = owner.strip_suffix("_Constants").unwrap_or(&owner);
                let (declared, value) = statement.split_once('=').unwrap_or((statement, ""));
                let (of, name) = declared.trim().rsplit_once(' ').ok_or_else(malformed)?;
                let (name, size) = name.split_at(name.find('[').unwrap_or(name.len()));
                let owner = self.by_name.entry(owner.to_owned()).or_default();
                if let Some(of) = of.strip_prefix("typedef ") {
                    let spelling = msg_spelling(of, &aliases) + size;
                    if spelling.len() > MAX_WORD_BYTES {
                        return Err(malformed());
                    }
                    aliases.insert(name, spelling);
                } else if let Some(of) = of.strip_prefix("const ") {
                    owner
                        .constants
                        .insert(name.into(), constant(&msg_spelling(of, &aliases), value));
                } else if name != PLACEHOLDER {
                    owner.fields.push((msg_spelling(of, &aliases) + size, name.to_owned()));
                }
            }
        }
        Ok(())
    }

    fn build(
        &mut self,
        name: &str,
        depth: usize,
    ) -> Result<(Arc<MessageType>, Extent), DefinitionError> {
        if let Some(built) = self.built.get(name) {
            return Ok(built.clone());
        } else if depth > MAX_DEPTH {
            return Err(DefinitionError::TooDeep);
        }
        // It is taken out, so that a type which holds itself is not defined.
        let declaration = self.by_name.remove(name);
        let declaration = declaration.ok_or_else(|| DefinitionError::Missing(name.to_owned()))?;
        let package = name.split('/').next().unwrap_or_default();
        let mut fields = Vec::new();
        let mut extent = Extent::default();
        for (of, field) in declaration.fields {
            let (of, inner) = self.field_type(&of, package, depth)?;
            extent.levels = extent.levels.max(inner.levels + 1);
            extent.fields += inner.fields + 1;
            if extent.levels > MAX_DEPTH {
                return Err(DefinitionError::TooDeep);
            } else if extent.fields > MAX_FIELDS {
                return Err(DefinitionError::TooLarge);
            }
            fields.push((field, of));
        }
        let constants = declaration.constants;
        let built = Arc::new(MessageType::new(name.to_owned(), fields, constants));
        self.built.insert(name.to_owned(), (Arc::clone(&built), extent));
        Ok((built, extent))
    }

    fn field_type(
        &mut self,
        text: &str,
        package: &str,
        depth: usize,
    ) -> Result<(Type, Extent), DefinitionError> {
        let number = |digits: &str| {
            digits.parse::<usize>().map_err(|_| DefinitionError::Malformed(text.to_owned()))
        };
        let list = text.strip_suffix(']').and_then(|text| text.split_once('['));
        let element = list.map_or(text, |(element, _)| element);
        let (base, bound) = match element.split_once("<=") {
            Some((base, bound)) => (base, Some(number(bound)?)),
            None => (element, None),
        };
        let bits = base.trim_start_matches(char::is_alphabetic).parse().unwrap_or(8);
        let mut extent = Extent::default();
        let element = match base {
            "bool" => Type::Bool,
            "int8" | "int16" | "int32" | "int64" => Type::Integer { signed: true, bits },
            "byte" | "char" | "uint8" | "uint16" | "uint32" | "uint64" => {
                Type::Integer { signed: false, bits }
            }
            "float32" | "float64" => Type::Float { bits },
            "string" | "wstring" => Type::Text { bound, wide: base == "wstring" },
            _ => {
                let (message, inner) = self.build(&full_name(base, package), depth + 1)?;
                extent = inner;
                Type::Message(message)
            }
        };
        let Some((_, size)) = list else { return Ok((element, extent)) };
        let length = match size.strip_prefix("<=") {
            Some(most) => Length::AtMost(number(most)?),
            None if size.is_empty() => Length::Any,
            None => Length::Exactly(number(size)?),
        };
        Ok((Type::List(Box::new(element), length), extent))
    }
}

/// An IDL type as a `.msg` file spells it.
fn msg_spelling(of: &str, aliases: &HashMap<&str, String>) -> String {
    let of = of.trim();
    let sequence = of.strip_prefix("sequence<").and_then(|inner| inner.strip_suffix('>'));
    let (element, size) = match sequence.map(|inner| (inner, inner.split_once(','))) {
        Some((_, Some((element, most)))) => (element.trim(), format!("[<={}]", most.trim())),
        Some((element, None)) => (element.trim(), "[]".to_owned()),
        None => (of, String::new()),
    };
    let element = match element {
        "boolean" => "bool",
        "octet" => "byte",
        "float" => "float32",
        "double" => "float64",
        "short" => "int16",
        "unsigned short" => "uint16",
        "long" => "int32",
        "unsigned long" => "uint32",
        "long long" => "int64",
        "unsigned long long" => "uint64",
        _ => match aliases.get(element) {
            Some(known) => known,
            None => &element.replace("::", "/").replace('<', "<=").replace('>', ""),
        },
    };
    format!("{element}{size}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(of: &MessageType) -> String {
        let fields: Vec<_> = of.fields.iter().map(|(name, of)| format!("{of} {name}")).collect();
        format!("{} {}", fields.join(", "), Value::from(of.constants.clone()))
    }

    #[test]
    fn both_forms_give_the_same_type() {
        let msg = "uint8 FORK = 2 # a comment\r\nstring<=5[<=3] names [\"a=b\"]\nfloat64[9]  k\n\
                   Part[] parts\n=====\nMSG: a/Part\n";
        let idl = r#"IDL: a/msg/Load
            #include "a/msg/Part.idl"
            module a {
              module msg {
                typedef double double__9[9];
                module Load_Constants {
                  const uint8 FORK = 2;
                };
                @verbatim (language="comment", text=
                  "struct Not {" "\n"
                  "one;")
                struct Load {
                  sequence<string<5>, 3> names;
                  double__9 k;
                  sequence<a::msg::Part> parts;
                };
                struct Part {
                  uint8 structure_needs_at_least_one_member;
                };
              };
            };"#;
        let expected = r#"string<=5[<=3] names, float64[9] k, a/msg/Part[] parts {"FORK":2}"#;
        assert_eq!(spelled(&parse("a/Load", "ros2msg", msg).unwrap()), expected);
        assert_eq!(spelled(&parse("a/msg/Load", "ros2idl", idl).unwrap()), expected);
    }

    #[test]
    fn a_faulty_definition_is_named() {
        let error = |text| parse("a/msg/A", "ros2msg", text).unwrap_err().to_string();
        assert_eq!(error("b/B part"), "the bag does not define `b/msg/B`");
        assert_eq!(error("A itself"), "the bag does not define `a/msg/A`");
        assert_eq!(error("int8[many] x"), "`int8[many]` is not a field");
        let chain: String = (0..40).map(|n| format!("T{n} x\nMSG: a/T{n}\n")).collect();
        assert_eq!(error(&chain), "types nest deeper than the limit of 32");
        // Each of these types is built before the one that holds it.
        let fields: String = (0..40).rev().map(|n| format!("T{n} x{n}\n")).collect();
        let from_below = format!("{fields}MSG: a/Unused\n{chain}");
        assert_eq!(error(&from_below), "types nest deeper than the limit of 32");
        let pairs: String = (0..30).map(|n| format!("T{n} x\nT{n} y\nMSG: a/T{n}\n")).collect();
        assert!(error(&pairs).contains("more than the limit of 100000 fields"));
    }
}
