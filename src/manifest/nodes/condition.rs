//! A condition: an expression over cached data, with a latch and a debounce if it asks for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::latch::Latch;
use crate::base::{State, StateVisitor, Time};
use crate::manifest::bind::binder::Binder;
use crate::manifest::format::spec::{self, EntryKind};
use crate::tree::script::Script;
use crate::tree::{Blackboard, Condition, Context, NodeBuilder, NodeError, Slot};

pub(crate) struct ManifestCondition {
    when: Test,
    no_data: bool,
    /// Set at each answer that NaN or a missing element forced, for diagnostics to see and clear.
    is_blind: Arc<AtomicBool>,
    memory: Option<Box<ConditionMemory>>,
    /// That of the node whose twin this is, if that has a memory.
    original: Option<Arc<Latch>>,
}

/// An expression, and the entries that it cannot do without.
#[derive(Clone)]
struct Test {
    script: Script,
    inputs: Box<[Slot]>,
}

/// The state behind `until` and `debounce`, which follows the data on every tick.
struct ConditionMemory {
    until: Option<Test>,
    debounce: Duration,
    latch: Arc<Latch>,
    /// Whether the data has told in this run.
    has_had_data: bool,
    /// Since when the data has disagreed with `answer`.
    changing_since: Option<Time>,
}

pub(crate) fn build(binder: &mut Binder) -> Option<ManifestCondition> {
    let EntryKind::Condition(spec) = &binder.spec.job else { return None };
    let when = Test::bind(binder, &spec.when);
    let until = spec.until.as_ref().and_then(|until| Test::bind(binder, until));
    if spec.no_data.is_some() {
        binder.builder.handles_no_data();
    }
    let no_data = spec.no_data.unwrap_or(false);
    let memory = (until.is_some() || !spec.debounce.is_zero()).then(|| {
        binder.builder.observe_every_tick();
        let latch = binder.needs.latches.add(definition(binder.builder, spec));
        ConditionMemory::new(until, spec, latch)
    });
    let is_blind = binder.needs.blind.entry(binder.builder.type_id().to_owned()).or_default();
    let is_blind = Arc::clone(is_blind);
    let condition = ManifestCondition { when: when?, no_data, is_blind, memory, original: None };
    if binder.has_rules() {
        binder.needs.rules.add_condition(binder.builder.id, condition.twin());
    }
    Some(condition)
}

impl ConditionMemory {
    fn new(until: Option<Test>, spec: &spec::ConditionSpec, latch: Arc<Latch>) -> Box<Self> {
        latch.answer.store(spec.no_data == Some(true), Ordering::Relaxed);
        let debounce = spec.debounce;
        Box::new(Self { until, debounce, latch, has_had_data: false, changing_since: None })
    }

    fn answer(&self) -> bool {
        self.latch.answer.load(Ordering::Relaxed)
    }

    fn set_answer(&self, answer: bool) {
        self.latch.answer.store(answer, Ordering::Relaxed);
    }
}

impl ManifestCondition {
    /// One that only rules ask.
    pub fn without_node(when: Script, until: Option<Script>, spec: &spec::ConditionSpec) -> Self {
        let test = |script: Script| Test { inputs: script.needed_slots().into(), script };
        let has_memory = until.is_some() || !spec.debounce.is_zero();
        Self {
            when: test(when),
            no_data: spec.no_data.unwrap_or(false),
            is_blind: Arc::default(),
            memory: has_memory.then(|| ConditionMemory::new(until.map(test), spec, Arc::default())),
            original: None,
        }
    }

    /// One that always has the same truth, and no state of its own.
    pub fn twin(&self) -> Self {
        let latch = self.memory.as_ref().map(|memory| Arc::clone(&memory.latch));
        Self {
            when: self.when.clone(),
            no_data: self.no_data,
            is_blind: Arc::default(),
            memory: None,
            original: latch.or(self.original.clone()),
        }
    }

    #[inline(always)]
    pub fn truth(&self, blackboard: &Blackboard, now: Time) -> Result<bool, NodeError> {
        match &self.memory {
            Some(memory) => Ok(memory.answer()),
            None => Ok(self.when.decide(blackboard, now, &self.is_blind)?.unwrap_or(self.no_data)),
        }
    }

    /// As [`Self::truth`], and also for a twin.
    pub fn truth_for_rule(&self, blackboard: &Blackboard, now: Time) -> Result<bool, NodeError> {
        let answer = self.original.as_ref().map(|latch| latch.answer.load(Ordering::Relaxed));
        answer.map_or_else(|| self.truth(blackboard, now), Ok)
    }

    /// The entries that its truth depends on, beyond its memory.
    pub fn slots(&self) -> Vec<Slot> {
        let remembers = self.memory.is_some() || self.original.is_some();
        if remembers { Vec::new() } else { self.when.script.slots() }
    }

    /// The entries that [`Self::follow`] reads.
    pub fn followed_slots(&self) -> Vec<Slot> {
        let Some(memory) = &self.memory else { return Vec::new() };
        std::iter::once(&self.when)
            .chain(&memory.until)
            .flat_map(|test| test.script.slots())
            .collect()
    }

    /// Brings its memory up to date with the data. Returns when a debounce will end.
    pub fn follow(
        &mut self,
        blackboard: &Blackboard,
        now: Time,
    ) -> Result<Option<Time>, NodeError> {
        let Some(memory) = &mut self.memory else { return Ok(None) };
        if !memory.latch.has_looked.load(Ordering::Relaxed) {
            memory.latch.has_looked.store(true, Ordering::Relaxed);
            memory.set_answer(false);
            memory.has_had_data = false;
        }
        let Some(holds) = self.when.decide(blackboard, now, &self.is_blind)? else {
            // The latch outlasts a gap in the data.
            memory.set_answer(self.no_data);
            memory.changing_since = None;
            return Ok(None);
        };
        let truth = match &memory.until {
            Some(until) if !holds && memory.latch.is_set.load(Ordering::Relaxed) => {
                until.decide(blackboard, now, &self.is_blind)? != Some(true)
            }
            _ => holds,
        };
        // The first data is believed at once, except that it cannot cut a `no_data` success short.
        if truth && !memory.has_had_data {
            memory.set_answer(true);
        }
        memory.has_had_data = true;
        if truth != memory.answer() {
            let due = *memory.changing_since.get_or_insert(now) + memory.debounce;
            if now < due {
                return Ok(Some(due));
            }
        }
        memory.set_answer(truth);
        memory.changing_since = None;
        memory.latch.is_set.store(truth, Ordering::Relaxed);
        Ok(None)
    }
}

impl State for ManifestCondition {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Some(memory) = self.memory.as_deref_mut() else { return };
        let shared = |visitor: &mut StateVisitor, shared: &AtomicBool| {
            let mut flag = shared.load(Ordering::Relaxed);
            visitor.field(&mut flag);
            shared.store(flag, Ordering::Relaxed);
        };
        shared(visitor, &memory.latch.answer);
        shared(visitor, &memory.latch.has_looked);
        visitor.hashed_if(memory.until.is_some(), |visitor| shared(visitor, &memory.latch.is_set));
        visitor.hashed_if(!memory.debounce.is_zero(), |visitor| {
            visitor.field(&mut memory.has_had_data)
        });
        visitor.option(&mut memory.changing_since, Time::default, |visitor, since| {
            visitor.since(since, memory.debounce);
        });
    }
}

/// All that decides what a latch means: the entry's expressions, and the ports that the tree gives.
fn definition(builder: &NodeBuilder, spec: &spec::ConditionSpec) -> String {
    let expressions = std::iter::once(&spec.when).chain(&spec.until);
    let expressions = expressions.map(|node| node.text().unwrap_or_default());
    let words: Vec<String> = expressions.map(|text| text.split_whitespace().collect()).collect();
    let ports = builder.element.attributes().filter(|attribute| attribute.is_port());
    let mut ports: Vec<_> = ports.map(|port| (port.name(), port.value())).collect();
    ports.sort_unstable();
    format!("{} {words:?} {ports:?}", builder.type_id())
}

impl Test {
    fn bind(binder: &mut Binder, node: &crate::base::yaml::YamlNode) -> Option<Self> {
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
    fn decide(
        &self,
        blackboard: &Blackboard,
        now: Time,
        is_blind: &AtomicBool,
    ) -> Result<Option<bool>, NodeError> {
        match self.script.decide_quickly(blackboard) {
            Some(truth) => Ok(Some(truth)),
            None => self.decide_in_full(blackboard, now, is_blind),
        }
    }

    #[inline(never)]
    fn decide_in_full(
        &self,
        blackboard: &Blackboard,
        now: Time,
        is_blind: &AtomicBool,
    ) -> Result<Option<bool>, NodeError> {
        if self.missing_input(blackboard).is_some() {
            return Ok(None);
        }
        let truth = self.script.decide(blackboard, now)?;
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
        self.truth(context.blackboard(), context.now())
    }

    fn observe(&mut self, context: &Context) -> Result<(), NodeError> {
        if let Some(due) = self.follow(context.blackboard(), context.now())? {
            context.wake_at(due);
        }
        Ok(())
    }

    fn explain(&self, blackboard: &Blackboard, now: Time) -> Option<String> {
        let when = self.when.explain(blackboard, now);
        let holds = self.when.script.decide(blackboard, now).ok().flatten();
        Some(match (self.memory.as_deref(), holds) {
            (_, None) if self.when.missing_input(blackboard).is_none() => {
                format!("no data: {when}")
            }
            (Some(ConditionMemory { changing_since: Some(_), debounce, .. }), _) => {
                format!("{when}, but not yet for {} s", debounce.as_secs_f64())
            }
            (Some(memory @ ConditionMemory { until: Some(until), .. }), Some(false))
                if memory.answer() =>
            {
                format!("{when}, but it stays true until {}", until.script.text())
            }
            (Some(ConditionMemory { until: Some(until), .. }), Some(false))
                if matches!(until.script.decide(blackboard, now), Ok(Some(true))) =>
            {
                until.explain(blackboard, now)
            }
            _ => when,
        })
    }

    fn state(&mut self, _context: &Context, visitor: &mut StateVisitor) {
        self.visit(visitor);
    }
}
