//! The served actions of one tree: what a goal writes, and what its client is told.

mod bind;
mod reply;
mod trees;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

pub(super) use bind::ServeBinding;
use reply::ReplyTemplate;
pub(crate) use trees::TreeList;

use super::Manifest;
use super::bind::own::Assignments;
use super::bind::template::{MessageTemplate, Template, requests};
use crate::base::interface::{Part, Type, TypeName};
use crate::base::unknown::{Unknown, oracle};
use crate::base::{Span, Value};
use crate::goals::served::{Ending, GoalTree, Offer, Rejection, ServedGoals, ServedJob};
use crate::tree::engine::{GoalSource, GoalTurn, WorkEnd};
use crate::tree::script::{Fact, Script};
use crate::tree::{Blackboard, Context, NodeError, NodeId, Slot};

/// All that one tree serves.
#[derive(Debug, Default)]
pub(crate) struct ServedActions {
    pub actions: Vec<Arc<ServedAction>>,
    /// Whether the tree runs only while a goal asks for it.
    pub is_for_goals: bool,
    /// Where an entry asks TF. The tree knows only where its nodes do.
    pub transform_call: Option<Span>,
}

impl ServedActions {
    pub fn find(&self, action: &str) -> Option<&Arc<ServedAction>> {
        self.actions.iter().find(|served| *served.offer.action == *action)
    }

    /// Whether the messages of some topic become goals.
    pub fn takes_topics(&self) -> bool {
        self.actions.iter().any(|served| served.takes_topics)
    }

    /// Whether the tree has a `Serve` node.
    pub fn has_nodes(&self) -> bool {
        self.actions.iter().any(|served| served.node.is_some())
    }
}

impl Manifest {
    /// The type of a part of the action of the entry `name`, if that can be known.
    pub fn served_type(&self, name: &str, part: Part) -> Option<Type> {
        self.type_of(&self.served.get(name)?.1.as_ref()?.peer, part).ok()?
    }
}

/// An entry of `serve`, bound to a tree's blackboard.
pub(crate) struct ServedAction {
    /// The entry's.
    pub name: String,
    pub offer: Offer,
    pub type_name: TypeName,
    pub span: Span,
    pub goal_type: Option<Type>,
    /// Its `Serve`. An action without one has its goals run a whole tree.
    pub node: Option<NodeId>,
    takes_topics: bool,
    /// The hidden entries that the names `goal`, `ending` and `has_begun` stand for.
    goal_slot: Slot,
    ending_slot: Slot,
    has_begun_slot: Slot,
    /// A script is not `Sync`. Only the thread that has the tree ever takes this lock.
    scripts: Mutex<ServeScripts>,
}

struct ServeScripts {
    on_goal: Assignments,
    keys: Vec<GoalKey>,
    data_timeout: Option<Template>,
    accept_if: Option<Script>,
    again_if: Option<Script>,
    reload_if: Option<Script>,
    tree: Option<Template>,
    default_tree: Option<Template>,
    feedback: Option<ReplyTemplate>,
    result: Option<ReplyTemplate>,
    /// The entries of topics, and the goals that their messages become.
    goal_from: Vec<(Slot, MessageTemplate)>,
}

impl std::fmt::Debug for ServedAction {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("ServedAction").field("name", &self.name).finish_non_exhaustive()
    }
}

struct GoalKey {
    slot: Slot,
    value: Template,
}

/// Why an acceptable goal cannot be run.
#[derive(Debug, thiserror::Error)]
pub(crate) enum GoalMisfit {
    #[error("the goal gives `{key}` no value: {why}")]
    Key { key: String, why: NodeError },
    #[error("the goal cannot be worked out: {0}")]
    Assignment(NodeError),
    #[error("cannot tell the goal's tree: {0}")]
    Tree(NodeError),
    #[error("the goal names no tree")]
    Unnamed,
}

impl GoalMisfit {
    pub fn ending(&self) -> Ending {
        match self {
            Self::Key { .. } | Self::Assignment(_) => Ending::BadGoal,
            Self::Tree(_) | Self::Unnamed => Ending::NoTree,
        }
    }

    /// Whether a topic or TF may yet make up for it.
    pub fn lacks_data(&self) -> bool {
        matches!(self, Self::Key { why, .. } | Self::Assignment(why) if why.is_no_data())
    }
}

/// Runs `work` with other values in some entries. Nothing else can tell that they were there.
fn with_lent<T>(
    cx: &mut Context,
    values: impl IntoIterator<Item = (Slot, Value)>,
    work: impl FnOnce(&mut Context) -> T,
) -> T {
    let mut before = Vec::new();
    for (slot, value) in values {
        before.push((slot, cx.blackboard().value(slot).clone()));
        cx.set_hidden(slot, value);
    }
    let result = work(cx);
    for (slot, value) in before.into_iter().rev() {
        cx.set_hidden(slot, value);
    }
    result
}

impl ServedAction {
    /// Whether it assigns, or reads for the tree's sake, at moments that a search does not try.
    pub fn has_hooks(&self) -> bool {
        let scripts = self.scripts.lock();
        let mut replies = scripts.feedback.iter().chain(&scripts.result);
        !scripts.on_goal.is_empty()
            || scripts.again_if.is_some()
            || replies.any(|reply| !reply.before.is_empty())
    }

    /// Whether a search has to allow any value of `script`, which is worked out as a goal arrives.
    /// In a search a goal arrives when its turn comes, but a real one may have waited.
    fn is_beyond_search(&self, script: &Script, cx: &Context) -> bool {
        let changes = |slot: Slot| slot != self.goal_slot && !cx.blackboard().is_fixed(slot);
        oracle::is_open()
            && !oracle::with(|oracle| oracle.closeness.is_plain)
            && script.slots().into_iter().any(changes)
    }

    /// Applies `accept_if`. What is unknown, for lack of data, does not hold.
    pub fn judge(&self, goal: &Value, cx: &mut Context) -> Result<(), Rejection> {
        let scripts = self.scripts.lock();
        let Some(test) = &scripts.accept_if else { return Ok(()) };
        if self.is_beyond_search(test, cx) {
            return Ok(());
        }
        with_lent(cx, [(self.goal_slot, goal.clone())], |cx| {
            match test.decide(cx.blackboard(), cx.now()) {
                Ok(Some(true)) => Ok(()),
                _ => Err(Rejection::Unacceptable(test.explain(cx.blackboard(), cx.now()))),
            }
        })
    }

    /// Works out the job's tree and keys, from its message and the data as they are now.
    pub fn work_out(&self, job: &mut ServedJob, cx: &mut Context) -> Result<(), GoalMisfit> {
        let scripts = self.scripts.lock();
        with_lent(cx, [(self.goal_slot, job.message.clone())], |cx| {
            if let Some(tree) = &scripts.tree {
                let named = tree_name(tree, cx).map_err(GoalMisfit::Tree)?;
                let usual = self.usual_tree_of(&scripts, cx);
                let named =
                    named.filter(|name| usual.as_ref().is_none_or(|usual| usual.name != *name));
                let named = named.map(|name| self.goal_tree(name, false));
                job.tree = Some(named.or(usual).ok_or(GoalMisfit::Unnamed)?);
            }
            job.keys.clear();
            scripts.on_goal.run(cx).map_err(GoalMisfit::Assignment)?;
            for GoalKey { slot, value } in &scripts.keys {
                let misfit = |why| GoalMisfit::Key { key: cx.blackboard().key(*slot).into(), why };
                job.keys.push(match value {
                    Template::Expression(script) if self.is_beyond_search(script, cx) => {
                        Unknown::fresh(None).into()
                    }
                    _ => value.evaluate(cx).map_err(misfit)?,
                });
            }
            Ok(())
        })
    }

    pub fn data_timeout(&self, cx: &Context) -> Option<Duration> {
        self.scripts.lock().data_timeout.as_ref()?.seconds(cx).ok()
    }

    /// Applies `reload_if`.
    pub fn reloads(&self, cx: &Context) -> bool {
        holds(self.scripts.lock().reload_if.as_ref(), cx)
    }

    /// Applies `again_if`: whether the work that has succeeded was for an earlier goal.
    pub fn is_stale(&self, cx: &Context) -> bool {
        holds(self.scripts.lock().again_if.as_ref(), cx)
    }

    /// The tree that the manifest itself names: the only one, or else the default.
    pub fn usual_tree(&self, cx: &mut Context) -> Option<GoalTree> {
        self.usual_tree_of(&self.scripts.lock(), cx)
    }

    fn usual_tree_of(&self, scripts: &ServeScripts, cx: &mut Context) -> Option<GoalTree> {
        let name = with_lent(cx, [(self.goal_slot, Value::Empty)], |cx| {
            let mut templates = scripts.tree.iter().chain(&scripts.default_tree);
            templates.find_map(|template| tree_name(template, cx).ok()?)
        });
        Some(self.goal_tree(name?, true))
    }

    fn goal_tree(&self, name: Arc<str>, is_trusted: bool) -> GoalTree {
        GoalTree { action: Arc::clone(&self.offer.action), name, is_trusted }
    }

    /// The goal that the new message in `topic` becomes, if it becomes one.
    pub fn goal_from(&self, topic: Slot, cx: &mut Context) -> Option<Result<Value, NodeError>> {
        let scripts = self.scripts.lock();
        let (_, template) = scripts.goal_from.iter().find(|(slot, _)| *slot == topic)?;
        let complete =
            |goal| self.goal_type.as_ref().map_or(Value::clone(&goal), |of| of.complete(&goal));
        Some(template.build(cx).map(complete))
    }

    fn current_job(&self, cx: &mut Context) -> Option<ServedJob> {
        Some(served_goals(cx)?.current(&self.offer.action)?.0.clone())
    }

    /// The entries of a job's `keys`.
    pub fn key_slots(&self) -> Vec<Slot> {
        self.scripts.lock().keys.iter().map(|key| key.slot).collect()
    }

    pub fn write_keys(&self, job: &ServedJob, cx: &mut Context) {
        let scripts = self.scripts.lock();
        for (key, value) in scripts.keys.iter().zip(&job.keys) {
            cx.set(key.slot, value.clone());
        }
    }

    /// A number that changes when an entry that the feedback reads is written, if there is feedback.
    pub fn feedback_writes(&self, blackboard: &Blackboard) -> Option<u64> {
        let scripts = self.scripts.lock();
        let reads = scripts.feedback.as_ref()?.reads.iter();
        Some(reads.map(|slot| blackboard.writes(*slot)).sum())
    }

    /// There is none while a topic or a frame that it reads has no data.
    pub fn feedback(&self, job: &ServedJob, cx: &mut Context) -> Option<Value> {
        let scripts = self.scripts.lock();
        // A search has no client to tell.
        let template = scripts.feedback.as_ref().filter(|_| !oracle::is_open())?;
        let built = with_lent(cx, [(self.goal_slot, job.message.clone())], |cx| template.build(cx));
        (!built.lacks_data).then_some(built.message)
    }

    /// The entries that the result reads.
    pub fn result_reads(&self) -> Vec<Slot> {
        let scripts = self.scripts.lock();
        scripts.result.as_ref().map(|result| result.reads.clone()).unwrap_or_default()
    }

    /// The result of `job`. If it has not begun, `unset` has the entries that speak of other goals.
    pub fn result(
        &self,
        job: &ServedJob,
        ending: Ending,
        reason: &str,
        unset: Option<&[Slot]>,
        cx: &mut Context,
    ) -> Value {
        let scripts = self.scripts.lock();
        let Some(template) = scripts.result.as_ref().filter(|_| !oracle::is_open()) else {
            return Value::Empty;
        };
        let mut lent = Vec::new();
        if let Some(unset) = unset {
            lent.extend(unset.iter().map(|slot| (*slot, Value::Empty)));
            lent.extend(scripts.keys.iter().map(|key| key.slot).zip(job.keys.iter().cloned()));
        }
        lent.push((self.goal_slot, job.message.clone()));
        lent.push((self.ending_slot, ending.as_str().into()));
        lent.push((self.has_begun_slot, unset.is_none().into()));
        let reason_slot = cx.blackboard().root_slot(&Fact::Reason.to_string());
        lent.extend(reason_slot.map(|slot| (slot, reason.into())));
        with_lent(cx, lent, |cx| template.build(cx).message)
    }
}

fn holds(test: Option<&Script>, cx: &Context) -> bool {
    test.is_some_and(|test| matches!(test.decide(cx.blackboard(), cx.now()), Ok(Some(true))))
}

fn tree_name(template: &Template, cx: &Context) -> Result<Option<Arc<str>>, NodeError> {
    let name = template.evaluate(cx)?;
    Ok(name.as_str().map(str::trim).filter(|name| !name.is_empty()).map(Arc::from))
}

fn served_goals<'c>(cx: &'c mut Context) -> Option<&'c mut ServedGoals> {
    Some(&mut requests(cx).ok()?.served)
}

impl GoalSource for Arc<ServedAction> {
    fn turn(&self, cx: &mut Context) -> Option<GoalTurn> {
        let (_, has_begun) = served_goals(cx)?.current(&self.offer.action)?;
        Some(if has_begun { GoalTurn::Begun } else { GoalTurn::New })
    }

    fn begin(&self, cx: &mut Context) {
        let Some(job) = self.current_job(cx) else { return };
        self.write_keys(&job, cx);
        if let Some(goals) = served_goals(cx) {
            goals.begin(job.id);
        }
    }

    fn serve(
        &self,
        cx: &mut Context,
        tick: &mut dyn FnMut(&mut Context) -> Option<WorkEnd>,
    ) -> bool {
        let Some(goals) = served_goals(cx) else { return false };
        let id = goals.current(&self.offer.action).map(|(job, _)| job.id);
        let outer = goals.tick_for(id);
        let end = tick(cx);
        if let Some(goals) = served_goals(cx) {
            goals.tick_for(outer);
        }
        let Some((ending, reason)) = end.map(ending_of) else { return false };
        let Some(job) = self.current_job(cx) else { return false };
        if ending == Ending::Success
            && self.is_stale(cx)
            && served_goals(cx).is_some_and(|goals| goals.begin_again(job.id))
        {
            return true;
        }
        // Later nodes of this tick may write what the result reads.
        let result = self.result(&job, ending, &reason, None, cx);
        if let Some(goals) = served_goals(cx) {
            goals.conclude(job.id, ending, reason, result);
        }
        false
    }
}

pub(crate) fn ending_of(end: WorkEnd) -> (Ending, String) {
    match end {
        WorkEnd::Success => (Ending::Success, String::new()),
        WorkEnd::Failure(why) => (Ending::Failure, why),
        WorkEnd::Skipped => (Ending::Skipped, "all the work was skipped".into()),
        WorkEnd::Error(why) => (Ending::Error, why),
    }
}
