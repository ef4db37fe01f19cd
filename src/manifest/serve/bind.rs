//! Binds the entries of `serve` to a tree that is being loaded.

use std::sync::Arc;

use parking_lot::Mutex;

use super::reply::ReplyTemplate;
use super::{GoalKey, ServeScripts, ServedAction};
use crate::base::interface::{Part, Type};
use crate::base::yaml::{YamlEntry, YamlNode};
use crate::base::{Diagnostic, Diagnostics};
use crate::manifest::bind::binder::{Binder, Local};
use crate::manifest::bind::template::{MessageTemplate, Template};
use crate::manifest::bind::wiring::Needs;
use crate::manifest::format::serve::{ServeSpec, TreeChoice};
use crate::manifest::format::spec::{OutputPart, OutputSpec};
use crate::manifest::{Manifest, RootKeyKind};
use crate::tree::engine::{GoalSource, MessagePart, ServeHooks};
use crate::tree::{Input, Key, NodeBuilder, Slot};

const TEXT: Type = Type::Text { bound: None, wide: false };

pub(in crate::manifest) struct ServeBinding {
    pub manifest: Arc<Manifest>,
    pub needs: Arc<Mutex<Needs>>,
}

impl ServeHooks for ServeBinding {
    fn bind_node(&self, node: &mut NodeBuilder, action: &str) -> Option<Box<dyn GoalSource>> {
        let entries = &self.manifest.served;
        let refusal = match entries.get(action) {
            None => Diagnostic::error(format!("no manifest serves `{action:.60}`"))
                .with_help("give the name of an entry of `serve`")
                .suggest(action, entries.keys()),
            Some((_, None)) => return None,
            Some((_, Some(spec))) if spec.trees.is_some() => {
                Diagnostic::error(format!("each goal of `{action}` runs a tree of its own"))
                    .with_help("remove this node, or the entry's `tree`")
            }
            Some(_) if node.assembly.options.serves.is_some() => {
                Diagnostic::error("a tree that a goal names cannot serve goals itself")
                    .with_help("move this node to the main tree")
            }
            Some((_, Some(spec))) => return Some(Box::new(self.bind(node, action, spec)?)),
        };
        node.report(refusal.at(&node.port_span("action")));
        None
    }

    fn bind_root(&self, root: &mut NodeBuilder) {
        self.needs.lock().served.is_for_goals = root.assembly.options.serves.is_some();
        for (name, spec) in self.manifest.served_with_trees() {
            self.bind(root, name, spec);
        }
    }
}

impl ServeBinding {
    fn bind(
        &self,
        node: &mut NodeBuilder,
        name: &str,
        spec: &ServeSpec,
    ) -> Option<Arc<ServedAction>> {
        let mut needs = self.needs.lock();
        if let Some(other) = needs.served.find(&spec.offer.action) {
            node.report(served_twice(node, name, spec, other));
            return None;
        }
        let mut found = Diagnostics::default();
        let goal_type = found.keep(self.manifest.type_of(&spec.peer, Part::Goal)).flatten();
        let call_of_nodes = node.assembly.facts.transform_call.take();
        let mut binder = Binder::new(&self.manifest, &spec.owner, node, &mut needs);
        binder.found = found;
        let action = binder.served_action(name, spec, goal_type.as_ref());
        let action = binder.finish(Some(Arc::new(action))).map_err(|errors| {
            for error in errors {
                node.report(error);
            }
        });
        let call = std::mem::replace(&mut node.assembly.facts.transform_call, call_of_nodes);
        needs.served.transform_call = needs.served.transform_call.take().or(call);
        needs.served.actions.extend(action.clone());
        action.ok()
    }
}

fn served_twice(
    node: &NodeBuilder,
    name: &str,
    spec: &ServeSpec,
    other: &ServedAction,
) -> Diagnostic {
    if other.name == name {
        return Diagnostic::error(format!("another `Serve` has `{name}` already"))
            .with_help("use one `Serve`, and choose between the branches below it")
            .at(&node.port_span("action"));
    }
    Diagnostic::error(format!("`{}` serves `{}` already", other.name, spec.offer.action))
        .with_help("give each entry a `server` of its own")
        .at(&spec.peer.name.span)
}

impl<'a> Binder<'a, '_, '_> {
    fn served_action(
        &mut self,
        name: &str,
        spec: &'a ServeSpec,
        goal_type: Option<&'a Type>,
    ) -> ServedAction {
        self.bind_own_keys();
        let goal_slot = self.builder.write_root("goal()");
        let ending_slot = self.builder.write_root("ending()");
        let has_begun_slot = self.builder.write_root("has_begun()");
        let goal_from = spec.goal_from.iter().filter_map(|entry| self.topic_goal(entry, spec));
        let goal_from = goal_from.collect();
        let default_tree = spec.trees.as_ref().and_then(|trees| trees.default.as_ref());
        let default_tree = default_tree.map(|node| self.template(node, Some(&TEXT)));

        let reload_if = spec.trees.as_ref().and_then(|trees| self.test(trees.reload_if.as_ref()?));
        let data_timeout = spec.data_timeout.as_ref().map(|node| self.seconds(node));
        let again_if = spec.again_if.as_ref().and_then(|node| self.test(node));

        let without_goal = self.locals.len();
        self.locals.push(Local { name: "goal", slot: goal_slot, of: goal_type.cloned() });
        let accept_if = spec.accept_if.as_ref().and_then(|node| self.test(node));
        let tree = spec.trees.as_ref().and_then(|trees| self.tree_choice(trees));
        let on_goal = self.assignments(&spec.on_goal);
        let keys = spec.keys.iter();
        let keys = keys.filter_map(|(name, key)| self.goal_key(name, key, goal_slot, goal_type));
        let keys: Vec<_> = keys.collect();

        // As in Nav2's trees, a root key may be called `goal`.
        let root_goal = self.builder.assembly.blackboard.root_slot("goal");
        let is_hidden = keys.iter().any(|key| Some(key.slot) == root_goal);
        let shared = if is_hidden { without_goal } else { without_goal + 1 };
        self.locals.truncate(shared);
        let feedback = self.reply(&spec.on_feedback, spec.feedback.as_ref(), spec, Part::Feedback);
        self.locals.truncate(shared);
        self.locals.push(Local { name: "ending", slot: ending_slot, of: None });
        if !self.is_declared("has_begun") {
            self.locals.push(Local { name: "has_begun", slot: has_begun_slot, of: None });
        }
        let result = self.reply(&spec.on_result, spec.result.as_ref(), spec, Part::Result);
        ServedAction {
            name: name.to_owned(),
            offer: spec.offer.clone(),
            type_name: spec.peer.type_name.clone(),
            span: spec.peer.name.span.clone(),
            goal_type: goal_type.cloned(),
            node: spec.trees.is_none().then_some(self.builder.id),
            takes_topics: !spec.goal_from.is_empty(),
            goal_slot,
            ending_slot,
            has_begun_slot,
            scripts: Mutex::new(ServeScripts {
                on_goal,
                keys,
                data_timeout,
                accept_if,
                again_if,
                reload_if,
                tree,
                default_tree,
                feedback,
                result,
                goal_from,
            }),
        }
    }

    fn goal_key(
        &mut self,
        name: &YamlNode,
        key: &OutputSpec,
        goal: Slot,
        of: Option<&Type>,
    ) -> Option<GoalKey> {
        let name = self.fixed_text(name)?;
        if let Some((
            _,
            RootKeyKind::Topic(_)
            | RootKeyKind::Queue(_)
            | RootKeyKind::Constant(_)
            | RootKeyKind::Parameter(_)
            | RootKeyKind::Frame(_),
        )) = self.manifest.roots.get(&name)
        {
            let error = Diagnostic::error(format!("a goal cannot write `{name}`"));
            let help = "a topic, constant, parameter or frame has that name; use another key";
            self.found.push(error.with_help(help).at(&key.span));
            return None;
        }
        let slot = self.builder.write_root(&name);
        let value = match &key.part {
            OutputPart::Path(path) => {
                let error = of.and_then(|of| of.at(path).err());
                self.found.extend(error.map(|why| why.at(&key.span)));
                self.builder.note_type(Some(slot), of.map(|of| MessagePart::new(of, path)));
                Template::Key(Input::Key(Key { slot: goal, path: path[..].into() }))
            }
            OutputPart::Computed { node, code, .. } => {
                Template::Expression(self.expression(node, code, None)?)
            }
        };
        Some(GoalKey { slot, value })
    }

    fn tree_choice(&mut self, trees: &TreeChoice) -> Option<Template> {
        if trees.is_bare_expression() {
            return self.test(&trees.tree).map(Template::Expression);
        }
        Some(self.template(&trees.tree, Some(&TEXT)))
    }

    fn topic_goal(
        &mut self,
        entry: &YamlEntry,
        spec: &ServeSpec,
    ) -> Option<(Slot, MessageTemplate)> {
        let roots = &self.manifest.roots;
        if !matches!(roots.get(&*entry.key), Some((_, RootKeyKind::Topic(_) | RootKeyKind::Broken)))
        {
            let error = Diagnostic::error(format!("`{}` is not the key of a topic", entry.key));
            let error =
                error.with_help("declare it under `topics`, without a `queue`").at(&entry.key_span);
            self.found.push(error.suggest(&entry.key, roots.keys()));
            return None;
        }
        let slot = self.builder.read_root(&entry.key);
        let fields = Some(&entry.value).filter(|fields| !fields.is_null());
        Some((slot, self.message(fields, &spec.peer, Part::Goal)))
    }

    fn reply(
        &mut self,
        before: &'a [YamlEntry],
        node: Option<&YamlNode>,
        spec: &ServeSpec,
        part: Part,
    ) -> Option<ReplyTemplate> {
        let node = node?;
        let of = self.manifest.type_of(&spec.peer, part).ok().flatten();
        self.reads.clear();
        let undeclared = self.needs.undeclared.len();
        let before = self.assignments(before);
        let template = self.template(node, of.as_ref());
        let is_local = |slot: &Slot| self.locals.iter().any(|local| local.slot == *slot);
        let reads: Vec<_> =
            self.reads.iter().map(|key| key.slot).filter(|slot| !is_local(slot)).collect();
        // Of the trees that goals choose, each may write only some of the keys.
        let is_its_tree = self.builder.assembly.options.serves.as_ref() == Some(&spec.offer.action);
        if spec.trees.as_ref().is_some_and(|trees| !(trees.is_fixed() && is_its_tree)) {
            self.needs.undeclared.truncate(undeclared);
            for slot in &reads {
                self.builder.assembly.mentions.of(*slot).is_given = true;
            }
        }
        Some(ReplyTemplate {
            before,
            template,
            of,
            reads,
            span: node.span.clone(),
            has_warned: false.into(),
        })
    }
}
