//! A condition: an expression over cached data, with a latch and a debounce if it asks for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::latch::Latch;
use crate::base::{StateVisitor, Time};
use crate::manifest::bind::binder::Binder;
use crate::manifest::format::spec::{self, Job};
use crate::tree::script::Script;
use crate::tree::{Blackboard, Condition, Context, NodeBuilder, NodeError, Slot};

pub(crate) struct ManifestCondition {
    when: Test,
    no_data: bool,
    /// Set at each answer that NaN or a missing element forced, for diagnostics to see and clear.
    is_blind: Arc<AtomicBool>,
    memory: Option<Box<Memory>>,
}

/// An expression, and the entries that it cannot do without.
struct Test {
    script: Script,
    inputs: Box<[Slot]>,
}

/// The state behind `until` and `debounce`, which follows the data on every tick.
struct Memory {
    until: Option<Test>,
    debounce: Duration,
    answer: bool,
    latch: Arc<Latch>,
    /// Whether the data has told in this run.
    has_had_data: bool,
    /// Since when the data has disagreed with `answer`.
    changing_since: Option<Time>,
}

pub(crate) fn build(binder: &mut Binder) -> Option<ManifestCondition> {
    let Job::Condition(spec) = &binder.spec.job else { return None };
    let when = Test::bind(binder, &spec.when);
    let until = spec.until.as_ref().and_then(|until| Test::bind(binder, until));
    if spec.no_data.is_some() {
        binder.builder.handles_no_data();
    }
    let (no_data, debounce) = (spec.no_data.unwrap_or(false), spec.debounce);
    let memory = (until.is_some() || !debounce.is_zero()).then(|| {
        binder.builder.observe_every_tick();
        let latch = binder.needs.latches.add(definition(binder.builder, spec));
        Box::new(Memory {
            until,
            debounce,
            answer: no_data,
            latch,
            has_had_data: false,
            changing_since: None,
        })
    });
    let is_blind = binder.needs.blind.entry(binder.builder.type_id().to_owned()).or_default();
    Some(ManifestCondition { when: when?, no_data, is_blind: Arc::clone(is_blind), memory })
}

/// All that decides what a latch means: the entry's expressions, and the ports that the tree gives.
fn definition(builder: &NodeBuilder, spec: &spec::Condition) -> String {
    let expressions = std::iter::once(&spec.when).chain(&spec.until);
    let expressions = expressions.map(|node| node.text().unwrap_or_default());
    let words: Vec<String> = expressions.map(|text| text.split_whitespace().collect()).collect();
    let ports = builder.element.attributes().filter(|attribute| attribute.is_port());
    let mut ports: Vec<_> = ports.map(|port| (port.name(), port.value())).collect();
    ports.sort_unstable();
    format!("{} {words:?} {ports:?}", builder.type_id())
}

impl Test {
    fn bind(binder: &mut Binder, node: &crate::base::yaml::Node) -> Option<Self> {
        let script = binder.test(node);
        let mut inputs: Vec<_> = binder.reads.drain(..).map(|key| key.slot).collect();
        inputs.dedup();
        Some(Self { script: script?, inputs: inputs.into() })
    }

    #[inline]
    fn missing_input(&self, blackboard: &Blackboard) -> Option<Slot> {
        self.inputs.iter().copied().find(|&slot| blackboard.value(slot).is_empty())
    }

    /// Whether it holds, if the data tells. `is_blind` is set if there is data, but none of use.
    #[inline(always)]
    fn decide(&self, context: &Context, is_blind: &AtomicBool) -> Result<Option<bool>, NodeError> {
        match self.script.decide_quickly(context.blackboard()) {
            Some(truth) => Ok(Some(truth)),
            None => self.decide_in_full(context, is_blind),
        }
    }

    #[inline(never)]
    fn decide_in_full(
        &self,
        context: &Context,
        is_blind: &AtomicBool,
    ) -> Result<Option<bool>, NodeError> {
        if self.missing_input(context.blackboard()).is_some() {
            return Ok(None);
        }
        let truth = self.script.decide(context.blackboard(), context.now())?;
        if truth.is_none() {
            is_blind.store(true, Ordering::Relaxed);
        }
        Ok(truth)
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> String {
        let Some(slot) = self.missing_input(blackboard) else {
            return self.script.explain(blackboard, now);
        };
        let key = blackboard.key(slot);
        match blackboard.stamp(slot).filter(|_| blackboard.is_topic(slot)) {
            Some(stamp) => format!("no data: {key} is stale, {:.2} s old", now.secs_since(stamp)),
            None => format!("no data: {key} has no value"),
        }
    }
}

impl Condition for ManifestCondition {
    #[inline(always)]
    fn check(&mut self, context: &Context) -> Result<bool, NodeError> {
        match &self.memory {
            Some(memory) => Ok(memory.answer),
            None => Ok(self.when.decide(context, &self.is_blind)?.unwrap_or(self.no_data)),
        }
    }

    fn observe(&mut self, context: &Context) -> Result<(), NodeError> {
        let Some(memory) = &mut self.memory else { return Ok(()) };
        if !memory.latch.has_looked.load(Ordering::Relaxed) {
            memory.latch.has_looked.store(true, Ordering::Relaxed);
            memory.answer = false;
            memory.has_had_data = false;
        }
        let Some(holds) = self.when.decide(context, &self.is_blind)? else {
            // The latch outlasts a gap in the data.
            memory.answer = self.no_data;
            memory.changing_since = None;
            return Ok(());
        };
        let truth = match &memory.until {
            Some(until) if !holds && memory.latch.is_set.load(Ordering::Relaxed) => {
                until.decide(context, &self.is_blind)? != Some(true)
            }
            _ => holds,
        };
        // The first data is believed at once, except that it cannot cut a `no_data` success short.
        memory.answer |= truth && !memory.has_had_data;
        memory.has_had_data = true;
        if truth != memory.answer {
            let due = *memory.changing_since.get_or_insert(context.now()) + memory.debounce;
            if context.now() < due {
                context.wake_at(due);
                return Ok(());
            }
        }
        memory.answer = truth;
        memory.changing_since = None;
        memory.latch.is_set.store(truth, Ordering::Relaxed);
        Ok(())
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        let when = self.when.explain(blackboard, now);
        let holds = self.when.script.decide(blackboard, now).ok().flatten();
        Some(match (self.memory.as_deref(), holds) {
            (_, None) if self.when.missing_input(blackboard).is_none() => {
                format!("no data: {when}")
            }
            (Some(Memory { changing_since: Some(_), debounce, .. }), _) => {
                format!("{when}, but not yet for {} s", debounce.as_secs_f64())
            }
            (Some(Memory { until: Some(until), answer: true, .. }), Some(false)) => {
                format!("{when}, but it stays true until {}", until.script.text())
            }
            (Some(Memory { until: Some(until), .. }), Some(false))
                if matches!(until.script.decide(blackboard, now), Ok(Some(true))) =>
            {
                until.explain(blackboard, now)
            }
            _ => when,
        })
    }

    fn state(&mut self, _context: &Context, visitor: &mut StateVisitor) {
        let Some(memory) = self.memory.as_deref_mut() else { return };
        visitor.field(&mut memory.answer);
        visitor.field(&mut memory.has_had_data);
        for shared in [&memory.latch.is_set, &memory.latch.has_looked] {
            let mut flag = shared.load(Ordering::Relaxed);
            visitor.field(&mut flag);
            shared.store(flag, Ordering::Relaxed);
        }
        visitor.option(&mut memory.changing_since, Time::default, |visitor, since| {
            visitor.since(since, memory.debounce);
        });
    }
}
