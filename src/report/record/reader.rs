//! Reads one file of a record, step by step.

use std::path::Path;

use mcap::records::Record;
use serde_json::Value as Json;

use super::format::{EVENTS_TOPIC, FORMAT_VERSION, FileHeader, INPUTS_TOPIC, Keyframe, METADATA};
use super::steps::{RecordedInput, StepStamp, StepUnpacker};
use crate::base::value::{Damaged, take};
use crate::report::mcap_file::{McapFault, McapFile};

#[derive(Debug, thiserror::Error)]
pub(crate) enum RecordError {
    #[error("there is no record in it")]
    None,
    #[error("it is an MCAP file, but no record of bt_executor")]
    Foreign,
    #[error("it has format version {0:.20}, and this `bt` reads version {FORMAT_VERSION}")]
    Version(String),
    #[error(transparent)]
    File(#[from] McapFault),
    #[error(transparent)]
    Damaged(#[from] Damaged),
}

/// The messages of one topic of a file.
struct TopicReader {
    file: McapFile,
    topic: &'static str,
    channel: Option<u16>,
}

impl TopicReader {
    fn open(path: &Path, topic: &'static str) -> Result<(Self, FileHeader), RecordError> {
        let mut file = McapFile::open(path)?;
        let metadata = file.find(|record| match record {
            Record::Header(_) => None,
            Record::Metadata(data) if data.name == METADATA => Some(Some(data.metadata)),
            _ => Some(None),
        })?;
        let metadata = metadata.flatten().ok_or(RecordError::Foreign)?;
        let field = |name| metadata.get(name).ok_or(Damaged);
        if *field("version")? != FORMAT_VERSION.to_string() {
            return Err(RecordError::Version(field("version")?.clone()));
        }
        let header = serde_json::from_str(field("header")?).map_err(|_| Damaged)?;
        Ok((Self { file, topic, channel: None }, header))
    }

    /// Puts the next message in `bytes`, and gives its date.
    fn read(&mut self, bytes: &mut Vec<u8>) -> Result<Option<i64>, McapFault> {
        self.file.find(|record| match record {
            Record::Channel(channel) if channel.topic == self.topic => {
                self.channel = Some(channel.id);
                None
            }
            Record::Message { header, data } if Some(header.channel_id) == self.channel => {
                data[..].clone_into(bytes);
                Some(header.log_time.cast_signed())
            }
            _ => None,
        })
    }
}

pub(crate) struct RecordReader {
    inputs: TopicReader,
    unpacker: StepUnpacker,
    batch: Vec<u8>,
    /// How much of it has been unpacked.
    position: usize,
    date_offset: i64,
}

impl RecordReader {
    pub fn header_of(path: &Path) -> Result<FileHeader, RecordError> {
        Ok(TopicReader::open(path, INPUTS_TOPIC)?.1)
    }

    pub fn open(path: &Path) -> Result<(Self, Keyframe), RecordError> {
        let (mut inputs, _) = TopicReader::open(path, INPUTS_TOPIC)?;
        let mut batch = Vec::new();
        inputs.read(&mut batch)?;
        let keyframe: Keyframe = take(&mut &batch[..])?;
        let unpacker = StepUnpacker::new(keyframe.now);
        Ok((Self { inputs, unpacker, position: batch.len(), batch, date_offset: 0 }, keyframe))
    }

    /// Goes to the next step, if there is one.
    #[inline]
    pub fn advance(&mut self) -> Result<Option<StepStamp>, RecordError> {
        let mut first_date = None;
        if self.position >= self.batch.len() {
            let Some(date) = self.inputs.read(&mut self.batch)? else { return Ok(None) };
            first_date = Some(date);
            self.position = 0;
        }
        let mut rest = &self.batch[self.position..];
        let (now, digest) = self.unpacker.advance(&mut rest)?;
        self.position = self.batch.len() - rest.len();
        if let Some(date) = first_date {
            self.date_offset = date.saturating_sub(now.wall.0);
        }
        Ok(Some(StepStamp { now, date: now.wall.0.saturating_add(self.date_offset), digest }))
    }

    /// The input of the present step, made anew at each call.
    #[inline]
    pub fn input(&self) -> Result<RecordedInput, Damaged> {
        self.unpacker.input()
    }

    /// The events that are whole in a file, with their dates. They need no replay.
    pub fn events(path: &Path) -> impl Iterator<Item = (i64, Json)> + use<> {
        let mut events = TopicReader::open(path, EVENTS_TOPIC).ok();
        let mut bytes = Vec::new();
        std::iter::from_fn(move || {
            let date = events.as_mut()?.0.read(&mut bytes).ok()??;
            Some((date, serde_json::from_slice(&bytes).ok()?))
        })
    }
}
