//! Every order of what the tree, the servers, the network and the clock can do in a situation.
//!
//! The search stops in every state that it reaches, and checks that nothing is left behind from
//! there. The world checks the handover at every step. The server that takes the resource over
//! answers at once, since only the moment at which its goal leaves is in question.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::bench::SERVER_TIMEOUT;
use super::world::{DOCK, DRIVE, Step, TWIN, World};
use crate::goals::{End, Progress};

/// What is still to happen, in any order with the messages and the servers' work.
#[derive(Clone, Copy, Default, Hash, PartialEq, Eq)]
struct Plan {
    /// These come in this order.
    script: &'static [Step],
    losses: u8,
    timeouts: u8,
    /// How many goals may end without being cancelled.
    aborts: u8,
}

fn choices(world: &World, plan: Plan) -> Vec<(Step, Plan)> {
    let mut choices = Vec::new();
    if let [step, script @ ..] = plan.script {
        choices.push((*step, Plan { script, ..plan }));
    }
    for at in 0..world.network.len() {
        if world.can_deliver(at) {
            choices.push((Step::Deliver(at), plan));
        }
        if plan.losses > 0 && world.can_lose(at) {
            choices.push((Step::Lose(at), Plan { losses: plan.losses - 1, ..plan }));
        }
    }
    for model in (0..world.models.len()).filter(|model| *model != DOCK) {
        for (nth, (_, progress)) in world.running(model).into_iter().enumerate() {
            let aborts = plan.aborts.checked_sub((progress == Progress::Active).into());
            let work = Step::Work(model, nth, End::Aborted);
            choices.extend(aborts.map(|aborts| (work, Plan { aborts, ..plan })));
        }
    }
    if let Some(wait) = world.next_wait().filter(|_| plan.timeouts > 0) {
        choices.push((Step::Wait(wait), Plan { timeouts: plan.timeouts - 1, ..plan }));
    }
    choices
}

/// Checks every order, and that there are at least `states` different ones to check.
fn search(start: World, plan: Plan, states: usize) {
    let mut seen = HashSet::new();
    let mut open = vec![(start, plan, Vec::new())];
    while let Some((world, plan, path)) = open.pop() {
        for (step, plan) in choices(&world, plan) {
            let mut next = world.clone();
            let path = [&path[..], &[step]].concat();
            let is_new = catch_unwind(AssertUnwindSafe(|| {
                next.take(step);
                next.deliver_all_of(DOCK);
                let is_new = seen.insert((next.fingerprint(), plan));
                if is_new {
                    next.clone().assert_nothing_is_left_behind();
                }
                is_new
            }));
            if is_new.unwrap_or_else(|_| panic!("after {path:?}\n{world:#?}")) {
                open.push((next, plan, path));
            }
        }
    }
    assert!(seen.len() >= states, "only {} states", seen.len());
    println!("{} states", seen.len());
}

fn after(has_twin: bool, steps: &[Step]) -> World {
    let mut world = World::new(has_twin);
    for step in steps {
        world.take(*step);
    }
    world
}

fn driving(has_twin: bool, steps: &[Step]) -> World {
    let mut world = after(has_twin, &[steps, &[Step::Start(DRIVE)]].concat());
    world.deliver_all();
    world
}

#[test]
fn a_preemption_at_any_moment_of_a_goals_life() {
    let plan = Plan { script: &[Step::Start(DOCK)], losses: 1, aborts: 1, ..Plan::default() };
    search(after(false, &[Step::Start(DRIVE)]), plan, 100);
}

#[test]
fn a_refused_cancel_while_another_server_waits_for_the_resource() {
    let plan = Plan { script: &[Step::Start(DOCK)], losses: 1, timeouts: 2, aborts: 0 };
    search(driving(false, &[Step::Refuse(DRIVE)]), plan, 100);
}

#[test]
fn a_goal_that_is_accepted_after_its_time_has_run_out() {
    let steps = [Step::Start(DRIVE), Step::Wait(SERVER_TIMEOUT), Step::Start(DOCK)];
    search(after(false, &steps), Plan { timeouts: 1, losses: 1, ..Plan::default() }, 100);
}

#[test]
fn two_servers_of_one_name_of_which_one_rejects_and_the_other_refuses_to_cancel() {
    let world = after(true, &[Step::Reject(TWIN), Step::Refuse(DRIVE), Step::Start(DRIVE)]);
    search(world, Plan { script: &[Step::Halt(DRIVE)], ..Plan::default() }, 100);
}

#[test]
fn two_servers_of_one_name_of_which_one_aborts() {
    let plan = Plan { script: &[Step::Halt(DRIVE)], aborts: 1, ..Plan::default() };
    search(driving(true, &[]), plan, 100);
}

#[test]
fn a_server_that_is_cut_off_and_comes_back() {
    let script = &[Step::Start(DOCK), Step::CutOff(DRIVE), Step::Reconnect(DRIVE)];
    search(driving(false, &[Step::Refuse(DRIVE)]), Plan { script, ..Plan::default() }, 100);
}

#[test]
fn two_kills_in_a_row() {
    let mut world = driving(false, &[Step::Refuse(DRIVE)]);
    world.take(Step::Write);
    // Each guess would multiply the orders.
    world.disk.upcoming.clear();
    let script = &[Step::Kill, Step::Reconnect(DRIVE), Step::Kill];
    search(world, Plan { script, ..Plan::default() }, 100);
}
