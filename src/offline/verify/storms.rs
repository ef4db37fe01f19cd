//! Looks for storms: goals that are sent over and over, although no input changes and no server fails.
//!
//! For each choice of inputs, the tree is ticked until it comes to rest. Then its goals succeed or,
//! if it has none, its shortest timer ends. It is a storm if it never comes to rest and sends goals,
//! or if it comes round to the same rest and has cancelled a goal for no reason on the way.

use std::time::Instant;

use super::machine::{Machine, SearchState, TickEnding};
use super::world::Move;
use crate::base::unknown::oracle;
use crate::base::{Diagnostic, StateError, TimerId};
use crate::goals::requests::Ticket;
use crate::tree::NodeId;

const MOST_RUNS: usize = 500;
const MOST_TICKS: usize = 1000;

struct SteadyTick {
    state: u128,
    /// The nodes of a goal that it has sent, and of one that it has cancelled with no news at all.
    sent: Option<usize>,
    cancelled: Option<usize>,
    /// Whether servers have finished their work before it.
    had_news: bool,
}

pub(super) fn find(
    machine: &mut Machine,
    start: &SearchState,
    deadline: Instant,
) -> Result<Vec<Diagnostic>, StateError> {
    let mut nodes = Vec::new();
    for _ in 0..MOST_RUNS {
        machine.restore(start)?;
        let node = steady_run(machine)?.filter(|node| !nodes.contains(node));
        nodes.extend(node);
        if oracle::with(|oracle| oracle.course.backtrack()).is_none() || Instant::now() > deadline {
            break;
        }
    }
    let storm = |node| {
        let node = machine.tree().node(NodeId(node as u32));
        let message = format!(
            "a storm of goals: `{}` starts again and again, while no input changes",
            node.name()
        );
        let help =
            "a reactive parent may tick an earlier action anew, or a condition may undo itself";
        Diagnostic::error(message).at(&node.span()).with_help(help)
    };
    Ok(nodes.into_iter().map(storm).collect())
}

/// The node of a storm, if the oracle's present choices lead to one.
fn steady_run(machine: &mut Machine) -> Result<Option<usize>, StateError> {
    // The ticks since a timer last ended, and the states in which one has.
    let mut ticks = Vec::<SteadyTick>::new();
    let mut timed_rests = Vec::new();
    let mut ending = Vec::new();
    let mut is_finishing = false;
    for _ in 0..MOST_TICKS {
        let Some(tick) = steady_tick(machine, std::mem::take(&mut ending), is_finishing)? else {
            break;
        };
        let state = tick.state;
        let earlier =
            |ticks: &[SteadyTick]| ticks.iter().rposition(|earlier| earlier.state == state);
        let last_news = if tick.had_news {
            ticks.len()
        } else {
            ticks.iter().rposition(|tick| tick.had_news).unwrap_or(0)
        };
        let round = earlier(&ticks[last_news..]).map(|place| last_news + place + 1);
        ticks.push(tick);
        is_finishing = false;
        let Some(round) = round else { continue };
        if let Some(node) = ticks[round..].iter().find_map(|tick| tick.sent) {
            return Ok(Some(node));
        }
        let came_round = earlier(&ticks[..last_news]);
        if let Some(node) =
            came_round.and_then(|rest| ticks[rest + 1..].iter().find_map(|tick| tick.cancelled))
        {
            return Ok(Some(node));
        }
        is_finishing = came_round.is_none() && !machine.world.lock().works.is_empty();
        if !is_finishing {
            let shortest = machine.digest().timers.iter().min_by_key(|timer| timer.length);
            let Some(timer) = shortest.filter(|_| !timed_rests.contains(&state)) else { break };
            ending.push(timer.id);
            timed_rests.push(state);
            ticks.clear();
        }
    }
    Ok(None)
}

fn steady_tick(
    machine: &mut Machine,
    ending: Vec<TimerId>,
    is_finishing: bool,
) -> Result<Option<SteadyTick>, StateError> {
    let is_quiet = ending.is_empty() && !is_finishing;
    let mut world = machine.world.lock();
    world.is_finishing = is_finishing;
    let before = world.works.clone();
    drop(world);
    if !matches!(machine.run(ending)?, TickEnding::Ticked(None)) {
        return Ok(None);
    }
    let state = machine.fingerprint()?;
    let world = machine.world.lock();
    let is_goal = |ticket| matches!(ticket, Ticket::Goal(_));
    let sent = world.moves.iter().find_map(|made| match made {
        Move::Sent(work) if is_goal(work.ticket) => Some(work.node),
        _ => None,
    });
    let mut gone = before.iter().filter(|old| {
        is_goal(old.ticket) && world.works.iter().all(|work| work.ticket != old.ticket)
    });
    let cancelled = gone.next().filter(|_| is_quiet).map(|work| work.node);
    Ok(Some(SteadyTick { state, sent, cancelled, had_news: is_finishing }))
}
