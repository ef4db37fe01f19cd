//! Scenario files: what the leaves answer, what changes when, and what is expected.

use std::sync::Arc;
use std::time::Duration;

use super::expectation::Expectation;
use crate::base::yaml::{self, Content, Entry, Fields, Node};
use crate::base::{Diagnostic, Diagnostics, Source, Span};
use crate::tree::Status;

const VERSION: u64 = 1;
/// As at the node's default `tick_rate`.
const DEFAULT_PERIOD: Duration = Duration::from_millis(10);

const KEYS: &[&str] = &[
    "version",
    "ticks",
    "period",
    "blackboard",
    "topics",
    "publish",
    "leaves",
    "halt_before",
    "watch",
    "steps",
];
const STEP_KEYS: &[&str] =
    &["tick", "advance", "blackboard", "topics", "publish", "leaves", "expect"];

pub(crate) struct Scenario {
    /// Without a length, a run ends when the tree does.
    pub ticks: Option<u64>,
    pub(super) period: Duration,
    /// The values that the tree is loaded with.
    pub(super) blackboard: Vec<Entry>,
    /// In ascending order.
    pub(super) halt_before: Vec<u64>,
    pub(super) watch: Vec<String>,
    /// In the order of their ticks. The first is made of the keys at the top of the file.
    pub(super) steps: Vec<Step>,
}

/// What changes just before one tick, and what is expected just after it.
pub(crate) struct Step {
    pub span: Span,
    pub(super) tick: u64,
    pub(super) advance: Duration,
    pub(super) blackboard: Vec<Entry>,
    pub(super) topics: Vec<Entry>,
    pub(super) publish: Vec<Entry>,
    pub(super) leaves: Vec<Script>,
    pub(super) expect: Option<Expectation>,
}

/// What the leaves of one ID or name answer, call by call.
pub(super) struct Script {
    pub leaf: Arc<str>,
    pub span: Span,
    pub answers: Arc<[Answer]>,
}

pub(super) struct Answer {
    pub status: Status,
    pub span: Span,
    /// The values of output ports.
    pub outputs: Vec<Entry>,
}

impl Default for Scenario {
    fn default() -> Self {
        let (blackboard, halt_before, watch, steps) = Default::default();
        Self { ticks: None, period: DEFAULT_PERIOD, blackboard, halt_before, watch, steps }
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
        let mut first = Step::read(fields, &document, 1, found);
        let blackboard = std::mem::take(&mut first.blackboard);
        let mut halt_before = each(fields, "halt_before", found, |node, _| tick_number(node));
        halt_before.sort_unstable();
        let mut last_tick = 0;
        let steps = each(fields, "steps", found, |node, found| {
            let fields = node.fields(STEP_KEYS, found);
            let tick = fields.read("tick", found, |node| match tick_number(node)? {
                tick if tick > last_tick => Ok(tick),
                _ => Err(node
                    .error(format!("the step before this one is at tick {last_tick}"))
                    .with_help("give each step a later tick, or none for the next one")),
            });
            last_tick = tick.unwrap_or(last_tick + 1);
            Ok(Step::read(fields, node, last_tick, found))
        });
        let ticks = fields.read("ticks", found, |node| match tick_number(node)? {
            ticks if ticks >= last_tick => Ok(ticks),
            _ => Err(node.error(format!("the run ends before its last step, at tick {last_tick}"))),
        });
        Some(Self {
            ticks: ticks.or((last_tick > 0).then_some(last_tick)),
            period: fields.read("period", found, Node::duration).unwrap_or(DEFAULT_PERIOD),
            blackboard,
            halt_before,
            watch: each(fields, "watch", found, |node, _| node.text().map(str::to_owned)),
            steps: std::iter::once(first).chain(steps).collect(),
        })
    }

    pub fn first_step_past_the_end(&self) -> Option<&Step> {
        self.steps.iter().find(|step| self.ticks.is_some_and(|ticks| step.tick > ticks))
    }

    pub(super) fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.steps.iter().flat_map(|step| &step.leaves)
    }
}

impl Step {
    fn read(fields: Fields, node: &Node, tick: u64, found: &mut Diagnostics) -> Self {
        let scripts = entries(fields, "leaves", found);
        Self {
            span: node.span.clone(),
            tick,
            advance: fields.read("advance", found, Node::duration).unwrap_or_default(),
            blackboard: entries(fields, "blackboard", found),
            topics: messages(fields, "topics", found),
            publish: messages(fields, "publish", found),
            leaves: scripts.iter().map(|entry| Script::read(entry, found)).collect(),
            expect: fields.get("expect").map(|node| Expectation::read(node, found)),
        }
    }
}

impl Script {
    fn read(entry: &Entry, found: &mut Diagnostics) -> Self {
        let items = one_or_more(&entry.value);
        if items.is_empty() {
            found
                .push(entry.value.error("the list is empty").with_help("give at least one status"));
        }
        let answers = items.iter().filter_map(|node| {
            let (status, outputs) = match node.content {
                Content::Map(_) => {
                    let fields = node.fields(&["status", "outputs"], found);
                    (fields.get("status").unwrap_or(node), entries(fields, "outputs", found))
                }
                _ => (node, Vec::new()),
            };
            Some(Answer { status: found.keep(answer(status))?, span: node.span.clone(), outputs })
        });
        Self { leaf: entry.key.clone(), span: entry.key_span.clone(), answers: answers.collect() }
    }
}

fn answer(node: &Node) -> Result<Status, Diagnostic> {
    let status = node.text().ok().and_then(|text| Status::parse(&text.to_uppercase()));
    status.ok_or_else(|| node.expected("SUCCESS, FAILURE, RUNNING or SKIPPED"))
}

fn tick_number(node: &Node) -> Result<u64, Diagnostic> {
    let number = node.count().ok().filter(|number| *number > 0);
    number.ok_or_else(|| node.expected("a whole number, 1 or more"))
}

pub(super) fn entries(fields: Fields, key: &str, found: &mut Diagnostics) -> Vec<Entry> {
    fields.read(key, found, Node::entries).unwrap_or_default().to_vec()
}

fn messages(fields: Fields, key: &str, found: &mut Diagnostics) -> Vec<Entry> {
    let messages = entries(fields, key, found);
    let misfits = messages.iter().filter_map(|message| message.value.entries().err());
    found.extend(misfits.map(|error| error.with_help("give the message's fields: {data: true}")));
    messages
}

/// The elements of a list, or else the node itself.
fn one_or_more(node: &Node) -> &[Node] {
    if let Content::List(items) = &node.content { items } else { std::slice::from_ref(node) }
}

/// Reads each element of the list under `key`.
pub(super) fn each<T>(
    fields: Fields,
    key: &str,
    found: &mut Diagnostics,
    mut read: impl FnMut(&Node, &mut Diagnostics) -> Result<T, Diagnostic>,
) -> Vec<T> {
    let items = fields.get(key).map(one_or_more).unwrap_or_default();
    let read = items.iter().filter_map(|item| {
        let result = read(item, found);
        found.keep(result)
    });
    read.collect()
}
