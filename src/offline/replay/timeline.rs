//! A recorded run, at any of whose ticks one can look.

use serde::Serialize;

use super::playback::Playback;
use super::{ReplayOutcome, StoryLine};
use crate::base::{Diagnostic, Diagnostics};
use crate::report::Picture;
use crate::report::date::{self, NamedTime};
use crate::report::record::{RecordReader, RecordedRun};
use crate::tree::Registry;

/// A point of a run. Dates are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Moment {
    /// Just after this tick. The ticks of a run count from 1, whatever trees it loads.
    Tick(u64),
    Date(i64),
}

impl Moment {
    pub const START: Self = Self::Date(i64::MIN);
    pub const END: Self = Self::Date(i64::MAX);

    /// The first and the last moment of a time that a user names, in a run of these dates.
    pub fn named(time: NamedTime, (start, end): (i64, i64)) -> Result<(Self, Self), Diagnostic> {
        match (time, time.dates(start, end)) {
            (NamedTime::Tick(tick), _) => {
                Ok((Self::Tick(tick.saturating_sub(1)), Self::Tick(tick)))
            }
            (_, Some((first, last))) if last >= start && first <= end => {
                Ok((Self::Date(first), Self::Date(last)))
            }
            _ => {
                let [start, end] = [start, end].map(date::in_full);
                let error = Diagnostic::error("the recording does not have that time");
                Err(error.with_help(format!("it goes from {start} to {end}")))
            }
        }
    }
}

/// A run at one moment.
pub(crate) struct Still {
    pub tick: u64,
    pub date: i64,
    pub picture: Picture,
}

/// Something to show on a time line.
#[derive(Debug, Serialize)]
pub(crate) struct Mark {
    pub tick: u64,
    pub date: i64,
    /// `gap`, or the `kind` of an event of the record.
    pub kind: String,
    pub text: String,
}

pub(crate) struct Timeline {
    pub run: RecordedRun,
    pub registry: Registry,
}

impl Timeline {
    pub fn new(run: RecordedRun, registry: Registry) -> Self {
        Self { run, registry }
    }

    /// The last file that begins before `moment`, or else the first.
    pub(super) fn file_at(&self, moment: Moment) -> usize {
        let position = self.run.files.iter().rposition(|(_, header)| match moment {
            Moment::Tick(tick) => header.before.ticks < tick,
            Moment::Date(date) => header.date <= date,
        });
        position.unwrap_or(0)
    }

    /// Replays one file up to `moment`, and shows `visit` each step and whether it was as recorded.
    pub(super) fn play_file(
        &self,
        file: usize,
        moment: Moment,
        mut visit: impl FnMut(&Playback, bool),
    ) -> Result<Playback<'_>, Diagnostics> {
        let mut playback = Playback::open(&self.run, &self.registry, file)?;
        while let Some(stamp) = playback.advance() {
            if playback.has_reached(moment, stamp.date) {
                break;
            }
            let is_same = playback.apply(stamp)?;
            visit(&playback, is_same);
        }
        Ok(playback)
    }

    /// The run at `moment`, or at the nearest that is recorded. It replays one file at most.
    pub fn still(&self, moment: Moment) -> Result<Still, Diagnostics> {
        let Playback { mut watched, date, .. } =
            self.play_file(self.file_at(moment), moment, |_, _| {})?;
        Ok(Still {
            tick: watched.tick,
            date,
            picture: watched.onlooker.picture(&mut watched.runner),
        })
    }

    /// The gaps and the events of the whole run, in order. They need no replay.
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.run.files.iter().flat_map(|(path, header)| {
            let gap = header.gap.iter().map(|why| Mark {
                tick: header.before.ticks,
                date: header.date,
                kind: "gap".to_owned(),
                text: format!("The record has a gap: {why}"),
            });
            gap.chain(RecordReader::events(path).filter_map(|(date, event)| {
                let text = |name: &str| Some(event[name].as_str()?.to_owned());
                Some(Mark {
                    tick: event["tick"].as_u64()?,
                    date,
                    kind: text("kind")?,
                    text: text("text")?,
                })
            }))
        })
    }

    /// The dates of its first and its last step.
    pub fn span(&self) -> (i64, i64) {
        let (path, header) = &self.run.files[self.run.files.len() - 1];
        let mut end = header.date;
        if let Ok((mut reader, _)) = RecordReader::open(path) {
            while let Ok(Some(stamp)) = reader.advance() {
                end = stamp.date;
            }
        }
        (self.run.first().date, end)
    }

    /// Runs all of it again, and tells each thing that happens.
    pub fn replay(&self, tell: &mut dyn FnMut(StoryLine)) -> Result<ReplayOutcome, Diagnostics> {
        Playback::open(&self.run, &self.registry, 0)?.check(self.run.files.len(), tell)
    }
}

impl Playback<'_> {
    /// Whether the next step, which is of the date `next`, lies beyond `moment`.
    pub(super) fn has_reached(&self, moment: Moment, next: i64) -> bool {
        match moment {
            Moment::Tick(tick) => self.watched.tick >= tick,
            Moment::Date(date) => next > date,
        }
    }
}
