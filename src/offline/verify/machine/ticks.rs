//! One run of a machine: all that happens between two ticks, and the second of them.

use std::sync::Arc;

use super::Machine;
use crate::base::interface::Type;
use crate::base::unknown::{REAL, Supplier, Unknown, oracle};
use crate::base::{StateError, Time, TimerId, Value};
use crate::goals::GoalId;
use crate::goals::served::{NewGoalPolicy, RequestNumber};
use crate::manifest::rules::{Atom, TickFacts};
use crate::offline::verify::plan::Lifetime;
use crate::offline::verify::servers::OpenRequest;
use crate::offline::verify::world::{Approach, Move, NOW, World};
use crate::run::{ClientRequest, ClientWish, RunInput};
use crate::tree::{Blackboard, NodeId, Tree};

/// An error that has ended the run of the tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::offline::verify) struct TickFault {
    pub node: NodeId,
    pub message: String,
}

pub(in crate::offline::verify) enum TickEnding {
    /// It has met an earlier run at a junction.
    Merged,
    Ticked(Option<TickFault>),
}

/// The answers of a tick differ from run to run, so to a rule they are unknowns.
pub(in crate::offline::verify) struct SearchFacts(Vec<OpenRequest>);

impl TickFacts for SearchFacts {
    fn has_answered(&self, number: usize, _: &Atom, _: &Tree) -> bool {
        let origin = oracle::current(Supplier::Answer(number as u32));
        Unknown::new(origin, Some(Type::Bool)).is_true()
    }

    fn is_live(&self, node: NodeId) -> bool {
        self.0.iter().any(|work| work.node == node.index())
    }

    fn now(&self) -> Time {
        NOW
    }

    fn clock(&self) -> Value {
        Unknown::new(oracle::current(Supplier::Clock), Some(REAL)).into()
    }
}

impl Machine {
    pub fn facts(&self) -> SearchFacts {
        SearchFacts(self.world.lock().works.clone())
    }

    /// Makes the timers `ending` end, lets the world move, and ticks.
    pub fn run(&mut self, ending: Vec<TimerId>) -> Result<TickEnding, StateError> {
        self.await_tick(ending)?;
        Ok(self.tick())
    }

    /// All of a run that comes before its tick.
    pub fn await_tick(&mut self, ending: Vec<TimerId>) -> Result<(), StateError> {
        let mut world = self.world.lock();
        world.moves.clear();
        world.stalls.clear();
        world.ended_timers.clone_from(&ending);
        drop(world);
        if !ending.is_empty() {
            self.take_in(ending)?;
        }
        self.with_blackboard(|world, blackboard| world.bring_news(blackboard));
        self.world.lock().is_between_ticks = true;
        for served in 0..self.plan.served.len() {
            self.client_moves(served);
        }
        self.world.lock().is_between_ticks = false;
        self.early_server_moves();
        self.with_blackboard(World::park);
        self.forget_the_spent(false);
        Ok(())
    }

    pub fn tick(&mut self) -> TickEnding {
        self.tree_mut().clear_answers();
        let plan = Arc::clone(&self.plan);
        self.with_blackboard(|world, blackboard| world.fill(&plan.observed, blackboard));
        let mut fault = self.apply(RunInput::Tick);
        let Self { runner, has_answered, .. } = self;
        for change in runner.tree_mut().into_iter().flat_map(|tree| tree.drain_changes()) {
            has_answered[change.node.index()] = true;
        }
        if oracle::with(|oracle| oracle.is_dismissed) {
            return TickEnding::Merged;
        }
        if let Some(fault) = &fault {
            self.has_answered[fault.node.index()] = true;
        }
        self.hear_prompt_replies();
        self.with_blackboard(|world, blackboard| world.fill(&plan.observed_by_rules, blackboard));
        let facts = self.facts();
        if let Some(Err(error)) =
            self.runner.tree_mut().map(|tree| self.rules.observe(tree, &facts))
        {
            fault.get_or_insert(TickFault { node: NodeId::ROOT, message: error.to_string() });
        }
        self.with_blackboard(|world, blackboard| {
            world.note_heard();
            world.park(blackboard);
            world.is_first_tick = false;
        });
        self.forget_the_spent(true);
        self.blur_tallies();
        TickEnding::Ticked(fault)
    }

    pub fn with_blackboard<T>(&mut self, work: impl FnOnce(&mut World, &mut Blackboard) -> T) -> T {
        let tree = self.runner.tree_mut().expect("a machine begins by loading its program");
        work(&mut self.world.lock(), tree.blackboard_mut())
    }

    /// A goal that would wait its turn is as one that comes when its turn has.
    fn client_moves(&mut self, served: usize) {
        let plan = Arc::clone(&self.plan);
        let offer = &plan.served[served];
        self.may_cancel(served);
        let goals = &self.runner.requests().served;
        let has_room = match goals.open(&offer.action).count() {
            0 => true,
            1 => goals.current(&offer.action).is_some() && offer.policy != NewGoalPolicy::Queue,
            _ => false,
        };
        let comes = match self.approach {
            Approach::Steady => self.world.lock().is_first_tick,
            _ => has_room && oracle::choose(2) == 1,
        };
        if !comes {
            return;
        }
        let origin = oracle::fresh(Supplier::Client(served as u32));
        let goal = Unknown::new(origin, offer.goal_type.clone());
        let is_plain = self.approach.is_plain();
        let id = self.with_blackboard(|world, blackboard| {
            if is_plain {
                world.fill(&offer.inputs, blackboard);
            }
            world.moves.push(Move::Goal { served, origin });
            world.next_goal_id()
        });
        self.hear_client(served, id, ClientWish::Goal(goal.into()));
        // Only a goal that takes over leaves a trace if it is cancelled before the next tick.
        if offer.policy == NewGoalPolicy::Update && !is_plain {
            self.may_cancel(served);
        }
    }

    fn may_cancel(&mut self, served: usize) {
        let current = self.runner.requests().served.current(&self.plan.served[served].action);
        if let Some(id) = current.map(|(job, _)| job.id)
            && self.approach != Approach::Steady
            && oracle::choose(2) == 1
        {
            self.world.lock().moves.push(Move::CancelGoal { served });
            self.hear_client(served, id, ClientWish::Cancel(0));
        }
    }

    fn hear_client(&mut self, served: usize, id: GoalId, wish: ClientWish) {
        let action = Arc::clone(&self.plan.served[served].action);
        self.apply(RunInput::Client(ClientRequest {
            number: RequestNumber::default(),
            action,
            id,
            wish,
        }));
        self.hear_prompt_replies();
    }

    /// The end of one goal may let another leave, whose server can then move as well.
    fn early_server_moves(&mut self) {
        let mut moved = Vec::new();
        loop {
            let mut world = self.world.lock();
            let requests = self.runner.requests();
            let is_due = |work: &&OpenRequest| {
                world.moves_early(work, requests) && !moved.contains(&work.ticket)
            };
            let Some(work) = world.works.iter().find(is_due).copied() else { return };
            moved.push(work.ticket);
            let frees_resource = !work.is_wanted(requests);
            let replies = world.server_move(work, requests);
            drop(world);
            let has_ended = frees_resource && !replies.is_empty();
            for reply in replies {
                self.apply(reply);
            }
            // The driver may or may not get round to sending before the tick.
            let has_queued = self.runner.requests().ledger.has_queued_goals();
            if has_ended && has_queued && (self.approach.is_plain() || oracle::choose(2) == 0) {
                self.apply(RunInput::Advance);
                self.hear_prompt_replies();
            }
        }
    }

    fn hear_prompt_replies(&mut self) {
        loop {
            let replies = self.world.lock().prompt_replies(self.runner.requests());
            if replies.is_empty() {
                return;
            }
            for reply in replies {
                self.apply(reply);
            }
            self.apply(RunInput::Advance);
        }
    }

    /// Takes out of the state what will be written or chosen before it is next read.
    fn forget_the_spent(&mut self, is_after_tick: bool) {
        self.world.lock().forget_kept_ends(self.runner.requests_mut());
        let plan = Arc::clone(&self.plan);
        for (slot, lifetime) in &plan.lifetimes {
            let is_spent = match lifetime {
                Lifetime::Tick => true,
                Lifetime::Queue => is_after_tick && self.approach == Approach::Coarse,
                Lifetime::RunOf(node) => {
                    !self.tree().runs(*node) && !self.tree().belongs_to_a_place(*slot)
                }
                Lifetime::GoalOf(action) => {
                    self.runner.requests().served.open(action).all(|(_, has_begun)| !has_begun)
                }
            };
            if is_spent {
                // An empty one would pass for a silent topic.
                let blank =
                    if matches!(lifetime, Lifetime::Tick) { false.into() } else { Value::Empty };
                self.tree_mut().blackboard_mut().set_hidden(*slot, blank);
            }
        }
    }

    /// A count that nothing has asked about becomes any number, so that it makes no new states.
    fn blur_tallies(&mut self) {
        let Some(tree) = self.runner.tree_mut() else { return };
        for slot in &self.tallies {
            if matches!(tree.blackboard().value(*slot), Value::Int(_) | Value::Float(_)) {
                let origin = oracle::fresh(Supplier::Tally(slot.index() as u32));
                tree.blackboard_mut().set_hidden(*slot, Unknown::new(origin, Some(REAL)).into());
            }
        }
    }
}
