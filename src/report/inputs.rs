//! How well a running tree is supplied with data and servers.

use std::sync::atomic::Ordering;

use super::Health;
use super::wire::{InputState, InputView, QueueFill};
use crate::goals::ServerId;
use crate::manifest::CachedTopic;
use crate::run::{Breach, Mismatch, Peer, PeerRole, Presence, Program, Runner};
use crate::tree::Blackboard;

impl Health {
    /// What `runner` can tell of its health. The measurements are the driver's to fill in.
    pub fn of(runner: &Runner) -> Self {
        let health = Self { target_rate: runner.settings().tick_rate, ..Self::default() };
        let Some(program) = runner.program() else { return health };
        let input = |(topic, peer): (&CachedTopic, &Peer)| {
            let presence = runner.peers().presence(peer.id());
            let (state, detail) = input_state(topic, presence, program.tree.blackboard());
            InputView {
                key: topic.key.clone(),
                topic: peer.name.to_string(),
                state,
                detail,
                queue: None,
            }
        };
        Self {
            inputs: program
                .topics()
                .map(input)
                .chain(frames(program))
                .chain(queues(runner, program))
                .collect(),
            warnings: overflows(runner, program),
            no_data: take_blind(program),
            rules: rules(runner, program),
            missing_servers: missing_servers(runner, program),
            ..health
        }
    }
}

fn queues(runner: &Runner, program: &Program) -> impl Iterator<Item = InputView> {
    program.queues().map(|(queue, peer)| {
        let waiting = program.tree.blackboard().value(queue.slot).items().len();
        let (dropped, _) = runner.queues().dropped(&queue.key, runner.now().wall);
        let fill = QueueFill { waiting, capacity: queue.capacity, dropped };
        let (state, detail) = match &runner.peers().presence(peer.id()).mismatch {
            Some(Mismatch::Qos(detail)) => (InputState::QosMismatch, detail.clone()),
            Some(Mismatch::Type(detail)) => (InputState::NoData, detail.clone()),
            None => (InputState::Ok, fill.to_string()),
        };
        InputView {
            key: queue.key.clone(),
            topic: peer.name.to_string(),
            state,
            detail,
            queue: Some(fill),
        }
    })
}

fn overflows(runner: &Runner, program: &Program) -> Vec<String> {
    let keys = program.queues().map(|(queue, _)| &queue.key);
    let overflowed = keys.filter(|key| runner.queues().dropped(key, runner.now().wall).1);
    overflowed.map(|key| format!("the queue `{key}` was full, and has dropped messages")).collect()
}

fn rules(runner: &Runner, program: &Program) -> Vec<(String, Option<String>)> {
    let breach = |name| runner.breaches().iter().find(|breach| breach.rule == name);
    let names = program.wiring.rules.all.iter().map(|rule| rule.name.clone());
    names.map(|name| (name.to_string(), breach(name).map(Breach::to_string))).collect()
}

fn frames(program: &Program) -> impl Iterator<Item = InputView> {
    let topic = program.topics().find(|(topic, _)| topic.is_transforms());
    program.wiring.frames.iter().map(move |frame| {
        let (state, detail) = match frame.fault(program.tree.blackboard()) {
            None => (InputState::Ok, String::new()),
            Some(fault) if fault.is_stale() => (InputState::Stale, format!("{frame}: {fault}")),
            Some(fault) => (InputState::NoData, format!("{frame}: {fault}")),
        };
        let topic = topic.map(|(_, peer)| peer.name.to_string()).unwrap_or_default();
        InputView { key: frame.key.clone(), topic, state, detail, queue: None }
    })
}

fn input_state(
    topic: &CachedTopic,
    presence: &Presence,
    blackboard: &Blackboard,
) -> (InputState, String) {
    let has_data = !blackboard.value(topic.slot).is_empty();
    let had_data = blackboard.stamp(topic.slot).is_some();
    match (&presence.mismatch, topic.max_age) {
        (Some(Mismatch::Qos(detail)), _) => (InputState::QosMismatch, detail.clone()),
        _ if has_data => (InputState::Ok, String::new()),
        (Some(Mismatch::Type(detail)), _) => (InputState::NoData, detail.clone()),
        (_, Some(max_age)) if had_data => {
            (InputState::Stale, format!("no message for over {} s", max_age.as_secs_f64()))
        }
        _ if topic.optional || topic.restarts => (InputState::Ok, "no message yet".into()),
        _ if presence.is_there => (InputState::NoData, "no message yet".into()),
        _ => (InputState::NoData, "no publisher".into()),
    }
}

/// The conditions that have had no usable data since the last call.
fn take_blind(program: &Program) -> Vec<String> {
    let conditions = program.wiring.blind.iter();
    let blind = conditions.filter(|(_, is_blind)| is_blind.swap(false, Ordering::Relaxed));
    blind.map(|(name, _)| name.clone()).collect()
}

fn missing_servers(runner: &Runner, program: &Program) -> Vec<String> {
    let ledger = &runner.requests().ledger;
    let actions = program.endpoints(PeerRole::Action).map(|(_, peer)| peer);
    let actions = actions.filter(|peer| !ledger.is_ready(ServerId(peer.number)));
    let services = program.endpoints(PeerRole::Service).map(|(_, peer)| peer);
    let services = services.filter(|peer| !runner.peers().presence(peer.id()).is_there);
    let mut names: Vec<_> = actions.chain(services).map(|peer| peer.name.to_string()).collect();
    names.sort();
    names.dedup();
    names
}
