//! What a page needs of a recorded run: stills that say how far to trust them, and the events.

use super::playback::Playback;
use super::timeline::Still;
use super::{Moment, Timeline};
use crate::base::Diagnostics;
use crate::report::record::StepStamp;
use crate::report::wire::EventView;

pub(crate) struct CheckedStill {
    pub still: Still,
    /// The tick from which the replay has not done what was recorded.
    pub differs_from: Option<u64>,
    /// False if the record ends, or has a gap, before the moment that was asked for.
    #[cfg_attr(not(feature = "ros"), allow(dead_code))]
    pub is_reached: bool,
}

impl Timeline {
    pub fn checked_still(&self, moment: Moment) -> Result<CheckedStill, Diagnostics> {
        self.still_before(self.file_at(moment), |playback, next| {
            playback.has_reached(moment, next.date)
        })
    }

    /// The run at the stamp of a monitor topic, where ROS time is the date. The two are read from
    /// different clocks, and so differ by enough to miss a tick.
    #[cfg(feature = "ros")]
    pub fn still_at_stamp(&self, stamp: i64) -> Result<CheckedStill, Diagnostics> {
        self.still_before(self.file_at(Moment::Date(stamp)), |_, next| {
            next.now.ros.is_some_and(|ros| ros > stamp)
        })
    }

    fn still_before(
        &self,
        file: usize,
        is_beyond: impl Fn(&Playback, &StepStamp) -> bool,
    ) -> Result<CheckedStill, Diagnostics> {
        let mut playback = Playback::open(&self.run, &self.registry, file)?;
        let mut differs_from = None;
        let is_reached = loop {
            let Some(next) = playback.advance() else {
                break file + 1 < self.run.files.len() && playback.gap().is_none();
            };
            if is_beyond(&playback, &next) {
                break true;
            }
            if !playback.apply(next)? {
                differs_from.get_or_insert(playback.watched.tick);
            }
        };
        let Playback { mut watched, date, .. } = playback;
        let picture = watched.onlooker.picture(&mut watched.runner);
        let still = Still { tick: watched.tick, date, picture };
        Ok(CheckedStill { still, differs_from, is_reached })
    }

    /// Shows `visit` what `~/events` had during one file, with the dates.
    pub fn events_of(
        &self,
        file: usize,
        mut visit: impl FnMut(i64, &EventView),
    ) -> Result<(), Diagnostics> {
        let header = |file: usize| self.run.files.get(file).map(|(_, header)| header);
        let before = |file| header(file).map(|header| header.before.eventful_steps);
        if before(file) == before(file + 1) {
            return Ok(());
        }
        self.play_file(file, Moment::END, |playback, _| {
            for event in &playback.watched.onlooker.events {
                visit(playback.date, event);
            }
        })?;
        Ok(())
    }
}
