//! Binds the rules to a tree: first to its nodes as they are built, then to the whole.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::names::{RuleBinder, RuleNames};
use super::{Clause, ConditionTest, Demand, Formula, Rule, Rules};
use crate::base::yaml::YamlNode;
use crate::base::{Diagnostic, Span};
use crate::manifest::Manifest;
use crate::manifest::bind::binder::compile;
use crate::manifest::bind::wiring::Needs;
use crate::manifest::format::rule::{Mentioned, RuleSpec};
use crate::manifest::format::spec::EntryKind;
use crate::manifest::nodes::condition::ManifestCondition;
use crate::tree::engine::Probe;
use crate::tree::script::Script;
use crate::tree::{LoadOptions, NodeBuilder, NodeId, NodeKind, Slot, Tree};

/// The tests of the tree's conditions, in the order of their nodes.
#[derive(Default)]
pub(in crate::manifest) struct RuleNeeds(pub(super) Vec<(NodeId, ConditionTest)>);

impl RuleNeeds {
    pub fn add_condition(&mut self, node: NodeId, twin: ManifestCondition) {
        self.0.push((node, ConditionTest::Manifest(twin)));
    }
}

/// Follows the nodes whose answers the rules ask for.
pub(in crate::manifest) struct RuleProbe {
    conditions: FxHashSet<String>,
    answering: FxHashSet<String>,
    needs: Arc<Mutex<Needs>>,
}

impl RuleProbe {
    /// Prepares a load for the rules of `manifest`, if it has any.
    pub fn add_to(options: &mut LoadOptions, manifest: &Manifest, needs: &Arc<Mutex<Needs>>) {
        if manifest.rules.is_empty() {
            return;
        }
        let mentions = || manifest.rules.values().map(|(_, rule)| &rule.mentions);
        let conditions: FxHashSet<_> = mentions().flat_map(|names| names.bare.clone()).collect();
        let mut within_conditions = Mentioned::default();
        for (_, spec) in conditions.iter().filter_map(|id| manifest.nodes.get(id)) {
            if let EntryKind::Condition(condition) = &spec.job {
                for expression in std::iter::once(&condition.when).chain(&condition.until) {
                    drop(within_conditions.add(expression));
                }
            }
        }
        options.scratch_entries =
            mentions().map(|names| names.count).sum::<usize>() + within_conditions.count;
        let answering = mentions().flat_map(|names| names.answering.clone()).collect();
        options.probes.push(Arc::new(Self { conditions, answering, needs: Arc::clone(needs) }));
    }
}

impl Probe for RuleProbe {
    fn attach(&self, node: &mut NodeBuilder, _: &[Slot]) -> bool {
        let is_among = |names: &FxHashSet<String>, node: &NodeBuilder| {
            names.contains(node.name()) || names.contains(node.type_id())
        };
        if node.kind() == NodeKind::Condition && is_among(&self.conditions, node) {
            let tests = &mut self.needs.lock().rules.0;
            tests.extend(node.own_test().map(|script| (node.id, ConditionTest::Script(script))));
            if tests.last().is_none_or(|(tested, _)| *tested != node.id) {
                return true;
            }
        }
        is_among(&self.answering, node)
    }
}

impl Rules {
    pub(in crate::manifest) fn bind(
        manifest: &Manifest,
        tree: &Tree,
        needs: RuleNeeds,
        errors: &mut Vec<Diagnostic>,
    ) -> Self {
        if manifest.rules.is_empty() || !tree.outline().is_main {
            return Self::default();
        }
        let mut binder = RuleBinder::new(manifest, tree, needs);
        for (name, (span, spec)) in &manifest.rules {
            let rule = binder.rule(name, span, spec);
            binder.rules.all.extend(rule);
        }
        errors.extend(binder.errors);
        binder.rules
    }
}

impl RuleBinder<'_> {
    fn rule(&mut self, name: &str, span: &Span, spec: &RuleSpec) -> Option<Rule> {
        let assume = spec.assume.as_ref().and_then(|node| self.formula(node));
        let mut follows_event = false;
        let demand = match &spec.demand {
            Demand::Never(node) => Demand::Never(self.formula(node)?),
            Demand::Always(node) => Demand::Always(self.formula(node)?),
            Demand::Response { whenever, then, within } => {
                let mut mentioned = Mentioned::default();
                follows_event = mentioned.add(whenever).is_ok() && !mentioned.answering.is_empty();
                let [whenever, then] = [whenever, then].map(|node| self.formula(node));
                Demand::Response { whenever: whenever?, then: then?, within: *within }
            }
        };
        Some(Rule { name: name.into(), span: span.clone(), demand, assume, follows_event })
    }

    fn formula(&mut self, node: &YamlNode) -> Option<Formula> {
        let script = self.script(node, None)?;
        let text = script.text().split_whitespace().collect::<Vec<_>>().join(" ");
        Some(Formula { text, logic: script.logic(&mut |part| self.clause(part)) })
    }

    /// Compiles an expression of a rule, or of the condition with the ID `condition`.
    pub(super) fn script(&mut self, node: &YamlNode, condition: Option<&str>) -> Option<Script> {
        let text = node.text().ok()?;
        let script = compile(node, text, &mut RuleNames::new(self, node, condition));
        script.map_err(|error| self.errors.push(error)).ok()
    }

    fn clause(&self, script: Script) -> Clause {
        let atom = |slot| Some((self.atom_at(slot)?, slot));
        let atoms = script.read_slots().into_iter().filter_map(atom).collect();
        let mut keys = script.needed_slots();
        keys.retain(|slot| self.atom_at(*slot).is_none());
        let is_bare = script.sole_slot().is_some() && keys.is_empty();
        Clause { script: (!is_bare).then_some(script), atoms, keys }
    }
}
