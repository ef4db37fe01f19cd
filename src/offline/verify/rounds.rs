//! Searches with one approach after the other, until nothing is left that is only suspected.

use std::time::{Duration, Instant};

use super::expansion::Expander;
use super::graph::Graph;
use super::inquiry::{Conclusion, Inquiry};
use super::machine::{Machine, SearchState, TickFault};
use super::queries::Query;
use super::search::{Exploration, Search};
use super::world::Approach;
use super::{
    Finding, FindingKind, Limit, RuleReport, RuleVerdict, SearchProgress, Verification, VerifyJob,
    proposals, storms,
};
use crate::base::unknown::oracle::Doubt;
use crate::base::unknown::{Supplier, Term};
use crate::base::{Diagnostic, Diagnostics, Span, StateError};
use crate::manifest::rules::{AtomKind, Demand, Rule};
use crate::tree::{NodeId, NodeInfo};

/// The time for conclusions, after a search has used up its own, as a share of that.
const GRACE: f64 = 0.25;
const LEAST_GRACE: Duration = Duration::from_secs(2);

/// One search, with the machine that has made it.
struct Round {
    expander: Expander,
    start: SearchState,
    exploration: Exploration,
}

struct Rounds<'r> {
    job: &'r VerifyJob,
    progress: &'r mut dyn FnMut(SearchProgress),
    deadline: Instant,
    /// The entries whose counts have to be followed.
    exact: Vec<u32>,
    report: Verification,
    /// The errors that the first graph has, each with what is known of it.
    faults: Vec<(TickFault, Span, Conclusion)>,
}

impl VerifyJob {
    /// Gives `None` if the tree cannot be loaded. `found` gets the diagnostics of its load.
    pub fn run(
        &self,
        found: &mut Diagnostics,
        progress: &mut dyn FnMut(SearchProgress),
    ) -> Option<Verification> {
        let deadline = Instant::now() + self.time_limit;
        let machine = Machine::load(self, Approach::Coarse, &[], found)?;
        let open = |rule: &Rule| RuleReport {
            name: rule.name.clone(),
            verdict: RuleVerdict::Bounded(String::new()),
            caveat: None,
        };
        let mut report = Verification {
            rules: machine.rules.all.iter().map(open).collect(),
            ..Verification::default()
        };
        if report.rules.is_empty() {
            report.proposals = proposals::proposals(machine.tree(), &machine.plan);
        }
        let mut rounds =
            Rounds { job: self, progress, deadline, exact: Vec::new(), report, faults: Vec::new() };
        if let Err(error) = rounds.make_all(machine) {
            for rule in &mut rounds.report.rules {
                rule.verdict = RuleVerdict::Bounded(error.to_string());
            }
            rounds.report.shortfall = Some(error.to_string());
        }
        Some(rounds.report)
    }
}

fn is_open(verdict: &RuleVerdict) -> bool {
    match verdict {
        RuleVerdict::Proved => false,
        RuleVerdict::Broken(example) => example.is_scripted,
        RuleVerdict::Bounded(_) => true,
    }
}

fn start_of(machine: &mut Machine) -> Result<SearchState, StateError> {
    machine.fingerprint().and_then(|_| machine.snapshot())
}

impl Rounds<'_> {
    fn make_all(&mut self, machine: Machine) -> Result<(), StateError> {
        let mut loaded = Some(machine);
        let has_actions = loaded
            .iter()
            .flat_map(|machine| &machine.plan.nodes)
            .any(|node| node.request.is_some());
        for approach in [Approach::Coarse, Approach::Fine, Approach::Plain] {
            let mut round = self.explore(approach, loaded.take())?;
            let is_suspicious = self.conclude(&mut round);
            if !is_suspicious || Instant::now() > self.deadline {
                break;
            }
        }
        self.report_faults();
        if has_actions {
            let mut machine = self.load(Approach::Steady)?;
            let start = start_of(&mut machine)?;
            let storms = storms::find(&mut machine, &start, Instant::now() + LEAST_GRACE)?;
            let finding =
                |diagnostic| Finding { kind: FindingKind::Storm, diagnostic, counterexample: None };
            self.report.findings.extend(storms.into_iter().map(finding));
        }
        Ok(())
    }

    /// The files have loaded once, so they fail only if they have changed since.
    fn load(&self, approach: Approach) -> Result<Machine, StateError> {
        Machine::load(self.job, approach, &self.exact, &mut Diagnostics::default())
            .ok_or(StateError::Foreign)
    }

    /// A search begins again whenever it needs a count that it has not followed.
    fn explore(
        &mut self,
        approach: Approach,
        mut loaded: Option<Machine>,
    ) -> Result<Round, StateError> {
        loop {
            let mut expander =
                Expander::new(loaded.take().map_or_else(|| self.load(approach), Ok)?);
            let start = start_of(&mut expander.machine)?;
            let now = Instant::now();
            // The plain approach comes last, and is the best at showing a breach.
            let deadline = match approach {
                Approach::Fine => now + self.deadline.saturating_duration_since(now) / 2,
                _ => self.deadline,
            };
            let (job, exact) = (self.job, &self.exact);
            let search = Search { job, approach, exact, deadline, numbers: Default::default() };
            let first = expander.machine.snapshot()?;
            let rules = self.report.rules.iter().enumerate();
            let open: Vec<_> = rules
                .filter(|(_, rule)| is_open(&rule.verdict))
                .map(|(number, _)| number)
                .collect();
            let faults = self.faults.iter().filter(|(.., known)| known.is_suspicious());
            let faults: Vec<_> = faults.map(|(fault, ..)| fault).collect();
            let mut is_enough = |graph: &Graph, expander: &mut Expander| {
                let start = &start;
                let mut inquiry =
                    Inquiry { job, expander, graph, start, deadline, is_feasible: None };
                inquiry.shows_all(&open, &faults)
            };
            let exploration =
                search.explore(&mut expander, first, self.progress, &mut is_enough)?;
            if exploration.remarks.needed_counts.is_empty() {
                return Ok(Round { expander, start, exploration });
            }
            self.exact.extend(exploration.remarks.needed_counts);
        }
    }

    /// Updates the report, and tells whether something is only suspected.
    fn conclude(&mut self, round: &mut Round) -> bool {
        let approach = round.expander.machine.approach;
        let shortfall = self.shortfall(round);
        let can_prove = shortfall.is_none() && !approach.is_plain();
        let graph = &round.exploration.graph;
        if approach == Approach::Coarse {
            self.report.states = graph.states() - 1;
            self.report.shortfall.clone_from(&shortfall);
            for fault in graph.labels.iter().filter_map(|label| label.fault.as_ref()) {
                if self.faults.iter().all(|(known, ..)| known.node != fault.node) {
                    let span = round.expander.machine.tree().node(fault.node).span();
                    self.faults.push((fault.clone(), span, Conclusion::Suspected));
                }
            }
            if can_prove {
                self.report.findings.extend(never_run(round));
            }
        }
        let grace = self.job.time_limit.mul_f64(GRACE).max(LEAST_GRACE);
        let mut inquiry = Inquiry {
            job: self.job,
            expander: &mut round.expander,
            graph,
            start: &round.start,
            deadline: self.deadline + grace,
            is_feasible: None,
        };
        let mut is_suspicious = false;
        for (number, rule) in
            self.report.rules.iter_mut().enumerate().filter(|(_, rule)| is_open(&rule.verdict))
        {
            let conclusion = inquiry.about_rule(number);
            is_suspicious |= conclusion.is_suspicious();
            let error = round.exploration.remarks.rule_errors.get(&number);
            let is_first = approach == Approach::Coarse;
            rule.verdict = match (conclusion, error) {
                (Conclusion::Shown(example), _) if is_first || !example.is_scripted => {
                    RuleVerdict::Broken(example)
                }
                (Conclusion::Impossible, None) if can_prove => {
                    rule.caveat = caveat(&inquiry, number);
                    RuleVerdict::Proved
                }
                _ if !is_first => continue,
                (_, Some(error)) => {
                    RuleVerdict::Bounded(format!("it cannot always be judged: {error}"))
                }
                (Conclusion::Impossible, _) => {
                    RuleVerdict::Bounded(shortfall.clone().unwrap_or_default())
                }
                (Conclusion::OutOfTime, _) => RuleVerdict::Bounded(self.job.describe(Limit::Time)),
                _ => RuleVerdict::Bounded(
                    "the search has found a breach that no scenario could be made to show".into(),
                ),
            };
        }
        for (fault, _, known) in self.faults.iter_mut().filter(|(.., known)| known.is_suspicious())
        {
            match inquiry.about_fault(fault) {
                Conclusion::Impossible if can_prove => *known = Conclusion::Impossible,
                shown @ Conclusion::Shown(_) => *known = shown,
                _ => {}
            }
            is_suspicious |= known.is_suspicious();
        }
        is_suspicious
    }

    fn shortfall(&self, round: &Round) -> Option<String> {
        let machine = &round.expander.machine;
        let obstacle = machine.obstacle(self.job);
        let doubt =
            round.exploration.remarks.doubt.as_ref().map(|doubt| describe_doubt(doubt, machine));
        obstacle.or(round.exploration.limit.map(|limit| self.job.describe(limit))).or(doubt)
    }

    fn report_faults(&mut self) {
        // If the error is the search's own, it has hidden what a real run does from there on.
        let is_open =
            |known: &Conclusion| matches!(known, Conclusion::Suspected | Conclusion::OutOfTime);
        if self.faults.iter().any(|(.., known)| is_open(known)) {
            for rule in &mut self.report.rules {
                if matches!(rule.verdict, RuleVerdict::Proved) {
                    let why = "the search has ended a run in an error that no scenario shows";
                    rule.verdict = RuleVerdict::Bounded(why.into());
                    rule.caveat = None;
                }
            }
        }
        for (fault, span, conclusion) in std::mem::take(&mut self.faults) {
            self.report.findings.push(match conclusion {
                Conclusion::Impossible => continue,
                Conclusion::Shown(example) => Finding {
                    kind: FindingKind::Error,
                    diagnostic: example.diagnostic.clone(),
                    counterexample: Some(example),
                },
                Conclusion::Suspected | Conclusion::OutOfTime => {
                    let warning =
                        Diagnostic::warning(format!("an error may be possible: {}", fault.message));
                    let diagnostic =
                        warning.at(&span).with_help("no scenario could be made to show it");
                    Finding { kind: FindingKind::PossibleError, diagnostic, counterexample: None }
                }
            });
        }
    }
}

impl Conclusion {
    fn is_suspicious(&self) -> bool {
        match self {
            Self::Suspected => true,
            Self::Shown(example) => example.is_scripted,
            Self::Impossible | Self::OutOfTime => false,
        }
    }
}

impl VerifyJob {
    fn describe(&self, limit: Limit) -> String {
        match limit {
            Limit::Time => {
                format!("the time limit of {} s was reached", self.time_limit.as_secs_f64())
            }
            Limit::Memory => {
                format!("the memory limit of {} MB was reached", self.memory_limit >> 20)
            }
            Limit::Choices => "one tick can go in too many ways".into(),
            Limit::AllBroken => "the search ended early, as every rule was broken".into(),
        }
    }
}

fn describe_doubt(doubt: &Doubt, machine: &Machine) -> String {
    let unknown = match doubt {
        Doubt::Look(unknown) => unknown,
        Doubt::Unannounced => return "a topic is read by a script that an entry holds".into(),
        Doubt::EndlessLoop => return "a loop over a list from outside can take no time".into(),
    };
    let Term::Part { origin, path, .. } = &unknown.term else {
        return "a computed value is needed exactly".into();
    };
    let node = |number: u32| machine.tree().node(NodeId(number)).name();
    let path: String = path.iter().map(ToString::to_string).collect();
    let what = match origin.supplier {
        Supplier::Input(input) => format!("`{}{path}`", machine.plan.inputs[input as usize].name),
        Supplier::Reply(number) => format!("`result{path}` of {}", node(number)),
        Supplier::Feedback(number) => format!("`feedback{path}` of {}", node(number)),
        Supplier::Client(served) => {
            format!("`goal{path}` of {}", machine.plan.served[served as usize].name)
        }
        _ => "a value that comes from outside".into(),
    };
    format!("a node needs {what} exactly, and only one value was tried")
}

fn caveat(inquiry: &Inquiry, number: usize) -> Option<String> {
    let rules = &inquiry.expander.machine.rules;
    let rule = &rules.all[number];
    let is_conditional = rule.assume.is_some() || matches!(rule.demand, Demand::Response { .. });
    if is_conditional && !inquiry.graph.allows_anywhere(Query::Applies.number(number)) {
        return Some("but only because it never applies".into());
    }
    let clauses = rule.formulas().flat_map(|formula| formula.logic.leaves());
    let atoms: Vec<_> =
        clauses.flat_map(|clause| &clause.atoms).map(|(atom, _)| &rules.atoms[*atom]).collect();
    let is_of_nodes = |kind| !matches!(kind, AtomKind::Condition | AtomKind::Now);
    if let Some(atom) = atoms.iter().find(|atom| is_of_nodes(atom.kind) && atom.nodes.is_empty()) {
        return Some(format!("but the tree has no {}", atom.name));
    }
    let halt_timeout = inquiry.job.settings.halt_timeout;
    let is_of_goals =
        atoms.iter().any(|atom| atom.kind == AtomKind::Live) && !halt_timeout.is_zero();
    is_of_goals.then(|| {
        format!("for servers that end a cancelled goal within {} s", halt_timeout.as_secs_f64())
    })
}

/// The topmost nodes that no run has reached.
fn never_run(round: &Round) -> Vec<Finding> {
    let tree = round.expander.machine.tree();
    let mut is_reached = round.exploration.remarks.has_answered.clone();
    for node in tree.nodes().rev() {
        if let Some(parent) = node.parent() {
            is_reached[parent.index()] |= is_reached[node.id().index()];
        }
    }
    let is_top = |node: &NodeInfo| {
        !is_reached[node.id().index()]
            && node.parent().is_some_and(|parent| is_reached[parent.index()])
    };
    let finding = |node: NodeInfo| {
        let within =
            node.subtree().map(|call| format!(" in this call of `{}`", tree.node(call).type_id()));
        let message = format!("`{}` can never run{}", node.name(), within.unwrap_or_default());
        Finding {
            kind: FindingKind::NeverRuns,
            diagnostic: Diagnostic::warning(message).at(&node.span()),
            counterexample: None,
        }
    };
    tree.nodes().filter(is_top).map(finding).collect()
}
