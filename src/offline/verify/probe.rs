//! Makes the world's choices as a tick reaches the nodes that they matter to.

use std::sync::Arc;

use parking_lot::Mutex;

use super::plan::NodeNotes;
use super::world::{Approach, Move, NOW, World};
use crate::base::unknown::oracle;
use crate::base::{Digest, Purpose, State, StateVisitor};
use crate::goals::requests::Requests;
use crate::manifest::Manifest;
use crate::tree::engine::{Probe, ProbedCall};
use crate::tree::{NodeBuilder, NodeError, NodeKind, Slot};

pub(super) struct SearchProbe {
    pub world: Arc<Mutex<World>>,
    pub manifest: Arc<Manifest>,
}

impl Probe for SearchProbe {
    fn attach(&self, node: &mut NodeBuilder, slots: &[Slot]) -> bool {
        let blackboard = &node.assembly.blackboard;
        let is_input =
            |slot: &Slot| blackboard.is_topic(*slot) || blackboard.key(*slot).starts_with("topic:");
        let inputs: Vec<_> = slots.iter().copied().filter(is_input).collect();
        let is_of_manifest = self.manifest.defines(node.type_id());
        let is_asked = node.kind() == NodeKind::Condition
            || self.manifest.request_habits(node.type_id()).is_some();
        let is_followed = !inputs.is_empty() || (is_of_manifest && is_asked);
        let observes = node.assembly.observers.last() == Some(&node.id);
        let notes = NodeNotes {
            id: node.id,
            named: slots.to_vec(),
            given: NodeNotes::given_by(node),
            slots: inputs,
            observes,
        };
        self.world.lock().notes.push(notes);
        is_followed
    }

    fn before(&self, call: &mut ProbedCall) -> Result<(), NodeError> {
        let world = &mut *self.world.lock();
        let plan = Arc::clone(&world.plan);
        let node = call.cx.node().index();
        let Some(own) = plan.nodes.get(node) else { return Ok(()) };
        if call.is_entry && own.is_junction && own.request.is_none() && world.has_been_here(call) {
            return Err(NodeError::new("another run has gone on from here"));
        }
        world.fill(&own.inputs, call.blackboard_mut());
        if call.is_entry
            && own.request.is_some()
            && let Some(requests) = call.cx.host::<Requests>()
        {
            world.late_moves(node, requests);
            world.moves.push(Move::Call(node));
        }
        Ok(())
    }
}

/// All that the rest of a tick depends on, apart from what is known of unknowns.
struct Junction<'j, 'a, 't> {
    call: &'j mut ProbedCall<'a, 't>,
    world: &'j mut World,
}

impl State for Junction<'_, '_, '_> {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.field(self.call);
        if let Some(requests) = self.call.cx.host::<Requests>() {
            visitor.field(requests);
        }
        visitor.field(self.world);
        visitor.list(&mut self.world.stalls, Default::default, |visitor, (ticket, is_wanted)| {
            visitor.field(ticket);
            visitor.field(is_wanted);
        });
    }
}

impl World {
    /// Whether an earlier run of this tick has come to `call` with nothing different that counts.
    fn has_been_here(&mut self, call: &mut ProbedCall) -> bool {
        if self.approach == Approach::Steady || !call.is_untroubled() || !self.fan.wants_junction()
        {
            return false;
        }
        self.park(call.blackboard_mut());
        let mut digest = std::mem::take(&mut self.digest);
        let listed = digest.take_in(&mut Junction { call, world: self }, NOW, Purpose::WithinTick);
        self.add_run(&mut digest);
        let is_known =
            listed.is_ok() && self.fan.reach_junction(digest.fingerprint(), call.answers());
        self.digest = digest;
        oracle::with(|oracle| oracle.is_dismissed = is_known);
        is_known
    }

    /// Adds what this run has done that is in no state, and yet in its label or its names.
    fn add_run(&self, digest: &mut Digest) {
        digest.word(self.ended_timers.len() as u64);
        for timer in &self.ended_timers {
            digest.word(u64::from(timer.0) << 32 | u64::from(timer.1));
        }
        oracle::with(|oracle| {
            digest.word(oracle.course.list_marks());
            for origin in &oracle.issued {
                digest.word(origin.number());
            }
        });
    }
}
