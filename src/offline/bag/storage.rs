//! One file of a bag, in MCAP or SQLite.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use mcap::records::Record;
use rusqlite::{Connection, OpenFlags};
use tempfile::NamedTempFile;

use crate::report::mcap_file::{MAX_MCAP_RECORD, McapFault, McapFile};

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const ZSTD_MAGIC: &[u8] = &[0x28, 0xB5, 0x2F, 0xFD];
/// The most that a compressed file is unpacked to.
const MAX_UNPACKED_FILE: u64 = 16 << 30;

#[derive(Debug, thiserror::Error)]
pub(super) enum StorageError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is neither an MCAP nor an SQLite file")]
    Foreign,
    #[error("it unpacks to more than the limit of {} GiB", MAX_UNPACKED_FILE >> 30)]
    Oversized,
    #[error(transparent)]
    Mcap(#[from] McapFault),
    #[error("it is damaged, or no bag: {0}")]
    Sqlite(#[from] rusqlite::Error),
}

/// A topic, as a file describes it.
#[derive(Clone, Default)]
pub(super) struct BagTopic {
    pub name: String,
    pub type_name: String,
    pub format: String,
    /// The encoding and the text. An old bag has none.
    pub definition: Option<(String, String)>,
}

/// What a file holds, in order. A topic comes before its messages.
pub(super) enum BagItem<'b> {
    Topic(i64, BagTopic),
    /// With the number of its topic, and the time of its reception in nanoseconds.
    Message(i64, i64, &'b [u8]),
}

pub(super) struct BagFile {
    pub path: PathBuf,
    /// The content of a file that is compressed as a whole.
    unpacked: Option<NamedTempFile>,
    is_sqlite: bool,
}

impl BagFile {
    pub fn open(path: &Path) -> Result<Self, StorageError> {
        let mut unpacked = None;
        let mut start = start_of(path)?;
        if start.starts_with(ZSTD_MAGIC) {
            let file = unpacked.insert(NamedTempFile::new()?);
            let content = zstd::Decoder::new(File::open(path)?)?;
            match io::copy(&mut content.take(MAX_UNPACKED_FILE), file) {
                Ok(MAX_UNPACKED_FILE) => return Err(StorageError::Oversized),
                // What came before the cut is read as a file that is cut.
                Err(why) if why.kind() != io::ErrorKind::UnexpectedEof => return Err(why.into()),
                _ => start = start_of(file.path())?,
            }
        }
        let is_sqlite = start == SQLITE_MAGIC;
        if !is_sqlite && !start.starts_with(mcap::MAGIC) {
            return Err(StorageError::Foreign);
        }
        Ok(Self { path: path.to_owned(), unpacked, is_sqlite })
    }

    /// Shows `visit` each item, until it answers with false.
    pub fn read(&self, visit: &mut dyn FnMut(BagItem) -> bool) -> Result<(), StorageError> {
        let path = self.unpacked.as_ref().map_or(&*self.path, NamedTempFile::path);
        if self.is_sqlite { read_sqlite(path, visit) } else { read_mcap(path, visit) }
    }
}

fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?.take(SQLITE_MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// The content of a message of a bag that compresses each. No CDR begins as zstd does.
pub(super) fn unpacked(message: &[u8]) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    let decoder = zstd::Decoder::with_buffer(message.starts_with(ZSTD_MAGIC).then_some(message)?);
    decoder.ok()?.take(MAX_MCAP_RECORD as u64).read_to_end(&mut content).ok()?;
    Some(content)
}

fn read_mcap(path: &Path, visit: &mut dyn FnMut(BagItem) -> bool) -> Result<(), StorageError> {
    let mut schemas = HashMap::new();
    McapFile::open(path)?.find(|record| {
        let goes_on = match record {
            Record::Schema { header, data } => {
                let text = String::from_utf8_lossy(&data).into_owned();
                schemas.insert(header.id, (header.name, (header.encoding, text)));
                true
            }
            Record::Channel(channel) => {
                let (type_name, definition) = schemas.get(&channel.schema_id).cloned().unzip();
                let topic = BagTopic {
                    name: channel.topic,
                    type_name: type_name.unwrap_or_default(),
                    format: channel.message_encoding,
                    definition,
                };
                visit(BagItem::Topic(channel.id.into(), topic))
            }
            Record::Message { header, data } => {
                let time = header.log_time.try_into().unwrap_or(i64::MAX);
                visit(BagItem::Message(header.channel_id.into(), time, &data))
            }
            _ => true,
        };
        (!goes_on).then_some(())
    })?;
    Ok(())
}

fn read_sqlite(path: &Path, visit: &mut dyn FnMut(BagItem) -> bool) -> Result<(), StorageError> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // Without this, a file that is cut gives nothing at all.
    database.pragma_update(None, "writable_schema", true)?;
    let definition = |type_name: &str| {
        let query = "SELECT encoding, encoded_message_definition FROM message_definitions \
                     WHERE topic_type = ?1";
        database.query_row(query, [type_name], |row| Ok((row.get(0)?, row.get(1)?))).ok()
    };
    let mut topics = database.prepare("SELECT id, name, type, serialization_format FROM topics")?;
    let mut rows = topics.query([])?;
    while let Some(row) = rows.next()? {
        let type_name: String = row.get(2)?;
        let definition = definition(&type_name);
        let topic = BagTopic { name: row.get(1)?, type_name, format: row.get(3)?, definition };
        visit(BagItem::Topic(row.get(0)?, topic));
    }
    // In the order of reception, which needs no index that a cut file may lack.
    let mut messages =
        database.prepare("SELECT topic_id, timestamp, data FROM messages ORDER BY id")?;
    let mut rows = messages.query([])?;
    while let Some(row) = rows.next()? {
        let data = row.get_ref(2)?.as_bytes().unwrap_or_default();
        if !visit(BagItem::Message(row.get(0)?, row.get(1)?, data)) {
            break;
        }
    }
    Ok(())
}
