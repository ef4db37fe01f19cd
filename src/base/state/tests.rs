use std::hash::{DefaultHasher, Hasher};
use std::time::Duration;

use super::{State, StateError, StateVisitor};
use crate::base::time::Time;

#[derive(Clone, Debug, Default, PartialEq)]
struct Errand {
    id: u128,
    follows: u128,
    attempts: u32,
    reason: String,
    stage: ErrandStage,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum ErrandStage {
    #[default]
    Done,
    Due(Time),
}

impl State for Errand {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.id(&mut self.id);
        visitor.id(&mut self.follows);
        visitor.capped(&mut self.attempts, 3);
        visitor.unhashed(|visitor| visitor.field(&mut self.reason));
        visitor.variant(&mut self.stage, [ErrandStage::Done, ErrandStage::Due(Time::ZERO)]);
        if let ErrandStage::Due(time) = &mut self.stage {
            visitor.deadline(time);
        }
    }
}

fn errand() -> Errand {
    let stage = ErrandStage::Due(Time(50));
    Errand { id: u128::MAX - 1, follows: 7, attempts: 3, reason: "late".into(), stage }
}

fn hash(mut errand: Errand, now: i64) -> u64 {
    let mut hasher = DefaultHasher::new();
    errand.hash_state(Time(now), &mut hasher).unwrap();
    hasher.finish()
}

#[test]
fn a_list_is_restored_into_one_of_any_length() {
    let mut errands = vec![errand(), Errand::default()];
    let saved = errands.save_state().unwrap();
    for len in [0, 1, 5] {
        let mut other = vec![errand(); len];
        other.restore_state(&saved).unwrap();
        assert_eq!(other, errands);
    }
}

#[test]
fn the_hash_tells_only_what_makes_a_difference() {
    let usual = hash(errand(), 40);
    let stage = ErrandStage::Due(Time(150));
    let alike = Errand { id: 1, follows: 2, attempts: 9, reason: String::new(), stage };
    assert_eq!(hash(alike, 140), usual);
    assert_eq!(hash(errand(), 50), hash(errand(), 90));

    assert_ne!(hash(errand(), 41), usual);
    assert_ne!(hash(Errand { id: 7, ..errand() }, 40), usual);
    assert_ne!(hash(Errand { attempts: 2, ..errand() }, 40), usual);
    assert_ne!(hash(Errand { stage: ErrandStage::Done, ..errand() }, 40), usual);
}

#[test]
fn the_state_of_something_else_is_refused() {
    let huge = usize::MAX.clone().save_state().unwrap();
    assert_eq!(Vec::<Errand>::new().restore_state(&huge), Err(StateError::Foreign));
    assert_eq!(true.clone().restore_state(&huge), Err(StateError::Foreign));
    let two_fields = Duration::from_secs(1).save_state().unwrap();
    assert_eq!(0_u64.clone().restore_state(&two_fields), Err(StateError::Foreign));
}
