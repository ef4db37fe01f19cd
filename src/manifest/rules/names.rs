//! Gives the names in a rule their meaning: root keys, conditions, and nodes by name or ID.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{Atom, AtomKind, ConditionTest, RuleNeeds, Rules};
use crate::base::diagnostic::MAX_REPORTS;
use crate::base::interface::Sort;
use crate::base::yaml::YamlNode;
use crate::base::{Diagnostic, Map, Span, Step, Value};
use crate::manifest::bind::binder::Placement;
use crate::manifest::format::spec::EntryKind;
use crate::manifest::nodes::condition::ManifestCondition;
use crate::manifest::{Manifest, RootKeyKind};
use crate::tree::engine::key_in;
use crate::tree::script::{Fact, Name, Names, SyntaxError, Usage};
use crate::tree::{Input, Key, NodeId, NodeInfo, NodeKind, Slot, Tree};

pub(super) struct RuleBinder<'a> {
    manifest: &'a Manifest,
    tree: &'a Tree,
    tests: FxHashMap<NodeId, ConditionTest>,
    /// The nodes of each name and ID.
    named: FxHashMap<&'a str, Vec<NodeId>>,
    /// In the order of the atoms, which is also that of the scratch entries.
    atoms: IndexSet<(u8, String)>,
    pub rules: Rules,
    pub errors: Vec<Diagnostic>,
}

impl<'a> RuleBinder<'a> {
    pub fn new(manifest: &'a Manifest, tree: &'a Tree, needs: RuleNeeds) -> Self {
        let mut named = FxHashMap::<_, Vec<_>>::default();
        for node in tree.nodes() {
            named.entry(node.name()).or_default().push(node.id());
            if node.type_id() != node.name() {
                named.entry(node.type_id()).or_default().push(node.id());
            }
        }
        Self {
            manifest,
            tree,
            tests: needs.0.into_iter().collect(),
            named,
            atoms: IndexSet::new(),
            rules: Rules::default(),
            errors: Vec::new(),
        }
    }

    /// The number of the atom whose value this entry holds.
    pub fn atom_at(&self, slot: Slot) -> Option<usize> {
        self.tree.blackboard().scratch_number(slot)
    }

    fn atom(&mut self, kind: AtomKind, name: &str, span: &Span) -> Slot {
        let (number, is_new) = self.atoms.insert_full((kind as u8, name.to_owned()));
        if is_new {
            let nodes = self.named.get(name).cloned().unwrap_or_default();
            let atom = Atom { kind, name: name.into(), nodes, tests: Vec::new(), scripted: None };
            self.rules.atoms.push(atom);
            match kind {
                AtomKind::Condition => self.give_tests(number, name, span),
                AtomKind::Now => {}
                _ => self.check_node(kind, name, span),
            }
        }
        self.tree.blackboard().scratch_slot(number)
    }

    fn check_node(&mut self, kind: AtomKind, name: &str, span: &Span) {
        let nodes = self.named.get(name).map_or(&[][..], Vec::as_slice);
        let mut nodes = nodes.iter().map(|id| self.tree.node(*id));
        let has_goals = |node: NodeInfo| {
            let is_foreign = node.is_unknown() || node.is_stand_in();
            self.manifest
                .remote_sort(node.type_id())
                .map_or(is_foreign, |sort| sort == Sort::Action)
        };
        let error = if nodes.len() == 0 {
            if self.manifest.nodes.contains_key(name) || self.may_be_elsewhere() {
                return;
            }
            Diagnostic::error(format!("no node is called `{name:.60}`"))
                .with_help("give the `name` or the ID of a node")
                .suggest(name, self.candidates())
        } else if kind == AtomKind::Live && !nodes.any(has_goals) {
            Diagnostic::error(format!("`{name}` is no action, and so has no goals"))
                .with_help(format!("write `running({name})`"))
        } else {
            return;
        };
        self.errors.push(error.at(span));
    }

    /// Whether a name may belong to a tree that is defined elsewhere, or that another goal runs.
    fn may_be_elsewhere(&self) -> bool {
        self.manifest.needs_no_tree() || self.tree.nodes().any(NodeInfo::is_unknown)
    }

    fn candidates(&self) -> impl Iterator<Item = &str> {
        let declared = self.manifest.nodes.keys().chain(self.manifest.roots.keys());
        let all = declared.map(String::as_str).chain(self.tree.nodes().map(NodeInfo::name));
        all.take_while(|_| self.errors.len() < MAX_REPORTS)
    }

    fn is_condition(&self, name: &str) -> bool {
        let is_condition = |id: &NodeId| self.tree.node(*id).kind() == NodeKind::Condition;
        let spec = self.manifest.nodes.get(name).map(|(_, spec)| &spec.job);
        self.named.get(name).is_some_and(|nodes| nodes.iter().any(is_condition))
            || matches!(
                spec,
                Some(EntryKind::Condition(_) | EntryKind::Broken { is_condition: true })
            )
    }

    fn give_tests(&mut self, number: usize, name: &str, span: &Span) {
        let mut nodes = std::mem::take(&mut self.rules.atoms[number].nodes);
        nodes.retain(|id| self.tree.node(*id).kind() == NodeKind::Condition);
        let copy = |id| match self.tests.get(id)? {
            ConditionTest::Manifest(twin) => Some(ConditionTest::Manifest(twin.twin())),
            ConditionTest::Script(script) => Some(ConditionTest::Script(script.clone())),
        };
        let mut tests: Vec<_> = nodes.iter().filter_map(copy).collect();
        if nodes.is_empty() {
            tests.extend(self.own_condition(name, span).map(ConditionTest::Manifest));
        }
        nodes.retain(|id| !self.tests.contains_key(id));
        self.rules.atoms[number].nodes = nodes;
        self.rules.atoms[number].tests = tests;
    }

    /// A condition that the tree does not have, with the defaults of its ports.
    fn own_condition(&mut self, id: &str, span: &Span) -> Option<ManifestCondition> {
        let (_, spec) = self.manifest.nodes.get(id)?;
        let EntryKind::Condition(condition) = &spec.job else { return None };
        if let Some(port) = spec.ports.iter().find(|port| port.value.is_null()) {
            let message = format!("the tree has no `{id}` to give its port `{}` a value", port.key);
            self.errors.push(Diagnostic::error(message).at(span).with_help("give it a default"));
            return None;
        }
        let when = self.script(&condition.when, Some(id))?;
        let until = condition.until.as_ref().and_then(|until| self.script(until, Some(id)));
        Some(ManifestCondition::without_node(when, until, condition))
    }

    /// The root entry `key`, if the manifest or the tree gives it a meaning.
    fn root_slot(&self, key: &str) -> Option<Slot> {
        self.tree.blackboard().root_slot(key.trim_start_matches('@'))
    }
}

/// The names of one expression.
pub(super) struct RuleNames<'n, 'a> {
    binder: &'n mut RuleBinder<'a>,
    placement: Placement<'n>,
    /// The ID of the condition whose expression it is, unless it is a rule's.
    condition: Option<&'n str>,
}

impl<'n, 'a> RuleNames<'n, 'a> {
    pub fn new(
        binder: &'n mut RuleBinder<'a>,
        node: &'n YamlNode,
        condition: Option<&'n str>,
    ) -> Self {
        let placement = Placement::of(node, node.text().unwrap_or_default());
        Self { binder, placement, condition }
    }

    fn port_default(&self, name: &str) -> Option<Value> {
        let (_, spec) = self.binder.manifest.nodes.get(self.condition?)?;
        spec.ports.iter().find(|port| *port.key == *name).map(|port| port.value.to_value())
    }

    /// `root` and `path` are the name's own, or those of the key that its port defaults to.
    fn key(&mut self, root: &str, path: &[Step], name: &Name, span: &Span) -> Input {
        let binder = &mut *self.binder;
        let Some(slot) = binder.root_slot(root) else {
            if name.usage == Usage::Constant {
                // An entry that does not exist stands for the constant.
                return binder.tree.blackboard().scratch_slot(0).into();
            }
            if !binder.may_be_elsewhere() {
                let error =
                    Diagnostic::error(format!("no key or condition is called `{root:.60}`"));
                let error = match binder.named.contains_key(root) {
                    true => {
                        error.with_help(format!("write `running({root})` or `succeeded({root})`"))
                    }
                    false => {
                        error.with_help("a rule reads root keys").suggest(root, binder.candidates())
                    }
                };
                binder.errors.push(error.at(span));
            }
            return Input::Default(f64::NAN.into());
        };
        let whole_path = [path, name.steps].concat();
        let of = binder.manifest.topic_type(root);
        binder.errors.extend(of.and_then(|of| of.at(&whole_path).err()).map(|why| why.at(span)));
        if let (Some((_, RootKeyKind::Constant(value))), []) =
            (binder.manifest.roots.get(root), path)
        {
            return Input::Default(value.clone());
        }
        binder.rules.reads.push(Key { slot, path: whole_path.into() });
        Input::Key(Key { slot, path: path.into() })
    }
}

impl Names for RuleNames<'_, '_> {
    fn resolve(&mut self, name: Name) -> Input {
        let span = self.placement.span(name.bytes.clone());
        if let Some(default) = self.port_default(name.root) {
            let key = default.as_str().and_then(|text| key_in(text, name.root));
            return match key.and_then(Step::parse_path).as_deref() {
                Some([Step::Field(root), path @ ..]) => self.key(root, path, &name, &span),
                _ => Input::Default(default),
            };
        }
        let is_bare = name.steps.is_empty() && name.usage == Usage::Read;
        if is_bare && self.condition.is_none() && self.binder.is_condition(name.root) {
            return self.binder.atom(AtomKind::Condition, name.root, &span).into();
        }
        self.key(name.root, &[], &name, &span)
    }

    fn fact(&mut self, fact: Fact, bytes: Range<usize>) -> Result<Option<Slot>, SyntaxError> {
        let (kind, name) = match fact {
            Fact::Now => (AtomKind::Now, ""),
            Fact::Running(name) => (AtomKind::Running, name),
            Fact::Succeeded(name) => (AtomKind::Succeeded, name),
            Fact::Failed(name) => (AtomKind::Failed, name),
            Fact::Live(name) => (AtomKind::Live, name),
            Fact::Reason | Fact::Transforms => {
                let error = SyntaxError::new(format!("a rule cannot use `{fact}`"), bytes);
                return Err(error.with_help("have the tree write its value to a key"));
            }
        };
        let slot = self.binder.atom(kind, name, &self.placement.span(bytes));
        if self.condition.is_some() {
            let number = self.binder.atom_at(slot);
            self.binder.rules.shared_atoms.extend(number.map(|number| (number, slot)));
        }
        Ok(Some(slot))
    }

    fn is_rule(&self) -> bool {
        true
    }

    fn constants_beside(&mut self, root: &str, steps: &[Step]) -> Map {
        let of = self.binder.manifest.topic_type(root);
        of.map(|of| of.constants_beside(steps)).unwrap_or_default()
    }
}
