//! The rules of a manifest, bound to one tree, and the truth of their expressions after a tick.

mod bind;
mod names;

use std::sync::Arc;

pub(super) use self::bind::{RuleNeeds, RuleProbe};
pub(crate) use super::format::rule::Demand;
use super::nodes::condition::ManifestCondition;
use crate::base::{Span, State, StateVisitor, Time, Value};
use crate::tree::script::{Logic, Script};
use crate::tree::{Blackboard, Key, NodeError, NodeId, Slot, Status, Tree};

#[derive(Debug)]
pub(crate) struct Rule {
    pub name: Arc<str>,
    pub span: Span,
    pub demand: Demand<Formula>,
    pub assume: Option<Formula>,
    /// Whether its `whenever` is of an answer, which cannot go on holding.
    pub follows_event: bool,
}

/// An expression of a rule.
#[derive(Debug)]
pub(crate) struct Formula {
    pub text: String,
    pub logic: Logic<Clause>,
}

/// A part of a formula that has no `&&`, `||` or `!` at its top.
#[derive(Debug)]
pub(crate) struct Clause {
    /// There is none if the clause is nothing but its one atom.
    script: Option<Script>,
    /// The atoms' numbers, each with the entry that lends its value to the script.
    pub atoms: Vec<(usize, Slot)>,
    /// It is unknown while one of these has no value.
    keys: Vec<Slot>,
}

/// Something that a rule asks about the nodes of one name or ID.
pub(crate) struct Atom {
    pub kind: AtomKind,
    pub name: String,
    /// For a condition, only those that have no test.
    pub nodes: Vec<NodeId>,
    tests: Vec<ConditionTest>,
    /// The truth of a condition that a scenario scripts.
    pub scripted: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AtomKind {
    Running,
    Succeeded,
    Failed,
    Live,
    Condition,
    Now,
}

/// How a condition is asked without being ticked.
enum ConditionTest {
    /// The twin of a node, or one with default ports that the tree does not have.
    Manifest(ManifestCondition),
    Script(Script),
}

/// What a tick has done, beyond what the tree shows.
pub(crate) trait TickFacts {
    /// Whether a node of the atom of this number has given its [answer](Atom::answer).
    fn has_answered(&self, number: usize, atom: &Atom, tree: &Tree) -> bool;

    /// Whether a goal of the node may run on its server.
    fn is_live(&self, node: NodeId) -> bool;

    /// The tree's time.
    fn now(&self) -> Time;

    /// The value of `now()`.
    fn clock(&self) -> Value;
}

#[derive(Default)]
pub(crate) struct Rules {
    pub all: Vec<Rule>,
    pub atoms: Vec<Atom>,
    reads: Vec<Key>,
    /// The atoms that the conditions without a node read.
    shared_atoms: Vec<(usize, Slot)>,
}

impl std::fmt::Debug for Rules {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.all.fmt(f)
    }
}

impl Rule {
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let (first, second) = match &self.demand {
            Demand::Never(formula) | Demand::Always(formula) => (formula, None),
            Demand::Response { whenever, then, .. } => (whenever, Some(then)),
        };
        std::iter::once(first).chain(second).chain(&self.assume)
    }
}

impl Clause {
    /// The number of the atom, if the clause is nothing else.
    pub fn sole_atom(&self) -> Option<usize> {
        self.script.is_none().then(|| self.atoms[0].0)
    }
}

impl Atom {
    /// The entries on which its truth depends.
    pub fn slots(&self) -> Vec<Slot> {
        self.tests.iter().flat_map(ConditionTest::slots).collect()
    }

    /// The answer of its nodes that makes it true.
    pub fn answer(&self) -> Option<Status> {
        match self.kind {
            AtomKind::Succeeded | AtomKind::Condition => Some(Status::Success),
            AtomKind::Failed => Some(Status::Failure),
            AtomKind::Running | AtomKind::Live | AtomKind::Now => None,
        }
    }
}

impl ConditionTest {
    fn truth(&self, blackboard: &Blackboard, now: Time) -> Result<bool, NodeError> {
        let truth = match self {
            Self::Manifest(condition) => condition.truth_for_rule(blackboard, now),
            Self::Script(script) => script.decide(blackboard, now).map(|truth| truth == Some(true)),
        };
        truth.or_else(|error| if error.is_no_data() { Ok(false) } else { Err(error) })
    }

    fn slots(&self) -> Vec<Slot> {
        match self {
            Self::Manifest(condition) => condition.slots(),
            Self::Script(script) => script.slots(),
        }
    }
}

impl Rules {
    /// What they read beyond what the tree's nodes do.
    pub fn reads(&self) -> &[Key] {
        &self.reads
    }

    pub fn read(&self, slot: Slot) -> bool {
        self.reads.iter().any(|key| key.slot == slot)
    }

    /// The entries on which the truth of `clause` depends.
    pub fn slots_of(&self, clause: &Clause) -> Vec<Slot> {
        let of_atoms = clause.atoms.iter().flat_map(|(number, _)| self.atoms[*number].slots());
        let own = clause.script.iter().flat_map(Script::slots);
        of_atoms.chain(own).collect()
    }

    /// The entries that [`Self::observe`] reads.
    pub fn observed_slots(&self) -> Vec<Slot> {
        let tests = self.atoms.iter().flat_map(|atom| &atom.tests);
        let slots = |test: &ConditionTest| match test {
            ConditionTest::Manifest(condition) => condition.followed_slots(),
            ConditionTest::Script(_) => Vec::new(),
        };
        tests.flat_map(slots).collect()
    }

    /// Lets the conditions that the tree does not have see the data. It is due once after each tick.
    pub fn observe(&mut self, tree: &mut Tree, facts: &dyn TickFacts) -> Result<(), NodeError> {
        self.lend(&self.shared_atoms, tree, facts)?;
        for condition in self.own_conditions() {
            condition.follow(tree.blackboard(), facts.now())?;
        }
        Ok(())
    }

    /// Whether `formula` holds after a tick, or `None` if that is unknown.
    pub fn truth(
        &self,
        formula: &Formula,
        tree: &mut Tree,
        facts: &dyn TickFacts,
    ) -> Result<Option<bool>, NodeError> {
        formula.logic.truth(&mut |clause| self.clause_truth(clause, tree, facts))
    }

    pub fn clause_truth(
        &self,
        clause: &Clause,
        tree: &mut Tree,
        facts: &dyn TickFacts,
    ) -> Result<Option<bool>, NodeError> {
        let Some(script) = &clause.script else {
            return self.atom_truth(clause.atoms[0].0, tree, facts).map(Some);
        };
        if clause.keys.iter().any(|slot| tree.blackboard().value(*slot).is_empty()) {
            return Ok(None);
        }
        self.lend(&clause.atoms, tree, facts)?;
        script.decide(tree.blackboard(), facts.now())
    }

    fn lend(
        &self,
        atoms: &[(usize, Slot)],
        tree: &mut Tree,
        facts: &dyn TickFacts,
    ) -> Result<(), NodeError> {
        for (number, slot) in atoms {
            let value = match self.atoms[*number].kind {
                AtomKind::Now => facts.clock(),
                _ => self.atom_truth(*number, tree, facts)?.into(),
            };
            tree.blackboard_mut().set_hidden(*slot, value);
        }
        Ok(())
    }

    pub fn atom_truth(
        &self,
        number: usize,
        tree: &Tree,
        facts: &dyn TickFacts,
    ) -> Result<bool, NodeError> {
        let atom = &self.atoms[number];
        let has_answered = || !atom.nodes.is_empty() && facts.has_answered(number, atom, tree);
        Ok(match (atom.kind, atom.scripted) {
            (AtomKind::Running, _) => atom.nodes.iter().any(|node| tree.runs(*node)),
            (AtomKind::Live, _) => atom.nodes.iter().any(|node| facts.is_live(*node)),
            (AtomKind::Succeeded | AtomKind::Failed, _) => has_answered(),
            (AtomKind::Now, _) => true,
            (AtomKind::Condition, Some(truth)) => {
                let is_reached = tree.answers().iter().any(|(node, _)| atom.nodes.contains(node));
                if is_reached { has_answered() } else { truth }
            }
            (AtomKind::Condition, None) => {
                for test in &atom.tests {
                    if test.truth(tree.blackboard(), facts.now())? {
                        return Ok(true);
                    }
                }
                has_answered()
            }
        })
    }

    fn own_conditions(&mut self) -> impl Iterator<Item = &mut ManifestCondition> {
        let tests = self.atoms.iter_mut().flat_map(|atom| &mut atom.tests);
        tests.filter_map(|test| match test {
            ConditionTest::Manifest(condition) => Some(condition),
            ConditionTest::Script(_) => None,
        })
    }
}

impl State for Rules {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        for (condition, number) in self.own_conditions().zip((0..u32::MAX).rev()) {
            visitor.set_owner(Some(number));
            visitor.field(condition);
        }
        visitor.set_owner(None);
    }
}
