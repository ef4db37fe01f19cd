//! Long random stories with every kind of fault.

use std::hash::{DefaultHasher, Hasher};
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::bench::{Bench, new_ledger, prefix};
use super::world::{Step, World};
use crate::base::{State, Time};
use crate::goals::{Answer, End, Ledger};

fn step() -> impl Strategy<Value = Step> {
    let node = || 0..3_usize;
    let end = prop::sample::select(&[End::Succeeded, End::Aborted][..]);
    let millis = prop_oneof![0..200_u64, 0..6000_u64];
    let faults = [
        Step::Refuse,
        Step::Refuse,
        Step::Reject,
        Step::NotReady,
        Step::CutOff,
        Step::Restart,
        Step::Reconnect,
        Step::Reconnect,
        Step::Reconnect,
    ];
    prop_oneof![
        4 => node().prop_map(Step::Start),
        1 => node().prop_map(Step::Replace),
        2 => node().prop_map(Step::Halt),
        20 => (0..4_usize).prop_map(Step::Deliver),
        2 => (0..4_usize).prop_map(Step::Lose),
        5 => (node(), 0..2_usize, end).prop_map(|(model, nth, end)| Step::Work(model, nth, end)),
        3 => millis.prop_map(|millis| Step::Wait(Duration::from_millis(millis))),
        4 => (0..faults.len(), node()).prop_map(move |(fault, server)| faults[fault](server)),
        1 => prop::sample::select(&[Step::Write, Step::Write, Step::Kill][..]),
    ]
}

fn story() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec(step(), 0..100)
}

fn hash(ledger: &mut Ledger) -> u64 {
    let mut hasher = DefaultHasher::new();
    ledger.hash_state(Time::ZERO, &mut hasher).unwrap();
    hasher.finish()
}

proptest! {
    #![proptest_config(Config {
        cases: 250,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_goal_is_left_behind(has_twin: bool, steps in story()) {
        let mut world = World::new(has_twin);
        for step in steps {
            let record = world.ledger.record();
            let changes = world.ledger.record_changes();
            world.take(step);
            let is_announced = world.ledger.record_changes() != changes || step == Step::Kill;
            prop_assert!(is_announced || world.ledger.record() == record);
        }
        world.assert_nothing_is_left_behind();
    }

    #[test]
    fn a_ledger_that_only_waits_has_nothing_to_do_before_its_deadline(has_twin: bool, steps in story()) {
        let mut world = World::new(has_twin);
        for step in steps {
            world.take(step);
            let mut ledger = world.ledger.clone();
            ledger.advance();
            drop((ledger.take_commands(), ledger.take_reports()));
            let deadline = ledger.next_deadline().unwrap_or(Time::from_secs(1e6));
            if ledger.only_waits() && deadline > world.now {
                ledger.set_time(Time(deadline.0 - 1));
                let before = format!("{ledger:?}");
                ledger.advance();
                prop_assert_eq!(format!("{ledger:?}"), before);
            }
        }
    }

    #[test]
    fn a_restored_ledger_goes_on_as_the_saved_one(has_twin: bool, past in story(), future in story()) {
        let mut world = World::new(has_twin);
        for step in past {
            world.take(step);
        }
        let mut restored = world.clone();
        restored.ledger = new_ledger(prefix(200), Time::ZERO);
        restored.ledger.restore_state(&world.ledger.save_state().unwrap()).unwrap();
        prop_assert_eq!(hash(&mut restored.ledger), hash(&mut world.ledger));
        prop_assert_eq!(restored.ledger.record(), world.ledger.record());
        for step in future {
            prop_assert_eq!(restored.take(step), world.take(step));
        }
    }
}

#[test]
fn the_hash_ignores_ids_the_time_of_day_and_old_attempts() {
    let mut bench = Bench::new();
    let mut laps = Vec::new();
    for _ in 0..3 {
        let id = bench.running();
        let running = hash(&mut bench.ledger);
        bench.hear(id, Answer::Result(End::Succeeded));
        bench.after(1000);
        laps.push((running, hash(&mut bench.ledger)));
    }
    assert_eq!(laps[1], laps[2]);
    assert_ne!(laps[1].0, laps[1].1);

    let id = bench.running();
    bench.halt(id);
    bench.after(256_000);
    let before = hash(&mut bench.ledger);
    bench.after(1000);
    assert_ne!(hash(&mut bench.ledger), before);
    bench.after(63_000);
    assert_eq!(hash(&mut bench.ledger), before);
}
