//! Draws the conclusions from one exploration: which rules hold, and how the others are broken.
//!
//! The graph allows more than can happen. So a rule that it cannot break is proved, but a breach
//! counts only once the simulator has shown it.

use std::time::Instant;

use super::blame::blame;
use super::cycles::Traps;
use super::expansion::Expander;
use super::graph::Graph;
use super::machine::{SearchState, TickFault};
use super::queries::Query;
use super::retrace::{Retraced, retrace};
use super::schedule::{TimedHop, schedule};
use super::telling::Telling;
use super::timing::{Aim, Hop, Wait, Walk, WalkEnd, nanos};
use super::values::ValueSolver;
use super::{Counterexample, VerifyJob};
use crate::base::unknown::oracle;
use crate::base::{Diagnostic, Diagnostics, Source};
use crate::manifest::rules::Demand;
use crate::offline::{Scenario, Simulation};
use crate::run::ProgramFiles;

pub(super) enum Conclusion {
    /// The graph has no such run.
    Impossible,
    Shown(Box<Counterexample>),
    /// The graph has one, which the simulator could not be made to show.
    Suspected,
    OutOfTime,
}

pub(super) struct Inquiry<'i> {
    pub job: &'i VerifyJob,
    pub expander: &'i mut Expander,
    pub graph: &'i Graph,
    pub start: &'i SearchState,
    pub deadline: Instant,
    /// By edge, whether time allows it, once that is known.
    pub is_feasible: Option<Vec<bool>>,
}

/// A path that is to be shown.
struct Suspicion {
    path: Vec<Hop>,
    /// The wait that it outlasts.
    wait: Option<Wait>,
    /// Where the ticks begin that can go on for ever.
    cycle_start: Option<usize>,
}

impl Inquiry<'_> {
    fn walk(&self, aim: &Aim) -> WalkEnd {
        Walk { graph: self.graph, period: self.job.period(), deadline: self.deadline }.find(aim)
    }

    fn path(&self, aim: &Aim) -> Result<Vec<Hop>, Conclusion> {
        match self.walk(aim) {
            WalkEnd::Reached(path) => Ok(path),
            WalkEnd::Unreachable(_) => Err(Conclusion::Impossible),
            WalkEnd::OutOfTime => Err(Conclusion::OutOfTime),
        }
    }

    /// Whether the graph so far shows a breach of each of `rules` and each of `faults`, if there
    /// are any.
    pub fn shows_all(&mut self, rules: &[usize], faults: &[&TickFault]) -> bool {
        let is_shown =
            |conclusion| matches!(conclusion, Conclusion::Shown(example) if !example.is_scripted);
        rules.len() + faults.len() > 0
            && rules.iter().all(|rule| self.graph.allows_anywhere(Query::Offends.number(*rule)))
            && rules.iter().all(|rule| is_shown(self.about_rule(*rule)))
            && faults.iter().all(|fault| is_shown(self.about_fault(fault)))
    }

    pub fn about_rule(&mut self, number: usize) -> Conclusion {
        let suspicion = match self.suspicion(number) {
            Ok(suspicion) => suspicion,
            Err(conclusion) => return conclusion,
        };
        self.show(&suspicion, |inquiry, simulation, trace| {
            let machine = &inquiry.expander.machine;
            let rule = &machine.rules.all[number];
            let mut breaches = simulation.breaches().iter();
            let breach = breaches.find(|breach| breach.rule == rule.name && breach.is_judged)?;
            Some(blame(machine, rule, trace.ticks.last()?, breach.to_string()))
        })
    }

    pub fn about_fault(&mut self, fault: &TickFault) -> Conclusion {
        let graph = self.graph;
        let is_it =
            |edge| graph.label(edge).fault.as_ref().is_some_and(|other| other.node == fault.node);
        let path = match self.path(&Aim::Edge(&is_it, None)) {
            Ok(path) => path,
            Err(conclusion) => return conclusion,
        };
        let suspicion = Suspicion { path, wait: None, cycle_start: None };
        self.show(&suspicion, |_, simulation, _| simulation.error().cloned())
    }

    fn suspicion(&mut self, rule: usize) -> Result<Suspicion, Conclusion> {
        let graph = self.graph;
        let offends = Query::Offends.number(rule);
        if !graph.allows_anywhere(offends) {
            return Err(Conclusion::Impossible);
        }
        let Demand::Response { within, .. } = self.expander.machine.rules.all[rule].demand else {
            let path =
                self.path(&Aim::Edge(&|edge| graph.label(edge).allows(offends), Some(offends)))?;
            return Ok(Suspicion { path, wait: None, cycle_start: None });
        };
        let wait = Wait { begins: offends, goes_on: Query::Waits.number(rule), within };
        if within.is_some() {
            let path = self.path(&Aim::Overdue(wait, &|_| false))?;
            return Ok(Suspicion { path, wait: Some(wait), cycle_start: None });
        }
        if self.is_feasible.is_none() {
            let WalkEnd::Unreachable(is_feasible) = self.walk(&Aim::Edge(&|_| false, None)) else {
                return Err(Conclusion::OutOfTime);
            };
            self.is_feasible = Some(is_feasible);
        }
        let is_feasible = self.is_feasible.as_deref().unwrap_or_default();
        let traps =
            Traps::of(graph, |edge| is_feasible[edge] && graph.label(edge).allows(wait.goes_on));
        let mut path = self.path(&Aim::Overdue(wait, &|state| traps.has(state)))?;
        let cycle = path.last().and_then(|last| traps.cycle(graph.target(last.edge)));
        let cycle_start = cycle.as_ref().map(|_| path.len());
        let query = Some(wait.goes_on);
        path.extend(cycle.into_iter().flatten().map(|(from, edge)| Hop {
            from,
            edge,
            query,
            idle_query: query,
        }));
        Ok(Suspicion { path, wait: None, cycle_start })
    }

    fn timed(&self, Suspicion { path, wait, .. }: &Suspicion) -> Option<Vec<TimedHop>> {
        let is_cut_short = path.last().is_some_and(|last| {
            self.graph.label(last.edge).fault.is_some() && last.query.is_some()
        });
        let overdue = wait.filter(|_| !is_cut_short).and_then(|wait| {
            Some((path.iter().position(|hop| hop.query == Some(wait.begins))?, wait.within?))
        });
        schedule(self.graph, path, self.job.period(), overdue)
    }

    /// `confirm` gives what to report, if a simulation has shown what was suspected.
    fn show(
        &mut self,
        suspicion: &Suspicion,
        confirm: impl Fn(&Self, &Simulation, &Retraced) -> Option<Diagnostic>,
    ) -> Conclusion {
        let Some(timed) = self.timed(suspicion) else { return Conclusion::Suspected };
        let Some(trace) = retrace(self.expander, self.graph, self.start, &timed, self.deadline)
        else {
            return if Instant::now() > self.deadline {
                Conclusion::OutOfTime
            } else {
                Conclusion::Suspected
            };
        };
        let machine = &self.expander.machine;
        let values = ValueSolver::find(&trace, &machine.plan);
        let repeats_from =
            suspicion.cycle_start.and_then(|start| timed.iter().position(|hop| hop.place == start));
        for is_scripted in [false, true] {
            let telling = Telling::new(&trace, &values, machine, is_scripted);
            let mut scenario =
                format!("halt_timeout: {:?}\n", self.job.settings.halt_timeout.as_secs_f64());
            let mut story = telling.story();
            if let Some(first) = repeats_from {
                scenario += &format!("repeats_from: {}\n", first + 1);
                story.push(format!("from tick {} on, this can repeat for ever", first + 1));
            }
            scenario += &telling.scenario(nanos(self.job.period()));
            let diagnostic =
                self.simulate(&scenario).and_then(|simulation| confirm(self, &simulation, &trace));
            if let Some(diagnostic) = diagnostic {
                return Conclusion::Shown(Box::new(Counterexample {
                    diagnostic,
                    story,
                    scenario,
                    is_scripted,
                }));
            }
        }
        Conclusion::Suspected
    }

    fn simulate(&self, scenario: &str) -> Option<Simulation> {
        let job = self.job;
        let mut found = Diagnostics::default();
        let scenario =
            Scenario::read(&Source::from_text("counterexample", scenario).ok()?, &mut found)?;
        let files = ProgramFiles {
            manifest: job.manifest.clone(),
            registry: job.registry.clone(),
            options: job.options.clone(),
            main: Some(job.source.clone()),
        };
        let simulation = oracle::apart(|| Simulation::load(files, scenario, &mut found));
        let mut simulation = simulation.filter(|_| !found.has_errors())?;
        oracle::apart(|| while simulation.tick() {});
        Some(simulation)
    }
}
