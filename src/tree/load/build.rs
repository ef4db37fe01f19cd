//! Builds the nodes of one tree, depth first, and expands its subtree calls.

use std::sync::Arc;

use super::call;
use super::element::{check_form, registered, unknown};
use super::library::TreeIndex;
use super::lookup::{Lookup, Meaning};
use crate::base::diagnostic::MAX_REPORTS;
use crate::base::{Diagnostic, Diagnostics, Span};
use crate::tree::blackboard::ScopeId;
use crate::tree::engine::{
    Access, Assembly, Chores, FactUses, Flow, Mentions, Node, OutlineEntry, guarded_sequence,
    with_computed_ports, with_hooks, with_probes, with_reason,
};
use crate::tree::limits::MAX_COMPILED_BYTES;
use crate::tree::script::Fact;
use crate::tree::xml::Element;
use crate::tree::{
    Blackboard, LoadOptions, NodeBuilder, NodeId, Outline, Registry, Slot, Tree, lint,
};

/// An element whose node has its place in the list, and waits to be built.
#[derive(Clone, Copy)]
struct PendingElement<'l> {
    element: Element<'l>,
    document: u32,
    position: u32,
    parent: Option<NodeId>,
    subtree: Option<NodeId>,
    scope: ScopeId,
    depth: u16,
    /// Whether its parent is a `ReactiveFallback` in a file with `recheck_guards`.
    may_recheck: bool,
}

struct TreeBuilder<'l> {
    lookup: Lookup<'l>,
    assembly: Assembly<'l>,
    nodes: Vec<Node>,
    records: Vec<OutlineEntry>,
    pending: Vec<PendingElement<'l>>,
    /// Whether a tree that is defined elsewhere may write any key.
    shares_keys_with_unknown: bool,
}

/// Gives `None` if the tree has errors. Adds the bytes that it compiles to `compiled`.
pub(super) fn build<'l>(
    lookup: Lookup<'l>,
    options: &'l LoadOptions,
    tree: TreeIndex,
    is_main: bool,
    compiled: &mut usize,
    found: &mut Diagnostics,
) -> Option<Tree> {
    let mut builder = TreeBuilder {
        lookup,
        assembly: assembly(options),
        nodes: Vec::new(),
        records: Vec::new(),
        pending: Vec::new(),
        shares_keys_with_unknown: false,
    };
    let id = lookup.library.tree(tree).id;
    for (port, ..) in lookup.declared_ports(id) {
        let slot = builder.assembly.blackboard.ensure_root_slot(port);
        builder.assembly.mentions.of(slot).is_given = true;
    }
    let is_whole = builder.build_all(tree);
    *compiled += builder.assembly.compiled;
    let TreeBuilder { assembly, nodes, mut records, shares_keys_with_unknown, .. } = builder;
    let Assembly { blackboard, mut mentions, observers, facts, mut diagnostics, .. } = assembly;

    for index in (1..records.len()).rev() {
        let parent = records[index].parent.unwrap_or(NodeId::ROOT).index();
        records[parent].end = records[parent].end.max(records[index].end);
    }
    let documents = Arc::clone(&lookup.library.documents);
    let library = Arc::clone(&lookup.library.listing);
    let outline = Outline { id: id.to_owned(), documents, library, records, is_main };
    let mut parts = mentions.take_parts();
    if is_whole && is_main && !outline.nodes().any(|node| node.is_unknown()) {
        let is_defined =
            |id: &str| lookup.registry.get(id).is_some() || lookup.library.find(id).is_some();
        diagnostics.extend(facts.unknown_names(&outline, is_defined));
    }
    diagnostics.extend(changed_constants(&mentions, &blackboard));
    let is_sound = is_whole && !diagnostics.has_errors();
    if is_whole {
        let knows_all_writers = is_main && !shares_keys_with_unknown;
        let ageless = options.topics.iter().filter(|topic| !topic.has_max_age);
        let subject = lint::Subject {
            outline: &outline,
            blackboard: &blackboard,
            mentions: &mentions,
            ageless_topics: ageless.map(|topic| topic.key.as_str()).collect(),
        };
        diagnostics.extend(lint::warnings(&subject, knows_all_writers));
    }
    found.extend(diagnostics);
    let uses = blackboard.slots().zip(&mentions.keys).map(|(slot, key)| Access {
        is_read: key.is_read,
        parts: parts.remove(&slot).map(Box::new),
        is_written: shares_keys_with_unknown || mentions.any_origin(slot, |key| key.may_change()),
    });
    let chores = Chores::of(&observers, &facts, &outline, &blackboard);
    let tree =
        || Tree::new(nodes, chores, outline, blackboard, uses.collect(), facts.transform_call);
    is_sound.then(|| tree().with_resumables(&mentions))
}

/// The errors for entries that name a server or a topic, and that a node writes.
fn changed_constants(mentions: &Mentions, blackboard: &Blackboard) -> Vec<Diagnostic> {
    let is_changed = |slot: &Slot| mentions.any_origin(*slot, |usage| usage.is_changed);
    let error = |(slot, span): (&Slot, &Span)| {
        let key = blackboard.key(*slot);
        let message =
            format!("this name is fixed when the tree loads, but the tree writes `{key}`");
        Diagnostic::error(message)
            .at(span)
            .with_help("use one node for each name, under a `Switch`")
    };
    mentions
        .fixed
        .iter()
        .filter(|(slot, _)| is_changed(slot))
        .take(MAX_REPORTS + 1)
        .map(error)
        .collect()
}

fn assembly(options: &LoadOptions) -> Assembly<'_> {
    let mut blackboard = Blackboard::new();
    let mut mentions = Mentions::default();
    for (key, value) in &options.blackboard {
        let slot = blackboard.ensure_root_slot(key);
        blackboard.initialize(slot, value.clone());
        mentions.of(slot).is_given = true;
    }
    for topic in &options.topics {
        let slot = blackboard.ensure_root_slot(&topic.key);
        blackboard.mark_topic(slot);
        mentions.of(slot).is_given = true;
    }
    if options.has_frames {
        blackboard.ensure_root_slot(&Fact::Transforms.to_string());
    }
    for (key, kind) in &options.read_only {
        let slot = blackboard.ensure_root_slot(key);
        blackboard.mark_read_only(slot, *kind);
    }
    blackboard.add_scratch(options.scratch_entries);
    if !options.probes.is_empty() {
        blackboard.take_resolved();
    }
    Assembly {
        options,
        blackboard,
        mentions,
        observers: Vec::new(),
        facts: FactUses::default(),
        diagnostics: Diagnostics::default(),
        compiled: 0,
    }
}

impl<'l> TreeBuilder<'l> {
    /// Gives false if there were too many errors, or too much to compile, to go on.
    fn build_all(&mut self, tree: TreeIndex) -> bool {
        self.enter_tree(tree, None, ScopeId::ROOT);
        while let Some(pending) = self.pending.pop() {
            self.build_node(pending);
            if self.assembly.diagnostics.is_full() || self.assembly.compiled > MAX_COMPILED_BYTES {
                return false;
            }
        }
        true
    }

    /// Queues the top node of a tree, below its call if it has one.
    fn enter_tree(
        &mut self,
        tree: TreeIndex,
        call: Option<(NodeId, PendingElement<'l>)>,
        scope: ScopeId,
    ) {
        let tree = self.lookup.library.tree(tree);
        let (id, count) = (tree.id, tree.element.child_count());
        let mut refuse = |message: String, help: String| {
            self.assembly.diagnostics.push(tree.element.error(message).with_help(help));
        };
        if count != 1 {
            let help = if count == 0 { "add a node" } else { "put them in a <Sequence>" };
            refuse(format!("a tree has one top node, but `{id}` has {count}"), help.into());
        }
        if Registry::is_reserved(id) {
            refuse(format!("`{id}` is the name of a built-in node"), "rename the tree".into());
        }
        if let Some(rival) = tree.rival {
            refuse(
                format!("two files have a tree `{id}`"),
                format!("the other is at {}", rival.span()),
            );
        }
        let template = PendingElement {
            element: tree.element,
            document: tree.document,
            position: call.map_or(u32::MAX, |(_, call)| call.position),
            parent: call.map(|(id, _)| id),
            subtree: call.map(|(id, _)| id),
            scope,
            depth: call.map_or(0, |(_, call)| call.depth + 1),
            may_recheck: false,
        };
        self.queue_children(template);
    }

    /// Queues the children of `template.element`, for the node at `template.position`.
    fn queue_children(&mut self, template: PendingElement<'l>) {
        let first = self.nodes.len() as u32;
        let queued = self.pending.len();
        for (element, position) in template.element.children().zip(first..) {
            self.nodes.push(Node::vacant(template.position));
            self.pending.push(PendingElement { element, position, ..template });
        }
        self.pending[queued..].reverse();
        if let Some(parent) = self.nodes.get_mut(template.position as usize) {
            parent.first_child = first;
            parent.child_count = template.element.child_count() as u32;
        }
    }

    fn build_node(&mut self, pending: PendingElement<'l>) {
        let PendingElement { element, position, .. } = pending;
        let lookup = self.lookup;
        let id = NodeId(self.records.len() as u32);
        let meaning = lookup.meaning(element);
        let kind = lookup.kind(element, meaning);
        let model = match meaning {
            Meaning::Node(registration) => Some(&registration.model),
            _ => None,
        };
        let mut node = NodeBuilder {
            assembly: &mut self.assembly,
            element,
            model: model.map(|model| &**model),
            id,
            kind,
            scope: pending.scope,
            clean_up: None,
            flow: Flow { waits: model.is_some_and(|model| model.long_running), ..Flow::default() },
        };
        let has_underscores = check_form(&mut node, meaning);
        let guards = if pending.may_recheck && element.type_id() == "Sequence" {
            element.children().take_while(|child| lookup.is_guard(*child)).count()
        } else {
            0
        };
        let mut scope = pending.scope;
        let mut behavior = match meaning {
            Meaning::Node(registration) => {
                let built = registered(&mut node, registration, lookup);
                if guards > 0 { guarded_sequence(guards) } else { built }
            }
            Meaning::Call(_) => {
                let behavior;
                (behavior, scope) = call::bind(&mut node, lookup);
                behavior
            }
            Meaning::Unknown => {
                self.shares_keys_with_unknown |= call::shares_all_keys(&mut node);
                unknown(&mut node, lookup)
            }
        };
        behavior = with_computed_ports(behavior, &mut node);
        if has_underscores {
            behavior = with_hooks(behavior, &mut node);
        }
        if let (NodeId::ROOT, Some(hooks)) = (id, &node.assembly.options.serve) {
            hooks.bind_root(&mut node);
        }
        behavior = with_reason(behavior, &node);
        behavior = with_probes(behavior, &mut node);
        let flow = node.flow;
        let built = &mut self.nodes[position as usize];
        built.kind = behavior;
        built.id = id;
        self.records.push(OutlineEntry {
            model: model.cloned(),
            document: pending.document,
            element: element.index(),
            parent: pending.parent,
            subtree: pending.subtree,
            end: id.0 + 1,
            position,
            depth: pending.depth,
            kind,
            flow,
            is_unknown: matches!(meaning, Meaning::Unknown),
            rechecks_guards: guards > 0,
        });
        match meaning {
            Meaning::Call(tree) => self.enter_tree(tree, Some((id, pending)), scope),
            _ if element.child_count() == 0 => {}
            _ => {
                let may_recheck = element.type_id() == "ReactiveFallback"
                    && lookup.library.rechecks_guards(pending.document);
                let depth = pending.depth + 1;
                self.queue_children(PendingElement {
                    parent: Some(id),
                    depth,
                    may_recheck,
                    ..pending
                });
            }
        }
    }
}
