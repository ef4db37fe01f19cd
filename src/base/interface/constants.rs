//! The named constants of a message, which only its interface file tells.

use std::fs;

use super::{MessageType, Type};
use crate::base::{Map, Step, Value, package};

/// How the names of fields end that usually hold one of their message's constants.
const CODE_FIELDS: [&str; 8] =
    ["code", "error", "status", "state", "mode", "type", "level", "result"];

/// The constants of an installed message such as `nav2_msgs/action/Spin_Result`.
pub(crate) fn installed_constants(message: &str) -> Map {
    let read = || {
        let (package, path) = message.split_once('/')?;
        let (folder, name) = path.split_once('/')?;
        // The name of a type has no `_`, so what follows one names a part.
        let file = format!("{}.idl", name.split('_').next()?);
        let idl = fs::read_to_string(package::share(package).ok()?.join(folder).join(file)).ok()?;
        Some(constants_in(&idl, name))
    };
    read().unwrap_or_default()
}

/// Reads the module `NAME_Constants` of an IDL file, in which each constant has a line.
fn constants_in(idl: &str, name: &str) -> Map {
    let opening = format!("module {name}_Constants");
    let lines = idl.lines().map(str::trim).skip_while(|line| !line.starts_with(&opening));
    lines.take_while(|line| *line != "};").filter_map(constant).collect()
}

/// Reads `const uint8 FORK = 2;`.
fn constant(line: &str) -> Option<(String, Value)> {
    let (declaration, text) = line.strip_prefix("const ")?.strip_suffix(';')?.split_once('=')?;
    let value = match text.trim() {
        "TRUE" => true.into(),
        "FALSE" => false.into(),
        quoted if quoted.starts_with('"') => serde_json::from_str::<String>(quoted).ok()?.into(),
        number => Value::parse_number(number)?,
    };
    Some((declaration.split_whitespace().last()?.to_owned(), value))
}

impl MessageType {
    /// The constant that `value` names, if it is text where the field `of` holds none.
    pub fn named_value(&self, of: &Type, value: &Value) -> Option<Value> {
        match (of, value) {
            (Type::Bool | Type::Integer { .. } | Type::Float { .. }, Value::Text(name)) => {
                self.constants.get(name.trim()).cloned()
            }
            _ => None,
        }
    }

    /// The name of the code `value` in `field`, unless there is doubt.
    ///
    /// Nothing ties a constant to a field. `STATUS_FULL` is taken to belong to `status`, and one
    /// without such a prefix to the only whole number of the message, or to a field such as
    /// `error_code`.
    pub fn code_name(&self, field: &str, value: &Value) -> Option<&str> {
        let is_whole = |(_, of): &&(String, Type)| matches!(of, Type::Integer { .. });
        let whole: Vec<_> = self.fields.iter().filter(is_whole).map(|(name, _)| &**name).collect();
        let owner = |constant: &str| {
            let lower = constant.to_lowercase();
            let starts = |field: &&str| lower.starts_with(&format!("{field}_"));
            whole.iter().copied().filter(starts).max_by_key(|field| field.len())
        };
        let equal = self.constants.iter().filter(|(_, constant)| *constant == value);
        let owned_by = |field: Option<&str>| -> Vec<_> {
            equal.clone().map(|(name, _)| &**name).filter(|name| owner(name) == field).collect()
        };
        let is_code = whole.len() == 1 || CODE_FIELDS.iter().any(|end| field.ends_with(end));
        match (&owned_by(Some(field))[..], &owned_by(None)[..]) {
            ([name], _) => Some(name),
            ([], [name]) if is_code && whole.contains(&field) => Some(name),
            _ => None,
        }
    }
}

impl Type {
    /// The constants beside the field that `path` leads to, then those of the messages around it.
    /// A field of text has only those that are text, and any other field only the others.
    pub fn constants_beside(&self, path: &[Step]) -> Map {
        let is_text = matches!(self.at(path), Ok(Self::Text { .. }));
        let mut constants = Map::new();
        for length in (0..path.len()).rev() {
            if let Ok(Self::Message(message)) = self.at(&path[..length]) {
                let all = message.constants.iter();
                for (name, value) in all.filter(|(_, value)| value.as_str().is_some() == is_text) {
                    constants.entry(name.clone()).or_insert_with(|| value.clone());
                }
            }
        }
        constants
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const IDL: &str = r#"
        module Go_Goal_Constants {
          const uint8 FORK = 2;
        };
        module Go_Result_Constants {
          @verbatim (language="comment", text=
            "const uint8 NOT_ONE = 1;")
          const int16 NO_PATH = -208;
          const uint8 STATUS_DONE = 1;
          const uint8 BLOCKED = 1;
          const boolean YES = TRUE;
          const string WORD = "a = \"b\";";
        };
        struct Go_Result {"#;

    #[test]
    fn each_part_has_its_own_constants() {
        let read = |part| Value::from(constants_in(IDL, part)).to_json();
        assert_eq!(read("Go_Goal"), json!({"FORK": 2}));
        assert_eq!(read("Go_Feedback"), json!({}));
        assert_eq!(
            read("Go_Result"),
            json!({"NO_PATH": -208, "STATUS_DONE": 1, "BLOCKED": 1, "YES": true, "WORD": "a = \"b\";"})
        );
    }

    #[test]
    fn a_code_is_named_only_in_the_field_that_it_belongs_to() {
        let whole = |name: &str| (name.to_owned(), Type::Integer { signed: true, bits: 16 });
        let fields = ["error_code", "status", "count"].map(whole).into();
        let result = MessageType::new("Go_Result".into(), fields, constants_in(IDL, "Go_Result"));
        assert_eq!(result.code_name("error_code", &Value::Int(-208)), Some("NO_PATH"));
        assert_eq!(result.code_name("error_code", &Value::Int(1)), Some("BLOCKED"));
        assert_eq!(result.code_name("status", &Value::Int(1)), Some("STATUS_DONE"));
        assert_eq!(result.code_name("count", &Value::Int(1)), None);
        assert_eq!(result.code_name("error_code", &Value::Int(7)), None);
    }
}
