//! What a simulation does for the manifests' rules, which the runner judges.

use super::Simulation;
use crate::base::{Diagnostic, Time};
use crate::manifest::rules::{AtomKind, Demand};
use crate::run::Breach;
use crate::tree::{NodeId, Status};

#[derive(Default)]
pub(super) struct RuleLog {
    /// The first of each rule.
    breaches: Vec<Breach>,
    ticks: Vec<u64>,
    /// The time of the tick `repeats_from`, and the leaves that ran before it.
    repeat: Option<(Time, Vec<NodeId>)>,
}

impl RuleLog {
    pub fn note(&mut self, breach: Breach, tick: u64) {
        if self.breaches.iter().all(|earlier| earlier.rule != breach.rule) {
            self.breaches.push(breach);
            self.ticks.push(tick);
        }
    }
}

impl Simulation {
    pub fn breaches(&self) -> &[Breach] {
        &self.rule_log.breaches
    }

    /// What has ended the run.
    pub fn error(&self) -> Option<&Diagnostic> {
        self.error.as_ref()
    }

    pub fn has_rules(&self) -> bool {
        !self.program().wiring.rules.all.is_empty()
    }

    /// A scripted condition has its answer for the rules, whether or not the tick reaches it.
    pub(super) fn prepare_rules(&mut self) {
        if !self.has_rules() {
            return;
        }
        if self.scenario.repeats_from.as_ref().is_some_and(|(tick, _)| *tick == self.ticks) {
            self.rule_log.repeat = Some((self.now, self.tree().running_leaves().collect()));
        }
        let Some((tree, rules)) = self.runner.rules_mut() else { return };
        let stage = self.stage.lock();
        for atom in rules.atoms.iter_mut().filter(|atom| atom.kind == AtomKind::Condition) {
            let nodes = atom.nodes.iter().map(|node| tree.node(*node));
            let mut names =
                nodes.flat_map(|node| [node.name(), node.type_id()]).chain([&*atom.name]);
            atom.scripted = names
                .find_map(|name| stage.next_status(name))
                .map(|status| status == Status::Success);
        }
    }

    /// Adds the breaches to the faults of a run that has ended.
    pub(super) fn report_breaches(&mut self) {
        if self.faults.is_empty() {
            self.judge_endless_waits();
        }
        let RuleLog { breaches, ticks, .. } = &self.rule_log;
        self.faults.extend(breaches.iter().zip(ticks).map(|(breach, tick)| breach.at_tick(*tick)));
    }

    /// No run can show that something never comes, unless the scenario says that it goes on so.
    fn judge_endless_waits(&mut self) {
        let (Some((first, span)), Some((since, running))) =
            (&self.scenario.repeats_from, &self.rule_log.repeat)
        else {
            return;
        };
        if !self.tree().running_leaves().eq(running.iter().copied()) {
            let error = Diagnostic::error(
                "these ticks cannot repeat: other nodes run after them than before",
            );
            return self.faults.push(error.at(span));
        }
        let program = self.program();
        let mut endless = Vec::new();
        for (number, rule) in program.wiring.rules.all.iter().enumerate() {
            if let Demand::Response { whenever, then, within: None } = &rule.demand
                && program.judge.waits_since(number).is_some_and(|began| began <= *since)
            {
                let how = format!(
                    "`{}` never follows `{}`, as the ticks from {first} on repeat",
                    then.text, whenever.text
                );
                endless.push(Breach::of(rule, how));
            }
        }
        for breach in endless {
            self.rule_log.note(breach, self.ticks);
        }
    }
}
