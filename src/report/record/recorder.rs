//! The tick's end of the record. It never waits, and a steady tick allocates nothing.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::thread;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::Scribe;
use super::format::{Batch, Cargo, FileHeader, GatheredStep, Keyframe, RELEASE, RunCounts};
use super::writer::{RecordWriter, WriterNews};
use crate::base::value::{FieldSet, put};
use crate::base::{ErrorText, State, Time, Value};
use crate::goals::PeerId;
use crate::run::{Effect, Now, Program, RunInput, Runner};

/// With the driver's heartbeat, every step is on the disk within a second.
const BATCH_PERIOD: Duration = Duration::from_millis(700);
const MAX_BATCH_STEPS: usize = 20_000;
/// A message of this size waits whole, since trimming many at once is several times cheaper.
const MAX_UNTRIMMED_BYTES: usize = 2048;
/// So many batches may wait for a slow disk.
const MAX_WAITING_BATCHES: usize = 16;
/// A replay gets through a file of so many in a moment, and so to any tick.
const MAX_FILE_STEPS: u64 = 200_000;
/// How long an exit waits for the last file.
const LAST_WRITE: Duration = Duration::from_millis(700);

const TOO_SLOW: &str = "the disk was too slow";

pub(crate) struct RecordSettings {
    /// Where the runs of this node are. No other node's are ever deleted.
    pub folder: PathBuf,
    pub max_bytes: u64,
    pub node: String,
    pub run: String,
    /// Whether a robot is being driven. If not, nothing is dropped, and nothing is synced.
    pub is_live: bool,
}

pub(crate) struct Recorder {
    /// What has to be added to a wall time to give nanoseconds since 1970.
    pub date_offset: i64,
    header: FileHeader,
    is_live: bool,
    batch: Batch,
    batch_began: Time,
    counts: RunCounts,
    scribe: Scribe,
    /// What the programs read of each topic.
    read: FxHashMap<PeerId, Arc<FieldSet>>,
    /// When a batch was last dropped.
    dropped_at: Option<Time>,
    batches: SyncSender<Batch>,
    spare_batches: Receiver<Batch>,
    news: Arc<WriterNews>,
}

impl Recorder {
    /// Starts the thread that writes, with a first keyframe of `runner`.
    pub fn start(
        settings: RecordSettings,
        date_offset: i64,
        runner: &mut Runner,
    ) -> io::Result<Self> {
        let (batches, waiting) = mpsc::sync_channel(MAX_WAITING_BATCHES);
        let (written, spare_batches) = mpsc::sync_channel(2);
        let header = FileHeader {
            release: RELEASE.to_owned(),
            node: settings.node.clone(),
            run: settings.run.clone(),
            ..FileHeader::default()
        };
        let mut recorder = Self {
            date_offset,
            header,
            is_live: settings.is_live,
            batch: Batch::default(),
            batch_began: runner.now().wall,
            counts: RunCounts::default(),
            scribe: Scribe::default(),
            read: FxHashMap::default(),
            dropped_at: None,
            batches,
            spare_batches,
            news: Arc::default(),
        };
        let writer = RecordWriter::new(settings, Arc::clone(&recorder.news));
        thread::Builder::new()
            .name("record".into())
            .spawn(move || writer.run(&waiting, &written))?;
        for (_, program) in runner.programs() {
            recorder.note_reads(program);
        }
        recorder.begin_file(runner);
        Ok(recorder)
    }

    /// Goes on from what `scribe` knows, for a runner that is in the middle of a run.
    pub fn resume_from(&mut self, scribe: &Scribe, tick: u64, runner: &mut Runner) {
        self.counts.ticks = tick;
        self.scribe = scribe.clone();
        self.begin_file(runner);
    }

    /// Gives `runner` an input, and notes it with its effects, which must not have been sent yet.
    pub fn apply(
        &mut self,
        runner: &mut Runner,
        now: Now,
        mut input: RunInput,
        effects: &mut Vec<Effect>,
    ) {
        if let Some((place, program)) = input.program() {
            if place.is_none() {
                self.read.clear();
            }
            self.note_reads(program);
            // The messages that it will begin with were kept for programs that may have read less.
            for (_, peer) in program.topics() {
                if let Some(message) = runner.peers().latest(peer.id()) {
                    self.gather(now, &mut RunInput::Amend(peer.id(), message.clone()));
                }
            }
        }
        self.scribe.note_input(&input, runner, &mut self.batch.deeds);
        // The step is there even if the runner panics at it.
        self.gather(now, &mut input);
        let first = effects.len();
        runner.apply(now, input, effects);
        let effects = &effects[first..];
        let changes = self.scribe.note_effects(effects, runner, &mut self.batch.deeds);
        let [earlier @ .., step] = &mut self.batch.steps[..] else { return };
        step.changes = changes;
        step.deeds_end = self.batch.deeds.len();
        step.has_ticked = effects.iter().any(|effect| matches!(effect, Effect::Ticked(_)));
        let has_deeds = step.deeds_end > earlier.last().map_or(0, |step| step.deeds_end);
        self.counts.ticks += u64::from(step.has_ticked);
        self.counts.eventful_steps += u64::from(has_deeds || changes != 0);
    }

    fn note_reads(&mut self, program: &Program) {
        for (topic, peer) in program.topics() {
            let fields = self.read.entry(peer.id()).or_default();
            Arc::make_mut(fields).merge(&program.fields_read(topic));
        }
    }

    fn trimmed(&self, topic: PeerId, message: &Value) -> Value {
        message.trimmed(self.read.get(&topic).map_or(&FieldSet::NONE, |fields| fields))
    }

    fn cargo_of(&self, topic: PeerId, message: &Value) -> Cargo {
        let weight = if let Value::Message(message) = message { message.weight() } else { None };
        match self.read.get(&topic) {
            Some(fields) if weight.is_some_and(|weight| weight <= MAX_UNTRIMMED_BYTES) => {
                Cargo::Untrimmed(message.clone(), Arc::clone(fields))
            }
            _ => Cargo::Payload(self.trimmed(topic, message)),
        }
    }

    fn gather(&mut self, now: Now, input: &mut RunInput) {
        let cargo = if let Some((place, program)) = input.program() {
            Cargo::Program(Box::new((place, Arc::clone(&program.recipe))))
        } else {
            let payload = input.payload().map(std::mem::take);
            put(&mut self.batch.inputs, input);
            let kept = payload.as_ref().map(|payload| match input {
                RunInput::Message(topic, _) | RunInput::Amend(topic, _) => {
                    self.cargo_of(*topic, payload)
                }
                _ => Cargo::Payload(payload.clone()),
            });
            if let Some((place, payload)) = input.payload().zip(payload) {
                *place = payload;
            }
            kept.unwrap_or(Cargo::None)
        };
        self.counts.steps += 1;
        self.batch.steps.push(GatheredStep {
            now,
            input_end: self.batch.inputs.len(),
            deeds_end: self.batch.deeds.len(),
            cargo,
            changes: 0,
            has_ticked: false,
        });
    }

    /// Hands over what is due. It is due regularly, once all effects have been reported.
    #[inline]
    pub fn keep_up(&mut self, runner: &mut Runner) {
        let now = runner.now().wall;
        if now < self.batch_began + BATCH_PERIOD && self.batch.steps.len() < MAX_BATCH_STEPS {
            return;
        }
        self.batch_began = now;
        let is_dropped = !self.hand_over();
        if is_dropped {
            self.dropped_at = Some(now);
        }
        self.header.gap = is_dropped.then(|| TOO_SLOW.to_owned());
        let is_long = self.counts.steps - self.header.before.steps >= MAX_FILE_STEPS;
        if self.news.wants_keyframe.swap(false, Relaxed) || is_dropped || is_long {
            self.begin_file(runner);
        }
    }

    /// Tells whether the writer had room for the batch.
    fn hand_over(&mut self) -> bool {
        let next = self.spare_batches.try_recv().unwrap_or_default();
        let mut batch = std::mem::replace(&mut self.batch, Batch { before: self.counts, ..next });
        batch.date_offset = self.date_offset;
        if self.is_live {
            !matches!(self.batches.try_send(batch), Err(TrySendError::Full(_)))
        } else {
            self.batches.send(batch).is_ok()
        }
    }

    fn begin_file(&mut self, runner: &mut Runner) {
        let now = runner.now();
        self.header.before = self.counts;
        self.header.date = now.wall.0.saturating_add(self.date_offset);
        let mut state = runner.save_state().map_err(ErrorText::of);
        for (topic, message) in runner.peers().all_latest() {
            if let Ok(state) = &mut state {
                state.replace(message, &self.trimmed(topic, message));
            }
        }
        let programs = runner.programs();
        let programs =
            programs.map(|(place, program)| (place.clone(), Arc::clone(&program.recipe)));
        let keyframe =
            Keyframe { now, programs: programs.collect(), state, scribe: self.scribe.clone() };
        self.batch.start = Some(Box::new((self.header.clone(), keyframe)));
    }

    /// What is wrong with the record at the wall time `now`.
    pub fn warning(&self, now: Time) -> Option<String> {
        const MEMORY: Duration = Duration::from_secs(10);
        let is_slow = self.dropped_at.is_some_and(|at| now < at + MEMORY);
        let fault = self.news.fault.try_lock().and_then(|fault| fault.clone());
        let why = fault.or_else(|| is_slow.then(|| TOO_SLOW.to_owned()))?;
        Some(format!("the flight record has a gap: {why}"))
    }

    /// Waits until all is written, which a robot's exit does only for a moment. Gives the reason
    /// why something is not.
    pub fn close(mut self) -> Option<String> {
        self.hand_over();
        let Self { batches, spare_batches, is_live, news, .. } = self;
        drop(batches);
        let patience = if is_live { LAST_WRITE } else { Duration::MAX };
        // The writer lets go of this channel last.
        while spare_batches.recv_timeout(patience).is_ok() {}
        news.fault.try_lock()?.clone()
    }
}
