//! What a node can reach during a tick.

use std::any::Any;
use std::cell::Cell;
use std::fmt::{self, Write};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cause::Trail;
use super::place::Places;
use super::{Change, LogLine, NodeId, Outline, Status};
use crate::base::{Time, Value};
use crate::tree::{Blackboard, Input, NodeError, Slot};

/// How many attempts all recovery nodes together may begin in one tick.
const RETRIES_PER_TICK: usize = 100;

/// The world as one node sees it during one call.
pub struct Context<'t> {
    pub(super) blackboard: &'t mut Blackboard,
    pub(super) traces: &'t mut Traces,
    pub(super) host: &'t mut dyn Any,
    pub(super) now: Time,
    pub(super) node: NodeId,
    /// How many more rounds the nodes that loop within a tick may begin before they yield.
    pub(super) retries_left: usize,
    /// How many more catch branches halts may run. Nested ones could take exponential time.
    pub(super) catches_left: usize,
}

/// What ticks leave behind for the tree's owner.
#[derive(Default)]
pub(super) struct Traces {
    pub ticks: u64,
    pub changes: Vec<Change>,
    /// The explanations of leaves as they changed their answers, and how many more to keep.
    pub readings: Vec<(Change, String)>,
    pub readings_left: usize,
    pub reasons: FxHashMap<NodeId, String>,
    pub last_failure: Option<NodeId>,
    pub trail: Trail,
    pub wake_up: Cell<Option<Time>>,
    /// The first error of this tick or halt.
    pub error: Option<(NodeId, NodeError)>,
    /// The innermost `CatchError` whose child is being ticked.
    pub catcher: Option<NodeId>,
    /// The errors that conditions met as they observed: each with its `CatchError` and its node.
    pub to_catch: Vec<(NodeId, NodeId, NodeError)>,
    /// A tick, and how many items `ForEach` nodes have begun in it.
    pub items_begun: (u64, usize),
    pub log: Vec<LogLine>,
    /// What the nodes that a probe follows have answered, until their owner clears it.
    pub answers: Vec<(NodeId, Status)>,
    pub places: Places,
    /// For the names of nodes.
    pub outline: Option<Arc<Outline>>,
}

impl<'t> Context<'t> {
    #[inline]
    pub(super) fn new(
        blackboard: &'t mut Blackboard,
        traces: &'t mut Traces,
        host: &'t mut dyn Any,
        now: Time,
        node_count: usize,
    ) -> Self {
        Self {
            blackboard,
            traces,
            host,
            now,
            node: NodeId::ROOT,
            retries_left: RETRIES_PER_TICK,
            catches_left: 2 * node_count,
        }
    }

    /// The time of this tick, which is the same for every node.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The node that is being called.
    pub fn node(&self) -> NodeId {
        self.node
    }

    /// The entries of the whole tree.
    pub fn blackboard(&self) -> &Blackboard {
        self.blackboard
    }

    /// The present value of a port. A literal is text.
    pub fn get(&self, input: &Input) -> Result<Value, NodeError> {
        input.get(self.blackboard)
    }

    /// The same, except that a number from the call of a subtree is the text that it is written
    /// as, so that `007` keeps its zeros.
    pub fn get_as_written(&self, input: &Input) -> Result<Value, NodeError> {
        input.get_as_written(self.blackboard)
    }

    /// The present value of a port as a number. Text is parsed.
    pub fn number(&self, input: &Input) -> Result<f64, NodeError> {
        let value = self.get(input)?;
        let number = value.as_f64().or_else(|| Value::parse_number(value.as_str()?)?.as_f64());
        number.ok_or_else(|| NodeError::new(format_args!("{} is not a number", value.summary())))
    }

    /// Asks for a tick at `time`. The request holds until the next tick.
    pub fn wake_at(&self, time: Time) {
        let wake_up = &self.traces.wake_up;
        wake_up.set(Some(wake_up.get().map_or(time, |earlier| earlier.min(time))));
    }

    /// Writes an entry, whatever type it had.
    pub fn set(&mut self, slot: Slot, value: impl Into<Value>) {
        self.blackboard.set(slot, value.into(), self.now);
    }

    /// Writes an entry that only lends a value to a script, and stays out of every listing.
    pub(crate) fn set_hidden(&mut self, slot: Slot, value: Value) {
        self.blackboard.set_hidden(slot, value);
    }

    /// Tells monitors why this node answers as it does. An action's next start erases the reason.
    pub fn set_reason(&mut self, reason: impl fmt::Display) {
        self.traces.set_reason(self.node, reason);
    }

    /// Runs `work` as if the tick were at the earlier `time`.
    pub(crate) fn as_of<T>(&mut self, time: Time, work: impl FnOnce(&mut Self) -> T) -> T {
        let now = std::mem::replace(&mut self.now, time);
        let result = work(self);
        self.now = now;
        result
    }

    /// What the caller of [`Tree::tick`](super::Tree::tick) passed as the host, if it is a `T`.
    pub fn host<T: Any>(&mut self) -> Option<&mut T> {
        self.host.downcast_mut()
    }
}

impl Traces {
    /// Reuses the node's text, so that a failure on every tick allocates only once.
    pub fn set_reason(&mut self, node: NodeId, reason: impl fmt::Display) {
        let text = self.reasons.entry(node).or_default();
        text.clear();
        _ = write!(text, "{reason}");
    }

    #[inline]
    pub fn clear_reason(&mut self, node: NodeId) {
        if let Some(text) = self.reasons.get_mut(&node) {
            text.clear();
        }
    }

    #[cold]
    pub fn report(&mut self, node: NodeId, error: NodeError) {
        self.error.get_or_insert((node, error));
    }
}
