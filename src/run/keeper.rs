//! Carries a [`JobState`] from one tree to the next, and decides when it is saved.
//!
//! What the present tree has no use for stays in the state, for a tree that comes back.

mod served;

use std::sync::Arc;
use std::time::Duration;

pub(super) use self::served::NO_PLACE;
use super::job_state::{Hold, JobState, SavedKey, SavedPlace};
use super::queues::Queues;
use super::{Effect, Now, Program};
use crate::base::value::Exact;
use crate::base::{State, StateVisitor, Time, Value};
use crate::goals::requests::Requests;
use crate::tree::engine::PersistedPart;
use crate::tree::{LogLevel, NodeId, Slot};

/// Writes of a key that come with no other change, as feedback does, are saved this often.
const KEY_PERIOD: Duration = Duration::from_millis(100);
/// The remaining times of a running part are saved this often.
const TIMER_PERIOD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Keeper {
    /// As it was last taken from a tree.
    state: Arc<JobState>,
    /// Whether the driver saves. If not, the state outlives only a reload, and nothing waits.
    pub has_disk: bool,
    pub hold: Option<Hold>,
    /// Something has happened that is to be saved at once.
    pub is_urgent: bool,
    /// Those of the present tree, with only the keys that are theirs to save.
    parts: Vec<PersistedPart>,
    watched: Vec<Slot>,
    /// The sum of the watched entries' counts of writes, when the state was taken.
    writes: u64,
    taken_at: Time,
    /// Whether the state has changed since the last save was asked for.
    is_unsaved: bool,
    pub saves_asked: u64,
    pub saves_done: u64,
}

impl State for Keeper {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        // What follows from the tree is found again by `follow`.
        let Self {
            state,
            has_disk,
            hold,
            is_urgent,
            parts: _,
            watched: _,
            writes,
            taken_at,
            is_unsaved,
            saves_asked,
            saves_done,
        } = self;
        visitor.as_json(state);
        visitor.as_json(hold);
        for flag in [has_disk, is_urgent, is_unsaved] {
            visitor.field(flag);
        }
        for count in [writes, saves_asked, saves_done] {
            visitor.field(count);
        }
        visitor.field(&mut taken_at.0);
    }
}

impl Keeper {
    pub fn inherit(&mut self, state: JobState) -> Option<Hold> {
        self.has_disk = true;
        self.state = Arc::new(state);
        self.state.hold
    }

    /// Whether the present tree persists anything, or a saved goal waits for a tree that does.
    pub fn persists(&self) -> bool {
        !self.parts.is_empty() || !self.watched.is_empty() || !self.state.served.is_empty()
    }

    /// Drops all that belongs to other trees.
    pub fn clear(&mut self) {
        self.state = Arc::default();
        self.is_unsaved = true;
        self.is_urgent = true;
    }

    /// The wall time at which the state should next be taken.
    pub fn due(&self, program: &Program, has_timer: bool) -> Option<Time> {
        if self.is_urgent {
            Some(self.taken_at)
        } else if self.count_writes(program) != self.writes {
            Some(self.taken_at + KEY_PERIOD)
        } else {
            let runs = |part: &PersistedPart| program.tree.is_running(part);
            (has_timer && self.parts.iter().any(runs)).then(|| self.taken_at + TIMER_PERIOD)
        }
    }

    fn count_writes(&self, program: &Program) -> u64 {
        self.watched.iter().map(|slot| program.tree.blackboard().writes(*slot)).sum()
    }

    /// The save to ask for, if the state has changed.
    pub fn next_save(&mut self) -> Option<Effect> {
        std::mem::take(&mut self.is_unsaved).then(|| {
            self.saves_asked += 1;
            Effect::Save(self.saves_asked, Arc::clone(&self.state))
        })
    }

    /// Brings the state up to date with the tree.
    pub fn take_state(
        &mut self,
        program: &mut Program,
        requests: &Requests,
        queues: &Queues,
        remembers_hold: bool,
        now: Now,
    ) {
        let mut state = JobState::clone(&self.state);
        state.hold = self.hold.filter(|_| remembers_hold);
        for key in &program.wiring.jobs.persisted {
            let queue = program.wiring.jobs.queue_at(key.slot);
            let saved = SavedKey {
                value: Exact(program.tree.blackboard().value(key.slot).clone()),
                queue_of: queue.map(|queue| queue.endpoint.type_name.to_string()),
                heard: queues.heard.get(&key.key).cloned().unwrap_or_default(),
            };
            if saved.value.0 == key.initial && saved.heard.is_empty() {
                state.keys.remove(&key.key);
            } else {
                state.keys.insert(key.key.clone(), saved);
            }
        }
        for part in &self.parts {
            match save_place(part, program, requests, now.tree) {
                Some(place) => state.places.insert(part.name.clone(), place),
                None => state.places.remove(&part.name),
            };
        }
        self.take_served(&mut state, program, &requests.served);
        self.is_unsaved |= state != *self.state;
        self.state = Arc::new(state);
        self.is_urgent = false;
        self.writes = self.count_writes(program);
        self.taken_at = now.wall;
    }

    /// Finds what is to be saved of `program`.
    pub fn follow(&mut self, program: &Program, requests: &mut Requests) {
        self.parts = program.tree.persisted_parts();
        for part in &mut self.parts {
            part.keys.retain(|slot| is_kept_with_place(*slot, program));
        }
        let keys = program.wiring.jobs.persisted.iter().map(|key| key.slot);
        self.watched = keys.chain(self.parts.iter().flat_map(|part| part.keys.clone())).collect();
        let recorded = self.parts.iter().filter(|_| self.has_disk).map(|part| part.nodes.clone());
        requests.record_steps_of(recorded.collect());
    }

    /// Gives a tree that is not running its share of the state.
    pub fn restore(
        &mut self,
        program: &mut Program,
        requests: &mut Requests,
        queues: &mut Queues,
        now: Time,
        effects: &mut Vec<Effect>,
    ) {
        self.follow(program, requests);
        // A goal's tree has a place only for the goal that has left it.
        if !program.wiring.served.is_for_goals {
            self.restore_places(program, requests, now, effects);
        }
        if program.wiring.served.actions.iter().all(|served| !served.offer.runs_trees) {
            let is_foreign = |name: &&String| self.parts.iter().all(|part| part.name != **name);
            for name in self.state.places.keys().filter(is_foreign) {
                let message =
                    format!("This tree has no `{name}`, whose saved place is kept but not used");
                effects.push(Effect::remark(NodeId::ROOT, LogLevel::Warn, message));
            }
        }
        self.restore_served(program, &mut requests.served, now, effects);
        self.restore_keys(program, queues, now, effects);
        self.is_urgent = true;
    }

    /// Gives a tree that is not running its saved places, and tells whether it has got one.
    pub fn restore_places(
        &self,
        program: &mut Program,
        requests: &mut Requests,
        now: Time,
        effects: &mut Vec<Effect>,
    ) -> bool {
        for part in &self.parts {
            let Some(saved) = self.state.places.get(&part.name) else { continue };
            let (level, outcome) = if restore_place(part, saved, program, requests, now) {
                (LogLevel::Info, "goes on from its saved place")
            } else {
                (LogLevel::Warn, "starts afresh: the nodes below it have changed")
            };
            let node = NodeId(part.nodes.start as u32);
            effects.push(Effect::remark(node, level, format!("`{}` {outcome}", part.name)));
        }
        self.parts.iter().any(|part| program.tree.has_place(part))
    }

    fn restore_keys(
        &self,
        program: &mut Program,
        queues: &mut Queues,
        now: Time,
        effects: &mut Vec<Effect>,
    ) {
        for key in &program.wiring.jobs.persisted {
            let queue = program.wiring.jobs.queue_at(key.slot);
            let queue_of = queue.map(|queue| queue.endpoint.type_name.to_string());
            let value = match self.state.keys.get(&key.key) {
                Some(saved) if saved.queue_of == queue_of => {
                    queues.heard.insert(key.key.clone(), saved.heard.clone());
                    &saved.value.0
                }
                Some(saved) => {
                    let (name, lost) = (&key.key, saved.value.0.summary());
                    let message =
                        format!("`{name}` starts afresh: its type has changed. It held {lost}");
                    effects.push(Effect::remark(NodeId::ROOT, LogLevel::Warn, message));
                    &key.initial
                }
                None => &key.initial,
            };
            if program.tree.blackboard().value(key.slot) != value {
                program.tree.blackboard_mut().set(key.slot, value.clone(), now);
            }
        }
    }
}

/// Topics and queues follow their messages, and keys in brackets are the scratch of one call.
fn is_kept_with_place(slot: Slot, program: &Program) -> bool {
    let jobs = &program.wiring.jobs;
    !jobs.persists(slot)
        && jobs.queue_at(slot).is_none()
        && program.wiring.topics.iter().all(|topic| topic.slot != slot)
        && !program.tree.blackboard().key(slot).ends_with(')')
}

fn save_place(
    part: &PersistedPart,
    program: &mut Program,
    requests: &Requests,
    now: Time,
) -> Option<SavedPlace> {
    let places = program.tree.places_of(part, now);
    let blackboard = program.tree.blackboard();
    let entry =
        |slot: &Slot| (blackboard.key(*slot).into(), Exact(blackboard.value(*slot).clone()));
    (!places.is_empty()).then(|| SavedPlace {
        fingerprint: part.fingerprint,
        places: places.into_iter().map(|(distance, place)| (distance, Exact(place))).collect(),
        keys: part.keys.iter().map(entry).collect(),
        steps: requests.step_records(&part.nodes),
    })
}

/// Changes nothing and gives false if the place is that of other nodes.
fn restore_place(
    part: &PersistedPart,
    saved: &SavedPlace,
    program: &mut Program,
    requests: &mut Requests,
    now: Time,
) -> bool {
    let places = saved.places.iter().map(|(distance, place)| (*distance, place.0.clone()));
    if saved.fingerprint != part.fingerprint
        || program.tree.adopt_places(part, &places.collect()).is_err()
    {
        return false;
    }
    // Subtrees can have entries of the same name, which come in the same order.
    let mut values: Vec<(&str, &Value)> =
        saved.keys.iter().map(|(key, value)| (&**key, &value.0)).collect();
    let blackboard = program.tree.blackboard_mut();
    for slot in &part.keys {
        if let Some(index) = values.iter().position(|(key, _)| *key == blackboard.key(*slot))
            && let (_, value) = values.remove(index)
            && value != blackboard.value(*slot)
        {
            blackboard.set(*slot, value.clone(), now);
        }
    }
    for (distance, record) in &saved.steps {
        if let Some(node) = part.nodes.clone().nth(*distance) {
            requests.recall(node, record);
        }
    }
    true
}
