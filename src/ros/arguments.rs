//! Mends the parameters on the command line that rclrs would panic on.
//!
//! It cannot take an empty list, which is the natural way to write "no manifests", nor a
//! `use_sim_time` that is not a truth value.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use crate::yaml::{self, Content, Node};
use crate::{Diagnostic, Source};

/// The command line. The mended copies of parameter files last as long as this does.
pub(super) struct Arguments {
    pub words: Vec<String>,
    copies: Vec<PathBuf>,
}

impl Arguments {
    pub fn mend(given: impl IntoIterator<Item = String>) -> Result<Self, Diagnostic> {
        let mut arguments = Self { words: Vec::new(), copies: Vec::new() };
        for word in given {
            let mended = match (arguments.words.last().map(String::as_str), word.split_once(":=")) {
                (Some("--params-file"), _) => arguments.mend_file(&word)?,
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

/// The YAML with one empty text in each empty list, if it has any. Malformed YAML is left to ROS.
fn mend(source: &Arc<Source>, key: &str) -> Result<Option<String>, Diagnostic> {
    let Ok(document) = yaml::parse(source) else { return Ok(None) };
    let mut starts = Vec::new();
    find_empty_lists(&document, key, &mut starts)?;
    starts.sort_unstable();
    starts.dedup();
    let mut text = source.text().to_owned();
    for start in starts.iter().rev() {
        if let Some(bracket) = text[*start..].find('[') {
            text.insert_str(start + bracket + 1, "\"\"");
        }
    }
    Ok((!starts.is_empty()).then_some(text))
}

fn find_empty_lists(node: &Node, key: &str, starts: &mut Vec<usize>) -> Result<(), Diagnostic> {
    const TRUTHS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "y", "n"];
    match &node.content {
        Content::Scalar { text, plain: true } if TRUTHS.contains(&&*text.to_lowercase()) => {}
        _ if key == "use_sim_time" => {
            return Err(node.expected("`true` or `false` for `use_sim_time`"));
        }
        Content::List(items) if items.is_empty() => starts.push(node.span.bytes().start),
        Content::Map(entries) => {
            entries
                .iter()
                .try_for_each(|entry| find_empty_lists(&entry.value, &entry.key, starts))?;
        }
        Content::List(_) | Content::Scalar { .. } => {}
    }
    Ok(())
}
