//! Tells a path twice over: as a scenario for `bt simulate`, and as a story for people.

mod servers;

use std::fmt::Write;

use indexmap::IndexMap;

use super::draft::{MessageDraft, quoted};
use super::machine::Machine;
use super::plan::{InputKind, OutsideInput};
use super::retrace::Retraced;
use super::timing::nanos;
use super::values::ValueSolver;
use super::world::Move;
use crate::base::Step;
use crate::tree::{NodeId, NodeKind, Status};

/// Only so many lines of a story are told.
const LONGEST_STORY: usize = 24;

/// What changes just before one tick.
#[derive(Default)]
struct Scene {
    /// By key of a scenario's step, the entries of its map.
    changes: IndexMap<&'static str, IndexMap<String, String>>,
    cancels: Vec<String>,
    /// The answers of the nodes of each name, call by call.
    calls: IndexMap<String, Vec<String>>,
    /// The time that a topic needs to go stale.
    delay: i64,
    events: Vec<String>,
}

pub(super) struct Telling<'t> {
    trace: &'t Retraced,
    values: &'t ValueSolver<'t>,
    machine: &'t Machine,
    scenes: Vec<Scene>,
}

impl Scene {
    fn set(&mut self, key: &'static str, name: &str, value: impl ToString) {
        self.changes.entry(key).or_default().insert(quoted(name), value.to_string());
    }
}

fn seconds(nanoseconds: i64) -> f64 {
    nanoseconds as f64 / 1e9
}

impl<'t> Telling<'t> {
    /// With `scripts_conditions`, the conditions answer as they did, whatever the values say.
    pub fn new(
        trace: &'t Retraced,
        values: &'t ValueSolver,
        machine: &'t Machine,
        scripts_conditions: bool,
    ) -> Self {
        let scenes = trace.ticks.iter().map(|_| Scene::default()).collect();
        let mut telling = Self { trace, values, machine, scenes };
        for (number, input) in machine.plan.inputs.iter().enumerate() {
            match input.kind {
                InputKind::Queue => telling.tell_queue(number, input),
                _ if values.is_read(number)
                    || input.is_required
                    || input.kind == InputKind::Watched =>
                {
                    telling.tell_topic(number, input, scripts_conditions);
                }
                _ => {}
            }
        }
        telling.tell_servers();
        telling.tell_clients();
        if scripts_conditions {
            telling.tell_conditions();
        }
        telling
    }

    fn name(&self, node: usize) -> &'t str {
        self.machine.tree().node(NodeId(node as u32)).name()
    }

    fn tell_topic(&mut self, number: usize, input: &OutsideInput, is_scripted: bool) {
        let mut stream = self.values.stream(self.trace, number);
        if input.is_required && stream.first() == Some(&None) {
            stream[0] = stream.iter().flatten().next().cloned().or(Some(MessageDraft::Blank));
        }
        let mut before = None;
        for ((said, tick), scene) in stream.into_iter().zip(&self.trace.ticks).zip(&mut self.scenes)
        {
            let has = |wanted: fn(&Move) -> Option<usize>| {
                tick.moves.iter().any(|made| wanted(made) == Some(number))
            };
            if has(|made| if let Move::NoNews(input) = made { Some(*input) } else { None }) {
                continue;
            }
            let said = said.filter(|_| {
                !has(|made| if let Move::Silence(input) = made { Some(*input) } else { None })
            });
            if said == before && input.kind == InputKind::Lazy {
                continue;
            }
            let (key, name) = match &input.frames {
                Some((frame, _)) => ("transforms", frame),
                None if input.kind == InputKind::Lazy || said.is_none() => ("topics", &input.name),
                None => ("publish", &input.name),
            };
            match (&said, &input.frames) {
                (Some(pose), Some((_, parent))) => scene.set(key, name, transform(pose, parent)),
                (Some(message), None) => scene.set(key, name, message),
                (None, _) => {
                    scene.set(key, name, "null");
                    let max_age = input.max_age.filter(|_| !is_scripted);
                    scene.delay = scene.delay.max(max_age.map_or(0, nanos));
                }
            }
            if !is_scripted {
                scene.events.push(match &said {
                    Some(message) => format!("{} is {message}", input.name),
                    None => format!("{} falls silent", input.name),
                });
            }
            before = said;
        }
    }

    fn tell_queue(&mut self, number: usize, input: &OutsideInput) {
        for (tick, scene) in self.scenes.iter_mut().enumerate() {
            let messages = self.values.arrivals(tick, number);
            scene
                .events
                .extend(messages.iter().map(|message| format!("{} gets {message}", input.name)));
            if !messages.is_empty() {
                scene.set("publish", &input.name, MessageDraft::List(messages));
            }
        }
    }

    fn tell_clients(&mut self) {
        for (number, (tick, scene)) in self.trace.ticks.iter().zip(&mut self.scenes).enumerate() {
            for made in &tick.moves {
                match made {
                    Move::Goal { served, origin } => {
                        let name = &self.machine.plan.served[*served].name;
                        let goal = self.values.message(number, *origin);
                        scene.events.push(format!("a client sends {name} the goal {goal}"));
                        scene.set("goals", name, goal);
                    }
                    Move::CancelGoal { served } => {
                        let name = &self.machine.plan.served[*served].name;
                        scene.events.push(format!("the client of {name} cancels"));
                        scene.cancels.push(quoted(name));
                    }
                    _ => {}
                }
            }
        }
    }

    /// A node is scripted by its name, but only if its ID is scripted as well.
    fn tell_conditions(&mut self) {
        let tree = self.machine.tree();
        let mut truths = IndexMap::new();
        let mut ids = Vec::new();
        for (tick, scene) in self.trace.ticks.iter().zip(&mut self.scenes) {
            let conditions = tick.answers.iter().map(|(node, status)| (tree.node(*node), *status));
            let conditions = conditions.filter(|(node, _)| {
                node.kind() == NodeKind::Condition && node.built_in().is_none()
            });
            let mut said: Vec<_> =
                conditions.clone().map(|(node, status)| (node.name(), status)).collect();
            ids.extend(conditions.map(|(node, _)| node.type_id()));
            for (atom, truth) in &tick.conditions {
                let name = &*self.machine.rules.atoms[*atom].name;
                let mut nodes =
                    tree.nodes().filter(|node| node.name() == name && node.built_in().is_none());
                ids.extend(nodes.next().map(|node| node.type_id()));
                if said.iter().all(|(other, _)| *other != name) {
                    said.push((name, Status::from(*truth)));
                }
            }
            for (name, status) in said {
                scene.calls.entry(name.to_owned()).or_default().push(status.to_string());
                if truths.insert(name, status) != Some(status) {
                    scene.events.push(format!("{name} is {}", status == Status::Success));
                }
            }
        }
        for id in ids {
            self.scenes[0]
                .calls
                .entry(id.to_owned())
                .or_insert_with(|| vec![Status::Failure.to_string()]);
        }
    }

    fn times(&self) -> impl Iterator<Item = i64> {
        self.trace.ticks.iter().zip(&self.scenes).scan(0, |delay, (tick, scene)| {
            *delay += scene.delay;
            Some(tick.timed.time + *delay)
        })
    }

    /// The keys of a scenario from `period` on. `period` is the longest that it may be.
    pub fn scenario(&self, period: i64) -> String {
        let times: Vec<_> = self.times().collect();
        let gaps = || times.iter().zip(&times[1..]).map(|(before, time)| time - before);
        let period = gaps().fold(period, i64::min);
        let mut text = format!("period: {:?}\nsteps:\n", seconds(period));
        let mut in_force = IndexMap::<&str, &str>::new();
        for (scene, gap) in self.scenes.iter().zip(std::iter::once(period).chain(gaps())) {
            let mut keys = Vec::new();
            if gap > period {
                keys.push(format!("advance: {:?}", seconds(gap - period)));
            }
            if !scene.cancels.is_empty() {
                keys.push(format!("cancel: [{}]", scene.cancels.join(", ")));
            }
            let mut changes = scene.changes.clone();
            for (name, answers) in &scene.calls {
                let last = answers.last().map_or("", String::as_str);
                let before = in_force.insert(name, last);
                if answers.iter().any(|answer| Some(answer.as_str()) != before) {
                    let list = if answers.len() == 1 {
                        last.to_owned()
                    } else {
                        format!("[{}]", answers.join(", "))
                    };
                    changes.entry("leaves").or_default().insert(quoted(name), list);
                }
            }
            for (key, entries) in changes {
                let entries: Vec<_> =
                    entries.iter().map(|(name, value)| format!("{name}: {value}")).collect();
                keys.push(format!("{key}: {{{}}}", entries.join(", ")));
            }
            _ = writeln!(
                text,
                "  - {}",
                if keys.is_empty() { "{}".to_owned() } else { keys.join("\n    ") }
            );
        }
        text
    }

    /// A line for each tick at which something happens.
    pub fn story(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut ran = None;
        for (number, ((tick, scene), time)) in
            self.trace.ticks.iter().zip(&self.scenes).zip(self.times()).enumerate()
        {
            let is_last = number + 1 == self.scenes.len();
            let is_same = ran.replace(&tick.running) == Some(&tick.running);
            if scene.events.is_empty() && is_same && !is_last {
                continue;
            }
            let names: Vec<_> = tick.running.iter().map(|node| self.name(node.index())).collect();
            let still = if is_same { "still " } else { "" };
            let outcome = match &names[..] {
                [] => "nothing runs".to_owned(),
                [name] => format!("{name} {still}runs"),
                names => format!("{} {still}run", names.join(" and ")),
            };
            let events = scene.events.join(", ") + if scene.events.is_empty() { "" } else { "; " };
            lines.push(format!("tick {}, {} s: {events}{outcome}", number + 1, seconds(time)));
        }
        if lines.len() > LONGEST_STORY {
            let left_out = LONGEST_STORY / 2..lines.len() - LONGEST_STORY / 2;
            let note = format!("({} more lines, which the scenario has)", left_out.len());
            lines.splice(left_out, [note]);
        }
        lines
    }
}

/// An entry of `transforms` that gives a frame's key this pose.
fn transform(pose: &MessageDraft, parent: &str) -> String {
    let pose = pose.to_value();
    let axis = |name| {
        let typed = pose.get(&["pose", "position", name].map(Step::field));
        typed
            .or(pose.get(&[Step::field(name)]))
            .ok()
            .and_then(|number| number.as_f64())
            .unwrap_or(0.0)
    };
    format!(
        "{{in: {}, x: {:?}, y: {:?}, z: {:?}}}",
        quoted(parent),
        axis("x"),
        axis("y"),
        axis("z")
    )
}
