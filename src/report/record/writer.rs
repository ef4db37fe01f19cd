//! The thread that packs batches, writes them, and keeps the files within their limit.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

use mcap::records::{MessageHeader, Metadata};
use mcap::{Attachment, McapError, WriteOptions};
use parking_lot::Mutex;

use super::folder;
use super::format::{
    Batch, Cargo, EVENTS_TOPIC, FORMAT_VERSION, FileHeader, INPUTS_TOPIC, Keyframe, METADATA,
};
use super::steps::StepPacker;
use super::{Deed, DeedKind, RecordSettings};
use crate::base::Value;
use crate::base::value::put;
use crate::run::Recipe;

/// The limit is spread over so many files at least, since the oldest goes as a whole.
const FILES_IN_THE_LIMIT: u64 = 8;
const MAX_FILE_BYTES: u64 = 16 << 20;
/// Attachments are a copy for other tools, and are not compressed.
const MAX_ATTACHMENT_BYTES: usize = 256 << 10;
const RETRY: Duration = Duration::from_secs(2);

/// What the tick's side may look at.
#[derive(Default)]
pub(super) struct WriterNews {
    pub wants_keyframe: AtomicBool,
    /// Why nothing is being written.
    pub fault: Mutex<Option<String>>,
}

#[derive(Debug, thiserror::Error)]
enum RecordWriteError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Mcap(McapError),
    #[error("a moment of it is larger than `record_max_mb`")]
    TooLarge,
}

impl From<McapError> for RecordWriteError {
    fn from(error: McapError) -> Self {
        if let McapError::Io(error) = error { Self::Io(error) } else { Self::Mcap(error) }
    }
}

pub(super) struct RecordWriter {
    settings: RecordSettings,
    news: Arc<WriterNews>,
    /// That of this run, once it has a file.
    folder: Option<PathBuf>,
    files_made: u64,
    file: Option<OpenFile>,
    /// How large the open file may grow before older ones have to go.
    room: u64,
    failed_at: Option<Instant>,
    /// Why steps have been lost since the last file.
    gap: Option<String>,
}

struct OpenFile {
    path: PathBuf,
    /// It is locked while it is written.
    handle: File,
    mcap: mcap::Writer<BufWriter<File>>,
    inputs: u16,
    events: u16,
    packer: StepPacker,
    attached: HashSet<(String, u32)>,
    /// What its start took, which any next file would take too.
    start_bytes: u64,
    is_full: bool,
    bytes: Vec<u8>,
}

impl RecordWriter {
    pub fn new(settings: RecordSettings, news: Arc<WriterNews>) -> Self {
        Self {
            settings,
            news,
            folder: None,
            files_made: 0,
            file: None,
            room: 0,
            failed_at: None,
            gap: None,
        }
    }

    pub fn run(mut self, batches: &Receiver<Batch>, written: &SyncSender<Batch>) {
        for mut batch in batches {
            if let Err(why) = self.write(&mut batch) {
                self.fail(&why);
            }
            if self.failed_at.take_if(|at| at.elapsed() >= RETRY).is_some() {
                self.news.wants_keyframe.store(true, Relaxed);
            }
            batch.clear();
            drop(written.try_send(batch));
        }
        if let Err(why) = self.finish_file() {
            self.fail(&why);
        }
    }

    fn write(&mut self, batch: &mut Batch) -> Result<(), RecordWriteError> {
        if let Some(start) = batch.start.take() {
            let (header, keyframe) = *start;
            self.finish_file()?;
            self.begin_file(header, &keyframe)?;
        }
        let Some(file) = &mut self.file else { return Ok(()) };
        file.write(batch)?;
        let size = file.flush(self.settings.is_live)?;
        let is_full = size - file.start_bytes > self.settings.file_bytes() || file.packer.is_full();
        if is_full && !std::mem::replace(&mut file.is_full, true) {
            self.news.wants_keyframe.store(true, Relaxed);
        }
        let margin = self.settings.file_bytes();
        if size + margin / 2 > self.room {
            self.room = folder::make_room(&self.settings, &file.path, size + margin);
        }
        if size > self.settings.max_bytes {
            fs::remove_file(&file.path)?;
            return Err(RecordWriteError::TooLarge);
        }
        if self.gap.take().is_some() {
            *self.news.fault.lock() = None;
            tracing::info!("The flight record goes on");
        }
        Ok(())
    }

    fn begin_file(
        &mut self,
        mut header: FileHeader,
        keyframe: &Keyframe,
    ) -> Result<(), RecordWriteError> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => folder::for_new_run(&self.settings, header.date),
        };
        let folder = self.folder.insert(folder);
        let path = folder.join(format!("{:06}.mcap", self.files_made + 1));
        self.room = folder::make_room(&self.settings, &path, self.settings.file_bytes());
        fs::create_dir_all(&folder)?;
        header.gap = self.gap.clone().or(header.gap);
        let file = OpenFile::create(path.clone(), &header, keyframe);
        self.file = Some(file.inspect_err(|_| drop(fs::remove_file(&path)))?);
        self.files_made += 1;
        if self.settings.is_live {
            // The names have to outlive a power cut too.
            for folder in folder.ancestors().take(2) {
                File::open(folder)?.sync_all()?;
            }
        }
        Ok(())
    }

    fn finish_file(&mut self) -> Result<(), RecordWriteError> {
        if let Some(mut file) = self.file.take() {
            file.mcap.finish()?;
            file.mcap.into_inner().into_inner().map_err(io::IntoInnerError::into_error)?;
        }
        Ok(())
    }

    fn fail(&mut self, why: &RecordWriteError) {
        let why = format!("cannot write in {}: {why}", self.settings.folder.display());
        if self.gap.is_none() {
            tracing::warn!("The flight record has a gap: {why}");
        }
        self.file = None;
        self.failed_at = Some(Instant::now());
        self.gap = Some(why.clone());
        *self.news.fault.lock() = Some(why);
    }
}

impl RecordSettings {
    fn file_bytes(&self) -> u64 {
        (self.max_bytes / FILES_IN_THE_LIMIT).min(MAX_FILE_BYTES)
    }
}

impl OpenFile {
    fn create(
        path: PathBuf,
        header: &FileHeader,
        keyframe: &Keyframe,
    ) -> Result<Self, RecordWriteError> {
        let handle = File::create(&path)?;
        // Without a lock, a file only looks like that of a process that has ended.
        drop(handle.try_lock());
        // An index of each second's chunk would take a fifth of the space, for files this small.
        let mut mcap = WriteOptions::new()
            .library(format!("bt_executor {}", header.release))
            .disable_seeking(true)
            .emit_message_indexes(false)
            .emit_chunk_indexes(false)
            .compression_level(1)
            .compression_threads(0)
            .create(BufWriter::new(handle.try_clone()?))?;
        let metadata = BTreeMap::from([
            ("version".to_owned(), FORMAT_VERSION.to_string()),
            ("header".to_owned(), serde_json::to_string(header).map_err(io::Error::from)?),
        ]);
        mcap.write_metadata(&Metadata { name: METADATA.to_owned(), metadata })?;
        let schema = mcap.add_schema("bt_executor.Event", "jsonschema", br#"{"type":"object"}"#)?;
        let mut file = Self {
            inputs: mcap.add_channel(0, INPUTS_TOPIC, METADATA, &BTreeMap::new())?,
            events: mcap.add_channel(schema, EVENTS_TOPIC, "json", &BTreeMap::new())?,
            path,
            handle,
            mcap,
            packer: StepPacker::new(keyframe.now),
            attached: HashSet::new(),
            start_bytes: 0,
            is_full: false,
            bytes: Vec::new(),
        };
        let mut bytes = Vec::new();
        put(&mut bytes, keyframe);
        file.mcap.write_to_known_channel(&message_header(file.inputs, header.date), &bytes)?;
        for (_, recipe) in &keyframe.programs {
            file.attach(recipe, header.date)?;
        }
        file.start_bytes = file.flush(false)?;
        Ok(file)
    }

    fn attach(&mut self, recipe: &Recipe, date: i64) -> Result<(), McapError> {
        for source in recipe.sources().filter(|source| source.text().len() <= MAX_ATTACHMENT_BYTES)
        {
            let text = source.text().as_bytes();
            if self.attached.insert((source.name().to_owned(), crc32fast::hash(text))) {
                self.mcap.attach(&Attachment {
                    log_time: date.max(0).unsigned_abs(),
                    create_time: 0,
                    name: source.name().to_owned(),
                    media_type: "text/plain".to_owned(),
                    data: Cow::Borrowed(text),
                })?;
            }
        }
        Ok(())
    }

    /// The steps come first, as one message that bears the date of the first.
    fn write(&mut self, batch: &Batch) -> Result<(), McapError> {
        let Some(first) = batch.steps.first() else { return Ok(()) };
        let date = batch.date_of(first.now.wall);
        let mut events = Vec::new();
        let mut counts = batch.before;
        let mut input_start = 0;
        let mut deeds_start = 0;
        self.bytes.clear();
        for step in &batch.steps {
            let input = &batch.inputs[input_start..step.input_end];
            let deeds = &batch.deeds[deeds_start..step.deeds_end];
            let digest = Deed::digest(step.changes, deeds);
            self.packer.pack(step.now, input, &step.cargo, digest, &mut self.bytes);
            if let Cargo::Program(program) = &step.cargo {
                self.attach(&program.1, date)?;
            }
            input_start = step.input_end;
            deeds_start = step.deeds_end;
            counts.steps += 1;
            counts.ticks += u64::from(step.has_ticked);
            for deed in deeds.iter().filter(|deed| deed.kind != DeedKind::Detail) {
                let mut event = deed.to_json(Value::summary);
                event["step"] = counts.steps.into();
                event["tick"] = counts.ticks.into();
                events.push((batch.date_of(step.now.wall), event.to_string()));
            }
        }
        self.mcap.write_to_known_channel(&message_header(self.inputs, date), &self.bytes)?;
        for (date, event) in events {
            self.mcap
                .write_to_known_channel(&message_header(self.events, date), event.as_bytes())?;
        }
        Ok(())
    }

    /// Gives the size of the file.
    fn flush(&mut self, syncs: bool) -> Result<u64, RecordWriteError> {
        self.mcap.flush()?;
        if syncs {
            self.handle.sync_data()?;
        }
        Ok(self.handle.metadata()?.len())
    }
}

fn message_header(channel_id: u16, date: i64) -> MessageHeader {
    let log_time = date.max(0).unsigned_abs();
    MessageHeader { channel_id, sequence: 0, log_time, publish_time: log_time }
}
