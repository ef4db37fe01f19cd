//! Replays the parts of a run side by side. Each file begins with a keyframe, so none has to wait.

use std::panic::resume_unwind;
use std::thread;

use super::playback::Playback;
use super::{ReplayOutcome, StoryLine, Timeline};
use crate::base::Diagnostics;
use crate::report::record::{DeedKind, RecordReader};

/// How many breaches each part tells.
const MAX_BREACHES: usize = 20;

type CheckedPart = Result<(ReplayOutcome, Vec<StoryLine>), Diagnostics>;

impl Timeline {
    /// As [`Self::replay`], on so many `threads`. It tells only the first breaches of rules.
    pub fn check(
        &self,
        threads: usize,
        tell: &mut dyn FnMut(StoryLine),
    ) -> Result<ReplayOutcome, Diagnostics> {
        let bounds = self.bounds_of_parts(threads);
        let (first, later) = thread::scope(|scope| {
            let start = |part: &[usize]| {
                let (first, end) = (part[0], part[1]);
                scope.spawn(move || self.check_part(first, end))
            };
            let threads: Vec<_> = bounds[1..].windows(2).map(start).collect();
            let first = self.check_part(0, bounds[1]);
            let later = threads.into_iter().map(|thread| thread.join());
            let later = later.map(|part| part.unwrap_or_else(|panic| resume_unwind(panic)));
            (first, later.collect::<Vec<_>>())
        });
        let (mut outcome, mut breaches) = first?;
        for part in later {
            if outcome.difference.is_some() {
                break;
            }
            let (part, lines) = part?;
            breaches.extend(lines);
            outcome.ticks += part.ticks;
            outcome.goals_sent += part.goals_sent;
            outcome.breaches += part.breaches;
            outcome.span.1 = part.span.1;
            outcome.difference = part.difference;
            outcome.notes.extend(part.notes);
        }
        breaches.into_iter().for_each(tell);
        Ok(outcome)
    }

    /// The first file of each part, and then the number of files.
    fn bounds_of_parts(&self, parts: usize) -> Vec<usize> {
        let files = &self.run.files;
        let has_keyframe = |file: &usize| {
            RecordReader::open(&files[*file].0).is_ok_and(|(_, keyframe)| keyframe.state.is_ok())
        };
        let starts = (1..parts).map(|part| part * files.len() / parts).filter(has_keyframe);
        let mut bounds: Vec<_> = [0].into_iter().chain(starts).chain([files.len()]).collect();
        bounds.dedup();
        bounds
    }

    fn check_part(&self, first: usize, end: usize) -> CheckedPart {
        let mut breaches = Vec::new();
        let mut keep = |line: StoryLine| {
            if line.kind() == Some(DeedKind::Breach) && breaches.len() < MAX_BREACHES {
                breaches.push(line);
            }
        };
        let outcome = Playback::open(&self.run, &self.registry, first)?.check(end, &mut keep)?;
        Ok((outcome, breaches))
    }
}
