//! Runs a path of the graph again, and notes all that it takes to tell it.

use std::time::Instant;

use super::expansion::Expander;
use super::graph::Graph;
use super::machine::SearchState;
use super::queries::{self, Cube};
use super::schedule::TimedHop;
use super::servers::ServerAct;
use super::world::Move;
use crate::base::unknown::oracle::{self, Evidence, Knowledge, Made};
use crate::base::unknown::{Origin, Supplier, Unknown};
use crate::goals::requests::Ticket;
use crate::manifest::rules::AtomKind;
use crate::tree::{NodeId, Status};

pub(super) struct TracedTick {
    pub timed: TimedHop,
    /// The origins that were there before it.
    pub live: Vec<Origin>,
    /// By input: the origin of what that has in this tick.
    pub inputs: Vec<Origin>,
    pub known: Vec<Knowledge>,
    pub made: Vec<(Origin, Made)>,
    pub moves: Vec<Move>,
    pub answers: Vec<(NodeId, Status)>,
    pub running: Vec<NodeId>,
    /// The goals that are being cancelled after it.
    pub cancelled: Vec<Ticket>,
    /// The conditions that rules name, by the numbers of their atoms, with their truths.
    pub conditions: Vec<(usize, bool)>,
}

pub(super) struct Retraced {
    pub ticks: Vec<TracedTick>,
    /// The parts of messages that anything reads.
    pub touched: Vec<Unknown>,
}

pub(super) fn retrace(
    expander: &mut Expander,
    graph: &Graph,
    start: &SearchState,
    path: &[TimedHop],
    deadline: Instant,
) -> Option<Retraced> {
    oracle::with(|oracle| oracle.evidence = Some(Evidence::default()));
    let mut ticks = Vec::new();
    let mut state = None;
    for timed in path {
        let from = state.as_ref().unwrap_or(start);
        let Some((tick, next)) = retrace_tick(expander, graph, from, *timed, deadline) else {
            break;
        };
        ticks.push(tick);
        state = Some(next);
    }
    date_kept_successes(&mut ticks);
    queries::read_all(&mut expander.machine);
    let touched = oracle::with(|oracle| oracle.evidence.take())?.touched;
    (ticks.len() == path.len()).then_some(Retraced { ticks, touched })
}

/// Moves each success that was chosen only as its node asked to the tick at which its goal ended.
fn date_kept_successes(ticks: &mut [TracedTick]) {
    let mut succeeded = Vec::new();
    for made in ticks.iter_mut().flat_map(|tick| &mut tick.moves).rev() {
        match made {
            Move::KeptSuccess(node) => succeeded.push(*node),
            Move::Server { work, act, .. } if succeeded.contains(&work.node) => {
                succeeded.retain(|node| *node != work.node);
                *act = ServerAct::Succeed;
            }
            _ => {}
        }
    }
}

fn retrace_tick(
    expander: &mut Expander,
    graph: &Graph,
    from: &SearchState,
    timed: TimedHop,
    deadline: Instant,
) -> Option<(TracedTick, SearchState)> {
    let target = graph.fingerprints[graph.target(timed.hop.edge)];
    let label = graph.label(timed.hop.edge);
    let cube = match timed.hop.query {
        Some(query) => expander.run_to_query(from, target, label, query, deadline)?,
        None => expander.run_to(from, target, label, deadline).map(|()| Cube::default())?,
    };
    let machine = &mut expander.machine;
    let next = machine.snapshot().ok()?;
    let (known, made) = oracle::with(|oracle| {
        for more in &cube.known {
            let domain = oracle.domain_of(&more.unknown).and(&more.domain);
            oracle.assume(more.unknown.clone(), domain);
        }
        let made = oracle.evidence.as_mut().map(|evidence| std::mem::take(&mut evidence.made));
        (oracle.course.known().cloned().collect(), made.unwrap_or_default())
    });
    let world = machine.world.lock();
    let unwanted = world.works.iter().filter(|work| !work.is_wanted(machine.runner.requests()));
    let mut tick = TracedTick {
        timed,
        live: from.live.clone(),
        inputs: (0..machine.plan.inputs.len())
            .map(|input| oracle::current(Supplier::Input(input as u32)))
            .collect(),
        known,
        made,
        moves: world.moves.clone(),
        answers: machine.tree().answers().to_vec(),
        running: machine.tree().running_leaves().collect(),
        cancelled: unwanted.map(|work| work.ticket).collect(),
        conditions: Vec::new(),
    };
    drop(world);
    let facts = machine.facts();
    for number in 0..machine.rules.atoms.len() {
        if machine.rules.atoms[number].kind == AtomKind::Condition {
            let inputs = machine.plan.lazy_among(&machine.rules.atoms[number].slots());
            machine.with_blackboard(|world, blackboard| world.fill(&inputs, blackboard));
            let truth = machine.rules.atom_truth(number, machine.tree(), &facts);
            tick.conditions.push((number, truth.unwrap_or(false)));
        }
    }
    machine.with_blackboard(|world, blackboard| world.park(blackboard));
    Some((tick, next))
}
