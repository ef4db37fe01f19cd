//! Turns a stretch of a record into a scenario: what came in becomes its steps, and what the tree
//! did becomes its expectations.

mod files;
mod script;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use glam::EulerRot;

use self::script::{Repetition, ScenarioScript, map};
use super::imitation::{Life, Lives};
use super::playback::{Playback, make};
use super::{Moment, Timeline};
use crate::base::transforms::{FrameLink, TransformBuffer};
use crate::base::{Diagnostic, Diagnostics, Peek, Time, Value};
use crate::goals::{Event, Fate, ServerId};
use crate::report::date;
use crate::report::record::{Deed, DeedKind, RecordedInput};
use crate::run::{
    ClientWish, OnFinish, PeerRole, Program, Recipe, RunInput, RunPhase, RunState, Runner,
};

/// A branch that lasts fewer ticks is not expected, as a simulation may be a tick early or late.
const STEADY_TICKS: u64 = 4;
/// Equal messages that are no further apart are written as one that repeats.
const STREAM_GAP: Duration = Duration::from_millis(500);

/// Which stretch, and how much of what led up to it.
#[derive(Clone, Copy)]
pub(crate) struct Incident {
    /// Where the tree starts, with the values of its keys but at the top.
    pub start: Moment,
    /// Where the expectations begin and end.
    pub from: Moment,
    pub to: Moment,
    pub has_feedback: bool,
}

/// What the tree was doing from some tick on.
#[derive(PartialEq)]
struct Activity {
    running: Vec<Value>,
    state: RunState,
}

struct ScenarioDraft {
    script: ScenarioScript,
    main: Arc<Recipe>,
    /// The wall time of its first tick, and the time between ticks.
    began: Time,
    period: Duration,
    lives: Lives,
    activities: Vec<(u64, Activity)>,
    first_expected: Option<u64>,
    absent: BTreeSet<usize>,
    /// The newest stamp of each frame.
    frames: BTreeMap<String, Option<i64>>,
}

impl Incident {
    /// The plainest first. A simulation tells which of them repeats what happened.
    pub fn attempts(from: Moment, to: Moment) -> Vec<Self> {
        let mut starts = vec![from, Moment::START];
        starts.dedup();
        let both = |start| [false, true].map(|has_feedback| Self { start, from, to, has_feedback });
        starts.into_iter().flat_map(both).collect()
    }

    /// The text of the scenario `file`. Files that the disk does not have are put beside that.
    pub fn scenario(self, timeline: &Timeline, file: &Path) -> Result<String, Diagnostics> {
        let mut playback =
            Playback::open(&timeline.run, &timeline.registry, timeline.file_at(self.start))?;
        let mut draft: Option<ScenarioDraft> = None;
        while let Some(stamp) =
            playback.next_step()?.filter(|stamp| !playback.has_reached(self.to, stamp.date))
        {
            let runner = &playback.watched.runner;
            let has_reached = |moment| playback.has_reached(moment, stamp.date.saturating_add(1));
            if draft.is_none() && runner.phase() == RunPhase::Running && has_reached(self.start) {
                draft = Some(ScenarioDraft::new(&playback, timeline)?);
            }
            if let Some(open) = &mut draft {
                let tick = open.tick_at(stamp.now.wall);
                if has_reached(self.from) {
                    open.first_expected.get_or_insert(tick);
                }
                match playback.input()? {
                    RecordedInput::Ready(RunInput::ShutDown(_) | RunInput::Fail(_)) => break,
                    RecordedInput::Ready(input) => open.note_input(tick, input, runner),
                    RecordedInput::Program(None, recipe) if is_alike(&recipe, &open.main) => {
                        open.script.put_alone(tick, "call", "reload".into());
                    }
                    // A scenario has one tree, which is to be the last.
                    RecordedInput::Program(None, _) => draft = None,
                    RecordedInput::Program(..) => {}
                }
            }
            playback.apply(stamp)?;
            if let Some(draft) = &mut draft {
                draft.note_effects(&playback);
            }
        }
        let draft = draft.ok_or_else(|| Diagnostic::error("the tree does not run in that time"))?;
        draft.finish(self, &playback.watched.runner, file)
    }
}

fn is_alike(one: &Recipe, other: &Recipe) -> bool {
    one.tree == other.tree
        && one.sources().map(|source| source.text()).eq(other.sources().map(|source| source.text()))
}

impl ScenarioDraft {
    fn new(playback: &Playback, timeline: &Timeline) -> Result<Self, Diagnostics> {
        let runner = &playback.watched.runner;
        let main = runner.programs().find(|(place, _)| place.is_none());
        let (_, main) = main.ok_or_else(|| Diagnostic::error("no tree is loaded"))?;
        let node = &timeline.run.first().node;
        let title = format!("Recorded from {node}, from {} on.", date::in_full(playback.date));
        let mut draft = Self {
            script: ScenarioScript::new(title),
            main: Arc::clone(&main.recipe),
            began: runner.now().wall,
            period: Duration::from_secs_f64(runner.settings().tick_rate.recip())
                .min(script::USUAL_PERIOD),
            lives: Lives::of(&playback.watched),
            activities: Vec::new(),
            first_expected: None,
            absent: BTreeSet::new(),
            frames: BTreeMap::new(),
        };
        draft.note_values(runner, main, &*make(&main.recipe, &timeline.registry)?);
        for (role, _, peer) in &main.recipe.peers {
            let is_there = match role {
                PeerRole::Action => runner.requests().ledger.is_ready(ServerId(peer.number)),
                _ => runner.peers().presence(peer.id()).is_there,
            };
            draft.note_presence(1, peer.number, is_there);
        }
        for (tick, (_, job)) in (1..).zip(&playback.watched.scribe.jobs) {
            draft.script.put(tick, "goals", &job.action, job.goal.clone());
        }
        Ok(draft)
    }

    /// Notes the values with which it begins, unless a `fresh` program has them too.
    fn note_values(&mut self, runner: &Runner, main: &Program, fresh: &Program) {
        for parameter in &main.wiring.parameters {
            let value = runner.parameters().get(&parameter.name);
            if let Some(value) = value.filter(|value| **value != parameter.default_in("")) {
                self.script.put(script::TOP, "parameters", &parameter.name, value.clone());
            }
        }
        let blackboard = main.tree.blackboard();
        let first = fresh.tree.blackboard();
        for entry in
            blackboard.entries().filter(|entry| blackboard.root_slot(entry.key) == Some(entry.slot))
        {
            let is_plain =
                !blackboard.is_topic(entry.slot) && blackboard.check_writable(entry.slot).is_ok();
            let is_changed =
                first.root_slot(entry.key).is_none_or(|slot| first.value(slot) != entry.value);
            if is_plain && is_changed && !entry.value.is_empty() && !entry.key.starts_with("topic:")
            {
                self.script.put(script::TOP, "blackboard", entry.key, entry.value.clone());
            }
        }
        for (_, peer) in main.topics().filter(|(topic, _)| !blackboard.value(topic.slot).is_empty())
        {
            if let Some(message) = runner.peers().latest(peer.id()) {
                self.note_input(1, RunInput::Message(peer.id(), message.clone()), runner);
            }
        }
    }

    fn tick_at(&self, time: Time) -> u64 {
        1 + (time.since(self.began).as_nanos().div_ceil(self.period.as_nanos().max(1))) as u64
    }

    fn ticks_in(&self, length: Duration) -> u64 {
        self.tick_at(self.began + length) - 1
    }

    fn note_input(&mut self, tick: u64, input: RunInput, runner: &Runner) {
        let Some(program) = runner.program() else { return };
        let mut call = |service: &str| self.script.put_alone(tick, "call", service.into());
        match input {
            RunInput::Start | RunInput::Activate => call("start"),
            RunInput::Halt | RunInput::Deactivate => call("halt"),
            RunInput::Pause => call("pause"),
            RunInput::Resume => call("resume"),
            RunInput::Reset => call("reset"),
            RunInput::Message(_, message) if message.is_transforms() => {
                for link in TransformBuffer::in_value(&message).newest_links() {
                    self.note_link(tick, link);
                }
            }
            RunInput::Message(id, message) => {
                for (topic, _) in program.topics().filter(|(_, peer)| peer.id() == id) {
                    let gap = self.ticks_in(topic.max_age.unwrap_or(STREAM_GAP).min(STREAM_GAP));
                    let each_counts = topic.restarts || topic.history.is_some();
                    let repetition = Repetition::Topic { gap: if each_counts { 0 } else { gap } };
                    self.script.repeat(tick, repetition, &topic.key, message.clone());
                }
            }
            RunInput::Queued(id, queued) => {
                for (queue, _) in program.queues().filter(|(_, peer)| peer.id() == id) {
                    self.script.put(tick, "publish", &queue.key, queued.message.clone());
                }
            }
            RunInput::Parameters(values) => {
                let is_new =
                    |(name, value): &(String, Value)| runner.parameters().get(name) != Some(value);
                for (name, value) in values.into_iter().filter(is_new) {
                    self.script.put(tick, "parameters", &name, value);
                }
            }
            RunInput::Client(request) => match request.wish {
                ClientWish::Goal(goal) => self.script.put(tick, "goals", &request.action, goal),
                ClientWish::Cancel(_) => {
                    self.script.put_alone(tick, "cancel", Value::Text(request.action))
                }
                ClientWish::Result => {}
            },
            RunInput::Server(server, Event::Ready) => self.note_presence(tick, server.0, true),
            RunInput::Server(server, Event::Gone) => self.note_presence(tick, server.0, false),
            RunInput::Presence(peer, presence) => {
                self.note_presence(tick, peer.0, presence.is_there)
            }
            _ => {}
        }
    }

    fn note_link(&mut self, tick: u64, link: FrameLink) {
        if self.frames.insert(link.child.to_owned(), link.stamp) == Some(link.stamp) {
            return;
        }
        let [x, y, z] = link.transform.translation.to_array();
        let (yaw, pitch, roll) = link.transform.rotation.to_euler(EulerRot::ZYX);
        let numbers =
            [("x", x), ("y", y), ("z", z), ("roll", roll), ("pitch", pitch), ("yaw", yaw)];
        let numbers = numbers.into_iter().filter(|(_, number)| *number != 0.0);
        let mut fields = vec![("in", link.parent.into())];
        fields.extend(numbers.map(|(name, number)| (name, number.into())));
        if link.stamp.is_none() {
            fields.push(("static", true.into()));
            return self.script.put(tick, "transforms", link.child, map(fields));
        }
        let gap = self.ticks_in(STREAM_GAP);
        self.script.repeat(tick, Repetition::Frame { gap }, link.child, map(fields));
    }

    fn note_presence(&mut self, tick: u64, number: usize, is_there: bool) {
        let is_sent_to = |role: &PeerRole| matches!(role, PeerRole::Action | PeerRole::Service);
        let known = self
            .main
            .peers
            .iter()
            .find(|(role, _, peer)| peer.number == number && is_sent_to(role));
        let is_news =
            if is_there { self.absent.remove(&number) } else { self.absent.insert(number) };
        if let Some((_, name, _)) = known.filter(|_| is_news) {
            self.script.put(tick, "servers", name, map([("present", is_there.into())]));
        }
    }

    fn note_effects(&mut self, playback: &Playback) {
        let watched = &playback.watched;
        self.lives.note(watched);
        let Some(program) = watched.runner.program() else { return };
        if !watched.is_eventful() && !self.activities.is_empty() {
            return;
        }
        let tick = self.tick_at(watched.runner.now().wall);
        let tree = &program.tree;
        for Deed { name: key, .. } in watched.deeds.iter().filter(|deed| deed.kind == DeedKind::Key)
        {
            let root = key.split(['.', '[']).next().unwrap_or_default().trim_start_matches('@');
            if let Some(slot) = tree.blackboard().root_slot(root) {
                self.script.put(tick, "blackboard", root, tree.blackboard().value(slot).clone());
            }
        }
        for switch in watched.switches() {
            self.script
                .remark(tick, format!("{} {switch}", date::beside(playback.date, playback.date)));
        }
        let activity = Activity {
            running: tree.running_leaves().map(|leaf| tree.node(leaf).name().into()).collect(),
            state: watched.scribe.state.as_ref().map_or(RunState::Idle, |(_, state, _)| *state),
        };
        if self.activities.last().is_none_or(|(_, last)| *last != activity) {
            self.activities.push((tick, activity));
        }
    }

    fn note_answers(&mut self, life: &Life, has_feedback: bool) {
        // Each answer is followed by this, which the next goal or request then gets.
        let running = || Value::from("RUNNING");
        self.script.put_if_new(script::TOP, "leaves", &life.name, running());
        let mut answer = |after, answer| {
            let tick = self.tick_at(life.sent_at + after);
            self.script.put(tick, "leaves", &life.name, vec![answer, running()].into());
        };
        let mut last = &Value::Empty;
        for (after, feedback) in life.feedback.iter().filter(|_| has_feedback) {
            if std::mem::replace(&mut last, feedback) != feedback {
                answer(*after, map([("feedback", feedback.clone())]));
            }
        }
        let result = || life.result.clone().unwrap_or_else(|| map([]));
        match life.end {
            // The answer has to be there before the goal is.
            Some((_, Fate::Rejected)) => {
                let tick = self.tick_at(life.sent_at).saturating_sub(2).max(1);
                self.script.put(
                    tick,
                    "leaves",
                    &life.name,
                    vec!["REJECTED".into(), running()].into(),
                );
            }
            Some((after, Fate::Succeeded)) => {
                answer(after, map([("status", "SUCCESS".into()), ("result", result())]))
            }
            Some((after, _)) if life.result.is_none() => answer(after, "FAILURE".into()),
            Some((after, _)) => {
                answer(after, map([("status", "FAILURE".into()), ("result", result())]))
            }
            None => {}
        }
    }

    /// Expects each activity in the middle of its time, with what was sent for it.
    fn note_expectations(&mut self, lives: &[Life], end: u64) {
        let first = self.first_expected.unwrap_or(1);
        let ends =
            self.activities.iter().skip(1).map(|(tick, _)| *tick).chain([end + STEADY_TICKS]);
        let mut unchecked = lives.iter().filter(|life| life.sent_at >= self.began).peekable();
        for ((start, activity), end) in self.activities.iter().zip(ends) {
            let start = first.max(*start);
            if activity.state == RunState::Error {
                return self.script.end_with_error(start.saturating_sub(STEADY_TICKS).max(1));
            } else if end < start + STEADY_TICKS {
                continue;
            }
            let tick = start.midpoint(end);
            let mut expected = vec![("running", activity.running.clone().into())];
            expected.extend(match activity.state {
                RunState::Succeeded => Some(("status", "SUCCESS".into())),
                RunState::Failed => Some(("status", "FAILURE".into())),
                _ => None,
            });
            let mut sent = BTreeMap::new();
            while let Some(life) = unchecked.next_if(|life| self.tick_at(life.sent_at) < tick) {
                sent.insert(&*life.name, lasting_part(&life.message));
            }
            // What is sent at about this tick may come before it in a simulation, or after.
            let near = lives.partition_point(|life| self.tick_at(life.sent_at) + 1 < tick);
            let is_near = |life: &&Life| self.tick_at(life.sent_at) <= tick + STEADY_TICKS;
            for life in lives[near..].iter().take_while(is_near) {
                sent.remove(&*life.name);
            }
            expected.extend((!sent.is_empty()).then(|| ("sent", map(sent))));
            self.script.put_alone(tick, "expect", map(expected));
        }
    }

    fn finish(
        mut self,
        incident: Incident,
        runner: &Runner,
        file: &Path,
    ) -> Result<String, Diagnostics> {
        let mut lives: Vec<_> =
            std::mem::take(&mut self.lives.by_server).into_values().flatten().collect();
        lives.retain(|life| !life.name.is_empty());
        lives.sort_by_key(|life| life.sent_at);
        for life in &lives {
            self.note_answers(life, incident.has_feedback);
        }
        let end = self.tick_at(runner.now().wall);
        self.note_expectations(&lives, end);
        let mut head = files::name_or_copy(&self.main, runner, file)?;
        let settings = runner.settings();
        head.extend([
            ("period", self.period.as_secs_f64().into()),
            (
                "on_finish",
                if settings.on_finish == OnFinish::Repeat { "repeat" } else { "stop" }.into(),
            ),
            ("halt_timeout", settings.halt_timeout.as_secs_f64().into()),
        ]);
        Ok(self.script.write(&head, end))
    }
}

/// The fields of a message that a simulation gives again: no stamp, and no long list.
fn lasting_part(message: &Value) -> Value {
    const LONG_LIST: usize = 16;
    let is_lasting = |(name, value): &(&str, Value)| {
        *name != "stamp" && !matches!(value.shallow(), Peek::List { len } if len > LONG_LIST)
    };
    match message.shallow() {
        Peek::Record => {
            let fields = message.fields().into_iter().filter(is_lasting);
            map(fields.map(|(name, value)| (name, lasting_part(&value))))
        }
        Peek::List { .. } => Value::List(message.items().map(|item| lasting_part(&item)).collect()),
        _ => message.clone(),
    }
}
