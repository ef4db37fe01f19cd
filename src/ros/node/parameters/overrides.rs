//! The values that `-p` and `--params-file` give, in rcl's order and with rclcpp's wildcards.
//!
//! rcl collects values in sections, one for each node name or pattern, and `-p` goes to `/**`.
//! Within a section the last value counts. Among sections, the one that first appeared last wins.

use std::sync::Arc;

use indexmap::IndexMap;
use saphyr_parser::{Event, Parser, ScalarStyle};

use crate::base::{Diagnostic, Diagnostics, Source, Span, Value};
use crate::ros::node::arguments::OverrideSource;

const EVERY_NODE: &str = "/**";
/// The key that ends a node's name and begins its parameters.
const PARAMETERS_KEY: &str = "ros__parameters";

pub(in crate::ros::node) struct Override {
    pub value: Value,
    pub span: Span,
    /// Whether a file gives it to other nodes too, so that it need not be one of ours.
    pub is_shared: bool,
}

#[derive(Default)]
pub(in crate::ros::node) struct Overrides(IndexMap<String, Override>);

impl Overrides {
    /// The values for the node of the full name `node`.
    pub fn read(sources: &[OverrideSource], node: &str, found: &mut Diagnostics) -> Self {
        let mut sections = Sections::default();
        for source in sources {
            found.keep(match source {
                OverrideSource::Rule(rule) => sections.read_rule(rule),
                OverrideSource::File(file) => {
                    Source::read(file).and_then(|file| sections.read_file(&file))
                }
            });
        }
        let ours =
            sections.0.into_iter().filter(|(pattern, _)| matches(&parts(pattern), &parts(node)));
        Self(ours.flat_map(|(_, section)| section.0).collect())
    }

    pub fn get(&self, name: &str) -> Option<&Override> {
        self.0.get(name)
    }

    pub fn take(&mut self, name: &str) -> Option<Override> {
        self.0.shift_remove(name)
    }

    /// Gives `name` a value, unless it has one.
    pub fn set_default(&mut self, name: &str, given: Override) {
        self.0.entry(name.to_owned()).or_insert(given);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Override)> {
        self.0.iter()
    }
}

#[derive(Default)]
struct Sections(IndexMap<String, Overrides>);

impl Sections {
    fn insert(&mut self, section: &str, name: String, given: Override) {
        self.0.entry(section.to_owned()).or_default().0.insert(name, given);
    }

    /// Reads `[node:]name:=value`.
    fn read_rule(&mut self, rule: &str) -> Result<(), Diagnostic> {
        let malformed = || Diagnostic::error(format!("`-p {rule:.100}` is not `name:=value`"));
        let (target, text) = rule.split_once(":=").ok_or_else(malformed)?;
        let (section, name) = target.split_once(':').unwrap_or((EVERY_NODE, target));
        let source = Source::from_text(&format!("-p {target}"), text)?;
        let span = Span::new(&source, 0..source.text().len());
        let mut value = Value::from(text);
        // XML is rarely sound YAML.
        if !text.trim_start().starts_with('<') && !text.trim().is_empty() {
            for (keys, read, _) in leaves(&source)? {
                value = Some(read).filter(|_| keys.is_empty()).ok_or_else(malformed)?;
            }
        }
        self.insert(section, name.to_owned(), Override { value, span, is_shared: false });
        Ok(())
    }

    fn read_file(&mut self, source: &Arc<Source>) -> Result<(), Diagnostic> {
        for (keys, value, span) in leaves(source)? {
            let Some(split) = keys.iter().position(|key| key == PARAMETERS_KEY) else {
                let help = format!("put parameters under the node's name and `{PARAMETERS_KEY}`");
                return Err(Diagnostic::error("this value is for no node")
                    .at(&span)
                    .with_help(help));
            };
            let (section, name) = (keys[..split].join("/"), keys[split + 1..].join("."));
            if !name.is_empty() {
                self.insert(
                    &section,
                    name,
                    Override { value, span, is_shared: section.contains('*') },
                );
            }
        }
        Ok(())
    }
}

/// Each scalar or list of a YAML text, with the keys that lead to it. Unlike in a manifest, a key
/// may come twice.
fn leaves(source: &Arc<Source>) -> Result<Vec<(Vec<String>, Value, Span)>, Diagnostic> {
    const MAX_DEPTH: usize = 64;
    let lines: Vec<_> = source.text().match_indices('\n').map(|(end, _)| end + 1).collect();
    let line = |number: usize| {
        let start =
            number.checked_sub(2).map_or(Some(&0), |index| lines.get(index).or(lines.last()));
        Span::new(source, source.line_range_at(start.copied().unwrap_or(0)))
    };
    let mut leaves = Vec::new();
    // For each open map, the key whose value comes next.
    let mut keys: Vec<Option<String>> = Vec::new();
    let mut list: Option<Vec<Value>> = None;
    for event in Parser::new_from_str(source.text()) {
        let (event, place) = event.map_err(|why| {
            Diagnostic::error(format!("malformed YAML: {}", why.info()))
                .at(&line(why.marker().line()))
        })?;
        let has_room = keys.len() < MAX_DEPTH;
        let value = match (event, &mut list, keys.last_mut()) {
            (Event::Scalar(text, style, _, tag), Some(items), _) => {
                items.push(scalar(&text, style, tag.is_some_and(|tag| tag.suffix == "str")));
                continue;
            }
            (Event::Scalar(text, ..), None, Some(key @ None)) => {
                *key = Some(text.into_owned());
                continue;
            }
            (Event::Scalar(text, style, _, tag), None, _) => {
                Some(scalar(&text, style, tag.is_some_and(|tag| tag.suffix == "str")))
            }
            (Event::SequenceStart(..), None, _) => {
                list = Some(Vec::new());
                continue;
            }
            (Event::SequenceEnd, ..) => list.take().map(Value::from),
            (Event::MappingStart(..), None, _) if has_room => {
                keys.push(None);
                continue;
            }
            (Event::MappingEnd, ..) => keys.pop().and(None),
            (Event::MappingStart(..) | Event::SequenceStart(..) | Event::Alias(_), ..) => {
                let error = Diagnostic::error("a parameter is one value, or a list of such values");
                return Err(error.at(&line(place.start.line())));
            }
            _ => continue,
        };
        if let Some(value) = value {
            leaves.push((
                keys.iter().flatten().cloned().collect(),
                value,
                line(place.start.line()),
            ));
        }
        if let Some(key) = keys.last_mut() {
            *key = None;
        }
    }
    Ok(leaves)
}

/// A scalar as rcl reads it, which is by YAML 1.1.
fn scalar(text: &str, style: ScalarStyle, is_tagged_as_text: bool) -> Value {
    if is_tagged_as_text || matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted) {
        return text.into();
    }
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "y" => true.into(),
        "false" | "no" | "off" | "n" => false.into(),
        ".nan" => f64::NAN.into(),
        ".inf" | "+.inf" => f64::INFINITY.into(),
        "-.inf" => f64::NEG_INFINITY.into(),
        _ => Value::parse_number(text).unwrap_or_else(|| text.into()),
    }
}

fn parts(name: &str) -> Vec<&str> {
    name.split('/').filter(|part| !part.is_empty()).collect()
}

/// Whether a node's name fits a pattern, in which `*` is one part and `**` any number of them.
fn matches(pattern: &[&str], name: &[&str]) -> bool {
    // How many parts of the name the pattern so far can have used up.
    let mut used = vec![0];
    for part in pattern {
        used = match (*part, used.first()) {
            ("**", Some(&least)) => (least..=name.len()).collect(),
            _ => {
                let fits =
                    |&index: &usize| name.get(index).is_some_and(|own| *part == "*" || own == part);
                used.into_iter().filter(fits).map(|index| index + 1).collect()
            }
        };
    }
    used.contains(&name.len())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    /// Texts with a line break are files, and others are rules.
    fn read(given: &[&str]) -> Result<Json, Diagnostics> {
        let folder = tempfile::tempdir().unwrap();
        let source = |(index, text): (usize, &&str)| {
            let file = folder.path().join(format!("{index}.yaml"));
            std::fs::write(&file, text).unwrap();
            match text.contains('\n') {
                true => OverrideSource::File(file.display().to_string()),
                false => OverrideSource::Rule((*text).to_owned()),
            }
        };
        let sources: Vec<_> = given.iter().enumerate().map(source).collect();
        let mut found = Diagnostics::default();
        let overrides = Overrides::read(&sources, "/robot/bt", &mut found);
        let values = overrides.iter().map(|(name, given)| (name, given.value.to_json())).collect();
        if found.has_errors() { Err(found) } else { Ok(values) }
    }

    #[test]
    fn sections_count_in_the_order_of_their_first_appearance() {
        let own = "robot:\n  bt:\n    ros__parameters: {a: own}\n";
        assert_eq!(read(&[own, "a:=rule"]).unwrap(), json!({"a": "rule"}));
        assert_eq!(read(&["a:=rule", own]).unwrap(), json!({"a": "own"}));
        assert_eq!(read(&["a:=1", "a:=2", "other:a:=3"]).unwrap(), json!({"a": 2}));
    }

    #[test]
    fn wildcards_stand_for_parts_of_the_name() {
        for pattern in ["/**", "/**/bt", "/*/bt", "/robot/*", "robot/bt", "/**/robot/**/bt"] {
            assert!(matches(&parts(pattern), &["robot", "bt"]), "{pattern}");
        }
        for pattern in ["/*", "bt", "/**/b", "/robot/bt/*", "/other/**"] {
            assert!(!matches(&parts(pattern), &["robot", "bt"]), "{pattern}");
        }
    }

    #[test]
    fn values_that_rcl_or_rclrs_would_refuse_are_read() {
        let file = "\u{feff}/**: # é\r\n  ros__parameters:\r\n    a: 1\r\n    a: [ ]\r\n    b: {c: On, d: '1'}\r\n";
        let rules = ["e:=[é, package://a/b]", "f:=<a b=\"c: #\"/>", "g:=!!str 007", "h:="];
        assert_eq!(read(&[file]).unwrap(), json!({"a": [], "b.c": true, "b.d": "1"}));
        let expected =
            json!({"e": ["é", "package://a/b"], "f": "<a b=\"c: #\"/>", "g": "007", "h": ""});
        assert_eq!(read(&rules).unwrap(), expected);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for wrong in
            ["# a\ntick_rate: 5\n", "/**:\n  ros__parameters: {a: [[1]]}\n", "a:\n  b: ]\n"]
        {
            assert!(read(&[wrong]).unwrap_err().to_string().contains("0.yaml:2"), "{wrong}");
        }
        assert!(read(&["a=1"]).is_err() && read(&["a:=["]).is_err());
    }
}
