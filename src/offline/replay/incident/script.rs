//! The steps of a scenario that is being put together, and their text.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use indexmap::IndexMap;

use crate::base::printable::clipped;
use crate::base::value::MAX_KEPT_LIST;
use crate::base::{Map, Peek, Value};

/// The tick that stands for the top of the file.
pub(super) const TOP: u64 = 0;
/// A slower tree is simulated at this period too, since its node also ticks on events.
pub(super) const USUAL_PERIOD: Duration = Duration::from_millis(10);
const REMARK_COLUMNS: usize = 200;

pub(super) fn map<'n>(fields: impl IntoIterator<Item = (&'n str, Value)>) -> Value {
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect::<Map>().into()
}

/// What comes again and again, with the most ticks that may lie between two of one stream.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Repetition {
    Topic { gap: u64 },
    Frame { gap: u64 },
}

/// Equal values, from one tick to another.
struct EqualValues {
    first: u64,
    last: u64,
    value: Value,
}

#[derive(Default)]
struct ScriptStep {
    remarks: Vec<String>,
    /// Keys such as `topics`, each with its entries.
    sections: IndexMap<&'static str, Map>,
    /// Keys such as `call`.
    alone: IndexMap<&'static str, Value>,
}

pub(super) struct ScenarioScript {
    title: String,
    steps: BTreeMap<u64, ScriptStep>,
    repeated: BTreeMap<(Repetition, String), Vec<EqualValues>>,
    /// The last step, if there is to be none after it.
    last: Option<u64>,
}

impl ScenarioScript {
    pub fn new(title: String) -> Self {
        Self { title, steps: BTreeMap::new(), repeated: BTreeMap::new(), last: None }
    }

    fn section(&mut self, tick: u64, section: &'static str) -> &mut Map {
        self.steps.entry(tick).or_default().sections.entry(section).or_default()
    }

    /// Adds an entry at `tick` or, if that has one of this name, as soon after as there is room.
    pub fn put(&mut self, mut tick: u64, section: &'static str, name: &str, value: Value) {
        while self.section(tick, section).contains_key(name) {
            tick += 1;
        }
        self.section(tick, section).insert(name.to_owned(), value);
    }

    pub fn put_if_new(&mut self, tick: u64, section: &'static str, name: &str, value: Value) {
        self.section(tick, section).entry(name.to_owned()).or_insert(value);
    }

    /// As [`Self::put`], for a key of the step itself.
    pub fn put_alone(&mut self, mut tick: u64, key: &'static str, value: Value) {
        while self.steps.get(&tick).is_some_and(|step| step.alone.contains_key(key)) {
            tick += 1;
        }
        self.steps.entry(tick).or_default().alone.insert(key, value);
    }

    pub fn remark(&mut self, tick: u64, text: String) {
        self.steps.entry(tick).or_default().remarks.push(text);
    }

    /// Adds a message or a link, which is written only where it changes or stops.
    pub fn repeat(&mut self, tick: u64, repetition: Repetition, name: &str, value: Value) {
        let (Repetition::Topic { gap } | Repetition::Frame { gap }) = repetition;
        let stretches = self.repeated.entry((repetition, name.to_owned())).or_default();
        match stretches.last_mut() {
            Some(stretch) if stretch.value == value && tick <= stretch.last + gap => {
                stretch.last = tick
            }
            _ => stretches.push(EqualValues { first: tick, last: tick, value }),
        }
    }

    /// Ends with an error, soon after `tick`. What comes in from then on is given at once.
    pub fn end_with_error(&mut self, tick: u64) {
        self.last = Some(tick);
    }

    fn settle_repetitions(&mut self, end: u64) {
        for ((repetition, name), stretches) in std::mem::take(&mut self.repeated) {
            let nexts = stretches.iter().skip(1).map(|next| next.first).chain([end]);
            for (EqualValues { first, last, value }, next) in stretches.iter().zip(nexts) {
                let (section, gap) = match repetition {
                    Repetition::Topic { .. } if first == last => ("publish", u64::MAX),
                    Repetition::Topic { gap } => ("topics", gap),
                    Repetition::Frame { gap } => ("transforms", gap),
                };
                // Of two in one tick, the later counts.
                if next > *first || next == end {
                    self.section(*first, section).insert(name.clone(), value.clone());
                }
                if next.saturating_sub(*last) > gap {
                    self.section(last + 1, section).insert(name.clone(), Value::Empty);
                }
            }
        }
    }

    /// Gathers all steps from `last` on in one, which waits for the error.
    fn settle_error(&mut self, last: u64) {
        let later = self.steps.split_off(&last).into_iter();
        for (_, step) in later.take_while(|(tick, _)| *tick <= last + super::STEADY_TICKS) {
            for (section, entries) in step.sections {
                self.section(last, section).extend(entries);
            }
        }
        self.put_alone(last, "within", 1.0.into());
        self.put_alone(last, "expect", map([("status", "ERROR".into())]));
    }

    /// The whole file, for a stretch that lasts until the tick `end`.
    pub fn write(mut self, head: &[(&str, Value)], end: u64) -> String {
        self.settle_repetitions(end);
        if let Some(last) = self.last {
            self.settle_error(last);
        }
        let mut text = format!("# {}\nversion: 1\n", clipped(&self.title, REMARK_COLUMNS));
        for (key, value) in head {
            _ = writeln!(text, "{key}: {}", flow(value));
        }
        for (key, value) in self.steps.remove(&TOP).unwrap_or_default().keys() {
            _ = writeln!(text, "{key}: {}", flow(&value));
        }
        text += "steps:\n";
        for (tick, step) in self.steps {
            for remark in &step.remarks {
                _ = writeln!(text, "  # {}", clipped(remark, REMARK_COLUMNS));
            }
            let keys: Vec<_> = step.keys().collect();
            if !keys.is_empty() {
                _ = writeln!(text, "  - tick: {tick}");
            }
            for (key, value) in keys {
                _ = writeln!(text, "    {key}: {}", flow(&value));
            }
        }
        text
    }
}

impl ScriptStep {
    fn keys(self) -> impl Iterator<Item = (&'static str, Value)> {
        let sections = self.sections.into_iter().filter(|(_, entries)| !entries.is_empty());
        sections.map(|(key, entries)| (key, entries.into())).chain(self.alone)
    }
}

/// A value as YAML on one line.
fn flow(value: &Value) -> String {
    match value.shallow() {
        Peek::Float(number) if number.is_nan() => ".nan".to_owned(),
        Peek::Float(number) if number.is_infinite() => {
            if number < 0.0 { "-.inf" } else { ".inf" }.to_owned()
        }
        Peek::Text(text) => scalar(text),
        Peek::List { len } => {
            let kept = value.items().take(if len > MAX_KEPT_LIST { 1 } else { len });
            format!("[{}]", kept.map(|item| flow(&item)).collect::<Vec<_>>().join(", "))
        }
        Peek::Record => {
            let field =
                |(name, value): (&str, Value)| format!("{}: {}", scalar(name), flow(&value));
            format!("{{{}}}", value.fields().into_iter().map(field).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_json().to_string(),
    }
}

/// A plain word needs no quotes, unless YAML would take it for something else.
fn scalar(text: &str) -> String {
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let has_meaning =
        ["true", "false", "null", "nan", "inf", "infinity"].contains(&&*text.to_lowercase());
    if is_word && !has_meaning {
        text.to_owned()
    } else {
        serde_json::Value::from(text).to_string()
    }
}
