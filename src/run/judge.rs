//! Judges the rules at the end of every tick, and keeps the waits of `whenever`.

use std::sync::Arc;

use super::{Effect, Now};
use crate::base::{Diagnostic, Span, State, StateVisitor, Time, Value};
use crate::goals::GoalId;
use crate::goals::requests::{Requests, Ticket};
use crate::manifest::rules::{Atom, Demand, Rule, Rules, TickFacts};
use crate::tree::{LogLevel, LogLine, NodeError, NodeId, Tree};

/// A rule that has held until this tick is broken.
#[derive(Clone, Debug)]
pub(crate) struct Breach {
    pub rule: Arc<str>,
    pub span: Span,
    pub how: String,
    /// If not, an error has kept its expression from being worked out.
    pub is_judged: bool,
}

impl std::fmt::Display for Breach {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the rule `{}` is broken: {}", self.rule, self.how)
    }
}

impl Breach {
    pub fn of(rule: &Rule, how: String) -> Self {
        Self { rule: Arc::clone(&rule.name), span: rule.span.clone(), how, is_judged: true }
    }

    pub fn to_log_line(&self) -> LogLine {
        LogLine { node: NodeId::ROOT, level: LogLevel::Error, text: self.to_string() }
    }

    pub fn at_tick(&self, tick: u64) -> Diagnostic {
        Diagnostic::error(format!("tick {tick}: {self}")).at(&self.span)
    }
}

#[derive(Default)]
pub(crate) struct Judge {
    /// In the order of the rules.
    standings: Vec<Standing>,
    /// The node of each goal that may yet run.
    senders: Vec<(GoalId, usize)>,
    /// The first breach of each rule that has had one.
    pub breaches: Vec<Breach>,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    /// Since when the rule has waited for its `then`.
    waits_since: Option<Time>,
    is_broken: bool,
}

/// How a rule is broken.
enum Offence {
    Plain,
    Late,
    /// An error has ended the run during a wait.
    CutShort,
    Unjudged(NodeError),
}

struct RunFacts<'a> {
    requests: &'a Requests,
    senders: &'a [(GoalId, usize)],
    now: Now,
}

impl TickFacts for RunFacts<'_> {
    fn has_answered(&self, _: usize, atom: &Atom, tree: &Tree) -> bool {
        let mut answers = tree.answers().iter();
        answers.any(|(node, status)| Some(*status) == atom.answer() && atom.nodes.contains(node))
    }

    fn is_live(&self, node: NodeId) -> bool {
        self.requests.ledger.live().any(|(goal, _)| self.senders.contains(&(goal, node.index())))
    }

    fn now(&self) -> Time {
        self.now.tree
    }

    fn clock(&self) -> Value {
        (self.now.ros.unwrap_or(0) as f64 / 1e9).into()
    }
}

impl Judge {
    /// Reports each rule that this tick is the first to break, since it last held.
    pub(super) fn after_tick(
        &mut self,
        rules: &mut Rules,
        tree: &mut Tree,
        requests: &Requests,
        now: Now,
        is_last: bool,
        effects: &mut Vec<Effect>,
    ) {
        self.standings.resize(rules.all.len(), Standing::default());
        self.note_senders(requests);
        let facts = RunFacts { requests, senders: &self.senders, now };
        let observed = rules.observe(tree, &facts);
        for (rule, standing) in rules.all.iter().zip(&mut self.standings) {
            let judged = observed.clone().and_then(|()| standing.update(rule, rules, tree, &facts));
            let offence = match judged {
                Ok(None) if is_last && standing.waits_since.is_some() => Some(Offence::CutShort),
                Ok(offence) => offence,
                Err(error) => Some(Offence::Unjudged(error)),
            };
            let was_broken = std::mem::replace(&mut standing.is_broken, offence.is_some());
            if let Some(offence) = offence.filter(|_| !was_broken) {
                let is_judged = !matches!(offence, Offence::Unjudged(_));
                let breach = Breach { is_judged, ..Breach::of(rule, offence.describe(rule)) };
                if self.breaches.iter().all(|earlier| earlier.rule != breach.rule) {
                    self.breaches.push(breach.clone());
                }
                effects.push(Effect::Breach(breach));
            }
        }
        tree.clear_answers();
    }

    /// The time without ticks before a run is no part of any wait.
    pub(super) fn begin_run(&mut self) {
        self.standings.clear();
    }

    /// Since when the rule of this number has waited for its `then`.
    pub fn waits_since(&self, rule: usize) -> Option<Time> {
        self.standings.get(rule)?.waits_since
    }

    fn note_senders(&mut self, requests: &Requests) {
        self.senders.retain(|(goal, _)| {
            requests.is_pending(Ticket::Goal(*goal))
                || requests.ledger.live().any(|(live, _)| live == *goal)
        });
        for sender in requests.pending_goals() {
            if !self.senders.contains(&sender) {
                self.senders.push(sender);
            }
        }
    }
}

impl Standing {
    fn update(
        &mut self,
        rule: &Rule,
        rules: &Rules,
        tree: &mut Tree,
        facts: &RunFacts,
    ) -> Result<Option<Offence>, NodeError> {
        let mut is =
            |formula, truth| rules.truth(formula, tree, facts).map(|found| found == Some(truth));
        let applies = rule.assume.as_ref().map_or(Ok(true), |assume| is(assume, true))?;
        let (whenever, then, within) = match &rule.demand {
            Demand::Never(never) => {
                return Ok((applies && is(never, true)?).then_some(Offence::Plain));
            }
            Demand::Always(always) => {
                return Ok((applies && is(always, false)?).then_some(Offence::Plain));
            }
            Demand::Response { whenever, then, within } => (whenever, then, *within),
        };
        let now = facts.now();
        let is_late =
            self.waits_since.zip(within).is_some_and(|(since, limit)| now > since + limit);
        let is_owed = rule.follows_event && self.waits_since.is_some();
        let waits = applies && (is_owed || is(whenever, true)?) && !is(then, true)?;
        self.waits_since = waits.then(|| self.waits_since.unwrap_or(now).min(now));
        Ok(is_late.then_some(Offence::Late))
    }
}

impl Offence {
    fn describe(&self, rule: &Rule) -> String {
        match (self, &rule.demand) {
            (Self::Unjudged(error), _) => format!("it cannot be judged: {error}"),
            (_, Demand::Never(never)) => format!("`{}` holds", never.text),
            (_, Demand::Always(always)) => format!("`{}` does not hold", always.text),
            (Self::Late, Demand::Response { whenever, then, within }) => format!(
                "`{}` has not followed `{}` within {} s",
                then.text,
                whenever.text,
                within.unwrap_or_default().as_secs_f64()
            ),
            (_, Demand::Response { whenever, then, .. }) => format!(
                "an error has ended the run before `{}` followed `{}`",
                then.text, whenever.text
            ),
        }
    }
}

/// The breaches so far are a report, and make no difference to later ones.
impl State for Judge {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.list(&mut self.standings, Standing::default, |visitor, standing| {
            visitor.option(&mut standing.waits_since, Time::default, |visitor, since| {
                visitor.field(&mut since.0);
            });
            visitor.field(&mut standing.is_broken);
        });
        visitor.list(&mut self.senders, Default::default, |visitor, (goal, node)| {
            visitor.field(goal);
            visitor.field(node);
        });
    }
}
