//! Turns the rules into questions about the end of a tick, and those into terms over unknowns.
//!
//! A rule may read what the tick has not, and what it has read differs between the runs that end
//! in one leaf. So a rule is worked out with nothing known. That gives terms, any of which is enough.
//! A term is some literals, all of which have to hold, and a literal is some cubes, any of which
//! is enough. Whether a run to the leaf fits a term is for [`super::fitting`] to say.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::machine::Machine;
use crate::base::unknown::Supplier;
use crate::base::unknown::oracle::{self, Course, Knowledge};
use crate::manifest::rules::{Clause, Demand, Formula, Rule, Rules};
use crate::tree::script::Logic;

/// With more terms or cubes, a question counts as possible.
const MOST_TERMS: usize = 4096;

/// The questions that are asked for each rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Query {
    /// It breaks a `never` or an `always`, or begins a wait.
    Offends,
    /// A wait that has begun goes on.
    Waits,
    /// The rule has any say.
    Applies,
}

impl Query {
    pub const COUNT: usize = 3;
    const ALL: [Self; Self::COUNT] = [Self::Offends, Self::Waits, Self::Applies];

    pub fn number(self, rule: usize) -> usize {
        rule * Self::COUNT + self as usize
    }

    /// The formulas of `rule`, each with the truths that it may have. `None` is never asked.
    fn parts(self, rule: &Rule) -> Option<Vec<(&Formula, Truths)>> {
        let mut parts = match (self, &rule.demand) {
            (Self::Offends, Demand::Never(never)) => vec![(never, Truths::TRUE)],
            (Self::Offends, Demand::Always(always)) => vec![(always, Truths::FALSE)],
            (Self::Applies, Demand::Response { whenever, .. }) => vec![(whenever, Truths::TRUE)],
            (Self::Waits, Demand::Response { then, .. }) if rule.follows_event => {
                vec![(then, Truths::NOT_TRUE)]
            }
            (_, Demand::Response { whenever, then, .. }) => {
                vec![(then, Truths::NOT_TRUE), (whenever, Truths::TRUE)]
            }
            (Self::Applies, _) if rule.assume.is_some() => Vec::new(),
            _ => return None,
        };
        parts.extend(rule.assume.iter().map(|assume| (assume, Truths::TRUE)));
        Some(parts)
    }
}

/// One truth, and perhaps the unknown one as well.
#[derive(Clone, Copy)]
struct Truths {
    truth: bool,
    or_unknown: bool,
}

impl Truths {
    const TRUE: Self = Self { truth: true, or_unknown: false };
    const FALSE: Self = Self { truth: false, or_unknown: false };
    const NOT_TRUE: Self = Self { truth: false, or_unknown: true };
}

/// Things that all have to be so.
#[derive(Clone, Default)]
pub(super) struct Cube {
    pub known: Vec<Knowledge>,
    /// Whether the nodes of the atom of this number have answered.
    pub answers: Vec<(usize, bool)>,
}

pub(super) struct Literal {
    id: u64,
    pub cubes: Vec<Cube>,
}

#[derive(Clone, Default)]
pub(super) struct RuleTerm {
    /// The same for equal terms.
    pub id: u64,
    pub literals: Vec<Rc<Literal>>,
}

/// The terms of each question that has any, with its number.
pub(super) type Terms = Vec<(usize, RuleTerm)>;

type Outcomes = Rc<Vec<(Cube, Option<bool>)>>;

struct TermMaker<'m> {
    machine: &'m mut Machine,
    rules: &'m Rules,
    /// Those of the clauses that are one atom.
    of_atoms: FxHashMap<usize, Outcomes>,
    error: Option<String>,
}

/// The terms of all questions, at the end of the machine's last tick. `errors` gets, by rule, why
/// one could not be judged.
pub(super) fn terms(
    machine: &mut Machine,
    is_first_tick: bool,
    errors: &mut FxHashMap<usize, String>,
) -> Terms {
    let mut all = Terms::new();
    aside(machine, is_first_tick, |maker| {
        for (number, rule) in maker.rules.all.iter().enumerate() {
            for query in Query::ALL {
                let Some(parts) = query.parts(rule) else { continue };
                let terms =
                    maker.all(parts.into_iter().map(|(formula, truths)| (&formula.logic, truths)));
                all.extend(terms.into_iter().map(|term| (query.number(number), term)));
            }
            errors.extend(maker.error.take().map(|error| (number, error)));
        }
    });
    all
}

/// Has every rule read all that it can, so that the oracle's evidence has those fields.
pub(super) fn read_all(machine: &mut Machine) {
    aside(machine, false, |maker| {
        let formulas = maker.rules.all.iter().flat_map(Rule::formulas);
        for clause in formulas.flat_map(|formula| formula.logic.leaves()) {
            maker.of_clause(clause, Truths::TRUE);
        }
    });
}

/// Does `work` with nothing known, and leaves the machine's run as it was.
fn aside(machine: &mut Machine, is_first_tick: bool, work: impl FnOnce(&mut TermMaker)) {
    let rules = std::mem::take(&mut machine.rules);
    let was_first = std::mem::replace(&mut machine.world.lock().is_first_tick, is_first_tick);
    let course = oracle::with(|oracle| {
        oracle.is_for_rule = true;
        std::mem::take(&mut oracle.course)
    });
    work(&mut TermMaker { machine, rules: &rules, of_atoms: FxHashMap::default(), error: None });
    oracle::with(|oracle| {
        oracle.is_for_rule = false;
        oracle.course = course;
    });
    machine.with_blackboard(|world, blackboard| {
        world.park(blackboard);
        world.is_first_tick = was_first;
    });
    machine.rules = rules;
}

impl TermMaker<'_> {
    fn terms(&mut self, logic: &Logic<Clause>, truths: Truths) -> Vec<RuleTerm> {
        let (parts, needs_all) = match logic {
            Logic::Leaf(clause) => return self.of_clause(clause, truths),
            Logic::Not(part) => return self.terms(part, Truths { truth: !truths.truth, ..truths }),
            Logic::All(parts) => (parts, truths.truth),
            Logic::Any(parts) => (parts, !truths.truth),
        };
        if needs_all {
            return self.all(parts.iter().map(|part| (part, truths)));
        }
        let mut terms = Vec::new();
        for part in parts {
            terms.extend(self.terms(part, truths));
            if terms.last().is_some_and(|term| term.literals.is_empty()) {
                return vec![RuleTerm::default()];
            }
        }
        terms
    }

    fn all<'l>(
        &mut self,
        parts: impl Iterator<Item = (&'l Logic<Clause>, Truths)>,
    ) -> Vec<RuleTerm> {
        let mut product = vec![RuleTerm::default()];
        for (part, truths) in parts {
            let more = self.terms(part, truths);
            match &more[..] {
                [] => return more,
                [only] => product.iter_mut().for_each(|term| term.add(only)),
                // To leave a demand out can only allow more.
                _ if product.len() * more.len() > MOST_TERMS => {}
                _ => {
                    let pairs =
                        product.iter().flat_map(|term| more.iter().map(move |other| (term, other)));
                    product = pairs.map(|(term, other)| term.clone().with(other)).collect();
                }
            }
        }
        product
    }

    fn of_clause(&mut self, clause: &Clause, truths: Truths) -> Vec<RuleTerm> {
        let outcomes = match clause.sole_atom() {
            Some(atom) if self.of_atoms.contains_key(&atom) => Rc::clone(&self.of_atoms[&atom]),
            atom => {
                let outcomes = self.outcomes(clause);
                self.of_atoms.extend(atom.map(|atom| (atom, Rc::clone(&outcomes))));
                outcomes
            }
        };
        let suits =
            |truth: Option<bool>| truth.map_or(truths.or_unknown, |truth| truth == truths.truth);
        let suiting = || outcomes.iter().filter(|(_, truth)| suits(*truth));
        match suiting().count() {
            count if count == outcomes.len() => vec![RuleTerm::default()],
            0 => Vec::new(),
            _ => {
                let literal = Literal::new(suiting().map(|(cube, _)| cube.clone()).collect());
                vec![RuleTerm { id: literal.id, literals: vec![Rc::new(literal)] }]
            }
        }
    }

    /// The truth of `clause` for each list of choices. There are none if those are too many.
    fn outcomes(&mut self, clause: &Clause) -> Outcomes {
        let inputs = self.machine.plan.lazy_among(&self.rules.slots_of(clause));
        let facts = self.machine.facts();
        let mut outcomes = Vec::new();
        oracle::with(|oracle| oracle.course.choices.clear());
        loop {
            oracle::with(|oracle| oracle.course.rewind());
            self.machine.with_blackboard(|world, blackboard| world.fill(&inputs, blackboard));
            let truth = self
                .machine
                .runner
                .tree_mut()
                .map(|tree| self.rules.clause_truth(clause, tree, &facts));
            let truth =
                truth.unwrap_or(Ok(None)).map_err(|error| self.error = Some(error.to_string()));
            let (cube, is_last) = oracle::with(|oracle| {
                (Cube::of(&oracle.course), oracle.course.backtrack().is_none())
            });
            outcomes.push((cube, truth.unwrap_or(None)));
            if is_last {
                return Rc::new(outcomes);
            }
            if outcomes.len() > MOST_TERMS {
                return Rc::default();
            }
        }
    }
}

impl Cube {
    fn of(course: &Course) -> Self {
        let mut cube = Self::default();
        for known in course.known() {
            match known.unknown.origin().map(|origin| origin.supplier) {
                Some(Supplier::Answer(atom)) => {
                    cube.answers.push((atom as usize, known.domain.contains(1.0)))
                }
                _ => cube.known.push(known.clone()),
            }
        }
        cube
    }

    /// Both at once, unless they contradict each other.
    pub fn and(mut self, other: &Self) -> Option<Self> {
        for more in &other.known {
            match self.known.iter_mut().find(|known| known.variable == more.variable) {
                Some(known) if !known.domain.meets(&more.domain) => return None,
                Some(known) => known.domain = known.domain.and(&more.domain),
                None => self.known.push(more.clone()),
            }
        }
        for (atom, has_answered) in &other.answers {
            if self.answers.contains(&(*atom, !has_answered)) {
                return None;
            }
            if !self.answers.contains(&(*atom, *has_answered)) {
                self.answers.push((*atom, *has_answered));
            }
        }
        Some(self)
    }
}

impl Literal {
    fn new(cubes: Vec<Cube>) -> Self {
        let mut hasher = DefaultHasher::new();
        for cube in &cubes {
            (cube.known.len(), &cube.answers).hash(&mut hasher);
            for known in &cube.known {
                known.variable.hash(&mut hasher);
                known.domain.words().for_each(|word| word.hash(&mut hasher));
            }
        }
        Self { id: hasher.finish(), cubes }
    }
}

impl RuleTerm {
    fn add(&mut self, other: &Self) {
        self.id = self.id.wrapping_add(other.id);
        self.literals.extend(other.literals.iter().cloned());
    }

    fn with(mut self, other: &Self) -> Self {
        self.add(other);
        self
    }
}
