//! The world around the runner in a search: topics that may say anything, and what it has done.

use std::sync::Arc;

use super::fan::Fan;
use super::plan::{InputKind, NodeNotes, Plan};
use super::servers::{OpenRequest, ServerAct};
use crate::base::unknown::oracle::{self, Closeness};
use crate::base::unknown::{Domain, Origin, Supplier, Unknown};
use crate::base::{Digest, State, StateVisitor, Time, TimerId, Value};
use crate::goals::GoalId;
use crate::goals::requests::Ticket;
use crate::tree::Blackboard;

/// Time stands still in a search, and timers end by choice.
pub(super) const NOW: Time = Time::ZERO;

/// How closely a search follows the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Approach {
    /// It allows more than can happen, in order to have few states.
    Coarse,
    /// The same with more states, and so with fewer false alarms.
    Fine,
    /// It allows only what a scenario can say easily, and so proves nothing.
    Plain,
    /// As `Plain`, but no input ever changes, and servers succeed when they are told to.
    Steady,
}

impl Approach {
    pub fn closeness(self) -> Closeness {
        match self {
            Self::Coarse => Closeness { last_item: 0, is_plain: false },
            Self::Fine => Closeness { last_item: 3, is_plain: false },
            Self::Plain => Closeness { last_item: 7, is_plain: true },
            Self::Steady => Closeness { last_item: 0, is_plain: true },
        }
    }

    pub fn is_plain(self) -> bool {
        self.closeness().is_plain
    }
}

/// Something that has happened in or just before a tick.
#[derive(Clone, Debug)]
pub(super) enum Move {
    /// A watched input has no new message.
    NoNews(usize),
    Silence(usize),
    /// An action or a service node is ticked.
    Call(usize),
    /// It turns out that the halted goal of this node has succeeded.
    KeptSuccess(usize),
    Sent(OpenRequest),
    Server {
        work: OpenRequest,
        act: ServerAct,
        message: Option<Origin>,
    },
    Goal {
        served: usize,
        origin: Origin,
    },
    CancelGoal {
        served: usize,
    },
}

pub(super) struct World {
    pub approach: Approach,
    /// Filled in as the tree loads.
    pub notes: Vec<NodeNotes>,
    pub plan: Arc<Plan>,
    pub works: Vec<OpenRequest>,
    /// The inputs that cannot lapse and are known to have spoken, if the approach remembers that.
    pub heard: Vec<usize>,
    pub is_first_tick: bool,
    goals_offered: u64,
    /// The rest is of the present run.
    pub ended_timers: Vec<TimerId>,
    /// The requests whose servers have let this tick pass, each with whether it was wanted.
    pub stalls: Vec<(Ticket, bool)>,
    pub moves: Vec<Move>,
    pub is_between_ticks: bool,
    /// In a steady run, whether the servers finish their work now.
    pub is_finishing: bool,
    filled: Vec<usize>,
    parked: Value,
    pub fan: Fan,
    pub digest: Digest,
}

impl State for World {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.field(&mut self.works);
        visitor.field(&mut self.heard);
        visitor.field(&mut self.is_first_tick);
        visitor.unhashed(|visitor| visitor.field(&mut self.goals_offered));
    }
}

impl World {
    pub fn new(approach: Approach) -> Self {
        Self {
            approach,
            notes: Vec::new(),
            plan: Arc::default(),
            works: Vec::new(),
            heard: Vec::new(),
            is_first_tick: true,
            goals_offered: 0,
            ended_timers: Vec::new(),
            stalls: Vec::new(),
            moves: Vec::new(),
            is_between_ticks: false,
            is_finishing: false,
            filled: Vec::new(),
            parked: Unknown::new(Origin { supplier: Supplier::Parked, serial: 0 }, None).into(),
            fan: Fan::default(),
            digest: Digest::default(),
        }
    }

    pub fn next_goal_id(&mut self) -> GoalId {
        self.goals_offered += 1;
        GoalId([2; 16]).prefix().goal(self.goals_offered)
    }

    /// What the input has in this tick, if it has anything.
    fn message(&self, number: usize) -> Unknown {
        let origin = oracle::current(Supplier::Input(number as u32));
        Unknown::new(origin, self.plan.inputs[number].of.clone())
    }

    fn can_be_silent(&self, number: usize) -> bool {
        let input = &self.plan.inputs[number];
        let is_sure = input.is_required && (self.is_first_tick || !input.can_lapse());
        !is_sure && !self.approach.is_plain() && !self.heard.contains(&number)
    }

    /// Chooses whether these lazy inputs have data, and gives their entries what they have.
    pub fn fill(&mut self, inputs: &[usize], blackboard: &mut Blackboard) {
        for number in inputs {
            // What a halt reads between two ticks may be gone by the second.
            let message = match self.is_between_ticks && !self.approach.is_plain() {
                true => Unknown::fresh(self.plan.inputs[*number].of.clone()),
                false => self.message(*number),
            };
            let slot = self.plan.inputs[*number].slot;
            if self.can_be_silent(*number) && !message.presence().is_true() {
                blackboard.clear(slot);
            } else {
                blackboard.set(slot, message.into(), NOW);
            }
            self.filled.push(*number);
        }
    }

    /// Takes what the lazy inputs have had off the blackboard, so that it is no part of the state.
    pub fn park(&mut self, blackboard: &mut Blackboard) {
        for number in self.filled.drain(..) {
            blackboard.set_hidden(self.plan.inputs[number].slot, self.parked.clone());
        }
    }

    pub fn park_all(&mut self, blackboard: &mut Blackboard) {
        let inputs = self.plan.inputs.iter().enumerate();
        self.filled.extend(
            inputs.filter(|(_, input)| input.kind == InputKind::Lazy).map(|(number, _)| number),
        );
        self.park(blackboard);
    }

    /// Chooses the news of the watched inputs and the queues.
    pub fn bring_news(&mut self, blackboard: &mut Blackboard) {
        if self.approach == Approach::Steady && !self.is_first_tick {
            return;
        }
        let plan = Arc::clone(&self.plan);
        for (number, input) in plan.inputs.iter().enumerate() {
            let held = blackboard.value(input.slot);
            match input.kind {
                InputKind::Lazy => {}
                InputKind::Queue => {
                    let waiting = self.message(number);
                    if is_known_to_have_items(held)
                        && let Some(length) = waiting.length().unknown()
                    {
                        let some = length.first_domain().and(&Domain::from(1.0));
                        oracle::with(|oracle| oracle.assume(Arc::new(length.clone()), some));
                    }
                    blackboard.set(input.slot, waiting.into(), NOW);
                }
                InputKind::Watched => {
                    let must_speak = self.is_first_tick
                        && (input.is_required || self.approach == Approach::Steady);
                    let can_lapse =
                        input.can_lapse() && !held.is_empty() && !self.approach.is_plain();
                    match if must_speak { 1 } else { oracle::choose(2 + usize::from(can_lapse)) } {
                        0 => self.moves.push(Move::NoNews(number)),
                        1 => drop(blackboard.set(input.slot, self.message(number).into(), NOW)),
                        _ => {
                            blackboard.clear(input.slot);
                            self.moves.push(Move::Silence(number));
                        }
                    }
                }
            }
        }
    }

    /// Notes which inputs this tick has found with data that they cannot lose again.
    pub fn note_heard(&mut self) {
        for (number, input) in self.plan.inputs.iter().enumerate() {
            if self.approach == Approach::Fine
                && input.kind == InputKind::Lazy
                && !input.can_lapse()
                && self.can_be_silent(number)
            {
                let presence = self.message(number).presence();
                if !oracle::with(|oracle| oracle.domain_of(&presence)).contains(0.0) {
                    self.heard.push(number);
                }
            }
        }
        self.heard.sort_unstable();
    }
}

fn is_known_to_have_items(list: &Value) -> bool {
    let Some(list) = list.unknown() else { return list.items().len() > 0 };
    let length = list.length();
    length
        .unknown()
        .is_some_and(|length| !oracle::with(|oracle| oracle.domain_of(length)).contains(0.0))
}
