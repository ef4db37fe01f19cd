//! What a search has to know of a loaded tree: its inputs, and the nodes that talk to servers.

mod lifetimes;
mod relevance;

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

pub(super) use self::lifetimes::Lifetime;
use crate::base::interface::{Part, Sort, Type};
use crate::goals::Route;
use crate::goals::served::NewGoalPolicy;
use crate::manifest::rules::{AtomKind, Rules};
use crate::manifest::{Manifest, RequestHabits};
use crate::run::Program;
use crate::tree::{NodeId, NodeInfo, Slot, Tree};

/// The built-in nodes that act on when an entry was written, or on whether it has changed.
const WATCHERS: [&str; 6] = [
    "GoalUpdated",
    "Serve",
    "SkipUnlessUpdated",
    "WaitForMessage",
    "WaitValueUpdate",
    "WasEntryUpdated",
];

/// The built-in nodes whose state tells all that they go on with after a child, even in a tick.
const TRANSPARENT: [&str; 18] = [
    "AsyncFallback",
    "AsyncSequence",
    "Delay",
    "Fallback",
    "FallbackWithMemory",
    "ForceFailure",
    "ForceSuccess",
    "Inverter",
    "KeepRunningUntilFailure",
    "ReactiveFallback",
    "ReactiveSequence",
    "Repeat",
    "Resumable",
    "RetryUntilSuccessful",
    "Sequence",
    "SequenceStar",
    "SequenceWithMemory",
    "Timeout",
];

#[derive(Default)]
pub(super) struct Plan {
    pub inputs: Vec<OutsideInput>,
    /// By node.
    pub nodes: Vec<NodePlan>,
    /// The lazy inputs that are read as a tick begins, and those that rules follow as it ends.
    pub observed: Vec<usize>,
    pub observed_by_rules: Vec<usize>,
    pub served: Vec<ServedPlan>,
    /// By the number of its endpoint: the server that an action's goals go to.
    pub servers: Vec<usize>,
    /// The nodes that may keep something from one tick to the next.
    pub listed: Vec<NodeId>,
    /// The entries whose values are known to be of no use after some time.
    pub lifetimes: Vec<(Slot, Lifetime)>,
    lazy_by_slot: FxHashMap<Slot, usize>,
}

/// A topic, a frame or a queue.
pub(super) struct OutsideInput {
    /// What a scenario calls it.
    pub name: String,
    pub slot: Slot,
    pub of: Option<Type>,
    pub kind: InputKind,
    pub max_age: Option<Duration>,
    pub is_required: bool,
    /// A frame, and the one that it is located in.
    pub frames: Option<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InputKind {
    /// Only its present value counts, which is chosen when a node that names it is called.
    Lazy,
    /// It counts whether a message is new, which is chosen before each tick.
    Watched,
    Queue,
}

#[derive(Default)]
pub(super) struct NodePlan {
    /// The lazy inputs that it names.
    pub inputs: Vec<usize>,
    /// Whether two runs that reach it in the same state go on alike.
    pub is_junction: bool,
    pub request: Option<RequestPlan>,
}

pub(super) struct RequestPlan {
    pub server: String,
    pub is_action: bool,
    pub habits: RequestHabits,
    pub reply_type: Option<Type>,
    pub feedback_type: Option<Type>,
    /// Whether anything can tell how long its cancelled goals go on. Others end at once.
    pub is_tracked: bool,
}

pub(super) struct ServedPlan {
    pub name: String,
    pub action: Arc<str>,
    pub goal_type: Option<Type>,
    pub policy: NewGoalPolicy,
    /// The lazy inputs that its `Serve` names.
    pub inputs: Vec<usize>,
}

/// What the probe has noted of a node as it was built.
pub(super) struct NodeNotes {
    pub id: NodeId,
    /// All the entries that it names, and those of them that follow a topic.
    pub named: Vec<Slot>,
    pub slots: Vec<Slot>,
    /// Those that it writes before it ticks a child or succeeds, and does not read.
    pub given: Vec<Slot>,
    pub observes: bool,
}

impl OutsideInput {
    /// Whether it can be without a value after it has had one.
    pub fn can_lapse(&self) -> bool {
        self.max_age.is_some() || self.frames.is_some()
    }
}

impl Plan {
    pub fn of(program: &Program, manifest: &Manifest, notes: &[NodeNotes]) -> Self {
        let tree = &program.tree;
        let mut plan = Self { inputs: inputs(program, manifest), ..Self::default() };
        plan.find_watched_inputs(tree, manifest, notes);
        let lazy =
            plan.inputs.iter().enumerate().filter(|(_, input)| input.kind == InputKind::Lazy);
        plan.lazy_by_slot = lazy.map(|(number, input)| (input.slot, number)).collect();
        for node in tree.nodes() {
            let is_clear = |parent: NodeId| {
                let above = tree.node(parent);
                let is_transparent = above
                    .built_in()
                    .map_or(above.model().is_none(), |id| TRANSPARENT.contains(&id));
                is_transparent && plan.nodes[parent.index()].is_junction
            };
            let is_junction = node.parent().is_none_or(is_clear);
            plan.nodes.push(NodePlan { is_junction, ..NodePlan::default() });
        }
        for note in notes {
            let inputs = plan.lazy_among(&note.slots);
            plan.observed.extend(inputs.iter().filter(|_| note.observes));
            plan.nodes[note.id.index()].inputs = inputs;
        }
        plan.observed_by_rules = plan.lazy_among(&program.wiring.rules.observed_slots());
        plan.plan_requests(program, manifest);
        plan.listed = relevance::keeping_nodes(tree, manifest, notes);
        if !tree.nodes().any(relevance::hides_reads) {
            plan.ignore_unread_feedback(program, notes);
            plan.lifetimes = lifetimes::find(program, notes);
        }
        for action in &program.wiring.served.actions {
            let Some(node) = action.node else { continue };
            plan.served.push(ServedPlan {
                name: action.name.clone(),
                action: Arc::clone(&action.offer.action),
                goal_type: action.goal_type.clone(),
                policy: action.offer.policy,
                inputs: plan.nodes[node.index()].inputs.clone(),
            });
        }
        plan
    }

    /// The numbers of the lazy inputs that have these entries.
    pub fn lazy_among(&self, slots: &[Slot]) -> Vec<usize> {
        let inputs = slots.iter().filter_map(|slot| self.lazy_by_slot.get(slot).copied());
        let mut inputs: Vec<_> = inputs.collect();
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    pub fn request(&self, node: usize) -> Option<&RequestPlan> {
        self.nodes.get(node)?.request.as_ref()
    }

    fn find_watched_inputs(&mut self, tree: &Tree, manifest: &Manifest, notes: &[NodeNotes]) {
        let blackboard = tree.blackboard();
        let watches = |note: &&NodeNotes| {
            let node = tree.node(note.id);
            node.built_in().is_some_and(|id| WATCHERS.contains(&id))
                || manifest.request_habits(node.type_id()).is_some_and(|habits| habits.resends)
        };
        let watched: Vec<_> = notes.iter().filter(watches).flat_map(|note| &note.slots).collect();
        // Such an entry follows some topic, as a subtree's copy of a field does.
        let is_copy = |slot: &&Slot| {
            blackboard.is_topic(**slot) && self.inputs.iter().all(|input| input.slot != **slot)
        };
        let watches_a_copy = watched.iter().any(is_copy);
        for input in self.inputs.iter_mut().filter(|input| input.kind == InputKind::Lazy) {
            let is_written =
                tree.writes(input.slot) && manifest.declares(blackboard.key(input.slot));
            if watches_a_copy || is_written || watched.contains(&&input.slot) {
                input.kind = InputKind::Watched;
            }
        }
    }

    fn plan_requests(&mut self, program: &Program, manifest: &Manifest) {
        let tree = &program.tree;
        let wiring = &program.wiring;
        let endpoint =
            |number: usize| wiring.endpoints.get_index(number).map(|(endpoint, _)| endpoint);
        let route = |number: usize| {
            let resource =
                endpoint(number).map(|to| to.resource.clone().unwrap_or(full_name(&to.name)));
            Route { resource: resource.unwrap_or_default().into(), ..Route::default() }
        };
        let routes: Vec<_> = (0..wiring.endpoints.len()).map(route).collect();
        let mut is_tracked = vec![false; routes.len()];
        let mut pending: Vec<_> = (wiring.senders.iter())
            .filter(|(node, _)| is_followed(tree.node(*node), tree, &wiring.rules))
            .map(|(_, endpoint)| endpoint.0)
            .collect();
        while let Some(number) = pending.pop() {
            if !std::mem::replace(&mut is_tracked[number], true) {
                let shares = |other: &usize| routes[number].shares(&routes[*other].resource);
                pending.extend((0..routes.len()).filter(shares));
            }
        }
        // One server can stand for all whose goals end at once, which keeps the ledger small.
        let has_cancels = tree.nodes().any(|node| manifest.is_cancel(node.type_id()));
        let name_of = |number| endpoint(number).map(|to| full_name(&to.name));
        let server = |number: usize| match is_tracked[number] || has_cancels {
            true => {
                1 + (0..=number)
                    .position(|other| name_of(other) == name_of(number))
                    .unwrap_or(number)
            }
            false => 0,
        };
        self.servers = (0..routes.len()).map(server).collect();
        for (node, number) in &wiring.senders {
            let id = tree.node(*node).type_id();
            let Some(habits) = manifest.request_habits(id) else { continue };
            let is_action = manifest.remote_sort(id) == Some(Sort::Action);
            self.nodes[node.index()].request = Some(RequestPlan {
                server: name_of(number.0).unwrap_or_default(),
                is_action,
                habits,
                reply_type: manifest
                    .remote_type(id, if is_action { Part::Result } else { Part::Response }),
                feedback_type: is_action
                    .then(|| manifest.remote_type(id, Part::Feedback))
                    .flatten(),
                is_tracked: is_action && is_tracked[number.0],
            });
        }
    }
}

fn full_name(name: &str) -> String {
    crate::offline::servers::full_name(name).to_string()
}

/// Whether a rule asks if the node's goals are live, or the node asks how a cancelled one ended.
fn is_followed(node: NodeInfo, tree: &Tree, rules: &Rules) -> bool {
    rules.atoms.iter().any(|atom| atom.kind == AtomKind::Live && atom.nodes.contains(&node.id()))
        || can_be_resumed(tree, node.id())
}

fn can_be_resumed(tree: &Tree, node: NodeId) -> bool {
    let mut above = std::iter::successors(tree.node(node).parent(), |id| tree.node(*id).parent());
    above.any(|id| tree.node(id).built_in() == Some("Resumable"))
}

fn inputs(program: &Program, manifest: &Manifest) -> Vec<OutsideInput> {
    let wiring = &program.wiring;
    let topics = wiring.topics.iter().filter(|topic| !topic.is_transforms()).map(|topic| {
        let message = manifest.message_type(&topic.endpoint.type_name);
        OutsideInput {
            name: if manifest.declares(&topic.key) {
                topic.key.clone()
            } else {
                full_name(&topic.endpoint.name)
            },
            slot: topic.slot,
            of: if topic.history.is_some() { message.map(Type::list) } else { message },
            kind: InputKind::Lazy,
            max_age: topic.max_age,
            is_required: topic.required,
            frames: None,
        }
    });
    let frames = wiring.frames.iter().map(|frame| OutsideInput {
        name: frame.key.clone(),
        slot: frame.slot,
        of: manifest.topic_type(&frame.key),
        kind: InputKind::Lazy,
        max_age: frame.spec.max_age,
        is_required: frame.spec.required,
        frames: Some((frame.spec.source.text.to_string(), frame.spec.target.text.to_string())),
    });
    let queues = wiring.jobs.queues.iter().map(|queue| OutsideInput {
        name: queue.key.clone(),
        slot: queue.slot,
        of: manifest.message_type(&queue.endpoint.type_name).map(Type::list),
        kind: InputKind::Queue,
        max_age: None,
        is_required: false,
        frames: None,
    });
    topics.chain(frames).chain(queues).collect()
}
