//! Holds the search against one that shares no code with it, and against the simulator.
//!
//! `BT_VERIFY_TREES=5000 cargo test --release --lib offline::verify` tries more trees.

mod random;
mod reference;

use std::sync::Arc;
use std::time::Duration;

use self::random::{Case, Dice, Variety};
use super::{RuleVerdict, Verification, VerifyJob};
use crate::base::{Diagnostics, Source};
use crate::manifest::Manifest;
use crate::offline::{Scenario, Simulation};
use crate::run::{OnFinish, ProgramFiles, Settings};
use crate::tree::{LoadOptions, Registry};

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("BT_VERIFY_TREES").map_or(usual, |count| count.parse().unwrap())
}

fn verify(case: &Case) -> (VerifyJob, Verification) {
    let mut found = Diagnostics::default();
    let job = VerifyJob {
        source: Source::from_text("t.xml", case.tree_text()).unwrap(),
        manifest: Manifest::from_sources(
            [Source::from_text("m.yaml", case.manifest_text())],
            None,
            &mut found,
        ),
        registry: Registry::new(),
        options: LoadOptions::default(),
        settings: Settings {
            on_finish: OnFinish::Repeat,
            goal_gap: Duration::ZERO,
            ..Settings::default()
        },
        time_limit: Duration::from_secs(100),
        memory_limit: 4 << 20,
        threads: 1,
    };
    let verification = job.run(&mut found, &mut |_| {});
    (job, verification.unwrap_or_else(|| panic!("{found:?}\n{case}")))
}

#[test]
fn verdicts_and_lengths_are_those_of_an_independent_search() {
    let mut counts = [0; 2];
    for seed in seeds(100) {
        let case = Case::random(&mut Dice(seed), Variety::Untimed);
        let (_, verification) = verify(&case);
        for (rule, report) in case.rules.iter().zip(&verification.rules) {
            let expected = reference::shortest_breach(&case, rule);
            counts[usize::from(expected.is_some())] += 1;
            match (&report.verdict, expected) {
                (RuleVerdict::Proved, None) => {}
                (RuleVerdict::Broken(example), Some(ticks)) => {
                    let steps = example.scenario.matches("\n  - ").count();
                    let is_shortest = rule.then.is_some() || steps == ticks;
                    assert!(
                        is_shortest && !example.is_scripted,
                        "{}, not {ticks} ticks:\n{}\n{case}",
                        report.name,
                        example.scenario
                    );
                }
                (RuleVerdict::Bounded(why), _) => {
                    panic!("{} is bounded: {why}\n{case}", report.name)
                }
                _ => panic!("{}: the shortest breach is {expected:?}\n{case}", report.name),
            }
        }
    }
    println!("proved, broken: {counts:?}");
    assert!(counts.iter().all(|count| *count > 100), "{counts:?}");
}

#[test]
fn no_rule_is_proved_that_an_independent_search_with_timers_breaks() {
    for seed in seeds(40) {
        let case = Case::random(&mut Dice(seed), Variety::Timed);
        let (_, verification) = verify(&case);
        for (rule, report) in case.rules.iter().zip(&verification.rules) {
            if matches!(report.verdict, RuleVerdict::Proved) {
                assert_eq!(
                    reference::shortest_breach(&case, rule),
                    None,
                    "{}\n{case}",
                    report.name
                );
            }
        }
    }
}

#[test]
fn no_random_run_of_the_simulator_breaks_a_rule_that_is_proved() {
    let mut counts = [0; 4];
    for seed in seeds(16) {
        let mut dice = Dice(seed);
        let case = Case::random(&mut dice, Variety::Rich);
        let (job, verification) = verify(&case);
        for rule in &verification.rules {
            counts[match &rule.verdict {
                RuleVerdict::Proved => 0,
                RuleVerdict::Broken(example) => 1 + usize::from(example.is_scripted),
                RuleVerdict::Bounded(_) => 3,
            }] += 1;
        }
        for _ in 0..5 {
            let text = case.scenario_text(&mut dice);
            let mut found = Diagnostics::default();
            let scenario =
                Scenario::read(&Source::from_text("s.yaml", &text).unwrap(), &mut found).unwrap();
            let files = ProgramFiles {
                manifest: Arc::clone(&job.manifest),
                registry: Registry::new(),
                options: LoadOptions::default(),
                main: Some(Arc::clone(&job.source)),
            };
            let simulation = Simulation::load(files, scenario, &mut found);
            let mut simulation =
                simulation.filter(|_| !found.has_errors()).unwrap_or_else(|| panic!("{found:?}"));
            while simulation.tick() {}
            for breach in simulation.breaches() {
                let report =
                    verification.rules.iter().find(|rule| rule.name == breach.rule).unwrap();
                assert!(!matches!(report.verdict, RuleVerdict::Proved), "{breach}\n{case}\n{text}");
            }
        }
    }
    println!("proved, broken, broken with scripted conditions, bounded: {counts:?}");
    assert!(counts[0] > 20 && counts[1] > 20 && counts[3] * 5 < counts[1], "{counts:?}");
}
