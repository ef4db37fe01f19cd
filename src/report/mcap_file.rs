//! Reads an MCAP file from its start, so that one which is cut gives all that is whole in it.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use mcap::McapError;
use mcap::records::Record;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};

/// The largest message, or chunk of messages, that is read.
pub(crate) const MAX_MCAP_RECORD: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum McapFault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not an MCAP file")]
    Foreign,
    #[error("it is cut short")]
    Cut,
    #[error("a part of it is larger than the limit of {} MiB", MAX_MCAP_RECORD >> 20)]
    Oversized,
    #[error("it is damaged: {0}")]
    Damaged(McapError),
}

impl From<McapError> for McapFault {
    fn from(error: McapError) -> Self {
        match error {
            McapError::BadMagic => Self::Foreign,
            McapError::UnexpectedEof => Self::Cut,
            McapError::RecordTooLarge { .. } | McapError::ChunkTooLarge(_) => Self::Oversized,
            other => Self::Damaged(other),
        }
    }
}

pub(crate) struct McapFile {
    file: BufReader<File>,
    reader: LinearReader,
}

impl McapFile {
    pub fn open(path: &Path) -> Result<Self, McapFault> {
        let options = LinearReaderOptions::default()
            .with_prevalidate_chunk_crcs(true)
            .with_record_length_limit(MAX_MCAP_RECORD);
        Ok(Self {
            file: BufReader::new(File::open(path)?),
            reader: LinearReader::new_with_options(options),
        })
    }

    /// Shows `visit` each record of the data until it gives an answer, which is returned.
    pub fn find<T>(
        &mut self,
        mut visit: impl FnMut(Record) -> Option<T>,
    ) -> Result<Option<T>, McapFault> {
        const MAX_READ: usize = 1 << 20;
        while let Some(event) = self.reader.next_event() {
            match event? {
                LinearReadEvent::ReadRequest(wanted) => {
                    let read = self.file.read(self.reader.insert(wanted.min(MAX_READ)))?;
                    self.reader.notify_read(read);
                }
                LinearReadEvent::Record { opcode, data } => match mcap::parse_record(opcode, data)?
                {
                    Record::DataEnd(_) => break,
                    record => {
                        if let Some(answer) = visit(record) {
                            return Ok(Some(answer));
                        }
                    }
                },
            }
        }
        Ok(None)
    }
}
