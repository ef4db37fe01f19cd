//! Reads rosbag2 recordings: a folder or one of its files, in MCAP or SQLite, split or compressed.

mod cdr;
mod definition;
mod storage;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::cdr::CdrDecoder;
use self::storage::{BagFile, BagItem, BagTopic};
use crate::base::interface::{Describe, MessageType, Part, Sort, TypeName};
use crate::base::{Diagnostic, Diagnostics, Value};
use crate::report::record::{RecordError, RecordReader};

/// Messages that a writer has stored out of order are put right within so many.
const REORDERED_MESSAGES: usize = 32;

pub(crate) struct Bag {
    /// In the order of their first messages.
    files: Vec<BagFile>,
    topics: BTreeMap<String, BagTopic>,
    /// When its first and last messages were received, in nanoseconds.
    pub start: i64,
    pub end: i64,
}

/// Whether `path` is named as a file of a bag is.
fn is_bag_file(path: &Path) -> bool {
    path.extension().is_some_and(|end| ["mcap", "db3", "zstd"].iter().any(|known| end == *known))
}

impl Bag {
    /// Whether `path` has files that are named as those of a bag are, and are no record's.
    pub fn may_be(path: &Path) -> bool {
        let is_record = |file: &PathBuf| {
            matches!(RecordReader::header_of(file), Ok(_) | Err(RecordError::Version(_)))
        };
        let files = files_of(path).unwrap_or_default();
        files.iter().any(|file| is_bag_file(file) && file.exists()) && !files.iter().any(is_record)
    }

    /// Reads all through once. A file that is at fault gives a warning, and what is whole in it.
    pub fn open(path: &Path, found: &mut Diagnostics) -> Result<Self, Diagnostic> {
        let refuse = |why: &dyn fmt::Display| {
            Diagnostic::error(format!("cannot read {}: {why}", path.display()))
        };
        let mut topics = BTreeMap::new();
        let mut files = Vec::new();
        let mut end = i64::MIN;
        let mut faults = Vec::new();
        for path in files_of(path).map_err(|why| refuse(&why))? {
            let mut start = None;
            let mut note = |item: BagItem| {
                match item {
                    BagItem::Topic(_, topic) => {
                        _ = topics.entry(topic.name.clone()).or_insert(topic)
                    }
                    BagItem::Message(_, time, _) => {
                        start = Some(start.map_or(time, |start: i64| start.min(time)));
                        end = end.max(time);
                    }
                }
                true
            };
            match BagFile::open(&path) {
                Ok(file) => {
                    faults.extend(file.read(&mut note).err().map(|why| (path, why)));
                    files.extend(start.zip(Some(file)));
                }
                Err(why) => faults.push((path, why)),
            }
        }
        files.sort_by_key(|(start, _)| *start);
        let Some((start, _)) = files.first() else {
            return Err(match faults.first() {
                Some((_, why)) => refuse(why),
                None => refuse(&"it has no messages"),
            });
        };
        for (path, why) in faults {
            let message = format!("{}: {why}; what is whole in it is read", path.display());
            found.push(Diagnostic::warning(message));
        }
        Ok(Self {
            start: *start,
            end,
            files: files.into_iter().map(|(_, file)| file).collect(),
            topics,
        })
    }

    pub fn topic_names(&self) -> impl Iterator<Item = &str> {
        self.topics.keys().map(String::as_str)
    }

    /// The name of the type of `topic`, if the bag has that topic.
    pub fn type_name(&self, topic: &str) -> Option<&str> {
        self.topics.get(topic).map(|topic| &*topic.type_name)
    }

    /// The type of `topic` as the bag defines it, or else as it is installed.
    pub fn type_of(
        &self,
        topic: &str,
        installed: Option<Describe>,
    ) -> Result<(TypeName, Arc<MessageType>), Diagnostic> {
        let refuse = |why: &dyn fmt::Display| {
            Diagnostic::error(format!("cannot read `{topic}` of the bag: {why}"))
        };
        let known = self.topics.get(topic).ok_or_else(|| refuse(&"there is no such topic"))?;
        if known.format != "cdr" {
            return Err(refuse(&format_args!("its messages are `{}`, not `cdr`", known.format)));
        }
        let name = TypeName::parse(&known.type_name, Sort::Message);
        let name = name.map_err(|why| refuse(&why.message))?;
        let (encoding, text) = known.definition.clone().unwrap_or_default();
        let why = match definition::parse(&known.type_name, &encoding, &text) {
            Ok(of) => return Ok((name, of)),
            Err(_) if text.is_empty() => format!("the bag does not define `{name}`"),
            Err(why) => why.to_string(),
        };
        match installed.and_then(|describe| describe(&name, Part::Whole).ok()) {
            Some(of) => Ok((name, of)),
            None => Err(refuse(&why).with_help("source a workspace that has the type")),
        }
    }

    /// Shows `visit` each message of the `wanted` topics, with the topic's place among them and the
    /// time, until it answers with false.
    pub fn play(
        &self,
        wanted: &[(String, Arc<MessageType>)],
        found: &mut Diagnostics,
        mut visit: impl FnMut(usize, i64, Value) -> bool,
    ) {
        let mut decoders: Vec<_> =
            wanted.iter().map(|(_, of)| CdrDecoder::new(Arc::clone(of))).collect();
        let mut skipped = BTreeMap::new();
        let mut waiting = BTreeMap::new();
        let mut count = 0_u64;
        let mut goes_on = true;
        for file in &self.files {
            let mut places = HashMap::new();
            // Its faults were reported when it was opened.
            drop(file.read(&mut |item| {
                let (id, time, bytes) = match item {
                    BagItem::Message(id, time, bytes) => (id, time, bytes),
                    BagItem::Topic(id, topic) => {
                        places.insert(id, wanted.iter().position(|(name, _)| *name == topic.name));
                        return goes_on;
                    }
                };
                let Some(&Some(place)) = places.get(&id) else { return goes_on };
                count += 1;
                match decoders[place].decode(storage::unpacked(bytes).as_deref().unwrap_or(bytes)) {
                    Ok(message) => _ = waiting.insert((time, count), (place, message)),
                    Err(why) => skipped.entry(place).or_insert((0, why)).0 += 1,
                }
                if goes_on
                    && waiting.len() > REORDERED_MESSAGES
                    && let Some(((time, _), (place, message))) = waiting.pop_first()
                {
                    goes_on = visit(place, time, message);
                }
                goes_on
            }));
        }
        for ((time, _), (place, message)) in waiting {
            goes_on = goes_on && visit(place, time, message);
        }
        for (place, (count, why)) in skipped {
            let topic = &wanted[place].0;
            found.push(Diagnostic::warning(format!(
                "{count} of the messages of `{topic}` are left out; of the first, {why}"
            )));
        }
    }
}

/// The files are found by their names, so that a bag whose recorder was killed before it wrote
/// `metadata.yaml` is read like any other.
fn files_of(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    let folder = if path.ends_with("metadata.yaml") { &path.with_file_name(".") } else { path };
    if !folder.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = folder.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut files: Vec<_> = entries.collect::<std::io::Result<_>>()?;
    // A player leaves the unpacked copy of a file beside it.
    let has_copy =
        |file: &Path| is_bag_file(&file.with_extension("")) && file.with_extension("").exists();
    files.retain(|file| is_bag_file(file) && !has_copy(file));
    files.sort();
    Ok(files)
}
