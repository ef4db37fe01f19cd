//! Mends the parameters that are natural to write, but that ROS cannot take.
//!
//! rclrs panics on an empty list, and on a `use_sim_time` that is not a truth value. The YAML
//! parser of rcl refuses a URL without quotes in a list, and most XML.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use crate::base::yaml::{self, Content, Node};
use crate::base::{Diagnostic, Source};

/// The command line. The mended copies of parameter files last as long as this does.
pub(crate) struct Arguments {
    pub words: Vec<String>,
    copies: Vec<PathBuf>,
}

impl Arguments {
    pub fn mend(given: impl IntoIterator<Item = String>) -> Result<Self, Diagnostic> {
        let mut arguments = Self { words: Vec::new(), copies: Vec::new() };
        for word in given {
            let mended = match (arguments.words.last().map(String::as_str), word.split_once(":=")) {
                (Some("--params-file"), _) => arguments.mend_file(&word)?,
                (Some("-p" | "--param"), Some(("tree_xml", xml)))
                    if xml.trim_start().starts_with('<') =>
                {
                    Some(format!("tree_xml:={}", quote(xml)))
                }
                (Some("-p" | "--param"), Some((name, value))) => {
                    let key = name.rsplit(':').next().unwrap_or(name);
                    mend(&Source::from_text(name, value)?, key)?
                        .map(|value| format!("{name}:={value}"))
                }
                _ => None,
            };
            arguments.words.push(mended.unwrap_or(word));
        }
        Ok(arguments)
    }

    /// The path of a copy, if the file needs mending or ROS could not find it.
    fn mend_file(&mut self, location: &str) -> Result<Option<String>, Diagnostic> {
        let source = Source::read(location)?;
        let Some(text) = mend(&source, "")? else {
            return Ok(source.path().map(|path| path.display().to_string()));
        };
        let copy = std::env::temp_dir().join(format!("bt_executor_{}.yaml", uuid::Uuid::new_v4()));
        self.copies.push(copy.clone());
        let written = File::create_new(&copy).and_then(|mut file| file.write_all(text.as_bytes()));
        written
            .map_err(|why| Diagnostic::error(format!("cannot write {}: {why}", copy.display())))?;
        Ok(Some(copy.display().to_string()))
    }
}

impl Drop for Arguments {
    fn drop(&mut self) {
        self.copies.iter().for_each(|copy| drop(fs::remove_file(copy)));
    }
}

/// The YAML in a form that ROS can take, if it is not in one. Malformed YAML is left to ROS.
fn mend(source: &Arc<Source>, key: &str) -> Result<Option<String>, Diagnostic> {
    let Ok(document) = yaml::parse(source) else { return Ok(None) };
    let mut edits = BTreeMap::new();
    find_edits(&document, key, &mut edits)?;
    let mut text = source.text().to_owned();
    for (&start, (length, new)) in edits.iter().rev() {
        text.replace_range(start..start + length, new);
    }
    Ok((!edits.is_empty()).then_some(text))
}

/// Notes, by its start, the length of each stretch to replace and its new text.
fn find_edits(
    node: &Node,
    key: &str,
    edits: &mut BTreeMap<usize, (usize, String)>,
) -> Result<(), Diagnostic> {
    const TRUTHS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "y", "n"];
    let mut replace = |node: &Node, old: &str, new: String| {
        let start = node.span.bytes().start;
        if node.span.source().text()[start..].starts_with(old) {
            edits.insert(start, (old.len(), new));
        }
    };
    match &node.content {
        Content::Scalar { text, plain: true } if TRUTHS.contains(&&*text.to_lowercase()) => {}
        _ if key == "use_sim_time" => {
            return Err(node.expected("`true` or `false` for `use_sim_time`"));
        }
        Content::Scalar { .. } => {}
        Content::List(items) if items.is_empty() => replace(node, "[", "[''".into()),
        Content::List(items) => {
            for item in items.iter() {
                if let Content::Scalar { text, plain: true } = &item.content
                    && text.contains("://")
                {
                    replace(item, text, quote(text));
                }
            }
        }
        Content::Map(entries) => {
            entries.iter().try_for_each(|entry| find_edits(&entry.value, &entry.key, edits))?;
        }
    }
    Ok(())
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mended(words: [&str; 2]) -> Result<Arguments, Diagnostic> {
        Arguments::mend(words.map(String::from))
    }

    #[test]
    fn only_what_ros_cannot_read_is_changed() {
        for (given, expected) in [
            ("tree_dirs:=[ ]", "tree_dirs:=['' ]"),
            (
                "node_files:=[é, package://a/b, 'c://d']",
                r#"node_files:=[é, "package://a/b", 'c://d']"#,
            ),
            ("tree_file:=package://a/b", "tree_file:=package://a/b"),
            ("tree_xml:=<a b=\"c: #\">\n</a>", r#"tree_xml:="<a b=\"c: #\">\n</a>""#),
            ("use_sim_time:=True", "use_sim_time:=True"),
            ("broken:=[", "broken:=["),
        ] {
            assert_eq!(mended(["-p", given]).unwrap().words[1], expected);
        }
        assert!(mended(["-p", "bt_executor:use_sim_time:=1"]).is_err());
    }

    #[test]
    fn the_copy_of_a_file_is_removed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "# é\r\na: {b: [], c: [\r\n]}").unwrap();
        let arguments = mended(["--params-file", file.path().to_str().unwrap()]).unwrap();
        let copy = arguments.words[1].clone();
        assert_eq!(fs::read_to_string(&copy).unwrap(), "# é\r\na: {b: [''], c: [''\r\n]}");
        drop(arguments);
        assert!(!fs::exists(copy).unwrap());
    }
}
