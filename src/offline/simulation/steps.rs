//! Takes a scenario's steps: makes their changes, and judges their expectations.

use std::rc::Rc;
use std::time::Duration;

use super::{Simulation, TreeStatus};
use crate::base::interface::Type;
use crate::base::yaml::{Entry, Node};
use crate::base::{Diagnostic, Map, Time, Value};
use crate::offline::scenario::{Changes, ServiceCall, one_or_more};
use crate::offline::servers::full_name;
use crate::run::{QueuedMessage, RunInput};
use crate::tree::{Slot, Status};

/// Where a run stops that has no length of its own, if the tree has not ended by then.
const DEFAULT_TICKS: u64 = 1000;

/// How far a run has come with its steps.
#[derive(Default)]
pub(super) struct Progress {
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

    /// Makes all that is to change before this tick.
    pub(super) fn make_changes(&mut self) {
        let scenario = Rc::clone(&self.scenario);
        if self.ticks == 1 {
            self.change(&scenario.opening);
        }
        if self.progress.begun.is_some_and(|(tick, _)| tick == self.ticks) {
            self.change(&scenario.steps[self.progress.done].changes);
        }
        for index in 0..self.streams.len() {
            let (slot, message) = self.streams[index].clone();
            self.publish(slot, message);
        }
        let listener = self.program().topics().find(|(topic, _)| topic.is_transforms());
        if let Some(peer) = listener.map(|(_, peer)| peer.id())
            && let Some(snapshot) = self.broadcaster.snapshot(self.now)
        {
            self.apply(RunInput::Message(peer, snapshot));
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
            let slots = self.topic_slots(&entry.key);
            self.streams.retain(|(slot, _)| !slots.contains(slot));
        }
        for entry in changes.topics.iter().filter(|entry| !entry.value.is_null()) {
            self.streams.extend(self.messages(entry));
        }
        for entry in &changes.publish {
            for (slot, message) in self.messages(entry) {
                self.publish(slot, message);
            }
        }
        for entry in &changes.blackboard {
            let slot = self.tree_mut().blackboard_mut().ensure_root_slot(&entry.key);
            self.write(slot, entry.value.to_value());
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

    /// The entry of a topic by its key, or else all entries of the topic with that ROS name.
    pub(super) fn topic_slots(&self, name: &str) -> Vec<Slot> {
        let blackboard = self.tree().blackboard();
        let is_queue = |slot| self.program().wiring.jobs.queue_at(slot).is_some();
        let slot = blackboard.root_slot(name);
        if let Some(slot) = slot.filter(|slot| blackboard.is_topic(*slot) || is_queue(*slot)) {
            return vec![slot];
        }
        let name = full_name(name);
        let topics = self.program().topics().map(|(topic, peer)| (topic.slot, peer));
        let queues = self.program().queues().map(|(queue, peer)| (queue.slot, peer));
        topics.chain(queues).filter(|(_, peer)| peer.name == name).map(|(slot, _)| slot).collect()
    }

    /// The one or more messages that `entry` gives, for each entry of its topic.
    fn messages(&self, entry: &Entry) -> Vec<(Slot, Value)> {
        let written = one_or_more(&entry.value);
        let of_slot = |slot| written.iter().map(move |node| (slot, self.message(slot, node)));
        self.topic_slots(&entry.key).into_iter().flat_map(of_slot).collect()
    }

    fn message(&self, slot: Slot, node: &Node) -> Value {
        let written = node.to_value();
        let of = self.manifest.topic_type(self.tree().blackboard().key(slot));
        of.map_or(written.clone(), |of| with_constants(&of, &written))
    }

    fn publish(&mut self, slot: Slot, message: Value) {
        let queue = self.program().queues().find(|(queue, _)| queue.slot == slot);
        if let Some(peer) = queue.map(|(_, peer)| peer.id()) {
            return self.apply(RunInput::Queued(peer, QueuedMessage { message, sent_at: None }));
        }
        let topic = self.program().topics().find(|(topic, _)| topic.slot == slot);
        match topic.map(|(_, peer)| peer.id()) {
            Some(peer) => self.apply(RunInput::Message(peer, message)),
            // No node reads it, but the scenario may watch it.
            None => self.write(slot, message),
        }
    }

    /// Unlike `~/set_blackboard`, a scenario may write any value to any entry.
    fn write(&mut self, slot: Slot, value: Value) {
        let now = self.now;
        self.tree_mut().blackboard_mut().set(slot, value, now);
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
            (None, TreeStatus::Answered(_)) => true,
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
