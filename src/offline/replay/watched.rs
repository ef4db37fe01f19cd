//! A runner with all that watches it in the node: the monitor, and the scribe of the record.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value as Json, json};

use super::Moment;
use crate::base::Value;
use crate::report::Onlooker;
use crate::report::record::{Deed, DeedKind, Recorder, Scribe};
use crate::report::wire::EventKind;
use crate::run::{Effect, Now, RunInput, Runner};

/// One thing that has happened.
#[derive(Clone)]
pub(crate) struct StoryLine {
    pub date: i64,
    pub tick: u64,
    pub text: String,
    /// A change of branch has none.
    pub deed: Option<Deed>,
}

impl StoryLine {
    pub fn kind(&self) -> Option<DeedKind> {
        self.deed.as_ref().map(|deed| deed.kind)
    }

    pub fn is_between(&self, from: Moment, to: Moment) -> bool {
        let has_begun = match from {
            Moment::Tick(tick) => self.tick > tick,
            Moment::Date(date) => self.date >= date,
        };
        match to {
            Moment::Tick(tick) => has_begun && self.tick <= tick,
            Moment::Date(date) => has_begun && self.date <= date,
        }
    }

    pub fn to_json(&self) -> Json {
        let mut json = match &self.deed {
            Some(deed) => deed.to_json(Value::to_json),
            None => json!({"kind": "switch", "text": self.text}),
        };
        json["tick"] = self.tick.into();
        json["time"] = (self.date as f64 / 1e9).into();
        json
    }
}

pub(super) struct WatchedRunner {
    pub runner: Runner,
    pub scribe: Scribe,
    pub onlooker: Onlooker,
    pub recorder: Option<Recorder>,
    /// Those of the last input.
    pub effects: Vec<Effect>,
    pub deeds: Vec<Deed>,
    /// How many of the deeds came with the input.
    outside_deeds: usize,
    /// The number of the last tick in the whole run.
    pub tick: u64,
}

impl WatchedRunner {
    pub fn new(mut runner: Runner, scribe: Scribe, tick: u64) -> Self {
        let mut standing = scribe.standing_effects(&runner);
        Self {
            onlooker: Onlooker::new(&mut runner, &mut standing),
            runner,
            scribe,
            recorder: None,
            effects: Vec::new(),
            deeds: Vec::new(),
            outside_deeds: 0,
            tick,
        }
    }

    /// Gives the runner one input, and returns the digest of what it has led to.
    #[inline]
    pub fn apply(&mut self, now: Now, input: RunInput) -> Option<u32> {
        self.effects.clear();
        self.deeds.clear();
        self.scribe.note_input(&input, &self.runner, &mut self.deeds);
        self.outside_deeds = self.deeds.len();
        let applied = catch_unwind(AssertUnwindSafe(|| match &mut self.recorder {
            Some(recorder) => recorder.apply(&mut self.runner, now, input, &mut self.effects),
            None => self.runner.apply(now, input, &mut self.effects),
        }));
        // A Rust node that panicked on the robot does so again, and the record goes on from there.
        if applied.is_err() {
            return Deed::digest(0, &self.deeds);
        }
        let changes = self.scribe.note_effects(&self.effects, &self.runner, &mut self.deeds);
        self.tick +=
            u64::from(self.effects.iter().any(|effect| matches!(effect, Effect::Ticked(_))));
        self.onlooker.watch(&mut self.effects, &mut self.runner);
        if let Some(recorder) = &mut self.recorder {
            recorder.keep_up(&mut self.runner);
        }
        Deed::digest(changes, &self.deeds)
    }

    pub fn is_eventful(&self) -> bool {
        !self.deeds.is_empty() || !self.onlooker.events.is_empty()
    }

    /// The changes of branch that the last input has led to.
    pub fn switches(&self) -> impl Iterator<Item = String> {
        let events = self.onlooker.events.iter().map(|event| &event.what);
        events.filter(|what| matches!(what, EventKind::Switch(_))).map(EventKind::to_string)
    }

    /// What has happened at the last input, causes first.
    pub fn story(&self, date: i64) -> impl Iterator<Item = StoryLine> {
        let line = move |text, deed| StoryLine { date, tick: self.tick, text, deed };
        let told = move |deed: &Deed| {
            (deed.kind != DeedKind::Detail).then(|| line(deed.to_string(), Some(deed.clone())))
        };
        let (outside, own) = self.deeds.split_at(self.outside_deeds);
        let switches = self.switches().map(move |text| line(text, None));
        outside.iter().filter_map(told).chain(switches).chain(own.iter().filter_map(told))
    }
}
