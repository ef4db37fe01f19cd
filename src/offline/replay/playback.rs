//! Gives a runner the inputs of a record, and compares what follows with what was recorded.

use std::fmt;
use std::path::Path;

use super::StoryLine;
use super::watched::WatchedRunner;
use crate::base::value::MAX_KEPT_LIST;
use crate::base::{Diagnostic, Diagnostics};
use crate::report::date;
use crate::report::mcap_file::McapFault;
use crate::report::record::{
    DeedKind, FileHeader, Keyframe, RELEASE, RecordError, RecordReader, RecordedInput, RecordedRun,
    StepStamp,
};
use crate::run::{Program, Recipe, RunInput, Runner};
use crate::tree::Registry;

const MAX_SEQUEL: usize = 100;

/// What a replay has found.
#[derive(Default)]
pub(crate) struct ReplayOutcome {
    pub ticks: u64,
    pub goals_sent: u64,
    pub breaches: u64,
    /// The dates of its first and last steps.
    pub span: (i64, i64),
    pub difference: Option<FirstDifference>,
    /// The first things that changed files do after their first difference.
    pub sequel: Vec<StoryLine>,
    /// What a tree reads and the record or the bag has not.
    pub lacks: Vec<String>,
    pub notes: Diagnostics,
}

impl ReplayOutcome {
    /// Counts what the last input of `watched` has led to, and passes it on.
    #[inline]
    pub(super) fn note(
        &mut self,
        watched: &WatchedRunner,
        date: i64,
        tell: &mut dyn FnMut(StoryLine),
    ) {
        self.span.1 = date;
        if watched.is_eventful() {
            for line in watched.story(date) {
                self.goals_sent += u64::from(line.kind() == Some(DeedKind::Goal));
                self.breaches += u64::from(line.kind() == Some(DeedKind::Breach));
                if self.difference.is_some() && self.sequel.len() < MAX_SEQUEL {
                    self.sequel.push(line.clone());
                }
                tell(line);
            }
        }
    }
}

pub(crate) struct FirstDifference {
    pub tick: u64,
    pub date: i64,
    /// What each side has done at that tick.
    pub recorded: Vec<String>,
    pub replayed: Vec<String>,
    pub why: Vec<String>,
}

pub(super) struct Playback<'r> {
    run: &'r RecordedRun,
    registry: &'r Registry,
    /// The place of the file in the run.
    pub file: usize,
    reader: RecordReader,
    pub watched: WatchedRunner,
    /// The number and the date of the last step.
    step: u64,
    pub date: i64,
    pub notes: Diagnostics,
}

pub(super) fn unreadable(path: &Path, why: impl fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot replay {}: {why}", path.display()))
}

/// Makes a recorded program, and names the Rust nodes that it would need for that.
pub(super) fn make(recipe: &Recipe, registry: &Registry) -> Result<Box<Program>, Diagnostics> {
    let lacking = recipe.rust_nodes.iter().filter(|id| registry.get(id).is_none());
    let errors = lacking.map(|id| {
        Diagnostic::error(format!(
            "the Rust node `{id}` cannot be replayed: this `bt` does not have it"
        ))
        .with_help("use a `bt` that is built with the node, through `bt_executor::cli::run`")
    });
    let errors: Diagnostics = errors.collect();
    if errors.is_empty() { recipe.make(registry) } else { Err(errors) }
}

/// Names each key that holds less in a replay than it did on the robot.
pub(super) fn excerpts(runner: &Runner) -> impl Iterator<Item = String> {
    let entries =
        runner.program().into_iter().flat_map(|program| program.tree.blackboard().entries());
    entries.filter(|entry| entry.value.has_excerpt()).map(|entry| {
        format!(
            "`{}` has a list of over {MAX_KEPT_LIST} items, of which a record keeps only the \
             length, the ends and those that the tree names by a number",
            entry.key
        )
    })
}

fn restore(keyframe: &Keyframe, registry: &Registry, path: &Path) -> Result<Runner, Diagnostics> {
    let mut programs = Vec::new();
    for (place, recipe) in &keyframe.programs {
        programs.push((place.clone(), make(recipe, registry)?));
    }
    let state = keyframe.state.as_ref().map_err(|why| {
        unreadable(path, format_args!("it has no keyframe, since the Rust node {why}"))
            .with_help("replay the run from its first file, and give the node a `state` method")
    })?;
    Ok(Runner::restored(programs, state).map_err(|why| unreadable(path, why))?)
}

impl<'r> Playback<'r> {
    /// Begins at the keyframe of a file or, if it has none, at the last one before.
    pub fn open(
        run: &'r RecordedRun,
        registry: &'r Registry,
        file: usize,
    ) -> Result<Self, Diagnostics> {
        let mut first = file;
        let (reader, keyframe) = loop {
            let path = &run.files[first].0;
            let (reader, keyframe) =
                RecordReader::open(path).map_err(|why| unreadable(path, why))?;
            if keyframe.state.is_ok() || first == 0 {
                break (reader, keyframe);
            }
            first -= 1;
        };
        let (path, header) = &run.files[first];
        let runner = restore(&keyframe, registry, path)?;
        let mut playback = Self {
            run,
            registry,
            file: first,
            reader,
            watched: WatchedRunner::new(runner, keyframe.scribe, header.before.ticks),
            step: header.before.steps,
            date: header.date,
            notes: Diagnostics::default(),
        };
        while playback.file < file {
            while let Some(stamp) = playback.advance() {
                playback.apply(stamp)?;
            }
            playback.next_file()?;
        }
        Ok(playback)
    }

    fn path(&self) -> &'r Path {
        &self.run.files[self.file].0
    }

    /// Goes to the next step of this file. A fault ends the file, with a note.
    #[inline]
    pub fn advance(&mut self) -> Option<StepStamp> {
        self.reader.advance().unwrap_or_else(|why| {
            // So ends the file of a process that is running, or was killed.
            if !matches!(why, RecordError::File(McapFault::Cut)) {
                let message =
                    format!("{}: {why}; what is whole in it is read", self.path().display());
                self.notes.push(Diagnostic::warning(message));
            }
            None
        })
    }

    /// Goes to the next step of the run.
    #[inline]
    pub fn next_step(&mut self) -> Result<Option<StepStamp>, Diagnostics> {
        loop {
            if let Some(stamp) = self.advance() {
                return Ok(Some(stamp));
            } else if !self.next_file()? {
                return Ok(None);
            }
        }
    }

    /// The header of the next file, if steps are missing before it. It is due at a file's end.
    pub fn gap(&self) -> Option<&'r FileHeader> {
        let (_, next) = self.run.files.get(self.file + 1)?;
        (next.before.steps != self.step).then_some(next)
    }

    /// Goes on from the keyframe of the next file, if there is one. That puts every keyframe to
    /// the test.
    pub fn next_file(&mut self) -> Result<bool, Diagnostics> {
        let Some((path, header)) = self.run.files.get(self.file + 1) else { return Ok(false) };
        let has_gap = self.gap().is_some();
        let opened = RecordReader::open(path);
        self.file += 1;
        let (reader, keyframe) = match opened {
            Ok(opened) => opened,
            Err(why) => {
                self.notes
                    .push(Diagnostic::warning(format!("{} is left out: {why}", path.display())));
                return self.next_file();
            }
        };
        self.reader = reader;
        if has_gap {
            let why = header.gap.as_deref().unwrap_or("a file is missing or cut short");
            let [from, to] = [self.date, header.date].map(date::in_full);
            self.notes.push(Diagnostic::warning(format!(
                "the record has a gap from {from} to {to}: {why}"
            )));
            let runner = restore(&keyframe, self.registry, path)?;
            self.watched = WatchedRunner::new(runner, keyframe.scribe, header.before.ticks);
            self.step = header.before.steps;
            self.date = header.date;
        } else if keyframe.state.is_ok() {
            self.watched.runner = restore(&keyframe, self.registry, path)?;
        }
        Ok(true)
    }

    /// The input of the present step, made anew at each call.
    #[inline]
    pub fn input(&self) -> Result<RecordedInput, Diagnostics> {
        Ok(self.reader.input().map_err(|why| unreadable(self.path(), why))?)
    }

    /// Applies the present step, and tells whether the same has followed from it as was recorded.
    #[inline]
    pub fn apply(&mut self, stamp: StepStamp) -> Result<bool, Diagnostics> {
        let input = match self.input()? {
            RecordedInput::Ready(input) => input,
            RecordedInput::Program(place, recipe) => {
                RunInput::bringing(place, make(&recipe, self.registry)?)
            }
        };
        self.step += 1;
        self.date = stamp.date;
        Ok(self.watched.apply(stamp.now, input) == stamp.digest)
    }

    /// How the last step differs from the record.
    pub fn difference(&self) -> FirstDifference {
        let events =
            RecordReader::events(self.path()).filter(|(_, event)| event["step"] == self.step);
        let mut why = Vec::new();
        let rust_nodes = self.watched.runner.program().map(|program| &program.recipe.rust_nodes);
        for id in rust_nodes.into_iter().flatten() {
            why.push(format!(
                "the Rust node `{id}` cannot be replayed if it uses anything but its context, such \
                 as a clock, a thread or a file"
            ));
        }
        why.extend(excerpts(&self.watched.runner));
        let release = &self.run.files[self.file].1.release;
        if release != RELEASE {
            why.push(format!("release {release} has recorded this, and this `bt` is {RELEASE}"));
        }
        FirstDifference {
            tick: self.watched.tick,
            date: self.date,
            recorded: events
                .filter_map(|(_, event)| Some(event["text"].as_str()?.to_owned()))
                .collect(),
            replayed: self.watched.story(self.date).map(|line| line.text).collect(),
            why,
        }
    }

    /// Replays all that comes before the file `end`, up to the first difference.
    pub fn check(
        mut self,
        end: usize,
        tell: &mut dyn FnMut(StoryLine),
    ) -> Result<ReplayOutcome, Diagnostics> {
        let mut outcome =
            ReplayOutcome { span: (self.date, self.date), ..ReplayOutcome::default() };
        if let Some(why) = self.run.first().gap.as_ref().filter(|_| self.file == 0) {
            let until = date::in_full(self.date);
            self.notes
                .push(Diagnostic::warning(format!("the record has a gap until {until}: {why}")));
        }
        while let Some(stamp) = self.next_step()?.filter(|_| self.file < end) {
            let tick = self.watched.tick;
            let is_same = self.apply(stamp)?;
            outcome.ticks += self.watched.tick - tick;
            outcome.note(&self.watched, stamp.date, tell);
            if !is_same {
                outcome.difference = Some(self.difference());
                break;
            }
        }
        outcome.notes = self.notes;
        Ok(outcome)
    }
}
