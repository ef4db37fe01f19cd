//! Makes a long record of a short one, with the real runner and writer, for the benchmarks.

use super::imitation::Lives;
use super::playback::Playback;
use super::rehearsal::{Rehearsal, RehearsalOptions};
use super::{ReplayOutcome, Timeline};
use crate::base::{Diagnostics, Time, Value};
use crate::goals::PeerId;
use crate::report::record::RecordedInput;
use crate::run::{Now, RunInput};

enum LapStep {
    Tick,
    Advance,
    Message(PeerId, Value),
}

impl Timeline {
    /// Goes on from the end of the run, with its ticks and messages `laps` times over, and with
    /// model servers.
    pub fn repeat(
        &self,
        laps: u32,
        options: &RehearsalOptions,
    ) -> Result<ReplayOutcome, Diagnostics> {
        let mut playback = Playback::open(&self.run, &self.registry, 0)?;
        let mut lives = Lives::of(&playback.watched);
        lives.keeps_all_feedback = true;
        let start = playback.watched.runner.now().wall;
        let mut lap = Vec::new();
        while let Some(stamp) = playback.next_step()? {
            let step = match playback.input()? {
                RecordedInput::Ready(RunInput::ShutDown(_)) => break,
                RecordedInput::Ready(RunInput::Tick) => Some(LapStep::Tick),
                RecordedInput::Ready(RunInput::Advance) => Some(LapStep::Advance),
                RecordedInput::Ready(RunInput::Message(topic, message)) => {
                    Some(LapStep::Message(topic, message))
                }
                _ => None,
            };
            lap.extend(step.map(|step| (stamp.now, step)));
            playback.apply(stamp)?;
            lives.note(&playback.watched);
        }
        let length = playback.watched.runner.now().wall.since(start);
        let mut tell = drop;
        let mut rehearsal =
            Rehearsal::new(playback.watched, playback.date, lives, options, &mut tell)?;
        rehearsal.set_free();
        for shift in (1..=laps).map(|number| length.saturating_mul(number)) {
            for (then, step) in &lap {
                let ros = then.ros.map(|ros| (Time(ros) + shift).0);
                let now = Now { wall: then.wall + shift, tree: then.tree + shift, ros };
                rehearsal.take_answers(now);
                let input = match step {
                    LapStep::Tick => RunInput::Tick,
                    LapStep::Advance => RunInput::Advance,
                    LapStep::Message(topic, message) => RunInput::Message(*topic, message.clone()),
                };
                rehearsal.apply(now, input);
            }
        }
        Ok(rehearsal.finish())
    }
}
