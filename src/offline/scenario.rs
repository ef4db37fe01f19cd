//! Scenario files: what the leaves answer, what changes when, and what is expected.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::answer::LeafScript;
use super::expectation::Expectation;
use super::servers::ServerChange;
use super::transforms::TransformChange;
use crate::base::yaml::{self, Content, Fields, YamlEntry, YamlNode};
use crate::base::{Diagnostic, Diagnostics, Source, Span, Value};
use crate::run::{OnFinish, Settings};

const VERSION: u64 = 1;
/// As at the node's default `tick_rate`.
const DEFAULT_PERIOD: Duration = Duration::from_millis(10);

const KEYS: &[&str] = &[
    "version",
    "tree",
    "tree_id",
    "tree_dirs",
    "nodes",
    "ticks",
    "period",
    "tick_rate",
    "on_finish",
    "autostart",
    "halt_timeout",
    "remember_halt",
    "blackboard",
    "parameters",
    "transforms",
    "topics",
    "publish",
    "leaves",
    "servers",
    "goals",
    "halt_before",
    "repeats_from",
    "watch",
    "steps",
];
const STEP_KEYS: &[&str] = &[
    "tick",
    "advance",
    "within",
    "call",
    "crash",
    "blackboard",
    "parameters",
    "transforms",
    "topics",
    "publish",
    "leaves",
    "servers",
    "goals",
    "cancel",
    "expect",
];

pub(crate) struct Scenario {
    pub tree: Option<PathBuf>,
    pub tree_id: Option<String>,
    pub tree_dirs: Vec<PathBuf>,
    pub nodes: Vec<PathBuf>,
    /// Without a length, a run ends with its last step or, if it has none, when the tree does.
    pub ticks: Option<u64>,
    pub(super) period: Duration,
    pub(super) settings: Settings,
    /// The values that the tree is loaded with.
    pub(super) blackboard: Vec<YamlEntry>,
    /// The other keys at the top of the file.
    pub(super) opening: Changes,
    /// In ascending order.
    pub(super) halt_before: Vec<u64>,
    /// The tick from which the run could go round for ever, so that a wait of a rule never ends.
    pub(super) repeats_from: Option<(u64, Span)>,
    pub(super) watch: Vec<String>,
    pub(super) steps: Vec<ScenarioStep>,
}

/// What changes just before one tick, and what is expected after it.
pub(crate) struct ScenarioStep {
    pub span: Span,
    /// The earliest tick. A `within` of an earlier step can put it off, unless it `is_pinned`.
    pub(super) tick: u64,
    pub(super) is_pinned: bool,
    pub(super) advance: Duration,
    /// For how long ticks may go on until the expectation holds.
    pub(super) within: Duration,
    pub(super) changes: Changes,
    pub(super) expect: Option<Expectation>,
}

#[derive(Default)]
pub(super) struct Changes {
    pub call: Option<ServiceCall>,
    /// The node is killed and started again, ahead of the other changes.
    pub crash: bool,
    pub blackboard: Vec<YamlEntry>,
    pub parameters: Vec<YamlEntry>,
    pub transforms: Vec<TransformChange>,
    pub topics: Vec<YamlEntry>,
    pub publish: Vec<YamlEntry>,
    pub leaves: Vec<LeafScript>,
    pub servers: Vec<ServerChange>,
    /// By served action: a goal, or a list of them.
    pub goals: Vec<YamlEntry>,
    /// The served actions whose goals are cancelled.
    pub cancels: Vec<YamlNode>,
}

/// A call of one of the node's own services.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ServiceCall {
    Start,
    Halt,
    Pause,
    Resume,
    Reset,
    Reload,
}

impl ServiceCall {
    fn read(node: &YamlNode) -> Result<Self, Diagnostic> {
        match node.text()?.trim().trim_start_matches("~/") {
            "start" => Ok(Self::Start),
            "halt" => Ok(Self::Halt),
            "pause" => Ok(Self::Pause),
            "resume" => Ok(Self::Resume),
            "reset" => Ok(Self::Reset),
            "reload" => Ok(Self::Reload),
            _ => Err(node.expected("`start`, `halt`, `pause`, `resume`, `reset` or `reload`")),
        }
    }
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            tree: None,
            tree_id: None,
            tree_dirs: Vec::new(),
            nodes: Vec::new(),
            ticks: None,
            period: DEFAULT_PERIOD,
            settings: Settings {
                on_finish: OnFinish::Repeat,
                goal_gap: Duration::ZERO,
                ..Settings::default()
            },
            blackboard: Vec::new(),
            opening: Changes::default(),
            halt_before: Vec::new(),
            repeats_from: None,
            watch: Vec::new(),
            steps: Vec::new(),
        }
    }
}

impl Scenario {
    /// Gives `None` if the file is not YAML.
    pub fn read(source: &Arc<Source>, found: &mut Diagnostics) -> Option<Self> {
        let document = found.keep(yaml::parse(source))?;
        if document.is_null() {
            found.push(document.error("the scenario is empty, and so would test nothing"));
        }
        let fields = document.fields(KEYS, found);
        fields.read("version", found, |node| match node.count()? {
            VERSION => Ok(()),
            _ => Err(node.error("this version is not known").with_help("version 1 is")),
        });
        let period = period(fields, found);
        let steps = steps(fields, period, found);
        let last_tick = steps.last().map_or(0, |step| step.tick);
        let ticks = fields.read("ticks", found, |node| match tick_number(node)? {
            ticks if ticks >= last_tick => Ok(ticks),
            _ => Err(node.error(format!("the run ends before its last step, at tick {last_tick}"))),
        });
        let mut opening = Changes::read(fields, found);
        let mut halt_before = each(fields, "halt_before", found, |node, _| tick_number(node));
        halt_before.sort_unstable();
        Some(Self {
            tree: fields.read("tree", found, location),
            tree_id: fields.read("tree_id", found, |node| node.text().map(str::to_owned)),
            tree_dirs: each(fields, "tree_dirs", found, |node, _| location(node)),
            nodes: each(fields, "nodes", found, |node, _| location(node)),
            ticks,
            period,
            settings: settings(fields, found),
            blackboard: std::mem::take(&mut opening.blackboard),
            opening,
            halt_before,
            repeats_from: fields
                .read("repeats_from", found, |node| Ok((tick_number(node)?, node.span.clone()))),
            watch: each(fields, "watch", found, |node, _| node.text().map(str::to_owned)),
            steps,
        })
    }

    pub fn first_step_past_the_end(&self) -> Option<&ScenarioStep> {
        self.steps.iter().find(|step| self.ticks.is_some_and(|ticks| step.tick > ticks))
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = &Changes> {
        std::iter::once(&self.opening).chain(self.steps.iter().map(|step| &step.changes))
    }

    pub(super) fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        self.steps.iter().filter_map(|step| step.expect.as_ref())
    }
}

fn period(fields: Fields, found: &mut Diagnostics) -> Duration {
    let period = fields.read("period", found, YamlNode::duration);
    let by_rate = fields.read("tick_rate", found, |node| {
        if period.is_some() {
            return Err(node.error("`period` says the same").with_help("keep one of the two"));
        }
        let rate = node.to_value().as_f64().filter(|rate| (1e-3..=1e6).contains(rate));
        let period = rate.map(|rate| Duration::from_secs_f64(rate.recip()));
        period.ok_or_else(|| node.expected("ticks a second, from 0.001 to 1000000"))
    });
    period.or(by_rate).unwrap_or(DEFAULT_PERIOD)
}

fn settings(fields: Fields, found: &mut Diagnostics) -> Settings {
    let usual = Scenario::default().settings;
    let on_finish = fields.read("on_finish", found, |node| {
        OnFinish::parse(node.text()?).ok_or_else(|| node.expected("`stop`, `repeat` or `exit`"))
    });
    Settings {
        on_finish: on_finish.unwrap_or(usual.on_finish),
        autostart: fields.read("autostart", found, YamlNode::boolean).unwrap_or(usual.autostart),
        halt_timeout: fields
            .read("halt_timeout", found, YamlNode::duration)
            .unwrap_or(usual.halt_timeout),
        remember_halt: fields.read("remember_halt", found, YamlNode::boolean),
        ..usual
    }
}

fn steps(fields: Fields, period: Duration, found: &mut Diagnostics) -> Vec<ScenarioStep> {
    let mut last_tick = 0;
    each(fields, "steps", found, |node, found| {
        let fields = node.fields(STEP_KEYS, found);
        let pinned = fields.read("tick", found, |node| match tick_number(node)? {
            tick if tick > last_tick => Ok(tick),
            _ => Err(node
                .error(format!("the step before this one is at tick {last_tick}"))
                .with_help("give each step a later tick, or none for the next one")),
        });
        last_tick = pinned.unwrap_or(last_tick + 1);
        let expect = fields.get("expect").map(|node| Expectation::read(node, found));
        let within = fields.read("within", found, |node| match &expect {
            None => Err(node
                .error("`within` has nothing to wait for")
                .with_help("add `expect`, or let time pass with `advance` or `tick`")),
            Some(_) if period.is_zero() => Err(node.error("no time passes with a `period` of 0")),
            Some(_) => node.duration(),
        });
        Ok(ScenarioStep {
            span: node.span.clone(),
            tick: last_tick,
            is_pinned: pinned.is_some(),
            advance: fields.read("advance", found, YamlNode::duration).unwrap_or_default(),
            within: within.unwrap_or_default(),
            changes: Changes::read(fields, found),
            expect,
        })
    })
}

impl Changes {
    pub fn parameter_values(&self) -> Vec<(String, Value)> {
        let value = |entry: &YamlEntry| (entry.key.to_string(), entry.value.to_value());
        self.parameters.iter().map(value).collect()
    }

    fn read(fields: Fields, found: &mut Diagnostics) -> Self {
        let leaves = entries(fields, "leaves", found);
        let transforms = entries(fields, "transforms", found);
        let servers = entries(fields, "servers", found);
        Self {
            call: fields.read("call", found, ServiceCall::read),
            crash: fields.read("crash", found, YamlNode::boolean).unwrap_or(false),
            goals: entries(fields, "goals", found),
            cancels: fields.get("cancel").map(one_or_more).unwrap_or_default().to_vec(),
            blackboard: entries(fields, "blackboard", found),
            parameters: entries(fields, "parameters", found),
            transforms: transforms
                .iter()
                .map(|entry| TransformChange::read(entry, found))
                .collect(),
            topics: messages(fields, "topics", found),
            publish: messages(fields, "publish", found),
            leaves: leaves.iter().map(|entry| LeafScript::read(entry, found)).collect(),
            servers: servers.iter().map(|entry| ServerChange::read(entry, found)).collect(),
        }
    }
}

/// A file or folder. A relative path starts at the scenario's folder.
fn location(node: &YamlNode) -> Result<PathBuf, Diagnostic> {
    let text = node.text()?.trim();
    let folder = node.span.source().path().and_then(Path::parent);
    Ok(match folder {
        Some(folder) if !text.starts_with("package://") && !text.starts_with("~/") => {
            folder.join(text)
        }
        _ => text.into(),
    })
}

fn tick_number(node: &YamlNode) -> Result<u64, Diagnostic> {
    let number = node.count().ok().filter(|number| *number > 0);
    number.ok_or_else(|| node.expected("a whole number, 1 or more"))
}

pub(super) fn entries(fields: Fields, key: &str, found: &mut Diagnostics) -> Vec<YamlEntry> {
    fields.read(key, found, YamlNode::entries).unwrap_or_default().to_vec()
}

fn messages(fields: Fields, key: &str, found: &mut Diagnostics) -> Vec<YamlEntry> {
    let messages = entries(fields, key, found);
    let each = messages.iter().flat_map(|entry| one_or_more(&entry.value));
    let misfits = each.filter_map(|message| message.entries().err());
    found.extend(misfits.map(|error| error.with_help("give the message's fields: {data: true}")));
    messages
}

/// The elements of a list, or else the node itself.
pub(super) fn one_or_more(node: &YamlNode) -> &[YamlNode] {
    if let Content::List(items) = &node.content { items } else { std::slice::from_ref(node) }
}

/// Reads each element of the list under `key`.
pub(super) fn each<T>(
    fields: Fields,
    key: &str,
    found: &mut Diagnostics,
    mut read: impl FnMut(&YamlNode, &mut Diagnostics) -> Result<T, Diagnostic>,
) -> Vec<T> {
    let items = fields.get(key).map(one_or_more).unwrap_or_default();
    let read = items.iter().filter_map(|item| {
        let result = read(item, found);
        found.keep(result)
    });
    read.collect()
}
