//! Takes a scenario's steps: makes their changes, and judges their expectations.

use std::rc::Rc;
use std::time::Duration;

use super::{Simulation, TreeStatus};
use crate::base::interface::Type;
use crate::base::yaml::{YamlEntry, YamlNode};
use crate::base::{Diagnostic, Map, Time, Value};
use crate::offline::scenario::{Changes, Scenario, ServiceCall, one_or_more};
use crate::offline::servers::full_name;
use crate::run::{PeerRole, QueuedMessage, RunInput};
use crate::tree::Status;

/// Where a run stops that has no length of its own, if the tree has not ended by then.
const DEFAULT_TICKS: u64 = 1000;

/// How far a run has come with its steps.
#[derive(Default)]
pub(super) struct StepProgress {
    done: usize,
    /// The tick and the time at which the next step began, while its expectation is open.
    begun: Option<(u64, Time)>,
    expectations_met: usize,
}

impl Simulation {
    /// Begins the next step if it is due, and gives the extra time that passes before this tick.
    pub(super) fn begin_step(&mut self) -> Duration {
        let next = self.scenario.steps.get(self.progress.done);
        match next.filter(|step| self.progress.begun.is_none() && step.tick <= self.ticks) {
            Some(step) => {
                self.progress.begun = Some((self.ticks, self.now + step.advance));
                step.advance
            }
            None => Duration::ZERO,
        }
    }

    /// The next tick at which the scenario may change, judge or end anything.
    pub(super) fn next_eventful_tick(&self) -> u64 {
        let Scenario { steps, halt_before, ticks, .. } = &*self.scenario;
        let step = steps.get(self.progress.done).map(|step| step.tick);
        let halt = halt_before.get(halt_before.partition_point(|tick| *tick <= self.ticks));
        let last = ticks.or(steps.is_empty().then_some(DEFAULT_TICKS));
        step.into_iter().chain(halt.copied()).chain(last).min().unwrap_or_default()
    }

    /// Makes all that is to change before this tick.
    pub(super) fn make_changes(&mut self) {
        let scenario = Rc::clone(&self.scenario);
        let is_step_due = self.progress.begun.is_some_and(|(tick, _)| tick == self.ticks);
        let due = [
            (self.ticks == 1).then_some(&scenario.opening),
            is_step_due.then(|| &scenario.steps[self.progress.done].changes),
        ];
        for changes in due.into_iter().flatten() {
            self.change(changes);
        }
        let streams = std::mem::take(&mut self.streams);
        for (key, message) in &streams {
            self.publish(key, message.clone());
        }
        self.streams = streams;
        let listener = self.maker.readers.values().find(|(role, _)| *role == PeerRole::Transforms);
        if let Some(peer) = listener.map(|(_, peer)| peer.id())
            && let Some(snapshot) = self.broadcaster.snapshot(self.now)
        {
            self.apply(RunInput::Message(peer, snapshot));
        }
        // Goals come last, since their keys and `accept_if` may read all the rest.
        for changes in due.into_iter().flatten() {
            for (action, wish) in self.clients.wishes(changes).into_iter().flatten() {
                let request = self.clients.request(action, wish);
                self.apply(request);
            }
        }
    }

    fn change(&mut self, changes: &Changes) {
        if changes.crash {
            self.crash();
        }
        let mut stage = self.stage.lock();
        for script in &changes.leaves {
            stage.give(script);
        }
        for change in &changes.servers {
            stage.servers.change(change);
        }
        drop(stage);
        self.hear_servers();
        if !changes.parameters.is_empty() {
            self.apply(RunInput::Parameters(changes.parameter_values()));
        }
        for change in &changes.transforms {
            self.broadcaster.change(change);
        }
        for entry in changes.topics.iter().chain(&changes.publish) {
            let keys = self.topic_keys(&entry.key);
            self.streams.retain(|(key, _)| !keys.contains(key));
        }
        for entry in changes.topics.iter().filter(|entry| !entry.value.is_null()) {
            self.streams.extend(self.messages(entry));
        }
        for entry in &changes.publish {
            for (key, message) in self.messages(entry) {
                self.publish(&key, message);
            }
        }
        for entry in &changes.blackboard {
            // A key that is set from outside lasts from one goal's tree to the next.
            if self.is_for_goals() {
                self.apply(RunInput::SetKeys(vec![(
                    entry.key.to_string(),
                    entry.value.to_value(),
                )]));
            }
            self.write(&entry.key, entry.value.to_value());
        }
        match changes.call {
            Some(ServiceCall::Start) => self.apply(RunInput::Start),
            Some(ServiceCall::Halt) => self.apply(RunInput::Halt),
            Some(ServiceCall::Pause) => self.apply(RunInput::Pause),
            Some(ServiceCall::Resume) => self.apply(RunInput::Resume),
            Some(ServiceCall::Reset) => self.apply(RunInput::Reset),
            Some(ServiceCall::Reload) => self.reload(),
            None => {}
        }
    }

    /// The key of a topic if `name` is one, or else all keys of the topic with that ROS name.
    pub(super) fn topic_keys(&self, name: &str) -> Vec<String> {
        let blackboard = self.tree().blackboard();
        let is_topic = blackboard.root_slot(name).is_some_and(|slot| blackboard.is_topic(slot));
        if is_topic || self.maker.readers.contains_key(name) {
            return vec![name.to_owned()];
        }
        let name = full_name(name);
        let readers = self.maker.readers.iter().filter(|(_, (_, peer))| peer.name == name);
        readers.map(|(key, _)| key.clone()).collect()
    }

    /// The one or more messages that `entry` gives, for each key of its topic.
    fn messages(&self, entry: &YamlEntry) -> Vec<(String, Value)> {
        let written = one_or_more(&entry.value);
        let of_key =
            |key: String| written.iter().map(move |node| (key.clone(), self.message(&key, node)));
        self.topic_keys(&entry.key).into_iter().flat_map(of_key).collect()
    }

    fn message(&self, key: &str, node: &YamlNode) -> Value {
        let written = node.to_value();
        match self.manifest().key_type(key) {
            Some(Type::List(message, _)) => with_constants(&message, &written),
            Some(message) => with_constants(&message, &written),
            None => written,
        }
    }

    fn publish(&mut self, key: &str, message: Value) {
        match self.maker.readers.get(key).map(|(role, peer)| (*role, peer.id())) {
            Some((PeerRole::Queue, peer)) => {
                self.apply(RunInput::Queued(peer, QueuedMessage { message, sent_at: None }));
            }
            Some((_, peer)) => self.apply(RunInput::Message(peer, message)),
            // No node reads it, but the scenario may watch it.
            None => self.write(key, message),
        }
    }

    /// Unlike `~/set_blackboard`, a scenario may write any value to any entry.
    fn write(&mut self, key: &str, value: Value) {
        let now = self.now;
        let blackboard = self.tree_mut().blackboard_mut();
        let slot = blackboard.ensure_root_slot(key);
        blackboard.set(slot, value, now);
    }

    /// Compares this tick with what is expected, and tells whether the run ends with it.
    pub(super) fn judge(&mut self) -> bool {
        let scenario = Rc::clone(&self.scenario);
        let is_last_tick = scenario.ticks.is_some_and(|ticks| self.ticks >= ticks);
        let open = self.progress.begun.and(scenario.steps.get(self.progress.done));
        let expects_error =
            open.and_then(|step| step.expect.as_ref()).is_some_and(|expect| expect.is_of_error());
        if let Some(error) = self.error.as_ref().filter(|_| !expects_error) {
            self.faults.push(error.clone());
            return true;
        }
        self.judge_step(is_last_tick || self.error.is_some());
        if !self.faults.is_empty() {
            return true;
        }
        let next = scenario.steps.get(self.progress.done).filter(|_| self.progress.begun.is_none());
        let obstacle = match next {
            Some(_) if self.error.is_some() => {
                Some("an error ended the run before this step".into())
            }
            Some(step) if step.tick <= self.ticks && (step.is_pinned || is_last_tick) => {
                Some(format!(
                    "the step before this one has lasted until tick {}, which leaves it no tick",
                    self.ticks
                ))
            }
            _ => None,
        };
        if let Some((step, obstacle)) = next.zip(obstacle) {
            self.faults.push(Diagnostic::error(obstacle).at(&step.span));
            return true;
        }
        match (scenario.ticks, self.status) {
            (_, TreeStatus::Error) => true,
            (Some(_), _) => is_last_tick,
            _ if !scenario.steps.is_empty() => self.progress.done == scenario.steps.len(),
            (
                None,
                TreeStatus::Idle | TreeStatus::Paused | TreeStatus::Answered(Status::Running),
            ) => self.ticks >= DEFAULT_TICKS,
            (None, TreeStatus::Answered(_)) => {
                !self.runner.requests().served.has_live_goals() || self.ticks >= DEFAULT_TICKS
            }
        }
    }

    /// Ends the open step if its expectation holds, or if it has run out of time.
    fn judge_step(&mut self, is_last_chance: bool) {
        let Some((first_tick, began)) = self.progress.begun else { return };
        let scenario = Rc::clone(&self.scenario);
        let step = &scenario.steps[self.progress.done];
        if let Some(expected) = &step.expect {
            let differences = expected.differences(self);
            let has_time =
                !step.within.is_zero() && self.now + scenario.period <= began + step.within;
            if !differences.is_empty() && has_time && !is_last_chance {
                return;
            }
            self.progress.expectations_met += usize::from(differences.is_empty());
            self.sent.settle(&expected.sent);
            for served in &expected.served {
                served.settle(&mut self.clients);
            }
            let waited = match self.ticks == first_tick {
                true => String::new(),
                false => format!(", after {} s", self.now.secs_since(began)),
            };
            for difference in differences {
                let message = format!("tick {} differs{waited}: {}", self.ticks, difference.text);
                self.faults.push(Diagnostic::error(message).at(&difference.span));
            }
        }
        self.progress.begun = None;
        self.progress.done += 1;
    }

    pub fn has_expectations_left(&self) -> bool {
        self.scenario.steps[self.progress.done..].iter().any(|step| step.expect.is_some())
    }

    pub fn expectations_met(&self) -> usize {
        self.progress.expectations_met
    }
}

/// `value`, with each name of a constant beside its field replaced by that constant.
fn with_constants(of: &Type, value: &Value) -> Value {
    match (of, value) {
        (Type::Message(message), Value::Map(fields)) => {
            let field = |(name, value): (&String, &Value)| {
                let named = |of| {
                    message.named_value(of, value).unwrap_or_else(|| with_constants(of, value))
                };
                (name.clone(), of.field(name).map_or(value.clone(), named))
            };
            fields.iter().map(field).collect::<Map>().into()
        }
        (Type::List(element, _), Value::List(items)) => {
            Value::List(items.iter().map(|item| with_constants(element, item)).collect())
        }
        _ => value.clone(),
    }
}
