//! Runs a tree with scripted leaves and virtual time.

mod expectation;
mod scenario;
mod stand_in;
mod trace;

use std::sync::Arc;

use serde_json::{Value as Json, json};

pub(crate) use self::scenario::Scenario;
use self::stand_in::Stage;
pub(crate) use self::trace::Trace;
use crate::base::yaml::Entry;
use crate::base::{Diagnostic, Diagnostics, Source, Step, Time, Value};
use crate::manifest::{CachedTopic, EachRun, Manifest, Wiring};
use crate::tree::{LoadOptions, Registry, Slot, Status, Tree};

/// Where a run stops that has no length of its own, if the tree has not ended by then.
const DEFAULT_TICKS: u64 = 1000;
/// The status of a tick that met an error.
const ERROR: &str = "ERROR";

/// A tree in the middle of a scenario.
pub(crate) struct Simulation {
    tree: Tree,
    scenario: Scenario,
    stage: Stage,
    each_run: EachRun,
    topics: Vec<CachedTopic>,
    /// The messages that arrive again before every tick.
    streams: Vec<(Slot, Value)>,
    now: Time,
    ticks: u64,
    steps_done: usize,
    /// The answer to the last tick, unless that met an error.
    status: Option<Status>,
    has_ended: bool,
    expectations_met: usize,
    faults: Diagnostics,
}

impl Simulation {
    /// Loads the tree with a stand-in for each scripted leaf and for each that needs ROS.
    pub fn load(
        source: &Arc<Source>,
        manifest: &Arc<Manifest>,
        mut registry: Registry,
        mut options: LoadOptions,
        scenario: Scenario,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let binding = manifest.bind(&mut registry, &mut options);
        for entry in scenario.steps.iter().flat_map(|step| &step.blackboard) {
            options.blackboard.entry(entry.key.to_string()).or_default();
        }
        let initial = scenario.blackboard.iter();
        options.blackboard.extend(initial.map(|it| (it.key.to_string(), it.value.to_value())));
        let stage = Stage::set_up(&scenario, manifest, &mut registry, found);
        let (tree, diagnostics) = match Tree::load(source, &registry, &options) {
            Ok((tree, warnings)) => (Some(tree), warnings),
            Err(errors) => (None, errors),
        };
        found.extend(diagnostics.into_iter().map(stand_in::mention_leaves));
        let Wiring { each_run, topics, .. } = binding.finish(tree.as_ref(), found);
        let simulation = Self {
            tree: tree?,
            scenario,
            stage,
            each_run,
            topics,
            streams: Vec::new(),
            now: Time::ZERO,
            ticks: 0,
            steps_done: 0,
            status: None,
            has_ended: false,
            expectations_met: 0,
            faults: Diagnostics::default(),
        };
        simulation.stage.check_cast(&simulation.tree, found);
        simulation.check_topics(&options, found);
        Some(simulation)
    }

    fn check_topics(&self, options: &LoadOptions, found: &mut Diagnostics) {
        let steps = self.scenario.steps.iter();
        for entry in steps.flat_map(|step| step.topics.iter().chain(&step.publish)) {
            if self.topic(&entry.key).is_none() {
                let error = Diagnostic::error(format!("there is no topic `{}`", entry.key))
                    .with_help("use a key of a manifest's `topics`, and pass that with `--nodes`");
                let keys = options.topics.iter().map(|topic| &topic.key);
                found.push(error.suggest(&entry.key, keys).at(&entry.key_span));
            }
        }
    }

    /// The entry of a topic, by its key or its ROS name.
    fn topic(&self, name: &str) -> Option<Slot> {
        let blackboard = self.tree.blackboard();
        let by_key = blackboard.root_slot(name).filter(|slot| blackboard.is_topic(*slot));
        by_key.or_else(|| Some(self.topics.iter().find(|it| it.endpoint.name == name)?.slot))
    }

    /// Runs the next tick, and tells whether there was one.
    pub fn tick(&mut self) -> bool {
        if self.has_ended {
            return false;
        }
        if self.ticks > 0 {
            self.now = self.now + self.scenario.period;
        }
        self.ticks += 1;
        self.stage.events.clear();
        let steps = self.scenario.steps[self.steps_done..].iter();
        let due =
            self.steps_done..self.steps_done + steps.take_while(|it| it.tick == self.ticks).count();
        self.steps_done = due.end;
        due.clone().for_each(|step| self.take_step(step));
        let blackboard = self.tree.blackboard_mut();
        for (slot, message) in &self.streams {
            blackboard.set(*slot, message.clone(), self.now);
        }
        self.topics.iter().for_each(|topic| topic.expire(blackboard, self.now));

        let halted = match self.scenario.halt_before.binary_search(&self.ticks) {
            Ok(_) => self.tree.halt(self.now, &mut self.stage),
            Err(_) => Ok(()),
        };
        self.each_run.before_tick(&mut self.tree, self.now);
        let answer = halted.and_then(|()| self.tree.tick(self.now, &mut self.stage));
        self.status = answer.as_ref().ok().copied();
        let mut expects_error = false;
        for step in due {
            expects_error |= self.judge(step);
        }
        if let (Err(error), false) = (answer, expects_error) {
            self.faults = error.diagnostic.into();
        }
        self.has_ended = self.is_at_end();
        true
    }

    fn take_step(&mut self, index: usize) {
        let step = &self.scenario.steps[index];
        self.now = self.now + step.advance;
        step.leaves.iter().for_each(|script| self.stage.give(script));
        let messages = |entries: &[Entry]| -> Vec<_> {
            let message = |it: &Entry| Some((self.topic(&it.key)?, it.value.to_value()));
            entries.iter().filter_map(message).collect()
        };
        let (streamed, published) = (messages(&step.topics), messages(&step.publish));
        let changed = || streamed.iter().chain(&published);
        self.streams.retain(|(slot, _)| changed().all(|(other, _)| other != slot));
        self.streams.extend(streamed.into_iter().filter(|(_, message)| !message.is_empty()));
        let blackboard = self.tree.blackboard_mut();
        for (slot, message) in published {
            blackboard.set(slot, message, self.now);
        }
        for entry in &step.blackboard {
            let slot = blackboard.ensure_root_slot(&entry.key);
            blackboard.set(slot, entry.value.to_value(), self.now);
        }
    }

    /// Compares this tick with what a step expects, and tells whether that is an error.
    fn judge(&mut self, step: usize) -> bool {
        let Some(expected) = &self.scenario.steps[step].expect else { return false };
        let differences = expected.differences(self);
        self.expectations_met += usize::from(differences.is_empty());
        self.faults.extend(differences);
        expected.is_of_error()
    }

    fn is_at_end(&mut self) -> bool {
        let Some(status) = self.status.filter(|_| self.faults.is_empty()) else {
            let unreached = self.scenario.steps.get(self.steps_done);
            if let Some(step) = unreached.filter(|_| self.faults.is_empty()) {
                let error = Diagnostic::error("an error ended the run before this step");
                self.faults.push(error.at(&step.span));
            }
            return true;
        };
        match self.scenario.ticks {
            Some(ticks) => self.ticks >= ticks,
            None => status != Status::Running || self.ticks >= DEFAULT_TICKS,
        }
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The answer to the last tick, or `ERROR`.
    pub fn status(&self) -> &'static str {
        self.status.map_or(ERROR, Status::as_str)
    }

    pub fn has_expectations_left(&self) -> bool {
        self.scenario.steps[self.steps_done..].iter().any(|step| step.expect.is_some())
    }

    pub fn expectations_met(&self) -> usize {
        self.expectations_met
    }

    /// The error that ended the run, or how its last tick differs from what was expected.
    pub fn faults(&self) -> &Diagnostics {
        &self.faults
    }

    /// The last tick, as `--json` prints it.
    pub fn record(&self) -> Json {
        let mut record = json!({"tick": self.ticks, "status": self.status()});
        if self.status.is_some() {
            record["events"] = self.events().collect();
            if !self.scenario.watch.is_empty() {
                let watched = self.scenario.watch.iter();
                record["blackboard"] = watched.map(|key| (key, self.read(key).to_json())).collect();
            }
        }
        record
    }

    fn events(&self) -> impl Iterator<Item = String> {
        self.stage.events.iter().map(|event| Stage::describe(event, &self.tree))
    }

    fn running(&self) -> impl Iterator<Item = &str> {
        self.tree.running_leaves().map(|leaf| self.tree.node(leaf).name())
    }

    /// A root entry, or a part of one such as `goal.x`.
    fn read(&self, key: &str) -> Value {
        let blackboard = self.tree.blackboard();
        let entry = |key| blackboard.root_slot(key).map(|slot| blackboard.value(slot));
        let path = Step::parse_path(key);
        let part = || match path.as_deref()? {
            [Step::Field(root), path @ ..] => entry(root)?.get(path).ok(),
            _ => None,
        };
        entry(key).cloned().or_else(part).unwrap_or_default()
    }
}
